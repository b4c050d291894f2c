/* Uniform numbers and permutations for a tile. */
#include "matrix/cpu/kernels.h"
#include "matrix/cpu/kernels/precision.h"
#include "matrix/shared/philox.h"

enum { WORDS_PER_NUMBER = BITS / 32, MAX_WORDS = LMI_TILE_BYTES / sizeof(T) + 4 };

INLINE uint32_t word_of(uint64_t seed, uint64_t stream, uint32_t plane, uint64_t position)
{
    return lmi_word_at(lmi_random_group(seed, stream, plane, position / 4), position);
}

/* The words of positions first + k * step. They begin at the result, which points into `words`. */
static const uint32_t *draw_words(uint32_t *words, const lmi_input *input, uint32_t plane,
                                  int64_t first, int64_t step, int count)
{
    const uint64_t seed = lmi_draw_seed(input), stream = lmi_draw_stream(input);
    if (step != 1) {
        SIMD for (int k = 0; k < count; k++) words[k] =
            word_of(seed, stream, plane, (uint64_t)(first + k * step));
        return words;
    }
    const int skipped = (int)(first % 4), groups = (skipped + count + 3) / 4;
    SIMD for (int g = 0; g < groups; g++)
    {
        const lmi_words group = lmi_random_group(seed, stream, plane, (uint64_t)(first / 4 + g));
        words[4 * g] = group.w0;
        words[4 * g + 1] = group.w1;
        words[4 * g + 2] = group.w2;
        words[4 * g + 3] = group.w3;
    }
    return words + skipped;
}

static void uniform_run(T *out, const lmi_input *input, uint32_t number, int64_t first, int count)
{
    uint32_t words[WORDS_PER_NUMBER][MAX_WORDS];
    const uint32_t *high = draw_words(words[0], input, 2 * number, first, input->di, count);
#if BITS == 32
    SIMD for (int k = 0; k < count; k++) out[k] = lmi_unit_f32(high[k]);
#else
    const uint32_t *low = draw_words(words[1], input, 2 * number + 1, first, input->di, count);
    SIMD for (int k = 0; k < count; k++) out[k] = lmi_unit_f64(high[k], low[k]);
#endif
}

static void permutation_run(T *out, const lmi_input *input, int64_t first, int count)
{
    const lmi_words key = lmi_random_group(lmi_draw_seed(input), lmi_draw_stream(input), 0, 0);
    for (int k = 0; k < count; k++)
        out[k] = (T)lmi_permuted(key, first + k * input->di, input->extent);
}
