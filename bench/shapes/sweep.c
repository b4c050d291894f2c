#include "sweep.h"

#include "operation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    const operation *operations;
} families[] = {
    {"maps", map_operations},           {"reductions", reduction_operations},
    {"scans", scan_operations},         {"products", product_operations},
    {"distances", distance_operations}, {"arranging", arranging_operations},
    {"images", image_operations},
};

/* How the operand a lies in memory. The result of a BLOCK is a block too. */
typedef enum { PLAIN, BLOCK, TRANSPOSED, STRIDED, REVERSED, LAYOUT_COUNT } layout;
static const char *const layout_names[] = {"", "_block", "_transposed", "_strided", "_reversed"};

typedef struct {
    int64_t rows, cols, layers;
    lm_type type;
    layout layout;
} shape;

/* ---- One row -------------------------------------------------------------------------------- */

/* What a row keeps in a job's numbers, after the rows, columns and layers. */
enum { TYPE_AND_LAYOUT = 3, FAMILY, OPERATION };

static shape shape_of(const job *run)
{
    const int64_t *n = run->numbers;
    return (shape){n[0], n[1], n[2], (lm_type)(n[TYPE_AND_LAYOUT] / LAYOUT_COUNT),
                   (layout)(n[TYPE_AND_LAYOUT] % LAYOUT_COUNT)};
}

static const operation *operation_of(const job *run)
{
    return &families[run->numbers[FAMILY]].operations[run->numbers[OPERATION]];
}

static int64_t side(int64_t rule, shape s)
{
    return rule == ROWS_OF_A ? s.rows : rule == COLS_OF_A ? s.cols : rule;
}

static operands operands_of(const operation *op, shape s, int64_t layer)
{
    operands x = {known_between(0, 1, s.rows, s.cols, 1),
                  known_between(0, 1, side(op->b_rows, s), side(op->b_cols, s), 2), s.layers};
    x.a.first += layer * x.a.rows * x.a.cols;
    x.b.first += layer * x.b.rows * x.b.cols;
    x.b.indices_below = side(op->b_indexes, s);
    return x;
}

/* Makes a stack that is large enough in *storage, and gives a view of it. */
static lm_mat new_view(shape s, lm_mat *storage)
{
    const int64_t rows[] = {s.rows, s.rows + 1, s.cols, 2 * s.rows, s.rows};
    *storage =
        lm_new_stack(s.type, rows[s.layout], s.layout == TRANSPOSED ? s.rows : s.cols, s.layers);
    switch (s.layout) {
    case BLOCK:
        return lm_block(*storage, 1, 0, s.rows, s.cols);
    case TRANSPOSED:
        return lm_transpose(*storage);
    case STRIDED:
        return lm_slice(*storage, 0, 0, s.rows, s.cols, 2, 1);
    case REVERSED:
        return lm_slice(*storage, s.rows - 1, s.cols - 1, s.rows, s.cols, -1, -1);
    default:
        return *storage;
    }
}

typedef struct {
    lm_mat a, result;
} views;

static lm_expr expression(const job *run)
{
    const operation *op = operation_of(run);
    const views *seen = run->state;
    return op->build(lm_operand(seen->a), op->b_rows ? lm_operand(run->b) : (lm_expr){0});
}

static double elements_of(lm_mat m)
{
    return (double)lm_rows(m) * (double)lm_cols(m) * (double)lm_count(m);
}

/* All of a's storage counts, since the gaps of a strided view share its cache lines. */
static void count_work(job *run, const operation *op, shape s)
{
    const views *seen = run->state;
    const double written = elements_of(seen->result), stored = elements_of(run->a);
    const double read = op->reads_a_part ? written * stored / elements_of(seen->a) : stored;
    run->work = (read + elements_of(run->c)) * (double)lm_type_size(s.type);
    if (op->b_rows)
        run->work += bytes_of(run->b) * (double)s.layers;
    run->flops = op->flops * written * (op->flops_along ? (double)side(op->flops_along, s) : 1);
    run->flops_limit = s.type == LM_F64 ? F64_LIMIT : op->no_tensor_cores ? SGEMM_LIMIT : F32_LIMIT;
}

static void prepare(job *run)
{
    const operation *op = operation_of(run);
    const shape s = shape_of(run);
    const operands x = operands_of(op, s, 0);
    views *seen = run->state = allocate(1, sizeof *seen);
    if (!seen)
        return;
    seen->a = new_view(s, &run->a);
    if (failure() || lm_assign(seen->a, known_stack(&x.a, s.layers, s.type)) != LM_OK)
        return;
    if (op->b_rows)
        run->b = lm_eval(known_stack(&x.b, s.layers, op->b_indexes ? LM_I32 : s.type));
    const lm_expr value = expression(run);
    const shape result = {lm_rows(value), lm_cols(value), lm_count(value), s.type,
                          s.layout == BLOCK ? BLOCK : PLAIN};
    seen->result = new_view(result, &run->c);
    lm_assign(seen->result, value);
    lm_assign(seen->result, -1); /* so that the check sees only what the steps wrote */
    count_work(run, op, s);
}

static void step(job *run) { lm_assign(((views *)run->state)->result, expression(run)); }

static void check(job *run)
{
    const operation *op = operation_of(run);
    const shape s = shape_of(run);
    const lm_mat result = ((views *)run->state)->result;
    const double tolerance = s.type == LM_F64 ? 1e-10 : 1e-4; /* nothing here cancels */
    /* An element may depend on a whole line of a, so long lines get fewer samples. */
    const int samples = s.rows > 10000 || s.cols > 10000 ? 2 : 8;
    for (int index = 0; index < samples && !failure(); index++) {
        if (index == 1 && elements_of(result) == 1)
            break;
        const int64_t k = sampled_layer(lm_count(result), index + 1);
        const lm_mat layer = lm_layer(result, k);
        const readable got = readable_of(&layer);
        operands x = operands_of(op, s, k);
        if (op->by_rows)
            x = (operands){known_transpose(x.a), known_transpose(x.b), x.layers};
        int64_t i, j;
        sampled_place(&got, (index + 3) % 8, &i, &j);
        const double wanted = op->element(&x, op->by_rows ? j : i, op->by_rows ? i : j);
        expect_element(&got, i, j, wanted, tolerance * fabs(wanted));
    }
}

static void release(job *run) { free(run->state); }

static const workload row = {"", "", MEMORY_LIMIT, prepare, step, check, release};

/* ---- Names ---------------------------------------------------------------------------------- */

static bool skip(const char **text, const char *word)
{
    const bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool read_shape(const char *text, int64_t numbers[MAX_NAME_NUMBERS])
{
    numbers[0] = skip(&text, "_") ? read_number(&text) : 0;
    numbers[1] = skip(&text, "x") ? read_number(&text) : 0;
    numbers[2] = skip(&text, "x") ? read_number(&text) : 1;
    const lm_type type = skip(&text, "_f32") ? LM_F32 : skip(&text, "_f64") ? LM_F64 : LM_UNTYPED;
    for (int lies = PLAIN; lies < LAYOUT_COUNT; lies++) {
        numbers[TYPE_AND_LAYOUT] = (int64_t)type * LAYOUT_COUNT + lies;
        if (strcmp(text, layout_names[lies]) == 0)
            return numbers[0] && numbers[1] && numbers[2] && type != LM_UNTYPED;
    }
    return false;
}

const workload *find_shape_workload(const char *name, int64_t numbers[MAX_NAME_NUMBERS])
{
    if (!skip(&name, "shape_"))
        return NULL;
    for (size_t f = 0; f < COUNT_OF(families); f++)
        for (const operation *op = families[f].operations; op->name; op++) {
            const char *rest = name;
            numbers[FAMILY] = (int64_t)f;
            numbers[OPERATION] = op - families[f].operations;
            if (skip(&rest, op->name) && read_shape(rest, numbers))
                return &row;
        }
    return NULL;
}

/* ---- The sweep ------------------------------------------------------------------------------ */

/* Whether the operation takes this shape, and gives at most `most` elements. */
static bool suits(const operation *op, shape s, int64_t most)
{
    const operands x = operands_of(op, s, 0);
    const lm_expr b = op->b_rows ? lm_zeros(x.b.rows, x.b.cols) : (lm_expr){0};
    const lm_expr value = op->build(lm_zeros(s.rows, s.cols), b);
    const double elements = (double)lm_rows(value) * (double)lm_cols(value);
    lm_discard(value);
    return elements > 0 &&
           fmax(elements, (double)(x.b.rows * x.b.cols)) * (double)s.layers <= (double)most;
}

static void visit_shapes(const operation *op, int64_t n, void (*visit)(const char *, void *),
                         void *context)
{
    const int64_t all = n * n;
    const shape shapes[] = {
        {5, 3, 1, LM_F32, PLAIN},
        {n, n, 1, LM_F32, PLAIN},
        {n + 3, n - 5, 1, LM_F32, PLAIN},
        {all, 1, 1, LM_F32, PLAIN},
        {1, all, 1, LM_F32, PLAIN},
        {all / 3, 3, 1, LM_F32, PLAIN},
        {3, all / 3, 1, LM_F32, PLAIN},
        {all / 20, 20, 1, LM_F32, PLAIN},
        {20, all / 20, 1, LM_F32, PLAIN},
        {all / 250, 250, 1, LM_F32, PLAIN},
        {250, all / 250, 1, LM_F32, PLAIN},
        {3, 3, all / 9, LM_F32, PLAIN},
        {17, 17, all / 289, LM_F32, PLAIN},
        {100, 64, all / 6400, LM_F32, PLAIN},
        {n, n / 4, 4, LM_F32, PLAIN},
        {n, n, 1, LM_F32, BLOCK},
        {n, n, 1, LM_F32, TRANSPOSED},
        {n, n, 1, LM_F32, STRIDED},
        {n, n, 1, LM_F32, REVERSED},
        {all / 3, 3, 1, LM_F32, TRANSPOSED},
        {3, all / 3, 1, LM_F32, TRANSPOSED},
        {17, 17, all / 289, LM_F32, BLOCK},
        {n + 3, n - 5, 1, LM_F64, PLAIN},
        {all, 1, 1, LM_F64, STRIDED},
        {all / 20, 20, 1, LM_F64, PLAIN},
        {20, all / 20, 1, LM_F64, PLAIN},
        {17, 17, all / 289, LM_F64, PLAIN},
    };
    for (const shape *s = shapes; s < shapes + COUNT_OF(shapes); s++) {
        if (s->layers == 0 || !suits(op, *s, 4 * all))
            continue;
        char layers[24] = "", name[128];
        if (s->layers > 1)
            snprintf(layers, sizeof layers, "x%lld", (long long)s->layers);
        snprintf(name, sizeof name, "shape_%s_%lldx%lld%s_%s%s", op->name, (long long)s->rows,
                 (long long)s->cols, layers, lm_type_name(s->type), layout_names[s->layout]);
        visit(name, context);
    }
}

bool for_each_shape(const char *request, void (*visit)(const char *name, void *context),
                    void *context)
{
    enum { LEAST_SIDE = 18, GREATEST_SIDE = 30000 };
    const int64_t n = skip(&request, "shapes_") ? read_number(&request) : 0;
    const bool whole = *request == '\0';
    if (n < LEAST_SIDE || n > GREATEST_SIDE || !(whole || skip(&request, "_")))
        return false;
    bool found = false;
    for (size_t f = 0; f < COUNT_OF(families); f++)
        for (const operation *op = families[f].operations; op->name; op++)
            if (whole || strcmp(request, families[f].name) == 0 || strcmp(request, op->name) == 0) {
                found = true;
                if (visit)
                    visit_shapes(op, n, visit, context);
            }
    return found;
}

void print_shape_operations(FILE *stream)
{
    fputs("\nThe sweep over shapes, with operands of about N x N elements:\n"
          "  shapes_N                all of it, for N from 18 on; 4096 suits a GPU\n"
          "  shapes_N_PART           one family or operation of those below\n"
          "  shape_OP_RxC_f32        one row; add xL for layers, and end it with _block,\n"
          "                          _transposed, _strided or _reversed for such a view\n",
          stream);
    for (size_t f = 0; f < COUNT_OF(families); f++) {
        int used = fprintf(stream, "  %-23s", families[f].name);
        for (const operation *op = families[f].operations; op->name; op++) {
            if (used > 80)
                used = fprintf(stream, "\n%25s", "");
            used += fprintf(stream, " %s", op->name);
        }
        fputc('\n', stream);
    }
}
