#include "catalog.h"

#include "shapes/sweep.h"

#include <ctype.h>
#include <string.h>

enum { MAX_NAME = 128 };

static const workload *const tables[] = {
    array_workloads,   product_workloads,   stack_workloads,       ordering_workloads,
    indexed_workloads, dense_workloads,     autoencoder_workloads, rbm_workloads,
    cnn_workloads,     sequence_workloads,  decoding_workloads,    gp_workloads,
    pool_workloads,    temporary_workloads, linear_workloads,      stencil_workloads,
    loop_workloads,    everyday_workloads,  factor_workloads};

static const struct {
    const char *name, *summary, *members;
} groups[] = {
    {"standard", "the workloads that are compared with other libraries",
     "chain_256 chain_8192 copy_8192 sqerr_8192 colsum_8192 rowsum_8192 addt_8192 block_8192 "
     "gemm_f32_1001 gemm_f32_4001 gemm_f32_4096 gemm_tf32_1001 gemm_tf32_4001 gemm_tf32_4096 "
     "gemm_error_signed_4096 gemm_error_positive_4096 "
     "gemm_f64_1001 gemm_f64_4001 gemm_f64_4096 muladd_4 "
     "autoencoder_1000_b128 autoencoder_4000_b128 rbm_784x500_b128 "
     "lenet5_train_b128 wide_train_b128 simard_infer_b1 simard_infer_b10000 pool_100000 "
     "alloc_4096"},
    {"stacks", "products, factors and solutions of many small matrices",
     "stack_{matmul,cholesky,solve}_100000x8 stack_{matmul,cholesky,solve}_4096x64"},
    {"extended", "the stacks, a bf16 product, a large solve, and the memory of temporaries",
     "stacks gemm_bf16_4096 solve_2048 peak_program_1000 peak_sum_200"},
    {"ordering", "sorts, scans, work by index and a sparse product",
     "{sort,argsort,cumsum}_{16777216x1,16384x4096} top10_16384x4096 gather_16777216_of_1048576 "
     "histogram_16777216_in_256 sums_4000000_in_{2,200000} kmeans_sums_1000000 "
     "add_to_4096_of_50257_cols spmv_2000000_skewed"},
    {"training", "steps of Adam on a GPT and an LSTM", "gpt_train lstm_train"},
    {"training_plain", "the same as plain statements", "gpt_train_plain lstm_train_plain"},
    {"decoding", "a token of GPT-2, as plain statements", "gpt2_decode_{f32,bf16}"},
    {"npbench", "21 kernels of NPBench, as plain statements",
     "atax_18000x22000 bicg_22000x18000 gesummv_11200 k2mm_3200 covariance_4000x3200 "
     "jacobi_1d_32000_t2000 jacobi_2d_2800_t200 cavity_flow_201_t50_s20 softmax_512x524288 "
     "mandelbrot_1000_t200 floyd_warshall_850 "
     "heat_3d_120_t100 fdtd_2d_1000x1200_t150 hdiff_256_l160 gemver_10000 syr2k_1200x1000 "
     "go_fast_12500 mlp_30000x10000x1000 nbody_1000_t100 lu_700 trisolv_5000"},
    {"npbench_cpu", "the first 11 of those, at sizes for a CPU",
     "atax_4000x5000 bicg_5000x4000 gesummv_4000 k2mm_800 covariance_1400x1200 "
     "jacobi_1d_32000_t500 jacobi_2d_700_t100 cavity_flow_201_t25_s20 softmax_512x32768 "
     "mandelbrot_500_t100 floyd_warshall_400"},
    {"everyday", "products, norms, distances, factorisations and small loops, as plain statements",
     "matvec_8192 matvec_of_map_8192 gram_32x1000000 trace_ab_4096 {softmax,layernorm}_1024x65536 "
     "kmeans_{assign,sums}_1000000 kernel_matvec_32768 sqdist_8192_d256 "
     "{cholesky,solve,qr,eigh,svd}_2048 solve_one_16 cg_1024_t25 cd_step_784x500_b128 "
     "read_a_sum_784"},
    {"sweep_sizes", "maps, reductions and products from 4 x 4 to 4096 x 4096",
     "chain_4..4096 sqerr_4..4096 colsum_4..4096 rowsum_4..4096 addt_4..4096 block_8..4096 "
     "gemm_f32_4..4096 gemm_f64_4..4096"},
    {"sweep_hidden", "autoencoders of 125 to 8000 hidden units", "autoencoder_125..8000_b128"},
    {"sweep_depth", "autoencoders of 1 to 8 hidden layers", "autoencoder_1000_b128_d1..8_i784"},
    {"sweep_inputs", "autoencoders of 196 to 12544 inputs", "autoencoder_1000_b128_d1_i196..12544"},
    {"sweep_gp", "Gaussian processes of 100 to 8000 points",
     "gp_nll_grad_100 gp_nll_grad_250..8000 gp_predict_100_m100 gp_predict_250..8000_m100"},
    {"sweep_rbm", "RBMs by batch size, length of chain and precision",
     "rbm_784x500_b16..4096 rbm_784x500_b128_cd2..16 rbm_784x500_b128_tf32 rbm_784x500_b128_f64"},
    {"sweep_lenet5", "LeNet-5 on images of 32 x 32 to 128 x 128",
     "lenet5_train_b128_s32 lenet5_train_b128_s40 lenet5_train_b128_s48 lenet5_train_b128_s56 "
     "lenet5_train_b128_s64 lenet5_train_b128_s72 lenet5_train_b128_s80 lenet5_train_b128_s88 "
     "lenet5_train_b128_s96 lenet5_train_b128_s104 lenet5_train_b128_s112 lenet5_train_b128_s120 "
     "lenet5_train_b128_s128"},
    {"sweep_dense", "the products of dense layers, against BLAS followed by a map",
     "dense_{up,down,update}_{500x784,1000x784,4000x784}_b{1,32,100,128,512}{,_f64} "
     "dense_{up,down,update}_{10x84,84x120,100x1250,501x783}_b{1,32,100,512}{,_f64} "
     "dense_{up,down,update}_{1001x785_b127,4001x63_b129}{,_f64} "
     "dense_{up,down,update}_6144x12800_b{1,8,32,100,512} "
     "dense_up_{10x100,100x1250}_b10000{,_f64} "
     "dense_{up,update}_{3x3_b1000000,16x16_b100000,100000x8_b8}"},
    {"sweeps", "all of the sweeps",
     "sweep_sizes sweep_hidden sweep_depth sweep_inputs sweep_dense sweep_rbm sweep_lenet5 "
     "sweep_gp"},
};

const workload *find_workload(const char *name, int64_t numbers[MAX_NAME_NUMBERS])
{
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        for (const workload *kind = tables[t]; kind->pattern; kind++)
            if (match_name(kind->pattern, name, numbers))
                return kind;
    return find_shape_workload(name, numbers);
}

static bool for_each_member(const char *members, void (*visit)(const char *, void *), void *context)
{
    while (*members) {
        char name[MAX_NAME];
        size_t length = strcspn(members, " ");
        snprintf(name, sizeof name, "%.*s", (int)length, members);
        if (!for_each_workload(name, visit, context))
            return false;
        members += length + (members[length] == ' ');
    }
    return true;
}

static bool for_each_in_range(const char *request, const char *dots,
                              void (*visit)(const char *, void *), void *context)
{
    const char *start = dots, *rest = dots + 2;
    while (start > request && isdigit((unsigned char)start[-1]))
        start--;
    int prefix = (int)(start - request);
    int64_t first = read_number(&start), last = read_number(&rest);
    if (first == 0 || last < first || *rest == '.')
        return false;
    for (int64_t number = first; number <= last; number *= 2) {
        char name[MAX_NAME];
        snprintf(name, sizeof name, "%.*s%lld%s", prefix, request, (long long)number, rest);
        if (!for_each_workload(name, visit, context))
            return false;
    }
    return true;
}

/* a{b,c}d stands for abd and acd. */
static bool for_each_choice(const char *request, const char *brace,
                            void (*visit)(const char *, void *), void *context)
{
    const char *end = strchr(brace, '}');
    for (const char *choice = brace + 1; end && choice <= end;) {
        char name[MAX_NAME];
        const int length = (int)strcspn(choice, ",}");
        snprintf(name, sizeof name, "%.*s%.*s%s", (int)(brace - request), request, length, choice,
                 end + 1);
        if (!for_each_workload(name, visit, context))
            return false;
        choice += length + 1;
    }
    return end != NULL;
}

bool for_each_workload(const char *request, void (*visit)(const char *name, void *context),
                       void *context)
{
    if (strlen(request) >= MAX_NAME)
        return false;
    for (size_t g = 0; g < COUNT_OF(groups); g++)
        if (strcmp(request, groups[g].name) == 0)
            return for_each_member(groups[g].members, visit, context);
    const char *brace = strchr(request, '{'), *dots = strstr(request, "..");
    if (brace)
        return for_each_choice(request, brace, visit, context);
    if (dots)
        return for_each_in_range(request, dots, visit, context);
    if (for_each_shape(request, visit, context))
        return true;

    int64_t numbers[MAX_NAME_NUMBERS];
    if (!find_workload(request, numbers))
        return false;
    if (visit)
        visit(request, context);
    return true;
}

void print_catalog(FILE *stream)
{
    fputs("Workloads, with a number for each capital; matrices are N x N, f32 unless named:\n",
          stream);
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        for (const workload *kind = tables[t]; kind->pattern; kind++)
            fprintf(stream, "  %-23s %s\n", kind->pattern, kind->summary);
    fputs("\nGroups:\n", stream);
    for (size_t g = 0; g < COUNT_OF(groups); g++)
        fprintf(stream, "  %-23s %s\n", groups[g].name, groups[g].summary);
    print_shape_operations(stream);
}
