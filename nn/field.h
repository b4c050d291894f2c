/* Images for filters that look at a pixel's neighbours. Each image is a column with a border around
 * it, so the neighbours of all pixels at once are a block of the matrix, some rows higher or lower.
 * What a filter makes of the border is never used. Images are given odd sides: the blocks are then
 * never aligned, so a statement has one form for all sizes, and is compiled once. */
#ifndef LMN_FIELD_H
#define LMN_FIELD_H

#include "store.h"
#include "support.h"

typedef struct {
    lm_mat values;
    int64_t down, across; /* the rows from a pixel to the one below, and to the one on its right */
    int64_t margin;       /* so many rows at each end hold nothing */
} lmn_field;

/* The number of rows within the margins. */
static inline int64_t lmn_length(lmn_field f) { return lm_rows(f.values) - 2 * f.margin; }

/* For each row of `at` within its margins, the value of f that lies `offset` rows further on. */
static inline lm_mat lmn_shifted(lmn_field f, lmn_field at, int64_t offset)
{
    return lmn_row_range(f.values, at.margin + offset, lmn_length(at));
}

static inline lm_mat lmn_inside(lmn_field f) { return lmn_shifted(f, f, 0); }

/* Where a filter of f that looks `reach` rows each way is to be stored, in `values`. */
static inline lmn_field lmn_filtered(lmn_field f, int64_t reach, lm_mat values)
{
    return (lmn_field){values, f.down, f.across, f.margin + reach};
}

/* The same values, without a border of `reach` pixels. */
static inline lmn_field lmn_cropped(lmn_field f, int64_t reach)
{
    return lmn_filtered(f, reach * (f.down + f.across), f.values);
}

/* A matrix's image in f64, with a mirrored border of at least `reach` pixels. The store owns it. */
lmn_field lmn_field_of(lm_mat image, int64_t reach, lmn_store *store);

/* `features` has a row for each row inside that field, once cropped. This is a new matrix with a
 * column for each of the image's pixels. */
lm_mat lmn_field_pixels(lm_mat features, lmn_field f, lm_mat image);

/* That the matrix is valid and has a pixel. */
lm_status lmn_check_image(const char *caller, lm_mat image);

#endif
