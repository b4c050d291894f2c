#include "measure.h"

#include "catalog.h"

#include <lazymat/cluster.h>
#include <math.h>
#include <string.h>

static measurement limits[LIMIT_COUNT];

const char *limit_workload(limit_kind limit)
{
    static const char *const names[LIMIT_COUNT][2] = {
        [MEMORY_LIMIT] = {[LM_CPU] = "copy_8192", [LM_GPU] = "copy_8192"},
        [F32_LIMIT] = {[LM_CPU] = "gemm_f32_2048", [LM_GPU] = "gemm_f32_4096"},
        [SGEMM_LIMIT] = {[LM_CPU] = "gemm_sgemm_2048", [LM_GPU] = "gemm_sgemm_4096"},
        [TF32_LIMIT] = {[LM_CPU] = "gemm_tf32_2048", [LM_GPU] = "gemm_tf32_4096"},
        [BF16_LIMIT] = {[LM_CPU] = "gemm_bf16_2048", [LM_GPU] = "gemm_bf16_4096"},
        [F64_LIMIT] = {[LM_CPU] = "gemm_f64_2048", [LM_GPU] = "gemm_f64_4096"},
    };
    return names[limit][lm_get_device()];
}

measurement known_limit(limit_kind limit) { return limits[limit]; }

typedef struct {
    const workload *kind;
    job run;
} running;

static void note_times(const running *active, measurement *result)
{
    const job *run = &active->run;
    result->microseconds = 1e6 * run->watch.seconds;
    result->transfers = (double)(run->counts.uploads + run->counts.downloads);
    result->allocations = (double)run->counts.system_allocations;
    result->compiles = (double)run->counts.compiles;
    if (active->kind->limit != NO_LIMIT) {
        result->value = 1e-9 * run->work / run->watch.seconds;
        result->unit = active->kind->limit == MEMORY_LIMIT ? "GB/s" : "GFLOP/s";
    }
}

/* In a cluster, member 0 keeps the time, and tells the others the length of each loop. */
static bool all_want_repeat(job *run)
{
    if (lm_cluster_size() == 1 || run->watch.steps_left > 0)
        return wants_repeat(run);
    const bool goes_on = lm_cluster_rank() == 0 && wants_repeat(run);
    LM_AUTO const lm_mat left = LM_MATRIX(LM_F64, 1, 1, goes_on ? run->watch.steps_left : -1);
    run->watch.steps_left = lm_cluster_share(left, 0) ? -1 : (int)fmax(-1, lm_value(left));
    return run->watch.steps_left >= 0;
}

static void run_job(running *active, measurement *result)
{
    job *run = &active->run;
    run->rng = lm_rng_new(1);
    active->kind->prepare(run);
    *result = (measurement){NAN, NAN, run->unit ? run->unit : "", NAN, NAN, NAN, NAN};
    while (active->kind->step && all_want_repeat(run))
        active->kind->step(run);
    if (run->watch.seconds > 0)
        note_times(active, result);
    if (!failure() && active->kind->check)
        active->kind->check(run);
    if (run->unit)
        result->value = run->value;
    if (run->microseconds > 0)
        result->microseconds = run->microseconds;

    if (active->kind->release)
        active->kind->release(run);
    lm_free(run->a);
    lm_free(run->b);
    lm_free(run->c);
    lm_rng_free(run->rng);
    lm_release_memory();
}

/* The speed at a limit, or NaN. It is measured once, and `result` may be that measurement. */
static double speed_at(limit_kind limit, const char *name, const measurement *result)
{
    if (limits[limit].value == 0) {
        measurement best = *result;
        if (strcmp(name, limit_workload(limit)) != 0 &&
            !measure(limit_workload(limit), false, &best)) {
            /* The workload's own figures stand, without their share. */
            fprintf(stderr, "lazymat-bench: no limit, since %s failed: %s\n", limit_workload(limit),
                    failure());
            best.value = NAN;
        }
        limits[limit] = best;
    }
    return limits[limit].value;
}

bool measure(const char *name, bool with_limit, measurement *result)
{
    clear_failure();
    running active = {0};
    active.kind = find_workload(name, active.run.numbers);
    if (!active.kind) {
        note_failure("no such workload");
        return false;
    }
    run_job(&active, result);
    limit_kind limit = active.kind->limit;
    if (failure() || !with_limit || limit == NO_LIMIT)
        return !failure();

    double share = result->value / speed_at(limit, name, result);
    if (active.run.flops > 0) {
        const double gigaflops = 1e-3 * active.run.flops / result->microseconds;
        share = fmax(share, gigaflops / speed_at(active.run.flops_limit, name, result));
    }
    result->percent_of_limit = 100 * share;
    return true;
}

bool is_cliff(const measurement *result)
{
    return result->microseconds > 50 && result->percent_of_limit < 20;
}
