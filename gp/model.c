/* Making models, and their data. */
#include "model.h"

#include <lazymat/io.h>

static const lm_gp_options defaults = {
    .size = sizeof defaults,
    .mean = "zero",
    .covariance = "seard",
    .inference = "exact",
    .likelihood = "gauss",
    .standardize = true,
    .jitter = true,
    .target_column = -1,
};

void lm_gp_options_init(lm_gp_options *options, size_t size)
{
    lmc_give_options(options, size, &defaults);
}

static const char *inference_name(int index) { return index == 0 ? defaults.inference : NULL; }
static const char *likelihood_name(int index) { return index == 0 ? defaults.likelihood : NULL; }

static lm_status read_options(const char *caller, lm_gp_options *options,
                              const lm_gp_options *given)
{
    lmg_formula formula;
    *options = defaults;
    LMC_TRY(lmc_take_options(options, given, "lm_gp_defaults"));
    LMC_TRY(lmg_parse(caller, &lmg_mean_language, options->mean, &formula));
    LMC_TRY(lmg_parse(caller, &lmg_covariance_language, options->covariance, &formula));
    LMC_TRY(lmg_check_name(caller, "inference", inference_name, options->inference));
    LMC_TRY(lmg_check_name(caller, "likelihood", likelihood_name, options->likelihood));
    if (options->block < 0 || options->inducing < 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: %s must not be negative", caller,
                        options->block < 0 ? "block" : "inducing");
    return LM_OK;
}

lm_status lm_gp_check_options(const lm_gp_options *options)
{
    lm_gp_options read;
    return read_options(__func__, &read, options);
}

lm_gp_options lmg_options_of(const lm_gp *gp)
{
    lm_gp_options options = defaults;
    options.mean = gp->mean_text;
    options.covariance = gp->covariance_text;
    options.standardize = gp->units.is_standardized;
    options.jitter = gp->may_jitter;
    options.block = gp->block;
    return options;
}

/* ---- Making and freeing --------------------------------------------------------------------- */

lm_status lmg_measure(const lm_gp *gp, double *mean, double *deviation)
{
    LM_AUTO const lm_mat both = lm_feature_statistics(lm_transpose(gp->data));
    if (!lm_valid(both))
        return lm_last_status();
    LMC_TRY(lm_to_col_major(lm_col(both, 0), mean));
    return lm_to_col_major(lm_col(both, 1), deviation);
}

static lm_status measure_units(const char *caller, lm_gp *gp)
{
    double *centre = gp->units.centre, *scale = gp->units.scale;
    LMC_TRY(lmg_measure(gp, centre, scale));
    for (int64_t d = 0; d <= gp->inputs; d++) {
        /* Predicted variances have the model's type, and need room on either side of scale^2. */
        const bool is_input = d < gp->inputs, is_narrow = !is_input && gp->type == LM_F32;
        const double most = is_narrow ? 1e15 : 1e150;
        if (!gp->units.is_standardized)
            scale[d] = 1;
        else if (scale[d] == 0) /* a constant input's rounding must not look like distance */
            scale[d] = is_input ? fmin(fmax(1, fabs(centre[d])), most) : 1;
        if (!(scale[d] <= most && scale[d] >= 1 / most))
            return lm_raise(LM_ERR_ARGUMENT, "%s: the spread of %s is too %s to square in %s",
                            caller, is_input ? "x" : "y", scale[d] < 1 ? "small" : "large",
                            is_narrow ? "f32: rescale it, or use f64" : "f64: rescale it");
    }
    return LM_OK;
}

static lm_status copy_options(const char *caller, lm_gp *gp, const lm_gp_options *options)
{
    if (!(gp->mean_text = lmg_copy_text(options->mean)) ||
        !(gp->covariance_text = lmg_copy_text(options->covariance)) ||
        !(gp->sources = lmc_allocate(gp->inputs + 1, sizeof *gp->sources)))
        return LM_ERR_MEMORY;
    gp->table_columns = options->table_columns;
    for (int64_t d = 0; d <= gp->inputs; d++) {
        const char *name = options->target_name;
        int64_t column = gp->table_columns ? options->target_column : -1;
        if (d < gp->inputs) {
            name = options->input_names ? options->input_names[d] : NULL;
            column = gp->table_columns && options->input_columns ? options->input_columns[d] : -1;
        }
        if (column < -1 || column >= gp->table_columns || gp->table_columns > INT32_MAX)
            return lm_raise(LM_ERR_ARGUMENT,
                            "%s: a table of %" PRId64 " columns has no column %" PRId64, caller,
                            gp->table_columns, column);
        gp->sources[d].column = column;
        if (name && !(gp->sources[d].name = lmg_copy_text(name)))
            return LM_ERR_MEMORY;
    }
    return LM_OK;
}

lm_status lmg_fill_model(const char *caller, lm_gp *gp, const lm_gp_options *options,
                         const lmg_units *units)
{
    gp->type = lm_type_of(gp->data);
    gp->inputs = lm_cols(gp->data) - 1;
    gp->units.is_standardized = options->standardize;
    gp->may_jitter = options->jitter;
    gp->block = options->block;
    const int64_t columns = gp->inputs + 1;
    LMC_TRY(copy_options(caller, gp, options));
    LMC_TRY(lmg_mean_init(caller, &gp->mean, options->mean, gp->inputs));
    LMC_TRY(
        lmg_kernel_init(caller, &gp->kernel, gp->covariance_text, gp->inputs, gp->mean.hyp_count));
    gp->hyp_count = gp->mean.hyp_count + gp->kernel.hyp_count + 1;
    if (!(gp->hyp = lmc_allocate(gp->hyp_count, sizeof *gp->hyp)) ||
        !(gp->labels = lmc_allocate(gp->hyp_count, sizeof *gp->labels)) ||
        !(gp->units.centre = lmc_allocate(columns, sizeof(double))) ||
        !(gp->units.scale = lmc_allocate(columns, sizeof(double))))
        return LM_ERR_MEMORY;
    lmg_label_hyp(gp);
    LMC_TRY(lmc_made(gp->parameters = lm_new(LM_F64, 1, gp->hyp_count)));
    gp->mean.parameters = gp->kernel.parameters = gp->parameters;
    gp->kernel.type = gp->type;
    if (!units)
        return measure_units(caller, gp);
    if (!units->centre)
        return LM_OK;
    memcpy(gp->units.centre, units->centre, (size_t)columns * sizeof(double));
    memcpy(gp->units.scale, units->scale, (size_t)columns * sizeof(double));
    return LM_OK;
}

lm_gp *lmg_assemble(const char *caller, lm_mat data, const lm_gp_options *options,
                    const lmg_units *units)
{
    lm_gp *gp = lm_valid(data) ? lmc_allocate(0, sizeof *gp) : NULL;
    if (!gp) {
        lm_free(data);
        return NULL;
    }
    gp->data = data;
    if (lmg_fill_model(caller, gp, options, units) == LM_OK)
        return gp;
    lm_gp_free(gp);
    return NULL;
}

/* A new table of the `old` rows, if that is a matrix, and below them the points and targets. */
static lm_mat table_of(lm_mat old, lm_mat x, lm_mat y)
{
    const int64_t known = lm_rows(old), inputs = lm_rows(x), added = lm_cols(x);
    const lm_mat data = lm_new(lmc_real_type(x), known + added, inputs + 1);
    if (lm_valid(data) && !(known && lm_assign(lmc_row_range(data, 0, known), old)) &&
        !lm_assign(lm_block(data, known, 0, added, inputs), lm_transpose(x)) &&
        !lm_assign(lm_block(data, known, inputs, added, 1), lmg_as_column(y)))
        return data;
    lm_free(data);
    return lm_invalid();
}

/* Likewise, the known noise of all the model's points: the old ones' or 0, and then `noise`. */
static lm_mat noise_column(const lm_gp *gp, int64_t known, lm_mat noise)
{
    const lm_expr old =
        lm_valid(gp->known_noise) ? lm_operand(gp->known_noise) : lm_zeros(known, 1);
    return lm_eval(lm_cast(lm_vcat(old, lmg_as_column(noise)), gp->type));
}

static lm_status check_data(const char *caller, lm_mat x, lm_mat y)
{
    LMC_TRY(lmg_check_points(caller, "x", x, lmc_real_type(x), lm_rows(x)));
    if (lm_rows(x) == 0 || lm_cols(x) == 0)
        return lm_raise(LM_ERR_SHAPE,
                        "%s: there is no data: x has %" PRId64 " points of %" PRId64 " inputs",
                        caller, lm_cols(x), lm_rows(x));
    return lmg_check_targets(caller, "y", y, x);
}

lm_gp *lm_gp_new(lm_mat x, lm_mat y, const lm_gp_options *options)
{
    lm_gp_options read;
    if (read_options(__func__, &read, options) || check_data(__func__, x, y))
        return NULL;
    const bool has_noise = lmc_given(read.known_noise);
    if (has_noise && lmg_check_noise(__func__, read.known_noise, x))
        return NULL;
    lm_gp *gp = lmg_assemble(__func__, table_of(LM_NONE, x, y), &read, NULL);
    if (!gp)
        return NULL;
    if (!(has_noise && lmc_made(gp->known_noise = noise_column(gp, 0, read.known_noise))) &&
        !lmg_guess(gp) && !(read.inducing && lmg_choose_inducing_points(gp, read.inducing)))
        return gp;
    lm_gp_free(gp);
    return NULL;
}

void lm_gp_free(lm_gp *gp)
{
    if (!gp)
        return;
    const lm_mat matrices[] = {gp->data,     gp->mean.frame, gp->parameters, gp->known_noise,
                               gp->features, gp->v,          gp->alpha,      gp->S,
                               gp->C,        gp->inverse};
    for (size_t k = 0; k < sizeof matrices / sizeof *matrices; k++)
        lm_free(matrices[k]);
    lmg_kernel_free(&gp->kernel);
    lmg_panels_free(&gp->L);
    for (int64_t d = 0; gp->sources && d <= gp->inputs; d++)
        free(gp->sources[d].name);
    free(gp->sources);
    free(gp->mean_text);
    free(gp->covariance_text);
    free(gp->units.centre);
    free(gp->units.scale);
    free(gp->hyp);
    free(gp->labels);
    free(gp);
}

static void swap(lm_mat *a, lm_mat *b)
{
    const lm_mat first = *a;
    *a = *b;
    *b = first;
}

/* `noise` is NULL for points that have none. */
static lm_status add_points(const char *caller, lm_gp *gp, lm_mat x, lm_mat y, const lm_mat *noise)
{
    LMC_TRY(lmc_require(gp, caller, "model"));
    LMC_TRY(lmg_check_points(caller, "x", x, gp->type, gp->inputs));
    LMC_TRY(lmg_check_targets(caller, "y", y, x));
    if (noise)
        LMC_TRY(lmg_check_noise(caller, *noise, x));
    else if (lm_valid(gp->known_noise))
        return lm_raise(LM_ERR_ARGUMENT,
                        "%s: the model's points have known noise, so new ones need theirs: use "
                        "lm_gp_add_noisy_points",
                        caller);
    if (lm_cols(x) == 0)
        return LM_OK;

    const int64_t known = lmg_count(gp);
    LM_AUTO lm_mat data = table_of(gp->data, x, y), variances = LM_NONE;
    LMC_TRY(lmc_made(data));
    if (noise)
        LMC_TRY(lmc_made(variances = noise_column(gp, known, *noise)));
    swap(&gp->data, &data), swap(&gp->known_noise, &variances);
    gp->has_alpha = false;
    const lm_status status = gp->has_factor ? lmg_extend_factor(gp, known) : LM_OK;
    if (!status || lmg_blames_hyp(status)) /* the next use starts afresh, and can try more jitter */
        return LM_OK;
    swap(&gp->data, &data), swap(&gp->known_noise, &variances);
    return status;
}

lm_status lm_gp_add_points(lm_gp *gp, lm_mat x, lm_mat y)
{
    return add_points(__func__, gp, x, y, NULL);
}

lm_status lm_gp_add_noisy_points(lm_gp *gp, lm_mat x, lm_mat y, lm_mat known_noise)
{
    return add_points(__func__, gp, x, y, &known_noise);
}

/* ---- Asking --------------------------------------------------------------------------------- */

lm_type lm_gp_type(const lm_gp *gp) { return LMG_IS_MISSING(gp) ? LM_UNTYPED : gp->type; }
int64_t lm_gp_inputs(const lm_gp *gp) { return LMG_IS_MISSING(gp) ? 0 : gp->inputs; }
int64_t lm_gp_points(const lm_gp *gp) { return LMG_IS_MISSING(gp) ? 0 : lmg_count(gp); }
bool lm_gp_standardized(const lm_gp *gp)
{
    return !LMG_IS_MISSING(gp) && gp->units.is_standardized;
}
double lm_gp_jitter(const lm_gp *gp) { return LMG_IS_MISSING(gp) ? NAN : gp->jitter; }

const char *lm_gp_mean(const lm_gp *gp) { return LMG_IS_MISSING(gp) ? NULL : gp->mean_text; }

const char *lm_gp_covariance(const lm_gp *gp)
{
    return LMG_IS_MISSING(gp) ? NULL : gp->covariance_text;
}

const char *lm_gp_input_name(const lm_gp *gp, int64_t input)
{
    return LMG_IS_MISSING(gp) || input < 0 || input >= gp->inputs ? NULL : gp->sources[input].name;
}

const char *lm_gp_target_name(const lm_gp *gp)
{
    return LMG_IS_MISSING(gp) ? NULL : gp->sources[gp->inputs].name;
}

int64_t lm_gp_table_columns(const lm_gp *gp) { return LMG_IS_MISSING(gp) ? 0 : gp->table_columns; }

int64_t lm_gp_input_column(const lm_gp *gp, int64_t input)
{
    return LMG_IS_MISSING(gp) || input < 0 || input >= gp->inputs ? -1 : gp->sources[input].column;
}

int64_t lm_gp_target_column(const lm_gp *gp)
{
    return LMG_IS_MISSING(gp) ? -1 : gp->sources[gp->inputs].column;
}

lm_mat lm_gp_x(const lm_gp *gp)
{
    return LMG_IS_MISSING(gp) ? lm_invalid() : lm_eval(lm_transpose(lmg_x(gp)));
}

lm_mat lm_gp_y(const lm_gp *gp)
{
    return LMG_IS_MISSING(gp) ? lm_invalid() : lm_eval(lm_transpose(lmg_y(gp)));
}

lm_mat lm_gp_known_noise(const lm_gp *gp)
{
    if (LMG_IS_MISSING(gp))
        return lm_invalid();
    return lm_valid(gp->known_noise) ? lm_eval(lm_transpose(gp->known_noise))
                                     : lm_new(gp->type, 1, lmg_count(gp));
}
