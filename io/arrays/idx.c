/* IDX: two zero bytes, the number type, the rank, 32-bit extents, then data. All is big-endian. */

#include "array.h"

bool lmio_is_idx(const unsigned char magic[LMIO_MAGIC_SIZE])
{
    return magic[0] == 0 && magic[1] == 0 && magic[2] != 0 && magic[3] != 0;
}

static int64_t extent_at(const unsigned char *bytes)
{
    return (int64_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

lm_status lmio_idx_read_header(lmio_source *source, lmio_array *array)
{
    const int code = source->magic[2], rank = source->magic[3];
    array->big_endian = true;
    while (array->number < LMIO_NUMBERS && lmio_numbers[array->number].idx_code != code)
        array->number++;
    if (array->number == LMIO_NUMBERS)
        return LMIO_BAD(source->path, "unknown IDX number type 0x%02x", code);

    LMC_AUTO unsigned char *extents = NULL;
    LMC_TRY(lmio_source_read_header(source, 4 * (rank - 1), &extents));
    for (int axis = 0; axis < rank; axis++) {
        const unsigned char *bytes = axis == 0 ? source->magic + 4 : extents + 4 * (axis - 1);
        LMC_TRY(lmio_array_add_axis(array, extent_at(bytes), source->path));
    }
    return LM_OK;
}
