#include "matrix/run/thin.h"

#include "matrix/backend/thin.h"
#include "matrix/run/merge.h"

/* A product's matrix as it lies in memory. */
typedef struct {
    const lmi_buffer *buffer; /* NULL unless the step is such a product */
    lmi_window window;
    bool sums_along; /* each result comes from one run of memory */
} thin_product;

static thin_product thin_product_at(const lmi_plan *plan, lmi_member member)
{
    const lmi_step *step = &plan->steps.items[member.step];
    if (step->kind != LMI_PRODUCT || step->count > 1 || (step->rows > 1 && step->cols > 1))
        return (thin_product){0};
    const int k = step->cols > 1;
    const lmi_operand *matrix = lmi_operands_of(plan, step) + 1 + k;
    const lmi_window w =
        step->transposes[k] ? lmi_window_transposed(matrix->window) : matrix->window;
    if (!lmi_suits_twins((lm_type)w.type, w.rows, w.cols))
        return (thin_product){0};
    return (thin_product){lmi_buffer_of(plan, matrix), w, step->transposes[k] != k};
}

bool lmi_has_twin(const lmi_plan *plan, const lmi_group *group)
{
    const int last = group->count - 1;
    return last > 0 && group->head != last &&
           plan->steps.items[group->members[last].step].kind == LMI_PRODUCT;
}

bool lmi_is_twin(const lmi_plan *plan, const lmi_group *group, const lmi_group *lone)
{
    if (group->head < 0 || lone->head < 0)
        return false;
    const thin_product a = thin_product_at(plan, group->members[group->head]);
    const thin_product b = a.buffer ? thin_product_at(plan, lone->members[0]) : a;
    return a.buffer && a.buffer == b.buffer && a.sums_along != b.sums_along &&
           lmi_windows_coincide(&a.window, LMI_UPRIGHT, &b.window);
}

static lmi_twin_product twin_of(const lmi_task *task)
{
    const lmi_product *p = &task->product;
    const bool gives_row = p->n > 1;
    return (lmi_twin_product){.vector = gives_row ? p->a : p->b,
                              .out = task->out.data,
                              .vector_step = lmi_step_of_vector(p, gives_row),
                              .out_step = gives_row ? (int)task->out.dj : 1,
                              .alpha = p->alpha,
                              .beta = p->beta};
}

static bool is_settled(const lmi_plan *plan, const lmi_step *product)
{
    enum { MOST_STEPS = 4096 }; /* each product looks at them all */
    const lmi_storage *matrix = lmi_operands_of(plan, product)[1 + (product->cols > 1)].storage;
    if (!plan->has_homes || (product->rows > 1) == (product->cols > 1) || !matrix ||
        matrix->buffer.is_wrapped || plan->steps.count > MOST_STEPS)
        return false;
    for (const lmi_operand *o = plan->operands.items;
         o < plan->operands.items + plan->operands.count; o++)
        if (o->storage && o->access & LM_WRITE &&
            (o->storage == matrix || o->storage->buffer.is_wrapped))
            return false;
    return true;
}

lmi_task lmi_merge_product(lmi_plan *plan, const lmi_group *group, const lm_rng_state *draws)
{
    lmi_group rest = *group;
    rest.count -= lmi_has_twin(plan, group);
    lmi_task task = lmi_merge(plan, &rest, draws);
    task.product.is_settled =
        is_settled(plan, &plan->steps.items[group->members[group->head].step]);
    if (rest.count < group->count)
        task.product.twin = twin_of(&plan->tasks.items[group->members[rest.count].step]);
    return task;
}
