/* Generated kernels compile, and the disk cache never serves the wrong code. No GPU is needed: the
 * statements run on the fake one, which also hands each task to NVRTC.
 *
 *   LAZYMAT_TEST_ALL_CARDS=1   compiles for every kind of card, in both types; it takes minutes */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "matrix/backend/cuda/compiler.h"
#include "matrix/backend/cuda/source.h"
#include "matrix/base/error.h"
#include "matrix/base/runtime.h"
#include "tests/fake_gpu.h"
#include "tests/harness.h"

static const lmi_gpu *fake;
enum { V100, T4, A100, RTX_3090, RTX_4090, H200, B200, RTX_5090, CARDS };
static const lmi_card cards[CARDS] = {{70, 80, 96 << 10, 2},    {75, 40, 64 << 10, 32},
                                      {80, 108, 163 << 10, 2},  {86, 82, 99 << 10, 64},
                                      {89, 128, 99 << 10, 64},  {90, 132, 227 << 10, 2},
                                      {100, 148, 227 << 10, 2}, {120, 170, 99 << 10, 64}};

static lmi_card card;
static bool files_seen[256];
static unsigned patterns_seen;
static bool opcodes_seen[LMI_OPCODES];

static void note_opcodes(const lmi_instruction *code, int length)
{
    for (int c = 0; c < length; c++)
        opcodes_seen[code[c].op] = true;
}

/* The limits of every card that lazymat takes. */
static lm_status check_launch(lmi_launcher *launcher, const lmi_kernel *k, const void *arguments)
{
    uint64_t threads = 1;
    (void)arguments;
    for (int axis = 0; axis < 3; axis++) {
        assert_in_range(k->grid[axis], 0, axis ? 65535 : INT32_MAX);
        threads *= k->block[axis] ? k->block[axis] : 1;
    }
    assert_in_range(threads, 1, 1024);
    assert_in_range(k->shared_bytes, 0, launcher->card.shared_bytes);
    return LM_OK;
}

static lm_status compile_kernel(lmi_launcher *launcher, const lmi_kernel *kernel,
                                const void *arguments)
{
    char *source = lmi_source_of(launcher->task, kernel), *code = NULL;
    size_t size = 0;
    const lm_status status = lmi_compile(source, &code, &size);
    check_launch(launcher, kernel, arguments);
    for (int f = 0; f < lmi_kernel_file_count; f++)
        files_seen[f] |= strcmp(strrchr(lmi_kernel_file_names[f], '/') + 1, kernel->file) == 0;
    for (int n = 0; kernel->variant && n < kernel->variant->input_count; n++)
        patterns_seen |= 1U << kernel->variant->patterns[n];
    if (kernel->variant)
        note_opcodes(kernel->variant->code, kernel->variant->length);
    note_opcodes(launcher->task->epilogue.code, launcher->task->epilogue.length);
    free(source);
    free(code);
    return status;
}

static lm_status compile_file(const char *file)
{
    return compile_kernel(&(lmi_launcher){.task = &(lmi_task){0}}, &(lmi_kernel){.file = file},
                          NULL);
}

static bool takes_epilogue(const lmi_task *task) { return lmi_card_takes_epilogue(card, task); }

static lm_status compile_and_prepare(const lmi_task *tasks, int count)
{
    for (int t = 0; t < count; t++) {
        lmi_launcher launcher = {.task = &tasks[t], .card = card, .visit = compile_kernel};
        lmi_offer(&launcher);
        if (launcher.status)
            return launcher.status;
    }
    return fake->prepare(tasks, count);
}

static void aim_at(lmi_card chosen)
{
    card = chosen;
    assert_ok(lmi_compiler_open(card.capability));
}

static lm_expr every_scalar_op(lm_mat a)
{
    const lm_expr x = lm_operand(a);
    lm_expr y = x;
#define ARGUMENTS_1 y
#define ARGUMENTS_2 y, x
#define ARGUMENTS_3 y, x, y
#define APPLY(NAME, name, operands, formula) y = (lm_##name)(ARGUMENTS_##operands);
    if (lmi_is_integer(lm_type_of(a))) {
        LMI_INTEGER_OPS(APPLY)
    } else {
        LMI_REAL_OPS(APPLY)
    }
    return y;
}

static void run_stencil(lm_type type)
{
    LM_AUTO lm_mat a = lm_new(type, 68, 68);
    assert_ok(lm_record_begin());
    assert_ok(lm_add_assign(lm_block(a, 1, 1, 66, 66), lm_block(a, 0, 1, 66, 66)));
    assert_ok(lm_assign(lm_row(a, 0), lm_row(a, 1)));
    assert_ok(lm_assign(lm_col(a, 0), 1));
    lm_program *program = lm_record_end();
    assert_ok(lm_replay(program));
    lm_program_free(program);
}

static void run_maps_and_reductions(lm_type type)
{
    lm_rng *rng = lm_rng_new(1);
    lm_mat a = lm_new(type, 68, 68), b = lm_new(type, 68, 68), v = lm_new(type, 68, 1);
    const lm_type other = type == LM_F32 ? LM_F64 : LM_F32;
    assert_ok(lm_assign(b, every_scalar_op(a)));
    assert_ok(
        lm_assign(b, lm_add(lm_add(lm_transpose(a), lm_transpose(v)), lm_normal(rng, 68, 68))));
    assert_ok(
        lm_assign(lm_block(b, 1, 1, 67, 67),
                  lm_add(lm_identity(67), lm_cast(lm_cast(lm_permutation(rng, 67), other), type))));
    assert_ok(lm_assign(b, lm_add(lm_sqdist(a, a), lm_take_cols(a, v))));
    assert_ok(lm_assign(lm_row(v, 0), lm_sqdist(lm_block(a, 0, 0, 2, 1), lm_block(a, 0, 1, 2, 1))));
    assert_ok(lm_assign(v, lm_rowwise_argmax(lm_reshape(lm_block(a, 0, 0, 34, 68), 68, 34))));
    const lm_sliding_window window = {.height = 2, .width = 17};
    const lm_image_layout layout = {2, 17, 2, false};
    const lm_mat pooled = lm_block(a, 0, 0, 2, 68), places = lm_block(a, 0, 0, 34, 1);
    assert_ok(
        lm_assign(b, lm_add(lm_add(lm_patches(a, layout, window), lm_per_channel(pooled, layout)),
                            lm_resample(a, places, places, layout, LM_PAD_ZERO))));
    assert_ok(lm_assign(b, lm_add(lm_max_pool_grad(lm_add(lm_max_pool(a, layout, window),
                                                          lm_mean_pool(a, layout, window)),
                                                   a, layout, window),
                                  lm_mean_pool_grad(pooled, layout, window))));
    assert_ok(lm_assign(v, lm_sqrt(lm_rowwise_sum(lm_mul(a, lm_per_channel(pooled, layout))))));
    assert_ok(lm_assign(lm_block(b, 0, 0, 64, 68), lm_block(a, 1, 0, 64, 68)));
    assert_ok(lm_assign(b, lm_div(a, lm_colwise_logsumexp(a))));
    assert_ok(lm_assign(v, lm_rowwise_logsumexp(lm_broadcast(v, 68, 5000))));
    assert_ok(lm_assign(lm_row(v, 0), lm_norm(a)));
    assert_ok(lm_assign(b, lm_sum_cols_by(a, lm_col(a, 0), 68)));
    lm_free(a), lm_free(b), lm_free(v), lm_rng_free(rng);
}

static void run_products(lm_type type)
{
    lm_mat a = lm_new(type, 68, 68), b = lm_new(type, 68, 68), v = lm_new(type, 68, 1);
    const lm_image_layout layout = {2, 17, 2, false};
    const lm_sliding_window across = {1, 3, .pad_left = 2, .padding = LM_PAD_MIRROR};
    assert_ok(lm_assign(v, lm_conv(lm_col(a, 0), lm_block(a, 0, 0, 6, 2), layout, across)));
    assert_ok(lm_assign(lm_block(b, 0, 0, 6, 2), lm_conv_grad_filters(a, a, layout, across)));
    const lm_expr unaligned = lm_matmul(lm_block(a, 0, 0, 68, 67), lm_block(a, 1, 0, 67, 68));
    assert_ok(lm_assign(b, lm_tanh(lm_sub(lm_matmul(a, a), unaligned))));
    lm_free(a), lm_free(b), lm_free(v);
}

static void run_integers(lm_type type)
{
    lm_mat a = lm_eval(lm_cast(lm_ones(68, 68), type)), b = lm_new(type, 68, 68);
    lm_mat reals = lm_new(LM_F32, 68, 68), sums = lm_new(LM_I64, 68, 1);
    const lm_status status = lm_assign(b, every_scalar_op(a));
    assert_true(!status || status == LM_ERR_ZERO_DIVISOR);
    lm_sync();
    assert_ok(lm_assign(b, lm_add(lm_matmul(a, a), lm_cast(reals, type))));
    assert_ok(lm_assign(sums, lm_cast(lm_rowwise_sum(a), LM_I64)));
    assert_ok(lm_assign(b, lm_sub(a, lm_colwise_max(a))));
    assert_ok(lm_assign(sums, lm_rowwise_argmin(a)));
    assert_ok(lm_assign(reals, lm_take_cols(reals, lm_col(a, 0))));
    assert_ok(lm_assign(b, lm_sum_cols_by(a, lm_col(a, 0), 68)));
    lm_free(a), lm_free(b), lm_free(reals), lm_free(sums);
}

static void run_halves(lm_type type)
{
    lm_mat a = lm_new(type, 68, 68), b = lm_new(type, 68, 68);
    assert_ok(lm_assign(b, lm_add(lm_tanh(a), lm_transpose(a))));
    assert_ok(lm_assign(b, lm_sub(a, lm_colwise_mean(a))));
    assert_ok(lm_assign(b, lm_take_cols(a, lm_col(a, 0))));
    assert_ok(lm_assign(b, lm_tanh(lm_matmul(a, a))));
    lm_free(a), lm_free(b);
}

static void run_stacks(lm_type type, int n)
{
    lm_mat whole = lm_new(type, 3 * n, 2 * n), a = lm_new_stack(type, n, n, 6);
    lm_mat b = lm_new_stack(type, n, n, 6), column = lm_new_stack(type, n, 1, 6);
    assert_ok(lm_assign(a, lm_add(lm_tiles(whole, n, n), lm_identity(n))));
    assert_ok(lm_assign(b, lm_sub(lm_transpose(a), lm_colwise_sum(lm_tiles(whole, n, n)))));
    assert_ok(lm_assign(column, lm_rowwise_max(lm_pow(a, -1.5))));
    assert_ok(lm_assign(lm_block(whole, 0, 0, n, n), lm_layerwise_sum(a)));
    assert_ok(lm_assign(b, lm_sum_cols_by(a, lm_zeros(n, 1), n)));
    assert_ok(lm_assign(b, lm_matmul(a, a)));
    assert_ok(lm_assign(b, lm_solve(a, b)));
    assert_ok(lm_assign(b, lm_solve_lower(a, b)));
    assert_ok(lm_qr(a, b, LM_NONE));
    assert_ok(lm_eigh(a, column, b));
    assert_ok(lm_svd(a, b, column, LM_NONE));
    assert_ok(lm_cholesky(a));
    assert_ok(lm_lu(a, column));
    lm_free(whole), lm_free(a), lm_free(b), lm_free(column);
}

/* Each size takes other kernels. */
static void run_orderings(lm_type type)
{
    enum { LONG = 140000 };
    const lm_type computed = lmi_computed_type(type);
    lm_mat x = lm_new(computed, LONG, 1), labels = lm_new(LM_I32, 1, 9000);
    lm_mat table = lm_new(type, 5, 2000);
    const lm_mat few = lm_block(labels, 0, 0, 1, 9);
    assert_ok(lm_assign(x, lm_roll(lm_colwise_argsort(x), 1, 0)));
    assert_ok(lm_assign(x, lm_searchsorted(x, lm_colwise_cumsum(x))));
    assert_ok(lm_assign(lm_block(x, 0, 0, 3, 1), lm_colwise_top(lm_block(x, 0, 0, 999, 1), 3)));
    assert_ok(lm_assign(table, lm_colwise_cummax(lm_colwise_sort(table))));
    lm_mat wide = lm_new(computed, 9, 300), tall = lm_new(computed, 300, 9);
    assert_ok(lm_assign(wide, lm_rowwise_cumprod(lm_transpose(tall))));
    assert_ok(lm_assign(tall, lm_colwise_cumsum(lm_transpose(wide))));
    lm_free(wide), lm_free(tall);
    assert_ok(lm_assign(lm_block(table, 0, 0, 1, 7), lm_sum_cols_by(1, labels, 7)));
    assert_ok(lm_add_to_cols(table, few, 1));
    assert_ok(lm_add_to_cols(table, labels, 1));
    lm_free(x), lm_free(labels), lm_free(table);
}

/* With several queries, the keys are shared out. */
static void run_attention(lm_type type, int64_t head, int64_t queries, bool differentiates)
{
    LM_AUTO lm_mat q = lm_new(type, head, queries), k = lm_new(type, head, 512);
    const lm_expr weights = lm_colwise_softmax(lm_matmul(lm_transpose(k), q));
    const lm_expr mixed = lm_matmul(k, lm_cast(weights, type));
    assert_ok(lm_assign(q, differentiates ? lm_grad(lm_sum(mixed), q) : mixed));
}

/* Distances in registers and in tiles, and a matrix times a vector both ways round. */
static void run_pairings(lm_type type)
{
    const lm_type computed = lmi_computed_type(type);
    lm_mat a = lm_new(type, 601, 601), v = lm_new(computed, 601, 1), w = lm_new(computed, 601, 1);
    const lm_mat few = lm_block(a, 0, 0, 3, 601), some = lm_block(a, 0, 0, 601, 9);
    assert_ok(lm_assign(v, lm_matmul(lm_exp(lm_sqdist(few, few)), w)));
    assert_ok(lm_assign(lm_block(a, 0, 9, 9, 9), lm_sqdist(some, some)));
    assert_ok(lm_assign(v, lm_matmul(a, w)));
    assert_ok(lm_assign(w, lm_matmul(lm_transpose(a), v)));
    lm_free(a), lm_free(v), lm_free(w);
}

static void run_narrow_products(lm_type type)
{
    lm_mat a = lm_new(type, 3, 200000), b = lm_new(type, 3, 200000), c = lm_new(type, 3, 3);
    assert_ok(lm_assign(b, lm_matmul(c, a)));
    assert_ok(lm_assign(c, lm_matmul(a, lm_transpose(b))));
    lm_free(a), lm_free(b), lm_free(c);
}

static void run_twin_products(lm_type type)
{
    lm_mat a = lm_new(type, 2600, 2600), x = lm_new(type, 2600, 3);
    const lm_mat given = lm_col(x, 0);
    assert_ok(lm_assign_all(2, (lm_mat[]){lm_col(x, 1), lm_col(x, 2)},
                            (lm_expr[]){lm_matmul(a, given), lm_matmul(lm_transpose(a), given)}));
    lm_free(a), lm_free(x);
}

/* One factor is aligned and one is not, and the tiles are shared out along k. */
static void run_large_product(void)
{
    enum { SIDE = 512, DEPTH = 2048 };
    lm_mat a = lm_new(LM_F32, SIDE, DEPTH), b = lm_new(LM_F32, DEPTH + 1, SIDE);
    lm_mat c = lm_eval(lm_matmul(a, lm_block(b, 1, 0, DEPTH, SIDE)));
    assert_true(lm_valid(c));
    lm_free(a), lm_free(b), lm_free(c);
}

/* As many inputs and numbers as one kernel takes. */
static void run_widest_statement(lm_type type)
{
    lm_mat a = lm_new(type, 8, LMI_MAX_INPUTS);
    lm_expr sum = lm_operand(1);
    for (int n = 0; n < LMI_MAX_INPUTS; n++)
        sum = lm_add(lm_mul(sum, n + 0.5), lm_col(a, n));
    assert_true(lm_value(lm_sum(sum)) > 0);
    lm_free(a);
}

static void run_everything_on(lmi_card chosen)
{
    print_message("compute capability %d.%d\n", chosen.capability / 10, chosen.capability % 10);
    card = chosen;
    if (card.capability < cards[T4].capability && lmi_compiler_open(card.capability)) {
        print_message("    left out: %s\n", lmi_recorded_message());
        return;
    }
    aim_at(chosen);
    for (lm_type type = LM_F32; type <= LM_F64; type++) {
        run_maps_and_reductions(type);
        run_products(type);
        run_pairings(type);
        run_twin_products(type);
        run_narrow_products(type);
        run_widest_statement(type);
        run_stacks(type, 8);
        run_stacks(type, 40);
    }
    run_integers(LM_I32), run_integers(LM_I64);
    run_halves(LM_F16), run_halves(LM_BF16);
    run_pairings(LM_F16);
    for (lm_type type = LM_F32; type <= LM_BF16; type++)
        run_orderings(type);
    for (lm_type type = LM_F32; type <= LM_BF16; type++) {
        if (lmi_is_integer(type))
            continue;
        run_attention(type, 128, 1, false);
        run_attention(type, 128, 130, true);
    }
    run_large_product();
    run_stencil(LM_F64);
    assert_ok(compile_file("factor_checks.cu"));
    assert_ok(compile_file("system.cu"));
    assert_ok(compile_file("set_draws.cu"));
}

static void every_kind_of_kernel_compiles(void **state)
{
    static lmi_gpu compiling;
    (void)state;
    fake_gpu_install();
    compiling = *(fake = lmi_runtime.gpu);
    compiling.takes_epilogue = takes_epilogue;
    compiling.prepare = compile_and_prepare;
    lmi_use_gpu(&compiling);
    assert_ok(lm_set_device(LM_GPU));

    aim_at(cards[H200]);
    run_maps_and_reductions(LM_F32);
    run_products(LM_F32);
    run_products(LM_F64);
    run_large_product();
    run_stencil(LM_F32);
    run_integers(LM_I32);
    run_halves(LM_BF16);
    run_pairings(LM_BF16);
    run_twin_products(LM_F32);
    run_narrow_products(LM_F32);
    run_stacks(LM_F32, 8);
    run_orderings(LM_F32);
    run_attention(LM_F32, 4, 1, false);
    run_attention(LM_BF16, 8, 130, false);
    aim_at(cards[T4]);               /* the oldest that CUDA 13 knows */
    run_maps_and_reductions(LM_F64); /* these are the same for all cards, so each has one type */
    run_products(LM_F32);
    run_large_product();
    run_integers(LM_I64);
    run_halves(LM_F16);
    run_stacks(LM_F64, 40);
    assert_ok(compile_file("factor_checks.cu"));
    assert_ok(compile_file("system.cu"));
    assert_ok(lmi_compiler_open(999)); /* one that is newer than NVRTC */
    assert_ok(compile_file("set_draws.cu"));
    for (int c = 0; c < CARDS && getenv("LAZYMAT_TEST_ALL_CARDS"); c++)
        run_everything_on(cards[c]);

    for (int f = 0; f < lmi_kernel_file_count; f++) {
        const char *name = lmi_kernel_file_names[f];
        if (strcmp(strrchr(name, '.'), ".cu") != 0 || strstr(name, "/factor_checks.cu") ||
            strstr(name, "/system.cu"))
            continue;
        if (!files_seen[f])
            fail_msg("no statement here reaches %s", name);
        if (!strstr(lmi_kernel_file_texts[f], "await_inputs();") &&
            !strstr(lmi_kernel_file_texts[f], "/general.cuh"))
            fail_msg("%s does not wait for the kernel before it", name);
    }
    assert_int_equal(patterns_seen, (2U << LMI_TILED) - 1);
    for (int op = 0; op < LMI_OPCODES; op++)
        if (!opcodes_seen[op])
            fail_msg("no statement here has the instruction %s", lmi_row_of_opcode(op)->name);
}

static void check_task(lmi_card on, lmi_task task)
{
    task.out.type = LM_F64;
    lmi_launcher launcher = {.task = &task, .card = on, .visit = check_launch};
    assert_true(lmi_offer(&launcher));
}

static const lmi_own_kernel own_kernel = {.gpu_file = "searchsorted.cu"};

static void check_formulas(lmi_card on, int64_t rows, int64_t cols)
{
    const lmi_instruction code[] = {{.op = LMI_OP_LOAD, .type = LM_F64},
                                    {.op = LMI_OP_REDUCE, .type = LM_F64}};
    const lmi_input inputs[] = {{.di = 1, .dj = rows}, {.di = cols, .dj = 1}};
    for (int n = 0; n < 2; n++) {
        const lmi_formula f = {rows, cols, code, &inputs[n], .length = 1, .input_count = 1};
        const lmi_formula sum = {rows, cols, code, &inputs[n], .length = 2, .input_count = 1};
        check_task(on, (lmi_task){.kind = LMI_MAP, .formula = f});
        for (lmi_over over = LMI_OVER_I; over <= LMI_OVER_ALL; over++)
            check_task(on, (lmi_task){.kind = LMI_CASCADE, .formula = sum, .over = over});
    }
    check_task(on, (lmi_task){.kind = LMI_GENERAL,
                              .kernel = &own_kernel,
                              .general.out = {.rows = rows, .cols = cols, .count = 1}});
}

static void check_convolutions(lmi_card on, int side, int taps, int channels, int batch)
{
    const lmi_slide_axis axis = {side, taps, 1, 0, 1, side - taps + 1};
    for (lmi_conv_kind kind = LMI_CONV_MAPS; kind <= LMI_CONV_FILTERS; kind++) {
        const lmi_conv_shape shape = {
            kind, {axis, axis, channels, true, false}, channels, 1, batch};
        check_task(on, (lmi_task){.kind = LMI_CONVOLUTION, .convolution.shape = shape});
    }
}

/* small_products.c does the same for products. */
static void the_largest_launches_fit_every_card(void **state)
{
    (void)state;
    for (int c = 0; c < CARDS; c++) {
        for (int bits = 0; bits <= 48; bits += 4)
            check_formulas(cards[c], INT64_C(1) << bits, INT64_C(1) << (48 - bits));
        check_convolutions(cards[c], 46000, 301, 1, 1);
        check_convolutions(cards[c], 2, 1, 1, 500000000);
        check_convolutions(cards[c], 8, 7, 4096, 64);
    }
}

static void a_card_with_slow_f64_leaves_it_to_cublas(void **state)
{
    const lmi_task product = {.kind = LMI_PRODUCT,
                              .out.type = LM_F64,
                              .product = {.m = 64, .n = 64, .k = 64, .lda = 64, .ldb = 64}};
    (void)state;
    assert_true(lmi_card_takes_epilogue(cards[H200], &product));
    assert_false(lmi_card_takes_epilogue((lmi_card){90, 132, 227 << 10, 64}, &product));
}

static void bad_source_and_old_gpus_are_errors(void **state)
{
    char *code;
    size_t size;
    (void)state;
    assert_int_equal(lmi_compiler_open(61), LM_ERR_DEVICE); /* which CUDA 12 itself still knows */
    assert_non_null(strstr(lmi_recorded_message(), "6.1 is too old: lazymat needs 7.0"));
    assert_ok(lmi_compiler_open(90));
    assert_int_equal(lmi_compile("not a kernel", &code, &size), LM_ERR_COMPILE);
}

/* ---- The disk cache ------------------------------------------------------------------------- */

static char folder[64], entry[128];

static int use_new_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "kernel-cache.XXXXXX");
    return !mkdtemp(folder) || setenv("LAZYMAT_CACHE_DIR", folder, 1);
}

/* Counts the folder's files, and leaves the first one's path in `entry`. */
static size_t count_entries(void)
{
    glob_t found = {0};
    snprintf(entry, sizeof entry, "%s/*", folder);
    if (glob(entry, 0, NULL, &found) == 0)
        snprintf(entry, sizeof entry, "%s", found.gl_pathv[0]);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static int remove_folder(void **state)
{
    (void)state;
    while (count_entries())
        unlink(entry);
    return rmdir(folder);
}

static bool holds(const char *key, const char *wanted)
{
    size_t size = 0;
    char *code = lmi_cache_read(key, &size);
    const bool is_right = code && size == strlen(wanted) && memcmp(code, wanted, size) == 0;
    assert_true(is_right || !code);
    free(code);
    return is_right;
}

static void a_damaged_or_foreign_entry_is_a_miss(void **state)
{
    char first[sizeof entry];
    (void)state;
    lmi_cache_write("version 1", "2x + 1", 6);
    assert_true(holds("version 1", "2x + 1"));
    assert_int_equal(count_entries(), 1);

    FILE *file = fopen(entry, "r+b");
    assert_true(file && fseek(file, -1, SEEK_END) == 0 && fputc('2', file) && fclose(file) == 0);
    assert_false(holds("version 1", "2x + 1"));

    lmi_cache_write("version 1", "2x + 1", 6);
    assert_int_equal(truncate(entry, 35), 0);
    assert_false(holds("version 1", "2x + 1"));

    /* The same file name for another key, as after a clash of hashes. */
    memcpy(first, entry, sizeof first);
    unlink(first);
    lmi_cache_write("version 2", "2x - 1", 6);
    assert_int_equal(count_entries(), 1);
    assert_int_equal(rename(entry, first), 0);
    assert_false(holds("version 1", "2x + 1"));
}

static void processes_can_share_the_folder(void **state)
{
    (void)state;
    const pid_t child = fork();
    for (int round = 0; round < 300; round++) {
        lmi_cache_write("key", "2x + 1", 6);
        if (child)
            assert_true(holds("key", "2x + 1"));
    }
    if (!child)
        _exit(0);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(count_entries(), 1);
}

static void each_gpu_has_its_own_entry_and_none_is_needed(void **state)
{
    (void)state;
    for (int round = 0; round < 4; round++) {
        assert_ok(lmi_compiler_open(round % 2 ? 80 : 90));
        assert_ok(compile_file("set_draws.cu"));
    }
    assert_int_equal(count_entries(), 2);
    setenv("LAZYMAT_CACHE_DIR", entry, 1); /* a file, so nothing can be written below it */
    assert_ok(compile_file("set_draws.cu"));
}

int main(void)
{
#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, use_new_folder, remove_folder)
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_kernel_compiles),
        cmocka_unit_test(the_largest_launches_fit_every_card),
        cmocka_unit_test(a_card_with_slow_f64_leaves_it_to_cublas),
        cmocka_unit_test(bad_source_and_old_gpus_are_errors),
        IN_NEW_FOLDER(a_damaged_or_foreign_entry_is_a_miss),
        IN_NEW_FOLDER(processes_can_share_the_folder),
        IN_NEW_FOLDER(each_gpu_has_its_own_entry_and_none_is_needed),
    };
    return HARNESS_RUN_ONCE(tests);
}
