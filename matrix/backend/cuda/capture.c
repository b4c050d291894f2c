/* Graphs, made by capturing the tasks on a stream for each lane. */
#include <stdlib.h>

#include "matrix/backend/cuda/driver.h"
#include "matrix/base/list.h"

/* A task's kernels among the graph's nodes. A library's task has none there. */
typedef struct {
    int first, count, lane;
} captured_task;

struct lmi_gpu_graph {
    CUgraph source; /* which names the nodes */
    CUgraphExec executable;
    LMI_LIST(CUgraphNode) nodes;
    bool checks_data;
    captured_task tasks[];
};

static CUstream lanes[LMI_LANES];

static lm_status mark(CUevent *event, int lane)
{
    const lm_status status = LMI_CUDA(cuEventCreate, event, CU_EVENT_DISABLE_TIMING);
    return status ? status : LMI_CUDA(cuEventRecord, *event, lanes[lane]);
}

static lm_status follow(int lane, CUevent event)
{
    return LMI_CUDA(cuStreamWaitEvent, lanes[lane], event, 0);
}

/* ---- Capturing ------------------------------------------------------------------------------ */

static lm_status capture_kernel(void *context, const CUlaunchConfig *config, CUfunction function,
                                void **parameters)
{
    lmi_gpu_graph *graph = context;
    CUstreamCaptureStatus capturing;
    const CUgraphNode *latest;
    size_t count;
    lm_status status = LMI_CUDA(cuLaunchKernelEx, config, function, parameters, NULL);
    if (status)
        return status;
#if CUDA_VERSION >= 13000
    const CUgraphEdgeData *edges;
    status = LMI_CUDA(cuStreamGetCaptureInfo, config->hStream, &capturing, NULL, NULL, &latest,
                      &edges, &count);
#else
    status =
        LMI_CUDA(cuStreamGetCaptureInfo, config->hStream, &capturing, NULL, NULL, &latest, &count);
#endif
    if (status)
        return status;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    if (!LMI_MAKE_ROOM(graph->nodes, 1))
        return lmi_out_of_host_memory();
    graph->nodes.items[graph->nodes.count++] = count == 1 ? latest[0] : NULL;
    return LM_OK;
}

static lm_status capture_task(lmi_gpu_graph *graph, const lmi_task *task, captured_task *captured)
{
    const int first = graph->nodes.count;
    lm_status status;
    if (!lmi_launch_through(capture_kernel, graph, task, lanes[task->lane], &status))
        status = lmi_launch_task(task, lanes[task->lane]);
    *captured = (captured_task){first, graph->nodes.count - first, task->lane};
    graph->checks_data |= lmi_cuda_may_fault(task);
    return status;
}

/* done[t] marks the end of task t, and done[count] the start, from which the lanes fork. */
static lm_status capture_tasks(lmi_gpu_graph *graph, const lmi_task *tasks, int count,
                               CUevent *done)
{
    CUevent tails[LMI_LANES] = {0};
    lm_status status = mark(&done[count], 0);
    for (int t = 0; t < count && !status; t++) {
        const int lane = tasks[t].lane;
        if (lane != 0 && !tails[lane])
            status = follow(lane, done[count]);
        for (int other = 0; other < LMI_LANES && !status; other++)
            if (tasks[t].after[other] >= 0)
                status = follow(lane, done[tasks[t].after[other]]);
        if (!status && !(status = capture_task(graph, &tasks[t], &graph->tasks[t])))
            status = mark(&done[t], lane);
        tails[lane] = done[t];
    }
    for (int lane = 1; lane < LMI_LANES && !status; lane++)
        if (tails[lane])
            status = follow(0, tails[lane]);
    return status;
}

static lm_status capture(lmi_gpu_graph *graph, const lmi_task *tasks, int count, CUevent *done)
{
    lm_status status = lmi_cuda_enter();
    for (int lane = 0; lane < LMI_LANES && !status; lane++)
        if (!lanes[lane])
            status = LMI_CUDA(cuStreamCreate, &lanes[lane], CU_STREAM_NON_BLOCKING);
    /* Relaxed, since cuBLAS may load kernels as it goes, and other threads may be using CUDA. */
    if (status ||
        (status = LMI_CUDA(cuStreamBeginCapture, lanes[0], CU_STREAM_CAPTURE_MODE_RELAXED)))
        return status;
    status = capture_tasks(graph, tasks, count, done);
    const CUresult ended = lmi_cuda.call.cuStreamEndCapture(lanes[0], &graph->source);
    if (status || (status = lmi_cuda_check(ended, "cuStreamEndCapture")))
        return status;
    return LMI_CUDA(cuGraphInstantiate, &graph->executable, graph->source, 0);
}

lm_status lmi_cuda_build_graph(const lmi_task *tasks, int count, lmi_gpu_graph **graph)
{
    lmi_gpu_graph *made = calloc(1, sizeof *made + (size_t)count * sizeof *made->tasks);
    CUevent *done = calloc((size_t)count + 1, sizeof(CUevent));
    const lm_status status =
        made && done ? capture(made, tasks, count, done) : lmi_out_of_host_memory();
    for (int t = 0; done && t <= count; t++)
        if (done[t])
            lmi_cuda.call.cuEventDestroy(done[t]);
    free(done);
    if (status && made)
        lmi_cuda_free_graph(made);
    *graph = status ? NULL : made;
    return status;
}

/* ---- Patching and running ------------------------------------------------------------------- */

typedef struct {
    CUgraphExec executable;
    const CUgraphNode *next, *end;
} patcher;

static lm_status patch_kernel(void *context, const CUlaunchConfig *config, CUfunction function,
                              void **parameters)
{
    patcher *p = context;
    const CUDA_KERNEL_NODE_PARAMS kernel = {.func = function,
                                            .gridDimX = config->gridDimX,
                                            .gridDimY = config->gridDimY,
                                            .gridDimZ = config->gridDimZ,
                                            .blockDimX = config->blockDimX,
                                            .blockDimY = config->blockDimY,
                                            .blockDimZ = config->blockDimZ,
                                            .sharedMemBytes = config->sharedMemBytes,
                                            .kernelParams = parameters};
    if (p->next == p->end || !*p->next)
        return lmi_fail(LM_ERR_DEVICE, "the graph has no node for a kernel");
    return LMI_CUDA(cuGraphExecKernelNodeSetParams, p->executable, *p->next++, &kernel);
}

bool lmi_cuda_patch_graph(lmi_gpu_graph *graph, int index, lmi_task *task)
{
    const captured_task captured = graph->tasks[index];
    if (!captured.count || lmi_cuda_enter())
        return false;
    const CUgraphNode *first = graph->nodes.items + captured.first;
    patcher p = {graph->executable, first, first + captured.count};
    lm_status status;
    task->lane = captured.lane;
    return lmi_launch_through(patch_kernel, &p, task, lmi_cuda.stream, &status) && !status &&
           p.next == p.end;
}

lm_status lmi_cuda_run_graph(lmi_gpu_graph *graph)
{
    const lm_status status = lmi_cuda_enter();
    lmi_cuda.may_fault |= graph->checks_data;
    return status ? status : LMI_CUDA(cuGraphLaunch, graph->executable, lmi_cuda.stream);
}

/* The driver lets a graph that is still running finish first. */
void lmi_cuda_free_graph(lmi_gpu_graph *graph)
{
    if (graph->executable)
        lmi_cuda.call.cuGraphExecDestroy(graph->executable);
    if (graph->source)
        lmi_cuda.call.cuGraphDestroy(graph->source);
    free(graph->nodes.items);
    free(graph);
}
