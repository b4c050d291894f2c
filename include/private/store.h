/* Matrices that are freed together. This header is not installed. */
#ifndef LAZYMAT_PRIVATE_STORE_H
#define LAZYMAT_PRIVATE_STORE_H

#include "checks.h"

/* All zero is empty. After a failure a store makes nothing more, so its status needs checking only
 * once. */
typedef struct {
    lm_mat *matrices;
    size_t count;
    lm_status status;
} lmc_store;

/* Takes m over, or its error; after a failure it frees m. */
static inline lm_mat lmc_store_adopt(lmc_store *store, lm_mat m)
{
    if (store->status == LM_OK)
        store->status = lmc_made(m);
    if (store->status != LM_OK)
        return lmc_result(m, store->status);
    lm_mat *matrices = realloc(store->matrices, (store->count + 1) * sizeof *matrices);
    if (!matrices) {
        store->status = lm_raise(LM_ERR_MEMORY, "out of memory for a list of matrices");
        return lmc_result(m, store->status);
    }
    store->matrices = matrices;
    store->matrices[store->count++] = m;
    return m;
}

static inline lm_mat lmc_store_new(lmc_store *store, lm_type type, int64_t rows, int64_t cols)
{
    return store->status == LM_OK ? lmc_store_adopt(store, lm_new(type, rows, cols)) : lm_invalid();
}

static inline lm_mat lmc_store_like(lmc_store *store, lm_mat m)
{
    return lmc_store_new(store, lm_type_of(m), lm_rows(m), lm_cols(m));
}

static inline void lmc_store_free(lmc_store *store)
{
    for (size_t k = 0; k < store->count; k++)
        lm_free(store->matrices[k]);
    free(store->matrices);
    *store = (lmc_store){0};
}

#define LMC_AUTO_STORE __attribute__((cleanup(lmc_store_free)))

static inline lm_status lmc_copy_all(const lm_mat *to, const lm_mat *from, size_t count)
{
    for (size_t k = 0; k < count; k++)
        LMC_TRY(lm_assign(to[k], from[k]));
    return LM_OK;
}

#endif
