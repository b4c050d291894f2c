#include "safetensors.h"

#include <endian.h>

#include "json.h"
#include "window.h"

/* The format allows 100 MB, but parsed JSON can take 100 times the memory of its text. */
enum { FORMAT_MAX_HEADER = 100000000, MAX_HEADER = 64 << 20, ALIGNMENT = 8 };

/* ---- Reading -------------------------------------------------------------------------------- */

static uint64_t header_length(const unsigned char magic[LMIO_MAGIC_SIZE])
{
    uint64_t length;
    memcpy(&length, magic, sizeof length);
    return le64toh(length);
}

bool lmio_is_safetensors(const unsigned char magic[LMIO_MAGIC_SIZE])
{
    const uint64_t length = header_length(magic);
    return length >= strlen("{}") && length <= FORMAT_MAX_HEADER && !lmio_is_idx(magic);
}

static lm_status parse_json(lmio_source *source, json_t **header)
{
    const uint64_t length = header_length(source->magic);
    if (length > MAX_HEADER)
        return LMIO_BAD(source->path, "the header claims %" PRIu64 " bytes; the limit is %d",
                        length, MAX_HEADER);
    LMC_AUTO unsigned char *text = NULL;
    LMC_TRY(lmio_source_read_header(source, (int64_t)length, &text));
    json_error_t error;
    const lm_status status = lmio_json_parse((const char *)text, length, header, &error);
    if (json_is_object(*header))
        return LM_OK;
    if (status == LM_ERR_MEMORY)
        return LMIO_NO_MEMORY(source->path);
    return LMIO_BAD(source->path, "damaged safetensors header: %s",
                    *header ? "it is not an object" : error.text);
}

lm_status lmio_safetensors_read_header(lmio_source *source, json_t **metadata, json_t **tensors)
{
    LMC_TRY(lmio_source_check_magic(source));
    if (!lmio_is_safetensors(source->magic))
        return lmio_fail_other_format(source, "a model file");
    LMC_TRY(parse_json(source, tensors));
    json_t *found = json_object_get(*tensors, LMIO_METADATA);
    *metadata = found && !json_is_null(found) ? json_incref(found) : json_object();
    json_object_del(*tensors, LMIO_METADATA);
    if (!*metadata)
        return LMIO_NO_MEMORY(source->path);
    if (!json_is_object(*metadata))
        return LMIO_BAD(source->path, "the metadata is not an object");

    const char *key = lmio_json_other_than_text(*metadata);
    return key ? LMIO_BAD(source->path, "metadata '%.80s' is not text", key) : LM_OK;
}

typedef struct {
    int64_t begin, end;
    const char *name;
} span;

static bool is_size(const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static lmio_number number_named(const char *dtype)
{
    lmio_number number = 0;
    while (number < LMIO_NUMBERS && strcmp(lmio_numbers[number].safetensors_name, dtype) != 0)
        number++;
    return number;
}

/* A tensor of an unknown number type is no error until somebody asks for it. */
static lm_status parse_tensor(const json_t *tensor, const char *path, lmio_array *array, span *at)
{
    const char *dtype = json_string_value(json_object_get(tensor, "dtype"));
    const json_t *shape = json_object_get(tensor, "shape");
    const json_t *offsets = json_object_get(tensor, "data_offsets");
    const json_t *begin = json_array_get(offsets, 0), *end = json_array_get(offsets, 1);
    at->begin = json_integer_value(begin);
    at->end = json_integer_value(end);
    *array = (lmio_array){.offset = at->begin};
    if (!dtype || !json_is_array(shape) || json_array_size(offsets) != 2 || !is_size(begin) ||
        !is_size(end) || at->end < at->begin)
        return LMIO_BAD(path, "'%.80s' lacks a valid dtype, shape or data_offsets", at->name);

    for (size_t axis = 0; axis < json_array_size(shape); axis++) {
        const json_t *extent = json_array_get(shape, axis);
        if (!is_size(extent))
            return LMIO_BAD(path, "'%.80s' has an invalid shape", at->name);
        LMC_TRY(lmio_array_add_axis(array, json_integer_value(extent), path));
    }
    array->number = number_named(dtype);
    if (array->number < LMIO_NUMBERS && lmio_array_bytes(array) != at->end - at->begin)
        return LMIO_BAD(
            path, "the shape of '%.80s' needs %" PRId64 " bytes, but its offsets span %" PRId64,
            at->name, lmio_array_bytes(array), at->end - at->begin);
    return LM_OK;
}

static int compare_spans(const void *left, const void *right)
{
    const span *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

lm_status lmio_safetensors_begin_body(lmio_source *source, json_t *tensors)
{
    LMC_AUTO span *spans =
        lmio_allocate((int64_t)json_object_size(tensors), sizeof *spans, source->path);
    LMC_NEED(spans);
    size_t count = 0;
    int64_t largest = 0, covered = 0;
    for (void *it = json_object_iter(tensors); it; it = json_object_iter_next(tensors, it)) {
        lmio_array array;
        spans[count].name = json_object_iter_key(it);
        LMC_TRY(parse_tensor(json_object_iter_value(it), source->path, &array, &spans[count++]));
        if (array.number < LMIO_NUMBERS) {
            const int64_t bytes = lmio_array_result_bytes(&array, (lmio_conversion){0});
            largest = bytes > largest ? bytes : largest;
        }
    }
    qsort(spans, count, sizeof *spans, compare_spans);
    for (size_t k = 0; k < count; k++) {
        if (spans[k].begin != covered)
            return LMIO_BAD(source->path, "the data of '%.80s' %s", spans[k].name,
                            spans[k].begin < covered ? "overlaps another's" : "follows a gap");
        covered = spans[k].end;
    }
    return lmio_source_begin_body(source, covered, largest);
}

lm_type lmio_safetensors_type(const json_t *tensor)
{
    const lmio_number number = number_named(json_string_value(json_object_get(tensor, "dtype")));
    return number < LMIO_NUMBERS ? lmio_numbers[number].own : LM_UNTYPED;
}

lm_mat lmio_safetensors_read(const lmio_source *source, const char *name, const json_t *tensor,
                             lm_type type, bool stacked)
{
    lmio_array array;
    if (parse_tensor(tensor, source->path, &array, &(span){.name = name}))
        return lm_invalid();
    if (array.number < LMIO_NUMBERS)
        return lmio_array_read(&array, source, name, (lmio_conversion){type, .stacked = stacked});
    return LMIO_FAIL_MATRIX(LM_ERR_FORMAT, source->path, "'%.80s' has the unsupported type %.20s",
                            name, json_string_value(json_object_get(tensor, "dtype")));
}

/* ---- Writing -------------------------------------------------------------------------------- */

/* Matrices are stored widest type first, so that each one is aligned. */
enum { WIDEST = 8 };

static json_t *shape_of(const lmio_named_matrix *named)
{
    const json_int_t count = lm_count(named->m), rows = lm_rows(named->m), cols = lm_cols(named->m);
    return named->stacked ? json_pack("[III]", count, rows, cols) : json_pack("[II]", rows, cols);
}

/* NULL when out of memory. */
static char *make_header(json_t *metadata, const lmio_named_matrix *matrices, size_t count)
{
    json_auto_t *header = json_pack("{sO}", LMIO_METADATA, metadata);
    json_int_t begin = 0;
    for (int size = WIDEST; size > 0; size /= 2) {
        for (size_t k = 0; k < count; k++) {
            const lm_mat m = matrices[k].m;
            const lmio_number_facts *facts = lmio_facts_of(lm_type_of(m));
            if (facts->size != size)
                continue;
            const json_int_t end = begin + lm_count(m) * lm_rows(m) * lm_cols(m) * size;
            json_t *tensor = json_pack("{sssos[II]}", "dtype", facts->safetensors_name, "shape",
                                       shape_of(&matrices[k]), "data_offsets", begin, end);
            if (json_object_set_new(header, matrices[k].name, tensor) != 0)
                return NULL;
            begin = end;
        }
    }
    return header ? lmio_json_print(header) : NULL;
}

static lm_status write_contents(lmio_sink *sink, const char *header,
                                const lmio_named_matrix *matrices, size_t count)
{
    const size_t length = (strlen(header) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (length > MAX_HEADER)
        return LMIO_FAIL(LM_ERR_ARGUMENT, sink->path,
                         "the names and texts take %zu bytes; the limit is %d", length, MAX_HEADER);
    lmio_sink_write(sink, &(uint64_t){htole64(length)}, sizeof(uint64_t));
    lmio_sink_print(sink, "%-*s", (int)length, header);
    for (size_t size = WIDEST; size > 0; size /= 2)
        for (size_t k = 0; k < count; k++)
            if (lm_type_size(lm_type_of(matrices[k].m)) == size)
                LMC_TRY(lmio_write_elements(sink, matrices[k].m, lm_type_of(matrices[k].m)));
    return LM_OK;
}

lm_status lmio_safetensors_write(const char *path, json_t *metadata,
                                 const lmio_named_matrix *matrices, size_t count)
{
    LMC_AUTO char *header = make_header(metadata, matrices, count);
    if (!header)
        return LMIO_NO_MEMORY(path);
    lmio_sink sink;
    LMC_TRY(lmio_sink_open(&sink, path));
    return lmio_sink_close(&sink, write_contents(&sink, header, matrices, count));
}
