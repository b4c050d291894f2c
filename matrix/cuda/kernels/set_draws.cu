/* Tells a graph where a generator stands. As arguments, the numbers need no transfer. */

struct Arguments {
    uint64_t *state, seed, stream;
};

extern "C" __global__ void lazymat(const Arguments a)
{
    await_inputs();
    a.state[0] = a.seed;
    a.state[1] = a.stream;
}
