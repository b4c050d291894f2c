#include "matrix/backend/cuda/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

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
    for (size_t f = 0; f < size / sizeof(void *); f++) {
        void *function = dlsym(library, names[f]);
        if (!function)
            return lmi_fail(LM_ERR_DEVICE, "%s is too old: it has no %s", file, names[f]);
        memcpy((char *)functions + f * sizeof function, &function, sizeof function);
    }
    return lmi_expect_exit_handlers();
}
