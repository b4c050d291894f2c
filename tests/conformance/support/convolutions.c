#include "tests/conformance/support/convolutions.h"

static lm_image_layout maps_of(problem p) { return results_of(p.in, p.w, p.filters); }

static lm_image_layout filter_of(problem p)
{
    return (lm_image_layout){p.w.height, p.w.width, p.in.channels / p.w.groups, p.in.planar};
}

solved solve(problem p, lm_mat images, lm_mat filters, lm_mat deltas)
{
    const lm_image_layout out = maps_of(p), filter = filter_of(p);
    const int64_t in_rows = values_in(p.in), out_rows = values_in(out), rows = values_in(filter);
    const int64_t per_group = p.filters / p.w.groups, taps = p.w.height * p.w.width;
    const double *x = values_of(images), *f = values_of(filters), *d = values_of(deltas);
    double *y = scratch(out_rows * p.batch, sizeof *y),
           *dx = scratch(in_rows * p.batch, sizeof *dx);
    double *df = scratch(rows * p.filters, sizeof *df);
    for (int64_t at = 0; at < out.height * out.width; at++) {
        const int64_t first_map = place_in(out, 0, 0, at), per_map = place_in(out, 1, 0, 0);
        for (int64_t term = 0; term < p.in.channels * taps; term++) {
            const int64_t channel = term / taps, group = channel / filter.channels;
            const int64_t pixel = tapped_place(p.in, p.w, channel, at, term % taps);
            const int64_t row = place_in(filter, channel % filter.channels, 0, term % taps);
            for (int64_t n = 0; n < p.batch && pixel >= 0; n++)
                for (int64_t m = group * per_group; m < (group + 1) * per_group; m++) {
                    const int64_t i = pixel + n * in_rows, k = row + m * rows;
                    const int64_t o = first_map + m * per_map + n * out_rows;
                    y[o] += f[k] * x[i];
                    dx[i] += f[k] * d[o];
                    df[k] += x[i] * d[o];
                }
        }
    }
    return (solved){images,
                    filters,
                    deltas,
                    matrix_of(out_rows, p.batch, y),
                    matrix_of(in_rows, p.batch, dx),
                    matrix_of(rows, p.filters, df)};
}

static lm_mat integers(layout how, int64_t rows, int64_t cols)
{
    return with_integers(sample_in(how, rows, cols), -3, 3).m;
}

solved with_data(problem p, layout how)
{
    const lm_mat x = integers(how, values_in(p.in), p.batch);
    const lm_mat f = integers(how, values_in(filter_of(p)), p.filters);
    return solve(p, x, f, integers(how, values_in(maps_of(p)), p.batch));
}

/* What lies around the target must stay. */
static void check_result(layout how, lm_expr result, lm_mat wanted)
{
    const mirror target = sample_in(how, lm_rows(wanted), lm_cols(wanted));
    const double *values = values_of(wanted);
    assert_ok(lm_assign(target.m, result));
    for (int64_t j = 0; j < target.cols; j++)
        for (int64_t i = 0; i < target.rows; i++)
            *element_of(target, i, j) = (estimate){values[i + j * target.rows], 0};
    assert_mirrored(target);
}

void check_problem(problem p, layout given, layout target)
{
    const solved s = with_data(p, given);
    check_result(target, lm_conv(s.x, s.f, p.in, p.w), s.maps);
    check_result(target, lm_conv_grad_images(s.d, s.f, p.in, p.w), s.grad_images);
    check_result(target, lm_conv_grad_filters(s.d, s.x, p.in, p.w), s.grad_filters);
    release_kept();
}

/* A real GPU may compile kernels for each shape, so in f64 it takes only a few. */
void check_problems(const problem *problems, int count)
{
    for (int k = 0; k < count; k++) {
        set_context("problem %d", k);
        if (precision == LM_F32 || !on_real_gpu() || k == 3)
            check_problem(problems[k], WHOLE, WHOLE);
    }
}
