/* Products of N x N matrices, and a solve with N right sides. */
#include "../workload.h"

static void prepare(job *run, lm_type type)
{
    int64_t n = run->numbers[0];
    run->a = random_square(run, type);
    run->b = random_square(run, type);
    run->c = lm_new(type, n, n);
    run->work = 2 * (double)n * (double)n * (double)n;
}

static void prepare_f32(job *run) { prepare(run, LM_F32); }
static void prepare_f64(job *run) { prepare(run, LM_F64); }
static void prepare_bf16(job *run) { prepare(run, LM_BF16); }

static void prepare_tf32(job *run)
{
    lm_set_matmul_mode(LM_MATMUL_TF32);
    prepare(run, LM_F32);
}

static void prepare_sgemm(job *run)
{
    lm_set_matmul_mode(LM_MATMUL_SGEMM);
    prepare(run, LM_F32);
}

static void restore_mode(job *run)
{
    (void)run;
    lm_set_matmul_mode(LM_MATMUL_DEFAULT);
}

static void gemm(job *run) { lm_assign(run->c, lm_matmul(run->a, run->b)); }
static void muladd(job *run) { lm_assign(run->c, lm_add(lm_matmul(run->a, run->b), run->c)); }

static void verify_gemm(job *run) { check_gemm(outcome_of(run)); }
static void verify_bf16(job *run) { check_gemm_bf16(outcome_of(run)); }

static void verify_tf32(job *run)
{
    outcome result = outcome_of(run);
    if (lm_get_device() == LM_GPU)
        result.epsilon = tf32_epsilon(run->numbers[0]);
    check_gemm(result);
}

static void verify_muladd(job *run)
{
    lm_assign(run->c, run->b);
    muladd(run);
    check_muladd(outcome_of(run));
}

static double error_in(lm_matmul_mode mode, const job *run, lm_mat exact)
{
    lm_set_matmul_mode(mode);
    lm_assign(run->c, lm_matmul(run->a, run->b));
    return lm_value(lm_norm(lm_sub(lm_cast(run->c, LM_F64), exact)));
}

static void compare_errors(job *run)
{
    const lm_mat exact = lm_eval(lm_matmul(lm_cast(run->a, LM_F64), lm_cast(run->b, LM_F64)));
    const double plain = error_in(LM_MATMUL_SGEMM, run, exact);
    run->value = error_in(LM_MATMUL_DEFAULT, run, exact) / plain;
    lm_free(exact);
    verify_gemm(run);
    if (run->value > 4)
        note_failure("the error is %.3g times SGEMM's", run->value);
}

static void prepare_signed(job *run)
{
    prepare_f32(run);
    run->unit = "times SGEMM's";
}

static void prepare_positive(job *run)
{
    prepare_signed(run);
    lm_assign(run->a, lm_abs(run->a));
    lm_assign(run->b, lm_abs(run->b));
}

static void prepare_solve(job *run)
{
    const int64_t n = run->numbers[0];
    run->b = random_square(run, LM_F32);
    run->a = lm_eval(lm_add(lm_gram(run->b), lm_identity(n)));
    run->c = lm_new(LM_F32, n, n);
    run->work = (2.0 / 3 + 2) * (double)n * (double)n * (double)n; /* LU, then two triangles */
}

static void solve(job *run) { lm_assign(run->c, lm_solve(run->a, run->b)); }
static void verify_solve(job *run) { check_solve(outcome_of(run)); }

const workload product_workloads[] = {
    {"gemm_f32_N", "C = A B", F32_LIMIT, prepare_f32, gemm, verify_gemm, NULL},
    {"gemm_error_signed_N", "the error of gemm_f32_N against f64, over SGEMM's", NO_LIMIT,
     prepare_signed, NULL, compare_errors, NULL},
    {"gemm_error_positive_N", "the same with positive entries", NO_LIMIT, prepare_positive, NULL,
     compare_errors, NULL},
    {"gemm_tf32_N", "C = A B with TF32 allowed; the CPU runs f32", TF32_LIMIT, prepare_tf32, gemm,
     verify_tf32, restore_mode},
    {"gemm_sgemm_N", "C = A B without tensor cores", SGEMM_LIMIT, prepare_sgemm, gemm, verify_gemm,
     restore_mode},
    {"gemm_bf16_N", "C = A B, all three in bf16", BF16_LIMIT, prepare_bf16, gemm, verify_bf16,
     NULL},
    {"gemm_f64_N", "C = A B in f64", F64_LIMIT, prepare_f64, gemm, verify_gemm, NULL},
    {"muladd_N", "C = A B + C; at N = 4, the cost of a statement", F32_LIMIT, prepare_f32, muladd,
     verify_muladd, NULL},
    {"solve_N", "the X of (B' B + I) X = B, by lm_solve", F32_LIMIT, prepare_solve, solve,
     verify_solve, NULL},
    {0},
};
