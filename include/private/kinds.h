/* A kind of model says once what its file holds, in a function that both writes and reads it.
 * This header is not installed; nn/kinds/ has the code. */
#ifndef LAZYMAT_PRIVATE_KINDS_H
#define LAZYMAT_PRIVATE_KINDS_H

#include <lazymat/io.h>

#include "fields.h"

/* A part of a model file is the texts and matrices whose names start with one prefix. */
typedef struct {
    const lm_model_file *in; /* if it is being read */
    lm_model_file *out;      /* if it is being written */
    char prefix[LMC_MAX_PREFIX + 100];
} lmc_part;

/* The part of a part whose names go on as given, as with "layer.%d.". */
lmc_part lmc_within(lmc_part part, const char *format, ...) LM_PRINTF(2, 3);

/* The whole of one name, until the end of the statement. */
#define LMC_KEY(part, name) (lmc_within(part, "%s", name).prefix)

/* For what a model may lack: whether the file has the name or, in writing, `present`. */
bool lmc_has(lmc_part part, const char *name, bool present);

/* In reading, LM_ERR_FORMAT with this cause unless the condition holds. */
lm_status lmc_demand(lmc_part part, bool condition, const char *cause);

/* ---- Keeping: each of these writes something, or reads and checks it ------------------------ */

/* The members that a table lists. A sparse table leaves out those that are 0. */
lm_status lmc_keep_fields(lmc_part part, const lmc_field *fields, void *base, bool sparse);

/* One variable, with the range or the choices of a field. */
#define LMC_KEEP(part, key, variable, ...)                                                        \
    lmc_keep_fields(                                                                              \
        part,                                                                                     \
        (const lmc_field[]){{.name = (key), .storage = LMC_STORAGE(variable), __VA_ARGS__}, {0}}, \
        &(variable), false)

/* A matrix of this type and shape, where LM_UNTYPED and 0 accept any. Writing too refuses NaN and
 * infinity, so that a good model is not replaced by one that cannot be loaded. */
lm_status lmc_keep_matrix(lmc_part part, const char *name, lm_mat *m, lm_type type, int64_t rows,
                          int64_t cols);

/* The same for a column whose values are above 0. */
lm_status lmc_keep_positive(lmc_part part, const char *name, lm_mat *m, lm_type type, int64_t rows);

/* ---- Kinds ---------------------------------------------------------------------------------- */

typedef struct {
    const char *name;
    int version;
    size_t size;
    /* Keeps all of a model. In reading, that starts as zeros; in writing, it must not change. */
    lm_status (*keep)(lmc_part part, void *model);
    void (*free)(void *model); /* also one that was only partly made or read */
} lmc_kind;

/* Keeps a model inside another. `slot` is the address of the pointer to it. */
lm_status lmc_keep_model(lmc_part part, const lmc_kind *kind, void *slot);

/* A model of zeros, or NULL with the error reported. Then the model if `status` says that filling
 * it went well; else it is freed. */
void *lmc_blank(const lmc_kind *kind);
void *lmc_finish(const lmc_kind *kind, void *model, lm_status status);

/* The body of a function that gives a new model, which build(model, ...) fills. */
#define LMC_RETURN_NEW(kind, build, ...) \
    void *model_ = lmc_blank(&(kind));   \
    return model_ ? lmc_finish(&(kind), model_, build(model_, __VA_ARGS__)) : NULL

/* The bodies of lm_model_file_add_KIND, lm_model_file_KIND, lm_KIND_save and lm_KIND_load. */
lm_status lmc_add(const lmc_kind *kind, lm_model_file *file, const char *prefix, const void *model);
void *lmc_take(const lmc_kind *kind, const lm_model_file *file, const char *prefix);
lm_status lmc_save(const lmc_kind *kind, const void *model, const char *path);
void *lmc_load(const lmc_kind *kind, const char *path);

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is one */

/* Defines a kind from its `keep` and its public function that frees. */
#define LMC_DEFINE_KIND(kind, name, version, type, keep, free_model) \
    static void release(void *model) { free_model(model); }          \
    const lmc_kind kind = {name, version, sizeof(type), keep, release}

/* Defines those four public functions. Their names are given whole, so that a search finds them. */
#define LMC_DEFINE_FILES(kind, type, add, take, save, load)                                      \
    lm_status add(lm_model_file *file, const char *prefix, const type *model)                    \
    {                                                                                            \
        return lmc_add(&kind, file, prefix, model);                                              \
    }                                                                                            \
    type *take(const lm_model_file *file, const char *prefix)                                    \
    {                                                                                            \
        return lmc_take(&kind, file, prefix);                                                    \
    }                                                                                            \
    lm_status save(const type *model, const char *path) { return lmc_save(&kind, model, path); } \
    type *load(const char *path) { return lmc_load(&kind, path); }                               \
    extern const lmc_kind kind

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
