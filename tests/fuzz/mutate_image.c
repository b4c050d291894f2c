/* The image libraries are not instrumented, so libFuzzer cannot learn their formats. This changes
 * the entries of a TIFF's directory, and mends a PNG's checksums after any other change. */
#include <endian.h>
#include <string.h>
#include <zlib.h>

#include "tests/fuzz/input.h"

/* Of a classic little-endian TIFF, which the other kinds become inside libtiff. */
typedef struct {
    uint16_t tag, type;
    uint32_t count, value;
} entry;

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static void change_entry(entry *e, unsigned *seed)
{
    static const uint16_t tags[] = {254,   256,   257,   258,   259,   262,   266,   273,   274,
                                    277,   278,   279,   284,   317,   320,   322,   323,   324,
                                    325,   338,   339,   347,   530,   32997, 32998, 33550, 33922,
                                    34264, 34735, 34736, 34737, 42113, 50844};
    /* Kinds of compression and of colour. */
    static const uint16_t codes[] = {32773, 32809, 32844, 32845, 32909, 32946,
                                     34676, 34887, 34925, 50000, 50001};
    switch (draw(seed, 8)) {
    case 0:
        e->type = (uint16_t)draw(seed, 19);
        return;
    case 1:
        e->count = (uint32_t)awkward_integer(seed, e->count);
        return;
    case 2:
        e->value = codes[draw(seed, COUNT(codes))];
        return;
    case 3:
        e->tag = tags[draw(seed, COUNT(tags))];
        return;
    default:
        e->value = (uint32_t)awkward_integer(seed, e->value);
        if (e->count == 1 && e->value > UINT16_MAX)
            e->type = 4; /* LONG */
    }
}

static bool change_directory(uint8_t *bytes, size_t size, unsigned *seed)
{
    if (size < 8 || memcmp(bytes, "II*", 4) != 0)
        return false;
    const size_t start = le32toh(word_at(bytes + 4));
    if (start + 2 > size || bytes[start] == 0)
        return false;
    const size_t at = start + 2 + draw(seed, bytes[start]) * sizeof(entry);
    if (at + sizeof(entry) > size)
        return false;
    entry e;
    memcpy(&e, bytes + at, sizeof e);
    change_entry(&e, seed);
    memcpy(bytes + at, &e, sizeof e);
    return true;
}

/* A chunk is its data's length, a type, the data, and the checksum of those two. */
static void mend_checksums(uint8_t *bytes, size_t size)
{
    for (size_t at = 8, length; at + 12 <= size; at += length + 12) {
        length = be32toh(word_at(bytes + at));
        if (at + length + 12 > size)
            return;
        const uint32_t sum = htobe32((uint32_t)crc32_z(0, bytes + at + 4, length + 4));
        memcpy(bytes + at + 8 + length, &sum, sizeof sum);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    if (draw(&seed, 3) && change_directory(bytes, size, &seed))
        return size;
    size = LLVMFuzzerMutate(bytes, size, room);
    if (size > 4 && memcmp(bytes, "\x89PNG", 4) == 0)
        mend_checksums(bytes, size);
    return size;
}
