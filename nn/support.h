/* What every model needs around its maths: checking samples, and taking them in chunks. */
#ifndef LMN_SUPPORT_H
#define LMN_SUPPORT_H

#include <lazymat/nn.h>
#include <private/kinds.h>
#include <private/store.h>

extern const lmc_kind lmn_net_kind, lmn_autoencoder_kind, lmn_logistic_kind, lmn_cnn_kind,
    lmn_rbm_kind, lmn_dbn_kind, lmn_codebook_kind;

/* The sizes of a struct's `window` in a table of fields, by a macro that starts a row. */
/* clang-format off */
#define LMN_WINDOW_FIELDS(ROW)                                                                \
    {ROW("window.height", window.height)}, {ROW("window.width", window.width)},               \
    {ROW("window.stride_y", window.stride_y)}, {ROW("window.stride_x", window.stride_x)},     \
    {ROW("window.dilation_y", window.dilation_y)}, {ROW("window.dilation_x", window.dilation_x)}, \
    {ROW("window.pad_top", window.pad_top)}, {ROW("window.pad_bottom", window.pad_bottom)},   \
    {ROW("window.pad_left", window.pad_left)}, {ROW("window.pad_right", window.pad_right)}
/* clang-format on */

/* lm_value for results that may be NaN without an error. */
lm_status lmn_value(lm_expr x, double *value);

/* m's elements as doubles, column by column, for the caller to free; or NULL. */
double *lmn_values_of(lm_mat m);

/* A 1 x 1 that is 0 if all of m is finite, else NaN. */
lm_expr lmn_nan_unless_finite(lm_mat m);

/* A new generator in the given state, or NULL. */
lm_rng *lmn_rng_at(lm_rng_state state);

/* ---- Samples -------------------------------------------------------------------------------- */

/* Whether `samples` is one matrix with the type and the number of rows that a model takes. Halves
 * count as f32, so whatever is made from samples takes their lmc_real_type. */
lm_status lmn_check_samples(const char *caller, const char *name, lm_mat samples, lm_type type,
                            int64_t rows);
lm_status lmn_check_not_empty(const char *caller, lm_mat samples);

/* Whether there is a column of targets for each one of inputs. */
lm_status lmn_check_paired(const char *caller, lm_mat inputs, lm_mat targets);

/* Whether they can be learned from: one matrix of reals, not empty, and finite. */
lm_status lmn_check_learnable(const char *caller, const char *name, lm_mat samples);

/* Whether there is a class at all. */
lm_status lmn_check_classes(const char *caller, int64_t classes);

/* lm_one_hot for a model, whose data has `samples` columns. */
lm_mat lmn_one_hot(const char *caller, lm_mat labels, int64_t classes, lm_type type,
                   int64_t samples);

static inline lm_mat lmn_first_cols(lm_mat m, int64_t cols) { return lmc_col_range(m, 0, cols); }

/* All of m, in a form that its receiver cannot free. */
static inline lm_mat lmn_view_of(lm_mat m) { return lmn_first_cols(m, lm_cols(m)); }

/* Models evaluate this many samples at a time, which bounds their temporaries. */
enum { LMN_CHUNK = 2048 };

/* Up to `most` columns of m from column `first`; and the chunk that starts there. */
lm_mat lmn_cols_from(lm_mat m, int64_t first, int64_t most);

static inline lm_mat lmn_chunk(lm_mat m, int64_t first)
{
    return lmn_cols_from(m, first, LMN_CHUNK);
}

/* A new matrix of `rows` rows that holds function(model, samples), taken `size` samples at a time;
 * and the same chunk by chunk. */
typedef lm_expr (*lmn_function)(const void *model, lm_expr samples);
lm_mat lmn_apply_by(int64_t size, lmn_function function, const void *model, lm_mat samples,
                    int64_t rows);

static inline lm_mat lmn_apply(lmn_function function, const void *model, lm_mat samples,
                               int64_t rows)
{
    return lmn_apply_by(LMN_CHUNK, function, model, samples, rows);
}

#endif
