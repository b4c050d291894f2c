/* Which labels mean the same: by their spelling, and by a map from labels to classes. */
#ifndef IO_LABEL_KEYS_H
#define IO_LABEL_KEYS_H

#include <jansson.h>

#include "common.h"

enum { LMIO_KEY_SIZE = 32 };

/* NaN unless the label is a number. */
double lmio_label_value(const char *text);

/* Text that reads back as `value` in its type. */
const char *lmio_spell_number(double value, lm_type type, char text[static LMIO_KEY_SIZE]);

/* One spelling for all of a number's; any other label is its own key. */
const char *lmio_label_key(const char *label, char buffer[static LMIO_KEY_SIZE]);

/* Adds a file's pairs to `map`, an object with a class for each label's key. */
lm_status lmio_label_map_read(const char *path, json_t *map);

/* The class that a map gives a label, or NULL. */
lm_status lmio_label_map_find(const json_t *map, const char *label, const char **class);

#endif
