#include "matrix/cuda/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

#include "config.h"
#include "matrix/error.h"

lm_status lmi_open_library(const char *name, int version, const char *const *names, void *functions,
                           size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/lib%s.so.%d", CUDA_LIBDIR, name, version);
    const char *file = path + sizeof CUDA_LIBDIR;
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        lmi_record("%s", dlerror());
        if (!(library = dlopen(path, RTLD_LAZY | RTLD_LOCAL)))
            return LM_ERR_DEVICE;
    }
    for (size_t f = 0; f < size / sizeof(void *); f++) {
        void *function = dlsym(library, names[f]);
        if (!function)
            return lmi_fail(LM_ERR_DEVICE, "%s is too old: it has no %s", file, names[f]);
        memcpy((char *)functions + f * sizeof function, &function, sizeof function);
    }
    return LM_OK;
}
