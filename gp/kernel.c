#include "kernel.h"

enum { INPUT, ORIGIN, FACTOR, FRAME_ROWS };

const lmg_language lmg_covariance_language = {
    .noun = "covariance", .name = lm_gp_covariance_name, .has_products = true, .has_lists = true};

/* Appends a feature for each input of the run to the term, which is the kernel's last so far. */
static lm_status add_features(const char *caller, lmg_kernel *kernel, lmg_term *term, lmg_run run,
                              int64_t inputs)
{
    if (run.first + run.count > inputs)
        return lm_raise(LM_ERR_SHAPE,
                        "%s: the covariance %s names input %" PRId64
                        ", but the points have %" PRId64,
                        caller, term->kind->name, run.first + run.count, inputs);
    for (int64_t f = term->first; f < kernel->features; f++)
        if (kernel->input_of[f] >= run.first && kernel->input_of[f] < run.first + run.count)
            return lm_raise(LM_ERR_ARGUMENT, "%s: the covariance %s names input %" PRId64 " twice",
                            caller, term->kind->name, kernel->input_of[f] + 1);
    for (int64_t d = 0; d < run.count; d++)
        kernel->input_of[kernel->features++] = run.first + d;
    term->count += run.count;
    return LM_OK;
}

/* Gives the term its places among the hyperparameters, from *next on. */
static lm_status place_hyp(const char *caller, lmg_term *term, int64_t *next)
{
    const lmg_covariance *kind = term->kind;
    term->length_at = term->signal_at = term->shape_at = -1;
    for (int h = 0; kind->hyp[h].name; h++) {
        const lmg_role role = kind->hyp[h].role;
        if (role == LMG_PERIOD && term->count != 1)
            return lm_raise(LM_ERR_SHAPE,
                            "%s: the covariance %s takes 1 input, not %" PRId64
                            ": name one that is a number, as in %s[INPUT]",
                            caller, kind->name, term->count, kind->name);
        if (role == LMG_SIGNAL) {
            term->signal_at = *next;
        } else if (role == LMG_SHAPE) {
            term->shape_at = *next;
        } else {
            term->length_at = *next;
            term->length_role = role;
        }
        *next += role == LMG_LENGTHS ? term->count : 1;
    }
    return LM_OK;
}

lm_status lmg_kernel_init(const char *caller, lmg_kernel *kernel, const char *text, int64_t inputs,
                          int64_t first)
{
    lmg_formula *formula = &kernel->formula;
    LMC_TRY(lmg_parse(caller, &lmg_covariance_language, text, formula));
    if (!(kernel->input_of = lmc_allocate(formula->term_count * inputs, sizeof(int64_t))))
        return LM_ERR_MEMORY;
    int64_t next = first;
    for (int t = 0; t < formula->term_count; t++) {
        lmg_term *term = &kernel->terms[t];
        const char *list = formula->list_of[t];
        lmg_run run = {0, inputs};
        *term = (lmg_term){&lmg_covariances[formula->kind_of[t]], .first = kernel->features};
        if (!list)
            LMC_TRY(add_features(caller, kernel, term, run, inputs));
        while (list && lmg_next_run(&list, &run))
            LMC_TRY(add_features(caller, kernel, term, run, inputs));
        LMC_TRY(place_hyp(caller, term, &next));
    }
    kernel->hyp_count = next - first;
    return lmc_made(kernel->frames = lm_new(LM_F64, FRAME_ROWS, kernel->features));
}

void lmg_kernel_free(lmg_kernel *kernel)
{
    free(kernel->input_of);
    lm_free(kernel->frames);
}

lm_status lmg_kernel_set(lmg_kernel *kernel, const double *hyp, const lmg_units *units)
{
    double *frames = lmc_allocate(FRAME_ROWS * kernel->features, sizeof *frames), *frame = frames;
    if (!frames)
        return LM_ERR_MEMORY;
    for (int t = 0; t < kernel->formula.term_count; t++) {
        const lmg_term *term = &kernel->terms[t];
        for (int64_t k = 0; k < term->count; k++, frame += FRAME_ROWS) {
            const int64_t d = kernel->input_of[term->first + k];
            const int64_t length_at = term->length_at + (term->length_role == LMG_LENGTHS ? k : 0);
            frame[INPUT] = (double)d;
            /* Distances are the same from any origin, and scaling rounds least near the data. */
            frame[ORIGIN] = term->kind->f ? units->centre[d] : lmg_origin(units, d);
            frame[FACTOR] = 1 / (units->scale[d] * (term->kind->f ? exp(hyp[length_at]) : 1));
        }
    }
    const lm_status status = lm_set_col_major(kernel->frames, frames);
    free(frames);
    return status;
}

lm_expr lmg_features(const lmg_kernel *kernel, lm_mat x)
{
    const lm_mat frames = kernel->frames;
    const lm_expr seen = lm_take_cols(lmg_wide(x), lm_row(frames, INPUT));
    return lm_mul(lm_sub(seen, lm_row(frames, ORIGIN)), lm_row(frames, FACTOR));
}

/* ---- Distances ------------------------------------------------------------------------------ */

/* Where two points coincide, r2 is at its least and nothing moves it. A slope that is infinite
 * there, as a square root's is, must not come through. */
static void unless_zero(const lm_expr *inputs, lm_expr r2, lm_expr gradient, lm_expr *gradients,
                        void *context)
{
    (void)inputs, (void)context;
    gradients[0] = lm_where(lm_gt(r2, 0), gradient, 0);
}

static lm_expr differentiated_as(lm_expr r2, lm_expr formula)
{
    return lm_with_grad(r2, 1, &formula, unless_zero, NULL);
}

/* The squared distances r2 between a and b, with the gradients of the sum of squared gaps that they
 * are. Products would cancel where points are close for their
 * distance from the centre. The sum, over a stack with a layer for each input, is never computed.
 * It has the kernel's type, since its gradient is stored. */
static lm_expr with_exact_gradients(const lmg_kernel *kernel, const lmg_term *term, lm_expr r2,
                                    lm_mat a, lm_mat b)
{
    const bool has_many = term->length_role == LMG_LENGTHS;
    const lm_mat factors = lmc_col_range(kernel->parameters, term->length_at, lmg_lengths(term));
    const lm_expr down = lm_broadcast(lm_tiles(a, lm_rows(a), 1), lm_rows(a), lm_rows(b));
    const lm_expr squares = lm_square(lm_sub(down, lm_transpose(lm_tiles(b, lm_rows(b), 1))));
    const lm_expr scaled = has_many ? lm_mul(lm_tiles(factors, 1, 1), squares) : squares;
    r2 = differentiated_as(r2, lm_layerwise_sum(lm_cast(scaled, kernel->type)));
    return has_many ? r2 : differentiated_as(r2, lm_mul(factors, r2));
}

/* With r2 = sum_f factor_f (a_f - b_f)^2 at factors of 1, the squares multiply out, and one product
 * of the gradient g with [1, b, b^2] gives all the sums over b. */
static void by_one_product(const lm_expr *inputs, lm_expr r2, lm_expr gradient, lm_expr *gradients,
                           void *context)
{
    (void)context;
    const lm_expr a = inputs[0], b = inputs[1], factors = inputs[2];
    const int64_t rows = lm_rows(a), count = lm_cols(a);
    const lm_expr g = lm_where(lm_gt(r2, 0), gradient, 0);
    const lm_expr powers = lm_hcat(lm_hcat(lm_ones(lm_rows(b), 1), b), lm_square(b));
    const lm_expr sums = lm_matmul(g, powers);
    const lm_expr gb = lm_block(sums, 0, 1, rows, count),
                  gb2 = lm_block(sums, 0, 1 + count, rows, count);
    const lm_expr gaps = lm_sub(lm_mul(a, lm_col(sums, 0)), gb);
    const lm_expr squares = lm_add(lm_mul(a, lm_sub(gaps, gb)), gb2);
    gradients[0] = lm_mul(2, gaps);
    gradients[2] = lm_cols(factors) == 1 ? lm_sum(squares) : lm_colwise_sum(squares);
}

static lm_expr with_fast_gradients(const lmg_kernel *kernel, const lmg_term *term, lm_expr r2,
                                   lm_mat a, lm_mat b)
{
    const lm_mat factors = lmc_col_range(kernel->parameters, term->length_at, lmg_lengths(term));
    const lm_expr inputs[] = {lm_operand(a), lm_operand(b), lm_operand(factors)};
    return lm_with_grad(r2, 3, inputs, by_one_product, NULL);
}

static lm_expr squared_distances(const lmg_kernel *kernel, const lmg_term *term, lmg_pairs pairs)
{
    const lm_mat a = lmg_share(term, pairs.a), b = lmg_share(term, pairs.b);
    const bool is_varied = term == pairs.varied || pairs.varies_all;
    if (pairs.is_diagonal)
        return lmg_wide(lm_zeros(lm_rows(a), 1));
    const lm_expr r2 = lm_sqdist(lm_transpose(a), lm_transpose(b));
    if (!is_varied)
        return r2;
    const bool may_be_fast = pairs.by_products && !term->kind->has_corner;
    return (may_be_fast ? with_fast_gradients : with_exact_gradients)(kernel, term, r2, a, b);
}

/* ---- Values --------------------------------------------------------------------------------- */

static lm_expr value_of_term(const lmg_kernel *kernel, const lmg_term *term, lmg_pairs pairs)
{
    const lm_mat a = lmg_share(term, pairs.a), b = lmg_share(term, pairs.b);
    if (!term->kind->f)
        return pairs.is_diagonal ? lm_rowwise_sum(lm_square(a)) : lm_matmul(a, lm_transpose(b));
    const lm_expr r2 = squared_distances(kernel, term, pairs);
    const lm_mat shape = term->shape_at < 0 ? LM_NONE : lm_col(kernel->parameters, term->shape_at);
    return lm_mul(lm_col(kernel->parameters, term->signal_at), term->kind->f(r2, shape));
}

static lm_expr value_of(const lmg_kernel *kernel, int at, lmg_pairs pairs)
{
    const lmg_node *node = &kernel->formula.nodes[at];
    if (!node->op)
        return value_of_term(kernel, &kernel->terms[node->term], pairs);
    const lm_expr left = value_of(kernel, node->left, pairs);
    const lm_expr right = value_of(kernel, node->right, pairs);
    return node->op == '+' ? lm_add(left, right) : lm_mul(left, right);
}

lm_expr lmg_kernel_value(const lmg_kernel *kernel, lmg_pairs pairs)
{
    return value_of(kernel, kernel->formula.root, pairs);
}
