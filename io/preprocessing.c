/* A preprocessing is saved as one JSON text, with any coding in a second:
 *
 *   {"bits": 32, "inputs": 784, "divisor": 255, "coded": false, "height": 28, "width": 28,
 *    "channels": 1, "planar": false, "resized": false}
 *
 * The height, width and channels are 0 unless the samples were images. A table with a header and no
 * coding adds "names", a list with each input's. One with a label column and no coding adds
 * "label": {"column": 0, "name": "digit"}. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "canvas.h"
#include "coding.h"
#include "dataset.h"
#include "examples.h"
#include "json_text.h"

enum { KEY_SIZE = 256, MOST_NAMES = 50000 /* more might not fit in a model file */ };

struct lm_preprocessing {
    lm_type type;
    int64_t inputs;
    double divisor;
    lm_image_layout layout;
    bool resized;
    lm_coding *coding;
    json_t *names, *label; /* or NULL */
};

void lm_preprocessing_free(lm_preprocessing *p)
{
    if (p) {
        lm_coding_free(p->coding);
        json_decref(p->names);
        json_decref(p->label);
    }
    free(p);
}

/* Takes over the coding, the names and the label. */
static lm_preprocessing *keep(lm_preprocessing p)
{
    lm_preprocessing *kept = malloc(sizeof *kept);
    if (kept) {
        *kept = p;
    } else {
        lm_coding_free(p.coding);
        json_decref(p.names);
        json_decref(p.label);
        (void)LMIO_NO_MEMORY("preprocessing");
    }
    return kept;
}

/* All zero unless the file itself says that the samples are images. */
static lm_image_layout layout_of(const lm_dataset *data)
{
    lm_image_layout layout;
    const bool images = data && lm_dataset_rank(data) > 1 && lm_dataset_image_layout(data, &layout);
    return images ? layout : (lm_image_layout){0};
}

/* Without a coding. */
static int64_t inputs_of(const lmio_corpus *c)
{
    return c->table ? lm_table_cols(c->table) - (c->label_column >= 0)
                    : lm_rows(c->dataset->samples);
}

static int64_t place_of(const lmio_corpus *c, int64_t input)
{
    return input + (c->label_column >= 0 && input >= c->label_column);
}

static json_t *names_of(const lmio_corpus *c)
{
    json_t *names = json_array();
    for (int64_t k = 0; k < inputs_of(c); k++) {
        if (json_array_append_new(names, json_string(lm_table_name(c->table, place_of(c, k))))) {
            json_decref(names);
            (void)LMIO_NO_MEMORY(c->path);
            return NULL;
        }
    }
    return names;
}

lm_preprocessing *lm_preprocessing_learn(const lm_examples *training,
                                         const lm_coding_options *coding)
{
    if (!lmio_is_given(training, __func__))
        return NULL;
    const lmio_corpus *c = training->corpus;
    lm_preprocessing p = {.type = c->type,
                          .inputs = inputs_of(c),
                          .divisor = 1,
                          .layout = layout_of(c->dataset),
                          .resized = c->resized};
    if (c->dataset) {
        p.type = lm_type_of(c->dataset->samples);
        p.divisor = lm_dataset_divisor(c->dataset);
    } else if (coding) {
        lm_table *rows = lmio_examples_rows(training);
        p.coding = rows ? lm_coding_learn(rows, c->label_column, coding) : NULL;
        lm_table_free(rows);
        if (!p.coding)
            return NULL;
        p.inputs = lm_coding_units(p.coding);
    } else if (lm_table_has_header(c->table) && p.inputs <= MOST_NAMES) {
        p.names = names_of(c);
        if (!p.names)
            return NULL;
    }
    if (!p.coding && c->label_column >= 0) {
        p.label = json_pack("{sIss}", "column", (json_int_t)c->label_column, "name",
                            lm_table_name(c->table, c->label_column));
        if (!p.label) {
            json_decref(p.names);
            (void)LMIO_NO_MEMORY(c->path);
            return NULL;
        }
    }
    if (p.type == LM_UNTYPED)
        p.type = p.coding ? LM_F32 : LM_F64;
    return keep(p);
}

double lm_preprocessing_divisor(const lm_preprocessing *p)
{
    return lmio_is_given(p, __func__) ? p->divisor : (double)NAN;
}

lm_examples *lm_preprocessing_read(const lm_preprocessing *p, const char *path,
                                   const lm_examples_options *given)
{
    lm_examples_options options;
    if (!lmio_is_given(p, __func__) || lmio_examples_options(&options, given))
        return NULL;
    lm_image_options images = lm_image_defaults();
    images.channels = p->layout.channels;
    images.planar = p->layout.planar;
    images.height = p->resized ? p->layout.height : 0;
    images.width = p->resized ? p->layout.width : 0;
    options.images = &images;
    options.type = p->type;
    const lmio_known_label known = {
        .coding = p->coding,
        .column = p->label ? json_integer_value(json_object_get(p->label, "column")) : -1,
        .inputs = p->inputs,
        .name = p->names ? json_string_value(json_object_get(p->label, "name")) : NULL};
    return lmio_examples_read(path, &options, &known);
}

/* ---- Applying ------------------------------------------------------------------------------- */

static bool goes_by_name(const lm_preprocessing *p, const lmio_corpus *c)
{
    return p->names && c->table && lm_table_has_header(c->table);
}

static lm_status check_shape(const lm_preprocessing *p, const lmio_corpus *c)
{
    const lm_image_layout ours = p->layout, theirs = layout_of(c->dataset);
    if (p->coding)
        return c->table ? LM_OK
                        : LMIO_FAIL(LM_ERR_SHAPE, c->path,
                                    "the training data was a table, and "
                                    "this is not one");
    if (ours.height && theirs.height &&
        (ours.height != theirs.height || ours.width != theirs.width ||
         ours.channels != theirs.channels))
        return LMIO_FAIL(LM_ERR_SHAPE, c->path,
                         "its images are %" PRId64 " x %" PRId64 " x %" PRId64
                         ", but the training data's were %" PRId64 " x %" PRId64 " x %" PRId64,
                         theirs.height, theirs.width, theirs.channels, ours.height, ours.width,
                         ours.channels);
    if (ours.channels > 1 && theirs.height && ours.planar != theirs.planar)
        return LMIO_FAIL(LM_ERR_SHAPE, c->path, "its channels are not on the training data's axis");
    if (inputs_of(c) != p->inputs && !goes_by_name(p, c))
        return LMIO_FAIL(LM_ERR_SHAPE, c->path,
                         "a sample has %" PRId64 " values, but %" PRId64 " in the training data",
                         inputs_of(c), p->inputs);
    return LM_OK;
}

/* An input's column, or -1 after an error. Its old place settles a name that is empty or repeated.
 */
static int64_t find_input(const lm_preprocessing *p, const lmio_corpus *c, int64_t input)
{
    const int64_t place = place_of(c, input);
    if (!goes_by_name(p, c))
        return place;
    const char *name = json_string_value(json_array_get(p->names, (size_t)input));
    const bool is_there =
        place < lm_table_cols(c->table) && strcmp(lm_table_name(c->table, place), name) == 0;
    return is_there ? place : lmio_table_require(c->table, name);
}

static lm_mat take_numbers(const lm_preprocessing *p, const lm_table *rows, const lmio_corpus *c)
{
    int64_t *columns = calloc((size_t)p->inputs + 1, sizeof *columns);
    if (!columns) {
        (void)LMIO_NO_MEMORY(rows->cells->path);
        return lm_invalid();
    }
    bool found = true;
    for (int64_t k = 0; k < p->inputs && found; k++) {
        columns[k] = find_input(p, c, k);
        found = columns[k] >= 0;
    }
    const lm_mat samples =
        found ? lm_table_samples(rows, columns, p->inputs, p->type) : lm_invalid();
    free(columns);
    return samples;
}

/* The first of the data set's samples that belongs to an example. */
static int64_t start_of(const lmio_corpus *c, int64_t origin)
{
    return c->kind == LM_DATA_DESCRIPTORS ? lm_dataset_file_start(c->dataset, origin) : origin;
}

static lm_mat take_samples(const lm_preprocessing *p, const lm_examples *examples)
{
    const lmio_corpus *c = examples->corpus;
    const int64_t *origins = examples->origins;
    int64_t count = 0;
    for (int64_t k = 0; k < examples->count; k++)
        count += start_of(c, origins[k] + 1) - start_of(c, origins[k]);
    lmio_canvas canvas;
    const lm_status status = lmio_canvas_begin(&canvas, LM_F64, 1, count, c->path);
    for (int64_t k = 0, place = 0; k < examples->count && !status; k++)
        for (int64_t j = start_of(c, origins[k]); j < start_of(c, origins[k] + 1); j++)
            lmio_canvas_set(&canvas, 0, place++, (double)j);
    const lm_mat indices = lmio_canvas_finish(&canvas, status);
    if (!lm_valid(indices))
        return indices;
    const lm_mat samples = lm_eval(lm_cast(lm_take_cols(c->dataset->samples, indices), p->type));
    lm_free(indices);
    return samples;
}

lm_mat lm_preprocessing_apply(const lm_preprocessing *p, const lm_examples *examples)
{
    if (!lmio_is_given(p, __func__) || !lmio_is_given(examples, __func__) ||
        check_shape(p, examples->corpus))
        return lm_invalid();
    if (examples->corpus->dataset)
        return take_samples(p, examples);
    lm_table *rows = lmio_examples_rows(examples);
    const lm_mat samples = !rows       ? lm_invalid()
                           : p->coding ? lm_coding_apply(p->coding, rows, p->type)
                                       : take_numbers(p, rows, examples->corpus);
    lm_table_free(rows);
    return samples;
}

lm_status lm_preprocessing_unseen(const lm_preprocessing *p, const lm_examples *examples,
                                  int64_t *count, int64_t *row, int64_t *column)
{
    if (!p || !examples || !count || !row || !column)
        return LMIO_FAIL(LM_ERR_ARGUMENT, __func__, "an argument is NULL");
    *count = 0;
    *row = *column = -1;
    lm_status status = check_shape(p, examples->corpus);
    if (status || !p->coding)
        return status;
    lm_table *rows = lmio_examples_rows(examples);
    status = rows ? lmio_coding_unseen(p->coding, rows, count, row, column) : lm_last_status();
    if (*count > 0)
        *row = examples->origins[*row];
    lm_table_free(rows);
    return status;
}

/* ---- Model files ---------------------------------------------------------------------------- */

static const char *coding_key(const char *key, char buffer[static KEY_SIZE])
{
    snprintf(buffer, KEY_SIZE, "%.240s.coding", key);
    return buffer;
}

lm_status lm_model_file_add_preprocessing(lm_model_file *file, const char *key,
                                          const lm_preprocessing *p)
{
    if (!p)
        return lmio_model_file_add_json(file, key, NULL);
    json_t *saved =
        json_pack("{sisIsfsbsIsIsIsbsbsO*sO*}", "bits", p->type == LM_F32 ? 32 : 64, "inputs",
                  (json_int_t)p->inputs, "divisor", p->divisor, "coded", p->coding != NULL,
                  "height", (json_int_t)p->layout.height, "width", (json_int_t)p->layout.width,
                  "channels", (json_int_t)p->layout.channels, "planar", p->layout.planar, "resized",
                  p->resized, "names", p->names, "label", p->label);
    if (!saved)
        (void)LMIO_NO_MEMORY(lm_model_file_name(file));
    const lm_status status = lmio_model_file_add_json(file, key, saved);
    json_decref(saved);
    char buffer[KEY_SIZE];
    return status || !p->coding
               ? status
               : lm_model_file_add_coding(file, coding_key(key, buffer), p->coding);
}

static bool are_names(const json_t *names, int64_t count)
{
    bool ok = (int64_t)json_array_size(names) == count;
    for (int64_t k = 0; k < count && ok; k++)
        ok = json_is_string(json_array_get(names, (size_t)k));
    return ok;
}

static bool is_label(json_t *label, int64_t inputs)
{
    json_int_t column;
    const char *name;
    return !json_unpack(label, "{sIss}", "column", &column, "name", &name) && column >= 0 &&
           column <= inputs;
}

lm_preprocessing *lm_model_file_preprocessing(const lm_model_file *file, const char *key)
{
    json_t *saved = lmio_model_file_json(file, key);
    if (!saved)
        return NULL;
    int bits, coded, planar, resized;
    json_int_t inputs, height, width, channels;
    double divisor;
    const bool whole =
        !json_unpack(saved, "{sisIsFsbsIsIsIsbsb}", "bits", &bits, "inputs", &inputs, "divisor",
                     &divisor, "coded", &coded, "height", &height, "width", &width, "channels",
                     &channels, "planar", &planar, "resized", &resized);
    json_t *names = json_incref(json_object_get(saved, "names"));
    json_t *label = json_incref(json_object_get(saved, "label"));
    json_decref(saved);
    if (!whole || (bits != 32 && bits != 64) || inputs < 1 || height < 0 || width < 0 ||
        (names && (coded || !are_names(names, inputs))) ||
        (label && (coded || !is_label(label, inputs)))) {
        json_decref(names);
        json_decref(label);
        lmio_model_file_report_damage(file, key, "a preprocessing");
        return NULL;
    }
    char buffer[KEY_SIZE];
    lm_coding *coding = coded ? lm_model_file_coding(file, coding_key(key, buffer)) : NULL;
    if (coded && !coding)
        return NULL;
    const lm_image_layout layout = {height, width, channels, planar};
    return keep((lm_preprocessing){bits == 32 ? LM_F32 : LM_F64, inputs, divisor, layout, resized,
                                   coding, names, label});
}
