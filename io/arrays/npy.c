/* NumPy's .npy: a signature, a version, the header's length, the header as a Python dictionary such
 * as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, then data. */
#include <endian.h>

#include "array.h"
#include "window.h"

#define SIGNATURE "\x93NUMPY"

enum {
    SIGNATURE_SIZE = sizeof SIGNATURE - 1,
    MAX_HEADER = 10000, /* NumPy's own limit */
    ALIGNMENT = 64
};

bool lmio_is_npy(const unsigned char magic[LMIO_MAGIC_SIZE])
{
    return memcmp(magic, SIGNATURE, SIGNATURE_SIZE) == 0;
}

/* ---- The header's text ---------------------------------------------------------------------- */

typedef struct {
    const char *at, *path;
    lmio_array *array;
} parser;

static lm_status fail_expecting(const parser *p, const char *expected)
{
    return LMIO_BAD(p->path, "damaged .npy header: expected %s at \"%.20s\"", expected, p->at);
}

static void skip_blanks(parser *p) { p->at += strspn(p->at, " \t\r\n"); }

static bool take(parser *p, const char *token)
{
    skip_blanks(p);
    if (strncmp(p->at, token, strlen(token)) != 0)
        return false;
    p->at += strlen(token);
    return true;
}

/* A string in either kind of quotes, cut to fit `text`. */
static bool take_string(parser *p, char text[static 32])
{
    skip_blanks(p);
    const char *end = *p->at == '\'' || *p->at == '"' ? strchr(p->at + 1, *p->at) : NULL;
    if (!end)
        return false;
    snprintf(text, 32, "%.*s", (int)(end - p->at - 1), p->at + 1);
    p->at = end + 1;
    return true;
}

static lm_status parse_descr(parser *p)
{
    char descr[32];
    if (take(p, "["))
        return LMIO_BAD(p->path, "a structured array; save one of plain numbers");
    if (!take_string(p, descr))
        return fail_expecting(p, "a number type");
    const char *name = descr + (descr[0] && strchr("<>|=", descr[0]));
    p->array->big_endian = descr[0] == '>' || (descr[0] != '<' && BYTE_ORDER == BIG_ENDIAN);
    for (lmio_number number = 0; number < LMIO_NUMBERS; number++) {
        if (lmio_numbers[number].npy_name && strcmp(name, lmio_numbers[number].npy_name) == 0) {
            p->array->number = number;
            return LM_OK;
        }
    }
    const char *meaning = *name == 'O'                   ? " (pickled Python objects)"
                          : *name == 'c'                 ? " (complex numbers)"
                          : *name == 'U' || *name == 'S' ? " (text)"
                                                         : "";
    return LMIO_BAD(p->path,
                    "unsupported type '%s'%s; save bool, integers, float16, float32 or float64",
                    descr, meaning);
}

static lm_status parse_order(parser *p)
{
    p->array->fortran_order = take(p, "True");
    return p->array->fortran_order || take(p, "False") ? LM_OK : fail_expecting(p, "True or False");
}

/* Steps over what follows an item of a list that ends with `closer`, but leaves the closer. */
static bool take_separator(parser *p, char closer) { return take(p, ",") || *p->at == closer; }

static lm_status parse_shape(parser *p)
{
    if (!take(p, "("))
        return fail_expecting(p, "a shape");
    while (!take(p, ")")) {
        if (*p->at < '0' || *p->at > '9')
            return fail_expecting(p, "a size");
        char *end;
        LMC_TRY(lmio_array_add_axis(p->array, strtoll(p->at, &end, 10), p->path));
        p->at = end + (*end == 'L'); /* Python 2's long integers */
        if (!take_separator(p, ')'))
            return fail_expecting(p, "a comma");
    }
    return LM_OK;
}

static const struct {
    const char *key;
    lm_status (*parse)(parser *p);
} fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static lm_status parse_header(parser *p, const char *end)
{
    bool seen[LMIO_COUNT(fields)] = {false};
    if (!take(p, "{"))
        return fail_expecting(p, "{");
    while (!take(p, "}")) {
        char key[32];
        if (!take_string(p, key) || !take(p, ":"))
            return fail_expecting(p, "a key");
        size_t k = 0;
        while (k < LMIO_COUNT(fields) && strcmp(key, fields[k].key) != 0)
            k++;
        if (k == LMIO_COUNT(fields) || seen[k])
            return LMIO_BAD(p->path, "damaged .npy header: an extra '%s'", key);
        seen[k] = true;
        LMC_TRY(fields[k].parse(p));
        if (!take_separator(p, '}'))
            return fail_expecting(p, "a comma");
    }
    for (size_t k = 0; k < LMIO_COUNT(fields); k++)
        if (!seen[k])
            return LMIO_BAD(p->path, "damaged .npy header: no '%s'", fields[k].key);
    skip_blanks(p);
    return p->at == end ? LM_OK : fail_expecting(p, "its end");
}

/* ---- Files ---------------------------------------------------------------------------------- */

lm_status lmio_npy_read_header(lmio_source *source, lmio_array *array)
{
    const int major = source->magic[SIGNATURE_SIZE], minor = source->magic[SIGNATURE_SIZE + 1];
    if (major < 1 || major > 3 || minor != 0)
        return LMIO_BAD(source->path, "unsupported .npy version %d.%d", major, minor);

    LMC_AUTO unsigned char *bytes = NULL, *text = NULL;
    const size_t length_size = major == 1 ? 2 : 4;
    LMC_TRY(lmio_source_read_header(source, (int64_t)length_size, &bytes));
    uint32_t length = 0;
    memcpy(&length, bytes, length_size);
    length = le32toh(length);
    if (length > MAX_HEADER)
        return LMIO_BAD(source->path, "the .npy header claims %" PRIu32 " bytes; the limit is %d",
                        length, MAX_HEADER);

    LMC_TRY(lmio_source_read_header(source, length, &text));
    parser p = {(const char *)text, source->path, array};
    return parse_header(&p, p.at + length);
}

/* With `stacked`, the first of three axes counts the layers. */
static lm_status write_npy(const char *path, lm_mat m, bool stacked)
{
    lmio_sink sink;
    LMC_TRY(lmc_check_valid(m));
    LMC_TRY(lmio_sink_open(&sink, path));
    const lm_type type = lmio_facts_of(lm_type_of(m))->npy_name ? lm_type_of(m) : lmc_real_type(m);
    char layers[24] = "";
    if (stacked)
        snprintf(layers, sizeof layers, "%" PRId64 ", ", lm_count(m));

    /* With extents of at most 15 digits, the dictionary always fits in two blocks. */
    enum { PREFIX_SIZE = SIGNATURE_SIZE + 4, LENGTH = 2 * ALIGNMENT - PREFIX_SIZE };
    const unsigned char version_and_length[] = {1, 0, LENGTH, 0};
    char dictionary[LENGTH];
    snprintf(dictionary, sizeof dictionary,
             "{'descr': '<%s', 'fortran_order': False, 'shape': (%s%" PRId64 ", %" PRId64 "), }",
             lmio_facts_of(type)->npy_name, layers, lm_rows(m), lm_cols(m));
    lmio_sink_write(&sink, SIGNATURE, SIGNATURE_SIZE);
    lmio_sink_write(&sink, version_and_length, sizeof version_and_length);
    lmio_sink_print(&sink, "%-*s\n", LENGTH - 1, dictionary);
    return lmio_sink_close(&sink, lmio_write_elements(&sink, m, type));
}

lm_status lm_write_npy(const char *path, lm_mat m)
{
    if (lm_valid(m) && lm_count(m) != 1)
        return LMIO_FAIL(LM_ERR_SHAPE, __func__,
                         "this is a stack of %" PRId64
                         " layers: use lm_layer or lm_write_npy_stack",
                         lm_count(m));
    return write_npy(path, m, false);
}

lm_status lm_write_npy_stack(const char *path, lm_mat stack)
{
    return write_npy(path, stack, true);
}
