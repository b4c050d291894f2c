/* Joining and leaving a cluster. */
#include <lazymat/cluster.h>

#include "matrix/backend/cpu/cpu.h"
#include "matrix/base/recording.h"
#include "matrix/base/runtime.h"
#include "matrix/base/sync.h"
#include "matrix/run/exchanges.h"

static bool has_joined;

static lm_status take_place(void)
{
    lmi_cpu_share_cores(lmi_cluster.core_sharers);
    if (!lmi_runtime.gpu)
        lmi_runtime.gpu_turn = lmi_cluster.rank_on_machine;
    else if (lmi_runtime.gpu_count > 1 &&
             (lmi_cluster.rank_on_machine - lmi_runtime.gpu_turn) % lmi_runtime.gpu_count)
        return lmi_fail(LM_ERR_CLUSTER,
                        "the process already uses another member's GPU: join before "
                        "making any matrix");
    return LM_OK;
}

static lm_status join(void)
{
    lm_status status = lmi_refuse_while_recording();
    if (!status && has_joined)
        status = lmi_fail(LM_ERR_ARGUMENT, "the process has already joined");
    if (status || (status = lmi_open_cluster()))
        return status;
    has_joined = true;
    return lmi_cluster.size > 1 ? lmi_abandon_cluster(take_place()) : LM_OK;
}

lm_status lm_cluster_join(void)
{
    lmi_lock();
    return lmi_leave(__func__, join());
}

/* The GPU finishes first, as the others may need its part of an exchange. */
static lm_status leave(void)
{
    char why[LMI_MESSAGE_SIZE];
    snprintf(why, sizeof why, "%s", lm_last_status() ? lm_last_error() : "");
    if (lmi_gpus_are_linked())
        lmi_abandon_cluster(lmi_finish(true));
    const lm_status status = lmi_close_cluster(why);
    lmi_end_exchanges(!status);
    lmi_cpu_share_cores(1);
    has_joined = false;
    return status;
}

lm_status lm_cluster_leave(void)
{
    lmi_lock();
    const lm_status status = lmi_refuse_while_recording();
    return lmi_leave(__func__, status || !has_joined ? status : leave());
}

int lm_cluster_rank(void) { return lmi_cluster.rank; }
int lm_cluster_size(void) { return lmi_cluster.size; }
