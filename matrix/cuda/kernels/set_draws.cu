/* Tells a graph where a generator stands. As arguments, the numbers need no transfer. */
#include "matrix/shared/portable.h"

extern "C" __global__ void lazymat(uint64_t *state, uint64_t seed, uint64_t stream)
{
    state[0] = seed;
    state[1] = stream;
}
