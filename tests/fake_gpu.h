/* A stand-in for the GPU, so that the pool, transfers, padding and graphs are tested anywhere. */
#ifndef TESTS_FAKE_GPU_H
#define TESTS_FAKE_GPU_H

#include <stdbool.h>

/* Makes LM_GPU mean the fake one. Call it before anything else in lazymat. */
void fake_gpu_install(void);

/* A driver has work of its own to do for kernels, libraries and graphs. The fake GPU calls `work`
 * in its place, or nothing if that is NULL. False means that the GPU had no memory left for it. */
void fake_gpu_set_driver_work(bool (*work)(void));

/* It asks `strikes` at each call. After a true, every call gives LM_ERR_DEVICE, as in CUDA, until
 * this is called again. NULL means no fault. */
void fake_gpu_set_fault(bool (*strikes)(void));

/* Whether this thread is standing in for a kernel. */
bool fake_gpu_is_computing(void);

/* Whether the fake GPUs of a cluster's members reach each other, or else only through the host. */
void fake_gpu_set_links(bool are_there);

#endif
