/* Codings from their JSON, and in model files. */
#include "coding.h"

void lm_coding_free(lm_coding *coding)
{
    for (int64_t k = 0; coding && k < coding->count; k++) {
        json_decref(coding->inputs[k].categories.places);
        json_decref(coding->inputs[k].any_case.places);
        free(coding->inputs[k].thresholds);
    }
    if (coding)
        json_decref(coding->saved);
    free(coding);
}

int64_t lm_coding_units(const lm_coding *coding) { return LMIO_ASK(coding, units); }

lmc_range lmio_range_of(const json_t *saved)
{
    const json_t *low = json_array_get(saved, 0), *high = json_array_get(saved, 1);
    return json_is_number(low) && json_is_number(high)
               ? (lmc_range){json_number_value(low), json_number_value(high)}
               : (lmc_range){NAN, NAN};
}

static lm_status take_thresholds(lmio_input *in, const json_t *list)
{
    in->units = (int64_t)json_array_size(list);
    in->thresholds = calloc((size_t)in->units + 1, sizeof *in->thresholds);
    if (!in->thresholds)
        return LMIO_NO_MEMORY("coding");
    for (size_t k = 0; k < (size_t)in->units; k++) {
        if (!json_is_number(json_array_get(list, k)))
            return LM_ERR_FORMAT;
        in->thresholds[k] = json_number_value(json_array_get(list, k));
    }
    return json_is_array(list) ? LM_OK : LM_ERR_FORMAT;
}

static bool take_place(const json_t *saved, lmio_place *to, int64_t least, int64_t columns)
{
    const json_t *column = json_object_get(saved, "column");
    *to =
        (lmio_place){json_integer_value(column), json_string_value(json_object_get(saved, "name"))};
    return json_is_integer(column) && to->name && to->column >= least && to->column < columns;
}

static lm_status take_input(const lm_coding *coding, const json_t *saved, lmio_input *in)
{
    const json_t *mean = json_object_get(saved, "mean"), *range = json_object_get(saved, "range");
    const char *unit = json_string_value(json_object_get(saved, "unit"));
    *in =
        (lmio_input){.first = coding->units,
                     .units = 1,
                     .names = json_object_get(saved, "categories"),
                     .mean = json_number_value(mean),
                     .deviation = mean ? json_number_value(json_object_get(saved, "deviation")) : 1,
                     .unit = unit ? unit : "",
                     .fill = json_object_get(saved, "fill"),
                     .range = range ? lmio_range_of(range) : coding->range};
    if (!take_place(saved, &in->place, 0, coding->columns) ||
        in->place.column == coding->label.column || (mean && !json_is_number(mean)) ||
        in->deviation <= 0)
        return LM_ERR_FORMAT;
    if (in->names) {
        in->units = (int64_t)json_array_size(in->names);
        LMC_TRY(lmio_index_make(&in->categories, in->names));
        return lmio_index_make_any_case(&in->any_case, in->names);
    }
    const json_t *thresholds = json_object_get(saved, "thresholds");
    return thresholds ? take_thresholds(in, thresholds) : LM_OK;
}

static lm_status take_all(lm_coding *coding, const json_t *inputs)
{
    if (json_unpack(coding->saved, "{sbsI}", "header", &coding->has_header, "columns",
                    &coding->columns) != 0 ||
        coding->columns < 1 ||
        !take_place(json_object_get(coding->saved, "label"), &coding->label, -1, coding->columns))
        return LM_ERR_FORMAT;
    coding->range = lmio_range_of(json_object_get(coding->saved, "range"));
    for (int64_t k = 0; k < coding->count; k++) {
        LMC_TRY(take_input(coding, json_array_get(inputs, (size_t)k), &coding->inputs[k]));
        coding->units += coding->inputs[k].units;
    }
    return coding->units > 0 ? LM_OK : LM_ERR_FORMAT;
}

lm_coding *lmio_coding_make(json_t *saved, lm_status *status)
{
    const json_t *inputs = json_object_get(saved, "inputs");
    const size_t count = json_array_size(inputs);
    lm_coding *coding = saved ? calloc(1, sizeof *coding + count * sizeof(lmio_input)) : NULL;
    if (!coding) {
        json_decref(saved);
        *status = LMIO_NO_MEMORY("coding");
        return NULL;
    }
    coding->saved = saved;
    coding->count = (int64_t)count;
    errno = 0;
    *status = take_all(coding, inputs);
    if (*status == LM_ERR_FORMAT && errno == ENOMEM) /* in json_unpack */
        *status = LMIO_NO_MEMORY("coding");
    if (!*status)
        return coding;
    lm_coding_free(coding);
    return NULL;
}

static json_t *place_of(lm_input_source source, bool *named)
{
    *named |= source.name && *source.name;
    return json_pack("{sIss}", "column", (json_int_t)source.column, "name",
                     source.name ? source.name : "");
}

lm_coding *lmio_coding_of_columns(const lm_input_source *inputs, int64_t count,
                                  lm_input_source label, int64_t table_columns, lm_status *status)
{
    bool named = false;
    json_t *list = json_array();
    for (int64_t k = 0; k < count; k++)
        lmio_json_append(&list, place_of(inputs[k], &named));
    json_t *target = place_of(label, &named);
    return lmio_coding_make(json_pack("{sbsIsoso}", "header", named, "columns",
                                      (json_int_t)table_columns, "label", target, "inputs", list),
                            status);
}

lm_status lm_model_file_add_coding(lm_model_file *file, const char *key, const lm_coding *coding)
{
    return lmio_model_file_add_json(file, key, coding ? coding->saved : NULL);
}

lm_coding *lm_model_file_coding(const lm_model_file *file, const char *key)
{
    json_t *saved = lmio_model_file_json(file, key);
    lm_status status = LM_OK;
    lm_coding *coding = saved ? lmio_coding_make(saved, &status) : NULL;
    if (status == LM_ERR_FORMAT)
        lmio_model_file_report_damage(file, key, "a coding of columns");
    return coding;
}
