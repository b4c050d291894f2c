/* The examples, as they stand, move nothing over the bus but their data and the numbers that they
 * read. Each loops ten times or more, so a transfer in a loop cannot hide. */
#include "tests/harness.h"

static uint64_t values_read;
static void count_read(void) { values_read++; }
#undef lm_value
#define lm_value(x) (count_read(), lm_value(lm_operand(x)))
#define lm_get(m, row, col) (count_read(), lm_get(m, row, col))

/* NOLINTBEGIN(bugprone-suspicious-include) */
#define main conjugate_gradients
#include "examples/conjugate_gradients.c"
#undef main
#define main heat
#include "examples/heat.c"
#undef main
#define main kmeans
#include "examples/kmeans.c"
#undef main
/* NOLINTEND(bugprone-suspicious-include) */

/* `given` matrices are written out in the source, and `printed` ones are read whole. */
static void check_transfers(int (*example)(void), uint64_t given, uint64_t printed)
{
    lm_reset_stats();
    values_read = 0;
    assert_int_equal(example(), 0);
    const lm_stats stats = lm_get_stats();
    const bool on_gpu = lm_get_device() == LM_GPU;
    assert_int_equal(stats.uploads, on_gpu ? given : 0);
    assert_int_equal(stats.downloads, on_gpu ? values_read + printed : 0);
    assert_in_range(stats.download_bytes, 0, sizeof(double) * values_read + 64 * printed);
}

static void conjugate_gradients_reads_a_number_a_step(void **state)
{
    (void)state;
    check_transfers(conjugate_gradients, 0, 0);
}

static void heat_reads_one_number(void **state)
{
    (void)state;
    check_transfers(heat, 0, 0);
    assert_int_equal(values_read, 1);
}

static void kmeans_reads_only_its_results(void **state)
{
    (void)state;
    check_transfers(kmeans, 2, 1);
    assert_int_equal(values_read, 2);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conjugate_gradients_reads_a_number_a_step),
        cmocka_unit_test(heat_reads_one_number),
        cmocka_unit_test(kmeans_reads_only_its_results),
    };
    return HARNESS_RUN(argv, tests);
}
