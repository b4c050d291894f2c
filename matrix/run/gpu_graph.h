/* Running a whole plan as one GPU graph, again and again. Hold the lock. */
#ifndef LMI_GPU_GRAPH_H
#define LMI_GPU_GRAPH_H

#include "matrix/backend/gpu.h"
#include "matrix/run/homes.h"

typedef struct {
    lmi_storage *storage;
    const char *address; /* that the graph has for it */
    bool is_written;
    bool keeps_values; /* the plan reads what it holds, or overwrites only some of that */
} lmi_graph_matrix;

/* Between runs, its owner may put other storages of the same shapes in `matrices`, and change the
 * starts and numbers of steps that it marks. All zero is empty. */
typedef struct {
    lmi_plan plan;                       /* an operand's index is its place in `matrices` */
    LMI_LIST(lmi_graph_matrix) matrices; /* in the order in which the plan first names them */
    bool has_new_arguments;              /* some step has */
    bool keeps_no_memory;                /* between runs; its draws are then arguments too */

    lmi_gpu_graph *graph;
    lm_matmul_mode mode;
    uint64_t scratch_moves;
    int runs,
        short_lives; /* since the graph was built or dropped; graphs in a row that ran seldom */
    bool is_possible, checks_data;

    lmi_homes homes;
    const char *homes_address;
    lmi_buffer draws; /* an lm_rng_state for each generator, which the graph moves on by itself */
    const char *draws_address;
    bool has_draws; /* `draws` holds each generator's on_gpu */
} lmi_graph_runner;

/* Comes after the runner's plan has been filled, or filled anew. */
lm_status lmi_adopt_plan(lmi_graph_runner *runner);

/* Runs the plan from its generators' starts, and sets *status. False, with nothing run, if the
 * steps must go one at a time: they do not all fit at once, one factorises or works on wrapped host
 * memory, or they change too often in ways that a graph cannot follow. */
bool lmi_run_as_graph(lmi_graph_runner *runner, lm_status *status);

/* Leaves it empty. */
void lmi_graph_runner_free(lmi_graph_runner *runner);

#endif
