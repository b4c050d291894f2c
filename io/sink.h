/* A file being written. A regular file is written under another name and then renamed, so that its
 * path always holds either the old contents or all of the new. */
#ifndef IO_SINK_H
#define IO_SINK_H

#include <limits.h>
#include <zlib.h>

#include "common.h"

/* It must not be moved while it is open. Callers with formats of their own get one too. */
typedef struct lm_file_writer {
    const char *path; /* as the caller gave it, for messages */
    FILE *stream;
    int descriptor; /* that `stream` ends in; -1 if that is the caller's own */
    z_stream packer;
    bool zipped;              /* bytes go through the packer */
    int error;                /* the first failed write's errno; writes after it do nothing */
    char target[PATH_MAX];    /* `path` with its links followed */
    char temporary[PATH_MAX]; /* "" when the stream goes straight to the target */
} lmio_sink;

/* Writes after what the caller's stream holds, and leaves that open. */
lm_status lmio_sink_borrow(lmio_sink *sink, FILE *stream, const char *name);

lm_status lmio_sink_open(lmio_sink *sink, const char *path);

/* Gzips all that an opened sink is given. It comes before any write. */
lm_status lmio_sink_compress(lmio_sink *sink);

void lmio_sink_write(lmio_sink *sink, const void *bytes, size_t size);
void lmio_sink_print(lmio_sink *sink, const char *format, ...) LM_PRINTF(2, 3);

/* Ends an opened sink. The new file takes the old one's place only if `status` is LM_OK and every
 * write succeeded. Returns the first failure. */
lm_status lmio_sink_close(lmio_sink *sink, lm_status status);

#endif
