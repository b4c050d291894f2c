/* How a family of kernels runs a task. A family is one function: it returns false at once if the
 * task is not for it, and otherwise asks for scratch, launches its kernels and returns true. It is
 * called several times, to ask, to compile and to launch, so its choices must follow from the task
 * and the card alone, and not from the epilogue or beta: fusion may not change a result. */
#ifndef LMI_LAUNCHER_H
#define LMI_LAUNCHER_H

#include "matrix/backend/cuda/variant.h"

typedef struct {
    int capability; /* 90 for 9.0, which is compiled as sm_90a */
    int multiprocessors;
    int shared_bytes; /* the most that a block may have */
    int f64_slowdown; /* the rate of f32 arithmetic over that of f64 */
} lmi_card;

enum { LMI_MAX_CONSTANTS = 32, LMI_ARRIVALS = 1 << 14 };

typedef struct {
    const char *name; /* a string literal */
    int64_t value;
} lmi_constant;

typedef struct {
    const char *file;                          /* in kernels/; a string literal */
    lmi_constant constants[LMI_MAX_CONSTANTS]; /* macros for the file; each set is a compile */
    uint8_t types[LMI_MAX_OPERANDS];           /* In0 and so on, for the file; likewise */
    int pack; /* rows that its epilogue takes at a time: 1, 2 or 4; 0 if it has none */
    unsigned grid[3], block[3]; /* 0 counts as 1 */
    unsigned shared_bytes;      /* dynamic */
    const lmi_variant *variant; /* of the task's own formula, if the kernel computes that */
} lmi_kernel;

typedef struct lmi_launcher lmi_launcher;
struct lmi_launcher {
    const lmi_task *task;
    lmi_card card;
    void *stream; /* NULL unless kernels really start, and until then addresses mean nothing */
    unsigned *arrivals; /* LMI_ARRIVALS counters of the lane's, which each kernel leaves at 0 */
    lmi_faults *faults;
    lm_status status; /* after an error, nothing more is launched */

    char *scratch;
    size_t scratch_bytes;
    int64_t workspace_bytes; /* see own_kernels.h */
    lm_status (*visit)(lmi_launcher *launcher, const lmi_kernel *kernel, const void *arguments);

    /* This is set once a kernel of the task has had to be compiled, if cores are spare. The family
     * may then name kernels that the same statement would take at other sizes. */
    void (*guess)(const lmi_launcher *launcher, const lmi_kernel *kernel);
};

typedef bool lmi_family(const lmi_task *task, lmi_launcher *launcher);

lmi_family lmi_map_kernel, lmi_own_kernels, lmi_draws_kernel;
lmi_family lmi_bordered_maps;
lmi_family lmi_cascades;
lmi_family lmi_layer_calls;
lmi_family lmi_pair_kernels, lmi_narrow_products, lmi_thin_products;
lmi_family lmi_tensor_products;
lmi_family lmi_small_products;
lmi_family lmi_direct_convolutions; /* takes every convolution */

/* Whether lmi_layer_calls takes the call, and the workspace that it then wants. */
bool lmi_layer_workspace_bytes(lmi_card card, const lmi_task *task, int64_t *bytes);

int64_t lmi_own_workspace_bytes(lmi_card card, const lmi_task *task);

/* Offers launcher->task to each family. False if none takes it, which leaves it to a library. */
bool lmi_offer(lmi_launcher *launcher);
bool lmi_card_takes_epilogue(lmi_card card, const lmi_task *task);

/* More of the lane's scratch, aligned to 1024 bytes. It holds anything, and lasts for this task. */
static inline void *lmi_scratch_for(lmi_launcher *launcher, size_t bytes)
{
    const size_t offset = launcher->scratch_bytes;
    launcher->scratch_bytes += (bytes + 1023) / 1024 * 1024;
    return launcher->scratch ? launcher->scratch + offset : NULL;
}

/* `arguments` is the kernel's first parameter, a struct of at most 1024 bytes. */
static inline void lmi_launch_on(lmi_launcher *launcher, const lmi_kernel *kernel,
                                 const void *arguments)
{
    if (!launcher->status)
        launcher->status = launcher->visit(launcher, kernel, arguments);
}

#endif
