/* What every reader and writer needs: errors that name their file, memory, and C's own locale. */
#ifndef IO_COMMON_H
#define IO_COMMON_H

#include <errno.h>
#include <locale.h>
#include <strings.h>

#include <lazymat/io.h>
#include <private/checks.h>

enum {
    LMIO_DEFLATE_BEST_RATIO = 1032, /* a match of 258 bytes takes at least 2 bits */
    LMIO_GZIP_BITS = 16 + 15        /* what zlib calls gzip's format, with the largest window */
};

#define LMIO_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Raises "subject: cause" as one line, whatever the file's name or the text quoted from it. */
void lmio_report(lm_status status, const char *subject, const char *format, ...) LM_PRINTF(3, 4);

/* The same, with a failure as its value. Macros, so that analysers see that it is one. */
#define LMIO_FAIL(status, ...) (lmio_report(status, __VA_ARGS__), (lm_status)(status))
#define LMIO_FAIL_NULL(...) (lmio_report(__VA_ARGS__), NULL)
#define LMIO_FAIL_MATRIX(...) (lmio_report(__VA_ARGS__), lm_invalid())
#define LMIO_BAD(...) LMIO_FAIL(LM_ERR_FORMAT, __VA_ARGS__) /* for a file's contents */
#define LMIO_NO_MEMORY(subject) LMIO_FAIL(LM_ERR_MEMORY, subject, "out of memory")

/* Zeros, with an item to spare so that none is no special case. NULL after an error. */
void *lmio_allocate(int64_t count, size_t size, const char *subject);

/* Reports "subject: action: " and an errno's text. */
static inline lm_status lmio_fail_errno(int error, const char *subject, const char *action)
{
    return error == ENOMEM ? LMIO_FAIL(LM_ERR_MEMORY, subject, "%s: %s", action, strerror(error))
                           : LMIO_FAIL(LM_ERR_FILE, subject, "%s: %s", action, strerror(error));
}

/* Makes room for one more in a list of `count`, given the address of its pointer. */
lm_status lmio_grow(void *list, int64_t count, size_t size, const char *subject);

/* A number with the fewer digits of two that read back exactly, as an f32 if `narrow`. */
typedef struct {
    char text[32];
} lmio_spelling;
lmio_spelling lmio_spell(double value, bool narrow);

/* For a NULL or invalid argument that callers need not check: whether memory ran out in making it.
 */
static inline bool lmio_follows_lack_of_memory(void) { return lm_last_status() == LM_ERR_MEMORY; }

lm_status lmio_check_path(const char *path);

/* In any letter case. */
bool lmio_has_ending(const char *path, const char *ending);

/* Whether `pointer` is not NULL; else it reports an error. */
static inline bool lmio_is_given(const void *pointer, const char *function)
{
    if (!pointer)
        lmio_report(LM_ERR_ARGUMENT, function, "an argument is NULL");
    return pointer;
}

/* In a public function: a member of an argument, or 0 with an error if that is NULL. */
#define LMIO_ASK(object, member) (lmio_is_given(object, __func__) ? (object)->member : 0)

/* That 0 <= index < count. `what` is the kind of thing counted, such as "row". */
lm_status lmio_check_index(int64_t index, int64_t count, const char *what, const char *function);

/* That `type` is none of the integers. `what` is the kind of values that need a real one. */
lm_status lmio_check_real_type(lm_type type, const char *subject, const char *what);

/* That the machine has so many bytes of memory. */
lm_status lmio_check_memory(double needed, const char *subject);

/* glibc has this locale built in, so it is never made or freed. */
static inline locale_t lmio_c_locale(void) { return newlocale(LC_ALL_MASK, "C", (locale_t)0); }

/* Makes this thread print and parse numbers in C's way, until the end of the scope. */
#define LMIO_USE_C_LOCALE                                                     \
    __attribute__((cleanup(lmio_restore), unused)) const locale_t previous_ = \
        uselocale(lmio_c_locale())
static inline void lmio_restore(const locale_t *previous) { uselocale(*previous); }

#endif
