/* A stand-in for the GPU, so that the pool, transfers, padding and graphs are tested anywhere. */
#ifndef TESTS_FAKE_GPU_H
#define TESTS_FAKE_GPU_H

/* Makes LM_GPU mean the fake one. Call it before anything else in lazymat. */
void fake_gpu_install(void);

#endif
