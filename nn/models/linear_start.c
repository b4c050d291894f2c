/* In a table whose columns have unlike units, a few directions hold nearly all of the variance.
 * From random weights, descent spends the code on the curve of its activation, and ends at ten
 * times the error of principal components. So the net starts as those components, carried by
 * signals so faint that every activation is straight, and descent bends it where that pays. */
#include "layers/net.h"

enum { MOST_SAMPLES = 1024, MOST_COMPONENTS = 16 };

/* The share of the variance that the components may leave. Where they leave more, random weights
 * do as well, and deep nets do better from them. */
static const double most_left = 0.03;

static const double faint = 0.01; /* the deviation of a unit's input */

/* Near z = `at`, the activation is value + slope (z - at). */
typedef struct {
    double at, value, slope;
} tangent;

static tangent tangent_of(lm_activation activation)
{
    switch (activation) {
    case LM_SIGMOID:
        return (tangent){0, 0.5, 0.25};
    case LM_RELU:
        return (tangent){1, 1, 1};
    case LM_SCALED_TANH:
        return (tangent){0, 0, 1.7159 * 2 / 3};
    default:
        return (tangent){0, 0, 1};
    }
}

/* The layer's first units get the inputs `weights` s, for the signals s that the first units below
 * carry. The other units below have no say in them until they learn to. */
static lm_status connect(const lmn_layer *layer, lm_expr weights, tangent below)
{
    const int64_t units = lm_rows(weights), signals = lm_cols(weights);
    const lm_mat W = lmc_row_range(layer->W, 0, units);
    LMC_TRY(lm_assign(lmn_first_cols(W, signals),
                      lm_cast(lm_div(weights, below.slope), lm_type_of(W))));
    LMC_TRY(lm_assign(lmn_cols_from(W, signals, lm_cols(W)), 0));
    return lm_assign(
        lmc_row_range(layer->b, 0, units),
        lm_sub(tangent_of(layer->activation).at, lm_mul(below.value, lm_rowwise_sum(W))));
}

static lm_status start(const lm_net *net, lm_mat x, int64_t count)
{
    LM_AUTO const lm_mat scores = lm_principal_components(x, count);
    LMC_LET(variance, lm_eval(lm_rowwise_mean(lm_square(scores))));
    double kept, total;
    LMC_TRY(lmn_value(lm_sum(variance), &kept));
    LMC_TRY(lmn_value(lm_sum(lm_rowwise_mean(lm_square(lm_sub(x, lm_rowwise_mean(x))))), &total));
    if (!(total - kept < most_left * total))
        return LM_OK;

    /* A column for each component: its direction times its deviation. One that is only rounding
     * must not be magnified. */
    LMC_TRY(lm_assign(variance, lm_maximum(variance, 1e-8 * total)));
    const lm_expr whitened = lm_transpose(lm_div(scores, lm_sqrt(variance)));
    LMC_LET(loadings, lm_eval(lm_div(lm_matmul(x, whitened), (double)lm_cols(x))));
    const tangent hidden = tangent_of(net->layers[0].activation);
    LMC_TRY(connect(&net->layers[0], lm_mul(faint, lm_div(lm_transpose(loadings), variance)),
                    tangent_of(LM_IDENTITY)));
    for (int l = 1; l < net->count - 1; l++)
        LMC_TRY(connect(&net->layers[l], lm_identity(count), hidden));
    return connect(&net->layers[net->count - 1], lm_div(loadings, faint), hidden);
}

lm_status lmn_start_from_components(const lmn_run *run, const lm_net *net, lm_mat data)
{
    LMC_AUTO_STORE lmc_store store = {0};
    const lm_mat some = lmn_spaced_cols(run, data, MOST_SAMPLES, &store);
    LMC_TRY(lmc_made(some));
    int64_t count = net->inputs;
    for (int l = 0; l < net->count; l++)
        count = net->layers[l].outputs < count ? net->layers[l].outputs : count;
    if (count == net->inputs || count > MOST_COMPONENTS || 2 * count > lm_cols(some) ||
        net->layers[0].activation == LM_SOFTMAX)
        return LM_OK;
    double trained; /* biases start at 0 */
    LMC_TRY(lmn_value(lm_max(lm_abs(net->layers[0].b)), &trained));
    if (trained > 0)
        return LM_OK;
    LM_AUTO const lm_mat x = lm_eval(lm_cast(some, LM_F64));
    return lm_valid(x) ? start(net, x, count) : lm_last_status();
}
