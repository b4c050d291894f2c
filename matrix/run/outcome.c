#include "matrix/run/outcome.h"

#include "matrix/backend/cpu/cpu.h"
#include "matrix/base/error.h"
#include "matrix/base/runtime.h"
#include "matrix/base/sync.h"
#include "matrix/run/bind.h"

static lm_status ask_gpu(lmi_task *task, int64_t *bytes)
{
    if (task->kind == LMI_CALL)
        task->call.workspace_bytes = (int64_t)(lmi_pool_ceiling(&lmi_memory.pools[LM_GPU]) / 3);
    return lmi_runtime.gpu->workspace_bytes(task, bytes);
}

static lm_status size_scratch_of(lmi_plan *plan, const lmi_step *step, lm_device device)
{
    lmi_task task;
    lmi_bind_call(plan, step, &task, device);
    lmi_operand *scratch = lmi_operands_of(plan, step) + step->operands.count - 1;
    int64_t bytes = 0;
    if (device == LM_GPU) {
        lm_status status;
        while (lmi_may_retry(status = ask_gpu(&task, &bytes)))
            lmi_bind_call(plan, step, &task, device); /* its matrices may have moved */
        if (status)
            return status;
    } else if ((bytes = lmi_cpu_workspace_bytes(&task)) < 0) {
        return lmi_fail(LM_ERR_SHAPE, "%d x %d is too large for LAPACK's 32-bit workspace sizes",
                        task.call.x.rows, task.call.x.cols);
    }
    lmi_extent *extent = &lmi_buffer_of(plan, scratch)->extent;
    bytes += step->kind == LMI_CALL ? lmi_workspace_offset(&task.call) : !bytes;
    extent->rows = (bytes + extent->size - 1) / extent->size;
    scratch->window = lmi_whole_window(LM_F64, extent->rows, 1);
    return LM_OK;
}

lm_status lmi_size_scratch(lmi_plan *plan, lm_device device)
{
    lm_status status = LM_OK;
    for (int s = 0; s < plan->steps.count && !status; s++) {
        const lmi_step *step = &plan->steps.items[s];
        if (lmi_is_factorisation(step) ||
            (step->kind == LMI_GENERAL && lmi_has_workspace(step->kernel)))
            status = size_scratch_of(plan, step, device);
    }
    return status;
}

static lm_status status_of(const lmi_task *task, lmi_report_of_call report)
{
    const lmi_call *call = &task->call;
    const lmi_failure failure = report.first_failure ? (uint32_t)report.first_failure
                                                     : lmi_failure_of(call, &report.outcome);
    const int pivot = (int)(failure & ((1U << LMI_PIVOT_BITS) - 1)), n = lmi_order_of(call);
    char matrix[48] = "the matrix";
    if (failure && task->count > 1)
        snprintf(matrix, sizeof matrix, "layer %" PRIu32 " of the stack",
                 ~(uint32_t)(report.first_failure >> 32));
    switch (failure >> LMI_PIVOT_BITS) {
    case LMI_HOLDS_NAN:
        return lmi_fail(LM_ERR_NOT_FINITE, "%s to factorise holds NaN or infinity", matrix);
    case LMI_WAS_REFUSED:
        return lmi_fail(LM_ERR_DEVICE, "the solver refused its argument %d", -report.outcome.info);
    case LMI_IS_INDEFINITE:
        return lmi_fail(
            LM_ERR_INDEFINITE,
            "%s is not positive definite: pivot %d of %d is not above 0, to within rounding",
            matrix, pivot, n);
    case LMI_LACKS_RANK:
        return lmi_fail(
            LM_ERR_SINGULAR,
            "%s does not have full rank to within rounding, so the fit would have no correct digit",
            matrix);
    case LMI_OVERFLOWS:
        return lmi_fail(LM_ERR_NOT_FINITE, "the factors of %s overflow", matrix);
    case LMI_HAS_ZERO_PIVOT:
        return lmi_fail(LM_ERR_SINGULAR, "%s is singular: pivot %d of %d is 0", matrix, pivot, n);
    case LMI_HAS_NO_DIGIT:
        return lmi_fail(
            LM_ERR_SINGULAR,
            "%s is singular to within rounding, so a solution in %s would have no correct digit",
            matrix, lmi_type_name(task->out.type));
    case LMI_DID_NOT_CONVERGE:
        return lmi_fail(LM_ERR_NO_CONVERGENCE, "the %s of %s did not converge",
                        call->how.kind == LMI_EIGH ? "eigenvalues" : "singular values", matrix);
    default:
        return LM_OK;
    }
}

lm_status lmi_await_outcome(const lmi_task *task, lm_device device)
{
    lmi_report_of_call report;
    if (device == LM_CPU)
        return status_of(
            task, *(const lmi_report_of_call *)memcpy(&report, task->call.scratch, sizeof report));
    lm_status status = lmi_bus_copy(&lmi_memory.bus, LM_CPU, (lmi_grid){task->call.scratch, 1, 0},
                                    (lmi_grid){(char *)&report, 1, 0},
                                    (lmi_extent){sizeof report / sizeof(int), 1, sizeof(int)});
    if (status || !(status = status_of(task, report)))
        return status;
    const lm_status earlier = lmi_finish(false); /* bad data may be what spoiled the matrix */
    return earlier ? earlier : status;
}
