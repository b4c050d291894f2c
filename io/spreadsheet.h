/* Text that a spreadsheet would not leave alone. In a CSV file it has an apostrophe in front. */
#ifndef IO_SPREADSHEET_H
#define IO_SPREADSHEET_H

#include <stdbool.h>
#include <stddef.h>

/* A number that is shown as it is written, such as -1 or 2.5, and unlike 007 or 1e5. */
bool lmio_is_plain_number(const char *text, size_t size);

/* Whether it would be run as a formula, or turned into a number, a date or a time that is shown in
 * another way. Apostrophes at its start are passed over, so that such text gets one more. */
bool lmio_needs_apostrophe(const char *text, size_t size);

#endif
