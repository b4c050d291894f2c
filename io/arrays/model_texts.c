/* Reading the texts of a model file as numbers and as JSON. */

#include "json.h"

lm_status lm_model_file_number(const lm_model_file *file, const char *key, double *number)
{
    if (!file || !key || !number)
        return LMIO_FAIL(LM_ERR_ARGUMENT, __func__, "an argument is NULL");
    const char *text = lm_model_file_text(file, key);
    LMC_NEED(text);
    char *end;
    const double value = strtod_l(text, &end, lmio_c_locale());
    if (end == text || *end || !isfinite(value))
        return LMIO_BAD(lm_model_file_name(file), "'%.80s' is \"%.40s\", not a finite number", key,
                        text);
    *number = value;
    return LM_OK;
}

lm_status lm_model_file_integer(const lm_model_file *file, const char *key, int64_t least,
                                int64_t most, int64_t *integer)
{
    if (!integer)
        return LMIO_FAIL(LM_ERR_ARGUMENT, __func__, "an argument is NULL");
    double value = 0;
    LMC_TRY(lm_model_file_number(file, key, &value));
    const int64_t exact = (INT64_C(1) << 53) - 1; /* beyond it, parsing may have rounded */
    least = least < -exact ? -exact : least;
    most = most > exact ? exact : most;
    if (value != floor(value) || value < (double)least || value > (double)most)
        return LMIO_BAD(lm_model_file_name(file),
                        "'%.80s' is %.40s, not a whole number from %" PRId64 " to %" PRId64, key,
                        lm_model_file_text(file, key), least, most);
    *integer = (int64_t)value;
    return LM_OK;
}

void lmio_model_file_report_damage(const lm_model_file *file, const char *key, const char *wanted)
{
    if (errno == ENOMEM)
        (void)LMIO_NO_MEMORY(lm_model_file_name(file));
    else
        lmio_report(LM_ERR_FORMAT, lm_model_file_name(file), "damaged: '%.80s' is not %s", key,
                    wanted);
}

json_t *lmio_model_file_json(const lm_model_file *file, const char *key)
{
    const char *text = lm_model_file_text(file, key);
    json_t *value = NULL;
    json_error_t error;
    if (text && lmio_json_parse(text, strlen(text), &value, &error))
        lmio_model_file_report_damage(file, key, "JSON");
    errno = 0;
    return value;
}
