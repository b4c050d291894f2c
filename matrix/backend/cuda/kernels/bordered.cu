/* A map with its edges. Each thread follows its element back through the edges, from the last to
 * the first, and so comes to a number, to the formula, or to the old matrix. */
#include "matrix/backend/shared/border.h"

struct Bordered {
    lmi_launch launch;
    lmi_border border;
};

LMI_INLINE bool holds(const lmi_rectangle &r, int i, int j)
{
    return ((unsigned)(i - r.row) < (unsigned)r.rows) & ((unsigned)(j - r.col) < (unsigned)r.cols);
}

extern "C" __global__ void __launch_bounds__(LMI_BLOCK)
    lazymat(const Bordered all, const Inputs inputs, const Numbers numbers)
{
    const lmi_launch &launch = all.launch;
    const lmi_border &border = all.border;
    const unsigned place = blockIdx.x * LMI_BLOCK + threadIdx.x, rows = border.rows;
    int j = place / rows, i = place - j * rows;
    Out *const out = (Out *)launch.out + i + j * launch.dj;
    const bool is_outside = j >= border.cols;
    bool is_number = false;
    Out value{};
#pragma unroll
    for (int e = EDGES - 1; e >= 0; e--) {
        const lmi_edge &edge = border.edges[e];
        if (is_number || !holds(edge.to, i, j))
            continue;
        i += edge.down;
        j += edge.right;
        is_number = edge.number_place >= 0;
        value = reinterpret_cast<const Out &>(edge.number);
    }
    await_inputs();
    let_next_start();
    if (is_outside)
        return;
    if (!is_number && holds(border.body, i, j))
        value =
            formula(ARGUMENTS, site_at(i - border.body.row, j - border.body.col, 1, launch)).at[0];
    else if (!is_number)
        value = ((const Out *)border.old)[i + j * border.old_stride];
    *out = value;
}
