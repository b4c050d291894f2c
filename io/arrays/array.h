/* An array of numbers in a file's body, as any format describes it, and its way into a matrix. */
#ifndef IO_ARRAY_H
#define IO_ARRAY_H

#include "source.h"

enum { LMIO_MAX_RANK = 32 };

typedef enum {
    LMIO_BOOL,
    LMIO_U8,
    LMIO_I8,
    LMIO_U16,
    LMIO_I16,
    LMIO_U32,
    LMIO_I32,
    LMIO_U64,
    LMIO_I64,
    LMIO_F16,
    LMIO_BF16,
    LMIO_F32,
    LMIO_F64,
    LMIO_NUMBERS /* how many there are; as a number type, one that is unknown */
} lmio_number;

typedef struct {
    int size;
    int digits;        /* of an integer, without its sign; 0 for a real */
    lm_type own;       /* the matrix type with the same bits, or LM_UNTYPED */
    lm_type narrowest; /* the matrix type that LM_UNTYPED picks */
    const char *npy_name, *safetensors_name;
    unsigned char idx_code; /* 0 if IDX lacks the type */
} lmio_number_facts;

extern const lmio_number_facts lmio_numbers[LMIO_NUMBERS];

/* The row whose own type this is; each type of matrix has one. */
const lmio_number_facts *lmio_facts_of(lm_type type);

/* As a matrix it is rows x cols: the first axis, by all the others flattened in C order. */
typedef struct {
    lmio_number number;
    bool big_endian, fortran_order;
    int rank;
    int64_t shape[LMIO_MAX_RANK];
    int64_t offset;              /* in the body */
    int64_t first_row, all_rows; /* if it is only some rows of the file's array; else 0 */
} lmio_array;

/* Appends an axis, if the limits allow. */
lm_status lmio_array_add_axis(lmio_array *array, int64_t extent, const char *path);

int64_t lmio_array_rows(const lmio_array *array);
int64_t lmio_array_cols(const lmio_array *array);
int64_t lmio_array_bytes(const lmio_array *array);

typedef struct {
    lm_type type;                  /* or LM_UNTYPED */
    bool transposed;               /* the result is cols x rows */
    bool stacked;                  /* the result has a layer along the first of three axes */
    bool scaled;                   /* unsigned bytes are divided by 255 */
    bool on_demand;                /* only the header is read, and the source stays open */
    const lm_table_options *table; /* for a file that is a table */
} lmio_conversion;

int64_t lmio_array_result_bytes(const lmio_array *array, lmio_conversion conversion);

/* A new matrix or stack from a source whose body has begun. `name` is the array's, or NULL. */
lm_mat lmio_array_read(const lmio_array *array, const lmio_source *source, const char *name,
                       lmio_conversion conversion);

/* ---- The formats: telling them apart, and reading their headers ------------------------------ */

bool lmio_is_idx(const unsigned char magic[LMIO_MAGIC_SIZE]);
bool lmio_is_matrix_market(const unsigned char magic[LMIO_MAGIC_SIZE]);
bool lmio_is_npy(const unsigned char magic[LMIO_MAGIC_SIZE]);
bool lmio_is_safetensors(const unsigned char magic[LMIO_MAGIC_SIZE]);
bool lmio_is_text(const lmio_source *source);

/* These fill an array that starts out as all zero. */
lm_status lmio_idx_read_header(lmio_source *source, lmio_array *array);
lm_status lmio_npy_read_header(lmio_source *source, lmio_array *array);

/* Reports that the source is not `wanted`, such as "a model file", and what it seems to be. */
lm_status lmio_fail_other_format(const lmio_source *source, const char *wanted);

#endif
