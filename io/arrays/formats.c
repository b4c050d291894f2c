#include "array.h"

#define MATRIX_MARKET "%%Matrix"

/* What people are likely to hand over by mistake. */
static const struct {
    const char *start, *description;
} signatures[] = {
    {"PK\x03\x04", "a zip archive, such as .npz or .xlsx; unpack it, or save it as CSV"},
    {"\xd0\xcf\x11\xe0", "an .xls workbook; save it as CSV"},
    {"\x1f\x8b", "gzipped twice; unpack it once"},
    {"BZh", "compressed with bzip2; unpack it first"},
    {"\xfd\x37zXZ", "compressed with xz; unpack it first"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
    {"\x89PNG", "a PNG picture"},
    {"\xff\xd8\xff", "a JPEG picture"},
    {"II*", "a TIFF picture"},
    {"\x89HDF", "an HDF5 file"},
    {"MATLAB", "a MATLAB file"},
    {"\x93NUMPY", "a .npy array"},
    {MATRIX_MARKET, "a Matrix Market file, which lm_sparse_read reads"},
};

bool lmio_is_matrix_market(const unsigned char magic[LMIO_MAGIC_SIZE])
{
    return memcmp(magic, MATRIX_MARKET, LMIO_MAGIC_SIZE) == 0;
}

bool lmio_is_text(const lmio_source *source)
{
    const unsigned char *magic = source->magic;
    const size_t size =
        source->header_size < LMIO_MAGIC_SIZE ? (size_t)source->header_size : LMIO_MAGIC_SIZE;
    if (memcmp(magic, "\xff\xfe", 2) == 0 || memcmp(magic, "\xfe\xff", 2) == 0)
        return true;
    for (size_t k = 0; k < LMIO_COUNT(signatures); k++) {
        const char *start = signatures[k].start;
        /* A file may end inside a signature. */
        if (memcmp(magic, start, size < strlen(start) ? size : strlen(start)) == 0)
            return false;
    }
    for (size_t k = 0; k < size; k++)
        if (magic[k] < ' ' && (magic[k] < '\t' || magic[k] > '\r'))
            return false;
    return true;
}

static const char *describe(const lmio_source *source)
{
    const unsigned char *magic = source->magic;
    for (size_t k = 0; k < LMIO_COUNT(signatures); k++)
        if (memcmp(magic, signatures[k].start, strlen(signatures[k].start)) == 0)
            return signatures[k].description;
    if (lmio_is_idx(magic))
        return "an IDX array";
    if (lmio_is_safetensors(magic))
        return "a model file";
    if (magic[0] && !magic[1] && magic[2] && !magic[3])
        return "UTF-16 text with no byte-order mark; save it as UTF-8";
    return lmio_is_text(source) ? "text" : NULL;
}

lm_status lmio_fail_other_format(const lmio_source *source, const char *wanted)
{
    const unsigned char *magic = source->magic;
    const char *description = describe(source);
    if (description)
        return LMIO_BAD(source->path, "not %s: it seems to be %s", wanted, description);
    return LMIO_BAD(source->path, "not %s: it starts with %02x %02x %02x %02x", wanted, magic[0],
                    magic[1], magic[2], magic[3]);
}
