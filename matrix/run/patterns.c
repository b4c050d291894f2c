#include "matrix/run/patterns.h"

#include "matrix/run/outcome.h"
#include "matrix/run/run.h"

/* A convolution or an operation with its own kernel counts as this many flops for each byte. */
enum { FLOPS_PER_BYTE = 16 };

/* ---- Making patterns ------------------------------------------------------------------------ */

static double elements_of(const lmi_window *w) { return (double)(w->rows * w->cols * w->count); }

static double flops_of_formula(const lmi_plan *plan, const lmi_step *step)
{
    const lmi_instruction *code = &plan->code.items[step->code.first];
    double each = step->code.count;
    for (int c = 0; c < step->code.count; c++)
        if (lmi_opcode_has(code[c].op, LMI_SUMS_OVER_K))
            each += 2.0 * (double)lmi_operands_of(plan, step)[1 + code[c].a].window.rows;
    return each * (double)(step->rows * step->cols * step->count);
}

static void weigh_step(lmi_pattern *pattern, const lmi_step *step)
{
    const lmi_plan *plan = &pattern->shared.plan;
    const lmi_operand *operands = lmi_operands_of(plan, step);
    double bytes = 0;
    for (const lmi_operand *o = operands; o < operands + step->operands.count; o++) {
        bytes += lmi_has_memory(o)
                     ? elements_of(&o->window) * (double)lmi_buffer_of(plan, o)->extent.size
                     : 0;
        pattern->start_count += o->storage != NULL;
        /* The caller may look at its own memory at any time. */
        pattern->may_wait &= !o->storage || !o->storage->buffer.is_wrapped;
    }
    pattern->bytes += bytes;
    pattern->flops += lmi_has_formula(step->kind) ? flops_of_formula(plan, step)
                      : step->kind == LMI_PRODUCT
                          ? 2 * elements_of(&operands->window) * (double)operands[1].window.cols
                          : FLOPS_PER_BYTE * bytes;
    pattern->coefficient_count += lmi_has_coefficients(step) ? 2 : 0;
    pattern->may_wait &= !lmi_is_factorisation(step);
    pattern->checks_data |= step->kind == LMI_GENERAL && step->kernel->checks_labels;
    for (int c = 0; c < step->code.count; c++)
        pattern->checks_data |= lmi_may_fault(&plan->code.items[step->code.first], c);
}

/* Appending lists generators in the order of their draws, and here they keep the plan's. */
static bool copy_plan(lmi_plan *copy, const lmi_plan *plan)
{
    for (int g = 0; g < plan->generators.count; g++)
        if (lmi_plan_generator(copy, plan->generators.items[g].handle) < 0)
            return false;
    return !lmi_plan_append(copy, plan) && lmi_make_room_to_bind(copy);
}

lmi_pattern *lmi_make_pattern(lmi_plan *plan)
{
    static uint64_t last_serial;
    lmi_pattern *made = malloc(sizeof *made);
    if (!made)
        return NULL;
    *made = (lmi_pattern){.shared.owners = 1,
                          .serial = ++last_serial,
                          .may_wait = plan->steps.count > 0 && !plan->exchange_count};
    lmi_plan *copy = &made->shared.plan;
    if (!copy_plan(copy, plan) || lmi_size_scratch(copy, LM_GPU)) {
        lmi_release_shared_plan(&made->shared);
        return NULL;
    }
    for (int s = 0; s < plan->steps.count; s++)
        weigh_step(made, &copy->steps.items[s]);
    for (int t = 0; t < plan->temporaries.count; t++)
        made->temporary_bytes +=
            lmi_pool_rounded(&lmi_memory.pools[LM_GPU],
                             lmi_buffer_bytes(&copy->temporaries.items[t].buffer, LM_GPU));
    plan->pattern = &made->shared;
    return made;
}

/* ---- Sequences ------------------------------------------------------------------------------ */

static bool make_room(lmi_sequence *s, const lmi_pattern *pattern)
{
    const int arguments = pattern->start_count, generators = pattern->shared.plan.generators.count;
    /* NOLINTBEGIN(bugprone-sizeof-expression): some items are pointers */
    return LMI_MAKE_ROOM(s->statements, 1) && LMI_MAKE_ROOM(s->key, 1 + arguments + generators) &&
           LMI_MAKE_ROOM(s->starts, arguments) && LMI_MAKE_ROOM(s->matrices, arguments) &&
           LMI_MAKE_ROOM(s->numbers, pattern->shared.plan.numbers.count) &&
           LMI_MAKE_ROOM(s->coefficients, pattern->coefficient_count) &&
           LMI_MAKE_ROOM(s->draws, generators) && LMI_MAKE_ROOM(s->generators, generators);
    /* NOLINTEND(bugprone-sizeof-expression) */
}

static uint64_t add_generator(lmi_sequence *s, const lmi_generator_use *use)
{
    int g = 0;
    for (const lmi_generator_use *known; g < s->generators.count; g++)
        if ((known = &s->generators.items[g])->handle == use->handle &&
            known->start.seed == use->start.seed &&
            known->start.stream + known->streams_taken == use->start.stream)
            break;
    if (g == s->generators.count)
        s->generators.items[s->generators.count++] = *use;
    else
        s->generators.items[g].streams_taken += use->streams_taken;
    s->draws.items[s->draws.count++] = use->start;
    return (uint64_t)g;
}

/* A pattern knows how many rows its storages have, but not how many columns. */
enum { PLACE_BITS = 24 };

static void add_numbers(lmi_sequence *s, const lmi_pattern *pattern, const lmi_plan *plan)
{
    for (int n = 0; n < plan->numbers.count; n++)
        s->numbers.items[s->numbers.count++] = plan->numbers.items[n];
    for (int k = 0; pattern->coefficient_count && k < plan->steps.count; k++) {
        if (!lmi_has_coefficients(&plan->steps.items[k]))
            continue;
        s->coefficients.items[s->coefficients.count++] = plan->steps.items[k].alpha;
        s->coefficients.items[s->coefficients.count++] = plan->steps.items[k].beta;
    }
}

bool lmi_add_to_sequence(lmi_sequence *s, lmi_pattern *pattern, const lmi_plan *plan)
{
    if (!make_room(s, pattern))
        return false;
    s->statements.items[s->statements.count++] = pattern;
    pattern->shared.owners++;
    s->key.items[s->key.count++] = pattern->serial;
    const lmi_operand *end = plan->operands.items + plan->operands.count;
    for (const lmi_operand *o = plan->operands.items; o < end; o++) {
        lmi_storage *storage = o->storage;
        if (!storage)
            continue;
        if (!storage->place_in_queue) {
            s->matrices.items[s->matrices.count++] = storage;
            storage->place_in_queue = s->matrices.count;
        }
        s->key.items[s->key.count++] = (uint64_t)storage->buffer.extent.cols << PLACE_BITS |
                                       (uint64_t)(storage->place_in_queue - 1);
        s->starts.items[s->starts.count++] = (lmi_start){o->window.row, o->window.col};
    }
    for (int g = 0; g < plan->generators.count; g++)
        s->key.items[s->key.count++] = add_generator(s, &plan->generators.items[g]);
    add_numbers(s, pattern, plan);
    return true;
}

lmi_plan *lmi_next_statement(const lmi_sequence *s, lmi_cursor *at)
{
    lmi_plan *plan = &s->statements.items[at->statement++]->shared.plan;
    const lmi_operand *end = plan->operands.items + plan->operands.count;
    at->key++;
    for (lmi_operand *o = plan->operands.items; o < end; o++) {
        if (!o->storage)
            continue;
        o->storage = s->matrices.items[s->key.items[at->key++] & ((1 << PLACE_BITS) - 1)];
        o->window.row = s->starts.items[at->start].row;
        o->window.col = s->starts.items[at->start].col;
        o->argument = ++at->start;
    }
    for (int g = 0; g < plan->generators.count; g++) {
        plan->generators.items[g].handle = s->key.items[at->key++];
        plan->generators.items[g].start = s->draws.items[at->draw++];
    }
    for (int n = 0; n < plan->numbers.count; n++)
        plan->numbers.items[n] = s->numbers.items[at->number++];
    for (lmi_step *step = plan->steps.items; step < plan->steps.items + plan->steps.count; step++) {
        if (!lmi_has_coefficients(step))
            continue;
        step->alpha = s->coefficients.items[at->coefficient++];
        step->beta = s->coefficients.items[at->coefficient++];
    }
    return plan;
}

void lmi_clear_sequence(lmi_sequence *s)
{
    for (int m = 0; m < s->matrices.count; m++)
        lmi_leave_queue(s->matrices.items[m]);
    for (int k = 0; k < s->statements.count; k++)
        lmi_release_shared_plan(&s->statements.items[k]->shared);
    s->statements.count = s->key.count = s->starts.count = s->numbers.count = 0;
    s->coefficients.count = s->draws.count = s->matrices.count = s->generators.count = 0;
}

void lmi_free_sequence(lmi_sequence *s)
{
    free(s->statements.items);
    free(s->key.items);
    free(s->starts.items);
    free(s->numbers.items);
    free(s->coefficients.items);
    free(s->draws.items);
    free(s->matrices.items);
    free(s->generators.items);
    *s = (lmi_sequence){0};
}
