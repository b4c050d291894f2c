/* faults CASE: member 1 goes wrong in that way, and each member prints what it is told. */
#include <lazymat/cluster.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *wanted;

static bool is(const char *name) { return lm_cluster_rank() == 1 && strcmp(wanted, name) == 0; }

/* Member 1 does not reach the program's sum, and its next sum must not be taken for that one. */
static lm_status replay(lm_mat m)
{
    LM_AUTO const lm_mat a = LM_MATRIX(LM_F32, 1, 1, is("replay") ? -1 : 1);
    lm_record_begin();
    lm_cholesky(a);
    lm_cluster_sum(m);
    lm_program *program = lm_record_end();
    const lm_status status = lm_replay(program);
    lm_program_free(program);
    return status == LM_ERR_INDEFINITE ? lm_cluster_sum(m) : status;
}

static lm_status go_wrong(lm_mat m)
{
    if (strcmp(wanted, "replay") == 0)
        return replay(m);
    if (is("slow"))
        sleep(2);
    if (is("dead"))
        raise(SIGSTOP); /* which no launcher notices */
    if (is("leaves"))
        return lm_raise(LM_ERR_FILE, "the disk is full");
    if (is("shares"))
        return lm_cluster_share(m, 0);
    if (is("argument"))
        return lm_cluster_share(m, 9);
    if (strcmp(wanted, "index") != 0)
        return lm_cluster_sum(is("shape") ? lm_transpose(m) : m);
    const lm_status status = lm_cluster_take_cols(lm_col(m, 0), m, is("index") ? 9 : 0);
    return status ? status : lm_sync();
}

int main(int argc, char **argv)
{
    wanted = argc > 1 ? argv[1] : "";
    lm_set_quiet(true);
    lm_status status = lm_cluster_join();
    const int rank = lm_cluster_rank();
    LM_AUTO const lm_mat m = lm_new(LM_F32, 2, 3);
    if (!status && !(status = lm_cluster_sum(m)))
        status = go_wrong(m);
    printf("%d: %s\n", rank, status ? lm_last_error() : "done");
    fflush(stdout);
    if (lm_cluster_leave() == LM_OK)
        return 0;
    usleep(300000); /* the launcher ends the others with this one, and they may not have printed */
    return 1;
}
