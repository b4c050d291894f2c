/* The lower triangle of a large matrix, as block columns that are factored and inverted in place.
 *
 * Panel j has the columns from j * width on, and the rows from there down. Each is a matrix of its
 * own and a step uses three matrices at most, so the others can wait on the host. Only where the
 * whole square is small are they views of it, since one call then factors it fastest. */
#ifndef LMG_PANELS_H
#define LMG_PANELS_H

#include "support.h"

typedef struct {
    lm_type type;
    int64_t width;
    bool is_square;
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

/* One that is fast on the present device, and leaves room there for a few panels. */
lmg_layout lmg_suitable_layout(lm_type type, int64_t n);

/* Makes the matrix n x n. If it grows and keeps its layout, it keeps its contents. After an error
 * it is empty. */
lm_status lmg_panels_resize(lmg_panels *p, lmg_layout layout, int64_t n);
void lmg_panels_free(lmg_panels *p);

/* Writes the elements of K from (row, col) on to `block`. Either row == col, or all of the block is
 * below the diagonal. */
typedef lm_status (*lmg_fill)(const void *context, lm_mat block, int64_t row, int64_t col);

/* Computes L, with L L' = K, from row `first` on: the rows above it are already there. As in
 * lm_cholesky, LM_ERR_INDEFINITE is not reported. */
lm_status lmg_panels_factor(lmg_panels *p, int64_t first, lmg_fill fill, const void *context);

lm_status lmg_panels_diagonal(const lmg_panels *p, lm_mat diagonal);

/* B = L^-1 B, and B = L'^-1 B. */
lm_status lmg_panels_solve_lower(const lmg_panels *p, lm_mat B);
lm_status lmg_panels_solve_upper(const lmg_panels *p, lm_mat B);

/* Replaces L by X = L^-1. Afterwards, `work` is free for the caller to use. */
lm_status lmg_panels_invert(lmg_panels *p);

/* After that: out = X' B, and panel j of K^-1 = X' X. */
lm_status lmg_panels_apply_transposed(const lmg_panels *p, lm_mat B, lm_mat out);
lm_status lmg_panels_gram(const lmg_panels *p, int64_t j, lm_mat out);

#endif
