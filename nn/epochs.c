#include "epochs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    lmn_run *run;
    const lmn_learner *learner;
    lm_mat inputs;
    const lm_mat *targets;
    int64_t samples, batch, steps;

    /* All f64: this epoch's order of the samples (1 x samples), how many of them are done (1 x 1),
     * the numbers of those in the minibatch (1 x batch), and the sum of their losses (1 x 1). */
    lm_mat order, done, picked, loss_sum;
    lm_mat probe; /* f64 1 x 1: loss_sum, or NaN if a parameter is not finite */
    lm_mat batch_inputs, batch_targets;
    lm_mat *checkpoint; /* the parameters with which the epoch began */
    lmn_store store;

    lm_program *full_step, *last_step;
} loop;

int64_t lmn_batch_size(const lmn_run *run, int64_t samples)
{
    return run->options.batch < samples ? run->options.batch : samples;
}

int64_t lmn_steps_per_epoch(const lmn_run *run, int64_t samples)
{
    return (samples - 1) / lmn_batch_size(run, samples) + 1;
}

static lm_mat new_batch(loop *l, lm_mat data)
{
    return lmn_store_new(&l->store, lm_type_of(data), lm_rows(data), l->batch);
}

static lm_status allocate(loop *l)
{
    l->checkpoint = lmn_allocate((size_t)l->learner->parameter_count, sizeof *l->checkpoint);
    if (!l->checkpoint)
        return LM_ERR_MEMORY;
    for (int p = 0; p < l->learner->parameter_count; p++)
        l->checkpoint[p] = lmn_store_like(&l->store, l->learner->parameters[p]);
    l->order = lmn_store_new(&l->store, LM_F64, 1, l->samples);
    l->done = lmn_store_new(&l->store, LM_F64, 1, 1);
    l->picked = lmn_store_new(&l->store, LM_F64, 1, l->batch);
    l->loss_sum = lmn_store_new(&l->store, LM_F64, 1, 1);
    l->probe = lmn_store_new(&l->store, LM_F64, 1, 1);
    l->batch_inputs = new_batch(l, l->inputs);
    l->batch_targets = l->targets ? new_batch(l, *l->targets) : l->batch_inputs;
    return l->store.status;
}

/* Takes the next n samples, and learns from them. */
static lm_status issue_step(const loop *l, int64_t n)
{
    const lm_mat picked = lmn_first_cols(l->picked, n);
    const lm_mat x = lmn_first_cols(l->batch_inputs, n), t = lmn_first_cols(l->batch_targets, n);
    LMN_TRY(lm_assign(picked, lm_take_cols(l->order, lm_add(l->done, lm_col_index(1, n)))));
    LMN_TRY(lm_add_assign(l->done, n));
    LMN_TRY(lm_assign(x, lm_take_cols(l->inputs, picked)));
    if (l->targets)
        LMN_TRY(lm_assign(t, lm_take_cols(*l->targets, picked)));
    return l->learner->step(l->learner->model, x, t, &l->loss_sum);
}

static lm_status record_step(const loop *l, int64_t n, lm_program **program)
{
    LMN_TRY(lm_record_begin());
    const lm_status status = issue_step(l, n);
    *program = lm_record_end();
    return status != LM_OK || *program ? status : lm_last_status();
}

static lm_status copy_all(const lm_mat *to, const lm_mat *from, int count)
{
    for (int p = 0; p < count; p++)
        LMN_TRY(lm_assign(to[p], from[p]));
    return LM_OK;
}

/* An epoch's order depends on the seed, the stage and the epoch alone. Streams below 2^40 are left
 * to the model, which may draw from the same seed. */
static lm_status shuffle(const loop *l, int64_t epoch)
{
    const uint64_t stream = ((uint64_t)l->run->stage << 40) + (uint64_t)epoch;
    lm_rng *rng = lmn_rng_at((lm_rng_state){l->run->options.seed, stream});
    if (!rng)
        return lm_last_status();
    const lm_status status = lm_assign(lm_transpose(l->order), lm_permutation(rng, l->samples));
    lm_rng_free(rng);
    return status;
}

/* The one place that waits for the device, and it fetches one number. */
static lm_status report(const loop *l, int64_t epoch, int64_t step)
{
    const lmn_learner *learner = l->learner;
    const lm_train_options *o = &l->run->options;
    double loss_sum;
    LMN_TRY(lm_assign(l->probe, l->loss_sum));
    for (int p = 0; p < learner->parameter_count; p++)
        LMN_TRY(lm_add_assign(l->probe,
                              lm_cast(lmn_nan_unless_finite(learner->parameters[p]), LM_F64)));
    LMN_TRY(lm_to_col_major(l->probe, &loss_sum));

    if (!isfinite(loss_sum)) {
        LMN_TRY(copy_all(learner->parameters, l->checkpoint, learner->parameter_count));
        return lm_raise(
            LM_ERR_DIVERGED,
            "training diverged to NaN or infinity in epoch %" PRId64 ": try a lower rate", epoch);
    }
    const lm_progress progress = {
        .stage = l->run->stage,
        .stages = l->run->stages,
        .epoch = epoch,
        .epochs = o->epochs,
        .step = step,
        .steps = l->steps,
        .loss = loss_sum / (double)(step == l->steps ? l->samples : step * l->batch),
    };
    l->run->stopped = o->progress && !o->progress(&progress, o->context);
    return LM_OK;
}

static lm_status run_epoch(const loop *l, int64_t epoch)
{
    const lm_train_options *o = &l->run->options;
    LMN_TRY(copy_all(l->checkpoint, l->learner->parameters, l->learner->parameter_count));
    LMN_TRY(shuffle(l, epoch));
    LMN_TRY(lm_assign(l->done, 0));
    LMN_TRY(lm_assign(l->loss_sum, 0));
    for (int64_t step = 1; step <= l->steps && !l->run->stopped; step++) {
        const bool is_short = step * l->batch > l->samples;
        LMN_TRY(lm_replay(is_short ? l->last_step : l->full_step));
        if (step == l->steps || (o->progress && step % o->report_every == 0))
            LMN_TRY(report(l, epoch, step));
    }
    return LM_OK;
}

static lm_status run_loop(loop *l)
{
    LMN_TRY(allocate(l));
    LMN_TRY(record_step(l, l->batch, &l->full_step));
    if (l->samples % l->batch != 0)
        LMN_TRY(record_step(l, l->samples % l->batch, &l->last_step));
    for (int64_t done = 0; done < l->run->options.epochs && !l->run->stopped; done++)
        LMN_TRY(run_epoch(l, done + 1));
    return LM_OK;
}

lm_status lmn_run_epochs(lmn_run *run, const lmn_learner *learner, lm_mat inputs,
                         const lm_mat *targets)
{
    const int64_t samples = lm_cols(inputs);
    loop l = {.run = run,
              .learner = learner,
              .inputs = inputs,
              .targets = targets,
              .samples = samples,
              .batch = lmn_batch_size(run, samples),
              .steps = lmn_steps_per_epoch(run, samples)};
    const lm_status status = run_loop(&l);
    lm_program_free(l.full_step);
    lm_program_free(l.last_step);
    lmn_store_free(&l.store);
    free(l.checkpoint);
    return status;
}
