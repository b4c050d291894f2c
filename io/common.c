#include "common.h"

#include <stdarg.h>
#include <unistd.h>

enum { SUBJECT_SHOWN = 200, CAUSE_SHOWN = 280 };

typedef struct {
    char text[SUBJECT_SHOWN + CAUSE_SHOWN];
} line;

/* A long path loses its start, so that the file's name and the cause are always shown. */
LM_PRINTF(2, 0) static line compose(const char *subject, const char *format, va_list arguments)
{
    const size_t length = subject ? strlen(subject) : 0;
    const size_t skipped = length > SUBJECT_SHOWN ? length - SUBJECT_SHOWN : 0;
    line l;
    const int used =
        subject ? snprintf(l.text, sizeof l, "%s%s: ", skipped ? "..." : "", subject + skipped) : 0;
    vsnprintf(l.text + used, sizeof l - (size_t)used, format, arguments);
    for (char *c = l.text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    return l;
}

void lmio_report(lm_status status, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const line l = compose(subject, format, arguments);
    va_end(arguments);
    lm_raise(status, "%s", l.text);
}

static _Thread_local lm_warning_handler warning_handler;
static _Thread_local void *warning_context;

void lm_on_warning(lm_warning_handler handler, void *context)
{
    warning_handler = handler;
    warning_context = context;
}

void lm_warn(const char *subject, const char *format, ...)
{
    if (!warning_handler)
        return;
    va_list arguments;
    va_start(arguments, format);
    const line l = compose(subject, format, arguments);
    va_end(arguments);
    warning_handler(l.text, warning_context);
}

lm_status lmio_check_path(const char *path)
{
    if (path && *path)
        return LM_OK;
    return lm_raise(LM_ERR_ARGUMENT, "the file's name is %s", path ? "empty" : "NULL");
}

bool lmio_has_ending(const char *path, const char *ending)
{
    return strlen(path) >= strlen(ending) &&
           strcasecmp(path + strlen(path) - strlen(ending), ending) == 0;
}

lm_status lmio_check_index(int64_t index, int64_t count, const char *what, const char *function)
{
    if (index >= 0 && index < count)
        return LM_OK;
    return LMIO_FAIL(LM_ERR_INDEX, function, "no %s %" PRId64 " among %" PRId64 ", counted from 0",
                     what, index, count);
}

lm_status lmio_check_real_type(lm_type type, const char *subject, const char *what)
{
    if (!lmc_is_integer(type))
        return LM_OK;
    return LMIO_FAIL(LM_ERR_TYPE, subject, "%s need a real type, not %s", what, lm_type_name(type));
}

/* Linux grants more than it has and kills the process later, so malloc cannot be left to refuse. */
lm_status lmio_check_memory(double needed, const char *subject)
{
    const double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (needed <= installed)
        return LM_OK;
    return LMIO_FAIL(LM_ERR_MEMORY, subject,
                     "too large: it needs %.0f MB of memory, and this machine has %.0f MB",
                     needed / 1e6, installed / 1e6);
}

void *lmio_allocate(int64_t count, size_t size, const char *subject)
{
    void *memory = calloc((size_t)count + 1, size);
    return memory ? memory : LMIO_FAIL_NULL(LM_ERR_MEMORY, subject, "out of memory");
}

/* Its capacity is the next power of two. */
lm_status lmio_grow(void *list, int64_t count, size_t size, const char *subject)
{
    void *items;
    memcpy(&items, list, sizeof items);
    if ((count & (count - 1)) == 0 &&
        !(items = realloc(items, (size_t)(count ? 2 * count : 1) * size)))
        return LMIO_NO_MEMORY(subject);
    memcpy(list, &items, sizeof items);
    return LM_OK;
}

lmio_spelling lmio_spell(double value, bool narrow)
{
    LMIO_USE_C_LOCALE;
    lmio_spelling s;
    snprintf(s.text, sizeof s, "%.*g", narrow && value != floor(value) ? 6 : 15, value);
    if ((narrow ? (double)strtof(s.text, NULL) : strtod(s.text, NULL)) != value)
        snprintf(s.text, sizeof s, "%.*g", narrow ? 9 : 17, isnan(value) ? fabs(value) : value);
    return s;
}
