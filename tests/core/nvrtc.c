/* Generated kernels compile, and the disk cache never serves the wrong code. No GPU is needed: the
 * statements run on the fake one, which also hands each task to NVRTC. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "matrix/cuda/compiler.h"
#include "matrix/cuda/source.h"
#include "matrix/runtime.h"
#include "tests/fake_gpu.h"
#include "tests/harness.h"

static const lmi_gpu *fake;
static lmi_card card;
static bool files_seen[256];
static unsigned patterns_seen;
static uint64_t opcodes_seen;

static void note_opcodes(const lmi_instruction *code, int length)
{
    for (int c = 0; c < length; c++)
        opcodes_seen |= 1ULL << code[c].op;
}

static lm_status compile_kernel(lmi_launcher *launcher, const lmi_kernel *kernel,
                                const void *arguments)
{
    char *source = lmi_source_of(launcher->task, kernel), *code = NULL;
    size_t size = 0;
    const lm_status status = lmi_compile(source, &code, &size);
    (void)arguments;
    for (int f = 0; f < lmi_kernel_file_count; f++)
        files_seen[f] |= strcmp(strrchr(lmi_kernel_file_names[f], '/') + 1, kernel->file) == 0;
    for (int n = 0; kernel->form && n < kernel->form->input_count; n++)
        patterns_seen |= 1U << kernel->form->patterns[n];
    if (kernel->form)
        note_opcodes(kernel->form->code, kernel->form->length);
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
    LMI_SCALAR_OPS(APPLY)
    return y;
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
    assert_ok(lm_assign(b, lm_sub(a, lm_colwise_logsumexp(a))));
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

/* One factor is aligned and one is not, and the tiles are shared out along k. */
static void run_large_product(void)
{
    enum { SIDE = 512, DEPTH = 2048 };
    lm_mat a = lm_new(LM_F32, SIDE, DEPTH), b = lm_new(LM_F32, DEPTH + 1, SIDE);
    lm_mat c = lm_eval(lm_matmul(a, lm_block(b, 1, 0, DEPTH, SIDE)));
    assert_true(lm_valid(c));
    lm_free(a), lm_free(b), lm_free(c);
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

    aim_at((lmi_card){90, 132, 227 << 10, 2});
    run_maps_and_reductions(LM_F32);
    run_products(LM_F32);
    run_products(LM_F64);
    run_large_product();
    aim_at((lmi_card){75, 40, 64 << 10, 32}); /* the oldest that CUDA 13 knows */
    run_maps_and_reductions(LM_F64); /* these are the same for all cards, so each has one type */
    run_products(LM_F32);
    run_large_product();
    assert_ok(compile_file("verdict.cu"));
    assert_ok(lmi_compiler_open(999)); /* one that is newer than NVRTC */
    assert_ok(compile_file("set_draws.cu"));

    for (int f = 0; f < lmi_kernel_file_count; f++) {
        const char *name = lmi_kernel_file_names[f];
        if (strcmp(strrchr(name, '.'), ".cu") != 0 || strstr(name, "/verdict.cu"))
            continue;
        if (!files_seen[f])
            fail_msg("no statement here reaches %s", name);
        if (!strstr(lmi_kernel_file_texts[f], "await_inputs();"))
            fail_msg("%s does not wait for the kernel before it", name);
    }
    assert_int_equal(patterns_seen, (2U << LMI_TILED) - 1);
    assert_int_equal(opcodes_seen, (2ULL << LMI_OP_SQDIST) - 1);
}

static void a_card_with_slow_f64_leaves_it_to_cublas(void **state)
{
    const lmi_task product = {.kind = LMI_PRODUCT,
                              .out.type = LM_F64,
                              .product = {.m = 64, .n = 64, .k = 64, .lda = 64, .ldb = 64}};
    (void)state;
    assert_true(lmi_card_takes_epilogue((lmi_card){90, 132, 227 << 10, 2}, &product));
    assert_false(lmi_card_takes_epilogue((lmi_card){90, 132, 227 << 10, 64}, &product));
}

static void bad_source_and_old_gpus_are_errors(void **state)
{
    char *code;
    size_t size;
    (void)state;
    assert_int_equal(lmi_compiler_open(20), LM_ERR_DEVICE);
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
        cmocka_unit_test(a_card_with_slow_f64_leaves_it_to_cublas),
        cmocka_unit_test(bad_source_and_old_gpus_are_errors),
        IN_NEW_FOLDER(a_damaged_or_foreign_entry_is_a_miss),
        IN_NEW_FOLDER(processes_can_share_the_folder),
        IN_NEW_FOLDER(each_gpu_has_its_own_entry_and_none_is_needed),
    };
    return HARNESS_RUN_ONCE(tests);
}
