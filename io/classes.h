#ifndef IO_CLASSES_H
#define IO_CLASSES_H

#include "common.h"

/* As lm_classes_of_column, for a list of labels. */
lm_classes *lmio_classes_of_names(const char *const *names, int64_t count, const char *map_path);

/* As lm_classes_find, which cannot tell a lack of memory from an unknown label. */
lm_status lmio_classes_find(const lm_classes *classes, const char *label, int64_t *index);

#endif
