/* Failing allocations and a failing GPU, all through each scenario; see sweep.h. */
#include "tests/faults/scenarios.h"

typedef struct {
    scenario (*prepare)(void);
} entry;

static void fail_memory(void **state) { sweep_allocations(((entry *)*state)->prepare()); }
static void fail_device(void **state) { sweep_device_faults(((entry *)*state)->prepare()); }

#define SWEEP(fault, name)                                                              \
    {                                                                                   \
#fault "/" #name, fail_##fault, enter_scratch, leave_scratch, &(entry) { name } \
    }
#define BOTH_SWEEPS(name) SWEEP(memory, name), SWEEP(device, name)

/* The short ones come first, since a call that they have tried is not tried again by default. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        BOTH_SWEEPS(statements),      BOTH_SWEEPS(spilling),
        BOTH_SWEEPS(array),           BOTH_SWEEPS(table_of_numbers),
        SWEEP(memory, mixed_table), /* its device calls are the same */
        BOTH_SWEEPS(image_folders),   BOTH_SWEEPS(descriptor_folders),
        BOTH_SWEEPS(writers),         BOTH_SWEEPS(logistic_run),
        BOTH_SWEEPS(net_run),         BOTH_SWEEPS(rbm_run),
        BOTH_SWEEPS(autoencoder_run), BOTH_SWEEPS(dbn_run),
        BOTH_SWEEPS(codebook_run),    BOTH_SWEEPS(cnn_run),
        BOTH_SWEEPS(scene_run),       BOTH_SWEEPS(gp_run),
        BOTH_SWEEPS(sparse_gp_run)};
    (void)argc;
    return HARNESS_RUN(argv, tests);
}
