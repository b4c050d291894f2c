/* Exchanges from GPU to GPU, through NCCL. */
#include "config.h"
#include "matrix/backend/cluster/exchange.h"
#include "matrix/backend/cuda/driver.h"

#ifndef HAVE_NCCL_H

const lmi_links *lmi_cuda_links(void) { return NULL; }
lm_status lmi_check_links(void) { return LM_OK; }

lm_status lmi_launch_exchange(const lmi_task *task, CUstream stream)
{
    (void)task, (void)stream;
    return lmi_fail(LM_ERR_CLUSTER, "lazymat was built without NCCL");
}

#else

#include <nccl.h>
#include <stdatomic.h>

#define FUNCTIONS(X)    \
    X(ncclGetUniqueId)  \
    X(ncclCommInitRank) \
    X(ncclCommDestroy) X(ncclCommAbort) X(ncclAllReduce) X(ncclBroadcast) X(ncclGetErrorString)

static struct {
    FUNCTIONS(LMI_FUNCTION_POINTER)
} nccl;

static _Atomic(ncclComm_t) members;
static atomic_bool were_cut;

_Static_assert(sizeof(ncclUniqueId) <= sizeof((lmi_header){0}.text), "a header carries the name");

static lm_status check(ncclResult_t result)
{
    return result == ncclSuccess
               ? LM_OK
               : lmi_fail(LM_ERR_CLUSTER, "NCCL failed: %s", nccl.ncclGetErrorString(result));
}

static lm_status make_name(char *name)
{
    ncclUniqueId id = {{0}};
    const lm_status status = check(nccl.ncclGetUniqueId(&id));
    memcpy(name, &id, sizeof id);
    return status;
}

static lm_status connect_all(const char *name)
{
    ncclUniqueId id;
    ncclComm_t made = NULL;
    memcpy(&id, name, sizeof id);
    lm_status status = lmi_cuda_enter();
    if (!status &&
        !(status = check(nccl.ncclCommInitRank(&made, lmi_cluster.size, id, lmi_cluster.rank))))
        members = made;
    return status;
}

/* This ends the kernels that wait for others, and their results are then garbage. */
static void cut(void)
{
    ncclComm_t ended = atomic_exchange(&members, NULL);
    if (!ended)
        return;
    were_cut = true;
    nccl.ncclCommAbort(ended);
}

static void disconnect(void)
{
    ncclComm_t ended = atomic_exchange(&members, NULL);
    if (ended)
        nccl.ncclCommAbort(ended);
}

const lmi_links *lmi_cuda_links(void)
{
    static const char *const names[] = {FUNCTIONS(LMI_FUNCTION_NAME)};
    static const lmi_links links = {make_name, connect_all, disconnect, cut};
    return lmi_open_library("nccl", NCCL_MAJOR, names, &nccl, sizeof nccl) ? NULL : &links;
}

lm_status lmi_check_links(void) { return were_cut ? lmi_check_cluster() : LM_OK; }

lm_status lmi_launch_exchange(const lmi_task *task, CUstream stream)
{
    static const ncclDataType_t types[] = {[LM_F32] = ncclFloat32,
                                           [LM_F64] = ncclFloat64,
                                           [LM_I32] = ncclUint32,
                                           [LM_I64] = ncclUint64};
    const lmi_errand e = lmi_errand_of(&task->general);
    ncclComm_t all = members;
    if (!all)
        return lmi_check_cluster() ? LM_ERR_CLUSTER
                                   : lmi_fail(LM_ERR_CLUSTER, "the process has left the cluster");
    if (e.header.kind == LMI_TO_SUM)
        return check(nccl.ncclAllReduce(e.data, e.data, (size_t)e.count, types[e.header.type],
                                        ncclSum, all, stream));
    return check(nccl.ncclBroadcast(e.data, e.data, (size_t)e.count * lmi_type_size(e.header.type),
                                    ncclUint8, e.header.from, all, stream));
}

#endif
