/* Running several maps and reductions band by band. A band is some whole columns of their domain,
 * which stay in one core's cache from the first task to the last. */
#include "matrix/backend/cpu/bands.h"

#include "matrix/backend/cpu/interpreter.h"
#include "matrix/backend/cpu/tasks.h"

enum { BAND_ELEMENTS = 1 << 15 };

typedef struct {
    const lmi_kernels *kernels;
    const lmi_bands *all;
    int64_t width;             /* of a band */
    _Atomic lm_status *faults; /* of each task */
} job;

/* Binding may have made a map's columns into one. */
bool lmi_cpu_takes_bands(const lmi_bands *all)
{
    for (const lmi_task *task = all->tasks; task < all->tasks + all->count; task++)
        if (task->count > 1 ||
            (task->kind == LMI_MAP ? task->formula.cols != 1 && task->formula.cols != all->cols
                                   : task->formula.cols != all->cols || !lmi_reduces_bands(task)))
            return false;
    return all->rows <= LMI_LONGEST_BANDED;
}

/* Each band of a passing temporary takes the place of the band that lies `back` columns before. */
static void *moved_back(const lmi_bands *all, const void *data, int64_t back)
{
    uintptr_t address = (uintptr_t)data;
    for (const lmi_passing *p = all->passing; p < all->passing + all->passing_count; p++)
        address -= data == p->data ? (uintptr_t)(back * p->column_bytes) : 0;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may be outside, until a column's is added */
    return (void *)address;
}

static void map_band(const lmi_routine *routine, lmi_scratch *scratch, const lmi_array *out,
                     int64_t cols, int64_t first, int64_t end)
{
    const lmi_formula *f = routine->formula;
    const int64_t height = f->cols == 1 ? f->rows / cols : 0;
    const int64_t bottom = height ? end * height : f->rows, right = height ? 1 : end;
    lmi_routine_start(routine, scratch);
    for (int64_t j = height ? 0 : first; j < right; j += routine->tile_cols)
        for (int64_t i = first * height; i < bottom; i += routine->tile_rows)
            lmi_map_tile(routine, scratch, out,
                         &(lmi_tile){i, j, (int)lmi_least(routine->tile_rows, bottom - i),
                                     (int)lmi_least(routine->tile_cols, right - j)});
}

static lm_status run_bands(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const job *work = argument;
    const lmi_bands *all = work->all;
    for (int64_t band = first; band < end; band++) {
        const int64_t left = band * work->width, right = lmi_least(left + work->width, all->cols);
        const int64_t back = (band - first) * work->width;
        for (int t = 0; t < all->count; t++) {
            const lmi_task *task = &all->tasks[t];
            lmi_own_routine *own = &scratch->banded[t];
            lmi_array out = task->out;
            out.data = moved_back(all, out.data, back);
            for (int n = 0; n < task->formula.input_count; n++) {
                own->inputs[n] = task->formula.inputs[n];
                own->inputs[n].data = moved_back(all, own->inputs[n].data, back);
            }
            if (band == first) {
                own->formula = task->formula;
                own->formula.inputs = own->inputs;
                lmi_make_routine(&own->routine, work->kernels, &own->formula,
                                 task->kind == LMI_MAP ? lmi_purpose_of_map(task)
                                                       : lmi_purpose_of_reduction(task));
            }
            scratch->fault = LM_OK;
            if (task->kind == LMI_MAP)
                map_band(&own->routine, scratch, &out, all->cols, left, right);
            else
                lmi_reduce_band(task, &own->routine, scratch, left, right);
            if (scratch->fault)
                work->faults[t] = scratch->fault;
        }
    }
    return LM_OK;
}

lm_status lmi_cpu_run_bands(const lmi_bands *all, const lmi_task **faulty)
{
    _Atomic lm_status faults[LMI_MOST_BANDED] = {0};
    const job work = {lmi_chosen_kernels(), all, lmi_pieces(BAND_ELEMENTS, all->rows), faults};
    const lm_status status = lmi_share((double)all->rows * (double)all->cols * all->count,
                                       run_bands, &work, lmi_pieces(all->cols, work.width));
    for (int t = 0; t < all->count && !status; t++) {
        *faulty = &all->tasks[t];
        if (faults[t])
            return faults[t];
    }
    return status;
}
