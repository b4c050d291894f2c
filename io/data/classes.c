/* Labels, as text or numbers, and the classes that they belong to. */

#include "dataset.h"
#include "json.h"
#include "window.h"

typedef struct {
    char bare[256];
    lmio_key_room room;
} map_key;

/* The key of a label's first `size` bytes, without a dot at their end. */
static const char *key_of(const char *label, size_t size, map_key *key)
{
    if (size < sizeof key->bare) {
        snprintf(key->bare, sizeof key->bare, "%.*s",
                 (int)size - (size > 1 && label[size - 1] == '.'), label);
        label = key->bare;
    }
    return lmio_key(label, LMIO_AMONG_NUMBERS | LMIO_UNMARKED, &key->room);
}

/* A map is an object with a class for each label's key. This gives a label's class, or NULL. */
static const char *map_find(const json_t *map, const char *label)
{
    map_key key;
    const json_t *found = json_object_get(map, key_of(label, strlen(label), &key));
    return json_string_value(found ? found : json_object_get(map, "*"));
}

static lm_status add_pair(json_t *map, const lm_table *table, int64_t row)
{
    const char *label, *class = NULL;
    LMC_TRY(lmio_table_word(table, row, 0, &label));
    if (lm_table_cols(table) > 1)
        LMC_TRY(lmio_table_word(table, row, 1, &class));
    /* Two words with blanks between them are read as one cell. */
    const size_t size = class ? strlen(label) : strcspn(label, " ");
    class = class ? class : label + size + strspn(label + size, " ");
    if (!*class)
        return LMIO_BAD_CELL(table, row, 0, "'%.40s' has no class after it", label);

    map_key room;
    const char *key = key_of(label, size, &room);
    const char *earlier = json_string_value(json_object_get(map, key));
    if (earlier && strcmp(earlier, class) != 0)
        return LMIO_BAD_CELL(table, row, 0, "'%.40s' already has the class '%.40s'", key, earlier);
    return json_object_set_new(map, key, json_string(class)) ? LMIO_NO_MEMORY(table->cells->path)
                                                             : LM_OK;
}

/* A header is read as one more pair, which does no harm, and saves guessing. */
static lm_status map_read(const char *path, json_t *map)
{
    lm_table_options options = lm_table_defaults();
    options.header = LM_HEADER_NO;
    LMIO_AUTO_TABLE lm_table *table = lm_table_read(path, &options);
    for (int64_t i = 0; table && i < table->count; i++)
        LMC_TRY(add_pair(map, table, i));
    return table ? LM_OK : lm_last_status();
}

struct lm_classes {
    json_t *saved;       /* {"names": [...]}, and "map": {label's key: class} if there is one */
    json_t *names, *map; /* its parts */
    lmio_index index;
};

/* ---- Labels from a column, a list, class folders or a vector -------------------------------- */

typedef struct {
    int64_t count;
    const lm_table *table; /* one of these four is given */
    const char *const *list;
    const lmio_listing *listing;
    const lmio_window *row;
    int64_t column; /* of the table */
    lmio_spelling number;
} labels;

static lm_status map_vector(lmio_window *row, lm_mat m)
{
    if (lm_rows(m) > 1 && lm_cols(m) > 1)
        return LMIO_FAIL(LM_ERR_SHAPE, "labels",
                         "they are %" PRId64 " x %" PRId64 ", and not one for each sample",
                         lm_rows(m), lm_cols(m));
    return lmio_window_map(row, lm_cols(m) == 1 && lm_valid(m) ? lm_transpose(m) : m, "labels");
}

/* A number is spelled so that it reads back in its type, which for halves is f32. */
static lm_status label_at(labels *from, int64_t k, const char **label)
{
    if (from->table)
        return lmio_table_word(from->table, k, from->column, label);
    *label = from->list      ? from->list[k]
             : from->listing ? from->listing->folders[from->listing->files[k].class]
                             : from->number.text;
    const double value = from->row ? lmio_window_at(from->row, 0, k) + 0.0 : 0; /* -0 is 0 */
    if (!isfinite(value))
        return LMIO_FAIL(LM_ERR_NOT_FINITE, "labels", "label %" PRId64 " is %g", k + 1, value);
    if (from->row && lmc_is_integer(from->row->type))
        snprintf(from->number.text, sizeof from->number, "%" PRId64,
                 lmio_window_integer(from->row, 0, k));
    else if (from->row)
        from->number = lmio_spell(value, from->row->type != LM_F64);
    return LM_OK;
}

/* ---- Making --------------------------------------------------------------------------------- */

void lm_classes_free(lm_classes *classes)
{
    if (classes) {
        json_decref(classes->saved);
        json_decref(classes->index.places);
    }
    free(classes);
}

/* LM_ERR_FORMAT, for names or a map that are not as they should be, is not reported. */
static lm_status build_index(lm_classes *classes)
{
    if (classes->map && (!json_is_object(classes->map) || lmio_json_other_than_text(classes->map)))
        return LM_ERR_FORMAT;
    return lmio_index_make(&classes->index, classes->names);
}

/* Takes over `saved`, which is NULL if memory ran out. */
static lm_classes *make(json_t *saved, lm_status *status)
{
    lm_classes *classes = saved ? malloc(sizeof *classes) : NULL;
    if (classes)
        *classes = (lm_classes){
            saved, json_object_get(saved, "names"), json_object_get(saved, "map"), {0}};
    else
        json_decref(saved);
    *status = classes ? build_index(classes) : LMIO_NO_MEMORY("classes");
    if (!*status)
        return classes;
    lm_classes_free(classes);
    return NULL;
}

lm_classes *lm_classes_new(const char *const *names, int64_t count)
{
    if (!lmio_is_given(names, __func__))
        return NULL;
    json_auto_t *list = json_array();
    for (int64_t k = 0; k < count; k++) {
        json_t *name;
        if (lmio_json_string(names[k], &name) == LM_ERR_ARGUMENT)
            return LMIO_FAIL_NULL(LM_ERR_ARGUMENT, "classes", "the name '%.80s' is not UTF-8 text",
                                  names[k] ? names[k] : "(NULL)");
        lmio_json_append(&list, name);
    }
    lm_status status;
    lm_classes *classes = make(json_pack("{sO}", "names", list), &status);
    if (status == LM_ERR_FORMAT)
        lmio_report(LM_ERR_ARGUMENT, __func__, "it needs at least one name, and no two alike");
    return classes;
}

/* Makes label k's class a key of `seen`. */
static lm_status note_class(labels *from, int64_t k, const json_t *map, const char *map_path,
                            json_t *seen)
{
    const char *label;
    LMC_TRY(label_at(from, k, &label));
    const char *class = map ? map_find(map, label) : label;
    static const char hint[] = "is not in the map; add it, or the label * for all others";
    if (!class && from->table)
        return LMIO_BAD_CELL(from->table, k, from->column, "'%.40s' %s", label, hint);
    if (!class)
        return LMIO_BAD(map_path, "'%.40s' %s", label, hint);
    return json_object_set_new(seen, class, json_null()) ? LMIO_NO_MEMORY("labels") : LM_OK;
}

static lm_classes *learn(labels *from, const char *map_path)
{
    json_auto_t *seen = json_object(), *map = map_path ? json_object() : NULL;
    if (!seen || (map_path && !map))
        return LMIO_FAIL_NULL(LM_ERR_MEMORY, "labels", "out of memory");
    if (from->count == 0)
        return LMIO_FAIL_NULL(LM_ERR_SHAPE, "labels", "there are none");
    lm_status status = map_path ? map_read(map_path, map) : LM_OK;
    for (int64_t k = 0; k < from->count && !status; k++)
        status = note_class(from, k, map, map_path, seen);
    if (status)
        return NULL;
    return make(json_pack("{sosO*}", "names", lmio_distinct_words(seen, true), "map", map),
                &status);
}

lm_classes *lm_classes_of_column(const lm_table *table, int64_t column, const char *map_path)
{
    if (lmio_table_check_column(table, column, __func__))
        return NULL;
    return learn(&(labels){table->count, table, .column = column}, map_path);
}

lm_classes *lmio_classes_of_names(const char *const *names, int64_t count, const char *map_path)
{
    return learn(&(labels){.list = names, .count = count}, map_path);
}

lm_classes *lm_classes_of_numbers(lm_mat numbers, const char *map_path)
{
    LMIO_MAPPED lmio_window row = {0};
    if (map_vector(&row, numbers))
        return NULL;
    return learn(&(labels){row.rows * row.cols, .row = &row}, map_path);
}

/* ---- Using ---------------------------------------------------------------------------------- */

int64_t lm_classes_count(const lm_classes *classes)
{
    return lmio_is_given(classes, __func__) ? (int64_t)json_array_size(classes->names) : 0;
}

const char *lm_classes_name(const lm_classes *classes, int64_t index)
{
    if (!lmio_is_given(classes, __func__) ||
        lmio_check_index(index, lm_classes_count(classes), "class", __func__))
        return NULL;
    return json_string_value(json_array_get(classes->names, (size_t)index));
}

int64_t lm_classes_find(const lm_classes *classes, const char *label)
{
    if (!lmio_is_given(classes, __func__) || !lmio_is_given(label, __func__))
        return -1;
    const char *class = classes->map ? map_find(classes->map, label) : NULL;
    return lmio_index_find(&classes->index, class ? class : label);
}

static lm_status index_one(const lm_classes *classes, labels *from, int64_t k,
                           const lmio_window *to)
{
    const char *label;
    LMC_TRY(label_at(from, k, &label));
    const int64_t index = lm_classes_find(classes, label);
    if (index >= 0 && !lmio_holds_integer(to->type, false, (uint64_t)index))
        return LMIO_FAIL(LM_ERR_TYPE, "labels",
                         "%s cannot hold the index of class %" PRId64 "; ask for i64",
                         lm_type_name(to->type), index);
    lmio_window_set(to, 0, k, (double)index);
    return LM_OK;
}

static lm_mat index_all(const lm_classes *classes, labels *from, lm_type type)
{
    lmio_window row;
    lm_status status =
        lmio_window_new(&row, type == LM_UNTYPED ? LM_F64 : type, 1, from->count, "labels");
    for (int64_t k = 0; k < from->count && !status; k++)
        status = index_one(classes, from, k, &row);
    return lmio_window_finish(&row, status);
}

lm_mat lm_classes_index_column(const lm_classes *classes, const lm_table *table, int64_t column,
                               lm_type type)
{
    if (!lmio_is_given(classes, __func__) || lmio_table_check_column(table, column, __func__))
        return lm_invalid();
    return index_all(classes, &(labels){table->count, table, .column = column}, type);
}

lm_mat lm_classes_index_numbers(const lm_classes *classes, lm_mat numbers, lm_type type)
{
    LMIO_MAPPED lmio_window row = {0};
    if (!lmio_is_given(classes, __func__) || map_vector(&row, numbers))
        return lm_invalid();
    return index_all(classes, &(labels){row.rows * row.cols, .row = &row}, type);
}

lm_mat lm_classes_index_files(const lm_classes *classes, const lm_dataset *data, lm_type type)
{
    if (data && !data->classes)
        return LMIO_FAIL_MATRIX(LM_ERR_ARGUMENT, "labels",
                                "the data is not in a folder for each class");
    if (!lmio_is_given(data, __func__) || !lmio_is_given(classes, __func__))
        return lm_invalid();
    return index_all(classes, &(labels){data->listing.count, .listing = &data->listing}, type);
}

/* ---- Model files ---------------------------------------------------------------------------- */

lm_status lm_model_file_add_classes(lm_model_file *file, const char *key, const lm_classes *classes)
{
    return lmio_model_file_add_json(file, key, classes ? classes->saved : NULL);
}

lm_classes *lm_model_file_classes(const lm_model_file *file, const char *key)
{
    json_t *saved = lmio_model_file_json(file, key);
    lm_status status = LM_OK;
    lm_classes *classes = saved ? make(saved, &status) : NULL;
    if (status == LM_ERR_FORMAT)
        lmio_model_file_report_damage(file, key, "a list of classes");
    return classes;
}
