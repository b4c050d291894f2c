/* Maps and reductions of N x N f32 matrices, each one statement. Work is bytes read and written. */
#include "../workload.h"

static void prepare(job *run, int operands, int64_t rows, int64_t cols)
{
    double n = (double)run->numbers[0];
    run->a = random_square(run, LM_F32);
    if (operands == 2)
        run->b = random_square(run, LM_F32);
    run->c = lm_new(LM_F32, rows, cols);
    run->work = sizeof(float) * (operands * n * n + (double)rows * (double)cols);
}

static void prepare_map(job *run) { prepare(run, 2, run->numbers[0], run->numbers[0]); }
static void prepare_copy(job *run) { prepare(run, 1, run->numbers[0], run->numbers[0]); }
static void prepare_sqerr(job *run) { prepare(run, 2, 1, 1); }
static void prepare_colsum(job *run) { prepare(run, 1, 1, run->numbers[0]); }
static void prepare_rowsum(job *run) { prepare(run, 1, run->numbers[0], 1); }

static void prepare_block(job *run)
{
    int64_t side = block_side(run->numbers[0]);
    prepare(run, 2, side, side);
    run->work = sizeof(float) * 3 * (double)side * (double)side;
}

static void chain(job *run)
{
    lm_mat a = run->a, b = run->b;
    lm_expr damped = lm_mul(lm_tanh(lm_add(lm_mul(0.5, a), b)), lm_exp(lm_neg(lm_abs(a))));
    lm_assign(run->c, lm_add(damped, lm_mul(b, b)));
}

static void copy(job *run) { lm_assign(run->c, run->a); }
static void sqerr(job *run) { lm_assign(run->c, lm_sum(lm_square(lm_sub(run->a, run->b)))); }
static void colsum(job *run) { lm_assign(run->c, lm_colwise_sum(run->a)); }
static void rowsum(job *run) { lm_assign(run->c, lm_rowwise_sum(run->a)); }
static void addt(job *run) { lm_assign(run->c, lm_add(run->a, lm_transpose(run->b))); }

static void block(job *run)
{
    int64_t side = lm_rows(run->c);
    lm_assign(run->c, lm_add(lm_block(run->a, BLOCK_A_ROW, BLOCK_A_COL, side, side),
                             lm_block(run->b, BLOCK_B_ROW, BLOCK_B_COL, side, side)));
}

static void verify_chain(job *run) { check_chain(outcome_of(run)); }
static void verify_copy(job *run) { check_copy(outcome_of(run)); }
static void verify_sqerr(job *run) { check_sqerr(outcome_of(run)); }
static void verify_colsum(job *run) { check_colsum(outcome_of(run)); }
static void verify_rowsum(job *run) { check_rowsum(outcome_of(run)); }
static void verify_addt(job *run) { check_addt(outcome_of(run)); }
static void verify_block(job *run) { check_block(outcome_of(run)); }

const workload array_workloads[] = {
    {"chain_N", "C = tanh(A/2 + B) exp(-|A|) + B^2, element by element", MEMORY_LIMIT, prepare_map,
     chain, verify_chain, NULL},
    {"copy_N", "C = A", MEMORY_LIMIT, prepare_copy, copy, verify_copy, NULL},
    {"sqerr_N", "the sum of (A - B)^2", MEMORY_LIMIT, prepare_sqerr, sqerr, verify_sqerr, NULL},
    {"colsum_N", "the sum of each column", MEMORY_LIMIT, prepare_colsum, colsum, verify_colsum,
     NULL},
    {"rowsum_N", "the sum of each row", MEMORY_LIMIT, prepare_rowsum, rowsum, verify_rowsum, NULL},
    {"addt_N", "C = A + B'", MEMORY_LIMIT, prepare_map, addt, verify_addt, NULL},
    {"block_N", "the sum of two blocks at odd offsets", MEMORY_LIMIT, prepare_block, block,
     verify_block, NULL},
    {0},
};
