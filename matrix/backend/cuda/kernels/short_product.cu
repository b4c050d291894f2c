/* Products whose sums are so short that memory sets the pace. A block copies all of k for a tile,
 * or for several whole layers, into shared memory. Its threads then go through the results in the
 * order of memory, each taking a pack of rows or, if those make no whole packs, a few columns. */
#include "matrix/backend/cuda/kernels/narrow_product.h"

#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < count; k++)

const int COLS = PACK > 1 ? 1 : LMI_SHORT_SHARE;

struct alignas(PACK * sizeof(Out)) Rows {
    Out at[PACK];
};

/* To tile[layer][k][line]. */
LMI_INLINE void stage(Out *tile, const lmi_narrow_product &p, const lmi_narrow_factor &f, int first,
                      int first_layer, int layers)
{
    const int AT_ONCE = 4, all = layers * f.elements.value;
    const Out *from = (const Out *)f.data + first_layer * f.layer_step + (int64_t)first * f.step;
#pragma unroll 1
    for (int start = threadIdx.x; start < all; start += AT_ONCE * LMI_BLOCK) {
        Out values[AT_ONCE];
        int places[AT_ONCE];
        EACH (n, AT_ONCE) {
            const unsigned e = min(start + n * LMI_BLOCK, all - 1);
            const int layer = lmi_quotient(e, f.elements), rest = e - layer * f.elements.value;
            const int run = lmi_quotient(rest, f.run), place = rest - run * f.run.value;
            const int line = f.k_step == 1 ? run : place, k = f.k_step == 1 ? place : run;
            places[n] = (layer * p.k + k) * f.pitch + line;
            values[n] =
                line < f.count - first
                    ? from[layer * f.layer_step + (int64_t)line * f.step + (int64_t)k * f.k_step]
                    : 0;
        }
        EACH (n, AT_ONCE)
            if (start + n * LMI_BLOCK < all)
                tile[places[n]] = values[n];
    }
}

extern __shared__ __align__(16) char memory[];

extern "C" __global__ void __launch_bounds__(LMI_BLOCK, LMI_RESIDENT_BLOCKS)
    lazymat(const __grid_constant__ lmi_narrow_product p, const __grid_constant__ Epilogue epilogue)
{
    const unsigned column = lmi_quotient(blockIdx.x, p.tiles_down);
    const unsigned group = lmi_quotient(column, p.tiles_across);
    const int i0 = (blockIdx.x - column * p.tiles_down.value) * p.a.in_tile;
    const int j0 = (column - group * p.tiles_across.value) * p.b.in_tile;
    const int first_layer = group * p.layers_in_tile;
    const int layers = min(p.layers - first_layer, p.layers_in_tile);
    const int cols = min(p.b.count - j0, p.b.in_tile), apart = p.b.pitch / COLS;
    Out *a = (Out *)memory, *b = a + p.layers_in_tile * p.k * p.a.pitch;
    await_inputs();
    stage(a, p, p.a, i0, first_layer, layers);
    stage(b, p, p.b, j0, first_layer, layers);
    __syncthreads();
#pragma unroll 1
    for (unsigned share = threadIdx.x; share < layers * p.shares.value; share += LMI_BLOCK) {
        const int layer = lmi_quotient(share, p.shares), rest = share - layer * p.shares.value;
        const int j = lmi_quotient(rest, p.shares_down),
                  i = (rest - j * p.shares_down.value) * PACK;
        const int64_t row = (int64_t)i0 + i,
                      col = (int64_t)(first_layer + layer) * p.b.count + j0 + j;
        const Out *rows = a + layer * p.k * p.a.pitch + i,
                  *others = b + layer * p.k * p.b.pitch + j;
        Epilogue::Fetched early[COLS] = {};
        Out sums[COLS][PACK] = {};
        EACH (c, COLS)
            if (j + c * apart < cols)
                early[c] = epilogue.fetch(row, col + c * apart);
#pragma unroll 4
        for (int k = 0; k < p.k; k++, rows += p.a.pitch, others += p.b.pitch) {
            const Rows own = *(const Rows *)rows;
            EACH (c, COLS)
                EACH (r, PACK)
                    sums[c][r] = fma(own.at[r], others[c * apart], sums[c][r]);
        }
        EACH (c, COLS) {
            EACH (r, PACK)
                sums[c][r] = p.negates ? -sums[c][r] : sums[c][r];
            if (j + c * apart < cols)
                epilogue.finish(row, col + c * apart, sums[c], early[c]);
        }
    }
}
