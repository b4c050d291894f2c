/* Preloaded into the ordinary tests, this copies each small file that a reader opens to the folder
 * $FUZZ_SEEDS. So the seeds follow the tests, and none is kept in the tree. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { LARGEST = 16384 };

static void keep(int descriptor)
{
    char bytes[LARGEST], path[PATH_MAX];
    const ssize_t size = pread(descriptor, bytes, sizeof bytes, 0);
    snprintf(path, sizeof path, "%s/XXXXXX", getenv("FUZZ_SEEDS"));
    const int copy = size > 0 && size < LARGEST ? mkstemp(path) : -1;
    if (copy >= 0 && (write(copy, bytes, (size_t)size) != size || close(copy) != 0))
        unlink(path);
}

gzFile gzdopen(int descriptor, const char *mode)
{
    keep(descriptor);
    return ((gzFile(*)(int, const char *))dlsym(RTLD_NEXT, "gzdopen"))(descriptor, mode);
}

FILE *fopen(const char *path, const char *mode)
{
    FILE *file = ((FILE * (*)(const char *, const char *)) dlsym(RTLD_NEXT, "fopen"))(path, mode);
    if (file && path[0] != '/')
        keep(fileno(file));
    return file;
}
