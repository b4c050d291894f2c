#include "train.h"

#include <math.h>
#include <stdlib.h>

#include "backprop.h"
#include "optimizer.h"

typedef struct {
    lmn_backprop pass;
    lmn_optimizer optimizer;
    lm_mat parameters[2 * LMN_MAX_LAYERS];
} descent;

/* A step moves a unit's z by the sum of its weights' moves, so wider layers need lower rates. */
static double suitable_rate(lmn_chain chain, lm_optimizer optimizer)
{
    double widest = 1;
    for (int l = 0; l < chain.count; l++)
        widest = fmax(widest, (double)chain.layers[l].inputs);
    return fmin(optimizer == LM_ADAM ? 0.01 : 0.02, 1 / widest);
}

/* `d` starts all zero, and is to be freed also after a failure. */
static lm_status descent_init(descent *d, lmn_chain chain, lm_loss loss, int64_t batch,
                              lm_train_options options, double total_steps)
{
    const int count = lmn_parameter_count(chain);
    for (int p = 0; p < count; p++)
        d->parameters[p] = lmn_parameter(chain, p);
    if (options.rate == 0)
        options.rate = suitable_rate(chain, options.optimizer);
    LMN_TRY(lmn_backprop_init(&d->pass, chain, loss, batch));
    return lmn_optimizer_init(&d->optimizer, d->parameters, count, &options, total_steps);
}

static void descent_free(descent *d)
{
    lmn_backprop_free(&d->pass);
    lmn_optimizer_free(&d->optimizer);
}

static lm_status descent_step(const void *model, lm_mat x, lm_mat t, const lm_mat *loss_sum)
{
    const descent *d = model;
    LMN_TRY(lmn_optimizer_advance(&d->optimizer));
    LMN_TRY(lmn_backpropagate(&d->pass, x, t, loss_sum));
    for (int p = d->optimizer.count - 1; p >= 0; p--)
        LMN_TRY(lmn_optimizer_update(&d->optimizer, p, lmn_gradient(&d->pass, x, p)));
    return LM_OK;
}

/* ---- Whole runs ----------------------------------------------------------------------------- */

lm_status lmn_train_chain(lmn_run *run, lmn_chain chain, lm_loss loss, lm_mat inputs,
                          const lm_mat *targets)
{
    descent *d = lmn_allocate(1, sizeof *d);
    if (!d)
        return LM_ERR_MEMORY;
    const int64_t samples = lm_cols(inputs);
    const double steps = (double)run->options.epochs * (double)lmn_steps_per_epoch(run, samples);
    const lmn_learner learner = {descent_step, d, d->parameters, lmn_parameter_count(chain)};
    lm_status status =
        descent_init(d, chain, loss, lmn_batch_size(run, samples), run->options, steps);
    if (status == LM_OK)
        status = lmn_run_epochs(run, &learner, inputs, targets);
    descent_free(d);
    free(d);
    return status;
}

lm_status lm_net_train(lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets,
                       const lm_train_options *options)
{
    lmn_run run;
    LMN_TRY(lmn_check_task(__func__, net, loss, inputs, targets));
    LMN_TRY(lmn_run_init(__func__, &run, options));
    LMN_TRY(lm_check_finite(inputs, "lm_net_train: the inputs"));
    LMN_TRY(lm_check_finite(targets, "lm_net_train: the targets"));
    const lmn_chain chain = lmn_chain_of(net);
    LMN_TRY(lmn_check_targets(__func__, loss, lmn_last_layer(chain)->activation, targets));
    return lmn_train_chain(&run, chain, loss, inputs, &targets);
}

/* ---- Single steps --------------------------------------------------------------------------- */

struct lm_trainer {
    descent descent;
    lm_mat inputs, targets;
    lm_program *step;
};

/* Keeps the old recording if the new one fails. */
static lm_status record(lm_trainer *trainer)
{
    LMN_TRY(lm_record_begin());
    descent_step(&trainer->descent, trainer->inputs, trainer->targets, NULL);
    lm_program *step = lm_record_end();
    if (!step)
        return lm_last_status();
    lm_program_free(trainer->step);
    trainer->step = step;
    return LM_OK;
}

lm_trainer *lm_trainer_new(lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets,
                           const lm_train_options *options)
{
    lmn_run run;
    if (lmn_check_task(__func__, net, loss, inputs, targets) ||
        lmn_run_init(__func__, &run, options))
        return NULL;
    lm_trainer *trainer = lmn_allocate(1, sizeof *trainer);
    if (!trainer)
        return NULL;
    trainer->inputs = inputs;
    trainer->targets = targets;
    run.options.schedule = LM_CONSTANT_RATE;
    if (descent_init(&trainer->descent, lmn_chain_of(net), loss, lm_cols(inputs), run.options, 0) ||
        record(trainer)) {
        lm_trainer_free(trainer);
        return NULL;
    }
    return trainer;
}

void lm_trainer_free(lm_trainer *trainer)
{
    if (!trainer)
        return;
    lm_program_free(trainer->step);
    descent_free(&trainer->descent);
    free(trainer);
}

lm_status lm_trainer_step(lm_trainer *trainer)
{
    LMN_TRY(lmn_require(trainer, __func__, "trainer"));
    return lm_replay(trainer->step);
}

lm_status lm_trainer_set_rate(lm_trainer *trainer, double rate)
{
    LMN_TRY(lmn_require(trainer, __func__, "trainer"));
    if (!isfinite(rate) || rate < 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: rate must be finite and not negative, not %g",
                        __func__, rate);
    trainer->descent.optimizer.options.rate = rate;
    return record(trainer);
}
