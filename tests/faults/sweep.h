/* Runs a scenario again and again, with a fault at another point each time. A step that meets the
 * fault must report it or succeed; nothing may leak; and the results must be the unfailed run's.
 *
 * By default, a point is tried if a call on its stack has not been on that of an earlier one. The
 * fake GPU repeats the CPU's calls, and takes only every sixth such point of a long scenario.
 *   LAZYMAT_TEST_EVERY_FAULT=1   tries every point
 *   LAZYMAT_TEST_FAULT=N         tries point N alone, and prints its stack */
#ifndef TESTS_FAULTS_SWEEP_H
#define TESTS_FAULTS_SWEEP_H

#include "tests/io/files.h"

typedef struct {
    void (*run)(void);
    void (*release)(void); /* frees what `run` made, wherever that returned; or NULL */
    bool is_pooled;        /* else each matrix is an allocation of its own */
    bool pins_anew;        /* each trial starts without staging buffers, which are slow to make */
} scenario;

/* An allocation fails; or it and all later ones do, until a step has failed. That step is then
 * tried again, so whatever it works on must have stayed as it was. */
void sweep_allocations(scenario what);

/* The fake GPU fails for good at one of its calls. It is mended once the scenario has returned and
 * all is freed, and the scenario starts over. */
void sweep_device_faults(scenario what);

/* ---- In a scenario, which has a thread of its own and so cannot use cmocka ------------------- */

#define STEP(status)                                              \
    do {                                                          \
        step_outcome outcome_;                                    \
        while ((outcome_ = judge_step(status, #status)) == AGAIN) \
            continue;                                             \
        if (outcome_ == GIVE_UP)                                  \
            return;                                               \
    } while (0)

/* Within a step's own function. */
#define TRY(call)                         \
    do {                                  \
        const lm_status status_ = (call); \
        if (status_)                      \
            return status_;               \
    } while (0)

typedef enum { GO_ON, AGAIN, GIVE_UP } step_outcome;
step_outcome judge_step(lm_status status, const char *text);

/* The status of a call that gives a pointer. */
lm_status made(const void *pointer);

/* The same for a matrix, which goes to *place and is freed when the trial ends. */
lm_status hold(lm_mat *place, lm_mat m);

/* These add to the run's results. `result` frees m, and `result_in` does not. */
lm_status result(lm_mat m);
lm_status result_in(lm_mat m);
lm_status result_number(double number); /* NaN stands for an error */
void result_bytes(const void *bytes, size_t size);

/* A file to be replaced; `written` takes the writer's status, and the file as a result if that is
 * LM_OK. Otherwise the old file must be whole. */
const char *old_file(const char *path);
lm_status written(const char *path, lm_status status);

/* Drops this step's errors and results so far. */
void restart_step(void);

#endif
