/* Matrices past 2^31 bytes and 2^31 elements. They take 9 GiB, so they need LAZYMAT_TEST_HUGE=1. */
#include "tests/conformance/support/philox.h"
#include "tests/conformance/support/suite.h"

static void skip_unless_asked(void)
{
    const char *asked = getenv("LAZYMAT_TEST_HUGE");
    if (!asked || strcmp(asked, "1") != 0)
        skip();
    assert_ok(lm_release_memory());
}

TEST_IN(LM_F32, more_than_two_to_the_31_elements)
{
    skip_unless_asked();
    const int64_t rows = 65536, cols = 32769, count = rows * cols;
    const lm_mat a = filled(rows, cols, 0);
    assert_int_equal(lm_rows(a) * lm_cols(a), 2147549184);
    assert_ok(lm_set(a, rows - 1, cols - 1, 1));
    assert_exactly(lm_value(lm_sum(a)), 1);
    assert_exactly(lm_value(lm_colwise_argmax(lm_reshape(a, count, 1))), 2147549183);
    assert_elements(EVAL(lm_rowwise_argmax(a)), i == rows - 1 ? cols - 1 : 0);
    assert_ok(lm_add_assign(a, 1));
    assert_exactly(lm_get(a, rows - 1, cols - 1), 2);
    assert_elements(EVAL(lm_colwise_sum(a)), rows + (j == cols - 1));
    assert_elements(EVAL(lm_take_cols(a, cols - 1)), 1 + (i == rows - 1));

    /* Views that start past 2^31, and that step over it, backwards too. */
    const lm_mat corner = lm_block(a, rows - 3, cols - 1, 3, 1);
    const lm_mat ends = lm_slice(a, rows - 1, cols - 1, 2, 2, 1 - rows, 1 - cols);
    assert_ok(lm_mul_assign(corner, MATRIX(3, 1, 3, 4, 5)));
    assert_matrix(corner, 3, 4, 10);
    assert_ok(lm_add_assign(ends, lm_transpose(MATRIX(2, 2, 10, 30, 20, 40))));
    assert_matrix(EVAL(ends), 20, 21, 31, 41);
    assert_exactly(lm_value(lm_sum(lm_row(a, rows - 1))), (double)cols - 2 + 20 + 21);
    assert_exactly(lm_value(lm_max(lm_transpose(lm_block(a, 1, 1, rows - 1, cols - 1)))), 20);

    assert_ok(lm_assign(a, lm_uniform(kept_rng(1), rows, cols)));
    assert_elements(lm_col(a, cols - 1), expected_uniform(LM_F32, 1, 0, count - rows + i));
}

TEST_IN(LM_F32, more_than_two_to_the_31_bytes)
{
    skip_unless_asked();
    const lm_mat a = zeros(32768, 16385);
    assert_ok(lm_set(a, 32767, 16384, 9));
    const lm_mat turned = EVAL(lm_transpose(a));
    assert_exactly(lm_get(turned, 16384, 32767), 9);
    assert_exactly(lm_value(lm_sum(turned)), 9);
    assert_ok(lm_free(a));

    /* On a GPU, down to the host and up again. */
    lm_mapping lent;
    assert_ok(lm_map(turned, LM_CPU, LM_READ_WRITE, &lent));
    ((float *)lent.data)[16384 * lent.row_stride + 32767 * lent.col_stride] += 1;
    assert_ok(lm_unmap(turned));
    assert_exactly(lm_value(lm_sum(turned)), 10);
}
