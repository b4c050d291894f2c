#include "matrix/run/statement.h"

#include "matrix/base/device.h"
#include "matrix/base/recording.h"
#include "matrix/base/runtime.h"
#include "matrix/data/access.h"
#include "matrix/plan/plan_cache.h"
#include "matrix/plan/planner.h"
#include "matrix/run/host_queue.h"
#include "matrix/run/program.h"
#include "matrix/run/queue.h"
#include "matrix/run/run.h"

static inline lm_status run(lmi_plan *plan)
{
    lm_device device;
    lm_status status = lmi_current_device(&device);
    if (status || (device == LM_CPU && lmi_run_if_brief(plan, &status)) ||
        (status = lmi_open_plan(plan)))
        return status;
    return lmi_close_plan(plan, device == LM_GPU                ? lmi_queue(plan)
                                : lmi_concerns_host_queue(plan) ? lmi_queue_on_host(plan)
                                                                : lmi_run_steps(plan, LM_CPU));
}

static lm_status carry_out(const lmi_graph *graph)
{
    lmi_plan *plan;
    const lm_status status = lmi_recall_plan(graph, &plan);
    if (status)
        return status;
    return lmi_is_recording ? lmi_record_statement(graph) : run(plan);
}

/* The error handler may issue statements of its own, so this one must be over by then. */
static lm_status finish(const char *operation, lm_status status)
{
    lmi_unlock();
    lmi_spend();
    return lmi_report(operation, status);
}

/* Gathers the last of a statement's roots, and carries it out. */
static lm_status issue_with(const char *operation, int count, const lm_expr *roots)
{
    const lmi_graph *graph;
    const lm_status status = lmi_gather_last(count, roots, &graph);
    lmi_lock();
    return finish(operation, status ? status : carry_out(graph));
}

static inline lm_status assign(const char *operation, const lmi_assignment *a)
{
    lmi_slot *nodes;
    lmi_plan *plan = lmi_recall_repeat(a, &nodes);
    if (!plan)
        return issue_with(
            operation, 2,
            (const lm_expr[]){a->value, a->matrix ? lm_expr_of_mat(*a->matrix) : a->target});
    const lm_status status = run(plan);
    lmi_unlock();
    lmi_spend_list(nodes);
    return lmi_report(operation, status);
}

lm_status lmi_issue(const char *operation, int count, const lm_mat *targets, const lm_expr *values)
{
    if (count == 1)
        return assign(operation, &(lmi_assignment){.value = *values, .matrix = targets});
    for (int t = 0; t < count; t++)
        lmi_gather(values[t]);
    for (int t = 0; t < count - 1; t++)
        lmi_gather(lm_expr_of_mat(targets[t]));
    return issue_with(operation, 1, (const lm_expr[]){lm_expr_of_mat(targets[count - 1])});
}

lm_status lmi_issue_update(const char *operation, lm_expr target, lm_expr value)
{
    return assign(operation, &(lmi_assignment){.value = value, .target = target});
}

/* ---- Statements that are given no target ---------------------------------------------------- */

/* Gathers x, takes the lock, and looks for errors. */
static lm_status begin_with(lm_expr x)
{
    const lmi_graph *graph;
    const lm_status status = lmi_gather_last(1, &x, &graph);
    lmi_lock();
    return status ? status : lmi_first_error(graph);
}

lm_status lmi_check_and_spend(const char *operation, lm_expr x)
{
    return finish(operation, begin_with(x));
}

static lm_status begin_evaluating(lm_expr x)
{
    const lm_status status = begin_with(x);
    return lmi_is_recording ? lmi_refuse_while_recording() : status;
}

static lm_status evaluate(const lmi_node *root, lmi_window *result)
{
    const lm_type type = root->type == LM_UNTYPED ? LM_F64 : (lm_type)root->type;
    lm_device device;
    lm_status status;
    if ((status = lmi_current_device(&device)) ||
        (status = lmi_new_matrix(type, root->rows, root->cols, root->count, device, result)))
        return status;
    const lmi_graph *graph;
    const lm_expr target = lm_expr_of_mat(lmi_mat_of(*result));
    if ((status = lmi_gather_last(1, &target, &graph)) || (status = carry_out(graph)))
        lmi_free_matrix(result);
    return status;
}

lm_mat lm_eval(lm_expr x)
{
    lmi_window result;
    lm_status status = begin_evaluating(x);
    if (!status)
        status = evaluate(lmi_good_node(x), &result);
    return finish(__func__, status) ? lm_invalid() : lmi_mat_of(result);
}

static lm_status read_value(const lmi_window *window, double *value)
{
    lmi_number number;
    const lm_status status = lmi_read_window(window, (lmi_grid){(char *)&number, 1, 1});
    if (!status)
        *value = lmi_real_at(&number, window->type, 0);
    return status;
}

static lm_status find_value(const lmi_node *root, double *value)
{
    lmi_window result;
    lm_status status = lmi_check_single(root->rows, root->cols, root->count);
    if (status)
        return status;
    if (root->rows != 1 || root->cols != 1)
        return lmi_fail(LM_ERR_SHAPE, "the operand is " LMI_SHAPE ", not 1 x 1", root->rows,
                        root->cols);
    if (lmi_node_has(root, LMI_IS_MATRIX))
        return read_value(&root->with.window, value);
    if ((status = evaluate(root, &result)))
        return status;
    status = read_value(&result, value);
    lmi_free_matrix(&result);
    return status;
}

double lm_value(lm_expr x)
{
    double value = NAN;
    const lm_status status = begin_evaluating(x);
    finish(__func__, status ? status : find_value(lmi_good_node(x), &value));
    return value;
}
