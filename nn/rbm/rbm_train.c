/* Training an RBM: the options of CD, its schedules, and what is watched. */

#include "rbm.h"

/* ---- Options -------------------------------------------------------------------------------- */

LMC_DEFINE_INIT(lm_cd_options_init, lm_cd_options, lmc_cd_options);

lm_status lmn_cd_options_read(lmn_run *run, const lm_rbm *rbm, lm_cd_options *options,
                              const lm_cd_options *given)
{
    LMC_TRY(lmn_run_add_options(run, &lmc_cd_options, options, given));
    if (options->learn_deviations && !lmn_is_gaussian(rbm))
        return lm_raise(LM_ERR_ARGUMENT, "%s: learn_deviations needs Gaussian units", run->caller);
    if (lmc_given(options->held_out))
        return lmn_rbm_check_data(run->caller, "held-out data", rbm, options->held_out);
    return LM_OK;
}

/* A visible unit sums the steps of all its weights; a Gaussian one has no sigmoid to bound that. */
static double suitable_rate(const lm_rbm *rbm)
{
    const double hidden = (double)lm_rows(rbm->W);
    return lmn_is_gaussian(rbm) ? fmin(0.02, 2 / hidden) : fmin(0.1, 1.5 / sqrt(hidden));
}

/* Makes the choices that the options leave open, and then the step. `data` is one batch if it is
 * for single steps. */
static lm_status prepare(lmn_cd *cd, const lmn_run *run, const lm_rbm *rbm, lm_mat data,
                         lm_cd_options o, bool single_steps)
{
    o.learn_deviations &= lmn_is_gaussian(rbm); /* the upper RBMs of a stack share the options */
    if (o.chain_hidden == LM_USUAL_VALUES)
        o.chain_hidden = LM_SAMPLED_STATES;
    if (o.chain_visible == LM_USUAL_VALUES && (o.persistent || o.learn_deviations))
        o.chain_visible = LM_SAMPLED_STATES;
    if (o.sparsity_cost == 0) /* the more weights a unit has, the further a penalty moves it */
        o.sparsity_cost =
            (o.sparsity == LM_SOFT_SPARSITY ? 300 : 0.6) / sqrt((double)lm_cols(rbm->W));
    /* Without a floor, a constant pixel would get an infinite density. */
    if (o.learn_deviations && o.min_deviation == 0) {
        LMC_TRY(lmn_spread(lmn_input_rows(rbm, data), run->options.cluster, &o.min_deviation));
        o.min_deviation *= run->rank == 0 ? 0.5 : 0; /* so that all have member 0's bits */
        LMC_TRY(lmn_add_up(run, &o.min_deviation, 1));
    }
    cd->rbm = rbm;
    cd->options = o;
    const int64_t n = lm_cols(data);
    const double rate = suitable_rate(rbm) / (o.persistent ? 4 : 1); /* chains must keep up */
    return lmn_cd_init(cd, single_steps ? n + run->elsewhere : lmn_batch_size(run, n), *run,
                       single_steps ? 0 : n, rate);
}

/* ---- Training ------------------------------------------------------------------------------- */

typedef struct {
    lmn_cd cd;
    const lm_cd_options *options;
    const lm_train_options *train;
    lm_mat watched, held_out;
    double error_limit; /* for Gaussian units: a reconstruction error that means divergence */
} study;

/* Binary units saturate long before their weights are this large. */
static const double weight_limit = 1e4;

static bool begin_epoch(lmn_learner *self, int64_t epoch)
{
    study *s = (study *)self;
    const lm_cd_options *o = s->options;
    const double along = (double)(epoch - 1) / fmax(1, (double)(s->train->epochs - 1));
    const int64_t steps =
        o->steps + (o->final_steps ? llround(along * (double)(o->final_steps - o->steps)) : 0);
    const double momentum = epoch <= o->initial_epochs
                                ? fmin(o->initial_momentum, s->train->momentum)
                                : s->train->momentum;
    const bool changed =
        steps != s->cd.options.steps || momentum != self->optimizer.options.momentum;
    s->cd.options.steps = steps;
    self->optimizer.options.momentum = momentum;
    return changed;
}

/* What is measured after an epoch. All go into one column, so that the device is waited for once.
 */
enum { ERROR, LARGEST_WEIGHT, ACTIVATION, ENERGY, HELD_OUT_ERROR, HELD_OUT_ENERGY, FIGURES };

static lm_status note(lm_mat figures, int figure, lm_expr value)
{
    return lm_assign(lm_row(figures, figure), lm_cast(value, LM_F64));
}

static lm_status note_error(lm_mat figures, int figure, const lm_rbm *rbm, lm_mat v)
{
    LMC_LET(v1, lm_rbm_reconstruct(rbm, v));
    return note(figures, figure, lm_mean(lm_square(lm_cast(lm_sub(v, v1), LM_F64))));
}

static lm_status note_figures(const study *s, const lm_rbm *rbm, bool wanted, lm_mat figures)
{
    if (wanted || lmn_is_gaussian(rbm))
        LMC_TRY(note_error(figures, ERROR, rbm, s->watched));
    if (!lmn_is_gaussian(rbm))
        LMC_TRY(note(figures, LARGEST_WEIGHT, lm_max(lm_abs(rbm->W))));
    if (!wanted)
        return LM_OK;
    LMC_TRY(note(figures, ACTIVATION, lm_mean(lmn_rbm_up(rbm, lm_operand(s->watched)))));
    LMC_TRY(note(figures, ENERGY, lm_mean(lmn_rbm_free_energy(rbm, lm_operand(s->watched)))));
    if (!lmc_given(s->held_out))
        return LM_OK;
    LMC_TRY(note_error(figures, HELD_OUT_ERROR, rbm, s->held_out));
    return note(figures, HELD_OUT_ENERGY,
                lm_mean(lmn_rbm_free_energy(rbm, lm_operand(s->held_out))));
}

/* Those that are not needed are NaN. With no place for the values, it does not wait for them. */
static lm_status measure(const study *s, const lm_rbm *rbm, bool wanted, double *values)
{
    LMC_LET(figures, lm_new(LM_F64, FIGURES, 1));
    LMC_TRY(lm_assign(figures, NAN));
    LMC_TRY(note_figures(s, rbm, wanted, figures));
    return values ? lm_to_col_major(figures, values) : LM_OK;
}

static lm_status end_epoch(const lmn_learner *self, bool wanted, lm_progress *p, bool *diverged)
{
    const study *s = (const study *)self;
    double values[FIGURES];
    LMC_TRY(measure(s, s->cd.rbm, wanted, values));
    p->reconstruction_error = values[ERROR];
    p->mean_activation = values[ACTIVATION];
    p->free_energy = values[ENERGY];
    p->held_out_reconstruction_error = values[HELD_OUT_ERROR];
    p->held_out_free_energy = values[HELD_OUT_ENERGY];
    *diverged = lmn_is_gaussian(s->cd.rbm) ? !(values[ERROR] <= s->error_limit)
                                           : values[LARGEST_WEIGHT] > weight_limit;
    return LM_OK;
}

/* A hundred times what the data's variance, the units' own noise and the present weights explain.
 */
static lm_status find_error_limit(study *s, const lm_rbm *rbm)
{
    double spread, noise, values[FIGURES];
    LMC_TRY(lmn_spread(s->watched, LM_ALONE, &spread));
    LMC_TRY(lmn_value(lm_mean(lm_square(lm_cast(rbm->s, LM_F64))), &noise));
    LMC_TRY(measure(s, rbm, false, values));
    s->error_limit = 100 * (spread * spread + noise + values[ERROR]);
    return LM_OK;
}

lm_status lmn_train_rbm(lmn_run *run, const lm_rbm *rbm, lm_mat data, const lm_cd_options *options)
{
    study *s = lmn_learner_new(run, sizeof *s);
    LMC_NEED(s);
    *s = (study){s->cd, options, .train = &run->options};
    s->watched = lmn_spaced_cols(run, data, LMN_CHUNK, &s->cd.learner.optimizer.scratch);
    if (lmc_given(options->held_out))
        s->held_out = lmc_spaced_cols(options->held_out, LMN_CHUNK);
    s->cd.learner.begin_epoch = begin_epoch;
    s->cd.learner.end_epoch = end_epoch;
    lm_status status = lmc_made(s->watched);
    if (!status && lmn_is_gaussian(rbm))
        status = find_error_limit(s, rbm);
    if (!status && lm_get_device() == LM_GPU) /* so that its kernels compile beside the step's */
        status = measure(s, rbm, run->options.progress != NULL, NULL);
    status = status ? status : prepare(&s->cd, run, rbm, data, *options, false);
    return lmn_run_epochs(run, "rbm", lmn_learner_ready(&s->cd.learner, status), data, LM_NONE);
}

lm_status lm_rbm_train(lm_rbm *rbm, lm_mat data, const lm_cd_options *cd,
                       const lm_train_options *options)
{
    lmn_run run;
    lm_cd_options o;
    LMC_TRY(lmc_require(rbm, __func__, "RBM"));
    LMC_TRY(lmn_check_samples(__func__, "data", data, lm_type_of(rbm->W), lm_cols(rbm->W)));
    LMC_TRY(lmn_rbm_check_data(__func__, "data", rbm, lmn_input_rows(rbm, data)));
    LMC_TRY(lmn_run_init(__func__, &run, options));
    LMC_TRY(lmn_cd_options_read(&run, rbm, &o, cd));
    LMC_TRY(lmn_run_begin(&run, &rbm->checkpoint, data, LM_NONE));
    return lmn_train_rbm(&run, rbm, data, &o);
}

lm_trainer *lm_rbm_trainer_new(lm_rbm *rbm, lm_mat batch, const lm_cd_options *cd,
                               const lm_train_options *options)
{
    lmn_run run;
    lm_cd_options o;
    if (lmc_require(rbm, __func__, "RBM") ||
        lmn_check_samples(__func__, "samples", batch, lm_type_of(rbm->W), lm_cols(rbm->W)) ||
        lmn_check_not_empty(__func__, batch) || lmn_run_init(__func__, &run, options) ||
        lmn_cd_options_read(&run, rbm, &o, cd) || lmn_meet(&run, lm_cols(batch)))
        return NULL;
    lmn_cd *step = lmn_learner_new(&run, sizeof *step);
    lmn_learner *learner =
        step ? lmn_learner_ready(&step->learner, prepare(step, &run, rbm, batch, o, true)) : NULL;
    return lmn_trainer_new(&run, learner, batch, batch);
}
