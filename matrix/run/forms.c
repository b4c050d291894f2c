#include "matrix/run/forms.h"

#include "matrix/run/gpu_graph.h"

enum { FORMS = 128, MOST_DRIFTS = 4096 };

/* A window whose start changes from run to run, as in a loop over columns. Those that have always
 * moved by the same amount share a drift, and drift 0 has never moved. */
typedef struct {
    lmi_start first; /* when the plan was made */
    int drift;
} argument;

typedef struct {
    LMI_LIST(uint64_t) key;
    uint64_t last_use;
    bool has_plan, is_hopeless;
    lmi_graph_runner runner;
    LMI_LIST(argument) arguments;
    int drift_count;
    /* Those of the latest run. */
    LMI_LIST(lmi_start) starts;
    LMI_LIST(double) coefficients;
} form;

static form *forms[FORMS];
static uint64_t hashes[FORMS], uses;

#define SAME_LISTS(a, b)       \
    ((a).count == (b).count && \
     (!(a).count || memcmp((a).items, (b).items, (size_t)(a).count * sizeof *(a).items) == 0))

static void copy(void *to, const void *from, size_t bytes)
{
    if (to && from)
        memcpy(to, from, bytes);
}

/* `to` has the room. */
#define COPY_LIST(to, from) \
    copy((to).items, (from).items, (size_t)((to).count = (from).count) * sizeof *(from).items)

/* ---- Finding a form ------------------------------------------------------------------------- */

static void free_form(int place)
{
    form *f = forms[place];
    if (!f)
        return;
    lmi_graph_runner_free(&f->runner);
    free(f->key.items);
    free(f->arguments.items);
    free(f->starts.items);
    free(f->coefficients.items);
    free(f);
    forms[place] = NULL;
}

void lmi_free_forms(void)
{
    for (int place = 0; place < FORMS; place++)
        free_form(place);
}

static uint64_t hash_of(const lmi_sequence *sequence)
{
    uint64_t hash = 0;
    for (int n = 0; n < sequence->key.count; n++)
        hash = hash * 33 + sequence->key.items[n];
    return hash;
}

/* In the place of the one that has waited longest. */
static void remember(const lmi_sequence *sequence, uint64_t hash)
{
    int place = 0;
    for (int other = 1; other < FORMS && forms[place]; other++)
        if (!forms[other] || forms[other]->last_use < forms[place]->last_use)
            place = other;
    free_form(place);
    form *f = forms[place] = calloc(1, sizeof *f);
    if (!f || !LMI_MAKE_ROOM(f->key, sequence->key.count)) {
        free_form(place);
        return;
    }
    COPY_LIST(f->key, sequence->key);
    f->last_use = ++uses;
    hashes[place] = hash;
}

/* NULL the first time. */
static form *recall(const lmi_sequence *sequence)
{
    const uint64_t hash = hash_of(sequence);
    for (int place = 0; place < FORMS; place++) {
        if (hashes[place] == hash && forms[place] && SAME_LISTS(forms[place]->key, sequence->key)) {
            forms[place]->last_use = ++uses;
            return forms[place];
        }
    }
    remember(sequence, hash);
    return NULL;
}

/* ---- Windows that move ---------------------------------------------------------------------- */

typedef struct {
    lmi_start shift;
    bool is_known;
    int next; /* a drift that has been split from this one, or 0 */
} movement;

/* Gives a new drift to each set of windows that has parted from its own. True if there was one. */
static bool split_drifts(form *f, const lmi_sequence *sequence)
{
    static movement moves[MOST_DRIFTS];
    const int before = f->drift_count;
    memset(moves, 0, (size_t)before * sizeof *moves);
    moves[0].is_known = true;
    for (int n = 0; n < f->arguments.count; n++) {
        argument *a = &f->arguments.items[n];
        const lmi_start now = sequence->starts.items[n];
        const lmi_start shift = {now.row - a->first.row, now.col - a->first.col};
        for (movement *m; (m = &moves[a->drift])->is_known; a->drift = m->next) {
            if (m->shift.row == shift.row && m->shift.col == shift.col)
                break;
            if (!m->next && f->drift_count == MOST_DRIFTS)
                return f->is_hopeless = true;
            if (!m->next)
                moves[m->next = f->drift_count++] = (movement){0};
        }
        moves[a->drift].shift = shift;
        moves[a->drift].is_known = true;
    }
    return f->drift_count > before;
}

/* ---- The plan and its arguments ------------------------------------------------------------- */

static bool list_arguments(form *f, const lmi_sequence *sequence)
{
    const int count = sequence->starts.count;
    if (f->drift_count)
        return true;
    if (!LMI_MAKE_ROOM(f->arguments, count) || !LMI_MAKE_ROOM(f->starts, count) ||
        !LMI_MAKE_ROOM(f->coefficients, sequence->coefficients.count))
        return false;
    for (int n = 0; n < count; n++)
        f->arguments.items[n] = (argument){0};
    f->arguments.count = count;
    f->drift_count = 1;
    return true;
}

static bool make_plan(form *f, const lmi_sequence *sequence)
{
    lmi_plan *plan = &f->runner.plan;
    if (!list_arguments(f, sequence))
        return false;
    lmi_plan_clear(plan);
    for (lmi_cursor at = {0}; at.statement < sequence->statements.count;)
        if (lmi_plan_append(plan, lmi_next_statement(sequence, &at)))
            return false;
    for (lmi_operand *o = plan->operands.items; o < plan->operands.items + plan->operands.count;
         o++)
        if (o->argument)
            o->window.drift = (uint16_t)f->arguments.items[o->argument - 1].drift;
    for (int n = 0; n < f->arguments.count; n++)
        f->arguments.items[n].first = sequence->starts.items[n];
    COPY_LIST(f->starts, sequence->starts);
    COPY_LIST(f->coefficients, sequence->coefficients);
    f->runner.keeps_no_memory = true;
    return !lmi_adopt_plan(&f->runner);
}

static void pass_starts(form *f, const lmi_sequence *sequence)
{
    const lmi_plan *plan = &f->runner.plan;
    for (lmi_step *step = plan->steps.items; step < plan->steps.items + plan->steps.count; step++) {
        lmi_operand *operands = lmi_operands_of(plan, step);
        for (lmi_operand *o = operands; o < operands + step->operands.count; o++) {
            const lmi_start *now = o->argument ? &sequence->starts.items[o->argument - 1] : NULL;
            if (!now || (now->row == o->window.row && now->col == o->window.col))
                continue;
            o->window.row = now->row;
            o->window.col = now->col;
            step->has_new_arguments = true;
        }
    }
    COPY_LIST(f->starts, sequence->starts);
    f->runner.has_new_arguments = true;
}

/* 0 and -0 differ here. */
static bool replace(double *old, double now)
{
    const bool differs = *old != now || signbit(*old) != signbit(now);
    *old = now;
    return differs;
}

static bool numbers_differ(const lmi_plan *plan, const lmi_sequence *sequence, lmi_span span)
{
    return span.count &&
           memcmp(&plan->numbers.items[span.first], &sequence->numbers.items[span.first],
                  (size_t)span.count * sizeof(lmi_number)) != 0;
}

static bool has_new_numbers(const lmi_plan *plan, const lmi_step *step,
                            const lmi_sequence *sequence)
{
    const lmi_border *border =
        step->kind == LMI_BORDERED ? &plan->borders.items[step->border] : NULL;
    for (int e = 0; border && e < border->edge_count; e++)
        if (border->edges[e].number_place >= 0 &&
            numbers_differ(plan, sequence, (lmi_span){border->edges[e].number_place, 1}))
            return true;
    return numbers_differ(plan, sequence, step->numbers);
}

static void pass_numbers(form *f, const lmi_sequence *sequence)
{
    lmi_plan *plan = &f->runner.plan;
    const double *coefficients = sequence->coefficients.items;
    for (lmi_step *step = plan->steps.items; step < plan->steps.items + plan->steps.count; step++) {
        step->has_new_arguments |= has_new_numbers(plan, step, sequence);
        if (lmi_has_coefficients(step)) {
            step->has_new_arguments |= replace(&step->alpha, *coefficients++);
            step->has_new_arguments |= replace(&step->beta, *coefficients++);
        }
    }
    COPY_LIST(plan->numbers, sequence->numbers);
    COPY_LIST(f->coefficients, sequence->coefficients);
    f->runner.has_new_arguments = true;
}

static bool pass_arguments(form *f, const lmi_sequence *sequence)
{
    lmi_graph_runner *runner = &f->runner;
    const lmi_plan *plan = &runner->plan;
    const bool has_moved = f->drift_count && !SAME_LISTS(f->starts, sequence->starts);
    if (has_moved && split_drifts(f, sequence))
        f->has_plan = false;
    if (f->is_hopeless || (!f->has_plan && !(f->has_plan = make_plan(f, sequence))))
        return false;
    if (has_moved)
        pass_starts(f, sequence);
    if (!SAME_LISTS(plan->numbers, sequence->numbers) ||
        !SAME_LISTS(f->coefficients, sequence->coefficients))
        pass_numbers(f, sequence);
    for (int m = 0; m < runner->matrices.count; m++)
        runner->matrices.items[m].storage = sequence->matrices.items[m];
    for (int g = 0; g < plan->generators.count; g++)
        plan->generators.items[g].start =
            sequence->generators.items[plan->generators.items[g].handle].start;
    return true;
}

bool lmi_run_by_form(const lmi_sequence *sequence, lm_status *status)
{
    form *f = recall(sequence);
    if (!f || f->is_hopeless || !pass_arguments(f, sequence) ||
        !lmi_run_as_graph(&f->runner, status))
        return false;
    /* The statements' own kernels have compiled, even if the fused ones do not. */
    f->is_hopeless = *status == LM_ERR_COMPILE;
    return *status != LM_ERR_COMPILE && *status != LM_ERR_MEMORY;
}
