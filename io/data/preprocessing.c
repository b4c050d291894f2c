/* What later data must share with the training data: learning, applying and saving it. */

#include "examples.h"
#include "window.h"

struct lm_preprocessing {
    lm_type type;
    int64_t inputs; /* these two are 0 if they are not known */
    double divisor;
    lm_image_layout layout; /* all 0 unless the samples were images */
    bool resized;
    lmc_range range;   /* of all values, after the divisor */
    lm_coding *coding; /* NULL unless the data was a table */
};

enum { BYTE = 255 };

void lm_preprocessing_free(lm_preprocessing *p)
{
    if (p)
        lm_coding_free(p->coding);
    free(p);
}

/* A copy of its own, which takes over the coding; NULL after an error. */
static lm_preprocessing *preprocessing_keep(lm_preprocessing p)
{
    lm_preprocessing *kept = lmio_allocate(0, sizeof *kept, "preprocessing");
    if (kept)
        *kept = p;
    else
        lm_coding_free(p.coding);
    return kept;
}

/* ---- Learning ------------------------------------------------------------------------------- */

/* All zero unless the file itself says that the samples are images. */
static lm_image_layout layout_of(const lm_dataset *data)
{
    lm_image_layout layout;
    const bool images = data && lm_dataset_rank(data) > 1 && lm_dataset_image_layout(data, &layout);
    return images ? layout : (lm_image_layout){0};
}

static lm_preprocessing *of_coding(lm_coding *coding, lm_type type)
{
    return coding ? preprocessing_keep((lm_preprocessing){type, coding->units, 1,
                                                          .range = coding->range, .coding = coding})
                  : NULL;
}

static lm_preprocessing *learn_table(const lm_examples *training, const lm_coding_options *given)
{
    const lmio_corpus *c = training->corpus;
    lm_coding_options options = lm_coding_defaults();
    options.numbers = LM_NUMBERS_PLAIN;
    if (lmc_take_options(&options, given, "lm_coding_defaults"))
        return NULL;
    if (!options.columns) {
        options.columns = c->inputs;
        options.column_count = c->input_count;
    }
    options.fill_missing |= c->missing == LM_MISSING_MEAN;
    LMIO_AUTO_TABLE lm_table *rows = lmio_examples_rows(training);
    lm_coding *coding =
        rows ? lmio_coding_learn(rows, c->label_column, &options, c->roles, !given) : NULL;
    return of_coding(coding, c->type                               ? c->type
                             : options.numbers == LM_NUMBERS_PLAIN ? LM_F64
                                                                   : LM_F32);
}

lm_preprocessing *lm_preprocessing_learn(const lm_examples *training,
                                         const lm_coding_options *coding)
{
    if (!lmio_is_given(training, __func__))
        return NULL;
    const lmio_corpus *c = training->corpus;
    if (c->table)
        return learn_table(training, coding);
    const lm_mat samples = c->dataset->samples;
    lm_preprocessing p = {lm_type_of(samples),   lm_rows(samples), lm_dataset_divisor(c->dataset),
                          layout_of(c->dataset), c->resized,       .range = c->dataset->range};
    if (!c->dataset->on_demand && lmc_range_of(samples, &p.range))
        return NULL;
    if (c->kind == LM_DATA_ARRAY && p.divisor > 1 && p.range.high < 1.5 / BYTE)
        lm_warn(c->path, "it holds bytes of 0 and 1, which are divided by 255 as pixels are; save "
                         "bits as booleans or floats");
    return preprocessing_keep(p);
}

lm_preprocessing *lm_preprocessing_of_size(int64_t inputs, lm_type type)
{
    if (lmc_check_model_type(__func__, type))
        return NULL;
    if (inputs >= 0)
        return preprocessing_keep((lm_preprocessing){type, inputs, .range = {NAN, NAN}});
    return LMIO_FAIL_NULL(LM_ERR_ARGUMENT, __func__, "it needs 0 or more inputs");
}

lm_preprocessing *lm_preprocessing_of_columns(const lm_input_source *inputs, int64_t count,
                                              lm_input_source label, int64_t table_columns,
                                              lm_type type)
{
    if (lmc_check_model_type(__func__, type))
        return NULL;
    lm_status status = LM_ERR_FORMAT;
    lm_coding *coding =
        inputs ? lmio_coding_of_columns(inputs, count, label, table_columns, &status) : NULL;
    if (status == LM_ERR_FORMAT)
        lmio_report(LM_ERR_ARGUMENT, __func__, "it needs inputs in columns of the table");
    return of_coding(coding, type);
}

/* ---- Asking --------------------------------------------------------------------------------- */

double lm_preprocessing_divisor(const lm_preprocessing *p)
{
    return lmio_is_given(p, __func__) ? p->divisor : (double)NAN;
}

int64_t lm_preprocessing_inputs(const lm_preprocessing *p) { return p ? p->inputs : 0; }

lm_input_source lm_preprocessing_source(const lm_preprocessing *p, int64_t input)
{
    lm_input_source source = {.column = -1, .name = "", .unit = ""};
    if (!lmio_is_given(p, __func__) ||
        (input != -1 && lmio_check_index(input, p->inputs, "input", __func__)) || !p->coding)
        return source;
    if (input == -1)
        return (lm_input_source){p->coding->label.column, p->coding->label.name, .unit = ""};
    const lmio_input *in = p->coding->inputs;
    for (int64_t left = p->coding->count; left > 1; left -= left / 2)
        in += in[left / 2].first <= input ? left / 2 : 0;
    return (lm_input_source){
        in->place.column, in->place.name,
        json_string_value(json_array_get(in->names, (size_t)(input - in->first))), in->unit,
        in->mean};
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
    return lmio_examples_read(path, &options, &(lmio_known){p->coding, p->inputs});
}

/* ---- Pixels in other units ------------------------------------------------------------------ */

/* Bytes are divided by 255 and other numbers are not, yet one may be training data and the other
 * come later. Their values show whether they are the same pixels. */
static lm_status match_divisor(const lm_preprocessing *p, const lmio_corpus *c, lm_mat x,
                               lmc_range *r)
{
    const double divisor = c->dataset ? lm_dataset_divisor(c->dataset) : 1;
    if (divisor < p->divisor && r->low >= 0 && r->high <= BYTE &&
        (r->high > 1 || p->range.high < 1.5 / BYTE)) {
        const double fraction = r->high > 32 ? 0 : lm_value(lm_max(lm_sub(x, lm_floor(x))));
        if (fraction != 0)
            return isnan(fraction) ? lm_last_status() : LM_OK;
        lm_warn(c->path, "its values are divided by 255, as the training data's bytes were");
        *r = (lmc_range){r->low / BYTE, r->high / BYTE};
        return lm_div_assign(x, BYTE);
    }
    if (divisor > p->divisor && isnan(p->range.high))
        lm_warn(c->path, "it holds bytes, which are divided by 255, but the training data did not");
    else if (divisor > p->divisor && (p->range.high > 1.5 || r->high < 1.5 / BYTE)) {
        *r = (lmc_range){r->low * BYTE, r->high * BYTE};
        return lm_assign(x, c->kind == LM_DATA_ARRAY ? lm_floor(lm_add(lm_mul(x, BYTE), 0.5))
                                                     : lm_mul(x, BYTE));
    }
    return LM_OK;
}

static void compare_ranges(const lm_preprocessing *p, const lmio_corpus *c, lmc_range r)
{
    const bool tiny =
        fmax(-r.low, r.high) < fmax(-p->range.low, p->range.high) / 50 && r.low < r.high;
    if (lmio_is_far(r.low, p->range) || lmio_is_far(r.high, p->range) || (tiny && c->dataset))
        lm_warn(c->path,
                "its values run from %g to %g, far %s the range seen in training, %g to %g; are "
                "its units the same?",
                r.low, r.high, tiny ? "below" : "outside", p->range.low, p->range.high);
}

/* For numbers that no column's range is known for. It frees x if it fails. */
static lm_mat review(const lm_preprocessing *p, const lmio_corpus *c, lm_mat x)
{
    lmc_range r;
    if (!lm_valid(x) || !c->is_later || p->divisor == 0)
        return x;
    if (lmc_range_of(x, &r) || match_divisor(p, c, x, &r))
        return lmc_result(x, lm_last_status());
    compare_ranges(p, c, r);
    return x;
}

/* ---- Applying ------------------------------------------------------------------------------- */

static lm_status check_shape(const lm_preprocessing *p, const lmio_corpus *c)
{
    const lm_image_layout ours = p->layout, theirs = layout_of(c->dataset);
    const int64_t inputs = c->table ? c->input_count : lm_rows(c->dataset->samples);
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
    if (inputs != p->inputs && p->inputs > 0 && !p->coding)
        return LMIO_FAIL(LM_ERR_SHAPE, c->path,
                         "a sample has %" PRId64 " values, but %" PRId64 " in the training data",
                         inputs, p->inputs);
    return LM_OK;
}

/* The first of the data set's samples that belongs to an example. */
static int64_t start_of(const lmio_corpus *c, int64_t origin)
{
    return c->kind == LM_DATA_DESCRIPTORS ? lm_dataset_file_start(c->dataset, origin) : origin;
}

static lm_mat samples_of(const lm_examples *examples, lm_type type)
{
    const lmio_corpus *c = examples->corpus;
    const int64_t *origins = examples->origins;
    if (c->dataset->on_demand)
        return lmio_dataset_fetch(*c->dataset, origins, examples->count, type);
    int64_t count = 0;
    for (int64_t k = 0; k < examples->count; k++)
        count += start_of(c, origins[k] + 1) - start_of(c, origins[k]);
    lmio_window out;
    const lm_status status = lmio_window_new(&out, LM_F64, 1, count, c->path);
    for (int64_t k = 0, place = 0; k < examples->count && !status; k++)
        for (int64_t j = start_of(c, origins[k]); j < start_of(c, origins[k] + 1); j++)
            lmio_window_set(&out, 0, place++, (double)j);
    LM_AUTO const lm_mat indices = lmio_window_finish(&out, status);
    return status ? lm_invalid()
                  : lm_eval(lm_cast(lm_take_cols(c->dataset->samples, indices), type));
}

static lm_mat take_samples(const lm_preprocessing *p, const lm_examples *examples)
{
    const lmio_corpus *c = examples->corpus;
    if (!p->coding)
        return review(p, c, samples_of(examples, p->type));
    const lm_mat whole = samples_of(examples, LM_F64);
    LM_AUTO const lm_mat x = lm_rows(whole) == p->inputs ? review(p, c, whole) : whole;
    return lm_valid(x) ? lmio_coding_apply_samples(p->coding, x, p->type, c->path) : lm_invalid();
}

static void warn_of(const lm_table *rows, lmio_cell_count cells, const char *before,
                    const char *after)
{
    if (cells.count > 0)
        lm_warn(rows->cells->path, "line %" PRIu32 ", %s: %s'%.40s'%s (such cells: %" PRId64 ")",
                rows->rows[cells.row].line, lmio_title_of(rows, cells.column).text, before,
                lmio_cell(rows, cells.row, cells.column), after, cells.count);
}

static lm_mat take_rows(const lm_preprocessing *p, const lmio_corpus *c, const lm_table *rows)
{
    if (!p->coding)
        return review(p, c, lm_table_samples(rows, c->inputs, c->input_count, p->type));
    lmio_surprises found = {0};
    const lm_mat x = lmio_coding_apply(p->coding, rows, c->table, p->type, &found);
    if (!lm_valid(x) || !c->is_later)
        return x;
    char range[100] = " lies far outside the range seen in training";
    if (found.far.count > 0 && lmio_is_numeral(lmio_cell(rows, found.far.row, found.far.column)))
        snprintf(range + strlen(range), sizeof range - strlen(range), ", %g to %g",
                 found.far.range.low, found.far.range.high);
    warn_of(rows, found.unseen, "training did not have the category ", ", so it counts as none");
    warn_of(rows, found.recased, "", " counts as the category that has another letter case");
    warn_of(rows, found.filled, "", " is a missing value, and is filled in as in training");
    warn_of(rows, found.far, "", range);
    return x;
}

lm_mat lm_preprocessing_apply(const lm_preprocessing *p, const lm_examples *examples)
{
    if (!lmio_is_given(p, __func__) || !lmio_is_given(examples, __func__) ||
        check_shape(p, examples->corpus))
        return lm_invalid();
    if (examples->corpus->dataset)
        return take_samples(p, examples);
    LMIO_AUTO_TABLE lm_table *rows = lmio_examples_rows(examples);
    return rows ? take_rows(p, examples->corpus, rows) : lm_invalid();
}

lm_status lm_preprocessing_unseen(const lm_preprocessing *p, const lm_examples *examples,
                                  int64_t *count, int64_t *row, int64_t *column)
{
    if (!p || !examples || !count || !row || !column)
        return LMIO_FAIL(LM_ERR_ARGUMENT, __func__, "an argument is NULL");
    lmio_surprises found = {0};
    lm_status status = check_shape(p, examples->corpus);
    if (!status && p->coding && examples->corpus->table) {
        LMIO_AUTO_TABLE lm_table *rows = lmio_examples_rows(examples);
        LM_AUTO const lm_mat x =
            rows ? lmio_coding_apply(p->coding, rows, examples->corpus->table, p->type, &found)
                 : lm_invalid();
        status = lmc_made(x);
    }
    *count = found.unseen.count;
    *row = *count > 0 ? examples->origins[found.unseen.row] : -1;
    *column = *count > 0 ? found.unseen.column : -1;
    return status;
}

/* ---- Model files ----------------------------------------------------------------------------- */
/* A preprocessing is saved as one JSON text, with any coding in a second:
 *
 *   {"bits": 32, "inputs": 784, "divisor": 255, "coded": false, "height": 28, "width": 28,
 *    "channels": 1, "planar": false, "resized": false, "range": [0, 1]}
 *
 * Release 0.1 saved no range, and no coding for a table of plain numbers. Such a table may have
 * "names", a list with each input's, and "label": {"column": 0, "name": "digit"}. */

#define CODING_KEY "%.240s.coding"

lm_status lm_model_file_add_preprocessing(lm_model_file *file, const char *key,
                                          const lm_preprocessing *p)
{
    if (!p)
        return lmio_model_file_add_json(file, key, NULL);
    const bool ranged = isfinite(p->range.low) && isfinite(p->range.high);
    json_t *range = ranged ? json_pack("[ff]", p->range.low, p->range.high) : NULL;
    json_auto_t *saved =
        json_pack(ranged ? "{sisIsfsbsIsIsIsbsbso}" : "{sisIsfsbsIsIsIsbsb}", "bits",
                  p->type == LM_F32 ? 32 : 64, "inputs", (json_int_t)p->inputs, "divisor",
                  p->divisor, "coded", p->coding != NULL, "height", (json_int_t)p->layout.height,
                  "width", (json_int_t)p->layout.width, "channels", (json_int_t)p->layout.channels,
                  "planar", p->layout.planar, "resized", p->resized, "range", range);
    if (!saved)
        (void)LMIO_NO_MEMORY(lm_model_file_name(file));
    LMC_TRY(lmio_model_file_add_json(file, key, saved));
    char name[256];
    snprintf(name, sizeof name, CODING_KEY, key);
    return p->coding ? lm_model_file_add_coding(file, name, p->coding) : LM_OK;
}

/* The coding that release 0.1 implied. LM_ERR_FORMAT is not reported. */
static lm_coding *coding_of_names(const json_t *names, const json_t *label, int64_t count,
                                  lm_status *status)
{
    const lm_input_source target = {
        .column = label ? json_integer_value(json_object_get(label, "column")) : -1,
        .name = names ? json_string_value(json_object_get(label, "name")) : NULL};
    *status = LM_ERR_FORMAT;
    if (count < 1 || count > LMIO_MAX_FIELDS || (names && (int64_t)json_array_size(names) != count))
        return NULL;
    LMC_AUTO lm_input_source *inputs = lmio_allocate(count, sizeof *inputs, "preprocessing");
    if (!inputs)
        return *status = LM_ERR_MEMORY, NULL;
    for (int64_t k = 0; k < count; k++)
        inputs[k] = (lm_input_source){.column = k + (label && k >= target.column),
                                      .name = json_string_value(json_array_get(names, (size_t)k))};
    return lmio_coding_of_columns(inputs, count, target, count + (label != NULL), status);
}

lm_preprocessing *lm_model_file_preprocessing(const lm_model_file *file, const char *key)
{
    json_auto_t *saved = lmio_model_file_json(file, key);
    if (!saved)
        return NULL;
    int bits, coded, planar, resized;
    json_int_t inputs, height, width, channels;
    double divisor;
    const bool whole =
        !json_unpack(saved, "{sisIsFsbsIsIsIsbsb}", "bits", &bits, "inputs", &inputs, "divisor",
                     &divisor, "coded", &coded, "height", &height, "width", &width, "channels",
                     &channels, "planar", &planar, "resized", &resized) &&
        (bits == 32 || bits == 64) && inputs >= 0 && height >= 0 && width >= 0;
    const json_t *names = json_object_get(saved, "names"), *label = json_object_get(saved, "label");
    const lmc_range range = lmio_range_of(json_object_get(saved, "range"));
    lm_status status = whole ? LM_OK : LM_ERR_FORMAT;
    lm_coding *coding =
        whole && !coded && (names || label) ? coding_of_names(names, label, inputs, &status) : NULL;
    char name[256];
    snprintf(name, sizeof name, CODING_KEY, key);
    if (!status && coded && !(coding = lm_model_file_coding(file, name)))
        return NULL;
    if (status == LM_ERR_FORMAT)
        lmio_model_file_report_damage(file, key, "a preprocessing");
    if (status)
        return NULL;
    const lm_image_layout layout = {height, width, channels, planar};
    const lm_preprocessing p = {bits == 32 ? LM_F32 : LM_F64,
                                coding ? coding->units : inputs,
                                divisor,
                                layout,
                                resized,
                                range,
                                coding};
    return preprocessing_keep(p);
}
