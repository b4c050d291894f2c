#include "tests/nn/files.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

char scratch[32];

int make_scratch(void **state)
{
    (void)state;
    snprintf(scratch, sizeof scratch, "nn-model-XXXXXX");
    const int descriptor = mkstemp(scratch);
    return descriptor < 0 || close(descriptor) != 0;
}

int remove_scratch(void **state)
{
    (void)state;
    return unlink(scratch);
}

const char *kept_model(const char *name)
{
    static char path[PATH_MAX];
    const char *source = getenv("srcdir");
    snprintf(path, sizeof path, "%s/tests/nn/models/%s.safetensors", source ? source : ".", name);
    return path;
}
