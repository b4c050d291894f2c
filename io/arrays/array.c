#include "array.h"

#include <byteswap.h>
#include <endian.h>

#include "window.h"

#define MAX_ELEMENTS (INT64_C(1) << 48)

const lmio_number_facts lmio_numbers[LMIO_NUMBERS] = {
    [LMIO_BOOL] = {1, 1, LM_UNTYPED, LM_F32, "b1", "BOOL", 0},
    [LMIO_U8] = {1, 8, LM_UNTYPED, LM_F32, "u1", "U8", 0x08},
    [LMIO_I8] = {1, 7, LM_UNTYPED, LM_F32, "i1", "I8", 0x09},
    [LMIO_U16] = {2, 16, LM_UNTYPED, LM_F32, "u2", "U16", 0},
    [LMIO_I16] = {2, 15, LM_UNTYPED, LM_F32, "i2", "I16", 0x0B},
    [LMIO_U32] = {4, 32, LM_UNTYPED, LM_F64, "u4", "U32", 0},
    [LMIO_I32] = {4, 31, LM_I32, LM_F64, "i4", "I32", 0x0C},
    [LMIO_U64] = {8, 64, LM_UNTYPED, LM_F64, "u8", "U64", 0},
    [LMIO_I64] = {8, 63, LM_I64, LM_F64, "i8", "I64", 0},
    [LMIO_F16] = {2, 0, LM_F16, LM_F32, "f2", "F16", 0},
    [LMIO_BF16] = {2, 0, LM_BF16, LM_F32, NULL, "BF16", 0},
    [LMIO_F32] = {4, 0, LM_F32, LM_F32, "f4", "F32", 0x0D},
    [LMIO_F64] = {8, 0, LM_F64, LM_F64, "f8", "F64", 0x0E},
};

const lmio_number_facts *lmio_facts_of(lm_type type)
{
    lmio_number number = 0;
    while (number < LMIO_NUMBERS - 1 && lmio_numbers[number].own != type)
        number++;
    return &lmio_numbers[number];
}

/* ---- Shapes --------------------------------------------------------------------------------- */

lm_status lmio_array_add_axis(lmio_array *array, int64_t extent, const char *path)
{
    if (array->rank == LMIO_MAX_RANK)
        return LMIO_BAD(path, "the shape has more than %d axes", LMIO_MAX_RANK);
    /* Empty axes count as 1, so that no product of some of the extents can overflow. */
    int64_t room = MAX_ELEMENTS;
    for (int axis = 0; axis < array->rank; axis++)
        room /= array->shape[axis] ? array->shape[axis] : 1;
    if (extent > room)
        return LMIO_BAD(path, "too large: the shape has more than 2^48 elements");
    array->shape[array->rank++] = extent;
    return LM_OK;
}

int64_t lmio_array_rows(const lmio_array *array) { return array->rank ? array->shape[0] : 1; }

int64_t lmio_array_cols(const lmio_array *array)
{
    int64_t cols = 1;
    for (int axis = 1; axis < array->rank; axis++)
        cols *= array->shape[axis];
    return cols;
}

static int64_t element_count(const lmio_array *array)
{
    return lmio_array_rows(array) * lmio_array_cols(array);
}

int64_t lmio_array_bytes(const lmio_array *array)
{
    return element_count(array) * lmio_numbers[array->number].size;
}

static lm_type result_type(const lmio_array *array, lm_type type)
{
    return type == LM_UNTYPED ? lmio_numbers[array->number].narrowest : type;
}

/* A stack is read as one matrix, and then copied. */
int64_t lmio_array_result_bytes(const lmio_array *array, lmio_conversion how)
{
    return element_count(array) * (int64_t)lm_type_size(result_type(array, how.type)) *
           (how.stacked ? 2 : 1);
}

/* ---- From the file's numbers to the matrix's ------------------------------------------------ */

enum { CHUNK = 4096 };

typedef union {
    uint8_t u8[CHUNK];
    int8_t i8[CHUNK];
    uint16_t u16[CHUNK];
    int16_t i16[CHUNK];
    uint32_t u32[CHUNK];
    int32_t i32[CHUNK];
    uint64_t u64[CHUNK];
    int64_t i64[CHUNK];
    float f32[CHUNK];
    double f64[CHUNK];
} chunk;

static void swap_bytes(chunk *raw, int size, int count)
{
    for (int k = 0; k < count && size > 1; k++) {
        if (size == 2)
            raw->u16[k] = bswap_16(raw->u16[k]);
        else if (size == 4)
            raw->u32[k] = bswap_32(raw->u32[k]);
        else
            raw->u64[k] = bswap_64(raw->u64[k]);
    }
}

/* Whole chunks, because a fixed count is what compilers vectorise at -O2. */
static void widen(const chunk *restrict raw, lmio_number number, bool scaled,
                  double *restrict values)
{
#define WIDEN(value)                 \
    for (int k = 0; k < CHUNK; k++)  \
        values[k] = (double)(value); \
    return
    switch (number) {
    case LMIO_BOOL:
        WIDEN(raw->u8[k] != 0);
    case LMIO_U8:
        WIDEN(raw->u8[k] / (scaled ? 255.0 : 1.0));
    case LMIO_I8:
        WIDEN(raw->i8[k]);
    case LMIO_U16:
        WIDEN(raw->u16[k]);
    case LMIO_I16:
        WIDEN(raw->i16[k]);
    case LMIO_U32:
        WIDEN(raw->u32[k]);
    case LMIO_I32:
        WIDEN(raw->i32[k]);
    case LMIO_U64:
        WIDEN(raw->u64[k]);
    case LMIO_I64:
        WIDEN(raw->i64[k]);
    case LMIO_F16:
        WIDEN(lmio_float_of_f16(raw->u16[k]));
    case LMIO_BF16:
        WIDEN(lmio_float_of_bf16(raw->u16[k]));
    case LMIO_F32:
        WIDEN(raw->f32[k]);
    default:
        WIDEN(raw->f64[k]);
    }
#undef WIDEN
}

/* `type` holds all the values. */
static void narrow(const double *restrict values, int count, lm_type type, chunk *restrict to)
{
    if (type == LM_F32)
        for (int k = 0; k < CHUNK; k++)
            to->f32[k] = (float)values[k];
    else
        for (int k = 0; k < count; k++)
            lmio_store(to, type, k, values[k]);
}

static bool holds_all(lm_type type, const lmio_number_facts *from)
{
    return from->digits ? from->digits <= lmio_digits(type)
                        : type == LM_F64 || type == from->narrowest;
}

typedef struct {
    char digits[32];
    const char *remedy;
} loss;

/* The first element that `type` cannot hold; else -1. An integer must not even round. */
static int find_loss(const chunk *raw, const double *values, int count,
                     const lmio_number_facts *from, lm_type type, loss *found)
{
    for (int k = 0; k < count; k++) {
        if (!from->digits) {
            if (lmc_holds(type, values[k]))
                continue;
            snprintf(found->digits, sizeof found->digits, "%.*g", lmc_is_integer(type) ? 17 : 6,
                     values[k]);
            found->remedy = "; read the file as f64";
            return k;
        }
        const bool negative = values[k] < 0;
        const uint64_t magnitude = from->size < 8 ? (uint64_t)fabs(values[k])
                                   : negative     ? -raw->u64[k]
                                                  : raw->u64[k];
        if (lmio_holds_integer(type, negative, magnitude))
            continue;
        snprintf(found->digits, sizeof found->digits, "%s%" PRIu64, negative ? "-" : "", magnitude);
        found->remedy = !lmc_is_integer(type) && lmio_holds_integer(LM_F64, negative, magnitude)
                            ? "; read the file as f64"
                        : lmio_holds_integer(LM_I64, negative, magnitude)
                            ? " exactly; read the file as i64"
                            : " exactly";
        return k;
    }
    return -1;
}

/* Turns a chunk of the file's numbers into `how.type` in place, or gives find_loss's answer. */
static int convert(chunk *raw, int count, lmio_number number, lmio_conversion how, loss *found)
{
    const lmio_number_facts *from = &lmio_numbers[number];
    if (from->own == how.type)
        return -1;
    double values[CHUNK];
    widen(raw, number, how.scaled, values);
    const int lost =
        holds_all(how.type, from) ? -1 : find_loss(raw, values, count, from, how.type, found);
    /* A u64 that fits has the bits of its i64, and its double may have rounded. */
    if (lost < 0 && !(number == LMIO_U64 && how.type == LM_I64))
        narrow(values, count, how.type, raw);
    return lost;
}

/* ---- From the file's order to the matrix's -------------------------------------------------- */

/* The file holds runs along its fastest axis or axes. Each lies with one stride in the matrix. */
typedef struct {
    int64_t length, stride;
    int rank; /* of the other axes, from the fastest */
    int64_t extents[LMIO_MAX_RANK], strides[LMIO_MAX_RANK];
} runs;

/* The first `row_axes` axes count the rows, and the others the columns. */
static runs find_runs(const lmio_array *array, int row_axes, int64_t row_stride, int64_t col_stride)
{
    runs r = {.length = 1};
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        const int k = array->fortran_order ? axis : array->rank - 1 - axis;
        int64_t *stride = axis < row_axes ? &row_stride : &col_stride;
        r.strides[k] = *stride;
        *stride *= r.extents[k] = array->shape[axis];
    }
    for (int k = 0; k < array->rank; k++) {
        r.stride = r.length == 1 ? r.strides[k] : r.stride;
        if (r.rank == 0 && r.strides[k] == r.length * r.stride) {
            r.length *= r.extents[k];
        } else {
            r.extents[r.rank] = r.extents[k];
            r.strides[r.rank++] = r.strides[k];
        }
    }
    return r;
}

/* Puts `count` elements, from the file's `first` on, into their places. */
static inline void scatter(const char *from, int64_t first, int64_t count, const runs *r, char *to,
                           int64_t size)
{
    for (int64_t done = 0; done < count;) {
        int64_t run = (first + done) / r->length, along = (first + done) % r->length, place = 0;
        for (int k = 0; k < r->rank; run /= r->extents[k++])
            place += run % r->extents[k] * r->strides[k];
        for (; along < r->length && done < count; along++, done++)
            memcpy(to + (place + along * r->stride) * size, from + done * size, (size_t)size);
    }
}

/* ---- Reading -------------------------------------------------------------------------------- */

static lm_status fill(const lmio_array *array, const lmio_source *source, const char *name,
                      lmio_conversion how, lm_mapping to)
{
    const int size = lmio_numbers[array->number].size, row_axes = how.stacked ? 2 : 1;
    const int64_t total = element_count(array);
    const runs r = find_runs(array, row_axes, how.transposed ? to.col_stride : to.row_stride,
                             how.transposed ? to.row_stride : to.col_stride);
    chunk raw = {.u64 = {0}};
    /* In Fortran order, some of the rows are a piece of each column. */
    const int64_t piece = array->fortran_order && array->all_rows ? array->shape[0] : total;
    const int64_t start = array->first_row * (array->fortran_order ? 1 : lmio_array_cols(array));
    for (int64_t done = 0, count; done < total; done += count) {
        const int64_t place = start + done / piece * array->all_rows + done % piece;
        count = lmc_least(piece - done % piece, CHUNK);
        LMC_TRY(lmio_source_read_body(source, array->offset + place * size,
                                      (size_t)count * (size_t)size, &raw));
        if (array->big_endian != (BYTE_ORDER == BIG_ENDIAN))
            swap_bytes(&raw, size, (int)count);
        loss found;
        const int lost = convert(&raw, (int)count, array->number, how, &found);
        if (lost >= 0)
            return LMIO_FAIL(LM_ERR_TYPE, source->path,
                             "element %" PRId64 "%s%.80s is %s, which %s cannot hold%s",
                             place + lost, name ? " of " : "", name ? name : "", found.digits,
                             lm_type_name(how.type), found.remedy);
        if (lm_type_size(how.type) == 4) /* spelled out, so that each copy is one instruction */
            scatter((char *)&raw, done, count, &r, to.data, 4);
        else
            scatter((char *)&raw, done, count, &r, to.data, lm_type_size(how.type) == 8 ? 8 : 2);
    }
    return LM_OK;
}

static lm_mat read_matrix(const lmio_array *array, const lmio_source *source, const char *name,
                          lmio_conversion how, int64_t rows, int64_t cols)
{
    lmio_window out;
    lm_status status = lmio_window_new(&out, how.type, how.transposed ? cols : rows,
                                       how.transposed ? rows : cols, source->path);
    if (!status)
        status = fill(array, source, name, how, out.memory);
    return lmio_window_finish(&out, status);
}

/* Only one matrix can be mapped, so all layers are first read into one, a row to a column. */
static lm_mat read_stack(const lmio_array *array, const lmio_source *source, const char *name,
                         lmio_conversion how)
{
    if (array->rank != 3)
        return LMIO_FAIL_MATRIX(
            LM_ERR_SHAPE, source->path,
            "a stack needs an array of 3 axes, and %.80s has %d; read it as a matrix",
            name ? name : "this one", array->rank);
    const int64_t count = array->shape[0], rows = array->shape[1], cols = array->shape[2];
    if (element_count(array) == 0)
        return lm_new_stack(how.type, rows, cols, count);
    how.transposed = true;
    LM_AUTO const lm_mat all = read_matrix(array, source, name, how, count * rows, cols);
    const lm_mat stack = lm_valid(all) ? lm_new_stack(how.type, rows, cols, count) : all;
    return lm_valid(stack)
               ? lmc_result(stack, lm_assign(stack, lm_transpose(lm_tiles(all, cols, rows))))
               : stack;
}

lm_mat lmio_array_read(const lmio_array *array, const lmio_source *source, const char *name,
                       lmio_conversion how)
{
    how.type = result_type(array, how.type);
    return how.stacked ? read_stack(array, source, name, how)
                       : read_matrix(array, source, name, how, lmio_array_rows(array),
                                     lmio_array_cols(array));
}
