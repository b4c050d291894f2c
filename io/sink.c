/* A new file's permissions follow the umask. One that is replaced keeps its permission bits and,
 * where the user may set them, its owner and group. Its ACLs and extended attributes are not
 * copied, and other hard links keep the old contents. /dev/stdout and /dev/fd/N are written at the
 * descriptor's position, so >> appends. A read-only file, a file in a read-only folder, and a file
 * that is a mount point give an error, and stay as they were. */

#include "sink.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static lm_status fail(const lmio_sink *sink, int error)
{
    return lmio_fail_errno(error, sink->path, "cannot write");
}

/* ---- Where a path leads --------------------------------------------------------------------- */

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The path of `name` in the folder that holds `path`. False, with errno set, if it is too long. */
static bool beside(const char *path, const char *name, char result[static PATH_MAX])
{
    const int kept = name[0] == '/' ? 0 : (int)(last_part(path) - path);
    if (snprintf(result, PATH_MAX, "%.*s%s", kept, path, name) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

/* N if the link is this process's /proc/self/fd/N, as /dev/stdout and /dev/fd/N are; else -1. */
static int descriptor_of_link(const char *link)
{
    char folder[PATH_MAX], real[PATH_MAX], ours[PATH_MAX];
    if (!beside(link, ".", folder) || !realpath(folder, real) || !realpath("/proc/self/fd", ours))
        return -1;
    return strcmp(real, ours) == 0 ? (int)strtol(last_part(link), NULL, 10) : -1;
}

typedef struct {
    enum { NEW_FILE, OLD_FILE, SPECIAL_FILE, OPEN_DESCRIPTOR } kind;
    struct stat old; /* of an OLD_FILE */
    int descriptor;  /* of an OPEN_DESCRIPTOR */
} destination;

/* Fills sink->target. Unlike realpath, it also follows a link to a file that does not exist yet. */
static bool follow_links(lmio_sink *sink, int *descriptor)
{
    char link[PATH_MAX], next[PATH_MAX];
    if (!beside("", sink->path, sink->target))
        return false;
    for (int followed = 0; followed < MAX_LINKS; followed++) {
        const ssize_t length = readlink(sink->target, link, sizeof link - 1);
        *descriptor = length < 0 ? -1 : descriptor_of_link(sink->target);
        if (length < 0 || *descriptor >= 0)
            return true;
        link[length] = '\0';
        if (!beside(sink->target, link, next))
            return false;
        memcpy(sink->target, next, strlen(next) + 1);
    }
    errno = ELOOP;
    return false;
}

static lm_status find_destination(lmio_sink *sink, const char *path, destination *to)
{
    *sink = (lmio_sink){.path = path};
    *to = (destination){.kind = NEW_FILE};
    LMC_TRY(lmio_check_path(path));
    if (!follow_links(sink, &to->descriptor))
        return fail(sink, errno);
    if (to->descriptor >= 0) {
        to->kind = OPEN_DESCRIPTOR;
        return (fcntl(to->descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY ? fail(sink, EBADF) : LM_OK;
    }
    if (stat(path, &to->old) != 0)
        return errno == ENOENT ? LM_OK : fail(sink, errno);
    if (S_ISDIR(to->old.st_mode))
        return fail(sink, EISDIR);
    to->kind = S_ISREG(to->old.st_mode) ? OLD_FILE : SPECIAL_FILE;
    /* Renaming would replace even a read-only file. */
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ? LM_OK : fail(sink, errno);
}

/* ---- Bytes to the descriptor ------------------------------------------------------------------
 */
/* Neither stdio nor gzwrite does this part, since both lose data when a signal interrupts them. */

static void note_failure(lmio_sink *sink)
{
    if (!sink->error)
        sink->error = errno ? errno : EIO;
}

static void wait_for_room(int descriptor)
{
    struct pollfd wanted = {.fd = descriptor, .events = POLLOUT};
    (void)TEMP_FAILURE_RETRY(poll(&wanted, 1, -1));
}

static void write_all(lmio_sink *sink, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size && !sink->error;) {
        const ssize_t written = write(sink->descriptor, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            wait_for_room(sink->descriptor);
        else if (errno != EINTR)
            note_failure(sink);
    }
}

static void pack(lmio_sink *sink, const char *bytes, unsigned size, int flush)
{
    unsigned char packed[1 << 14];
    sink->packer.next_in = (unsigned char *)bytes;
    sink->packer.avail_in = size;
    do {
        sink->packer.next_out = packed;
        sink->packer.avail_out = sizeof packed;
        deflate(&sink->packer, flush);
        write_all(sink, packed, sizeof packed - sink->packer.avail_out);
    } while (sink->packer.avail_out == 0);
}

static ssize_t pass_on(void *cookie, const char *bytes, size_t size)
{
    lmio_sink *sink = cookie;
    for (size_t done = 0; sink->zipped && done < size; done += INT32_MAX)
        pack(sink, bytes + done, size - done < INT32_MAX ? (unsigned)(size - done) : INT32_MAX,
             Z_NO_FLUSH);
    if (!sink->zipped)
        write_all(sink, bytes, size);
    errno = sink->error;
    return sink->error ? 0 : (ssize_t)size;
}

/* What the caller has printed must come first. Signals wait for as long as that takes. */
static bool flush_callers(FILE *stream)
{
    sigset_t all, usual;
    if (__fpending(stream) > 0 && fileno(stream) >= 0)
        wait_for_room(fileno(stream));
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    const bool flushed = fflush(stream) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return flushed;
}

/* ---- Opening -------------------------------------------------------------------------------- */

/* As far as the user's rights and the file system allow; the file stays private otherwise. */
static void inherit_permissions(int descriptor, const struct stat *old)
{
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, old->st_gid) != 0)
        mode = (mode & ~(mode_t)S_IRWXG) | (mode & S_IRWXO) << 3; /* another group gains nothing */
    fchmod(descriptor, mode);
}

/* Not mkstemp, whose files ignore the umask. */
static int create_temporary(lmio_sink *sink, const destination *to)
{
    static atomic_uint serial;
    const mode_t mode = to->kind == OLD_FILE ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    int descriptor = -1;
    do {
        char name[64];
        snprintf(name, sizeof name, ".lazymat-%d-%u.tmp", (int)getpid(), serial++);
        if (beside(sink->target, name, sink->temporary))
            descriptor = open(sink->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor >= 0 && to->kind == OLD_FILE)
        inherit_permissions(descriptor, &to->old);
    return descriptor;
}

static lm_status open_destination(lmio_sink *sink, const destination *to)
{
    int descriptor;
    if (to->kind == OPEN_DESCRIPTOR) {
        /* A duplicate shares the position, so output that was redirected to a file keeps its order.
         */
        if (to->descriptor == STDOUT_FILENO)
            flush_callers(stdout);
        descriptor = fcntl(to->descriptor, F_DUPFD_CLOEXEC, 0);
    } else if (to->kind == SPECIAL_FILE) {
        descriptor = (int)TEMP_FAILURE_RETRY(open(sink->path, O_WRONLY | O_CLOEXEC | O_NOCTTY));
    } else {
        descriptor = create_temporary(sink, to);
    }
    if (descriptor < 0 && to->kind == OLD_FILE)
        return lmio_fail_errno(errno, sink->path, "cannot make its replacement in its folder");
    if (descriptor < 0)
        return fail(sink, errno);

    sink->descriptor = descriptor;
    sink->stream = fopencookie(sink, "w", (cookie_io_functions_t){.write = pass_on});
    if (sink->stream)
        return LM_OK;
    close(descriptor);
    if (sink->temporary[0])
        unlink(sink->temporary);
    return LMIO_NO_MEMORY(sink->path);
}

lm_status lmio_sink_open(lmio_sink *sink, const char *path)
{
    destination to;
    LMC_TRY(find_destination(sink, path, &to));
    return open_destination(sink, &to);
}

lm_status lmio_sink_borrow(lmio_sink *sink, FILE *stream, const char *name)
{
    struct stat facts;
    *sink = (lmio_sink){.path = name, .stream = stream, .descriptor = -1};
    if (fstat(fileno(stream), &facts) != 0 || S_ISREG(facts.st_mode))
        return LM_OK; /* writing to it never waits */
    if ((fcntl(fileno(stream), F_GETFL) & O_ACCMODE) == O_RDONLY)
        return fail(sink, EBADF);
    if (!flush_callers(stream))
        return fail(sink, errno);
    return open_destination(sink,
                            &(destination){.kind = OPEN_DESCRIPTOR, .descriptor = fileno(stream)});
}

lm_status lm_check_writable(const char *path)
{
    lmio_sink sink;
    destination to;
    LMC_TRY(find_destination(&sink, path, &to));
    /* Opening a named pipe would wait for its reader, and closing it would end the reader's input.
     */
    if (to.kind == SPECIAL_FILE || to.kind == OPEN_DESCRIPTOR)
        return LM_OK;
    LMC_TRY(open_destination(&sink, &to));
    lmio_sink_close(&sink, LM_ERR_FILE); /* which takes the new file away again */
    return LM_OK;
}

/* ---- Writing -------------------------------------------------------------------------------- */

lm_status lmio_sink_compress(lmio_sink *sink)
{
    enum { USUAL_MEMORY = 8 };
    sink->zipped = deflateInit2(&sink->packer, Z_DEFAULT_COMPRESSION, Z_DEFLATED, LMIO_GZIP_BITS,
                                USUAL_MEMORY, Z_DEFAULT_STRATEGY) == Z_OK;
    return sink->zipped ? LM_OK : LMIO_NO_MEMORY(sink->path);
}

void lmio_sink_write(lmio_sink *sink, const void *bytes, size_t size)
{
    if (!sink->error && fwrite(bytes, 1, size, sink->stream) != size)
        note_failure(sink);
}

void lmio_sink_print(lmio_sink *sink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!sink->error && vfprintf(sink->stream, format, arguments) < 0)
        note_failure(sink);
    va_end(arguments);
}

/* Makes the rename outlast a power cut. The new file is in place by now, so a folder that cannot
 * be synchronised is no reason to report a failure. */
static void sync_folder(const char *path)
{
    char folder[PATH_MAX];
    const int descriptor = beside(path, ".", folder) ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        close(descriptor);
    }
}

lm_status lmio_sink_close(lmio_sink *sink, lm_status status)
{
    const bool replacing = sink->temporary[0];
    if ((sink->descriptor < 0 ? fflush : fclose)(sink->stream) != 0)
        note_failure(sink);
    if (sink->zipped) {
        pack(sink, NULL, 0, Z_FINISH);
        deflateEnd(&sink->packer);
    }
    if (!status && replacing && fsync(sink->descriptor) != 0)
        note_failure(sink);
    if (sink->descriptor >= 0 && close(sink->descriptor) != 0 && errno != EINTR)
        note_failure(sink);
    if (!status && sink->error)
        status = fail(sink, sink->error);
    if (!replacing)
        return status;

    if (!status && rename(sink->temporary, sink->target) != 0)
        status = lmio_fail_errno(errno, sink->path, "cannot replace");
    if (status)
        unlink(sink->temporary);
    else
        sync_folder(sink->target);
    return status;
}
