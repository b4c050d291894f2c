/* Several processes that compute together, one for each GPU or machine. Start the program with
 * mpirun or srun. Without a launcher the cluster has one member, so one program serves both.
 *
 * Every member makes the same calls below, in the same order, from one thread at a time. The last
 * four are statements: they take views and can be recorded, and in a replay they overlap with steps
 * that do not depend on them.
 *
 * If a member passes another shape, has one of these calls fail, leaves early or dies, the others
 * get LM_ERR_CLUSTER, which names it and the cause. The target is then unspecified, and every later
 * statement of the cluster fails too. */
#ifndef LAZYMAT_CLUSTER_H
#define LAZYMAT_CLUSTER_H

#include <lazymat.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Comes before the first matrix, since it gives each member of a machine a GPU of its own, and its
 * share of the cores. It starts MPI, unless the program has. */
LM_API lm_status lm_cluster_join(void);

/* Waits for the others, and ends MPI if lm_cluster_join started it. Others that are not leaving get
 * an error with this thread's latest one. After a failure, end the process with a status other than
 * 0, and the launcher ends the rest. */
LM_API lm_status lm_cluster_leave(void);

/* 0 and 1 in a process that has not joined. */
LM_API int lm_cluster_rank(void);
LM_API int lm_cluster_size(void);

/* Replaces m by its sum over all members, with the same bits on each. */
LM_API lm_status lm_cluster_sum(lm_mat m);

/* Copies the m of member `from` to all. */
LM_API lm_status lm_cluster_share(lm_mat m, int from);

/* Puts the members' columns side by side, in the order of their ranks. They may have different
 * numbers of columns, or none. */
LM_API lm_status lm_cluster_gather_cols(lm_mat all, lm_mat mine);

/* Column j of `to` becomes column indices[j] of what lm_cluster_gather_cols would give, which is
 * never stored. Each member has its own vector of indices, of any length. All members see all of
 * those, so a bad one gives each the same LM_ERR_INDEX. */
LM_API lm_status lm_cluster_take_cols(lm_mat to, lm_mat mine, lm_expr indices);
#ifndef LM_NO_OPERAND_MACROS
#define lm_cluster_take_cols(to, mine, indices) lm_cluster_take_cols(to, mine, lm_operand(indices))
#endif

#ifdef __cplusplus
}
#endif

#endif
