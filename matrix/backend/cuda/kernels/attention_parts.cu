/* Merges the parts of a pass of attention_tiles.cu, in their order. A thread has one element. Keys
 * add up their parts, and queries weigh them by their shares of the softmax. */
#include "matrix/backend/cuda/kernels/attention.cuh"

extern "C" __global__ void __launch_bounds__(LMI_BLOCK)
    lazymat(const __grid_constant__ lmi_attention_launch a)
{
    const int first = a.pass == LMI_FOR_KEYS ? 0 : LMI_SUMMARY, head = a.out[0].rows;
    const int size = lmi_partial_size(a.pass, a.out), layer = blockIdx.x / a.blocks;
    const unsigned place = blockIdx.x % a.blocks * LMI_BLOCK + threadIdx.x;
    const int token = place / (size - first), d = place % (size - first);
    const auto read = [&](int part, int e) {
        return partial_of(a, layer, part, 0, size).at(e, token);
    };
    Real top = MINUS_INFINITY, total = 0, sum = 0;
    await_inputs();
    if (token >= a.out[0].cols)
        return;
    if (a.pass == LMI_FOR_KEYS) {
        for (int part = 0; part < a.parts; part++)
            sum += read(part, d);
        Tokens<Real>(a.out[d >= head], layer).put<1>(d >= head ? d - head : d, token, {{sum}});
        return;
    }
    const auto weight = [&](int part) {
        return weight_of(read(part, LMI_TOP) - base_for(top)) / read(part, LMI_SHARE);
    };
    for (int part = 0; part < a.parts; part++)
        top = fmax(top, read(part, LMI_TOP));
    for (int part = 0; part < a.parts; part++)
        total += weight(part);
    for (int part = 0; part < a.parts; part++) {
        const Real share = weight(part) / total, x = read(part, first + d);
        sum = share == 0 ? sum : fma(share, x, sum);
    }
    Tokens<Real>(a.out[0], layer).put<1>(d, token, {{sum}});
    if (a.pass == LMI_FOR_QUERIES && d == 0) {
        summaries_of(a, layer).put<LMI_SUMMARY>(0, token,
                                                {{top, 1 / total, read(0, LMI_MEAN_SLOPE)}});
        if (total == 0)
            a.alarms[(int64_t)layer * a.alarms_per_layer] = 1;
    }
}
