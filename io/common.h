/* What every reader and writer needs: errors that name their file, and options that can grow. */
#ifndef IO_COMMON_H
#define IO_COMMON_H

#include <inttypes.h>
#include <locale.h>

#include <lazymat/io.h>

#define LMIO_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Raises "subject: cause" as one line, whatever the file's name or the text quoted from it. */
void lmio_report(lm_status status, const char *subject, const char *format, ...) LM_PRINTF(3, 4);

/* The same, with `status` as its value. A macro, so that analysers see that it is not LM_OK. */
#define LMIO_FAIL(status, ...) (lmio_report(status, __VA_ARGS__), (status))
#define LMIO_NO_MEMORY(subject) LMIO_FAIL(LM_ERR_MEMORY, subject, "out of memory")

lm_status lmio_check_path(const char *path);

/* Options start with their size. A new field must begin past the struct's old end, padding
 * included, so that an older caller's size leaves it at its default. */
void lmio_options_init(void *options, size_t size, const void *defaults, size_t our_size);

/* Lays the caller's options, if any, over `ours`, which holds the defaults. */
lm_status lmio_options_take(void *ours, size_t our_size, const void *given,
                            const char *defaults_name);

/* Makes this thread print and parse numbers in C's way, until lmio_locale_restore is given the
 * result. (locale_t)0 means out of memory. */
locale_t lmio_locale_use_c(void);
void lmio_locale_restore(locale_t previous);

#endif
