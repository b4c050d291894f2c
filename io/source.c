#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ZLIB_BUFFER = 1 << 16, FIRST_CAPACITY = 1 << 18 };

static lm_status check_stream(const lmio_source *source)
{
    int code;
    const char *message = gzerror(source->stream, &code);
    const char *after_name = strstr(message, ": ");
    const char *cause = after_name ? after_name + 2 : message;
    switch (code) {
    case Z_OK:
        return LM_OK;
    case Z_ERRNO:
        return LMIO_FAIL(LM_ERR_FILE, source->path, "cannot read: %s", cause);
    case Z_MEM_ERROR:
        return LMIO_NO_MEMORY(source->path);
    case Z_BUF_ERROR:
        return LMIO_FAIL(LM_ERR_FORMAT, source->path, "truncated: the gzip stream ends early");
    default:
        return LMIO_FAIL(LM_ERR_FORMAT, source->path, "damaged gzip data: %s", cause);
    }
}

lm_status lmio_source_open(lmio_source *source, const char *path)
{
    *source = (lmio_source){.descriptor = -1};
    lm_status status = lmio_check_path(path);
    if (status)
        return status;
    source->path = strdup(path);
    if (!source->path)
        return LMIO_NO_MEMORY(path);

    struct stat facts;
    source->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (source->descriptor < 0 || fstat(source->descriptor, &facts) != 0)
        return lmio_fail_errno(errno, path, "cannot open");
    source->file_size = S_ISREG(facts.st_mode) ? facts.st_size : -1;
    source->stream = gzdopen(source->descriptor, "rb");
    if (!source->stream)
        return LMIO_NO_MEMORY(path);
    gzbuffer(source->stream, ZLIB_BUFFER);

    source->header_size = (int64_t)gzfread(source->magic, 1, LMIO_MAGIC_SIZE, source->stream);
    status = check_stream(source);
    if (!status && source->header_size == 0)
        return LMIO_FAIL(LM_ERR_FORMAT, path, "the file is empty");
    return status;
}

lm_status lmio_source_check_magic(const lmio_source *source)
{
    if (source->header_size >= LMIO_MAGIC_SIZE)
        return LM_OK;
    return LMIO_FAIL(LM_ERR_FORMAT, source->path,
                     "truncated: %" PRId64 " bytes are too few for a header", source->header_size);
}

void lmio_source_close(lmio_source *source)
{
    if (source->stream)
        gzclose_r(source->stream);
    else if (source->descriptor >= 0)
        close(source->descriptor);
    free(source->body);
    free(source->path);
}

/* Reads up to `most` bytes into *bytes, which grows as they arrive and has one to spare. */
static lm_status read_growing(lmio_source *source, int64_t most, unsigned char **bytes,
                              int64_t *got)
{
    *got = 0;
    for (int64_t capacity = FIRST_CAPACITY;; capacity *= 2) {
        /* The last byte is never asked for alone: zlib would then miss a truncated checksum. */
        if (capacity >= most - 1)
            capacity = most;
        unsigned char *grown = realloc(*bytes, (size_t)capacity + 1);
        if (!grown)
            return LMIO_NO_MEMORY(source->path);
        *bytes = grown;
        *got += (int64_t)gzfread(grown + *got, 1, (size_t)(capacity - *got), source->stream);
        if (*got < capacity || *got == most)
            return check_stream(source);
    }
}

lm_status lmio_source_read_all(lmio_source *source, int64_t most, unsigned char **bytes,
                               int64_t *size)
{
    const size_t magic_size = (size_t)source->header_size;
    const bool plain = gzdirect(source->stream);
    *bytes = NULL;
    *size = plain && source->file_size > most ? most : 0;
    lm_status status = *size ? LM_OK : read_growing(source, most, bytes, size);
    if (!status && *size + source->header_size > most)
        status = LMIO_FAIL(LM_ERR_FORMAT, source->path, "too large: the limit is %" PRId64 " MiB",
                           most >> 20);
    if (status)
        return status;
    unsigned char *whole = realloc(*bytes, magic_size + (size_t)*size + 1);
    if (!whole)
        return LMIO_NO_MEMORY(source->path);
    *bytes = whole;
    memmove(whole + magic_size, whole, (size_t)*size);
    memcpy(whole, source->magic, magic_size);
    *size += source->header_size;
    whole[*size] = '\0';
    return LM_OK;
}

static lm_status fail_short(const lmio_source *source, const char *part, int64_t size, int64_t got)
{
    return LMIO_FAIL(LM_ERR_FORMAT, source->path,
                     "truncated: %" PRId64 " bytes of %s should follow, but only %" PRId64 " do",
                     size, part, got);
}

lm_status lmio_source_read_header(lmio_source *source, int64_t size, unsigned char **bytes)
{
    int64_t got;
    *bytes = NULL;
    lm_status status = read_growing(source, size, bytes, &got);
    if (!status && got < size)
        status = fail_short(source, "header", size, got);
    if (status) {
        free(*bytes);
        *bytes = NULL;
        return status;
    }
    (*bytes)[size] = '\0';
    source->header_size += size;
    return LM_OK;
}

static lm_status check_body_size(const lmio_source *source, int64_t size, int64_t got)
{
    if (got < size)
        return fail_short(source, "data", size, got);
    if (got > size)
        return LMIO_FAIL(LM_ERR_FORMAT, source->path,
                         "more data follows the %" PRId64 " bytes that the header describes", size);
    return LM_OK;
}

lm_status lmio_source_begin_body(lmio_source *source, int64_t size, int64_t result_size)
{
    const bool size_known = source->file_size >= 0;
    if (size_known && gzdirect(source->stream)) {
        const lm_status status =
            check_body_size(source, size, source->file_size - source->header_size);
        return status ? status : lmio_check_memory((double)result_size, source->path);
    }
    if (size_known && size / LMIO_DEFLATE_BEST_RATIO > source->file_size)
        return LMIO_FAIL(LM_ERR_FORMAT, source->path,
                         "truncated: the header describes %" PRId64 " bytes of data, which %" PRId64
                         " gzipped bytes cannot hold",
                         size, source->file_size);
    int64_t got;
    lm_status status = lmio_check_memory((double)size + (double)result_size, source->path);
    if (!status)
        status = read_growing(source, size + 1, &source->body, &got);
    return status ? status : check_body_size(source, size, got);
}

lm_status lmio_source_read_body(const lmio_source *source, int64_t offset, size_t size, void *bytes)
{
    if (source->body) {
        memcpy(bytes, source->body + offset, size);
        return LM_OK;
    }
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(source->descriptor, (char *)bytes + done, size - done,
                                  source->header_size + offset + (int64_t)done);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return LMIO_FAIL(LM_ERR_FORMAT, source->path, "truncated while it was being read");
        else if (errno != EINTR)
            return lmio_fail_errno(errno, source->path, "cannot read");
    }
    return LM_OK;
}
