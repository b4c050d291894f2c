/* The stencils of NPBench, in f64, written from their maths. */
#include "kernel.h"

static const double TOLERANCE = 1e-9;

enum { WORTH_THREADS = 200 }; /* columns */

/* The inner points of a grid, and their neighbours. Rows run north and columns east. */
typedef struct {
    lm_mat centre, north, south, east, west;
} stencil;

static stencil stencil_of(lm_mat A)
{
    const int64_t m = lm_rows(A) - 2, n = lm_cols(A) - 2;
    return (stencil){lm_block(A, 1, 1, m, n), lm_block(A, 2, 1, m, n), lm_block(A, 0, 1, m, n),
                     lm_block(A, 1, 2, m, n), lm_block(A, 1, 0, m, n)};
}

static lm_expr neighbours(stencil s) { return lm_add(s.north, s.south, s.east, s.west); }

static double around(plain a, int64_t i, int64_t j)
{
    return AT(a, i + 1, j) + AT(a, i - 1, j) + AT(a, i, j + 1) + AT(a, i, j - 1);
}

/* ---- Smoothing ------------------------------------------------------------------------------ */

static void smooth_line(lm_mat to, lm_mat from)
{
    const int64_t n = lm_rows(from) - 2;
    lm_expr sum =
        lm_add(lm_block(from, 0, 0, n, 1), lm_block(from, 1, 0, n, 1), lm_block(from, 2, 0, n, 1));
    lm_assign(lm_block(to, 1, 0, n, 1), lm_mul(0.33333, sum));
}

static void smooth_plain_line(plain to, plain from)
{
    for (int64_t i = 1; i < to.rows - 1; i++)
        to.values[i] = 0.33333 * (from.values[i - 1] + from.values[i] + from.values[i + 1]);
}

static void smooth_grid(lm_mat to, lm_mat from)
{
    const stencil s = stencil_of(from);
    lm_assign(stencil_of(to).centre, lm_mul(0.2, lm_add(neighbours(s), s.centre)));
}

static void smooth_plain_grid(plain to, plain from)
{
#pragma omp parallel for if (to.cols > WORTH_THREADS)
    for (int64_t j = 1; j < to.cols - 1; j++)
        for (int64_t i = 1; i < to.rows - 1; i++)
            AT(to, i, j) = 0.2 * (around(from, i, j) + AT(from, i, j));
}

static lm_expr curvature(lm_mat before, lm_mat centre, lm_mat after)
{
    return lm_mul(0.125, lm_add(lm_sub(after, lm_mul(2, centre)), before));
}

static void smooth_cube(lm_mat to, lm_mat from)
{
    const int64_t n = lm_count(from) - 2;
    const stencil s = stencil_of(lm_layers(from, 1, n));
    const lm_mat below = stencil_of(lm_layers(from, 0, n)).centre;
    const lm_mat above = stencil_of(lm_layers(from, 2, n)).centre;
    lm_assign(stencil_of(lm_layers(to, 1, n)).centre,
              lm_add(curvature(below, s.centre, above), curvature(s.west, s.centre, s.east),
                     curvature(s.south, s.centre, s.north), s.centre));
}

static void smooth_plain_cube(plain to, plain from)
{
    const int64_t n = to.rows;
#pragma omp parallel for if (to.cols > WORTH_THREADS)
    for (int64_t layer = 1; layer < n - 1; layer++)
        for (int64_t j = layer * n + 1; j < (layer + 1) * n - 1; j++)
            for (int64_t i = 1; i < n - 1; i++)
                AT(to, i, j) =
                    0.25 * AT(from, i, j) +
                    0.125 * (around(from, i, j) + AT(from, i, j - n) + AT(from, i, j + n));
}

static void there_and_back(job *run, int64_t cols, int64_t layers, void (*smooth)(lm_mat, lm_mat),
                           void (*smooth_plain)(plain, plain))
{
    const int64_t n = run->numbers[0], steps = run->numbers[1];
    const known values = uniform(n, cols, 1);
    LM_AUTO lm_mat start = lm_eval(known_stack(&values, layers, LM_F64));
    LM_AUTO lm_mat A = lm_eval(start), B = lm_eval(start);
    while (wants_call(run)) {
        lm_assign(A, start);
        for (int64_t step = 0; step < steps; step++) {
            smooth(B, A);
            smooth(A, B);
        }
    }

    PLAIN a = plain_of(start), b = plain_of(start);
    for (int64_t step = 0; step < steps && !failure(); step++) {
        smooth_plain(b, a);
        smooth_plain(a, b);
    }
    expect_matrix(A, a, TOLERANCE);
    set_checksum(run, lm_operand(A));
}

static void jacobi_1d(job *run) { there_and_back(run, 1, 1, smooth_line, smooth_plain_line); }

static void jacobi_2d(job *run)
{
    there_and_back(run, run->numbers[0], 1, smooth_grid, smooth_plain_grid);
}

static void heat_3d(job *run)
{
    there_and_back(run, run->numbers[0], run->numbers[0], smooth_cube, smooth_plain_cube);
}

/* ---- Maxwell's equations in a plane --------------------------------------------------------- */

static void advance_plain_fields(plain ex, plain ey, plain hz, double source)
{
#pragma omp parallel for if (hz.cols > WORTH_THREADS)
    for (int64_t j = 0; j < hz.cols; j++)
        for (int64_t i = 0; i < hz.rows; i++) {
            AT(ey, i, j) = i ? AT(ey, i, j) - 0.5 * (AT(hz, i, j) - AT(hz, i - 1, j)) : source;
            AT(ex, i, j) -= j ? 0.5 * (AT(hz, i, j) - AT(hz, i, j - 1)) : 0;
        }
#pragma omp parallel for if (hz.cols > WORTH_THREADS)
    for (int64_t j = 0; j < hz.cols - 1; j++)
        for (int64_t i = 0; i < hz.rows - 1; i++)
            AT(hz, i, j) -=
                0.7 * (AT(ex, i, j + 1) - AT(ex, i, j) + AT(ey, i + 1, j) - AT(ey, i, j));
}

static void fdtd_2d(job *run)
{
    const int64_t m = run->numbers[0], n = run->numbers[1], steps = run->numbers[2];
    LM_AUTO lm_mat start = in_f64(uniform(m, n, 1)), source = in_f64(uniform(1, steps, 2));
    LM_AUTO lm_mat Ex = lm_eval(start), Ey = lm_eval(start), Hz = lm_eval(start);
    while (wants_call(run)) {
        lm_assign(Ex, start);
        lm_assign(Ey, start);
        lm_assign(Hz, start);
        for (int64_t step = 0; step < steps; step++) {
            lm_assign(lm_row(Ey, 0), lm_col(source, step));
            lm_expr down = lm_sub(lm_block(Hz, 1, 0, m - 1, n), lm_block(Hz, 0, 0, m - 1, n));
            lm_sub_assign(lm_block(Ey, 1, 0, m - 1, n), lm_mul(0.5, down));
            lm_expr across = lm_sub(lm_block(Hz, 0, 1, m, n - 1), lm_block(Hz, 0, 0, m, n - 1));
            lm_sub_assign(lm_block(Ex, 0, 1, m, n - 1), lm_mul(0.5, across));
            lm_expr dx = lm_sub(lm_block(Ex, 0, 1, m - 1, n - 1), lm_block(Ex, 0, 0, m - 1, n - 1));
            lm_expr dy = lm_sub(lm_block(Ey, 1, 0, m - 1, n - 1), lm_block(Ey, 0, 0, m - 1, n - 1));
            lm_sub_assign(lm_block(Hz, 0, 0, m - 1, n - 1), lm_mul(0.7, lm_add(dx, dy)));
        }
    }

    PLAIN ex = plain_of(start), ey = plain_of(start), hz = plain_of(start), s = plain_of(source);
    for (int64_t step = 0; step < steps && !failure(); step++)
        advance_plain_fields(ex, ey, hz, s.values[step]);
    expect_matrix(Hz, hz, TOLERANCE);
    set_checksum(run, lm_operand(Hz));
}

/* ---- Horizontal diffusion, from a weather model --------------------------------------------- */

/* The difference of the Laplacian between neighbours, or 0 where that would steepen the field. */
static lm_expr flux(lm_expr laplacian, lm_mat field, int64_t down, int64_t right)
{
    const int64_t m = lm_rows(field) - 2 + down, n = lm_cols(field) - 2 + right;
    lm_expr change =
        lm_sub(lm_block(laplacian, 1, 1, m, n), lm_block(laplacian, 1 - down, 1 - right, m, n));
    lm_expr slope = lm_sub(lm_block(field, 1, 1, m, n), lm_block(field, 1 - down, 1 - right, m, n));
    return lm_where(lm_gt(lm_mul(change, slope), 0), 0, change);
}

static double plain_flux(plain f, int64_t i, int64_t j, int64_t down, int64_t right)
{
    const double slope = AT(f, i + down, j + right) - AT(f, i, j);
    const double change = 4 * slope - around(f, i + down, j + right) + around(f, i, j);
    return change * slope > 0 ? 0 : change;
}

static void hdiff(job *run)
{
    const int64_t n = run->numbers[0], levels = run->numbers[1];
    const known field = uniform(n + 4, n + 4, 1), rates = uniform(n, n, 2);
    LM_AUTO lm_mat F = lm_eval(known_stack(&field, levels, LM_F64));
    LM_AUTO lm_mat C = lm_eval(known_stack(&rates, levels, LM_F64));
    LM_AUTO lm_mat G = lm_new_stack(LM_F64, n, n, levels);
    while (wants_call(run)) {
        const stencil f = stencil_of(F);
        lm_expr laplacian = lm_sub(lm_mul(4, f.centre), neighbours(f));
        lm_expr down = flux(laplacian, f.centre, 1, 0), across = flux(laplacian, f.centre, 0, 1);
        lm_expr outflow =
            lm_add(lm_sub(lm_block(down, 1, 0, n, n), lm_block(down, 0, 0, n, n)),
                   lm_sub(lm_block(across, 0, 1, n, n), lm_block(across, 0, 0, n, n)));
        lm_assign(G, lm_sub(lm_block(F, 2, 2, n, n), lm_mul(C, outflow)));
    }

    for (int index = 0; index < SAMPLED_LAYERS && !failure(); index++) {
        const int64_t k = sampled_layer(levels, index);
        PLAIN f = plain_of(lm_layer(F, k)), g = plain_of(lm_layer(C, k));
        for (int64_t j = 2; j < n + 2 && !failure(); j++)
            for (int64_t i = 2; i < n + 2; i++) {
                const double outflow = plain_flux(f, i, j, 1, 0) - plain_flux(f, i - 1, j, 1, 0) +
                                       plain_flux(f, i, j, 0, 1) - plain_flux(f, i, j - 1, 0, 1);
                AT(g, i - 2, j - 2) = AT(f, i, j) - AT(g, i - 2, j - 2) * outflow;
            }
        expect_matrix(lm_layer(G, k), g, TOLERANCE);
    }
    set_checksum(run, lm_operand(G));
}

/* ---- Navier-Stokes at density 1, in a square box whose lid slides --------------------------- */

static const double VISCOSITY = 0.1;

static double spacing(int64_t n) { return 2 / (double)(n - 1); }
static double interval(double h) { return 0.025 * h * h; }

static lm_expr d_dx(stencil s, double h) { return lm_mul(0.5 / h, lm_sub(s.east, s.west)); }
static lm_expr d_dy(stencil s, double h) { return lm_mul(0.5 / h, lm_sub(s.north, s.south)); }

/* The rate at which f changes by diffusion, and by upwind advection in the flow (u, v). */
static lm_expr transport(stencil f, stencil u, stencil v, double h)
{
    lm_expr advection = lm_add(lm_mul(u.centre, lm_sub(f.centre, f.west)),
                               lm_mul(v.centre, lm_sub(f.centre, f.south)));
    lm_expr diffusion = lm_sub(neighbours(f), lm_mul(4, f.centre));
    return lm_sub(lm_mul(VISCOSITY / (h * h), diffusion), lm_mul(1 / h, advection));
}

static void set_walls(lm_mat A, double lid)
{
    lm_assign(lm_row(A, 0), 0);
    lm_assign(lm_col(A, 0), 0);
    lm_assign(lm_col(A, lm_cols(A) - 1), 0);
    lm_assign(lm_row(A, lm_rows(A) - 1), lid);
}

static double plain_dx(plain a, int64_t i, int64_t j)
{
    return (AT(a, i, j + 1) - AT(a, i, j - 1)) / (2 * spacing(a.rows));
}

static double plain_dy(plain a, int64_t i, int64_t j)
{
    return (AT(a, i + 1, j) - AT(a, i - 1, j)) / (2 * spacing(a.rows));
}

static double plain_transport(plain f, plain u, plain v, int64_t i, int64_t j)
{
    const double h = spacing(f.rows), here = AT(f, i, j);
    return VISCOSITY * (around(f, i, j) - 4 * here) / (h * h) -
           (AT(u, i, j) * (here - AT(f, i, j - 1)) + AT(v, i, j) * (here - AT(f, i - 1, j))) / h;
}

static void relax_plain_pressure(plain p, plain old, plain source)
{
    const int64_t n = p.rows;
    combine(1, p, 0, old);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n - 1;
             i++) { /* a wall repeats its neighbour, and the lid stays 0 */
            const int64_t y = i ? i : 1, x = j == 0 ? 1 : j == n - 1 ? n - 2 : j;
            AT(p, i, j) = 0.25 * (around(old, y, x) - AT(source, y, x));
        }
}

static void advance_plain_flow(plain u, plain v, plain p, int64_t sweeps)
{
    const int64_t n = u.rows;
    const double h = spacing(n), dt = interval(h);
    PLAIN source = plain_zeros(n, n), du = plain_zeros(n, n), dv = plain_zeros(n, n);
    PLAIN old = plain_zeros(n, n);
    if (failure())
        return;
    for (int64_t j = 1; j < n - 1; j++)
        for (int64_t i = 1; i < n - 1; i++) {
            const double ux = plain_dx(u, i, j), vy = plain_dy(v, i, j);
            const double shear = plain_dy(u, i, j) * plain_dx(v, i, j);
            AT(source, i, j) = h * h * ((ux + vy) / dt - ux * ux - 2 * shear - vy * vy);
        }
    for (int64_t sweep = 0; sweep < sweeps; sweep++)
        relax_plain_pressure(p, old, source);
    for (int64_t j = 1; j < n - 1; j++)
        for (int64_t i = 1; i < n - 1; i++) {
            AT(du, i, j) = plain_transport(u, u, v, i, j) - plain_dx(p, i, j);
            AT(dv, i, j) = plain_transport(v, u, v, i, j) - plain_dy(p, i, j);
        }
    combine(dt, du, 1, u);
    combine(dt, dv, 1, v);
    for (int64_t j = 0; j < n; j++)
        AT(u, n - 1, j) = 1;
}

static void cavity_flow(job *run)
{
    const int64_t n = run->numbers[0], steps = run->numbers[1], sweeps = run->numbers[2];
    const double h = spacing(n), dt = interval(h);
    LM_AUTO lm_mat U = lm_new(LM_F64, n, n), V = lm_new(LM_F64, n, n), P = lm_new(LM_F64, n, n);
    LM_AUTO lm_mat U0 = lm_new(LM_F64, n, n), V0 = lm_new(LM_F64, n, n);
    LM_AUTO lm_mat source = lm_new(LM_F64, n - 2, n - 2);
    const stencil u = stencil_of(U0), v = stencil_of(V0), p = stencil_of(P);
    while (wants_call(run)) {
        lm_assign(U, 0);
        lm_assign(V, 0);
        lm_assign(P, 0);
        for (int64_t step = 0; step < steps; step++) {
            lm_assign(U0, U);
            lm_assign(V0, V);
            lm_expr ux = d_dx(u, h), vy = d_dy(v, h), shear = lm_mul(d_dy(u, h), d_dx(v, h));
            lm_expr strain = lm_add(lm_square(ux), lm_mul(2, shear), lm_square(vy));
            lm_assign(source, lm_mul(h * h, lm_sub(lm_mul(1 / dt, lm_add(ux, vy)), strain)));
            for (int64_t sweep = 0; sweep < sweeps; sweep++) {
                lm_assign(p.centre, lm_mul(0.25, lm_sub(neighbours(p), source)));
                lm_assign(lm_col(P, n - 1), lm_col(P, n - 2));
                lm_assign(lm_row(P, 0), lm_row(P, 1));
                lm_assign(lm_col(P, 0), lm_col(P, 1));
                lm_assign(lm_row(P, n - 1), 0);
            }
            lm_expr du = lm_sub(transport(u, u, v, h), d_dx(p, h));
            lm_add_assign(stencil_of(U).centre, lm_mul(dt, du));
            lm_expr dv = lm_sub(transport(v, u, v, h), d_dy(p, h));
            lm_add_assign(stencil_of(V).centre, lm_mul(dt, dv));
            set_walls(U, 1);
            set_walls(V, 0);
        }
    }

    PLAIN wanted_u = plain_zeros(n, n), wanted_v = plain_zeros(n, n), wanted_p = plain_zeros(n, n);
    for (int64_t step = 0; step < steps && !failure(); step++)
        advance_plain_flow(wanted_u, wanted_v, wanted_p, sweeps);
    expect_matrix(U, wanted_u, TOLERANCE);
    expect_matrix(V, wanted_v, TOLERANCE);
    expect_matrix(P, wanted_p, TOLERANCE);
    set_checksum(run, lm_operand(P));
}

const workload stencil_workloads[] = {
    KERNEL("jacobi_1d_N_tT", "T times two averages over three neighbours on a line", jacobi_1d),
    KERNEL("jacobi_2d_N_tT", "the same over five in a square", jacobi_2d),
    KERNEL("heat_3d_N_tT", "the same over seven in a cube", heat_3d),
    KERNEL("fdtd_2d_MxN_tT", "T steps of Maxwell's equations in a plane", fdtd_2d),
    KERNEL("hdiff_N_lL", "limited diffusion of the fourth order in each of L levels", hdiff),
    KERNEL("cavity_flow_N_tT_sS", "T steps of Navier-Stokes, with S sweeps for the pressure",
           cavity_flow),
    {0},
};
