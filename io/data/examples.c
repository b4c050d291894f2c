/* Asking about examples, and choosing some of them. */
#include "examples.h"

#include "window.h"

lm_examples *lmio_examples_new(lmio_corpus *corpus, int64_t capacity)
{
    lm_examples *examples =
        lmio_allocate(0, sizeof *examples + (size_t)capacity * sizeof(int64_t), corpus->path);
    if (examples)
        (examples->corpus = corpus)->users++;
    return examples;
}

/* ---- Asking --------------------------------------------------------------------------------- */

int64_t lm_examples_count(const lm_examples *examples) { return LMIO_ASK(examples, count); }

lm_data_kind lm_examples_kind(const lm_examples *examples)
{
    return LMIO_ASK(examples, corpus->kind);
}

bool lm_examples_has_labels(const lm_examples *examples)
{
    return lmio_is_given(examples, __func__) && examples->corpus->labels;
}

const lm_table *lm_examples_table(const lm_examples *examples)
{
    return LMIO_ASK(examples, corpus->table);
}

const lm_dataset *lm_examples_dataset(const lm_examples *examples)
{
    return LMIO_ASK(examples, corpus->dataset);
}

int64_t lm_examples_origin(const lm_examples *examples, int64_t example)
{
    if (!lmio_is_given(examples, __func__) ||
        lmio_check_index(example, examples->count, "example", __func__))
        return -1;
    return examples->origins[example];
}

/* ---- Labels --------------------------------------------------------------------------------- */

static bool check_labels(const lm_examples *examples, const char *function)
{
    if (!lmio_is_given(examples, function))
        return false;
    if (!examples->corpus->names)
        lmio_report(LM_ERR_ARGUMENT, examples->corpus->path, "its samples have no labels");
    return examples->corpus->names;
}

lm_classes *lm_examples_classes(const lm_examples *examples, const char *map_path)
{
    if (!check_labels(examples, __func__))
        return NULL;
    const lmio_corpus *c = examples->corpus;
    const int64_t count = lm_classes_count(c->names);
    if (c->label_is_measured && !map_path)
        return LMIO_FAIL_NULL(
            LM_ERR_ARGUMENT, c->path,
            "%s has %" PRId64 " values in %" PRId64 " rows, so it holds measurements and does "
            "not look like labels; choose another, or list it in the text columns option",
            lmio_title_of(c->table, c->label_column).text, count, c->count);
    LMC_AUTO const char **names = lmio_allocate(count, sizeof *names, "labels");
    if (!names)
        return NULL;
    for (int64_t k = 0; k < examples->count; k++) {
        const int64_t label = (int64_t)c->labels[examples->origins[k]];
        names[label] = lm_classes_name(c->names, label);
    }
    int64_t found = 0;
    for (int64_t label = 0; label < count; label++)
        if (names[label])
            names[found++] = names[label];
    if (map_path || found == 0)
        return lmio_classes_of_names(names, found, map_path);
    return lm_classes_new(names, found); /* in the order that their reader gave them */
}

/* A new row of the examples' labels as the corpus has them, or of what `class_of` makes of those.
 */
static lm_mat row_of_labels(const lm_examples *examples, const int64_t *class_of)
{
    lmio_window row;
    const lm_status status = lmio_window_new(&row, LM_F64, 1, examples->count, "labels");
    for (int64_t k = 0; k < examples->count && !status; k++) {
        const double label = examples->corpus->labels[examples->origins[k]];
        lmio_window_set(&row, 0, k, class_of ? (double)class_of[(int64_t)label] : label);
    }
    return lmio_window_finish(&row, status);
}

lm_mat lm_examples_labels(const lm_examples *examples, const lm_classes *classes)
{
    if (!check_labels(examples, __func__) || !lmio_is_given(classes, __func__))
        return lm_invalid();
    const lm_classes *names = examples->corpus->names;
    LMC_AUTO int64_t *class_of = lmio_allocate(lm_classes_count(names), sizeof *class_of, "labels");
    for (int64_t label = 0; class_of && label < lm_classes_count(names); label++)
        class_of[label] = lm_classes_find(classes, lm_classes_name(names, label));
    return class_of ? row_of_labels(examples, class_of) : lm_invalid();
}

lm_mat lm_examples_targets(const lm_examples *examples)
{
    if (!lmio_is_given(examples, __func__))
        return lm_invalid();
    const lmio_corpus *c = examples->corpus;
    if (!c->labels || c->names)
        return LMIO_FAIL_MATRIX(LM_ERR_ARGUMENT, c->path, "its samples have no targets");
    return row_of_labels(examples, NULL);
}

/* ---- Choosing ------------------------------------------------------------------------------- */

lm_examples *lm_examples_select(const lm_examples *examples, const int64_t *chosen, int64_t count)
{
    if (!lmio_is_given(examples, __func__) ||
        lmio_check_choice(chosen, count, examples->count, "example", __func__))
        return NULL;
    lm_examples *part = lmio_examples_new(examples->corpus, count);
    for (int64_t k = 0; part && k < count; k++)
        part->origins[part->count++] = examples->origins[chosen[k]];
    return part;
}

/* Takes over `keep`, which is NULL after an error. */
static lm_examples *part_of(const lm_examples *examples, bool *keep)
{
    lm_examples *part = keep ? lmio_examples_new(examples->corpus, examples->count) : NULL;
    for (int64_t k = 0; part && k < examples->count; k++)
        if (keep[k])
            part->origins[part->count++] = examples->origins[k];
    free(keep);
    return part;
}

lm_examples *lm_examples_fold(const lm_examples *examples, const int64_t *fold_of, int64_t fold,
                              bool inside)
{
    if (!lmio_is_given(examples, __func__) || !lmio_is_given(fold_of, __func__))
        return NULL;
    bool *keep = lmio_allocate(examples->count, sizeof *keep, examples->corpus->path);
    for (int64_t k = 0; keep && k < examples->count; k++)
        keep[k] = (fold_of[k] == fold) == inside;
    return part_of(examples, keep);
}

lm_examples *lm_examples_drop_duplicates(const lm_examples *examples)
{
    if (!lmio_is_given(examples, __func__))
        return NULL;
    const lmio_corpus *c = examples->corpus;
    if (!c->table || c->labels_apart)
        return LMIO_FAIL_NULL(
            LM_ERR_ARGUMENT, c->path,
            "duplicates can be dropped only from a table, with any labels inside it");
    LMIO_AUTO_TABLE lm_table *rows = lmio_examples_rows(examples);
    LMC_AUTO int64_t *used = rows ? lmio_allocate(c->input_count + 1, sizeof *used, c->path) : NULL;
    if (!used)
        return NULL;
    memcpy(used, c->inputs, (size_t)c->input_count * sizeof *used);
    used[c->input_count] = c->label_column;
    return part_of(examples,
                   lmio_keep_distinct(rows, used, c->input_count + (c->label_column >= 0)));
}

lm_examples *lm_examples_cap_per_label(const lm_examples *examples, int64_t most, uint64_t seed)
{
    if (!check_labels(examples, __func__))
        return NULL;
    LM_AUTO const lm_mat labels = row_of_labels(examples, NULL);
    return part_of(examples, lmio_keep_capped(labels, most, seed, __func__));
}
