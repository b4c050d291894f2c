/* A chain of layers and its loss, as a goal to descend to. */
#include "layers/net.h"
#include "learner.h"

typedef struct {
    lmn_chain chain;
    lm_loss loss;
    lm_mat parameters[2 * LMN_MAX_LAYERS]; /* W and b of each layer that learns */
} task;

static lm_expr mean_loss(lm_mat x, lm_mat t, lm_rng *rng, void *context)
{
    const task *of = context;
    const lm_expr z = lmn_last_z(of->chain, lm_operand(x), rng);
    const lm_expr sum = lmn_loss_sum(of->loss, lmn_last_layer(of->chain)->activation, z, t);
    return lm_mul(1 / (double)lm_cols(x), sum);
}

/* A step moves a unit's z by the sum of its weights' moves, so wider layers need lower rates. */
double lmn_suitable_rate(lmn_chain chain, lm_optimizer optimizer)
{
    double widest = 1;
    for (int l = 0; l < chain.count; l++)
        if (lmn_learns(&chain.layers[l]))
            widest = fmax(widest, (double)lmn_fan_in(&chain.layers[l]));
    return fmin(optimizer == LM_ADAM ? 0.01 : 0.02, 1 / widest);
}

/* `room` has to outlive the result. */
static lmn_goal goal_of(task *room, lmn_chain chain, lm_loss loss)
{
    lmn_goal goal = {.loss = mean_loss,
                     .context = room,
                     .context_size = offsetof(task, parameters),
                     .parameters = room->parameters,
                     .usual_rates = {[LM_SGD] = lmn_suitable_rate(chain, LM_SGD),
                                     [LM_ADAM] = lmn_suitable_rate(chain, LM_ADAM)}};
    room->chain = chain;
    room->loss = loss;
    for (const lmn_layer *layer = chain.layers; layer < chain.layers + chain.count; layer++) {
        if (lmn_learns(layer)) {
            goal.parameters[goal.count++] = layer->W;
            goal.parameters[goal.count++] = layer->b;
        }
    }
    return goal;
}

lm_status lmn_train_chain(lmn_run *run, const char *name, lmn_chain chain, lm_loss loss,
                          lm_mat inputs, lm_mat targets)
{
    task room;
    lmn_learner *learner = lmn_descent(run, goal_of(&room, chain, loss), lm_cols(inputs));
    return lmn_run_epochs(run, name, learner, inputs, targets);
}

lm_status lm_net_train(lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets,
                       const lm_train_options *options)
{
    lmn_run run;
    LMC_TRY(lmn_check_task(__func__, net, loss, inputs, targets));
    LMC_TRY(lmn_run_init(__func__, &run, options));
    LMC_TRY(lm_check_finite(inputs, "lm_net_train: the inputs"));
    LMC_TRY(lm_check_finite(targets, "lm_net_train: the targets"));
    const lmn_chain chain = lmn_chain_of(net);
    LMC_TRY(lmn_check_targets(__func__, loss, lmn_last_layer(chain)->activation, targets));
    lmn_note(&run.identity, "the loss", loss);
    LMC_TRY(lmn_run_begin(&run, &net->checkpoint, inputs, targets));
    return lmn_train_chain(&run, "net", chain, loss, inputs, targets);
}

lm_trainer *lm_trainer_new(lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets,
                           const lm_train_options *options)
{
    lmn_run run;
    if (lmn_check_task(__func__, net, loss, inputs, targets) ||
        lmn_run_init(__func__, &run, options) || lmn_meet(&run, lm_cols(inputs)))
        return NULL;
    task room;
    lmn_learner *learner = lmn_descent(&run, goal_of(&room, lmn_chain_of(net), loss), 0);
    return lmn_trainer_new(&run, learner, inputs, targets);
}

/* ---- Gradients for the caller --------------------------------------------------------------- */

static lm_status check_gradient(lm_mat gradient, lm_mat parameter, const char *name, int layer)
{
    LMC_TRY(lmc_check_matrix("lm_net_gradients", name, gradient));
    if (lm_type_of(gradient) != lm_type_of(parameter))
        return lm_raise(LM_ERR_TYPE, "lm_net_gradients: %s[%d] has another type than the network",
                        name, layer);
    if (lm_rows(gradient) != lm_rows(parameter) || lm_cols(gradient) != lm_cols(parameter))
        return lm_raise(LM_ERR_SHAPE,
                        "lm_net_gradients: %s[%d] is %" PRId64 " x %" PRId64 ", not %" PRId64
                        " x %" PRId64,
                        name, layer, lm_rows(gradient), lm_cols(gradient), lm_rows(parameter),
                        lm_cols(parameter));
    return LM_OK;
}

lm_status lm_net_gradients(const lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets,
                           const lm_mat *weight_gradients, const lm_mat *bias_gradients)
{
    LMC_TRY(lmn_check_task(__func__, net, loss, inputs, targets));
    LMC_TRY(lmc_require(weight_gradients, __func__, "array of weight gradients"));
    LMC_TRY(lmc_require(bias_gradients, __func__, "array of bias gradients"));
    const lmn_chain chain = lmn_chain_of(net);
    LMC_TRY(lmn_check_targets(__func__, loss, lmn_last_layer(chain)->activation, targets));
    lm_mat assigned[2 * LMN_MAX_LAYERS];
    for (int l = 0, p = 0; l < net->count; l++) {
        if (!lmn_learns(&net->layers[l]))
            continue;
        LMC_TRY(check_gradient(weight_gradients[l], net->layers[l].W, "weight_gradients", l));
        LMC_TRY(check_gradient(bias_gradients[l], net->layers[l].b, "bias_gradients", l));
        assigned[p++] = weight_gradients[l];
        assigned[p++] = bias_gradients[l];
    }

    task room;
    const lmn_goal goal = goal_of(&room, chain, loss);
    const lm_expr mean = mean_loss(inputs, targets, NULL, &room);
    lm_expr gradients[2 * LMN_MAX_LAYERS];
    for (int p = 0; p < goal.count; p++)
        gradients[p] = lm_grad(mean, goal.parameters[p]);
    return lm_assign_all(goal.count, assigned, gradients);
}
