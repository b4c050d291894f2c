#include "label_keys.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "table.h"

double lmio_label_value(const char *text)
{
    lmio_numeral numeral;
    const locale_t c = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c)
        return NAN;
    const bool is_number = lmio_numeral_scan(text, &numeral) &&
                           !(numeral.grouped && numeral.mark == ',') &&
                           /* Long whole numbers are identifiers, which rounding would merge. */
                           (!isnan(numeral.value) || strpbrk(text, ".,eE"));
    const double value = is_number ? lmio_numeral_value(text, &numeral, c) : (double)NAN;
    freelocale(c);
    return value;
}

const char *lmio_spell_number(double value, lm_type type, char text[static LMIO_KEY_SIZE])
{
    const locale_t previous = lmio_locale_use_c();
    snprintf(text, LMIO_KEY_SIZE, "%.*g", type == LM_F32 ? 6 : 15, value + 0.0); /* -0 is 0 */
    if ((type == LM_F32 ? (double)strtof(text, NULL) : strtod(text, NULL)) != value)
        snprintf(text, LMIO_KEY_SIZE, "%.*g", type == LM_F32 ? 9 : 17, value);
    if (previous)
        lmio_locale_restore(previous);
    return text;
}

const char *lmio_label_key(const char *label, char buffer[static LMIO_KEY_SIZE])
{
    const double value = lmio_label_value(label);
    return isfinite(value) ? lmio_spell_number(value, LM_F64, buffer) : label;
}

/* ---- Maps ----------------------------------------------------------------------------------- */

/* The key of a label's first `size` bytes, without a dot at their end. The caller frees it. */
static char *map_key(const char *label, size_t size)
{
    char buffer[LMIO_KEY_SIZE];
    char *bare = strndup(label, size - (size > 1 && label[size - 1] == '.'));
    char *key = bare ? strdup(lmio_label_key(bare, buffer)) : NULL;
    free(bare);
    return key;
}

lm_status lmio_label_map_find(const json_t *map, const char *label, const char **class)
{
    char *key = map_key(label, strlen(label));
    if (!key)
        return LMIO_NO_MEMORY("labels");
    const json_t *found = json_object_get(map, key);
    *class = json_string_value(found ? found : json_object_get(map, "*"));
    free(key);
    return LM_OK;
}

static lm_status add_pair(json_t *map, const lm_table *table, int64_t row)
{
    const char *label, *class = NULL;
    lm_status status = lmio_table_word(table, row, 0, &label);
    if (!status && lm_table_cols(table) > 1)
        status = lmio_table_word(table, row, 1, &class);
    if (status)
        return status;
    /* Two words with blanks between them are read as one cell. */
    const size_t size = class ? strlen(label) : strcspn(label, " ");
    class = class ? class : label + size + strspn(label + size, " ");
    if (!*class)
        return LMIO_FAIL_AT(table, row, 0, LM_ERR_FORMAT, "'%.40s' has no class after it", label);

    char *key = map_key(label, size);
    const char *earlier = key ? json_string_value(json_object_get(map, key)) : NULL;
    if (earlier && strcmp(earlier, class) != 0)
        status = LMIO_FAIL_AT(table, row, 0, LM_ERR_FORMAT, "'%.40s' already has the class '%.40s'",
                              key, earlier);
    else if (!key || json_object_set_new(map, key, json_string(class)) != 0)
        status = LMIO_NO_MEMORY(table->cells->path);
    free(key);
    return status;
}

/* A header is read as one more pair, which does no harm, and saves guessing. */
lm_status lmio_label_map_read(const char *path, json_t *map)
{
    lm_table_options options = lm_table_defaults();
    options.header = LM_HEADER_NO;
    lm_table *table = lm_table_read(path, &options);
    if (!table)
        return lm_last_status();
    lm_status status = LM_OK;
    for (int64_t i = 0; i < table->count && !status; i++)
        status = add_pair(map, table, i);
    lm_table_free(table);
    return status;
}
