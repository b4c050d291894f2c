#include "source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 16, FIRST_CAPACITY = 1 << 18 };

/* ---- Bytes in order ---------------------------------------------------------------------------
 */
/* Not gzread, which loses data when a signal interrupts it. */

/* Whether at least `wanted` bytes wait in the buffer, after reading more if need be. */
static bool fill(lmio_source *source, unsigned wanted)
{
    z_stream *flow = &source->flow;
    if (flow->avail_in < wanted)
        flow->next_in = memmove(source->buffer, flow->next_in, flow->avail_in);
    while (flow->avail_in < wanted && !source->failure) {
        const ssize_t got =
            read(source->descriptor, source->buffer + flow->avail_in, BUFFER_SIZE - flow->avail_in);
        if (got == 0)
            break;
        if (got > 0)
            flow->avail_in += (unsigned)got;
        else if (errno != EINTR)
            source->failure = lmio_fail_errno(errno, source->path, "cannot read");
    }
    return flow->avail_in >= wanted;
}

static bool gzip_follows(lmio_source *source)
{
    return fill(source, 2) && memcmp(source->flow.next_in, "\x1f\x8b", 2) == 0;
}

/* Gzip streams may follow each other, and whatever else follows one is ignored. */
static size_t unpack_some(lmio_source *source, unsigned char *bytes, size_t size)
{
    z_stream *flow = &source->flow;
    flow->next_out = bytes;
    flow->avail_out = (unsigned)size;
    while (flow->avail_out == size && !source->failure) {
        if (!source->in_member && (!gzip_follows(source) || inflateReset(flow) != Z_OK))
            break;
        (void)fill(source, 1);
        const int code = source->failure ? Z_OK : inflate(flow, Z_NO_FLUSH);
        source->in_member = code != Z_STREAM_END;
        if (code == Z_MEM_ERROR)
            source->failure = LMIO_NO_MEMORY(source->path);
        else if (code == Z_BUF_ERROR)
            source->failure = LMIO_BAD(source->path, "truncated: the gzip stream ends early");
        else if (code != Z_OK && code != Z_STREAM_END)
            source->failure = LMIO_BAD(source->path, "damaged gzip data: %s",
                                       flow->msg ? flow->msg : zError(code));
    }
    return size - flow->avail_out;
}

static size_t copy_some(lmio_source *source, unsigned char *bytes, size_t size)
{
    z_stream *flow = &source->flow;
    if (!fill(source, 1))
        return 0;
    size = size < flow->avail_in ? size : flow->avail_in;
    memcpy(bytes, flow->next_in, size);
    flow->next_in += size;
    flow->avail_in -= (unsigned)size;
    return size;
}

int64_t lmio_source_read_on(lmio_source *source, void *bytes, int64_t size)
{
    int64_t done = 0;
    for (size_t got = 1; got > 0 && done < size; done += (int64_t)got) {
        const size_t most = (size_t)(size - done < INT32_MAX ? size - done : INT32_MAX);
        got =
            (source->zipped ? unpack_some : copy_some)(source, (unsigned char *)bytes + done, most);
    }
    return done;
}

/* ---- Headers and bodies --------------------------------------------------------------------- */

lm_status lmio_source_open(lmio_source *source, const char *path)
{
    *source = (lmio_source){.descriptor = -1};
    LMC_TRY(lmio_check_path(path));
    source->path = strdup(path);
    source->flow.next_in = source->buffer = malloc(BUFFER_SIZE);
    if (!source->path || !source->buffer)
        return LMIO_NO_MEMORY(path);

    struct stat facts;
    source->descriptor = (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (source->descriptor < 0 || fstat(source->descriptor, &facts) != 0)
        return lmio_fail_errno(errno, path, "cannot open");
    source->file_size = S_ISREG(facts.st_mode) ? facts.st_size : -1;
    source->zipped = gzip_follows(source);
    if (source->zipped && inflateInit2(&source->flow, LMIO_GZIP_BITS) != Z_OK)
        return LMIO_NO_MEMORY(path);

    source->header_size = lmio_source_read_on(source, source->magic, LMIO_MAGIC_SIZE);
    if (!source->failure && source->header_size == 0)
        return LMIO_BAD(path, "the file is empty");
    return source->failure;
}

lm_status lmio_source_check_magic(const lmio_source *source)
{
    if (source->header_size >= LMIO_MAGIC_SIZE)
        return LM_OK;
    return LMIO_BAD(source->path, "truncated: %" PRId64 " bytes are too few for a header",
                    source->header_size);
}

void lmio_source_close(lmio_source *source)
{
    if (source->zipped)
        inflateEnd(&source->flow);
    if (source->descriptor >= 0)
        close(source->descriptor);
    free(source->buffer);
    free(source->body);
    free(source->path);
}

/* Reads on until *bytes, which has *got, has `most`. It grows as they arrive, and ends in a NUL. */
static lm_status read_growing(lmio_source *source, int64_t most, unsigned char **bytes,
                              int64_t *got)
{
    for (int64_t capacity = FIRST_CAPACITY;; capacity *= 2) {
        capacity = lmc_least(capacity, most);
        unsigned char *grown = realloc(*bytes, (size_t)capacity + 1);
        if (!grown)
            return LMIO_NO_MEMORY(source->path);
        *bytes = grown;
        *got += lmio_source_read_on(source, grown + *got, capacity - *got);
        grown[*got] = '\0';
        if (*got < capacity || *got == most)
            return source->failure;
    }
}

lm_status lmio_source_read_all(lmio_source *source, int64_t most, unsigned char **bytes,
                               int64_t *size)
{
    *bytes = NULL;
    *size = !source->zipped && source->file_size > most ? source->file_size : source->header_size;
    if (*size <= most)
        LMC_TRY(read_growing(source, most + 1, bytes, size));
    if (*size > most)
        return LMIO_BAD(source->path, "too large: the limit is %" PRId64 " MiB", most >> 20);
    memcpy(*bytes, source->magic, (size_t)source->header_size);
    return LM_OK;
}

static lm_status fail_short(const lmio_source *source, const char *part, int64_t size, int64_t got)
{
    return LMIO_BAD(source->path,
                    "truncated: %" PRId64 " bytes of %s should follow, but only %" PRId64 " do",
                    size, part, got);
}

lm_status lmio_source_read_header(lmio_source *source, int64_t size, unsigned char **bytes)
{
    int64_t got = 0;
    *bytes = NULL;
    LMC_TRY(read_growing(source, size, bytes, &got));
    source->header_size += size;
    return got < size ? fail_short(source, "header", size, got) : LM_OK;
}

static lm_status check_body_size(const lmio_source *source, int64_t size, int64_t got)
{
    if (got < size)
        return fail_short(source, "data", size, got);
    if (got > size)
        return LMIO_BAD(source->path,
                        "more data follows the %" PRId64 " bytes that the header describes", size);
    return LM_OK;
}

lm_status lmio_source_begin_body(lmio_source *source, int64_t size, int64_t result_size)
{
    const bool size_known = source->file_size >= 0;
    if (size_known && !source->zipped) {
        LMC_TRY(check_body_size(source, size, source->file_size - source->header_size));
        return lmio_check_memory((double)result_size, source->path);
    }
    if (size_known && size / LMIO_DEFLATE_BEST_RATIO > source->file_size)
        return LMIO_BAD(source->path,
                        "truncated: the header describes %" PRId64 " bytes of data, which %" PRId64
                        " gzipped bytes cannot hold",
                        size, source->file_size);
    int64_t got = 0;
    LMC_TRY(lmio_check_memory((double)size + (double)result_size, source->path));
    LMC_TRY(read_growing(source, size + 1, &source->body, &got));
    return check_body_size(source, size, got);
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
            return LMIO_BAD(source->path, "truncated while it was being read");
        else if (errno != EINTR)
            return lmio_fail_errno(errno, source->path, "cannot read");
    }
    return LM_OK;
}
