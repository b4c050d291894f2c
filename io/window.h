/* A matrix lent to the host: the caller's for writers to read, or a new one for readers to fill. */
#ifndef IO_WINDOW_H
#define IO_WINDOW_H

#include "common.h"
#include "sink.h"

/* The elements of a matrix of any type, in the host's memory. `place` counts elements. */
float lmio_float_of_f16(uint16_t bits);
float lmio_float_of_bf16(uint16_t bits);

/* The nearest half, ties to even. It rounds once, as a way through float would not. */
uint16_t lmio_half_of(double value, lm_type type);

/* For the integer types alone. */
static inline int64_t lmio_load_integer(const void *data, lm_type type, int64_t place)
{
    return type == LM_I32 ? ((const int32_t *)data)[place] : ((const int64_t *)data)[place];
}

static inline void lmio_store_integer(void *data, lm_type type, int64_t place, int64_t value)
{
    if (type == LM_I32)
        ((int32_t *)data)[place] = (int32_t)value;
    else
        ((int64_t *)data)[place] = value;
}

/* Exact, but for an i64 beyond 2^53. */
static inline double lmio_load(const void *data, lm_type type, int64_t place)
{
    switch (type) {
    case LM_F32:
        return (double)((const float *)data)[place];
    case LM_F64:
        return ((const double *)data)[place];
    case LM_F16:
        return (double)lmio_float_of_f16(((const uint16_t *)data)[place]);
    case LM_BF16:
        return (double)lmio_float_of_bf16(((const uint16_t *)data)[place]);
    default:
        return (double)lmio_load_integer(data, type, place);
    }
}

/* Reals round. An integer type must hold the value: see lmc_holds. */
static inline void lmio_store(void *data, lm_type type, int64_t place, double value)
{
    if (type == LM_F32)
        ((float *)data)[place] = (float)value;
    else if (type == LM_F64)
        ((double *)data)[place] = value;
    else if (lmc_is_integer(type))
        lmio_store_integer(data, type, place, (int64_t)value);
    else
        ((uint16_t *)data)[place] = lmio_half_of(value, type);
}

/* How many significant bits a value of the type has, without its sign. */
int lmio_digits(lm_type type);

/* Whether the type holds this integer exactly. */
bool lmio_holds_integer(lm_type type, bool negative, uint64_t magnitude);

typedef struct {
    lm_type type;
    int64_t rows, cols;
    lm_mapping memory;
    lm_mat m; /* invalid unless it is mapped */
} lmio_window;

/* For reading, until lmio_window_unmap or the end of an LMIO_MAPPED's scope. It refuses a stack. */
lm_status lmio_window_map(lmio_window *window, lm_mat m, const char *subject);
void lmio_window_unmap(const lmio_window *window);
#define LMIO_MAPPED __attribute__((cleanup(lmio_window_unmap)))

/* Every element must then be set. Finishing, which is needed even if this failed, gives the matrix
 * if `status` is LM_OK, and else frees it. */
lm_status lmio_window_new(lmio_window *window, lm_type type, int64_t rows, int64_t cols,
                          const char *subject);
lm_mat lmio_window_finish(const lmio_window *window, lm_status status);

static inline int64_t lmio_window_place(const lmio_window *m, int64_t i, int64_t j)
{
    return i * m->memory.row_stride + j * m->memory.col_stride;
}

static inline double lmio_window_at(const lmio_window *m, int64_t i, int64_t j)
{
    return lmio_load(m->memory.data, m->type, lmio_window_place(m, i, j));
}

/* Reals round. An integer type must hold the value. */
static inline void lmio_window_set(const lmio_window *m, int64_t i, int64_t j, double value)
{
    lmio_store(m->memory.data, m->type, lmio_window_place(m, i, j), value);
}

/* These two are for a matrix of integers. */
static inline int64_t lmio_window_integer(const lmio_window *m, int64_t i, int64_t j)
{
    return lmio_load_integer(m->memory.data, m->type, lmio_window_place(m, i, j));
}

static inline void lmio_window_set_integer(const lmio_window *m, int64_t i, int64_t j,
                                           int64_t value)
{
    lmio_store_integer(m->memory.data, m->type, lmio_window_place(m, i, j), value);
}

/* The elements of a matrix or a stack as little-endian binary numbers, layer by layer and row by
 * row. `type` is m's own, or one that holds all its values. */
lm_status lmio_write_elements(lmio_sink *sink, lm_mat m, lm_type type);

#endif
