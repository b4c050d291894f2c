#include "matrix/backend/cuda/compiler.h"

#include <cuda.h>
#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "matrix/backend/cuda/library.h"
#include "matrix/base/error.h"

#define FUNCTIONS(X)             \
    X(nvrtcVersion)              \
    X(nvrtcGetErrorString)       \
    X(nvrtcGetNumSupportedArchs) \
    X(nvrtcGetSupportedArchs)    \
    X(nvrtcCreateProgram)        \
    X(nvrtcDestroyProgram)       \
    X(nvrtcCompileProgram)       \
    X(nvrtcGetProgramLogSize)    \
    X(nvrtcGetProgramLog)        \
    X(nvrtcGetCUBINSize)         \
    X(nvrtcGetCUBIN)             \
    X(nvrtcGetPTXSize)           \
    X(nvrtcGetPTX)

static struct {
    FUNCTIONS(LMI_FUNCTION_POINTER)
} nvrtc;

enum { MOST_ARCHITECTURES = 256, MOST_FILES = 64 };

/* The kernels take arguments as __grid_constant__, which older GPUs cannot. */
enum { OLDEST_CAPABILITY = 70 };

static char architecture[32];
static bool makes_ptx;

/* Without contraction, a * b + c rounds as it does on the CPU, however a statement is fused. The
 * last two come with CUDA 12.4 and 12.9. One spares each compile the declarations of textures and
 * of the runtime, and the other keeps NVRTC from storing a second copy of each kernel. */
static const char *const options[] = {architecture, "--std=c++17", "--fmad=false",
                                      "-w",         "--minimal",   "--no-cache"};
static int option_count;

/* It comes with CUDA 12.8. */
static nvrtcResult (*set_flow_callback)(nvrtcProgram, int (*)(void *, void *), void *);
static atomic_bool is_cancelled;

void lmi_cancel_compiles(bool cancels) { is_cancelled = cancels; }

static int should_cancel(void *payload, void *reserved)
{
    (void)payload, (void)reserved;
    return is_cancelled;
}

/* All that decides the code, other than the source and what that includes. */
static char identity[160];

/* NVRTC opens this by its name alone, and would not find it outside the loader's path. */
static void open_builtins(const char *nvrtc_path, int major, int minor)
{
    char path[PATH_MAX];
    const char *slash = strrchr(nvrtc_path, '/');
    snprintf(path, sizeof path, "%.*slibnvrtc-builtins.so.%d.%d",
             slash ? (int)(slash + 1 - nvrtc_path) : 0, nvrtc_path, major, minor);
    dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

/* NVRTC does not tell its patch level, so its file's size and date stand for that. */
static lm_status describe_compiler(void)
{
    int major = 0, minor = 0;
    uint64_t hash = LMI_HASH_START;
    void *function;
    Dl_info library;
    struct stat file;
    memcpy(&function, &nvrtc.nvrtcVersion, sizeof function);
    if (nvrtc.nvrtcVersion(&major, &minor) || !dladdr(function, &library) ||
        stat(library.dli_fname, &file) != 0)
        return lmi_fail(LM_ERR_DEVICE, "NVRTC does not say which version it is");
    open_builtins(library.dli_fname, major, minor);
    const int version = 100 * major + minor;
    option_count = (int)(sizeof options / sizeof *options) - (version < 1204) - (version < 1209);
    if (version >= 1208)
        lmi_open_library("nvrtc", major, &(const char *){"nvrtcSetFlowCallback"},
                         &set_flow_callback, sizeof set_flow_callback);
    for (int o = 0; o < option_count; o++)
        hash = lmi_hash(hash, options[o], strlen(options[o]) + 1);
    snprintf(identity, sizeof identity,
             "NVRTC %d.%d of %jd bytes from %jd, %s, options %016" PRIx64, major, minor,
             (intmax_t)file.st_size, (intmax_t)file.st_mtime, architecture, hash);
    return LM_OK;
}

static lm_status aim_at(int capability, bool wants_ptx)
{
    static const char *const names[] = {FUNCTIONS(LMI_FUNCTION_NAME)};
    int count = 0, known[MOST_ARCHITECTURES], best = 0;
    if (capability < OLDEST_CAPABILITY)
        return lmi_fail(LM_ERR_DEVICE, "compute capability %d.%d is too old: lazymat needs %d.%d",
                        capability / 10, capability % 10, OLDEST_CAPABILITY / 10,
                        OLDEST_CAPABILITY % 10);
    const lm_status status =
        lmi_open_library("nvrtc", CUDA_VERSION / 1000, names, &nvrtc, sizeof nvrtc);
    if (status)
        return status;
    if (nvrtc.nvrtcGetNumSupportedArchs(&count) || count > MOST_ARCHITECTURES ||
        nvrtc.nvrtcGetSupportedArchs(known))
        return lmi_fail(LM_ERR_DEVICE, "NVRTC does not say which GPUs it knows");
    for (int a = 0; a < count; a++)
        if (known[a] <= capability && known[a] > best)
            best = known[a];
    if (!best)
        return lmi_fail(LM_ERR_DEVICE, "compute capability %d.%d is too old for CUDA %d",
                        capability / 10, capability % 10, CUDA_VERSION / 1000);
    makes_ptx = wants_ptx || best != capability; /* the GPU may be newer than NVRTC */
    snprintf(architecture, sizeof architecture, "-arch=%s_%d%s", makes_ptx ? "compute" : "sm", best,
             capability == 90 && !makes_ptx ? "a" : ""); /* which has the warpgroup instructions */
    return describe_compiler();
}

lm_status lmi_compiler_open(int capability) { return aim_at(capability, false); }
lm_status lmi_compiler_open_for_ptx(int capability) { return aim_at(capability, true); }

static lm_status fail_with_log(nvrtcProgram program, nvrtcResult result)
{
    size_t size = 0;
    char *log =
        program && !nvrtc.nvrtcGetProgramLogSize(program, &size) ? calloc(1, size + 1) : NULL;
    if (log)
        nvrtc.nvrtcGetProgramLog(program, log);
    lmi_record("a kernel did not compile: %s: %s", nvrtc.nvrtcGetErrorString(result),
               log ? log : "");
    free(log);
    return result == NVRTC_ERROR_OUT_OF_MEMORY ? LM_ERR_MEMORY : LM_ERR_COMPILE;
}

static nvrtcResult copy_code(nvrtcProgram program, char **code, size_t *size)
{
    nvrtcResult result =
        (makes_ptx ? nvrtc.nvrtcGetPTXSize : nvrtc.nvrtcGetCUBINSize)(program, size);
    if (result)
        return result;
    if (!(*code = malloc(*size)))
        return NVRTC_ERROR_OUT_OF_MEMORY;
    if ((result = (makes_ptx ? nvrtc.nvrtcGetPTX : nvrtc.nvrtcGetCUBIN)(program, *code))) {
        free(*code);
        *code = NULL;
    }
    return result;
}

/* The embedded files that a source reaches. NVRTC gets no others, so their hash covers all. */
typedef struct {
    const char *names[MOST_FILES], *texts[MOST_FILES];
    int count;
    uint64_t hash;
} included;

static void add_includes(included *files, const char *text)
{
    static const char directive[] = "#include \"";
    for (const char *at = text; (at = strstr(at, directive));) {
        at += sizeof directive - 1;
        for (int f = 0; f < lmi_kernel_file_count && files->count < MOST_FILES; f++) {
            const char *name = lmi_kernel_file_names[f], *inner = lmi_kernel_file_texts[f];
            bool is_new = strncmp(at, name, strlen(name)) == 0 && at[strlen(name)] == '"';
            for (int seen = 0; seen < files->count; seen++)
                is_new &= files->names[seen] != name;
            if (!is_new)
                continue;
            files->names[files->count] = name;
            files->texts[files->count++] = inner;
            files->hash = lmi_hash(files->hash, inner, strlen(inner) + 1);
            add_includes(files, inner);
        }
    }
}

static lm_status run_nvrtc(const char *source, const included *files, char **code, size_t *size)
{
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtc.nvrtcCreateProgram(&program, source, "lazymat.cu", files->count,
                                                  files->texts, files->names);
    if (!result && set_flow_callback)
        result = set_flow_callback(program, should_cancel, NULL);
    if (!result && !(result = nvrtc.nvrtcCompileProgram(program, option_count, options)))
        result = copy_code(program, code, size);
    const lm_status status = result ? fail_with_log(program, result) : LM_OK;
    if (program)
        nvrtc.nvrtcDestroyProgram(&program);
    return status;
}

bool lmi_start_compiler(void)
{
    static const int taken[] = {SIGINT, SIGTERM, SIGXFSZ};
    struct sigaction before[sizeof taken / sizeof *taken];
    char *code = NULL;
    size_t size;
    for (size_t s = 0; s < sizeof taken / sizeof *taken; s++)
        sigaction(taken[s], NULL, &before[s]);
    const lm_status status = run_nvrtc("", &(included){.count = 0}, &code, &size);
    for (size_t s = 0; s < sizeof taken / sizeof *taken; s++)
        sigaction(taken[s], &before[s], NULL);
    free(code);
    return !status;
}

/* To be freed; NULL if there is no memory. */
static char *key_of(const char *source, included *files)
{
    char *key;
    *files = (included){.hash = LMI_HASH_START};
    add_includes(files, source);
    return asprintf(&key, "%s, files %016" PRIx64 "\n%s", identity, files->hash, source) < 0 ? NULL
                                                                                             : key;
}

char *lmi_recall_code(const char *source, size_t *size)
{
    included files;
    char *key = key_of(source, &files), *code = key ? lmi_cache_read(key, size) : NULL;
    free(key);
    return code;
}

lm_status lmi_compile(const char *source, char **code, size_t *size)
{
    lm_status status = LM_OK;
    included files;
    char *key = key_of(source, &files);
    if (!key)
        return lmi_out_of_host_memory();
    if (!(*code = lmi_cache_read(key, size)) && !(status = run_nvrtc(source, &files, code, size)))
        lmi_cache_write(key, *code, *size);
    free(key);
    return status;
}
