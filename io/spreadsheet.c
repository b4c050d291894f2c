#include "spreadsheet.h"

#include <string.h>

enum { MOST_DIGITS = 11 }; /* longer numbers are shown rounded */

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; }
static bool is_among(char c, const char *set) { return c && strchr(set, c); }

static const char *skip(bool (*is_passed)(char), const char *at, const char *end)
{
    while (at < end && is_passed(*at))
        at++;
    return at;
}

bool lmio_is_plain_number(const char *text, size_t size)
{
    const char *end = text + size, *start = text + (size > 0 && *text == '-');
    const char *point = skip(is_digit, start, end);
    if (point == start || end - start > MOST_DIGITS || (*start == '0' && point > start + 1))
        return false;
    if (point == end)
        return start == text || *start != '0';
    return *point == '.' && skip(is_digit, point + 1, end) == end && !is_among(end[-1], "0.");
}

/* An exponent's e, a word in a time, or three letters or more of a month. */
static bool is_part_of_a_value(const char *word, size_t size)
{
    static const char *const words[] = {
        "e",   "t",    "z",    "am",     "pm",        "january", "february", "march",   "april",
        "may", "june", "july", "august", "september", "october", "november", "december"};
    for (size_t k = 0; k < sizeof words / sizeof *words; k++) {
        size_t same = 0;
        while (same < size && (word[same] | ' ') == words[k][same])
            same++;
        if (same == size && (size >= 3 || !words[k][size]))
            return true;
    }
    return false;
}

static bool looks_like_a_value(const char *text, const char *end)
{
    bool has_digits = false;
    for (const char *at = text, *next; at < end; at = next) {
        next = is_letter(*at) ? skip(is_letter, at, end) : at + 1;
        const size_t size = (size_t)(next - at);
        /* A name such as e1 or t0 is left alone, and Mar1 is not. */
        if (is_letter(*at) ? !is_part_of_a_value(at, size) || (size < 3 && !has_digits)
                           : !is_among(*at, "0123456789 .,:/+-%$()"))
            return false;
        has_digits |= is_digit(*at);
    }
    return has_digits;
}

static bool is_blank_or_apostrophe(char c) { return c == ' ' || c == '\''; }

bool lmio_needs_apostrophe(const char *text, size_t size)
{
    const char *end = text + size, *start = skip(is_blank_or_apostrophe, text, end);
    return start < end && (is_among(*start, "=+-@\t\r\n") ||
                           (looks_like_a_value(start, end) &&
                            !lmio_is_plain_number(start, (size_t)(end - start))));
}
