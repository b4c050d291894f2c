/* safetensors: the header's length as a little-endian u64, the header in JSON, then the tensors,
 * little-endian and row by row. The header maps each name to its dtype, shape and data_offsets, and
 * "__metadata__" to an object of strings. */
#ifndef IO_SAFETENSORS_H
#define IO_SAFETENSORS_H

#include <jansson.h>

#include "array.h"

#define LMIO_METADATA "__metadata__"

typedef struct {
    const char *name;
    lm_mat m;
    bool stacked; /* it is written with three axes */
    bool owned;   /* by the model file */
} lmio_named_matrix;

lm_status lmio_safetensors_write(const char *path, json_t *metadata,
                                 const lmio_named_matrix *matrices, size_t count);

/* Splits the header into two objects, which the caller releases even after a failure. */
lm_status lmio_safetensors_read_header(lmio_source *source, json_t **metadata, json_t **tensors);

/* Checks every tensor's description, and that together they cover the body exactly. */
lm_status lmio_safetensors_begin_body(lmio_source *source, json_t *tensors);

/* The matrix type with the tensor's own bits, or LM_UNTYPED. */
lm_type lmio_safetensors_type(const json_t *tensor);

lm_mat lmio_safetensors_read(const lmio_source *source, const char *name, const json_t *tensor,
                             lm_type type, bool stacked);

#endif
