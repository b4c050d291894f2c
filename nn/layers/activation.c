#include "layer.h"

const char *lm_activation_name(lm_activation activation)
{
    static const char *const names[] = {"identity", "sigmoid", "tanh",
                                        "relu",     "softmax", "scaled_tanh"};
    return (size_t)activation < sizeof names / sizeof *names ? names[activation] : NULL;
}

lm_status lmn_check_activation(const char *caller, lm_activation f)
{
    if (lm_activation_name(f))
        return LM_OK;
    return lm_raise(LM_ERR_ARGUMENT, "%s: %d is not an lm_activation", caller, (int)f);
}

lm_expr lmn_activate(lm_activation f, lm_expr z)
{
    switch (f) {
    case LM_SIGMOID:
        return lm_sigmoid(z);
    case LM_TANH:
        return lm_tanh(z);
    case LM_SCALED_TANH:
        return lm_mul(1.7159, lm_tanh(lm_mul(2.0 / 3, z)));
    case LM_RELU: /* the first of equals gets the gradient, so z = 0 has none */
        return lm_maximum(0, z);
    case LM_SOFTMAX:
        return lm_colwise_softmax(z);
    case LM_IDENTITY:
        break;
    }
    return z;
}

lm_status lmn_check_loss(const char *caller, lm_loss loss, lm_activation f)
{
    if (loss != LM_SQUARED_ERROR && loss != LM_CROSS_ENTROPY)
        return lm_raise(LM_ERR_ARGUMENT, "%s: %d is not an lm_loss", caller, (int)loss);
    if (loss == LM_CROSS_ENTROPY && f != LM_SIGMOID && f != LM_SOFTMAX)
        return lm_raise(LM_ERR_ARGUMENT,
                        "%s: cross-entropy needs a last layer of sigmoid or softmax, not %s",
                        caller, lm_activation_name(f));
    return LM_OK;
}

lm_status lmn_check_targets(const char *caller, lm_loss loss, lm_activation f, lm_mat t)
{
    if (loss != LM_CROSS_ENTROPY)
        return LM_OK;
    double outside, off_one = 0;
    LMC_TRY(lmn_value(lm_max(lm_maximum(lm_neg(t), lm_sub(t, 1))), &outside));
    if (outside > 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: cross-entropy needs targets in 0..1", caller);
    if (f == LM_SOFTMAX)
        LMC_TRY(lmn_value(lm_max(lm_abs(lm_sub(lm_colwise_sum(t), 1))), &off_one));
    if (off_one > 1e-3)
        return lm_raise(LM_ERR_ARGUMENT, "%s: after softmax, each sample's targets must sum to 1",
                        caller);
    return LM_OK;
}

/* After either activation, a cross-entropy's gradient by z is y - t. Left to the chain rule, that
 * would take more passes, and be wrong where z is 0 or -infinity. The inputs are z and y - t. */
static void output_less_target(const lm_expr *inputs, lm_expr value, lm_expr gradient,
                               lm_expr *input_gradients, void *context)
{
    (void)value, (void)context;
    input_gradients[0] = lm_mul(gradient, inputs[1]);
}

/* Softmax: -t log y. A class that is ruled out, with a logit of -infinity, costs nothing.
 * Sigmoid: softplus(z) - t z, arranged so that large terms do not cancel. */
static lm_expr cross_entropy(lm_activation f, lm_expr z, lm_expr t)
{
    const lm_expr terms =
        f == LM_SOFTMAX ? lm_where(t, lm_mul(t, lm_neg(lm_colwise_log_softmax(z))), 0)
                        : lm_add(lm_mul(z, lm_sub(lm_gt(z, 0), t)), lm_softplus(lm_neg(lm_abs(z))));
    const lm_expr slope = lm_stop_grad(lm_sub(lmn_activate(f, z), t));
    return lm_with_grad(terms, 2, (lm_expr[]){z, slope}, output_less_target, NULL);
}

lm_expr lmn_loss_sum(lm_loss loss, lm_activation f, lm_expr z, lm_mat t)
{
    const lm_expr terms = loss == LM_CROSS_ENTROPY
                              ? cross_entropy(f, z, lm_operand(t))
                              : lm_mul(0.5, lm_square(lm_sub(lmn_activate(f, z), t)));
    return lm_sum(lm_cast(terms, LM_F64));
}
