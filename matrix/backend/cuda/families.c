/* The families of kernels, in the order in which they are offered a task. */
#include "matrix/backend/cuda/launcher.h"

static lmi_family *const families[] = {
    lmi_pair_kernels,  lmi_narrow_products, lmi_thin_products,  lmi_cascades,
    lmi_bordered_maps, lmi_map_kernel,      lmi_own_kernels,    lmi_draws_kernel,
    lmi_layer_calls,   lmi_tensor_products, lmi_small_products, lmi_direct_convolutions,
};

static bool offer_whole(lmi_launcher *launcher)
{
    const lmi_task *task = launcher->task;
    for (size_t f = 0; f < sizeof families / sizeof *families; f++)
        if (families[f](task, launcher))
            return true;
    return false;
}

static lm_status do_nothing(lmi_launcher *launcher, const lmi_kernel *kernel, const void *arguments)
{
    (void)launcher, (void)kernel, (void)arguments;
    return LM_OK;
}

/* For a stack, cuBLAS gives each tile of results to one block, however long its sums are. */
static bool has_few_deep_layers(const lmi_launcher *launcher)
{
    enum { MOST_LAYERS = 16, SHORTEST_K = 1024, TILE = 64 };
    const lmi_task *all = launcher->task;
    const lmi_product *p = &all->product;
    if (all->kind != LMI_PRODUCT || all->count > MOST_LAYERS || p->m == 1 || p->n == 1 ||
        p->k < SHORTEST_K * (all->count + 3) / 4 || p->alpha != 1 ||
        ceil((double)p->m / TILE) * ceil((double)p->n / TILE) * (double)all->count >
            launcher->card.multiprocessors)
        return false;
    const lmi_task first = lmi_task_for_layer(all, 0, NULL);
    return offer_whole(
        &(lmi_launcher){.task = &first, .card = launcher->card, .visit = do_nothing});
}

/* A convolution's kernels have its batch of images to fill the GPU with, and take a layer each. So
 * do those of a product whose layers are few. */
bool lmi_offer(lmi_launcher *launcher)
{
    const lmi_task *all = launcher->task;
    size_t most_scratch = 0;
    if (all->count <= 1 || (all->kind != LMI_CONVOLUTION && !has_few_deep_layers(launcher)))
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
