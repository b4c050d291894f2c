"""What compare.py runs, and what lazymat aims for against each peer."""

import math
from typing import NamedTuple

from results import PLAIN, TIME

GPU = "lazymat GPU"
CPU_1, CPU_2, CPU_ALL = "lazymat 1 thread", "lazymat 2 threads", "lazymat all cores"
EIGEN_1, EIGEN_2, EIGEN_ALL = "Eigen 1 thread", "Eigen 2 threads", "Eigen all cores"
CUDA, LOOP = "CUDA C", "plain loop"
BY_HAND, GPYTORCH, SKLEARN = "PyTorch by hand", "GPyTorch", "scikit-learn"
NUMPY, COMMAND, SCRIPT = "NumPy", "lazymat command", "PyTorch script"
EAGER, JAX, CUPY = "PyTorch eager", "JAX", "CuPy"
TORCH = (EAGER, "torch.compile", "torch.compile + graph")
TORCH_TRAINING = (EAGER, "PyTorch eager + graph", "torch.compile + graph")
TORCH_2, TORCH_ALL = "PyTorch 2 threads", "PyTorch all cores"
ARRAY_PEERS = (*TORCH, JAX, CUPY)

ARRAYS = ("chain", "sqerr", "colsum", "rowsum", "addt", "block")
GEMM_SIZES = (1001, 4001, 4096)
AUTOENCODERS = ("autoencoder_1000_b128", "autoencoder_4000_b128")
RBMS = ("rbm_784x500_b128", "rbm_12800x6144_b512")
LENET5, WIDE = "lenet5_train_b128", "wide_train_b128"
GPTS, LSTMS = ("gpt_train", "gpt_train_plain"), ("lstm_train", "lstm_train_plain")
DECODING = ("gpt2_decode_f32", "gpt2_decode_bf16")
SIMARDS = ("simard_infer_b1", "simard_infer_b10000")
CPU_PRODUCTS = ("gemm_f32_1500", "gemm_f32_4096", "gemm_f64_1500")
LARGE_GPS = ("gp_nll_grad_8000", "gp_nll_grad_20000")
GP_SIZES = (100, 250, 500, 1000, 2000, 4000, 8000)
SMALL_STACKS, LARGE_STACKS = (
    tuple(f"stack_{kind}_{size}" for kind in ("matmul", "cholesky", "solve"))
    for size in ("100000x8", "4096x64")
)
LONG_AND_MANY = ("16777216x1", "16384x4096")
GATHER, HISTOGRAM = "gather_16777216_of_1048576", "histogram_16777216_in_256"
SUMS, KMEANS = ("sums_4000000_in_2", "sums_4000000_in_200000"), "kmeans_sums_1000000"
ORDERING = (
    *(f"{kind}_{size}" for kind in ("sort", "cumsum") for size in LONG_AND_MANY),
    "top10_16384x4096",
    HISTOGRAM,
    "add_to_4096_of_50257_cols",
    "spmv_2000000_skewed",
)
ARGSORTS = tuple(f"argsort_{size}" for size in LONG_AND_MANY)

# Work from outside the project, as plain statements.
GRAPHED, JAX_2 = "torch.compile + graph", "JAX 2 threads"
NPBENCH = (
    *("atax_18000x22000", "bicg_22000x18000", "gesummv_11200", "k2mm_3200"),
    *("covariance_4000x3200", "jacobi_1d_32000_t2000", "jacobi_2d_2800_t200"),
    *("cavity_flow_201_t50_s20", "softmax_512x524288", "mandelbrot_1000_t200"),
    *("floyd_warshall_850", "heat_3d_120_t100", "fdtd_2d_1000x1200_t150"),
    *("hdiff_256_l160", "gemver_10000", "syr2k_1200x1000", "go_fast_12500"),
    *("mlp_30000x10000x1000", "nbody_1000_t100", "lu_700", "trisolv_5000"),
)
NPBENCH_CPU = (
    *("atax_4000x5000", "bicg_5000x4000", "gesummv_4000", "k2mm_800"),
    *("covariance_1400x1200", "jacobi_1d_32000_t500", "jacobi_2d_700_t100"),
    *("cavity_flow_201_t25_s20", "softmax_512x32768", "mandelbrot_500_t100"),
    "floyd_warshall_400",
)
SQDIST, SOLVE = "sqdist_8192_d256", "solve_2048"
# These wait for the host, so no graph can hold them.
UNGRAPHED = (
    *(f"{kind}_2048" for kind in ("cholesky", "qr", "eigh", "svd")),
    *("solve_one_16", "read_a_sum_784"),
)
EVERYDAY = (
    *("matvec_8192", "matvec_of_map_8192", "gram_32x1000000", "trace_ab_4096"),
    *("softmax_1024x65536", "layernorm_1024x65536", "kmeans_assign_1000000", KMEANS),
    *("kernel_matvec_32768", SQDIST, "cg_1024_t25", "cd_step_784x500_b128", SOLVE),
    *UNGRAPHED,
)
# Two of the everyday workloads are in other groups too, whose scripts time their peers.
OUTSIDE = tuple(name for name in NPBENCH + EVERYDAY if name not in (KMEANS, SOLVE))


class Race(NamedTuple):
    """lazymat against the fastest of some peers. The ratio is the peer's time over ours."""

    workload: str
    ours: str
    peers: tuple[str, ...]
    goal: str = ""  # none: only reported
    least_ratio: float = 0
    metric: str = TIME  # or "value", in the workload's own unit


class Bound(NamedTuple):
    """Figures of lazymat's own, none of which may pass `most`; if that is infinite, only reported."""

    workload: str
    ours: str
    metrics: tuple[str, ...]
    unit: str
    most: float


class Mean(NamedTuple):
    """The geometric mean of the ratios of some workloads' races."""

    name: str
    workloads: tuple[str, ...]
    ours: str
    least_ratio: float


def within(percent: int) -> tuple[str, float]:
    return f"within {percent}%", 1 / (1 + percent / 100)


def times(ratio: float) -> tuple[str, float]:
    return ("no slower" if ratio == 1 else f"{ratio:g} times"), ratio


def outside_race(name: str) -> Race:
    peers = (EAGER, JAX, CUPY) if name in UNGRAPHED else (EAGER, GRAPHED, JAX, CUPY)
    return Race(name, GPU, peers, *times(0.7 if name == SQDIST else 0.9))


RACES = (
    *map(outside_race, OUTSIDE),
    *(Race(name, CPU_2, (NUMPY, JAX_2)) for name in NPBENCH_CPU),
    *(Race(f"{kind}_8192", GPU, ARRAY_PEERS, *times(1)) for kind in ARRAYS),
    Race("copy_8192", GPU, (CUDA, EAGER)),
    Race("chain_256", GPU, (EAGER,), *times(10)),
    Race("chain_256", GPU, ARRAY_PEERS),
    Race("gemm_f32_1001", GPU, (CUDA,), *within(5)),
    *(Race(f"gemm_f64_{n}", GPU, (CUDA,), *within(5)) for n in GEMM_SIZES),
    *(Race(f"gemm_f32_{n}", GPU, (CUDA, EAGER), *times(1.7)) for n in GEMM_SIZES[1:]),
    Race("gemm_tf32_4001", GPU, (EAGER,), *times(2.5)),
    *(Race(f"gemm_tf32_{n}", GPU, (CUDA, EAGER)) for n in GEMM_SIZES),
    *(Race(name, GPU, (*TORCH, JAX), *times(1.5)) for name in AUTOENCODERS),
    Race("alloc_4096", GPU, (CUDA,), *times(10)),
    Race("gemm_f32_4000", GPU, (EIGEN_1,), *times(100)),
    Race("gemm_f32_4000", GPU, (EIGEN_ALL,)),
    Race("autoencoder_4000_b128", GPU, (EIGEN_1,), *times(15)),
    Race("autoencoder_4000_b128", GPU, (EIGEN_ALL,)),
    *(
        Race(f"{kind}_4096", CPU_2, (EIGEN_2,), *times(1.3 if kind == "chain" else 1))
        for kind in ARRAYS
    ),
    *(Race(name, CPU_2, (EIGEN_2,), *times(1)) for name in CPU_PRODUCTS),
    Race("muladd_4", CPU_2, (EIGEN_2,)),
    Race("gemm_f32_4000", CPU_ALL, (EIGEN_ALL,)),
    Race("autoencoder_4000_b128", CPU_ALL, (EIGEN_ALL,)),
    *(Race(name, GPU, (*TORCH, JAX), *times(1.5)) for name in RBMS),
    Race("dbn_mnist", COMMAND, (SCRIPT,), *times(5)),
    Race(RBMS[0], CPU_2, (NUMPY,), *times(1.5)),
    Race(RBMS[0], CPU_2, (EIGEN_2,), *times(1)),
    Race(LENET5, GPU, TORCH_TRAINING, *times(2)),
    Race(WIDE, GPU, TORCH_TRAINING, *times(1)),
    *(Race(name, GPU, TORCH, *times(2)) for name in SIMARDS),
    *(Race(name, GPU, (CPU_1,)) for name in SIMARDS),
    Race(LENET5, CPU_2, (TORCH_2,), *times(1)),
    Race(LENET5, CPU_ALL, (TORCH_ALL,), *times(1)),
    *(Race(name, GPU, (EAGER, GRAPHED), *times(1.5)) for name in GPTS),
    *(Race(name, GPU, TORCH_TRAINING[:2], *times(1)) for name in LSTMS),
    *(Race(name, GPU, (EAGER, GRAPHED), *times(1.2)) for name in DECODING),
    Race("gp_nll_grad_2000", GPU, (BY_HAND,), *times(1.5)),
    Race("gp_nll_grad_2000", GPU, (GPYTORCH,)),
    *(Race(name, GPU, (BY_HAND,), *times(2.2)) for name in LARGE_GPS),
    *(Race(name, GPU, (GPYTORCH,), *times(3)) for name in LARGE_GPS),
    *(Race(name, GPU, (BY_HAND,), "half the memory", 2, "value") for name in LARGE_GPS),
    Race("gp_predict_20000", GPU, (GPYTORCH,), *times(1.5)),
    Race("gp_sparse_grad_1000000_m1024", GPU, (GPYTORCH,), *times(2)),
    Race("gp_nll_grad_4000", CPU_ALL, (SKLEARN,), *times(2)),
    *(Race(f"gp_nll_grad_{n}", GPU, (CPU_ALL,)) for n in GP_SIZES),
    *(Race(f"gp_predict_{n}_m100", GPU, (CPU_ALL,)) for n in GP_SIZES),
    *(Race(name, GPU, (EAGER,), *times(2)) for name in SMALL_STACKS),
    *(Race(name, GPU, (EAGER,), *times(0.95)) for name in LARGE_STACKS),
    Race("gemm_bf16_4096", GPU, (EAGER,), *times(0.95)),
    Race(SOLVE, GPU, (EAGER,), *times(0.9)),
    *(Race(name, CPU_2, (EIGEN_1,), *times(2)) for name in SMALL_STACKS),
    *(Race(name, CPU_1, (EIGEN_1,)) for name in SMALL_STACKS + LARGE_STACKS),
    *(
        Race(name, GPU, (EAGER,), *times(0.9))
        for name in (*ORDERING, *ARGSORTS, GATHER, *SUMS)
    ),
    Race(KMEANS, GPU, (EAGER,), *times(1.5)),
    *(
        Race(name, CPU_2, (NUMPY,), *times(1))
        for name in (*ORDERING, *ARGSORTS, GATHER, *SUMS, KMEANS)
    ),
    *(Race(name, CPU_2, (LOOP,), *times(1)) for name in (GATHER, HISTOGRAM)),
    *(Race(name, CPU_2, (LOOP,)) for name in SUMS),
)

MEANS = (
    Mean("npbench", NPBENCH, GPU, 1.2),
    Mean("everyday", EVERYDAY, GPU, 1.4),
    Mean("npbench_cpu", NPBENCH_CPU, CPU_2, 1.8),
    Mean("ordering", ORDERING, GPU, 1.3),
)

COUNTS = ("transfers", "allocations", "compiles")
BOUNDS = (
    Bound("muladd_4", CPU_2, ("microseconds",), "µs", 0.5),
    *(
        Bound("pool_100000", ours, ("value",), "times their bytes", 1.1)
        for ours in (GPU, CPU_2)
    ),
    *(
        Bound(name, GPU, COUNTS, ", ".join(COUNTS), 0)
        for name in (*AUTOENCODERS, *RBMS, LENET5, WIDE, *SIMARDS, GPTS[0], LSTMS[0])
    ),
    *(
        Bound(f"gemm_error_{entries}_{n}", GPU, ("value",), "times SGEMM's", 4)
        for entries in ("signed", "positive")
        for n in GEMM_SIZES[1:]
    ),
    Bound(AUTOENCODERS[0], CPU_2, COUNTS, ", ".join(COUNTS), 0),
    Bound("gp_nll_100000", GPU, (TIME,), "µs", 12e6),
    Bound("gp_nll_100000", GPU, ("value",), "peak MB", 45000),
    Bound("gp_nll_40000", GPU, (TIME,), "µs", math.inf),
    Bound("gp_nll_40000_mb4000", GPU, (TIME,), "µs", math.inf),
    Bound("gp_nll_40000_mb4000", GPU, ("value",), "peak MB", 4000),
    *(
        Bound(name, ours, ("value",), "extra MB", math.inf)
        for name in ("peak_program_1000", "peak_sum_200")
        for ours in (GPU, CPU_2)
    ),
)


def peers_of(workload: str, ours: str) -> tuple[str, ...]:
    return next(race.peers for race in RACES if race[:2] == (workload, ours))


def workloads_of(peer: str) -> list[str]:
    names = [race.workload for race in RACES if peer in (race.ours, *race.peers)]
    names += [bound.workload for bound in BOUNDS if bound.ours == peer]
    if not peer.startswith("lazymat"):
        names = [name.removesuffix(PLAIN) for name in names]
    return list(dict.fromkeys(names))
