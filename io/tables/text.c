/* Text files as UTF-8. */
#include <iconv.h>
#include <utf8proc.h>

#include "table.h"

/* Replaces *text and its size. `fault` is what to say if it is not in that encoding. */
static lm_status convert(const char *encoding, const char *fault, char **text, size_t *size,
                         const char *path)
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
    free(*text);
    *text = result;
    if (!converted)
        return result ? LMIO_BAD(path, "%s; save it as UTF-8", fault) : LMIO_NO_MEMORY(path);
    *to = '\0';
    *size = (size_t)(to - result);
    return LM_OK;
}

static bool is_utf8(const char *text, size_t size)
{
    const utf8proc_uint8_t *at = (const utf8proc_uint8_t *)text, *const end = at + size;
    for (utf8proc_ssize_t length; at < end; at += length) {
        length = 1;
        if (*at >= 0x80 && (length = utf8proc_iterate(at, end - at, &(utf8proc_int32_t){0})) < 0)
            return false;
    }
    return true;
}

lm_status lmio_text_read(lmio_source *source, char **text)
{
    const char *path = source->path;
    int64_t got;
    LMC_TRY(lmio_source_read_all(source, LMIO_MAX_TEXT, (unsigned char **)text, &got));
    size_t size = (size_t)got;
    if (strncmp(*text, "\xff\xfe", 2) == 0 || strncmp(*text, "\xfe\xff", 2) == 0)
        LMC_TRY(convert("UTF-16", "damaged UTF-16 text", text, &size, path));
    else if (!is_utf8(*text, size))
        LMC_TRY(convert("WINDOWS-1252", "the text is in an unknown encoding", text, &size, path));
    if (strncmp(*text, "\xef\xbb\xbf", 3) == 0) {
        size -= 3;
        memmove(*text, *text + 3, size + 1);
    }
    if (size > LMIO_MAX_TEXT)
        return LMIO_BAD(path, "too large: over 2048 MiB as UTF-8");
    if (strlen(*text) != size)
        return LMIO_BAD(path, "not a table: it holds a zero byte; if it is text, save it as UTF-8");
    return LM_OK;
}
