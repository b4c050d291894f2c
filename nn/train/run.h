/* One call of a public training function, and what a model keeps of one that was stopped, so that
 * it can go on as if it had not been. */
#ifndef LMN_RUN_H
#define LMN_RUN_H

#include "support.h"

/* What makes a run the same run: its function and options, as lines of "name=value", and its data.
 * Reading the data is put off until a checkpoint needs its fingerprint. */
typedef struct {
    char settings[2048];
    lm_mat data, labels; /* either may be LM_NONE */
} lmn_identity;

void lmn_note_text(lmn_identity *identity, const char *format, ...) LM_PRINTF(2, 3); /* a line */
void lmn_note(lmn_identity *identity, const char *name, double value);

/* All zero is none. */
typedef struct {
    int64_t stage, epoch, step; /* the last step that was taken */
    uint64_t stream;            /* the next one of the learner's generator */
    lmc_store state;            /* what one step leaves for the next, the parameters apart */
    lmn_identity identity;
    /* While the callback runs, `state` and the identity's data are the run's own. Afterwards the
     * state is a copy, and the data's fingerprints are among the settings. */
    bool borrowed;
} lmn_checkpoint;

static inline bool lmn_has_checkpoint(const lmn_checkpoint *c) { return c->stage > 0; }

/* Whether there is one, and the function `caller` left it. */
bool lmn_checkpoint_is_of(const lmn_checkpoint *c, const char *caller);

/* Makes a borrowed checkpoint independent of its run, or else clears it. */
lm_status lmn_checkpoint_keep(lmn_checkpoint *c);
void lmn_checkpoint_clear(lmn_checkpoint *c);

/* LM_ERR_ARGUMENT, with the first difference, unless c is a checkpoint of this very run. */
lm_status lmn_checkpoint_match(const char *caller, const lmn_checkpoint *c,
                               const lmn_identity *identity);

/* Copies the state back into a run's matrices. */
lm_status lmn_checkpoint_restore(const lmn_checkpoint *c, const lmc_store *state);

/* The names "checkpoint.*" of a model file, which has none for a finished model. */
lm_status lmn_keep_checkpoint(lmc_part part, lmn_checkpoint *c);

typedef struct {
    const char *caller;
    lm_train_options options;
    int64_t stage, stages;
    bool stopped; /* by the callback */
    lmn_identity identity;
    lmn_checkpoint *checkpoint; /* the model's */
    int rank, members;          /* 0 and 1 for a process that trains alone */
    int64_t before, elsewhere;  /* with LM_OWN_SAMPLES, those of lower ranks and of all others */
} lmn_run;

/* Checks the caller's options, which may be NULL, and starts at stage 1 of 1. */
lm_status lmn_run_init(const char *caller, lmn_run *run, const lm_train_options *options);

/* lmc_read_options, for more options that belong to the run's identity. */
lm_status lmn_run_add_options(lmn_run *run, const lmc_options *table, void *ours,
                              const void *theirs);

/* Once the options and `stages` are known: drops the model's checkpoint or, to resume, checks it.
 */
lm_status lmn_run_begin(lmn_run *run, lmn_checkpoint *checkpoint, lm_mat data, lm_mat labels);

/* Whether the present stage was started before this call; and whether it was also finished. */
static inline bool lmn_stage_begun(const lmn_run *run)
{
    return run->stage <= run->checkpoint->stage;
}

static inline bool lmn_stage_done(const lmn_run *run)
{
    return run->stage < run->checkpoint->stage;
}

/* Replaces the data by their fingerprints, which take in the other members' samples if `run` is
 * given. */
lm_status lmn_seal(lmn_identity *identity, const lmn_run *run);

/* The largest minibatch, and the minibatches in an epoch, if this member has so many samples. */
int64_t lmn_batch_size(const lmn_run *run, int64_t samples);
int64_t lmn_steps_per_epoch(const lmn_run *run, int64_t samples);

/* The state that a stage's draws start from. The first 2^32 streams shuffle its epochs, the rest
 * are the learner's, and those before the first stage's are for the first weights. */
lm_rng_state lmn_shuffle_draws(const lmn_run *run, int64_t epoch);
lm_rng_state lmn_learner_draws(const lmn_run *run);

/* ---- Several members: members.c ------------------------------------------------------------- */

/* Checks that all have the same options, and counts their samples. */
lm_status lmn_meet(lmn_run *run, int64_t samples);

/* With LM_SAME_SAMPLES, checks that all have the same values in the same order, up to rounding.
 * `targets` may be LM_NONE. */
lm_status lmn_check_same_samples(const lmn_run *run, lm_mat data, lm_mat targets);

/* lmc_add_up, unless the process trains alone. */
static inline lm_status lmn_add_up(const lmn_run *run, double *values, int count)
{
    return run->members == 1 ? LM_OK : lmc_add_up(values, count);
}

/* lmc_spaced_cols of all members' samples. If that takes a new matrix, the store gets it. */
lm_mat lmn_spaced_cols(const lmn_run *run, lm_mat data, int64_t most, lmc_store *store);

/* Whether the data of a model with this option is only a member's part. */
static inline bool lmn_is_part(lm_cluster_use use)
{
    return use == LM_OWN_SAMPLES && lm_cluster_size() > 1;
}

/* A new f64 matrix of the members' columns, of which each has as many. */
lm_mat lmn_from_each(lm_expr mine);

/* lm_feature_statistics of all members' samples. */
lm_mat lmn_statistics(lm_mat data, lm_cluster_use use);

/* This member's columns of a minibatch of `all`, and their weight in a mean over it. */
typedef struct {
    int64_t all, first, count;
    double weight;
} lmn_share;

lmn_share lmn_share_of(const lmn_run *run, int64_t n);

#endif
