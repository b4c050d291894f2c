/* ScaLAPACK's Cholesky factorisation, on the processes that mpirun starts, for the kernel matrix of
 * gp_nll_N. Only pdpotrf is timed, where lazymat's figure also has the matrix and a solve. The
 * result is the best over block sizes and grids of processes. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "peer.h"

/* ScaLAPACK has no header. */
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
void Cblacs_gridinfo(int context, int *rows, int *cols, int *row, int *col);
void Cblacs_gridexit(int context);
int numroc_(const int *n, const int *block, const int *own, const int *first, const int *count);
void pdpotrf_(const char *triangle, const int *n, double *a, const int *i, const int *j,
              const int *descriptor, int *info, size_t triangle_length);

enum { INPUTS = 8 };

#define NOISE 0.01

/* One axis of a process's share of the matrix. */
typedef struct {
    int block, processes, own, length;
} axis;

static int place_on(axis a, int k)
{
    return (k / a.block * a.processes + a.own) * a.block + k % a.block;
}

static void fill(double *a, axis down, axis across, const double *x)
{
    for (int col = 0; col < across.length; col++)
        for (int row = 0; row < down.length; row++, a++) {
            const int i = place_on(down, row), j = place_on(across, col);
            double r2 = 0;
            for (int d = 0; d < INPUTS && i >= j; d++)
                r2 += pow(x[i * INPUTS + d] - x[j * INPUTS + d], 2);
            *a = i < j ? 0 : exp(-r2 / 2) + (i == j ? NOISE : 0);
        }
}

/* The squares of L add up to the trace of L L'. */
static void check(const double *a, int64_t count, int n, int info)
{
    double sum = 0;
    for (int64_t k = 0; k < count; k++)
        sum += a[k] * a[k];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (info != 0 || !(fabs(sum / n - 1 - NOISE) < 1e-9))
        note_failure("wrong result: info is %d, and the mean variance %.12g", info, sum / n);
}

static double time_factor(int n, const double *x, int block, int grid_rows, int grid_cols)
{
    const int zero = 0, one = 1;
    axis down = {.block = block}, across = {.block = block};
    int grid, info = 0;
    Cblacs_get(0, 0, &grid);
    Cblacs_gridinit(&grid, "Row", grid_rows, grid_cols);
    Cblacs_gridinfo(grid, &down.processes, &across.processes, &down.own, &across.own);
    down.length = numroc_(&n, &block, &down.own, &zero, &down.processes);
    across.length = numroc_(&n, &block, &across.own, &zero, &across.processes);
    const int descriptor[] = {1, grid, n, n, block, block, 0, 0, down.length ? down.length : 1};
    const int64_t count = (int64_t)down.length * across.length;
    double *a = allocate(count + 1, sizeof *a);
    if (!a)
        exit(MPI_Abort(MPI_COMM_WORLD, 1));
    fill(a, down, across, x);

    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    pdpotrf_("L", &n, a, &one, &one, descriptor, &info, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    const double seconds = MPI_Wtime() - start;

    check(a, count, n, info);
    free(a);
    Cblacs_gridexit(grid);
    return seconds;
}

static double cholesky(const int64_t *numbers)
{
    const int n = (int)numbers[0];
    double *x = allocate(numbers[0] * INPUTS, sizeof *x), best = INFINITY;
    int processes;
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    for (int k = 0; x && k < n * INPUTS; k++)
        x[k] = next_normal();
    for (int block = 64; x && block <= 512; block *= 2)
        for (int rows = 1; rows <= processes; rows++)
            if (processes % rows == 0)
                best = fmin(best, time_factor(n, x, block, rows, processes / rows));
    free(x);
    return best;
}

int main(int argc, char **argv)
{
    static const peer_workload workloads[] = {{"gp_nll_N", cholesky}};
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank > 0 && !freopen("/dev/null", "w", stdout))
        MPI_Abort(MPI_COMM_WORLD, 1);
    const int status = run_peer("ScaLAPACK", workloads, 1, argv);
    MPI_Finalize();
    return status;
}
