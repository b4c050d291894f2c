/* Contrastive divergence. Before the step itself comes what its options add. */
#include "rbm.h"

enum { WEIGHTS, VISIBLE_BIAS, HIDDEN_BIAS, DEVIATIONS }; /* the optimiser's slots */

/* Within this distance of the goal, the strict penalty is linear. */
static const double strict_bound = 0.01;

/* Views of the work space, with a column for each sample of this batch. */
typedef struct {
    lm_mat V, H, S, V1, H1, S1, penalty;
} batch;

static batch batch_of(const lmn_cd *cd, lm_mat V)
{
    const int64_t n = lm_cols(V),
                  first = cd->options.persistent ? cd->learner.optimizer.share.first : 0;
    return (batch){V,
                   lmn_first_cols(cd->H, n),
                   lmn_first_cols(cd->S, n),
                   lmn_first_cols(cd->V1, n),
                   lmc_col_range(cd->H1, first, n),
                   lmn_first_cols(cd->S1, n),
                   cd->options.sparsity ? lmn_first_cols(cd->penalty, n) : LM_NONE};
}

static lm_status add_error(const lm_mat *loss_sum, lm_mat V, lm_mat V1)
{
    const lm_expr error = lm_sum(lm_square(lm_cast(lm_sub(V, V1), LM_F64)));
    return lm_add_assign(*loss_sum, lm_div(error, lm_rows(V)));
}

static lm_status penalize(const lmn_cd *cd, lm_mat penalty, lm_mat p)
{
    const lm_cd_options *o = &cd->options;
    const lmn_optimizer *optimizer = &cd->learner.optimizer;
    const lm_expr q =
        lm_add(lm_mul(o->sparsity_decay, cd->q), lm_mul(1 - o->sparsity_decay, lm_rowwise_mean(p)));
    LMC_TRY(lm_assign(cd->q, optimizer->is_shared ? lm_mul(optimizer->share.weight, q) : q));
    if (optimizer->is_shared)
        LMC_TRY(lm_cluster_sum(cd->q));
    const lm_expr d = lm_sub(o->sparsity_goal, cd->q);
    if (o->sparsity == LM_SOFT_SPARSITY)
        return lm_assign(penalty, lm_mul(lm_mul(-o->sparsity_cost, d), lm_mul(p, lm_sub(1, p))));
    const lm_expr distance = lm_maximum(lm_abs(d), strict_bound);
    return lm_assign(penalty,
                     lm_mul(o->sparsity_cost, lm_mul(lm_div(d, distance), lm_log(distance))));
}

/* -dE / d log s, for each unit of each sample */
static lm_expr deviation_pull(const lm_rbm *rbm, lm_mat v, lm_mat h)
{
    return lm_sub(lm_square(lm_div(lm_sub(v, rbm->a), rbm->s)),
                  lm_mul(lm_div(v, rbm->s), lm_matmul(lm_transpose(rbm->W), h)));
}

static lm_status find_growth(const lmn_cd *cd, lm_mat V, lm_mat H, lm_mat V1, lm_mat H1)
{
    const lm_rbm *rbm = cd->rbm;
    /* A mean lacks the variance s^2 that a sample of the chain would have. */
    const double missing = cd->options.chain_visible == LM_SAMPLED_STATES ? 0 : 1;
    const lm_expr gradient =
        lm_rowwise_mean(lm_sub(deviation_pull(rbm, V1, H1), deviation_pull(rbm, V, H)));
    LMC_TRY(lm_assign(cd->growth, 0));
    return lmn_optimizer_update(&cd->learner.optimizer, DEVIATIONS, lm_add(gradient, missing));
}

static lm_status grow(const lmn_cd *cd)
{
    const lm_mat s = lmn_input_rows(cd->rbm, cd->rbm->s);
    const lm_expr grown = lm_mul(s, lm_exp(lmn_input_rows(cd->rbm, cd->growth)));
    return lm_assign(s, lm_maximum(grown, cd->options.min_deviation));
}

static lm_expr with_decay(const lmn_cd *cd, lm_expr dW)
{
    if (cd->options.l2 > 0)
        dW = lm_add(dW, lm_mul(cd->options.l2, cd->rbm->W));
    return cd->options.l1 > 0 ? lm_add(dW, lm_mul(cd->options.l1, lm_sign(cd->rbm->W))) : dW;
}

static lm_status sample(const lmn_cd *cd, lm_mat states, lm_mat p)
{
    return lm_assign(states, lmn_bernoulli(cd->learner.rng, lm_operand(p)));
}

/* What the options need of H: its states, its penalty and, if no chain starts there, its error. */
static lm_status study_data(const lmn_cd *cd, const batch *b, const lm_mat *loss_sum)
{
    const lm_cd_options *o = &cd->options;
    if (o->positive_hidden == LM_SAMPLED_STATES ||
        (o->chain_hidden == LM_SAMPLED_STATES && !o->persistent))
        LMC_TRY(sample(cd, b->S, b->H));
    if (o->sparsity)
        LMC_TRY(penalize(cd, b->penalty, b->H));
    if (!loss_sum || !o->persistent)
        return LM_OK;
    LMC_TRY(lm_assign(b->V1, lmn_rbm_down(cd->rbm, lm_operand(b->H), NULL)));
    return add_error(loss_sum, b->V, b->V1);
}

/* V1 ~ p(v | h), where h is the data's hidden layer or the chain's own. */
static lm_status go_down(const lmn_cd *cd, const batch *b, bool from_data)
{
    const bool states = cd->options.chain_hidden == LM_SAMPLED_STATES;
    if (states && !from_data)
        LMC_TRY(sample(cd, b->S1, b->H1));
    const lm_mat h = from_data ? (states ? b->S : b->H) : (states ? b->S1 : b->H1);
    lm_rng *rng = cd->options.chain_visible == LM_SAMPLED_STATES ? cd->learner.rng : NULL;
    return lm_assign(b->V1, lmn_rbm_down(cd->rbm, lm_operand(h), rng));
}

/* Every member keeps all chains, since the next batch or the next run may be split otherwise. */
static lm_status pool_chains(const lmn_cd *cd, lmn_share share)
{
    const lm_mat chains = lmn_first_cols(cd->H1, share.all);
    const int64_t end = share.weight > 0 ? share.first + share.count : 0;
    LMC_TRY(lm_assign(lmn_first_cols(chains, share.first), 0));
    LMC_TRY(lm_assign(lmn_cols_from(chains, end, share.all), 0));
    return lm_cluster_sum(chains);
}

/* One step of CD-k, from G. E. Hinton, "Training products of experts by minimizing contrastive
 * divergence", Neural Computation 14(8), 2002. For a batch of n samples:
 *
 *   H  = sigmoid(W V + b)                  V, V1: visible x n    H, H1: hidden x n
 *   V1 ~ p(v | h), H1 = sigmoid(W V1 + b)  k times, from H or, if the chains persist, from H1
 *   dW = (H1 V1' - H V') / n               hidden x visible
 *   da = mean(V1 - V), db = mean(H1 - H)   columns
 *
 * These estimate the gradient of -log p(V). With Gaussian units W takes V / s, and da is the
 * gradient times s^2, which frees it of the data's units. */
static lm_status step(const lmn_learner *self, lm_mat V, lm_mat targets, const lm_mat *loss_sum)
{
    (void)targets;
    const lmn_cd *cd = (const lmn_cd *)self;
    const lm_rbm *rbm = cd->rbm;
    const lm_cd_options *o = &cd->options;
    const batch b = batch_of(cd, V);
    LMC_TRY(lmn_optimizer_advance(&self->optimizer));

    LMC_TRY(lm_assign(b.H, lmn_rbm_up(rbm, lm_operand(V))));
    LMC_TRY(study_data(cd, &b, loss_sum));
    for (int64_t k = 0; k < o->steps; k++) {
        const bool from_data = k == 0 && !o->persistent;
        LMC_TRY(go_down(cd, &b, from_data));
        LMC_TRY(lm_assign(b.H1, lmn_rbm_up(rbm, lm_operand(b.V1))));
        if (loss_sum && from_data)
            LMC_TRY(add_error(loss_sum, V, b.V1));
    }
    if (o->negative_hidden == LM_SAMPLED_STATES)
        LMC_TRY(sample(cd, b.S1, b.H1));

    const lm_mat V1 = b.V1, H = o->positive_hidden == LM_SAMPLED_STATES ? b.S : b.H;
    const lm_mat H1 = o->negative_hidden == LM_SAMPLED_STATES ? b.S1 : b.H1;
    if (o->learn_deviations)
        LMC_TRY(find_growth(cd, V, H, V1, H1));
    const lm_expr wanted = o->sparsity ? lm_sub(H, b.penalty) : lm_operand(H);
    const lm_expr change =
        lm_sub(lm_matmul(wanted, lm_transpose(lmn_rbm_scaled(rbm, lm_operand(V)))),
               lm_matmul(H1, lm_transpose(lmn_rbm_scaled(rbm, lm_operand(V1)))));
    const lm_expr dW = with_decay(cd, lm_mul(-1 / (double)lm_cols(V), change));
    LMC_TRY(lmn_optimizer_update(&self->optimizer, WEIGHTS, dW));
    LMC_TRY(lmn_optimizer_update(&self->optimizer, VISIBLE_BIAS, lm_rowwise_mean(lm_sub(V1, V))));
    lm_expr db = lm_sub(H1, H);
    if (o->sparsity)
        db = lm_add(db, lm_mul(o->sparsity_bias_cost, b.penalty));
    LMC_TRY(lmn_optimizer_update(&self->optimizer, HIDDEN_BIAS, lm_rowwise_mean(db)));
    if (o->persistent && self->optimizer.is_shared)
        LMC_TRY(pool_chains(cd, self->optimizer.share));
    return o->learn_deviations ? grow(cd) : LM_OK;
}

lm_status lmn_cd_init(lmn_cd *cd, int64_t batch_size, lmn_run run, int64_t samples,
                      double usual_rate)
{
    const lm_rbm *rbm = cd->rbm;
    const lm_cd_options *o = &cd->options;
    lmn_learner *self = &cd->learner;
    lmc_store *state = &self->optimizer.state, *scratch = &self->optimizer.scratch;
    self->step = step;
    self->parameters =
        memcpy(cd->parameters, (lm_mat[]){rbm->W, rbm->a, rbm->b, rbm->s}, sizeof cd->parameters);
    self->parameter_count = lmn_is_gaussian(rbm) ? 4 : 3;
    if (o->learn_deviations)
        cd->growth = lmc_store_like(scratch, rbm->a);
    LMC_TRY(scratch->status);
    run.options.optimizer = LM_SGD;
    LMC_TRY(lmn_optimizer_init(&self->optimizer, (lm_mat[]){rbm->W, rbm->a, rbm->b, cd->growth},
                               o->learn_deviations ? 4 : 3, &run, samples, usual_rate));

    const lm_type type = lm_type_of(rbm->W);
    cd->V1 = lmc_store_new(scratch, type, lm_cols(rbm->W), batch_size);
    cd->H = lmc_store_new(scratch, type, lm_rows(rbm->W), batch_size);
    cd->S = lmc_store_like(scratch, cd->H);
    cd->S1 = lmc_store_like(scratch, cd->H);
    cd->H1 = lmc_store_new(o->persistent ? state : scratch, type, lm_rows(rbm->W), batch_size);
    if (o->sparsity != LM_NO_SPARSITY) {
        cd->penalty = lmc_store_like(scratch, cd->H);
        cd->q = lmc_store_like(state, rbm->b);
        LMC_TRY(lm_assign(cd->q, o->sparsity_goal));
    }
    LMC_TRY(scratch->status);
    return o->persistent ? lm_assign(cd->H1, lm_sigmoid(rbm->b)) : LM_OK;
}
