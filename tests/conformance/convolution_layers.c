/* lm_conv and its two gradients, at the sizes of networks' layers. */
#include "tests/conformance/support/convolutions.h"

TEST(layers_of_small_nets)
{
    const problem layers[] = {{{32, 32, 1, true}, square_window(5, 1, 0), 6, 9},
                              {{14, 14, 6, true}, square_window(5, 1, 0), 16, 21},
                              {{5, 5, 16, true}, square_window(5, 1, 0), 120, 70},
                              {{13, 13, 6, true}, square_window(5, 2, 0), 50, 7},
                              {{29, 29, 1, true}, square_window(5, 2, 0), 6, 1},
                              {{5, 6, 3, true}, square_window(5, 1, 0), 7, 70}};
    check_problems(layers, COUNT(layers));
}

TEST(many_channels_and_filters)
{
    const problem layers[] = {{{8, 8, 64, true}, square_window(3, 1, 1), 64, 3},
                              {{5, 7, 37, true}, square_window(3, 1, 1), 67, 5},
                              {{3, 2, 270, false}, square_window(1, 1, 0), 263, 4},
                              {{6, 5, 66, true}, square_window(3, 2, 1), 35, 3}};
    check_problems(layers, COUNT(layers));
}

static void assert_close(lm_expr got, lm_mat wanted, double epsilons)
{
    const double error = lm_value(lm_norm(lm_sub(got, wanted))) / lm_value(lm_norm(wanted));
    assert_near(error, 0, epsilons * epsilon_of(precision));
}

TEST(fractions_keep_their_digits)
{
    const problem p = {{8, 8, 64, true}, square_window(3, 1, 1), 64, 3};
    const lm_mat x = with_range(sample(4096, 3), 0, 1).m, f = sample(576, 64).m;
    const solved s = solve(p, x, f, sample(4096, 3).m);
    assert_close(lm_conv(s.x, s.f, p.in, p.w), s.maps, 16);
    assert_close(lm_conv_grad_images(s.d, s.f, p.in, p.w), s.grad_images, 16);
    assert_close(lm_conv_grad_filters(s.d, s.x, p.in, p.w), s.grad_filters, 16);
}

/* The patches would take 25 times the images' memory. */
TEST_IN(LM_F32, patches_are_never_stored)
{
    const lm_image_layout in = {64, 64, 2, true};
    const lm_sliding_window w = square_window(5, 1, 2);
    const lm_mat x = filled(8192, 64, 1), y = filled(8192, 64, 0), f = filled(50, 2, 1);
    lm_reset_stats();
    const uint64_t before = lm_get_stats().bytes_in_use;
    assert_ok(lm_assign(y, lm_conv(x, f, in, w)));
    assert_ok(lm_assign(f, lm_conv_grad_filters(x, x, in, w)));
    assert_in_range(lm_get_stats().peak_bytes - before, 0, 2 * MIB);
    assert_exactly(lm_value(lm_max(y)), 50);
    assert_exactly(lm_get(f, 12, 1), 64 * 64 * 64);
}
