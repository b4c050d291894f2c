#include "run.h"

LMC_DEFINE_INIT(lm_train_options_init, lm_train_options, lmc_train_options);

lm_status lmn_run_add_options(lmn_run *run, const lmc_options *table, void *ours,
                              const void *theirs)
{
    LMC_TRY(lmc_read_options(table, run->caller, ours, theirs));
    for (const lmc_field *f = table->fields; f->name || f->help; f++)
        if (f->name && !f->incidental)
            lmn_note(&run->identity, f->name, lmc_get(f, (const char *)ours + f->offset));
    return LM_OK;
}

lm_status lmn_run_init(const char *caller, lmn_run *run, const lm_train_options *options)
{
    *run = (lmn_run){.caller = caller, .stage = 1, .stages = 1};
    lmn_note_text(&run->identity, "the function=%s", caller);
    LMC_TRY(lmn_run_add_options(run, &lmc_train_options, &run->options, options));
    lmn_note_text(&run->identity, "seed=%" PRIu64, run->options.seed);
    run->rank = run->options.cluster == LM_ALONE ? 0 : lm_cluster_rank();
    run->members = run->options.cluster == LM_ALONE ? 1 : lm_cluster_size();
    return LM_OK;
}

lm_status lmn_run_begin(lmn_run *run, lmn_checkpoint *checkpoint, lm_mat data, lm_mat labels)
{
    run->checkpoint = checkpoint;
    run->identity.data = data;
    run->identity.labels = labels;
    if (checkpoint->borrowed)
        return lm_raise(LM_ERR_BUSY, "%s: the model is already being trained", run->caller);
    LMC_TRY(lmn_meet(run, lm_cols(data)));
    LMC_TRY(lmn_check_same_samples(run, data, labels));
    if (run->elsewhere && (run->options.progress || run->options.resume))
        LMC_TRY(lmn_seal(&run->identity, run)); /* later, one member may be saving alone */
    if (!run->options.resume) {
        lmn_checkpoint_clear(checkpoint);
        return LM_OK;
    }
    LMC_TRY(lmn_checkpoint_match(run->caller, checkpoint, &run->identity));
    if (checkpoint->stage > run->stages)
        return lm_raise(LM_ERR_ARGUMENT, "%s: cannot resume: the checkpoint is past the last stage",
                        run->caller);
    return LM_OK;
}

int64_t lmn_batch_size(const lmn_run *run, int64_t samples)
{
    samples += run->elsewhere;
    return run->options.batch < samples ? run->options.batch : samples;
}

int64_t lmn_steps_per_epoch(const lmn_run *run, int64_t samples)
{
    return (samples + run->elsewhere - 1) / lmn_batch_size(run, samples) + 1;
}

lm_rng_state lmn_shuffle_draws(const lmn_run *run, int64_t epoch)
{
    return (lm_rng_state){run->options.seed, ((uint64_t)run->stage << 40) + (uint64_t)epoch};
}

lm_rng_state lmn_learner_draws(const lmn_run *run)
{
    return lmn_shuffle_draws(run, INT64_C(1) << 32);
}
