#include "learner.h"

void *lmn_learner_new(const lmn_run *run, size_t size)
{
    lmn_learner *learner = lmc_allocate(0, size);
    if (learner && !(learner->rng = lmn_rng_at(lmn_learner_draws(run))))
        return lmn_learner_ready(learner, LM_ERR_MEMORY);
    return learner;
}

lmn_learner *lmn_learner_ready(lmn_learner *learner, lm_status status)
{
    if (status == LM_OK)
        return learner;
    lmn_learner_free(learner);
    return NULL;
}

void lmn_learner_free(lmn_learner *learner)
{
    lmn_optimizer_free(&learner->optimizer);
    lm_rng_free(learner->rng);
    free(learner);
}

lm_status lmn_learner_align(const lmn_learner *learner)
{
    for (int p = 0; learner->optimizer.is_shared && p < learner->parameter_count; p++)
        LMC_TRY(lm_cluster_share(learner->parameters[p], 0));
    return LM_OK;
}

lm_status lmn_begin_recording(lmn_learner *learner, lmn_share share)
{
    learner->optimizer.share = share;
    LMC_TRY(lm_rng_set_columns(learner->rng, share.first, share.count, share.all));
    return lm_record_begin();
}

lm_status lmn_end_recording(lm_program **program, lm_status status)
{
    lm_program *recorded = lm_record_end();
    status = status || recorded ? status : lm_last_status();
    lm_program_free(status ? recorded : *program);
    *program = status ? *program : recorded;
    return status;
}

/* ---- Single steps, on matrices that the caller refills -------------------------------------- */

struct lm_trainer {
    lmn_learner *learner;
    lmn_share share;
    lm_mat inputs, targets;
    lm_program *program;
};

static lm_status record(lm_trainer *t)
{
    LMC_TRY(lmn_begin_recording(t->learner, t->share));
    return lmn_end_recording(&t->program,
                             t->learner->step(t->learner, t->inputs, t->targets, NULL));
}

static lm_status start(lm_trainer *t, const lmn_run *run, lmn_learner *learner, lm_mat inputs,
                       lm_mat targets)
{
    const int64_t n = lm_cols(inputs), all = n + run->elsewhere;
    *t = (lm_trainer){
        learner, {all, run->before, n, (double)n / (double)all}, inputs, targets, NULL};
    if (run->members > 1 && !run->elsewhere) {
        t->share = lmn_share_of(run, n);
        t->inputs = lmc_col_range(inputs, t->share.first, t->share.count);
        t->targets = lmc_col_range(targets, t->share.first, t->share.count);
    }
    LMC_TRY(lmn_learner_align(learner));
    return record(t);
}

lm_trainer *lmn_trainer_new(const lmn_run *run, lmn_learner *learner, lm_mat inputs, lm_mat targets)
{
    lm_trainer *trainer = learner ? lmc_allocate(0, sizeof *trainer) : NULL;
    targets = lmc_given(targets) ? targets : inputs;
    if (!learner ||
        lmn_learner_ready(learner,
                          trainer ? start(trainer, run, learner, inputs, targets) : LM_ERR_MEMORY))
        return trainer;
    free(trainer);
    return NULL;
}

void lm_trainer_free(lm_trainer *trainer)
{
    if (!trainer)
        return;
    lm_program_free(trainer->program);
    lmn_learner_free(trainer->learner);
    free(trainer);
}

lm_status lm_trainer_step(lm_trainer *trainer)
{
    LMC_TRY(lmc_require(trainer, __func__, "trainer"));
    return lm_replay(trainer->program);
}

lm_status lm_trainer_set_rate(lm_trainer *trainer, double rate)
{
    LMC_TRY(lmc_require(trainer, __func__, "trainer"));
    if (!isfinite(rate) || rate < 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: rate must be finite and not negative, not %g",
                        __func__, rate);
    trainer->learner->optimizer.options.rate = rate;
    return record(trainer);
}
