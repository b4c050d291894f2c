/* A program that has started MPI itself joins, and still has MPI after it has left. */
#include <lazymat/cluster.h>
#include <mpi.h>

int main(int argc, char **argv)
{
    int size, members = 1;
    bool is_right = true;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    LM_AUTO const lm_mat one = lm_new(LM_F64, 1, 1);
    for (int round = 0; round < 2; round++)
        is_right &= !lm_cluster_join() && !lm_assign(one, 1) && !lm_cluster_sum(one) &&
                    lm_get(one, 0, 0) == size && !lm_cluster_leave();
    MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return !is_right || members != size;
}
