/* What all layers above the core share: passing errors on, and checking arguments. This header is
 * not installed, and uses only the public one. */
#ifndef LAZYMAT_PRIVATE_CHECKS_H
#define LAZYMAT_PRIVATE_CHECKS_H

#include <inttypes.h>
#include <lazymat/cluster.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* lm_raise, in a form from which analysers see that the result is not LM_OK. */
#define LMC_FAIL(status, ...) (lm_raise(status, __VA_ARGS__), (lm_status)(status))
#define LMC_FAIL_NULL(...) (lm_raise(__VA_ARGS__), NULL)
#define LMC_FAIL_MATRIX(...) (lm_raise(__VA_ARGS__), lm_invalid())

/* Returns the status of a call that fails. */
#define LMC_TRY(call)                    \
    do {                                 \
        const lm_status tried_ = (call); \
        if (tried_ != LM_OK)             \
            return tried_;               \
    } while (0)

/* LM_ERR_ARGUMENT if the pointer is NULL. */
static inline lm_status lmc_require(const void *pointer, const char *caller, const char *name)
{
    return pointer ? LM_OK : LMC_FAIL(LM_ERR_ARGUMENT, "%s: the %s is NULL", caller, name);
}

/* The status of the call that has just returned m. */
static inline lm_status lmc_made(lm_mat m) { return lm_valid(m) ? LM_OK : lm_last_status(); }

/* Declares a matrix that is freed at the end of its scope, or returns the error of making it. */
#define LMC_LET(name, value)             \
    LM_AUTO const lm_mat name = (value); \
    LMC_TRY(lmc_made(name))

/* Returns the status of the call that has just given NULL. */
#define LMC_NEED(pointer)            \
    do {                             \
        if (!(pointer))              \
            return lm_last_status(); \
    } while (0)

/* m if the work of filling it went well; else it is freed. */
static inline lm_mat lmc_result(lm_mat m, lm_status status)
{
    if (status == LM_OK)
        return m;
    lm_free(m);
    return lm_invalid();
}

/* For models, whose libraries take in nn/kinds/: zeros, with an item to spare so that none is no
 * special case. NULL with the error reported. */
void *lmc_allocate(int64_t count, size_t size);

/* As LM_AUTO, for a pointer to memory and for one to a generator. */
#define LMC_AUTO __attribute__((cleanup(lmc_free_at)))
#define LMC_AUTO_RNG __attribute__((cleanup(lmc_rng_free_at)))
static inline void lmc_free_at(const void *pointer) { free(*(void *const *)pointer); }
static inline void lmc_rng_free_at(lm_rng **rng) { lm_rng_free(*rng); }

/* ---- Views ---------------------------------------------------------------------------------- */

static inline int64_t lmc_least(int64_t a, int64_t b) { return a < b ? a : b; }

static inline lm_mat lmc_row_range(lm_mat m, int64_t first, int64_t rows)
{
    return lm_block(m, first, 0, rows, lm_cols(m));
}

static inline lm_mat lmc_col_range(lm_mat m, int64_t first, int64_t cols)
{
    return lm_block(m, 0, first, lm_rows(m), cols);
}

/* At most `most` columns, evenly spaced, since data is often sorted by class. */
static inline lm_mat lmc_spaced_cols(lm_mat m, int64_t most)
{
    const int64_t last = lm_cols(m) - 1, step = last / most + 1;
    return lm_slice(m, 0, 0, lm_rows(m), last / step + 1, 1, step);
}

/* Whether an optional matrix is other than LM_NONE. One that could not be made is. */
static inline bool lmc_given(lm_mat m) { return memcmp(&m, &LM_NONE, sizeof m) != 0; }

/* ---- Types ---------------------------------------------------------------------------------- */

static inline bool lmc_is_integer(lm_type type) { return type == LM_I32 || type == LM_I64; }

/* The type that computes with m's values as reals: f32 for halves, and f64 for integers. */
static inline lm_type lmc_real_type(lm_mat m)
{
    const lm_type type = lm_mat_type_of(m);
    return lmc_is_integer(type) ? LM_F64 : type == LM_F16 || type == LM_BF16 ? LM_F32 : type;
}

/* Whether an integer type holds the value exactly, or a real type rounds it without overflow. */
static inline bool lmc_holds(lm_type type, double value)
{
    if (lmc_is_integer(type)) {
        const double end = type == LM_I32 ? 0x1p31 : 0x1p63;
        return value == floor(value) && value >= -end && value < end;
    }
    /* Halfway from the greatest finite value to the next power of 2. */
    const double end = type == LM_F16    ? 0x1.ffep15
                       : type == LM_BF16 ? 0x1.ffp127
                       : type == LM_F32  ? 0x1.ffffffp127
                                         : (double)INFINITY;
    return fabs(value) < end || !isfinite(value);
}

/* That a model can have this type. */
static inline lm_status lmc_check_model_type(const char *caller, lm_type type)
{
    if (type == LM_F32 || type == LM_F64)
        return LM_OK;
    if (lm_type_size(type) == 0)
        return LMC_FAIL(LM_ERR_ARGUMENT, "%s: the type must be LM_F32 or LM_F64", caller);
    return LMC_FAIL(LM_ERR_TYPE, "%s: the type must be LM_F32 or LM_F64, not %s", caller,
                    lm_type_name(type));
}

/* ---- Matrices ------------------------------------------------------------------------------- */
/* `name` is what the caller's documentation calls m, such as "labels". */

/* Reports again the error that an invalid or freed matrix carries. */
static inline lm_status lmc_check_valid(lm_mat m)
{
    return lm_valid(m) || lm_valid(lm_eval(m)) ? LM_OK : lm_last_status();
}

/* That m is valid, and one matrix. */
static inline lm_status lmc_check_matrix(const char *caller, const char *name, lm_mat m)
{
    if (!lm_valid(m) || lm_mat_count(m) == 1)
        return lmc_check_valid(m);
    return LMC_FAIL(LM_ERR_SHAPE,
                    "%s: the %s must be one matrix, not a stack of %" PRId64
                    " layers: use lm_layer or lm_untile",
                    caller, name, lm_mat_count(m));
}

/* That it also holds reals, which may be halves. */
static inline lm_status lmc_check_reals(const char *caller, const char *name, lm_mat m)
{
    const lm_status status = lmc_check_matrix(caller, name, m);
    if (status || !lmc_is_integer(lm_mat_type_of(m)))
        return status;
    return LMC_FAIL(LM_ERR_TYPE, "%s: the %s must be real, not %s (lm_cast converts)", caller, name,
                    lm_type_name(lm_mat_type_of(m)));
}

/* That it holds no halves either, which work in place would round at every step. */
static inline lm_status lmc_check_workspace(const char *caller, const char *name, lm_mat m)
{
    const lm_status status = lmc_check_reals(caller, name, m);
    if (status || lm_mat_type_of(m) == lmc_real_type(m))
        return status;
    return LMC_FAIL(LM_ERR_TYPE, "%s: to change in place, the %s must be f32 or f64, not %s",
                    caller, name, lm_type_name(lm_mat_type_of(m)));
}

/* ---- Clusters ------------------------------------------------------------------------------- */

/* Each value becomes its sum over the members. */
static inline lm_status lmc_add_up(double *values, int64_t count)
{
    if (lm_cluster_size() == 1)
        return LM_OK;
    LMC_LET(m, lm_from_col_major(LM_F64, count, 1, values));
    LMC_TRY(lm_cluster_sum(m));
    return lm_to_col_major(m, values);
}

/* ---- Tables --------------------------------------------------------------------------------- */

/* Whether a cell is empty, or has one of the usual words for no value. */
static inline bool lmc_is_missing(const char *text)
{
    static const char *const words[] = {"",     "NA",   "N/A",  "n/a", "#N/A", "NaN",  "nan",
                                        "NULL", "null", "None", "?",   "-",    "<NA>", "NaT"};
    for (size_t k = 0; k < sizeof words / sizeof *words; k++)
        if (*text == *words[k] && strcmp(text, words[k]) == 0)
            return true;
    return false;
}

/* ---- Parts of model files ------------------------------------------------------------------- */

enum { LMC_MAX_PREFIX = 100 };

/* A NULL file passes on the error of the call that should have made it. */
static inline lm_status lmc_check_part(const char *caller, const void *file, const char *prefix)
{
    if (!file && lm_last_status() != LM_OK)
        return lm_last_status();
    if (!file || !prefix)
        return LMC_FAIL(LM_ERR_ARGUMENT, "%s: the %s is NULL", caller, file ? "prefix" : "file");
    if (strlen(prefix) > LMC_MAX_PREFIX)
        return LMC_FAIL(LM_ERR_ARGUMENT, "%s: a prefix has at most %d bytes", caller,
                        LMC_MAX_PREFIX);
    return LM_OK;
}

/* ---- Options -------------------------------------------------------------------------------- */
/* Options start with their size, which shows that they began as the defaults and not as zeros. */

static inline size_t lmc_size_of(const void *options) { return *(const size_t *)options; }

/* The body of an _init function. A struct of another size gets zeros, and so is refused later. */
static inline void lmc_give_options(void *theirs, size_t size, const void *defaults)
{
    if (!theirs) {
        lm_raise(LM_ERR_ARGUMENT, "the options to fill are NULL");
    } else if (size == lmc_size_of(defaults)) {
        memcpy(theirs, defaults, size);
    } else {
        memset(theirs, 0, size);
        lm_raise(LM_ERR_ARGUMENT,
                 "these options have %zu bytes, not %zu: rebuild against this release's headers",
                 lmc_size_of(defaults), size);
    }
}

/* Defines `name` as options with these members, and the _init function that gives them. */
#define LMC_DEFINE_DEFAULTS(init, type, name, ...)                                 \
    static const type name;               /* NOLINT(bugprone-macro-parentheses) */ \
    void init(type *options, size_t size) /* NOLINT(bugprone-macro-parentheses) */ \
    {                                                                              \
        lmc_give_options(options, size, &(name));                                  \
    }                                                                              \
    static const type name = {.size = sizeof(type), __VA_ARGS__}

/* Replaces `ours`, which holds the defaults, by the caller's options unless those are NULL. */
static inline lm_status lmc_take_options(void *ours, const void *theirs, const char *defaults_name)
{
    if (theirs && lmc_size_of(theirs) != lmc_size_of(ours))
        return LMC_FAIL(LM_ERR_ARGUMENT, "the options must start from %s()", defaults_name);
    if (theirs)
        memcpy(ours, theirs, lmc_size_of(ours));
    return LM_OK;
}

#endif
