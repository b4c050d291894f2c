/* Heat flows out of a square plate whose edges are held at 0. The stencil is five views of one
 * matrix; the target overlaps them, and the statement still reads only old values. */
#include <lazymat.h>

int main(void)
{
    const int64_t n = 63; /* inner points along each side */
    const int steps = 500;
    const double diffusion = 0.2; /* per step; stable up to 0.25 */
    const double wavenumber = 3.141592653589793 / (double)(n + 1);

    LM_AUTO lm_mat plate = lm_new(LM_F64, n + 2, n + 2);
    lm_mat inner = lm_block(plate, 1, 1, n, n);
    lm_mat north = lm_block(plate, 0, 1, n, n), south = lm_block(plate, 2, 1, n, n);
    lm_mat west = lm_block(plate, 1, 0, n, n), east = lm_block(plate, 1, 2, n, n);

    /* Half a sine wave each way: 1 at the centre. */
    lm_expr wave = lm_sin(lm_mul(wavenumber, lm_add(lm_row_index(n, 1), 1)));
    lm_assign(inner, lm_matmul(wave, lm_transpose(wave)));

    for (int step = 0; step < steps; step++) {
        lm_expr neighbours = lm_add(north, south, west, east);
        lm_add_assign(inner, lm_mul(diffusion, lm_sub(neighbours, lm_mul(4, inner))));
    }
    printf("centre: %.10f\n", lm_get(inner, n / 2, n / 2));
    return lm_last_status() != LM_OK;
}
