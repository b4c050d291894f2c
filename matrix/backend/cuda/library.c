#include "matrix/backend/cuda/library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "config.h"
#include "matrix/base/error.h"
#include "matrix/base/lock.h"

/* From the folders that configure found, which may not be on the loader's path. */
static void *open_file(const char *file)
{
    char folders[] = CUDA_LIBDIRS, path[PATH_MAX], *rest = folders;
    void *library = NULL;
    for (const char *folder; !library && (folder = strsep(&rest, ":"));) {
        snprintf(path, sizeof path, "%s/%s", folder, file);
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
    return library;
}

const char *lmi_find_functions(void *library, const char *const *names, void *functions,
                               size_t size)
{
    for (size_t f = 0; f < size / sizeof(void *); f++) {
        void *function = dlsym(library, names[f]);
        if (!function)
            return names[f];
        memcpy((char *)functions + f * sizeof function, &function, sizeof function);
    }
    return NULL;
}

lm_status lmi_open_library(const char *name, int version, const char *const *names, void *functions,
                           size_t size)
{
    char file[NAME_MAX];
    snprintf(file, sizeof file, "lib%s.so.%d", name, version);
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        lmi_record("%s", dlerror());
        if (!(library = open_file(file)))
            return LM_ERR_DEVICE;
    }
    const char *missing = lmi_find_functions(library, names, functions, size);
    if (missing)
        return lmi_fail(LM_ERR_DEVICE, "%s is too old: it has no %s", file, missing);
    return lmi_expect_exit_handlers();
}

/* The loader knows a library by its name, so the copy stays open and no other file can get that. */
void *lmi_open_copy(const char *path)
{
    char name[64], process[24] = "";
    const int from = open(path, O_RDONLY | O_CLOEXEC);
    const int copy = from < 0 ? -1 : memfd_create("lazymat", MFD_CLOEXEC);
    ssize_t sent = -1;
    while (copy >= 0 && (sent = sendfile(copy, from, NULL, 1 << 30)) > 0)
        continue;
    /* A debugger opens the name too, and "self" would be the debugger. */
    const bool has_name = readlink("/proc/self", process, sizeof process - 1) > 0;
    snprintf(name, sizeof name, "/proc/%s/fd/%d", process, copy);
    const bool is_new = sent == 0 && has_name && !dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    void *library = is_new ? dlopen(name, RTLD_LAZY | RTLD_LOCAL) : NULL;
    if (from >= 0)
        close(from);
    if (copy >= 0 && !library)
        close(copy);
    return library;
}
