/* One function for each kind of task, with lmi_cpu_run's contract. A convolution has one layer. */
#ifndef LMI_CPU_TASKS_H
#define LMI_CPU_TASKS_H

#include "matrix/backend/cpu/kernels.h"

const lmi_kernels *lmi_chosen_kernels(void);

lm_status lmi_cpu_map(const lmi_kernels *kernels, const lmi_task *task);
lm_status lmi_cpu_reduce(const lmi_kernels *kernels, const lmi_task *task);
lm_status lmi_cpu_convolution(const lmi_kernels *kernels, const lmi_task *task);
lm_status lmi_cpu_product(const lmi_kernels *kernels, const lmi_task *task);
lm_status lmi_cpu_rank_update(const lmi_kernels *kernels, const lmi_call *call);
lm_status lmi_cpu_calls(const lmi_kernels *kernels, const lmi_task *task);

/* What those leave to other files. These are for one layer. */
lm_status lmi_cpu_single_product(const lmi_kernels *kernels, const lmi_task *task);
lm_status lmi_cpu_system(const lmi_kernels *kernels, const lmi_call *call);

static inline int64_t lmi_layers_of(const lmi_task *task)
{
    return task->count > 1 ? task->count : 1;
}

/* As lmi_team_for counts it. Each layer takes some time to start. */
static inline double lmi_cost_of_layers(const lmi_task *task, double of_one)
{
    return task->count > 1 ? (of_one + 1000) * (double)task->count : of_one;
}

static inline void *lmi_element(const lmi_array *array, int64_t i, int64_t j)
{
    return (char *)array->data +
           (i * array->di + j * array->dj) * (int64_t)lmi_type_size(array->type);
}

static inline void *lmi_element_of(const lmi_matrix *m, int64_t i, int64_t j)
{
    return (char *)m->data + (i * m->di + j * m->dj) * (int64_t)lmi_type_size((lm_type)m->type);
}

/* The same in any layer. */
static inline void *lmi_element_in(const lmi_matrix *m, int64_t layer, int64_t i, int64_t j)
{
    return lmi_in_layer(lmi_element_of(m, i, j), &m->layers, layer);
}

/* A stack that lies tight at `data`. */
static inline lmi_matrix lmi_tight_stack(void *data, lm_type type, int64_t rows, int64_t cols,
                                         int64_t count)
{
    const int64_t bytes = count > 1 ? rows * cols * (int64_t)lmi_type_size(type) : 0;
    return (lmi_matrix){data, 1, rows, rows, cols, count, {0, bytes, {1, 1, 0}, 0}, (int)type};
}

/* Takes the next piece of a workspace, which is NULL while it is only being sized. */
static inline void *lmi_claim(void *workspace, int64_t *used, int64_t bytes)
{
    const int64_t start = *used;
    *used += (bytes + LMI_CACHE_LINE - 1) / LMI_CACHE_LINE * LMI_CACHE_LINE;
    return workspace ? (char *)workspace + start : NULL;
}

/* Stores up to LMI_MAX_TILE results `step` elements apart. They are f64 or i64, as `from` says. */
static inline void lmi_store_results(const lmi_kernels *kernels, void *to, lm_type type,
                                     int64_t step, const void *results, lm_type from, int count)
{
    double converted[LMI_MAX_TILE];
    if (count == 1 && type == LM_F32 && from == LM_F64) {
        *(float *)to = (float)*(const double *)results;
        return;
    }
    if (type != from && step == 1) {
        lmi_convert(kernels, to, type, results, from, count);
        return;
    }
    if (type != from)
        lmi_convert(kernels, converted, type, results, from, count);
    lmi_typed(kernels, type)
        ->scatter(to, step, 0, (lmi_values){type == from ? results : converted, 1, 0}, count, 1);
}

#endif
