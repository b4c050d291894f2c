/* The family of the operations that have kernels of their own. */
#include "matrix/backend/cuda/own_kernels.h"

#include "matrix/backend/cluster/exchange.h"

void *lmi_claim(lmi_launcher *launcher, int64_t bytes)
{
    char *workspace = launcher->task->general.workspace;
    const int64_t offset = launcher->workspace_bytes;
    launcher->workspace_bytes += lmi_groups(bytes, 256) * 256;
    return workspace ? workspace + offset : NULL;
}

lmi_matrix lmi_claim_matrix(lmi_launcher *launcher, int type, int64_t rows, int64_t cols)
{
    const int64_t stride = lmi_groups(rows, 8) * 8;
    void *data = lmi_claim(launcher, stride * cols * (int64_t)lmi_type_size(type));
    return (lmi_matrix){data, 1, stride, rows, cols, 1, .type = type};
}

void lmi_launch_blocks(lmi_launcher *launcher, lmi_kernel kernel, int64_t blocks,
                       const void *arguments)
{
    if (blocks > INT32_MAX && !launcher->status)
        launcher->status = lmi_fail(LM_ERR_SHAPE, "the step is too large for one GPU kernel");
    kernel.grid[0] = (unsigned)blocks;
    kernel.block[0] = kernel.block[0] ? kernel.block[0] : LMI_BLOCK;
    lmi_launch_on(launcher, &kernel, arguments);
}

/* For a kernel that loops over the elements. */
static int64_t blocks_for(const lmi_matrix *m, int per_thread)
{
    return lmi_between(lmi_groups(m->rows * m->cols * m->count, (int64_t)per_thread * LMI_BLOCK), 1,
                       INT32_MAX);
}

void lmi_launch_clearing(lmi_launcher *launcher, const lmi_matrix *m)
{
    lmi_launch_blocks(launcher, (lmi_kernel){.file = "clear.cu", .types = {(uint8_t)m->type}},
                      blocks_for(m, 4), m);
}

bool lmi_own_kernels(const lmi_task *task, lmi_launcher *launcher)
{
    if (task->kind != LMI_GENERAL || lmi_is_exchange_task(task))
        return false;
    const lmi_general *all = &task->general;
    lmi_kernel kernel = {.file = task->kernel->gpu_file};
    for (int k = 0; k < LMI_MAX_OPERANDS; k++)
        kernel.types[k] = (uint8_t)all->in[k].type;
    if (kernel.file)
        lmi_launch_blocks(launcher, kernel, blocks_for(&all->out, 1), all);
    else
        task->kernel->on_gpu(launcher, all);
    return true;
}

static lm_status skip(lmi_launcher *launcher, const lmi_kernel *kernel, const void *arguments)
{
    (void)launcher, (void)kernel, (void)arguments;
    return LM_OK;
}

int64_t lmi_own_workspace_bytes(lmi_card card, const lmi_task *task)
{
    lmi_launcher launcher = {.task = task, .card = card, .visit = skip};
    lmi_own_kernels(task, &launcher);
    return launcher.workspace_bytes;
}
