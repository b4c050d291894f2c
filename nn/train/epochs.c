/* The training loop, for any learner: it shuffles, replays the step, reports progress, offers and
 * resumes checkpoints, and undoes an epoch that diverges. */
#include "learner.h"

/* The data, and room for this member's share of a minibatch. Halves from other members arrive in
 * `fetched`. */
typedef struct {
    lm_mat all, batch, fetched;
} feed;

typedef struct {
    lmn_run *run;
    const char *name;
    lmn_learner *learner;
    feed inputs, targets;
    int64_t samples, batch, steps;

    /* All f64: this epoch's order of the samples (1 x samples), how many of them are done (1 x 1),
     * the numbers of those in the minibatch (1 x batch), and the sum of their losses (1 x 1). */
    lm_mat order, done, picked, loss_sum;
    lm_mat probe;      /* f64 1 x 1: loss_sum, or NaN if a parameter is not finite */
    lm_mat *last_good; /* the parameters with which the epoch began, or was resumed */
    lmc_store store;

    lm_program *full_step, *last_step;
} loop;

static void make_room(loop *l, feed *f)
{
    const lm_type own = lm_type_of(f->all),
                  type = lmc_is_integer(own) ? own : lmc_real_type(f->all);
    const int64_t most = (l->batch - 1) / l->run->members + 1;
    f->batch = lmc_store_new(&l->store, type, lm_rows(f->all), most);
    if (l->run->elsewhere && own != type)
        f->fetched = lmc_store_new(&l->store, own, lm_rows(f->all), most);
}

static lm_status allocate(loop *l)
{
    LMC_NEED(l->last_good = lmc_allocate(l->learner->parameter_count, sizeof *l->last_good));
    for (int p = 0; p < l->learner->parameter_count; p++)
        l->last_good[p] = lmc_store_like(&l->store, l->learner->parameters[p]);
    l->order = lmc_store_new(&l->store, LM_F64, 1, l->samples);
    l->done = lmc_store_new(&l->store, LM_F64, 1, 1);
    l->picked = lmc_store_new(&l->store, LM_F64, 1, l->batch);
    l->loss_sum = lmc_store_new(&l->learner->optimizer.state, LM_F64, 1, 1);
    l->probe = lmc_store_new(&l->store, LM_F64, 1, 1);
    make_room(l, &l->inputs);
    l->targets.batch = l->inputs.batch;
    if (lmc_given(l->targets.all))
        make_room(l, &l->targets);
    LMC_TRY(l->learner->optimizer.state.status);
    return l->store.status;
}

static lm_status take(const loop *l, const feed *f, lm_mat picked)
{
    const lm_mat batch = lmn_first_cols(f->batch, lm_cols(picked));
    if (!l->run->elsewhere)
        return lm_assign(batch, lm_take_cols(f->all, picked));
    if (!lmc_given(f->fetched))
        return lm_cluster_take_cols(batch, f->all, picked);
    const lm_mat halves = lmn_first_cols(f->fetched, lm_cols(picked));
    LMC_TRY(lm_cluster_take_cols(halves, f->all, picked));
    return lm_assign(batch, lm_cast(halves, lm_type_of(batch)));
}

/* Takes this member's share of the next minibatch, and learns from it. */
static lm_status issue_step(const loop *l, lmn_share share)
{
    const int64_t n = share.count;
    const lm_mat picked = lmn_first_cols(l->picked, n);
    const lm_expr place = lm_block(lm_col_index(1, share.all), 0, share.first, 1, n);
    LMC_TRY(lm_assign(picked, lm_take_cols(l->order, lm_add(l->done, place))));
    LMC_TRY(lm_add_assign(l->done, share.all));
    LMC_TRY(take(l, &l->inputs, picked));
    if (lmc_given(l->targets.all))
        LMC_TRY(take(l, &l->targets, picked));
    return l->learner->step(l->learner, lmn_first_cols(l->inputs.batch, n),
                            lmn_first_cols(l->targets.batch, n),
                            share.weight > 0 ? &l->loss_sum : NULL);
}

static lm_status record_step(const loop *l, int64_t n, lm_program **program)
{
    const lmn_share share = lmn_share_of(l->run, n);
    lm_program_free(*program);
    *program = NULL;
    LMC_TRY(lmn_begin_recording(l->learner, share));
    return lmn_end_recording(program, issue_step(l, share));
}

static lm_status record_steps(loop *l)
{
    const int64_t left = l->samples % l->batch;
    LMC_TRY(record_step(l, l->batch, &l->full_step));
    return left > 0 ? record_step(l, left, &l->last_step) : LM_OK;
}

/* An epoch's order depends on the seed, the stage and the epoch alone. */
static lm_status shuffle(const loop *l, int64_t epoch)
{
    LMC_AUTO_RNG lm_rng *rng = lmn_rng_at(lmn_shuffle_draws(l->run, epoch));
    LMC_NEED(rng);
    return lm_assign(lm_transpose(l->order), lm_permutation(rng, l->samples));
}

/* The model holds a checkpoint while the callback runs, and keeps it if that stops the run. */
static lm_status call_back(const loop *l, const lm_progress *progress)
{
    lmn_run *run = l->run;
    lm_rng_state draws = {0};
    LMC_TRY(lm_rng_get_state(l->learner->rng, &draws));
    *run->checkpoint = (lmn_checkpoint){.stage = progress->stage,
                                        .epoch = progress->epoch,
                                        .step = progress->step,
                                        .stream = draws.stream,
                                        .state = l->learner->optimizer.state,
                                        .identity = run->identity,
                                        .borrowed = true};
    double stops = !run->options.progress(progress, run->options.context);
    const lm_status status = lmn_add_up(run, &stops, 1);
    run->stopped = stops > 0 && status == LM_OK;
    if (run->stopped)
        return lmn_checkpoint_keep(run->checkpoint);
    lmn_checkpoint_clear(run->checkpoint);
    return status;
}

static lm_status undo_epoch(const loop *l, int64_t epoch, const char *outcome)
{
    const lmn_learner *learner = l->learner;
    LMC_TRY(lmc_copy_all(learner->parameters, l->last_good, (size_t)learner->parameter_count));
    return lm_raise(LM_ERR_DIVERGED,
                    "training diverged to %s in epoch %" PRId64 ": try a lower rate", outcome,
                    epoch);
}

/* The one place that waits for the device. */
static lm_status report(const loop *l, int64_t epoch, int64_t step)
{
    const lmn_learner *learner = l->learner;
    const lm_train_options *o = &l->run->options;
    double loss_sum;
    if (l->run->members > 1)
        LMC_TRY(lm_cluster_sum(l->loss_sum));
    LMC_TRY(lm_assign(l->probe, l->loss_sum));
    for (int p = 0; p < learner->parameter_count; p++)
        LMC_TRY(lm_add_assign(l->probe,
                              lm_cast(lmn_nan_unless_finite(learner->parameters[p]), LM_F64)));
    LMC_TRY(lm_to_col_major(l->probe, &loss_sum));
    if (!isfinite(loss_sum))
        return undo_epoch(l, epoch, "NaN or infinity");

    lm_progress progress = {
        .stage = l->run->stage,
        .stages = l->run->stages,
        .epoch = epoch,
        .epochs = o->epochs,
        .step = step,
        .steps = l->steps,
        .loss = loss_sum / (double)(step == l->steps ? l->samples : step * l->batch),
        .stage_name = l->name,
        .reconstruction_error = NAN,
        .held_out_reconstruction_error = NAN,
        .free_energy = NAN,
        .held_out_free_energy = NAN,
        .mean_activation = NAN,
    };
    bool diverged = false;
    if (step == l->steps && learner->end_epoch) {
        LMC_TRY(learner->end_epoch(learner, o->progress != NULL, &progress, &diverged));
        double votes = diverged;
        LMC_TRY(lmn_add_up(l->run, &votes, 1));
        if (votes > 0)
            return undo_epoch(l, epoch, "huge weights");
    }
    if (o->progress)
        LMC_TRY(call_back(l, &progress));
    return l->run->rank > 0 ? lm_assign(l->loss_sum, 0) : LM_OK;
}

/* The steps of an epoch that follow the first `taken`. */
static lm_status run_epoch(loop *l, int64_t epoch, int64_t taken)
{
    lmn_learner *learner = l->learner;
    const lm_train_options *o = &l->run->options;
    if ((learner->begin_epoch && learner->begin_epoch(learner, epoch)) || !l->full_step)
        LMC_TRY(record_steps(l));
    LMC_TRY(lmc_copy_all(l->last_good, learner->parameters, (size_t)learner->parameter_count));
    LMC_TRY(shuffle(l, epoch));
    LMC_TRY(lm_assign(l->done, (double)taken * (double)l->batch));
    if (taken == 0 || l->run->rank > 0) /* member 0 carries the sum from report to report */
        LMC_TRY(lm_assign(l->loss_sum, 0));
    for (int64_t step = taken + 1; step <= l->steps && !l->run->stopped; step++) {
        const bool is_short = step * l->batch > l->samples;
        LMC_TRY(lm_replay(is_short ? l->last_step : l->full_step));
        if (step == l->steps || (o->progress && step % o->report_every == 0))
            LMC_TRY(report(l, epoch, step));
    }
    return LM_OK;
}

static lm_status resume(const loop *l, int64_t *epoch, int64_t *taken)
{
    lmn_checkpoint *c = l->run->checkpoint;
    if (c->epoch > l->run->options.epochs || c->step > l->steps)
        return lm_raise(LM_ERR_ARGUMENT,
                        "%s: cannot resume: the checkpoint is past the last epoch or step",
                        l->run->caller);
    LMC_TRY(lmn_checkpoint_restore(c, &l->learner->optimizer.state));
    LMC_TRY(lm_rng_set_state(l->learner->rng, (lm_rng_state){l->run->options.seed, c->stream}));
    *epoch = c->epoch;
    *taken = c->step;
    lmn_checkpoint_clear(c);
    return LM_OK;
}

static lm_status run_loop(loop *l)
{
    int64_t epoch = 1, taken = 0;
    const int64_t here = lm_cols(l->inputs.all);
    l->samples = here + l->run->elsewhere;
    l->batch = lmn_batch_size(l->run, here);
    l->steps = lmn_steps_per_epoch(l->run, here);
    LMC_TRY(allocate(l));
    LMC_TRY(lmn_learner_align(l->learner));
    if (lmn_stage_begun(l->run))
        LMC_TRY(resume(l, &epoch, &taken));
    for (; epoch <= l->run->options.epochs && !l->run->stopped; epoch++, taken = 0)
        LMC_TRY(run_epoch(l, epoch, taken));
    return LM_OK;
}

lm_status lmn_run_epochs(lmn_run *run, const char *name, lmn_learner *learner, lm_mat inputs,
                         lm_mat targets)
{
    LMC_NEED(learner);
    loop l = {run, name, learner, .inputs.all = inputs, .targets.all = targets};
    const lm_status status = run_loop(&l);
    lm_program_free(l.full_step);
    lm_program_free(l.last_step);
    lmc_store_free(&l.store);
    free(l.last_good);
    lmn_learner_free(learner);
    return status;
}
