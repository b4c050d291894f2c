/* Gradient descent on any loss. */
#include "learner.h"

/* After it come the arrays that it points to, and its copy of the context. */
typedef struct {
    lmn_learner learner;
    lmn_goal goal;
    lm_mat *assigned; /* room for a statement with a target for each parameter, and the loss */
    lm_expr *values;
} descent;

/* A cluster starts with the last parameter, whose sum can then overlap with the backward pass. */
static int parameter_at(const lmn_learner *self, int turn)
{
    return self->optimizer.is_shared ? self->parameter_count - 1 - turn : turn;
}

/* The gradients and the loss are one statement, so that they share the forward and backward pass.
 * A chain's first gradient draws all of that pass ahead of the others. Nothing after it reads a
 * parameter, so on a GPU each update joins the kernel that finds its gradient. */
static lm_status step(const lmn_learner *self, lm_mat x, lm_mat t, const lm_mat *loss_sum)
{
    const descent *d = (const descent *)self;
    const int count = d->goal.count;
    LMC_TRY(lmn_optimizer_advance(&self->optimizer));
    const lm_expr loss = d->goal.loss(x, t, self->rng, d->goal.context);
    if (lm_rows(loss) > 1 || lm_cols(loss) > 1) {
        lm_raise(LM_ERR_SHAPE, "the loss is %" PRId64 " x %" PRId64 ", not 1 x 1: take its lm_mean",
                 lm_rows(loss), lm_cols(loss));
        lm_discard(loss);
        return LM_ERR_SHAPE;
    }
    int unread = -1;
    for (int k = 0; k < count; k++) {
        const int p = parameter_at(self, k);
        const lm_expr gradient = lm_grad(loss, self->parameters[p]);
        if (unread < 0 && lm_rows(loss) == 1 && lm_rows(gradient) != lm_rows(self->parameters[p]))
            unread = p;
        d->values[k] = lmn_optimizer_intake(&self->optimizer, p, gradient, &d->assigned[k]);
    }
    if (loss_sum) {
        d->assigned[count] = *loss_sum;
        d->values[count] = lm_add(*loss_sum, lm_mul(lm_cols(x), lm_cast(loss, LM_F64)));
    }
    const lm_status status = lm_assign_all(count + (loss_sum != NULL), d->assigned, d->values);
    if (status == LM_ERR_ARGUMENT && unread >= 0)
        return lm_raise(status, "the loss does not read parameter %d, or has no gradient by it",
                        unread);
    LMC_TRY(status);
    for (int k = 0; k < count; k++)
        LMC_TRY(lmn_optimizer_finish(&self->optimizer, parameter_at(self, k)));
    return LM_OK;
}

lmn_learner *lmn_descent(const lmn_run *run, lmn_goal goal, int64_t samples)
{
    const size_t count = (size_t)goal.count, each = 2 * sizeof(lm_mat) + sizeof(lm_expr);
    descent *d = lmn_learner_new(run, sizeof *d + (count + 1) * each + goal.context_size);
    if (!d)
        return NULL;
    lmn_learner *self = &d->learner;
    self->step = step;
    self->parameters = memcpy(d + 1, goal.parameters, count * sizeof(lm_mat));
    self->parameter_count = goal.count;
    d->assigned = self->parameters + count;
    d->values = (void *)(d->assigned + count + 1);
    if (goal.context_size)
        goal.context = memcpy(d->values + count + 1, goal.context, goal.context_size);
    d->goal = goal;
    return lmn_learner_ready(self,
                             lmn_optimizer_init(&self->optimizer, self->parameters, goal.count, run,
                                                samples, goal.usual_rates[run->options.optimizer]));
}
