"""What compare.py runs, and what lazymat aims for against each peer."""

from typing import NamedTuple

GPU = "lazymat GPU"
CPU_2, CPU_ALL = "lazymat 2 threads", "lazymat all cores"
EIGEN_1, EIGEN_2, EIGEN_ALL = "Eigen 1 thread", "Eigen 2 threads", "Eigen all cores"
CUDA = "CUDA C"
EAGER, JAX, CUPY = "PyTorch eager", "JAX", "CuPy"
TORCH = (EAGER, "torch.compile", "torch.compile + graph")
ARRAY_PEERS = (*TORCH, JAX, CUPY)

ARRAYS = ("chain", "sqerr", "colsum", "rowsum", "addt", "block")
GEMM_SIZES = (1001, 4001, 4096)
AUTOENCODERS = ("autoencoder_1000_b128", "autoencoder_4000_b128")
CPU_PRODUCTS = ("gemm_f32_1500", "gemm_f32_4096", "gemm_f64_1500")


class Race(NamedTuple):
    """lazymat against the fastest of some peers. The ratio is the peer's time over ours."""

    workload: str
    ours: str
    peers: tuple[str, ...]
    goal: str = ""  # none: only reported
    least_ratio: float = 0


class Bound(NamedTuple):
    """Figures of lazymat's own, none of which may pass `most`."""

    workload: str
    ours: str
    metrics: tuple[str, ...]
    unit: str
    most: float


def within(percent: int) -> tuple[str, float]:
    return f"within {percent}%", 1 / (1 + percent / 100)


def times(ratio: float) -> tuple[str, float]:
    return ("no slower" if ratio == 1 else f"{ratio:g} times"), ratio


RACES = (
    *(Race(f"{kind}_8192", GPU, ARRAY_PEERS, *within(5)) for kind in ARRAYS),
    Race("copy_8192", GPU, (CUDA, EAGER)),
    Race("chain_256", GPU, (EAGER,), *times(10)),
    Race("chain_256", GPU, ARRAY_PEERS),
    *(
        Race(f"gemm_{kind}_{n}", GPU, (CUDA,), *within(5))
        for kind in ("f32", "f64")
        for n in GEMM_SIZES
    ),
    Race("gemm_tf32_4001", GPU, (EAGER,), *times(2.5)),
    *(Race(f"gemm_tf32_{n}", GPU, (CUDA, EAGER)) for n in GEMM_SIZES),
    *(Race(name, GPU, (*TORCH, JAX), *within(10)) for name in AUTOENCODERS),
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
)

COUNTS = ("transfers", "allocations", "compiles")
BOUNDS = (
    Bound("muladd_4", CPU_2, ("microseconds",), "µs", 0.5),
    *(
        Bound("pool_100000", ours, ("value",), "times their bytes", 1.1)
        for ours in (GPU, CPU_2)
    ),
    *(Bound(name, GPU, COUNTS, ", ".join(COUNTS), 0) for name in AUTOENCODERS),
    Bound(AUTOENCODERS[0], CPU_2, COUNTS, ", ".join(COUNTS), 0),
)


def workloads_of(peer: str) -> list[str]:
    names = [race.workload for race in RACES if peer in (race.ours, *race.peers)]
    names += [bound.workload for bound in BOUNDS if bound.ours == peer]
    return list(dict.fromkeys(names))
