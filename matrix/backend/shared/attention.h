/* Attention as one operation, layer by layer. A token is a column, i counts keys and j queries.
 *
 *   S(i, j) = scale k_i . q_j + bias(i, j), or `fill` where key i is hidden from query j
 *   P = the softmax of each column of S,  O = V P
 *
 * From the slopes G of O, the gradients are dV = G P', dQ = scale K dS and dK = scale Q dS'. There
 * dS = P (dP - the sum down each column of P dP), or 0 where hidden, and dP = V' G. */
#ifndef LMI_SHARED_ATTENTION_H
#define LMI_SHARED_ATTENTION_H

#include "matrix/backend/shared/general.h"

/* The matrices that a kernel is given. The first three may hold halves. All but the bias and the
 * choice run down, and the queries stand in for those two if they are absent. */
enum { LMI_QUERIES, LMI_KEYS, LMI_VALUES, LMI_BIAS, LMI_CHOICE, LMI_MIXED, LMI_SLOPES };

enum { LMI_LARGEST_HEAD = 128, LMI_MOST_TOKENS = 1 << 29 };

/* A kernel's parameters. A key is also hidden unless alpha <= i - j <= beta, which is the band. */
typedef struct {
    double scale, fill;
    int down; /* the results are tiles of one matrix, so many to a column */
    bool has_bias, has_choice;
    bool hides_chosen;       /* a choice other than 0 hides a key; otherwise 0 does */
    bool adds_fill;          /* to a hidden score, whose gradient is then like any other */
    unsigned char rounds_to; /* the type of P, if it is one for storage */

    /* What lmi_guarded and lmi_as_factor would do to the plain gradients. */
    bool guards;
    bool cleans_mixing;  /* V and P */
    bool cleans_pairing; /* Q and K */
} lmi_attention;

LMI_INLINE int64_t lmi_attention_layers(const lmi_matrix *in)
{
    int64_t count = 1;
    for (int k = 0; k <= LMI_CHOICE; k++)
        count = in[k].count > count ? in[k].count : count;
    return count;
}

/* The stack of rows x cols tiles of `out` that starts below `above` rows in each layer. Forward
 * that is O. Backward, `out` has all of dQ above dK, and that above dV. */
LMI_INLINE lmi_matrix lmi_attention_result(const lmi_general *all, int down, int64_t size,
                                           int64_t above, int64_t rows, int64_t cols)
{
    const lmi_layering tiles = {rows * size, cols * all->out.dj * size, lmi_divisor_of(down), 0};
    lmi_matrix m = all->out;
    m.data = m.data ? (char *)m.data + above * down * size : m.data;
    m.rows = rows;
    m.cols = cols;
    m.count = lmi_attention_layers(all->in);
    m.layers = tiles;
    return m;
}

#endif
