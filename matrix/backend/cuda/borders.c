/* The kernel of a map with its edges. */
#include "matrix/backend/cuda/launcher.h"

bool lmi_bordered_maps(const lmi_task *task, lmi_launcher *launcher)
{
    if (task->kind != LMI_BORDERED)
        return false;
    const lmi_border *border = task->border;
    const struct {
        lmi_launch launch;
        lmi_border border;
    } arguments = {{.out = task->out.data,
                    .dj = task->out.dj,
                    .rows = task->formula.rows,
                    .cols = task->formula.cols,
                    .layer_cols = task->formula.cols},
                   *border};
    lmi_variant variant;
    lmi_variant_of_epilogue(&task->formula, 1, &variant);
    const int64_t elements = (int64_t)border->rows * border->cols;
    const lmi_kernel kernel = {.file = "bordered.cu",
                               .constants = {{"EDGES", border->edge_count}},
                               .grid = {(unsigned)((elements + LMI_BLOCK - 1) / LMI_BLOCK)},
                               .block = {LMI_BLOCK},
                               .variant = &variant};
    lmi_launch_on(launcher, &kernel, &arguments);
    return true;
}
