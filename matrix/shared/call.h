/* A call to BLAS, LAPACK or their kin on a GPU, and the checks around a factorisation. The
 * libraries take NaN and infinity for success, so both devices look for themselves. */
#ifndef LMI_CALL_H
#define LMI_CALL_H

#include "matrix/shared/portable.h"

/* Each overwrites x. The first two read others[0]; the rest write all the others that they have. */
typedef enum {
    LMI_SOLVE,       /* x = op(t)^-1 x, or x op(t)^-1 on the right, for a triangle t */
    LMI_RANK_UPDATE, /* a triangle of x += alpha op(a) op(a)' */
    LMI_CHOLESKY,    /* a triangle of x becomes its factor, and the other one zeros */
    LMI_LU,          /* also gives the row of x that each row of L U is */
    LMI_QR,          /* x starts with Q; also gives R */
    LMI_EIGH,        /* x becomes the vectors; also gives the values */
    LMI_SVD          /* x, which is not wide, is lost; gives s and, if wanted, U and V' */
} lmi_call_kind;

typedef struct {
    lmi_call_kind kind;
    bool is_upper, transposes, is_on_right;
    bool has_unit_diagonal, is_of_identity;
    bool wants_vectors, needs_full_rank;
    double alpha;
} lmi_call_options;

/* Column-major, with columns `ld` apart. */
typedef struct {
    void *data;
    int rows, cols, ld;
} lmi_dense;

enum { LMI_MAX_RESULTS = 4, LMI_SCRATCH_ALIGNMENT = 256 };

/* Only a factorisation has scratch: its verdict, a list, and then the library's workspace. */
typedef struct {
    lmi_call_options how;
    bool is_f32;
    lmi_dense x, others[LMI_MAX_RESULTS - 1];
    char *scratch;
    int64_t workspace_bytes;
} lmi_call;

/* All zero if all is well. */
typedef struct {
    int info; /* as LAPACK has it */
    int is_not_finite, overflows;
    int first_bad_pivot; /* counted back from the last column, which is 1 */
} lmi_verdict;

#ifdef __CUDACC_RTC__
typedef int64_t lmi_swap;
#else
typedef int lmi_swap;
#endif

LMI_INLINE bool lmi_factorises(lmi_call_kind kind) { return kind >= LMI_CHOLESKY; }

LMI_INLINE int lmi_shorter_side(const lmi_call *call)
{
    return call->x.rows < call->x.cols ? call->x.rows : call->x.cols;
}

LMI_INLINE lmi_verdict *lmi_verdict_of(const lmi_call *call)
{
    return (lmi_verdict *)(void *)call->scratch;
}

/* For row swaps, the factors of reflectors, or up to 8 ints for each column. */
LMI_INLINE void *lmi_list_of(const lmi_call *call) { return call->scratch + LMI_SCRATCH_ALIGNMENT; }

LMI_INLINE int64_t lmi_workspace_offset(const lmi_call *call)
{
    return LMI_SCRATCH_ALIGNMENT * (2 + (int64_t)lmi_shorter_side(call) / 8);
}

LMI_INLINE double lmi_dense_get(const lmi_call *call, lmi_dense m, int64_t i, int64_t j)
{
    return call->is_f32 ? ((float *)m.data)[i + j * m.ld] : ((double *)m.data)[i + j * m.ld];
}

LMI_INLINE void lmi_dense_set(const lmi_call *call, lmi_dense m, int64_t i, int64_t j, double value)
{
    if (call->is_f32)
        ((float *)m.data)[i + j * m.ld] = (float)value;
    else
        ((double *)m.data)[i + j * m.ld] = value;
}

LMI_INLINE bool lmi_is_finite(double value) { return fabs(value) < LMI_INFINITY; }

/* Before a factorisation: zeroes an element that it must not read, or that is not finite and could
 * keep it iterating. False for the latter. */
LMI_INLINE bool lmi_screen(const lmi_call *call, int64_t i, int64_t j)
{
    const bool is_symmetric = call->how.kind == LMI_CHOLESKY || call->how.kind == LMI_EIGH;
    const bool is_unread = is_symmetric && (call->how.is_upper ? i > j : i < j);
    if (!is_unread && lmi_is_finite(lmi_dense_get(call, call->x, i, j)))
        return true;
    lmi_dense_set(call, call->x, i, j, 0);
    return is_unread;
}

LMI_INLINE double lmi_epsilon(const lmi_call *call) { return call->is_f32 ? 0x1p-23 : 0x1p-52; }

LMI_INLINE double lmi_largest_above(const lmi_call *call, int j)
{
    double largest = 0;
    for (int k = 0; k < j; k++) {
        const double size = fabs(lmi_dense_get(call, call->x, k, j));
        largest = size > largest ? size : largest;
    }
    return largest;
}

/* Whether a pivot is below the rounding error of what elimination subtracted from it. Scaling rows
 * or columns does not change that. As |L| <= 1, column j alone clears most pivots. */
LMI_INLINE bool lmi_is_noise(const lmi_call *call, int j, double pivot)
{
    double subtracted = 0;
    if (pivot > lmi_epsilon(call) * j * lmi_largest_above(call, j))
        return false;
    for (int k = 0; k < j; k++)
        subtracted += fabs(lmi_dense_get(call, call->x, j, k) * lmi_dense_get(call, call->x, k, j));
    return pivot == 0 || pivot < lmi_epsilon(call) * subtracted;
}

/* The row that the swaps, which count from 1, brought to row i. */
LMI_INLINE int64_t lmi_origin_of_row(const lmi_swap *swaps, int i)
{
    int64_t row = swaps[i] - 1;
    for (int k = i - 1; k >= 0; k--)
        if (swaps[k] - 1 == row)
            row = k;
    return row;
}

/* After a factorisation, for each column j in any order: completes the results, and returns whether
 * the column's pivot is good. */
LMI_INLINE bool lmi_finish_column(const lmi_call *call, int j)
{
    const lmi_call_kind kind = call->how.kind;
    const lmi_dense other = call->others[0];
    for (int i = 0; kind == LMI_QR && i < other.rows; i++)
        lmi_dense_set(call, other, i, j, i <= j ? lmi_dense_get(call, call->x, i, j) : 0);
    if (j >= call->x.rows)
        return true;
    const double pivot = kind >= LMI_EIGH ? lmi_dense_get(call, other, j, 0)
                                          : fabs(lmi_dense_get(call, call->x, j, j));
    if (kind == LMI_CHOLESKY)
        return pivot > 0 && lmi_is_finite(pivot);
    if (!lmi_is_finite(pivot))
        lmi_verdict_of(call)->overflows = 1;
    if (kind == LMI_LU) {
        const lmi_swap *swaps = (const lmi_swap *)lmi_list_of(call);
        lmi_dense_set(call, other, j, 0, (double)lmi_origin_of_row(swaps, j));
        if (!lmi_is_noise(call, j, pivot))
            return true;
        lmi_dense_set(call, call->x, j, j, 0);
        return !call->how.needs_full_rank;
    }
    return !call->how.needs_full_rank ||
           !(pivot <=
             4 * lmi_epsilon(call) * sqrt((double)call->x.rows) * lmi_largest_above(call, j));
}

#endif
