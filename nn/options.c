#include "options.h"

#include <string.h>

void lmn_options_init(void *options, size_t size, const void *defaults, size_t defaults_size)
{
    if (!options || size < sizeof size)
        return;
    memset(options, 0, size);
    memcpy(options, defaults, size < defaults_size ? size : defaults_size);
    memcpy(options, &size, sizeof size);
}

lm_status lmn_options_read(const char *caller, void *options, size_t size, const void *given)
{
    if (!given)
        return LM_OK;
    size_t given_size;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < sizeof given_size)
        return lm_raise(LM_ERR_ARGUMENT,
                        "%s: the options have no size: start from their _defaults() function",
                        caller);
    memcpy(options, given, given_size < size ? given_size : size);
    return LM_OK;
}
