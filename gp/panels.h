/* The lower triangle of a large matrix, as block columns that are factored and inverted in place.
 *
 * Panel j has the columns from j * width on, and the rows from there down. Each is a matrix of its
 * own and a step uses three matrices at most, so the others can wait on the host. Only where the
 * whole square is small are they views of it, since one call then factors it fastest.
 * In a cluster, member r has only the panels r, r + members and so on. All then call together. */
#ifndef LMG_PANELS_H
#define LMG_PANELS_H

#include "members.h"

typedef struct {
    lm_type type;
    int64_t width;
    bool is_square;
    int members; /* among whom the panels are dealt out; 1 if this process has them all */
} lmg_layout;

/* All zero is empty. */
typedef struct {
    lmg_layout layout;
    int64_t n, count;
    lm_mat *panel;
    lm_mat square;         /* if the layout has one */
    lm_mat work;           /* of the first panel's shape, from the first inversion on */
    lm_program *inversion; /* likewise */
    int64_t failed_at;     /* the first row of the block that was not positive definite */
} lmg_panels;

static inline bool lmg_is_dealt(const lmg_panels *p) { return p->layout.members > 1; }

static inline bool lmg_owns(const lmg_panels *p, int64_t j)
{
    return !lmg_is_dealt(p) || j % p->layout.members == lm_cluster_rank();
}

static inline int64_t lmg_panel_cols(const lmg_panels *p, int64_t j)
{
    return lmc_least(p->layout.width, p->n - j * p->layout.width);
}

/* The rows of an n-row matrix that go with the top of panel j. */
static inline lm_mat lmg_rows_of_panel(const lmg_panels *p, int64_t j, lm_mat B)
{
    return lmc_row_range(B, j * p->layout.width, lmg_panel_cols(p, j));
}

/* One that is fast on the present device, and leaves room there for a few panels. */
lmg_layout lmg_suitable_layout(lm_type type, int64_t n);

/* The whole of an n x n matrix in f64, in every member. */
static inline lmg_layout lmg_one_panel(int64_t n) { return (lmg_layout){LM_F64, n, true, 1}; }

/* Makes the matrix n x n. If it grows and keeps its layout, it keeps its contents. After an error
 * it is empty. */
lm_status lmg_panels_resize(lmg_panels *p, lmg_layout layout, int64_t n);
void lmg_panels_free(lmg_panels *p);

/* Writes the elements of K from (row, col) on to `block`. Either row == col, or all of the block is
 * below the diagonal. */
typedef lm_status (*lmg_fill)(const void *context, lm_mat block, int64_t row, int64_t col);

/* Computes L, with L L' = K, from row `first` on: the rows above it are already there. Dealt
 * panels start from 0. As in lm_cholesky, LM_ERR_INDEFINITE is not reported. */
lm_status lmg_panels_factor(lmg_panels *p, int64_t first, lmg_fill fill, const void *context);

/* Fills a column of zeros. */
lm_status lmg_panels_diagonal(const lmg_panels *p, lm_mat diagonal);

/* B = L^-1 B, and B = L'^-1 B. */
lm_status lmg_panels_solve_lower(const lmg_panels *p, lm_mat B);
lm_status lmg_panels_solve_upper(const lmg_panels *p, lm_mat B);

/* Replaces L by X = L^-1. */
lm_status lmg_panels_invert(lmg_panels *p);

/* After that: out = X' B, where `out` starts as zeros. */
lm_status lmg_panels_apply_transposed(const lmg_panels *p, lm_mat B, lm_mat out);

/* Last, this offers each own panel of K^-1 = X' X in turn, and spends X. */
typedef lm_status (*lmg_take)(const void *context, lm_mat panel, int64_t j);
lm_status lmg_panels_gram(const lmg_panels *p, lmg_take take, const void *context);

#endif
