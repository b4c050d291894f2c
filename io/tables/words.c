#include "words.h"

#include <utf8proc.h>

#include "values.h"

/* ---- Keys ----------------------------------------------------------------------------------- */

/* 1,000 may be a thousand, and 1e5 a name; programs print 1e+05 or 1.000e+05. */
static const char *spell_whole(const char *text, char *to, size_t room)
{
    lmio_numeral numeral;
    const char *digits = text + (*text == '-' || *text == '+');
    const size_t whole = strspn(digits, "0123456789");
    if (whole == 0 || (*digits == '0' && whole > 1) || !lmio_numeral_scan(text, &numeral) ||
        (numeral.grouped && numeral.mark == ','))
        return NULL;
    const char *fraction = digits + whole + (numeral.mark != 0);
    const char *exponent = fraction + strspn(fraction, "0123456789");
    const long shift = *exponent ? strtol(exponent + 1, NULL, 10) : 0;
    if (shift < 0 || shift > 20 || whole + 32 > room ||
        (*exponent && (exponent[1] != '+' || (*digits == '0' && shift > 0))))
        return NULL;
    char *at = to + snprintf(to, room, "%s%.*s", *text == '-' && *digits != '0' ? "-" : "",
                             (int)whole, digits);
    for (long k = 0; k < shift; k++)
        *at++ = (char)(fraction < exponent ? *fraction++ : '0');
    *at = '\0';
    return fraction + strspn(fraction, "0") == exponent ? to : NULL;
}

const char *lmio_key(const char *text, unsigned flags, lmio_key_room *room)
{
    text += flags & LMIO_UNMARKED && *text == '\'' && strpbrk(text, "0123456789+-=@");
    if (flags & LMIO_AMONG_NUMBERS && spell_whole(text, (char *)room, sizeof *room))
        return (const char *)room;
    const char *end = text;
    while (*end && !(*end & 0x80))
        end++;
    if (!*end && !(flags & LMIO_ANY_CASE))
        return text;
    const utf8proc_option_t how = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE |
                                  (flags & LMIO_ANY_CASE ? UTF8PROC_CASEFOLD : 0);
    const utf8proc_ssize_t most = LMIO_COUNT(room->letters) - 1;
    const utf8proc_ssize_t count =
        utf8proc_decompose((const utf8proc_uint8_t *)text, 0, room->letters, most, how);
    return count >= 0 && count <= most && utf8proc_reencode(room->letters, count, how) >= 0
               ? (const char *)room
               : text;
}

/* ---- Lists ---------------------------------------------------------------------------------- */

typedef struct {
    const char *key;
    json_t *word;
    double value;
} entry;

static int in_order(const void *first, const void *second)
{
    const entry *a = first, *b = second;
    return a->value != b->value ? (a->value > b->value ? 1 : -1) : strcmp(a->key, b->key);
}

json_t *lmio_distinct_words(json_t *seen, bool by_value)
{
    bool numbers = true;
    for (void *at = json_object_iter(seen); at; at = json_object_iter_next(seen, at))
        numbers &= lmio_is_numeral(json_object_iter_key(at));
    json_auto_t *words = json_object(); /* a spelling for each key */
    for (void *at = json_object_iter(seen); at; at = json_object_iter_next(seen, at)) {
        lmio_key_room room;
        const char *word = json_object_iter_key(at);
        const char *key = lmio_key(word, numbers ? LMIO_AMONG_NUMBERS : 0, &room);
        const char *other = json_string_value(json_object_get(words, key));
        if ((!other || strlen(word) < strlen(other)) &&
            json_object_set_new(words, key, json_string(word)))
            return NULL;
    }
    entry *entries = words ? calloc(json_object_size(words) + 1, sizeof *entries) : NULL;
    if (!entries)
        return NULL;
    size_t count = 0;
    for (void *at = json_object_iter(words); at; at = json_object_iter_next(words, at)) {
        lmio_numeral numeral;
        const char *key = json_object_iter_key(at);
        const bool counts = by_value && numbers && lmio_numeral_scan(key, &numeral);
        entries[count++] = (entry){key, json_object_iter_value(at),
                                   counts ? lmio_numeral_value(key, &numeral) : 0};
    }
    qsort(entries, count, sizeof *entries, in_order);
    json_t *list = json_array();
    for (size_t k = 0; k < count; k++)
        lmio_json_append(&list, json_incref(entries[k].word));
    free(entries);
    return list;
}

bool lmio_note_place(json_t *places, const char *key, int64_t place)
{
    return json_object_set_new_nocheck(
               places, key, json_integer(json_object_get(places, key) ? LMIO_SEVERAL : place)) == 0;
}

lm_status lmio_index_make(lmio_index *index, const json_t *words)
{
    const size_t count = json_array_size(words);
    *index = (lmio_index){json_object(), LMIO_UNMARKED | LMIO_AMONG_NUMBERS};
    bool ok = index->places;
    for (size_t k = 0; ok && k < count; k++) {
        const char *word = json_string_value(json_array_get(words, k));
        if (!word || json_object_get(index->places, word))
            return LM_ERR_FORMAT;
        if (!lmio_is_numeral(word))
            index->flags = LMIO_UNMARKED;
        ok = json_object_set_new(index->places, word, json_integer((json_int_t)k)) == 0;
    }
    for (size_t k = 0; ok && k < count; k++) {
        lmio_key_room room;
        const char *key =
            lmio_key(json_string_value(json_array_get(words, k)), index->flags, &room);
        ok = json_object_get(index->places, key) ||
             json_object_set_new(index->places, key, json_integer((json_int_t)k)) == 0;
    }
    return !ok ? LMIO_NO_MEMORY("a list of names") : count > 0 ? LM_OK : LM_ERR_FORMAT;
}

lm_status lmio_index_make_any_case(lmio_index *index, const json_t *words)
{
    *index = (lmio_index){json_object(), LMIO_ANY_CASE};
    for (size_t k = 0; k < json_array_size(words); k++) {
        lmio_key_room room;
        const char *key =
            lmio_key(json_string_value(json_array_get(words, k)), index->flags, &room);
        if (!lmio_note_place(index->places, key, (int64_t)k))
            return LMIO_NO_MEMORY("a list of names");
    }
    return LM_OK;
}

int64_t lmio_index_find(const lmio_index *index, const char *text)
{
    lmio_key_room room;
    const json_t *found = json_object_get(index->places, text);
    if (!found)
        found = json_object_get(index->places, lmio_key(text, index->flags, &room));
    return found ? json_integer_value(found) : -1;
}
