/* Text files as UTF-8, and the numbers that people write in them. */
#ifndef IO_TEXT_H
#define IO_TEXT_H

#include "source.h"

#define LMIO_MAX_TEXT (INT64_C(1) << 31)

/* All of a source, in a block that the caller frees, with no byte-order mark and a NUL at its end
 * alone. */
lm_status lmio_text_read(lmio_source *source, char **text);

typedef struct {
    char mark;    /* the decimal mark, '.' or ',', or 0 if there is none */
    bool grouped; /* the mark could be one between thousands, as in 1,234 */
    double value; /* NaN where it takes lmio_numeral_value to round it */
} lmio_numeral;

/* Whether all of `text` is a decimal number, with either mark. */
bool lmio_numeral_scan(const char *text, lmio_numeral *numeral);

static inline bool lmio_is_numeral(const char *text)
{
    lmio_numeral numeral;
    return lmio_numeral_scan(text, &numeral);
}

/* The nearest double, or infinity, for a text that scanned. `c` is the C locale. */
double lmio_numeral_value(const char *text, const lmio_numeral *numeral, locale_t c);

/* Empty, or one of the usual words for no value, such as NA. */
bool lmio_is_missing(const char *text);

/* Such as 1,234.5 or 12 345. */
bool lmio_has_thousands(const char *text);

#endif
