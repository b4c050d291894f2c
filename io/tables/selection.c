/* Choosing rows: by index, without duplicates, up to a cap for each label, and by fold. */
#include "table.h"
#include "window.h"

/* A table with room for `capacity` of another's rows, and none yet. */
static lm_table *share(const lm_table *table, int64_t capacity)
{
    lm_table *part = lmio_allocate(0, sizeof *part, table->cells->path);
    if (!part || !(part->rows = lmio_allocate(capacity, sizeof *part->rows, table->cells->path))) {
        free(part);
        return NULL;
    }
    part->cells = table->cells;
    part->cells->users++;
    return part;
}

/* Takes over `keep`, which is NULL after an error. */
static lm_table *part_of(const lm_table *table, bool *keep)
{
    lm_table *part = keep ? share(table, table->count) : NULL;
    for (int64_t i = 0; part && i < table->count; i++)
        if (keep[i])
            part->rows[part->count++] = table->rows[i];
    free(keep);
    return part;
}

lm_status lmio_check_choice(const int64_t *chosen, int64_t count, int64_t all, const char *what,
                            const char *function)
{
    if (count != 0 && !lmio_is_given(chosen, function))
        return LM_ERR_ARGUMENT;
    for (int64_t k = 0; k < count; k++)
        LMC_TRY(lmio_check_index(chosen[k], all, what, function));
    return count < 0 ? LMIO_FAIL(LM_ERR_ARGUMENT, function, "the count is negative") : LM_OK;
}

lm_table *lm_table_select(const lm_table *table, const int64_t *rows, int64_t count)
{
    if (lmio_table_check(table, __func__) ||
        lmio_check_choice(rows, count, table->count, "row", __func__))
        return NULL;
    lm_table *part = share(table, count);
    for (int64_t k = 0; part && k < count; k++)
        part->rows[part->count++] = table->rows[rows[k]];
    return part;
}

/* ---- Duplicates ----------------------------------------------------------------------------- */

/* FNV-1a. */
static uint64_t hash_row(const lm_table *table, int64_t row, const int64_t *columns, int64_t count)
{
    uint64_t hash = 14695981039346656037U;
    for (int64_t k = 0; k < count; k++) {
        lmio_key_room room;
        const char *at = lmio_key(lmio_cell(table, row, columns ? columns[k] : k), 0, &room);
        do
            hash = (hash ^ (unsigned char)*at) * 1099511628211U;
        while (*at++);
    }
    return hash;
}

static bool are_equal(const lm_table *table, int64_t a, int64_t b, const int64_t *columns,
                      int64_t count)
{
    for (int64_t k = 0; k < count; k++) {
        lmio_key_room rooms[2];
        const int64_t j = columns ? columns[k] : k;
        if (strcmp(lmio_key(lmio_cell(table, a, j), 0, rooms),
                   lmio_key(lmio_cell(table, b, j), 0, rooms + 1)) != 0)
            return false;
    }
    return true;
}

bool *lmio_keep_distinct(const lm_table *table, const int64_t *columns, int64_t count)
{
    /* The rows kept so far, from 1, each in the first free slot from that of its hash. */
    const int64_t size = 2 * table->count + 1;
    LMC_AUTO int64_t *slots = lmio_allocate(size, sizeof *slots, table->cells->path);
    bool *keep = slots ? lmio_allocate(table->count, sizeof *keep, table->cells->path) : NULL;
    for (int64_t i = 0; keep && i < table->count; i++) {
        int64_t at = (int64_t)(hash_row(table, i, columns, count) % (uint64_t)size);
        while (slots[at] && !are_equal(table, slots[at] - 1, i, columns, count))
            at = (at + 1) % size;
        keep[i] = !slots[at];
        if (keep[i])
            slots[at] = i + 1;
    }
    return keep;
}

lm_table *lm_table_drop_duplicates(const lm_table *table)
{
    if (lmio_table_check(table, __func__))
        return NULL;
    return part_of(table, lmio_keep_distinct(table, NULL, table->cells->cols));
}

/* ---- Drawing by label ----------------------------------------------------------------------- */

/* Lists the samples of a row of labels, label by label and shuffled within each. */
static lm_status line_up(lm_mat labels, uint64_t seed, int64_t *order)
{
    LMC_AUTO_RNG lm_rng *rng = lm_rng_new(seed);
    LMC_NEED(rng);
    const lm_expr draws = lm_cast(lm_uniform(rng, 1, lm_cols(labels)), LM_F64);
    const lm_expr shuffled = lm_cast(lm_rowwise_argsort(draws), LM_I64);
    const lm_expr by_label = lm_rowwise_argsort(lm_take_cols(labels, shuffled));
    LM_AUTO const lm_mat samples = lm_eval(lm_take_cols(shuffled, by_label));
    return lm_valid(samples) ? lm_to_col_major(samples, order) : lm_last_status();
}

bool *lmio_keep_capped(lm_mat labels, int64_t most, uint64_t seed, const char *function)
{
    if (most < 1)
        return LMIO_FAIL_NULL(LM_ERR_ARGUMENT, function, "the cap must be at least 1");
    const int64_t count = lm_cols(labels);
    LMC_AUTO int64_t *order =
        lm_valid(labels) ? lmio_allocate(count, sizeof *order, "labels") : NULL;
    LMIO_MAPPED lmio_window row = {0};
    if (!order || line_up(labels, seed, order) || lmio_window_map(&row, labels, "labels"))
        return NULL;
    bool *keep = lmio_allocate(count, sizeof *keep, "labels");
    for (int64_t k = 0; keep && k < count; k++) /* the last of each label */
        keep[order[k]] = most >= count - k || lmio_window_at(&row, 0, order[k + most]) !=
                                                  lmio_window_at(&row, 0, order[k]);
    return keep;
}

lm_table *lm_table_cap_per_label(const lm_table *table, int64_t column, int64_t most, uint64_t seed)
{
    lm_classes *classes = lm_classes_of_column(table, column, NULL);
    if (!classes)
        return NULL;
    LM_AUTO const lm_mat labels = lm_classes_index_column(classes, table, column, LM_F64);
    lm_classes_free(classes);
    return part_of(table, lmio_keep_capped(labels, most, seed, __func__));
}

lm_status lm_stratified_folds(lm_mat labels, int64_t folds, uint64_t seed, int64_t *fold_of)
{
    const int64_t count = lm_rows(labels) * lm_cols(labels);
    if (!lm_valid(labels) || !fold_of)
        return LMIO_FAIL(LM_ERR_ARGUMENT, __func__, "it needs labels, and a place for the result");
    if (lm_rows(labels) > 1 && lm_cols(labels) > 1)
        return LMIO_FAIL(LM_ERR_SHAPE, __func__, "the labels are not a vector");
    if (folds < 2 || folds > count)
        return LMIO_FAIL(LM_ERR_ARGUMENT, "folds",
                         "%" PRId64 " samples cannot make %" PRId64 "; it takes 2 or more, with a "
                         "sample in each",
                         count, folds);
    LMIO_MAPPED lmio_window row;
    LMC_TRY(lmio_window_map(&row, lm_rows(labels) == 1 ? labels : lm_transpose(labels), "labels"));
    for (int64_t j = 0; j < count; j++)
        if (isnan(lmio_window_at(&row, 0, j)))
            return LMIO_FAIL(LM_ERR_NOT_FINITE, "labels", "label %" PRId64 " is nan", j + 1);
    LMC_AUTO int64_t *order = lmio_allocate(count, sizeof *order, "labels");
    LMC_NEED(order);
    LMC_TRY(line_up(row.m, seed, order));
    for (int64_t k = 0; k < count; k++)
        fold_of[order[k]] = k % folds;
    return LM_OK;
}
