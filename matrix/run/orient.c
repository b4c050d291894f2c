#include "matrix/run/orient.h"

#include <stdlib.h>

/* Fewer rows than this would leave most of a GPU's threads idle in a sum across each layer. */
enum { FEW_ROWS = 32 };

typedef struct {
    lmi_task *task;
    lmi_formula *f;
    lmi_input *inputs;
    lmi_layering *layers;
} domain;

static void swap(int64_t *a, int64_t *b)
{
    const int64_t first = *a;
    *a = *b;
    *b = first;
}

/* The size of the elements that input n loads or stores, or 0 if it is used in another way. */
static int64_t element_size(const lmi_formula *f, int n)
{
    for (const lmi_instruction *c = f->code; c < f->code + f->length; c++)
        if ((c->op == LMI_OP_LOAD && c->a == n) || (c->op == LMI_OP_STORE && c->b == n))
            return (int64_t)lmi_type_size(c->type);
    return 0;
}

/* ---- Rows and columns ----------------------------------------------------------------------- */

static bool runs_along_j(int64_t di, int64_t dj) { return di && dj && llabs(dj) < llabs(di); }

static bool should_turn(domain d)
{
    const lmi_formula *f = d.f;
    if (f->rows == 1 || f->cols == 1)
        return f->cols > 1;
    if (d.task->kind == LMI_MAP)
        return runs_along_j(d.task->out.di, d.task->out.dj);
    int votes = 0;
    for (const lmi_instruction *c = f->code; c < f->code + f->length; c++) {
        const lmi_input *in = c->op == LMI_OP_LOAD ? &f->inputs[c->a] : NULL;
        votes += in ? runs_along_j(in->di, in->dj) - runs_along_j(in->dj, in->di) : 0;
    }
    return votes > 0;
}

static void turn(domain d)
{
    lmi_task *task = d.task;
    swap(&d.f->rows, &d.f->cols);
    swap(&task->out.di, &task->out.dj);
    for (int n = 0; n < d.f->input_count; n++)
        swap(&d.inputs[n].di, &d.inputs[n].dj);
    if (task->over == LMI_OVER_I || task->over == LMI_OVER_J)
        task->over = task->over == LMI_OVER_I ? LMI_OVER_J : LMI_OVER_I;
}

static bool can_flatten(domain d)
{
    const lmi_task *task = d.task;
    const bool fills_domain = task->kind == LMI_MAP || task->over == LMI_OVER_LAYERS;
    if (fills_domain ? task->out.dj != task->out.di * d.f->rows : task->over != LMI_OVER_ALL)
        return false;
    for (int n = 0; n < d.f->input_count; n++)
        if (d.inputs[n].dj != d.inputs[n].di * d.f->rows)
            return false;
    return true;
}

void lmi_flatten(lmi_task *task, lmi_input *inputs)
{
    const domain d = {task, &task->formula, inputs, NULL};
    if (d.f->cols == 1 || !can_flatten(d))
        return;
    d.f->rows *= d.f->cols;
    d.f->cols = 1;
    d.task->out.dj = 0;
    for (int n = 0; n < d.f->input_count; n++)
        d.inputs[n].dj = 0;
}

static void orient_layer(domain d)
{
    if (should_turn(d))
        turn(d);
    lmi_flatten(d.task, d.inputs);
}

/* ---- Layers --------------------------------------------------------------------------------- */

static bool continues_columns(const lmi_layering *layering, int64_t dj, int64_t size, int64_t cols)
{
    if (layering->down.value > 1)
        return false;
    return size ? cols == 1 || layering->across_step == cols * dj * size
                : !layering->across_step && !dj;
}

/* Whether each layer starts where a further column of the last would. */
static bool can_join_layers(domain d)
{
    const lmi_task *task = d.task;
    const bool keeps_columns = task->kind == LMI_MAP || task->over == LMI_OVER_I ||
                               (task->over == LMI_OVER_ALL && d.f->cols == 1);
    if (!keeps_columns || !continues_columns(&task->layers[0], task->out.dj,
                                             (int64_t)lmi_type_size(task->out.type), d.f->cols))
        return false;
    for (int n = 0; n < d.f->input_count; n++)
        if (!continues_columns(&d.layers[n], d.inputs[n].dj, element_size(d.f, n), d.f->cols))
            return false;
    return true;
}

static void exchange(int64_t *dj, lmi_layering *layering, int64_t size)
{
    const int64_t of_layers = size ? layering->across_step / size : 0;
    layering->across_step = *dj * size;
    *dj = of_layers;
}

static void exchange_layers_and_columns(domain d)
{
    swap(&d.f->cols, &d.task->count);
    exchange(&d.task->out.dj, &d.task->layers[0], (int64_t)lmi_type_size(d.task->out.type));
    for (int n = 0; n < d.f->input_count; n++)
        exchange(&d.inputs[n].dj, &d.layers[n], element_size(d.f, n));
}

static void orient_stack(domain d)
{
    lmi_task *task = d.task;
    if (task->kind == LMI_REDUCE && task->over == LMI_OVER_LAYERS) {
        exchange_layers_and_columns(d);
        task->over = LMI_OVER_J;
    } else if (can_join_layers(d)) {
        if (d.f->cols == 1)
            exchange_layers_and_columns(d);
        d.f->cols *= task->count;
        task->count = 1;
        task->over = LMI_OVER_I;
    }
    if (task->count == 1) {
        d.f->layers = NULL;
        orient_layer(d);
    } else if (task->kind == LMI_REDUCE && task->over == LMI_OVER_J && d.f->rows < FEW_ROWS) {
        turn(d);
    }
}

void lmi_orient(lmi_task *task, lmi_input *inputs, lmi_layering *layers)
{
    const domain d = {task, &task->formula, inputs, layers};
    orient_layer(d);
    if (task->count > 1)
        orient_stack(d);
}
