/* The operations that have kernels of their own, with the functions that their rows name. Unless
 * it says otherwise, a matrix here has a type with arithmetic, any strides and any layers, and is
 * not empty. A result never depends on the number of threads, or on timing. */
#ifndef LMI_OWN_KERNELS_H
#define LMI_OWN_KERNELS_H

#include "config.h"
#include "matrix/backend/task.h"

#ifdef HAVE_CUDA
#define LMI_IF_CUDA(function) function
#else
#define LMI_IF_CUDA(function) NULL
#endif

/* Each column of in[0], which has fewer than 2^31 rows, in the stable order of its keys. If `out`
 * takes indices, it has any type that holds them. */
lmi_cpu_kernel lmi_cpu_sort;
lmi_cpu_workspace lmi_cpu_sort_workspace;
lmi_gpu_passes lmi_gpu_sort;

/* out(i, j) counts the elements of in[0]'s column j, or only column, whose keys are below that of
 * in[1](i, j). The inputs have one type. */
lmi_cpu_kernel lmi_cpu_searchsorted;

/* Running totals down each column of in[0]. */
lmi_cpu_kernel lmi_cpu_scan;
lmi_gpu_passes lmi_gpu_scan;

/* Sends column j of in[0] to the column of `out` that the label in[1](j, 0) names; see lmi_scatter.
 * in[0] may broadcast. Labels have any type, and there are fewer than 2^31 of them and of the
 * columns of `out`, whose type may be one for storage unless it is for sums. f32 is summed in f64,
 * and f64 with its rounding errors kept. A bad label gives LM_ERR_INDEX. */
lmi_cpu_kernel lmi_cpu_scatter;
lmi_cpu_workspace lmi_cpu_scatter_workspace;
lmi_gpu_passes lmi_gpu_scatter;

/* Column c of `out` is the sum of in[2](e, 0) times column in[1](e, 1) of in[0], over the entries
 * e that have in[1](e, 0) == c. in[1] is i32, its first column ascends, and its indices are good.
 * It and in[2] are whole single matrices. Sums of f32 are kept in f64. */
lmi_cpu_kernel lmi_cpu_sparse_product;
lmi_gpu_passes lmi_gpu_sparse_product;

/* Attention, or its gradients if it is given their slopes; see shared/attention.h. */
lmi_cpu_kernel lmi_cpu_attention;
lmi_cpu_workspace lmi_cpu_attention_workspace;
lmi_gpu_passes lmi_gpu_attention, lmi_gpu_attention_gradients;

#endif
