/* The naive evaluator: every node in full, depth first and left to right, with an error bound. */
#include "tests/conformance/support/philox.h"
#include "tests/conformance/support/statement.h"

static const estimate exact_zero = {0, 0}, unknown = {0, INFINITY};

/* A dimension of 1 broadcasts. */
static estimate at(const node *n, int64_t i, int64_t j)
{
    return n->elements[(n->rows == 1 ? 0 : i) + (n->cols == 1 ? 0 : j) * n->rows];
}

static run all_of(const node *n) { return (run){n->elements, n->rows * n->cols, 1}; }
static run col_of(const node *n, int64_t j) { return (run){n->elements + j * n->rows, n->rows, 1}; }
static run row_of(const node *n, int64_t i) { return (run){n->elements + i, n->cols, n->rows}; }

static estimate dot(lm_type type, const node *a, const node *b)
{
    const int64_t count = a->rows * a->cols;
    estimate *terms = scratch(count, sizeof *terms);
    for (int64_t k = 0; k < count; k++)
        terms[k] = estimate_elementwise(MUL, type, a->elements[k], b->elements[k]);
    return estimate_sum(type, (run){terms, count, 1});
}

static estimate sum_with_label(lm_type type, run x, const node *labels, int64_t wanted)
{
    estimate *terms = calloc((size_t)x.count + 1, sizeof *terms);
    if (!terms)
        FAIL("out of memory");
    int64_t count = 0;
    for (int64_t j = 0; j < x.count; j++) {
        const estimate label = labels->elements[j];
        if (fabs(label.value - (double)wanted) <= label.error)
            terms[count++] = label.error > 0 ? unknown : x.first[j * x.step];
    }
    const estimate sum = estimate_sum(type, (run){terms, count, 1});
    free(terms);
    return sum;
}

static estimate source_element(const node *n, lm_type type, int64_t i, int64_t j)
{
    /* clang-format off */
    switch (n->op) {
    case IDENTITY: return (estimate){i == j, 0};
    case ROW_INDEX: return (estimate){(double)i, 0};
    case COL_INDEX: return (estimate){(double)j, 0};
    case UNIFORM: break;
    default: return (estimate){rounded(type, n->number), 0};
    }
    /* clang-format on */
    const lm_rng_state state = n->rng->state;
    return (estimate){expected_uniform(type, state.seed, state.stream, i + j * n->rows), 0};
}

/* In f64 its terms may be added one by one, and not pairwise. */
static estimate running_sum(lm_type type, run x)
{
    estimate sum = estimate_sum(type, x);
    sum.error *= type == LM_F64 ? 1 + (double)x.count / 8 : 1;
    return sum;
}

static estimate unary_element(const node *n, lm_type type, const node *x, int64_t i, int64_t j)
{
    if (is_elementwise(n->op))
        return estimate_elementwise(n->op, type, at(x, i, j), exact_zero);
    if (is_reduction(n->op))
        return operations[n->op].fold(type, is_colwise(n->op)   ? col_of(x, j)
                                            : is_rowwise(n->op) ? row_of(x, i)
                                                                : all_of(x));
    const run diagonal = {x->elements, x->rows < x->cols ? x->rows : x->cols, x->rows + 1};
    /* clang-format off */
    switch (n->op) {
    case TRACE: return estimate_sum(type, diagonal);
    case TRANSPOSE: return at(x, j, i);
    case CAST: return estimate_cast(type, at(x, i, j));
    case ROLL: return at(x, (i + n->rows - n->row) % n->rows, (j + n->cols - n->col) % n->cols);
    case CUMSUM: return running_sum(type, (run){x->elements + j * x->rows, i + 1, 1});
    case RESHAPE: return x->elements[i + j * n->rows];
    default: return at(x, i, j);
    }
    /* clang-format on */
}

static estimate element(const node *n, lm_type type, int64_t i, int64_t j)
{
    const node *a = n->operands[0], *b = n->operands[1], *c = n->operands[2];
    if (!a)
        return source_element(n, type, i, j);
    if (!b)
        return unary_element(n, type, a, i, j);
    if (c)
        return estimate_where(at(a, i, j), at(b, i, j), at(c, i, j));
    switch (n->op) {
    case DOT:
        return dot(type, a, b);
    case MATMUL:
        return estimate_inner_product(type, row_of(a, i), col_of(b, j));
    case SQDIST:
        return estimate_squared_distance(type, col_of(a, i), col_of(b, j));
    case HCAT:
        return j < a->cols ? at(a, i, j) : at(b, i, j - a->cols);
    case TAKE_COLS:
        return b->elements[j].error > 0 ? unknown : at(a, i, (int64_t)b->elements[j].value);
    case SUM_COLS_BY:
        return sum_with_label(type, row_of(a, i), b, j);
    default:
        return estimate_elementwise(n->op, type, at(a, i, j), at(b, i, j));
    }
}

/* Indices, and what an arg-reduction searches, meet nothing. */
static bool meets_its_user(const node *user, int k)
{
    return !is_arg(user->op) && !(k == 1 && (user->op == TAKE_COLS || user->op == SUM_COLS_BY));
}

/* These convert their operand to f64, so an untyped one meets that. */
static bool widens_operand(const node *user)
{
    return user->op == NORM || user->op == COLWISE_VARIANCE || user->op == ROWWISE_VARIANCE;
}

enum { HAS_INDEX = 1, HAS_DRAW = 2, IS_WIDE = 4 };

/* What an untyped node is made from. Arithmetic on indices is wide: it is done in f64. */
static int ancestry(const node *n)
{
    if (n->type != LM_UNTYPED)
        return 0;
    int all =
        n->op == UNIFORM ? HAS_DRAW : n->op == ROW_INDEX || n->op == COL_INDEX || is_arg(n->op);
    for (int k = 0; k < 3 && n->operands[k]; k++) {
        const int own = meets_its_user(n, k) ? ancestry(n->operands[k]) : 0;
        all |= own | (own & HAS_INDEX && !only_moves(n->op) ? IS_WIDE : 0);
    }
    return all;
}

static int64_t size_of_layer(const node *n) { return n->rows * n->cols; }

/* A node as its user sees it, which may be in a narrower type. */
static node seen_in(lm_type type, const node *n)
{
    node copy = *n;
    if (!is_half(type) && (type != LM_F32 || !(ancestry(n) & IS_WIDE)))
        return copy;
    copy.elements = scratch(size_of_layer(n) * n->count, sizeof *n->elements);
    for (int64_t k = 0; k < size_of_layer(n) * n->count; k++)
        copy.elements[k] = estimate_cast(type, n->elements[k]);
    return copy;
}

/* A single matrix broadcasts over the layers. */
static node layer_of(node n, int64_t l)
{
    n.elements += n.count == 1 ? 0 : l * size_of_layer(&n);
    return n;
}

/* `given` has all layers of the first operand, and `seen` layer l of each. */
static estimate element_of_stack(const node *seen, const node *given, lm_type type, int64_t l,
                                 int64_t i, int64_t j)
{
    if (seen->op == LEAF)
        return *element_in(seen->matrix, l, i, j);
    if (is_layerwise(seen->op))
        return operations[seen->op].fold(
            type, (run){given->elements + i + j * given->rows, given->count, size_of_layer(given)});
    if (seen->op == SLICE && given->elements) {
        const node layer = layer_of(*given, seen->first + l);
        return at(&layer, seen->row + i * seen->row_step, seen->col + j * seen->col_step);
    }
    if ((seen->op != TILES && seen->op != UNTILE) || !given->rows || !given->cols)
        return element(seen, type, i, j);
    if (seen->op == TILES) {
        const int64_t down = given->rows > seen->rows ? given->rows / seen->rows : 1;
        return at(given, l % down * seen->rows + i, l / down * seen->cols + j);
    }
    const node tile =
        layer_of(*given, i / given->rows + j / given->cols * (seen->rows / given->rows));
    return at(&tile, i % given->rows, j % given->cols);
}

/* An untyped node takes the type that it meets. */
static void evaluate(node *n, lm_type met, int walk)
{
    if (n->walk == walk)
        return;
    met = n->type != LM_UNTYPED ? n->type : met;
    const bool is_wide = ancestry(n) & IS_WIDE && !is_integer(met);
    const lm_type type = is_wide ? LM_F64 : met;
    node seen = *n, given[3] = {0}, layers[3];
    for (int k = 0; k < 3 && n->operands[k]; k++) {
        const bool keeps = !is_wide || ancestry(n->operands[k]) & HAS_DRAW;
        const bool meets = meets_its_user(n, k) && !widens_operand(n);
        evaluate(n->operands[k], meets && keeps ? met : LM_F64, walk);
        given[k] = seen_in(meets ? computed(type) : LM_F64, n->operands[k]);
        seen.operands[k] = &layers[k];
    }
    n->walk = walk;
    if (!n->elements)
        n->elements = scratch(size_of_layer(n) * n->count, sizeof *n->elements);
    for (int64_t l = 0, e = 0; l < n->count; l++) {
        for (int k = 0; k < 3 && n->operands[k]; k++)
            layers[k] = layer_of(given[k], l);
        for (int64_t j = 0; j < n->cols; j++)
            for (int64_t i = 0; i < n->rows; i++)
                n->elements[e++] = element_of_stack(&seen, given, type, l, i, j);
    }
    if (n->op == UNIFORM)
        n->rng->state.stream++;
}

static void assign(mirror target, node value)
{
    for (int64_t l = 0; l < target.count; l++) {
        const node layer = layer_of(value, l);
        for (int64_t j = 0; j < target.cols; j++)
            for (int64_t i = 0; i < target.rows; i++)
                *element_in(target, l, i, j) = at(&layer, i, j);
    }
}

void predict_together(const statement *statements, int count)
{
    node values[MOST_TARGETS];
    const int walk = start_walk();
    for (int k = 0; k < count; k++) {
        node *value = assigned_value(statements[k]);
        evaluate(value, statements[k].target.storage->type, walk);
        values[k] = seen_in(statements[k].target.storage->type, value);
    }
    for (int k = 0; k < count; k++)
        assign(statements[k].target, values[k]);
}

void predict(statement s) { predict_together(&s, 1); }
