/* Option structs that can grow. */
#ifndef LMN_OPTIONS_H
#define LMN_OPTIONS_H

#include <lazymat.h>

/* Option structs start with their size. This fills one of the caller's size from the defaults. */
void lmn_options_init(void *options, size_t size, const void *defaults, size_t defaults_size);

/* Lays the caller's options, which may be NULL, over `options`, which holds the defaults. */
lm_status lmn_options_read(const char *caller, void *options, size_t size, const void *given);

#endif
