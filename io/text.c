#include "text.h"

#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Encodings ------------------------------------------------------------------------------ */

/* Replaces *text and its size. LM_ERR_FORMAT, if it is not in that encoding, is not reported. */
static lm_status convert(const char *encoding, char **text, size_t *size, const char *path)
{
    errno = 0;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1 && errno == ENOMEM)
        return LMIO_NO_MEMORY(path);
    if ((intptr_t)converter == -1)
        return LMIO_FAIL(LM_ERR_FILE, path, "this system's iconv cannot read %s", encoding);
    size_t left = *size, room = 3 * *size;
    char *result = malloc(room + 1), *from = *text, *to = result;
    const bool converted = result && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    if (!result)
        return LMIO_NO_MEMORY(path);
    if (!converted) {
        free(result);
        return LM_ERR_FORMAT;
    }
    *to = '\0';
    *size = (size_t)(to - result);
    free(*text);
    *text = result;
    return LM_OK;
}

static bool is_ascii(const char *text, size_t size)
{
    for (size_t k = 0; k < size; k++)
        if (text[k] & 0x80)
            return false;
    return true;
}

/* glibc's iconv takes sequences past U+10FFFF for UTF-8, and Jansson does not. */
static bool is_beyond_unicode(const char *text, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)text;
    for (size_t k = 0; k + 1 < size; k++)
        if (bytes[k] > 0xf4 || (bytes[k] == 0xf4 && bytes[k + 1] > 0x8f))
            return true;
    return false;
}

static lm_status decode(char **text, size_t *size, const char *path)
{
    if (is_ascii(*text, *size))
        return LM_OK;
    const bool wide = strncmp(*text, "\xff\xfe", 2) == 0 || strncmp(*text, "\xfe\xff", 2) == 0;
    lm_status status = LM_ERR_FORMAT;
    if (wide || !is_beyond_unicode(*text, *size))
        status = convert(wide ? "UTF-16" : "UTF-8", text, size, path);
    if (status == LM_ERR_FORMAT && !wide)
        status = convert("WINDOWS-1252", text, size, path);
    if (status == LM_ERR_FORMAT)
        return LMIO_FAIL(status, path, "%s; save it as UTF-8",
                         wide ? "damaged UTF-16 text" : "the text is in an unknown encoding");
    if (!status && strncmp(*text, "\xef\xbb\xbf", 3) == 0) {
        *size -= 3;
        memmove(*text, *text + 3, *size + 1);
    }
    return status;
}

lm_status lmio_text_read(lmio_source *source, char **text)
{
    int64_t got = 0;
    lm_status status = lmio_source_read_all(source, LMIO_MAX_TEXT, (unsigned char **)text, &got);
    size_t size = (size_t)got;
    if (!status)
        status = decode(text, &size, source->path);
    if (!status && size > LMIO_MAX_TEXT)
        status = LMIO_FAIL(LM_ERR_FORMAT, source->path, "too large: over 2048 MiB as UTF-8");
    if (!status && strlen(*text) != size)
        status = LMIO_FAIL(LM_ERR_FORMAT, source->path,
                           "not a table: it holds a zero byte; if it is text, save it as UTF-8");
    if (status) {
        free(*text);
        *text = NULL;
    }
    return status;
}

/* ---- Numbers -------------------------------------------------------------------------------- */

enum {
    EXACT_DIGITS = 15,     /* such an integer, and such a power of ten, is exact in a double */
    LONGEST_NUMERAL = 1100 /* any double, written in full */
};

static const char *skip_sign(const char *text, bool *negative)
{
    const bool minus_sign = text[0] == '\xe2' && text[1] == '\x88' && text[2] == '\x92';
    *negative = minus_sign || *text == '-';
    return text + (minus_sign ? 3 : *text == '-' || *text == '+');
}

/* Appends the digits at *at to *digits, which may wrap, and counts them. */
static int64_t take_digits(const char **at, uint64_t *digits)
{
    const char *start = *at;
    for (; **at >= '0' && **at <= '9'; ++*at)
        *digits = 10 * *digits + (uint64_t)(**at - '0');
    return *at - start;
}

bool lmio_numeral_scan(const char *text, lmio_numeral *numeral)
{
    static const double powers[EXACT_DIGITS + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    bool negative;
    const char *const start = skip_sign(text, &negative), *at = start;
    uint64_t digits = 0;
    const int64_t whole = take_digits(&at, &digits);
    *numeral = (lmio_numeral){.value = NAN};
    if (*at == '.' || *at == ',')
        numeral->mark = *at++;
    const int64_t fraction = take_digits(&at, &digits);
    if (whole + fraction == 0)
        return false;

    if (*at == 'e' || *at == 'E') {
        at += 1 + (at[1] == '-' || at[1] == '+');
        if (take_digits(&at, &digits) == 0)
            return false;
    } else {
        numeral->grouped = fraction == 3 && whole >= 1 && whole <= 3 && *start != '0';
        /* One division of exact numbers rounds correctly, and is far quicker than strtod. */
        if (whole + fraction <= EXACT_DIGITS)
            numeral->value = (negative ? -(double)digits : (double)digits) / powers[fraction];
    }
    return !*at && at - text <= LONGEST_NUMERAL;
}

double lmio_numeral_value(const char *text, const lmio_numeral *numeral, locale_t c)
{
    if (!isnan(numeral->value))
        return numeral->value;
    bool negative;
    text = skip_sign(text, &negative);
    char copy[LONGEST_NUMERAL + 1];
    if (numeral->mark == ',') {
        memcpy(copy, text, strlen(text) + 1);
        copy[strcspn(copy, ",")] = '.';
        text = copy;
    }
    const double magnitude = strtod_l(text, NULL, c);
    return negative ? -magnitude : magnitude;
}

/* The bytes of a thousands separator at `at`, or 0. */
static size_t grouping_size(const char *at)
{
    static const char *const marks[] = {",",           ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf",
                                        "\xe2\x80\x99"};
    for (size_t k = 0; k < LMIO_COUNT(marks); k++)
        if (strncmp(at, marks[k], strlen(marks[k])) == 0)
            return strlen(marks[k]);
    return 0;
}

bool lmio_has_thousands(const char *text)
{
    bool negative;
    uint64_t digits = 0;
    const char *at = skip_sign(text, &negative);
    const int64_t leading = take_digits(&at, &digits);
    const char *const mark = at;
    const size_t size = grouping_size(mark);
    if (leading < 1 || leading > 3 || size == 0)
        return false;
    while (strncmp(at, mark, size) == 0) {
        at += size;
        if (take_digits(&at, &digits) != 3)
            return false;
    }
    if (*at == '.' || *at == ',') {
        at++;
        take_digits(&at, &digits);
    }
    return !*at;
}

bool lmio_is_missing(const char *text)
{
    static const char *const words[] = {"",    "NA",   "N/A",  "n/a",  "#N/A", "NaN",
                                        "nan", "NULL", "null", "None", "?",    "-"};
    for (size_t k = 0; k < LMIO_COUNT(words); k++)
        if (*text == *words[k] && strcmp(text, words[k]) == 0)
            return true;
    return false;
}
