/* NVIDIA's libraries are opened when they are first needed. Linking them would cost every process
 * a third of a second, and a machine without a driver could not start it. */
#ifndef LMI_LIBRARY_H
#define LMI_LIBRARY_H

#include <lazymat.h>

/* From one list of functions, a struct of pointers and the names that fill it. Both expand the
 * macros with which NVIDIA's headers pick a version, as in cuMemAlloc_v2. */
#define LMI_TEXT_(name) #name
#define LMI_TEXT(name) LMI_TEXT_(name)
#define LMI_FUNCTION_POINTER(name) __typeof__(name) *(name);
#define LMI_FUNCTION_NAME(name) LMI_TEXT(name),

/* Opens lib`name`.so.`version` and fills `functions`, a struct of `size` bytes, from `names`. */
lm_status lmi_open_library(const char *name, int version, const char *const *names, void *functions,
                           size_t size);

#endif
