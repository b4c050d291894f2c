#include "tests/faults/sweep.h"

#include <execinfo.h>
#include <fcntl.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "memmgr/buffer.h"
#include "tests/fake_gpu.h"
#include "tests/faults/allocator.h"

enum { MOST_POINTS = 1 << 16, MOST_FRAMES = 48, MOST_HELD = 32, MOST_VALUES = 1 << 16 };
enum { CALL_SLOTS = 1 << 14, MOST_COMPLAINTS = 40, SHORT_RUN = 300, FAKE_STRIDE = 6 };

typedef struct {
    scenario what;
    lm_status fault; /* LM_ERR_MEMORY or LM_ERR_DEVICE */
    long point;      /* where it strikes, from 1; 0 for nowhere */
    bool lasts;
    bool *chosen; /* if not NULL, receives the points to try */

    long points;
    bool has_struck, has_failed;
    int reports;
    uint64_t digest, digest_before_step;
    lm_mat held[MOST_HELD];
    int held_count;
    char complaint[1400];
} trial;

static trial now;

/* Thousands of trials need not wait for the disk. */
int fsync(int descriptor) { return (void)descriptor, 0; }

LM_PRINTF(1, 2) static void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!now.complaint[0])
        vsnprintf(now.complaint, sizeof now.complaint, format, arguments);
    va_end(arguments);
}

/* ---- Steps and results ---------------------------------------------------------------------- */

static char other_error[1100];

static void note_error(lm_status status, const char *message, void *context)
{
    (void)context;
    now.reports++;
    if (!other_error[0] && (status != now.fault || !message[0]))
        snprintf(other_error, sizeof other_error, "%s: %s", lm_status_name(status), message);
}

void restart_step(void)
{
    now.reports = 0;
    other_error[0] = '\0';
    now.digest = now.digest_before_step;
}

step_outcome judge_step(lm_status status, const char *text)
{
    if (other_error[0])
        complain("%s reported %s", text, other_error);
    else if (!status && now.reports)
        complain("%s succeeded, but reported %s", text, lm_last_error());
    else if (status && !now.reports)
        complain("%s failed without a report", text);
    else if (status && (status != now.fault || !now.has_struck || now.has_failed))
        complain("%s gave %s: %s", text, lm_status_name(status), lm_last_error());
    if (!status)
        now.digest_before_step = now.digest;
    restart_step();
    now.has_failed |= status != LM_OK;
    if (now.complaint[0] || (status && now.fault == LM_ERR_DEVICE))
        return GIVE_UP;
    return status ? AGAIN : GO_ON;
}

static lm_status failure(void) { return lm_last_status() ? lm_last_status() : LM_ERR_ARGUMENT; }

lm_status made(const void *pointer) { return pointer ? LM_OK : failure(); }

lm_status hold(lm_mat *place, lm_mat m)
{
    if (!lm_valid(*place = m))
        return failure();
    if (now.held_count == MOST_HELD)
        abort();
    now.held[now.held_count++] = m;
    return LM_OK;
}

/* FNV-1a */
void result_bytes(const void *bytes, size_t size)
{
    for (size_t k = 0; k < size; k++)
        now.digest = (now.digest ^ ((const unsigned char *)bytes)[k]) * 0x100000001B3;
}

lm_status result_number(double number)
{
    if (isnan(number))
        return failure();
    result_bytes(&number, sizeof number);
    return LM_OK;
}

static double values[MOST_VALUES];

lm_status result_in(lm_mat m)
{
    if (!lm_valid(m))
        return failure();
    const size_t count = (size_t)(lm_rows(m) * lm_cols(m));
    if (count > MOST_VALUES)
        abort();
    const lm_status status = lm_to_col_major(m, (void *)values);
    if (!status)
        result_bytes(values, count * (lm_type_of(m) == LM_F32 ? sizeof(float) : sizeof(double)));
    return status;
}

lm_status result(lm_mat m)
{
    const lm_status status = result_in(m);
    lm_free(m);
    return status;
}

static const char old_contents[] = "whole";

const char *old_file(const char *path)
{
    unlink(path); /* some file systems flush a file that was truncated */
    const int file = open(path, O_WRONLY | O_CREAT, 0600);
    if (write(file, old_contents, sizeof old_contents) != sizeof old_contents)
        complain("cannot write %s", path);
    close(file);
    return path;
}

lm_status written(const char *path, lm_status status)
{
    const int file = open(path, O_RDONLY);
    const ssize_t size = read(file, values, sizeof values);
    close(file);
    if (size <= 0)
        complain("%s is gone", path);
    else if (!status)
        result_bytes(values, (size_t)size);
    else if (size != sizeof old_contents || strcmp((const char *)values, old_contents) != 0)
        complain("a failed writer changed %s", path);
    return status;
}

/* ---- Faults --------------------------------------------------------------------------------- */

/* Whether one of our own calls on the stack is met for the first time, by this kind of fault. */
static bool has_new_call(void)
{
    static uintptr_t met[2][CALL_SLOTS];
    uintptr_t *slots = met[now.fault == LM_ERR_DEVICE];
    void *frames[MOST_FRAMES];
    bool is_new = false;
    for (int f = backtrace(frames, MOST_FRAMES) - 1; f >= 0; f--) {
        const uintptr_t call = (uintptr_t)frames[f];
        if (!is_our_code(frames[f]))
            continue;
        size_t slot = call % CALL_SLOTS;
        while (slots[slot] && slots[slot] != call)
            slot = (slot + 1) % CALL_SLOTS;
        is_new |= !slots[slot];
        slots[slot] = call;
    }
    return is_new;
}

static bool strikes(void)
{
    now.points++;
    if (now.chosen && now.points < MOST_POINTS)
        now.chosen[now.points] = has_new_call();
    if (now.points != now.point)
        return now.lasts && now.has_struck && !now.has_failed;
    if (getenv("LAZYMAT_TEST_FAULT")) {
        void *frames[MOST_FRAMES];
        backtrace_symbols_fd(frames, backtrace(frames, MOST_FRAMES), STDERR_FILENO);
    }
    return now.has_struck = true;
}

static bool allocate_for_driver(void)
{
    void *volatile memory = malloc(1);
    const bool has_room = memory;
    free(memory);
    return has_room;
}

/* ---- Trials --------------------------------------------------------------------------------- */

static void run_and_release(void)
{
    now.digest = now.digest_before_step = 0;
    now.what.run();
    if (now.what.release)
        now.what.release();
    while (now.held_count)
        lm_free(now.held[--now.held_count]);
    if (now.reports)
        complain("freeing reported %s", lm_last_error());
    restart_step();
}

/* What a pool keeps for good would hide its allocations from later trials. */
static void empty_pools(void)
{
    lm_set_memory_limit(0);
    lm_release_memory();
    if (now.what.pins_anew && now.fault == LM_ERR_MEMORY && lmi_memory.bus.staging) {
        lmi_bus_drain(&lmi_memory.bus);
        free(lmi_memory.bus.staging);
        lmi_memory.bus.staging = NULL;
    }
    for (int device = LM_CPU; device <= LM_GPU; device++) {
        lmi_pool *pool = &lmi_memory.pools[device];
        if (pool->reserved)
            complain("%zu bytes of matrices leaked", pool->in_use);
        while (pool->spare) {
            lmi_block *record = pool->spare;
            pool->spare = record->next;
            free(record);
        }
    }
}

/* A new thread has no plans, nodes or scratch yet, and frees them when it ends. */
static void *run_trial(void *unused)
{
    omp_set_num_threads(1);
    if (now.fault == LM_ERR_MEMORY)
        watch_allocations(strikes);
    else
        count_allocations(false);
    fake_gpu_set_fault(now.fault == LM_ERR_DEVICE ? strikes : NULL);
    run_and_release();
    fake_gpu_set_fault(NULL);
    if (now.fault == LM_ERR_DEVICE && now.has_struck && !now.complaint[0]) {
        if (!now.has_failed)
            complain("the fault was never reported");
        lm_sync(); /* waiting statements that were lost in the clean-up are reported here */
        restart_step();
        run_and_release();
    }
    stop_watching_allocations();
    empty_pools();
    return unused;
}

static int first_free_descriptor(void)
{
    const int descriptor = dup(STDIN_FILENO);
    close(descriptor);
    return descriptor;
}

static char last_words[64];
static size_t last_words_size;

static void name_the_crash(int number)
{
    (void)!write(STDERR_FILENO, last_words, last_words_size);
    signal(number, SIG_DFL);
    raise(number);
}

static void run(trial wanted)
{
    const int descriptor = first_free_descriptor();
    pthread_t thread;
    now = wanted;
    last_words_size = (size_t)sprintf(last_words, "crashed with a fault at point %ld\n", now.point);
    assert_int_equal(pthread_create(&thread, NULL, run_trial, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    if (first_free_descriptor() != descriptor)
        complain("a file was left open");
}

static void run_unfailed(trial wanted)
{
    run(wanted);
    if (now.complaint[0])
        fail_msg("without a fault, %s", now.complaint);
}

static bool passes(trial wanted, uint64_t digest, int files)
{
    run(wanted);
    const int leaks = take_leaks();
    if (now.digest != digest)
        complain("the results differ");
    if (leaks)
        complain("%d allocations leaked", leaks);
    if (count_files(".") != files)
        complain("a file was left behind");
    if (now.complaint[0])
        print_error("point %ld%s: %s\n", now.point, now.lasts ? " and later" : "", now.complaint);
    return !now.complaint[0];
}

static void sweep(trial base)
{
    static bool chosen[MOST_POINTS];
    const char *every = getenv("LAZYMAT_TEST_EVERY_FAULT"), *only = getenv("LAZYMAT_TEST_FAULT");
    lmi_memory.pools[LM_CPU].unshared = lmi_memory.pools[LM_GPU].unshared = !base.what.is_pooled;
    lm_on_error(note_error, NULL);
    fake_gpu_set_driver_work(allocate_for_driver);
    /* cmocka's own handlers would jump out of the wrong thread. */
    signal(SIGSEGV, name_the_crash);
    signal(SIGABRT, name_the_crash);

    /* What the process allocates once, as to unwind a stack, is no leak. */
    backtrace((void *[1]){0}, 1);
    run_unfailed(base);
    take_leaks();
    trial survey = base;
    survey.chosen = chosen;
    run_unfailed(survey);
    assert_int_equal(take_leaks(), 0);
    assert_in_range(now.points, 1, MOST_POINTS - 1);

    const uint64_t digest = now.digest;
    const long points = now.points;
    const int files = count_files(".");
    const int stride = harness_backend() == BACKEND_FAKE && points > SHORT_RUN ? FAKE_STRIDE : 1;
    int candidates = 0, trials = 0, errors = 0, wrong = 0;
    for (trial t = base; ++t.point <= points && wrong < MOST_COMPLAINTS;) {
        if (only ? t.point != strtol(only, NULL, 10)
                 : !every && (!chosen[t.point] || candidates++ % stride))
            continue;
        for (int lasts = 0; lasts < 2; lasts++) {
            t.lasts = lasts;
            wrong += !passes(t, digest, files);
            trials++;
            errors += now.has_failed;
            /* A lasting fault tells more where one failure was got round, or the call is new. */
            const bool tells_more = !now.has_failed || only || (every && chosen[t.point]);
            if (t.fault == LM_ERR_DEVICE || !tells_more)
                break;
        }
    }
    print_message("%ld points, %d trials, %d of them ended a step\n", points, trials, errors);
    assert_int_equal(wrong, 0);
    assert_true(errors > 0 || only);
}

void sweep_allocations(scenario what)
{
    /* A real driver and its compiler allocate on threads of their own, and keep what they like. */
    if (harness_backend() == BACKEND_GPU)
        skip();
    sweep((trial){.what = what, .fault = LM_ERR_MEMORY});
}

void sweep_device_faults(scenario what)
{
    if (harness_backend() != BACKEND_FAKE)
        skip();
    sweep((trial){.what = what, .fault = LM_ERR_DEVICE});
}
