#include "learner.h"

static bool rate_changes(const lm_train_options *o)
{
    return o->optimizer == LM_ADAM || o->schedule != LM_CONSTANT_RATE;
}

lm_status lmn_optimizer_init(lmn_optimizer *optimizer, const lm_mat *parameters, int count,
                             const lmn_run *run, int64_t samples, double usual_rate)
{
    lm_train_options *options = &optimizer->options;
    *options = run->options;
    options->rate = options->rate > 0 ? options->rate : usual_rate;
    optimizer->is_shared = run->members > 1;
    if (samples == 0)
        options->schedule = LM_CONSTANT_RATE;
    else
        optimizer->total_steps =
            (double)options->epochs * (double)lmn_steps_per_epoch(run, samples);
    LMC_NEED(optimizer->slots = lmc_allocate(count, sizeof *optimizer->slots));

    lmc_store *state = &optimizer->state, *scratch = &optimizer->scratch;
    optimizer->steps_done = lmc_store_new(state, LM_F64, 1, 1);
    optimizer->rate = lmc_store_new(scratch, lm_type_of(parameters[0]), 1, 1);
    for (int p = 0; p < count; p++) {
        lmn_slot *slot = &optimizer->slots[p];
        slot->w = parameters[p];
        if (options->optimizer == LM_ADAM || optimizer->is_shared)
            slot->g = lmc_store_like(scratch, slot->w);
        if (options->optimizer == LM_ADAM)
            slot->m = lmc_store_like(state, slot->w);
        if (options->optimizer == LM_ADAM || options->momentum > 0)
            slot->v = lmc_store_like(state, slot->w);
    }
    LMC_TRY(state->status);
    return scratch->status;
}

void lmn_optimizer_free(lmn_optimizer *optimizer)
{
    lmc_store_free(&optimizer->state);
    lmc_store_free(&optimizer->scratch);
    free(optimizer->slots);
}

lm_status lmn_optimizer_advance(const lmn_optimizer *optimizer)
{
    const lm_train_options *o = &optimizer->options;
    if (!rate_changes(o))
        return LM_OK;

    lm_expr rate = lm_operand(o->rate);
    if (o->schedule == LM_COSINE_RATE) {
        const lm_expr angle = lm_mul(M_PI / optimizer->total_steps, optimizer->steps_done);
        rate = lm_mul(rate, lm_mul(0.5, lm_add(1, lm_cos(angle))));
    }
    if (o->optimizer == LM_ADAM) {
        const lm_expr t = lm_add(optimizer->steps_done, 1);
        rate = lm_mul(rate, lm_div(lm_sqrt(lm_sub(1, lm_pow(o->beta2, t))),
                                   lm_sub(1, lm_pow(o->momentum, t))));
    }
    LMC_TRY(lm_assign(optimizer->rate, lm_cast(rate, lm_type_of(optimizer->rate))));
    return lm_add_assign(optimizer->steps_done, 1);
}

/* w - rate direction. A C number, unlike a matrix, folds into a product. */
static lm_expr descended(const lmn_optimizer *optimizer, lm_mat w, lm_expr direction)
{
    if (rate_changes(&optimizer->options))
        return lm_sub(w, lm_mul(optimizer->rate, direction));
    return lm_sub(w, lm_mul(optimizer->options.rate, direction));
}

static lm_status running_mean(lm_mat mean, double decay, lm_expr x)
{
    return lm_assign(mean, lm_add(lm_mul(decay, mean), lm_mul(1 - decay, x)));
}

static lm_expr sgd_intake(const lmn_optimizer *optimizer, const lmn_slot *s, lm_expr gradient,
                          lm_mat *target)
{
    const double momentum = optimizer->options.momentum;
    *target = momentum > 0 ? s->v : s->w;
    return momentum > 0 ? lm_add(lm_mul(momentum, s->v), gradient)
                        : descended(optimizer, s->w, gradient);
}

lm_expr lmn_optimizer_intake(const lmn_optimizer *optimizer, int p, lm_expr gradient,
                             lm_mat *target)
{
    const lmn_slot *s = &optimizer->slots[p];
    if (!lmc_given(s->g))
        return sgd_intake(optimizer, s, gradient, target);
    *target = s->g;
    return optimizer->is_shared ? lm_mul(optimizer->share.weight, gradient) : gradient;
}

/* Adam is from Kingma and Ba, "Adam: a method for stochastic optimization", 2015. */
lm_status lmn_optimizer_finish(const lmn_optimizer *optimizer, int p)
{
    const lm_train_options *o = &optimizer->options;
    const lmn_slot *s = &optimizer->slots[p];
    if (optimizer->is_shared)
        LMC_TRY(lm_cluster_sum(s->g));
    if (optimizer->is_shared && o->optimizer == LM_SGD) {
        lm_mat target;
        const lm_expr value = sgd_intake(optimizer, s, lm_operand(s->g), &target);
        LMC_TRY(lm_assign(target, value));
    }
    if (o->optimizer == LM_SGD)
        return o->momentum > 0 ? lm_assign(s->w, descended(optimizer, s->w, lm_operand(s->v)))
                               : LM_OK;
    LMC_TRY(running_mean(s->m, o->momentum, lm_operand(s->g)));
    LMC_TRY(running_mean(s->v, o->beta2, lm_square(s->g)));
    const lm_expr direction = lm_div(s->m, lm_add(lm_sqrt(s->v), o->epsilon));
    return lm_assign(s->w, descended(optimizer, s->w, direction));
}

lm_status lmn_optimizer_update(const lmn_optimizer *optimizer, int p, lm_expr gradient)
{
    lm_mat target;
    const lm_expr value = lmn_optimizer_intake(optimizer, p, gradient, &target);
    LMC_TRY(lm_assign(target, value));
    return lmn_optimizer_finish(optimizer, p);
}
