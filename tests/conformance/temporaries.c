/* Temporaries share memory by lifetime. */
#include "tests/conformance/support/suite.h"

enum { SIDE = 512 };

static void assert_few_temporaries(int most)
{
    const lm_stats stats = lm_get_stats();
    assert_in_range(stats.peak_bytes, 0, (uint64_t)(most * SIDE * SIDE * size_of(precision)));
}

static void run(bool is_recorded, lm_status status)
{
    assert_ok(status);
    if (is_recorded)
        assert_ok(lm_replay(end_recording()));
}

TEST_IN(LM_F32, a_long_program_needs_a_few)
{
    const lm_mat x = EVAL(lm_cast(lm_row_index(SIDE, SIDE), precision));
    lm_reset_stats();
    assert_ok(lm_record_begin());
    for (int k = 0; k < 201; k++)
        assert_ok(lm_assign(x, lm_add(lm_transpose(x), 1)));
    run(true, LM_OK);
    assert_few_temporaries(1 + 3);
    assert_elements(x, j + 201);
}

TEST_IN(LM_F32, a_long_sum_needs_a_few_however_it_is_bracketed)
{
    enum { TERMS = 64 };
    for (int variant = 0; variant < 6; variant++) { /* to the left, to the right, and in pairs */
        const lm_mat u = filled(SIDE, 2, 1), x = zeros(SIDE, SIDE);
        lm_expr terms[TERMS];
        set_context("variant %d", variant);
        for (int t = 0; t < TERMS; t++)
            terms[t] = lm_abs(lm_matmul(u, lm_transpose(u)));
        for (int t = 1; t < TERMS; t++) {
            const int last = TERMS - t, partner = variant % 3 < 2 ? 0 : last & (last - 1);
            terms[partner] = variant % 3 ? lm_add(terms[last], terms[partner])
                                         : lm_add(terms[partner], terms[last]);
        }
        lm_reset_stats();
        assert_ok(variant < 3 ? LM_OK : lm_record_begin());
        run(variant >= 3, lm_assign(x, terms[0]));
        assert_few_temporaries(1 + (variant % 3 < 2 ? 8 : 13));
        assert_filled(x, 2 * TERMS);
        release_kept();
    }
}

/* Otherwise each sum would compute the whole chain before it. */
TEST_IN(LM_F32, a_chain_of_reductions_is_stored_now_and_then)
{
    const lm_mat x = filled(SIDE, SIDE, 3);
    lm_expr chain = lm_operand(x);
    for (int step = 0; step < 30; step++)
        chain = lm_div(chain, lm_rowwise_sum(chain));
    lm_reset_stats();
    assert_ok(lm_assign(x, chain));
    if (tested_device() == LM_CPU)
        assert_in_range(lm_get_stats().kernels, 30 + 9, 30 + 16);
    assert_few_temporaries(tested_device() == LM_CPU ? 1 + 3 : 1 + 4); /* a GPU fuses more */
    assert_filled(x, 1.0 / SIDE);
}
