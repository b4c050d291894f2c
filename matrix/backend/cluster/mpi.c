#include <stdlib.h>

#include "config.h"
#include "matrix/backend/cluster/engine.h"
#include "matrix/base/error.h"

/* How many processes a launcher says that it started, or 0 if there was none. */
static long launched(void)
{
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        const char *size = getenv(sizes[s]);
        if (size)
            return strtol(size, NULL, 10);
    }
    return 0;
}

#ifndef HAVE_MPI

lm_status lmi_engine_open(lmi_membership *own)
{
    *own = (lmi_membership){.size = 1, .core_sharers = 1};
    if (launched() <= 1)
        return LM_OK;
    return lmi_fail(LM_ERR_CLUSTER, "%ld processes were started, but lazymat was built without MPI",
                    launched());
}

/* A cluster of one calls none of these. */
/* NOLINTBEGIN(readability-non-const-parameter) */
lm_status lmi_engine_close(void) { return LM_OK; }
lm_status lmi_start_gathering(const void *own, void *all, int bytes)
{
    return (void)own, (void)all, (void)bytes, LM_ERR_CLUSTER;
}
lm_status lmi_start_summing(void *data, int count, lm_type type)
{
    return (void)data, (void)count, (void)type, LM_ERR_CLUSTER;
}
lm_status lmi_start_sharing(void *data, int bytes, int from)
{
    return (void)data, (void)bytes, (void)from, LM_ERR_CLUSTER;
}
lm_status lmi_engine_poll(bool *is_done) { return (void)is_done, LM_ERR_CLUSTER; }
lm_status lmi_send_note(const lmi_note *note, int to)
{
    return (void)note, (void)to, LM_ERR_CLUSTER;
}
lm_status lmi_receive_note(lmi_note *note, bool *has_come)
{
    return (void)note, (void)has_come, LM_ERR_CLUSTER;
}
/* NOLINTEND(readability-non-const-parameter) */

#else

#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <string.h>

static void *library;

/* Open MPI's constants are the addresses of its variables, which we do not link. */
#ifdef OMPI_PREDEFINED_GLOBAL
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)dlsym(RTLD_DEFAULT, #global))
#endif

#define FUNCTIONS(X)       \
    X(Initialized)         \
    X(Finalized)           \
    X(Init_thread)         \
    X(Query_thread)        \
    X(Finalize)            \
    X(Error_string)        \
    X(Comm_dup)            \
    X(Comm_split_type)     \
    X(Comm_free)           \
    X(Comm_set_errhandler) \
    X(Comm_rank)           \
    X(Comm_size)           \
    X(Allgather)           \
    X(Iallgather) X(Iallreduce) X(Ibcast) X(Test) X(Isend) X(Request_free) X(Iprobe) X(Recv)

static struct {
#define POINTER(name) __typeof__(MPI_##name) *(name);
    FUNCTIONS(POINTER)
#undef POINTER
    MPI_Comm all;
    MPI_Request request;
    MPI_Datatype byte, types[LM_I64 + 1];
    MPI_Op sum;
    bool is_ours; /* we started it */
} mpi;

static lm_status check(int code, const char *function)
{
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length;
    if (code == MPI_SUCCESS)
        return LM_OK;
    mpi.Error_string(code, reason, &length);
    return lmi_fail(LM_ERR_CLUSTER, "MPI_%s failed: %.200s", function, reason);
}

#define CALL(function, ...) check(mpi.function(__VA_ARGS__), #function)

/* ---- Opening and closing -------------------------------------------------------------------- */

static lm_status find(void *pointer, const char *name)
{
    void *function = dlsym(library, name);
    memcpy(pointer, &function, sizeof function);
    return function ? LM_OK
                    : lmi_fail(LM_ERR_CLUSTER, LMI_MPI_NAME " is too old: it has no %s", name);
}

/* Open MPI's own modules need its symbols to be global. */
static lm_status load(void)
{
    lm_status status = LM_OK;
    if (dlsym(RTLD_DEFAULT, "MPI_Init") && !dlopen(LMI_MPI_NAME, RTLD_LAZY | RTLD_NOLOAD))
        return lmi_fail(LM_ERR_CLUSTER, "the program uses another MPI than " LMI_MPI_NAME
                                        ", which lazymat was built for");
    if (!(library = dlopen(LMI_MPI_NAME, RTLD_LAZY | RTLD_GLOBAL)) &&
        !(library = dlopen(LMI_MPI_FOLDER "/" LMI_MPI_NAME, RTLD_LAZY | RTLD_GLOBAL)))
        return lmi_fail(LM_ERR_CLUSTER, "MPI is missing: %s", dlerror());
#define FIND(name) status = status ? status : find(&mpi.name, "MPI_" #name);
    FUNCTIONS(FIND)
#undef FIND
    mpi.byte = MPI_BYTE;
    mpi.sum = MPI_SUM;
    mpi.types[LM_F32] = MPI_FLOAT;
    mpi.types[LM_F64] = MPI_DOUBLE;
    mpi.types[LM_I32] = MPI_UINT32_T; /* these wrap around, as ours do */
    mpi.types[LM_I64] = MPI_UINT64_T;
    return status;
}

static lm_status start(lmi_membership *own)
{
    int has_started, has_ended, level;
    lm_status status;
    if ((status = CALL(Initialized, &has_started)) || (status = CALL(Finalized, &has_ended)))
        return status;
    if (has_ended)
        return lmi_fail(LM_ERR_CLUSTER, "MPI has been ended, and cannot start again in a process");
    mpi.is_ours = !has_started;
    if ((status = has_started ? CALL(Query_thread, &level)
                              : CALL(Init_thread, NULL, NULL, MPI_THREAD_SERIALIZED, &level)))
        return status;
    own->takes_any_thread = level >= (has_started ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED);
    return LM_OK;
}

static lm_status count_sharers(MPI_Comm machine, lmi_membership *own)
{
    cpu_set_t cores;
    int count;
    lm_status status = CALL(Comm_size, machine, &count);
    cpu_set_t *all = status ? NULL : calloc((size_t)count, sizeof cores);
    if (!all)
        return status ? status : lmi_out_of_host_memory();
    CPU_ZERO(&cores);
    sched_getaffinity(0, sizeof cores, &cores);
    status = CALL(Allgather, &cores, sizeof cores, mpi.byte, all, sizeof cores, mpi.byte, machine);
    own->size_on_machine = count;
    own->core_sharers = 0;
    for (int m = 0; m < count; m++)
        own->core_sharers += CPU_EQUAL(&cores, &all[m]);
    free(all);
    return status;
}

static lm_status survey_machine(lmi_membership *own)
{
    MPI_Comm machine;
    lm_status status =
        CALL(Comm_split_type, mpi.all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    if (status)
        return status;
    if (!(status = CALL(Comm_rank, machine, &own->rank_on_machine)))
        status = count_sharers(machine, own);
    mpi.Comm_free(&machine);
    return status;
}

/* Having the library is not enough: GDAL, for one, may bring it along. */
static bool program_has_started_mpi(void)
{
    __typeof__(MPI_Initialized) *ask;
    void *function = dlsym(RTLD_DEFAULT, "MPI_Initialized");
    int has_started = 0;
    memcpy(&ask, &function, sizeof function);
    return function && ask(&has_started) == MPI_SUCCESS && has_started;
}

lm_status lmi_engine_open(lmi_membership *own)
{
    lm_status status;
    *own = (lmi_membership){.size = 1, .core_sharers = 1};
    if (launched() <= 1 && !program_has_started_mpi())
        return LM_OK;
    if ((status = load()) || (status = start(own)) ||
        (status = CALL(Comm_dup, MPI_COMM_WORLD, &mpi.all)) ||
        (status = CALL(Comm_set_errhandler, mpi.all, MPI_ERRORS_RETURN)) ||
        (status = CALL(Comm_rank, mpi.all, &own->rank)) ||
        (status = CALL(Comm_size, mpi.all, &own->size)))
        return status;
    if (own->size == 1 && launched() > 1)
        return lmi_fail(LM_ERR_CLUSTER,
                        "%ld processes were started, but each is alone: the launcher does not "
                        "belong to " LMI_MPI_NAME ", which lazymat was built for",
                        launched());
    return own->size == 1 ? lmi_engine_close() : survey_machine(own);
}

lm_status lmi_engine_close(void)
{
    const lm_status status = CALL(Comm_free, &mpi.all);
    return status || !mpi.is_ours ? status : check(mpi.Finalize(), "Finalize");
}

/* ---- Collectives ---------------------------------------------------------------------------- */

lm_status lmi_start_gathering(const void *own, void *all, int bytes)
{
    return CALL(Iallgather, own, bytes, mpi.byte, all, bytes, mpi.byte, mpi.all, &mpi.request);
}

lm_status lmi_start_summing(void *data, int count, lm_type type)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_IN_PLACE is such a cast */
    return CALL(Iallreduce, MPI_IN_PLACE, data, count, mpi.types[type], mpi.sum, mpi.all,
                &mpi.request);
}

lm_status lmi_start_sharing(void *data, int bytes, int from)
{
    return CALL(Ibcast, data, bytes, mpi.byte, from, mpi.all, &mpi.request);
}

lm_status lmi_engine_poll(bool *is_done)
{
    int flag = 0;
    const lm_status status = CALL(Test, &mpi.request, &flag, MPI_STATUS_IGNORE);
    *is_done = flag;
    return status;
}

/* ---- Notes ---------------------------------------------------------------------------------- */

lm_status lmi_send_note(const lmi_note *note, int to)
{
    MPI_Request request;
    const lm_status status = CALL(Isend, note, sizeof *note, mpi.byte, to, 0, mpi.all, &request);
    return status ? status : CALL(Request_free, &request);
}

lm_status lmi_receive_note(lmi_note *note, bool *has_come)
{
    MPI_Status sender;
    int flag = 0;
    const lm_status status = CALL(Iprobe, MPI_ANY_SOURCE, 0, mpi.all, &flag, &sender);
    if (!(*has_come = !status && flag))
        return status;
    return CALL(Recv, note, sizeof *note, mpi.byte, sender.MPI_SOURCE, 0, mpi.all,
                MPI_STATUS_IGNORE);
}

#endif
