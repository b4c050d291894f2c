/* The families of kernels, in the order in which they are offered a task. */
#include "matrix/backend/cuda/launcher.h"

static lmi_family *const families[] = {
    lmi_cascades,        lmi_bordered_maps,  lmi_map_kernel,
    lmi_own_kernels,     lmi_draws_kernel,   lmi_layer_calls,
    lmi_tensor_products, lmi_small_products, lmi_direct_convolutions,
};

static bool offer_whole(lmi_launcher *launcher)
{
    const lmi_task *task = launcher->task;
    if (lmi_pair_kernels(task, launcher) || lmi_thin_products(task, launcher))
        return true;
    if (task->kind == LMI_PRODUCT && (task->count > 1 || task->product.halves))
        return false;
    for (size_t f = 0; f < sizeof families / sizeof *families; f++)
        if (families[f](task, launcher))
            return true;
    return false;
}

/* A convolution's kernels have its batch of images to fill the GPU with, and take a layer each. */
bool lmi_offer(lmi_launcher *launcher)
{
    const lmi_task *all = launcher->task;
    size_t most_scratch = 0;
    if (all->kind != LMI_CONVOLUTION || all->count <= 1)
        return offer_whole(launcher);
    for (int64_t l = 0; l < all->count; l++) {
        lmi_input stored;
        const lmi_task layer = lmi_task_for_layer(all, l, &stored);
        launcher->task = &layer;
        launcher->scratch_bytes = 0;
        offer_whole(launcher);
        most_scratch =
            launcher->scratch_bytes > most_scratch ? launcher->scratch_bytes : most_scratch;
    }
    launcher->task = all;
    launcher->scratch_bytes = most_scratch;
    return true;
}

typedef struct {
    lmi_launcher launcher;
    bool has_epilogue;
} inquiry;

static lm_status note_epilogue(lmi_launcher *launcher, const lmi_kernel *kernel,
                               const void *arguments)
{
    (void)arguments;
    ((inquiry *)launcher)->has_epilogue |= kernel->pack > 0;
    return LM_OK;
}

bool lmi_card_takes_epilogue(lmi_card card, const lmi_task *task)
{
    inquiry asked = {{.task = task, .card = card, .visit = note_epilogue}, false};
    return lmi_offer(&asked.launcher) && asked.has_epilogue;
}
