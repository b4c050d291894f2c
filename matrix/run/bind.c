#include "matrix/run/bind.h"

#include "matrix/base/runtime.h"
#include "matrix/run/orient.h"

static lmi_grid grid_of(const lmi_plan *plan, const lmi_operand *operand, lm_device device)
{
    return lmi_window_grid(&operand->window, lmi_buffer_of(plan, operand), device);
}

static lmi_array array_of(const lmi_plan *plan, const lmi_operand *operand, lm_device device)
{
    const lmi_grid grid = grid_of(plan, operand, device);
    return (lmi_array){grid.data, grid.di, grid.dj, (lm_type)operand->window.type};
}

static int64_t stride_of(const lmi_buffer *buffer, lm_device device)
{
    const lmi_copy *copy = &buffer->copies[device];
    return copy->data ? copy->stride : lmi_padded(buffer->extent.rows, device);
}

lmi_layering lmi_layering_of(const lmi_plan *plan, const lmi_operand *operand, lm_device device)
{
    if (!lmi_has_memory(operand))
        return (lmi_layering){0};
    const lmi_buffer *buffer = lmi_buffer_of(plan, operand);
    return lmi_window_layering(&operand->window, stride_of(buffer, device), buffer->extent.size);
}

/* ---- Formulas ------------------------------------------------------------------------------- */

lmi_input lmi_input_of(const lmi_plan *plan, const lmi_operand *operand, lm_device device,
                       const lm_rng_state *draws)
{
    const lmi_window *w = &operand->window;
    const lmi_grid grid = lmi_has_memory(operand) ? grid_of(plan, operand, device)
                                                  : (lmi_grid){NULL, w->row_step, w->col_step};
    lmi_input input = {.data = grid.data,
                       .di = lmi_stride(operand->frame, LMI_I, grid.di, grid.dj),
                       .dj = lmi_stride(operand->frame, LMI_J, grid.di, grid.dj),
                       .extent = w->rows,
                       .inner = {grid.di, grid.dj}};
    if (operand->role == LMI_ROLE_ROW) {
        input.extent = w->cols;
        input.inner.dk = grid.dj;
    } else if (operand->role == LMI_ROLE_DRAW) {
        const lm_rng_state start = plan->generators.items[operand->index].start;
        input.data = draws ? &draws[operand->index] : NULL;
        input.draw.seed = draws ? 0 : start.seed;
        input.draw.stream = operand->stream + (draws ? 0 : start.stream);
    }
    return input;
}

/* The formula's last input is the old matrix, which it does not read itself. */
static void bind_border(const lmi_plan *plan, const lmi_step *step, lmi_task *task)
{
    lmi_border *border = &plan->borders.items[step->border];
    const lmi_input *old = &task->formula.inputs[--task->formula.input_count];
    border->old = old->data;
    border->old_stride = old->dj;
    for (lmi_edge *edge = border->edges; edge < border->edges + border->edge_count; edge++)
        if (edge->number_place >= 0)
            edge->number = plan->numbers.items[edge->number_place];
    task->border = border;
}

static void bind_formula(lmi_plan *plan, const lmi_step *step, lmi_task *task, lm_device device,
                         const lm_rng_state *draws)
{
    const lmi_operand *operands = lmi_operands_of(plan, step) + 1;
    lmi_input *inputs = &plan->inputs.items[step->operands.first];
    lmi_layering *layers = task->count > 1 ? &plan->layerings.items[step->operands.first] : NULL;
    lmi_formula *f = &task->formula;
    *f = (lmi_formula){.rows = step->rows,
                       .cols = step->cols,
                       .code = &plan->code.items[step->code.first],
                       .inputs = inputs,
                       .numbers =
                           step->numbers.count ? &plan->numbers.items[step->numbers.first] : NULL,
                       .length = step->code.count,
                       .input_count = step->operands.count - 1,
                       .number_count = step->numbers.count,
                       .layers = layers};
    task->reduction = step->reduction;
    task->over = step->over;
    for (int n = 0; n < f->input_count; n++)
        inputs[n] = lmi_input_of(plan, &operands[n], device, draws);
    for (int n = 0; layers && n < f->input_count; n++)
        layers[n] = lmi_layering_of(plan, &operands[n], device);
    if (step->kind == LMI_BORDERED)
        bind_border(plan, step, task);
    else
        lmi_orient(task, inputs, layers);
}

/* ---- Products ------------------------------------------------------------------------------- */

/* With one column there is no stride, but BLAS wants one all the same. */
static int leading_dimension(int64_t stride, int64_t rows)
{
    return (int)(stride ? stride : lmi_padded(rows, LM_GPU));
}

static int bind_factor(const lmi_plan *plan, const lmi_operand *factor, bool is_transposed,
                       lm_device device, const void **data)
{
    const lmi_grid grid = grid_of(plan, factor, device);
    *data = grid.data;
    return is_transposed ? leading_dimension(grid.di, factor->window.cols)
                         : leading_dimension(grid.dj, factor->window.rows);
}

static bool ends_in_padding(const lmi_plan *plan, const lmi_operand *operand)
{
    const lmi_buffer *buffer = lmi_buffer_of(plan, operand);
    return !buffer->is_wrapped && operand->window.count == 1 &&
           lmi_window_covers(&operand->window, buffer);
}

static bool may_split(lm_type type)
{
    return type == LM_F32 && lmi_runtime.matmul_mode != LM_MATMUL_SGEMM;
}

static void bind_product(const lmi_plan *plan, const lmi_step *step, lmi_task *task,
                         lm_device device)
{
    const lmi_operand *out = lmi_operands_of(plan, step), *a = out + 1, *b = out + 2;
    const lmi_wide_factor wide = a->window.type == b->window.type ? LMI_NONE_IS_WIDE
                                 : a->window.type == LM_F32       ? LMI_A_IS_WIDE
                                                                  : LMI_B_IS_WIDE;
    const lm_type type = (lm_type)(wide == LMI_A_IS_WIDE ? b : a)->window.type;
    const bool pads = device == LM_GPU && step->count == 1 && !wide && ends_in_padding(plan, out) &&
                      ends_in_padding(plan, a) && ends_in_padding(plan, b);
    const lm_device padded_as = pads ? LM_GPU : LM_CPU;
    lmi_product *p = &task->product;
    *p = (lmi_product){.halves = lmi_is_for_storage(type) ? type : LM_UNTYPED,
                       .wide_factor = wide,
                       .m = (int)a->window.rows,
                       .n = (int)b->window.cols,
                       .k = (int)a->window.cols,
                       .transpose_a = step->transposes[0],
                       .transpose_b = step->transposes[1],
                       .tf32 = lmi_runtime.matmul_mode == LM_MATMUL_TF32 && type == LM_F32,
                       .alpha = step->alpha,
                       .beta = step->beta,
                       .padded_m = (int)lmi_padded(a->window.rows, padded_as),
                       .padded_n = (int)lmi_padded(b->window.cols, padded_as),
                       .padded_k = (int)lmi_padded(a->window.cols, padded_as)};
    p->may_split = may_split(type) && !p->tf32;
    p->lda = bind_factor(plan, a, p->transpose_a, device, &p->a);
    p->ldb = bind_factor(plan, b, p->transpose_b, device, &p->b);
    p->needs_blas = lmi_runtime.matmul_mode == LM_MATMUL_SGEMM;
    task->out.di = 1;
    task->out.dj = leading_dimension(task->out.dj, p->m);
}

/* ---- Convolutions --------------------------------------------------------------------------- */

static void bind_convolution(const lmi_plan *plan, const lmi_step *step, lmi_task *task,
                             lm_device device)
{
    enum { IMAGES, FILTERS, MAPS };
    const lmi_operand *given = lmi_operands_of(plan, step) + 1;
    const lmi_conv_kind kind = step->convolution.kind;
    const int roles[] = {kind == LMI_CONV_MAPS ? IMAGES : MAPS,
                         kind == LMI_CONV_FILTERS ? IMAGES : FILTERS};
    lmi_convolution *c = &task->convolution;
    lmi_columns *columns[] = {&c->images, &c->filters, &c->maps};
    *c = (lmi_convolution){.shape = step->convolution,
                           .may_split = may_split((lm_type)given->window.type)};
    for (int k = 0; k < 2; k++) {
        const lmi_grid grid = grid_of(plan, &given[k], device);
        *columns[roles[k]] = (lmi_columns){grid.data, grid.dj};
        task->layers[1 + roles[k]] = lmi_layering_of(plan, &given[k], device);
    }
}

/* ---- Operations with a kernel of their own -------------------------------------------------- */

static lmi_matrix matrix_of(const lmi_plan *plan, const lmi_operand *operand, lm_device device)
{
    const lmi_window *w = &operand->window;
    const lmi_grid grid = lmi_buffer_of(plan, operand)->copies[device].data
                              ? grid_of(plan, operand, device)
                              : (lmi_grid){0};
    return (lmi_matrix){grid.data,
                        grid.di,
                        grid.dj,
                        w->rows,
                        w->cols,
                        w->count,
                        lmi_layering_of(plan, operand, device),
                        w->type};
}

static void bind_general(const lmi_plan *plan, const lmi_step *step, lmi_task *task,
                         lm_device device)
{
    const lmi_operand *operands = lmi_operands_of(plan, step);
    lmi_general *all = &task->general;
    int count = step->operands.count;
    task->kernel = step->kernel;
    *all = (lmi_general){
        .out = matrix_of(plan, operands, device), .alpha = step->alpha, .beta = step->beta};
    task->out = (lmi_array){all->out.data, all->out.di, all->out.dj, (lm_type)all->out.type};
    memcpy(all->parameters, step->parameters, sizeof step->parameters);
    if (lmi_has_workspace(step->kernel))
        all->workspace = lmi_buffer_of(plan, &operands[--count])->copies[device].data;
    for (int o = 1; o < count; o++)
        all->in[o - 1] = matrix_of(plan, &operands[o], device);
}

/* ---- Calls ---------------------------------------------------------------------------------- */

static lmi_dense dense_of(const lmi_plan *plan, const lmi_operand *operand, lm_device device)
{
    const lmi_window *w = &operand->window;
    const lmi_buffer *buffer = lmi_buffer_of(plan, operand);
    const int64_t dj =
        lmi_stride(w->frame, LMI_J, w->row_step, w->col_step * stride_of(buffer, device));
    return (lmi_dense){buffer->copies[device].data ? grid_of(plan, operand, device).data : NULL,
                       (int)w->rows, (int)w->cols, leading_dimension(dj, w->rows)};
}

static void begin_task(const lmi_plan *plan, const lmi_step *step, lmi_task *task, lm_device device)
{
    const lmi_operand *operands = lmi_operands_of(plan, step);
    const int listed = lmi_has_formula(step->kind) ? 1 : step->operands.count;
    task->kind = step->kind;
    task->count = step->count;
    task->lane = 0;
    task->epilogue = (lmi_formula){0};
    for (int o = 0; step->count > 1 && o <= LMI_MAX_OPERANDS; o++)
        task->layers[o] =
            o < listed ? lmi_layering_of(plan, &operands[o], device) : (lmi_layering){0};
}

void lmi_bind_call(const lmi_plan *plan, const lmi_step *step, lmi_task *task, lm_device device)
{
    const lmi_operand *x = lmi_operands_of(plan, step);
    lmi_call *call = &task->call;
    begin_task(plan, step, task, device);
    if (step->kind == LMI_GENERAL) {
        bind_general(plan, step, task, device);
        return;
    }
    *call = (lmi_call){
        .how = step->call, .is_f32 = x->window.type == LM_F32, .x = dense_of(plan, x, device)};
    call->how.alpha = step->alpha;
    task->out = (lmi_array){call->x.data, 1, call->x.ld, (lm_type)x->window.type};
    int others = step->operands.count - 1;
    if (lmi_factorises(step->call.kind)) {
        const lmi_buffer *scratch = lmi_buffer_of(plan, x + others--);
        call->scratch = scratch->copies[device].data;
        call->workspace_bytes =
            scratch->extent.rows * scratch->extent.size - lmi_workspace_offset(call);
    }
    for (int o = 0; o < others; o++)
        call->others[o] = dense_of(plan, x + 1 + o, device);
}

/* ---- Any step ------------------------------------------------------------------------------- */

lmi_task *lmi_bind(lmi_plan *plan, int index, lm_device device, const lm_rng_state *draws)
{
    const lmi_step *step = &plan->steps.items[index];
    lmi_task *task = &plan->tasks.items[index];
    plan->is_bound = false;
    if (step->kind == LMI_CALL || step->kind == LMI_GENERAL) {
        lmi_bind_call(plan, step, task, device);
        return task;
    }
    begin_task(plan, step, task, device);
    task->out = array_of(plan, lmi_operands_of(plan, step), device);
    if (step->kind == LMI_PRODUCT)
        bind_product(plan, step, task, device);
    else if (step->kind == LMI_CONVOLUTION)
        bind_convolution(plan, step, task, device);
    else
        bind_formula(plan, step, task, device, draws);
    return task;
}
