"""The programs that compare.py runs, and how their output becomes records."""

import csv
import importlib.util
import itertools
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import goals
from results import TIME, Record

CORES = len(os.sched_getaffinity(0))
CNNS = "lenet5|wide|simard"
SEQUENCES = "gpt_train|lstm_train|gpt2_decode"
ORDERING = "sort|argsort|top|cumsum|gather|histogram|sums|kmeans_sums|add_to|spmv"
OUTSIDE = "|".join(f"{name}$" for name in goals.OUTSIDE + goals.NPBENCH_CPU)
LAZYMAT_METRICS = ("value", "unit", "percent_of_limit", *goals.COUNTS)
LAZYMAT_FACTS = {
    "version": "lazymat",
    "cuda": "CUDA",
    "cpu_kernels": "CPU kernels",
    "blas": "BLAS",
    "blas_core": "BLAS core",
    "blas_threading": "BLAS threading",
}


class Side(NamedTuple):
    peer: str  # its name in the tables, or that of its first variant
    command: tuple[str, ...]  # the workloads follow
    threads: int = CORES
    gpu: bool = False
    module: str = ""  # the Python package that it needs
    takes: str = ""  # a regular expression for the start of its workloads' names
    data: Path = Path()  # the folder that it reads
    processes: int = 0  # that share its workloads, if they wait for their turn

    @property
    def ours(self) -> bool:
        return self.peer in (
            goals.GPU,
            goals.CPU_1,
            goals.CPU_2,
            goals.CPU_ALL,
            goals.COMMAND,
        )

    @property
    def workloads(self) -> list[str]:
        return [w for w in goals.workloads_of(self.peer) if re.match(self.takes, w)]


def peer_script(name: str) -> tuple[str, ...]:
    return sys.executable, "-B", str(Path(__file__).resolve().parent / "peers" / name)


def all_sides(build: Path, mnist: Path) -> dict[str, Side]:
    lazymat = (str(build / "bench/lazymat-bench"), "--csv", "--device")
    eigen = (str(build / "bench/peer-eigen"),)
    script, gp, rbm, cnn, ordering, sequence, outside = (
        peer_script(f"{kind}_peers.py")
        for kind in ("gpu", "gp", "rbm", "cnn", "ordering", "sequence", "outside")
    )
    dbn = (*peer_script("dbn_race.py"), str(mnist))

    def outside_side(peer: str, library: str, processes: int) -> Side:
        module = library.removesuffix("-compiled")
        command = (*outside, library)
        return Side(
            peer, command, gpu=True, module=module, takes=OUTSIDE, processes=processes
        )

    def outside_cpu_side(peer: str, library: str) -> Side:
        command = (*outside, library, "--cpu", peer)
        return Side(peer, command, threads=2, module=library, takes=OUTSIDE)

    return {
        "lazymat-gpu": Side(goals.GPU, (*lazymat, "gpu"), gpu=True),
        "cublas": Side(goals.CUDA, (str(build / "bench/peer-cublas"),), gpu=True),
        "torch": Side(
            goals.EAGER,
            (*script, "torch"),
            gpu=True,
            module="torch",
            takes=f"(?!rbm|{CNNS}|{SEQUENCES}|{ORDERING}|{OUTSIDE})",
            processes=1,
        ),
        "jax": Side(
            goals.JAX,
            (*script, "jax"),
            gpu=True,
            module="jax",
            takes=f"(?!rbm|{OUTSIDE})",
        ),
        "cupy": Side(
            goals.CUPY,
            (*script, "cupy"),
            gpu=True,
            module="cupy",
            takes=f"(?!{OUTSIDE})",
        ),
        "outside-torch": outside_side(goals.EAGER, "torch", 1),
        "outside-compiled": outside_side(goals.GRAPHED, "torch-compiled", 6),
        "outside-jax": outside_side(goals.JAX, "jax", 3),
        "outside-cupy": outside_side(goals.CUPY, "cupy", 2),
        "outside-numpy": outside_cpu_side(goals.NUMPY, "numpy"),
        "outside-jax-2": outside_cpu_side(goals.JAX_2, "jax"),
        "rbm-torch": Side(
            goals.EAGER, (*rbm, "torch"), gpu=True, module="torch", takes="rbm"
        ),
        "rbm-jax": Side(goals.JAX, (*rbm, "jax"), gpu=True, module="jax", takes="rbm"),
        "rbm-numpy": Side(
            goals.NUMPY, (*rbm, "numpy"), threads=2, module="numpy", takes="rbm"
        ),
        "ordering-torch": Side(
            goals.EAGER,
            (*ordering, "torch"),
            gpu=True,
            module="torch",
            takes=ORDERING,
            processes=1,
        ),
        "ordering-numpy": Side(
            goals.NUMPY, (*ordering, "numpy"), threads=2, module="scipy", takes=ORDERING
        ),
        "loops": Side(goals.LOOP, (str(build / "bench/peer-loops"),), threads=1),
        "dbn-lazymat": Side(
            goals.COMMAND, (*dbn, str(build / "cli/lazymat")), gpu=True, data=mnist
        ),
        "dbn-torch": Side(
            goals.SCRIPT, (*dbn, "torch"), gpu=True, module="torch", data=mnist
        ),
        "cnn-torch": Side(goals.EAGER, cnn, gpu=True, module="torch", takes=CNNS),
        "cnn-torch-2": Side(
            goals.TORCH_2, (*cnn, "--cpu", goals.TORCH_2), threads=2, module="torch"
        ),
        "cnn-torch-all": Side(
            goals.TORCH_ALL, (*cnn, "--cpu", goals.TORCH_ALL), module="torch"
        ),
        "sequence-torch": Side(
            goals.EAGER,
            sequence,
            gpu=True,
            module="torch",
            takes=SEQUENCES,
            processes=4,
        ),
        "gp-torch": Side(goals.BY_HAND, (*gp, "torch"), gpu=True, module="torch"),
        "gpytorch": Side(
            goals.GPYTORCH, (*gp, "gpytorch"), gpu=True, module="gpytorch"
        ),
        "sklearn": Side(goals.SKLEARN, (*gp, "sklearn"), module="sklearn"),
        "lazymat-1": Side(goals.CPU_1, (*lazymat, "cpu", "--no-limits"), threads=1),
        "lazymat-2": Side(goals.CPU_2, (*lazymat, "cpu", "--no-limits"), threads=2),
        "lazymat-all": Side(goals.CPU_ALL, (*lazymat, "cpu", "--no-limits")),
        "eigen-1": Side(goals.EIGEN_1, eigen, threads=1),
        "eigen-2": Side(goals.EIGEN_2, eigen, threads=2),
        "eigen-all": Side(goals.EIGEN_ALL, eigen),
    }


def why_absent(side: Side) -> str:
    if side.gpu and not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()):
        return "there is no NVIDIA GPU"
    if side.module and not importlib.util.find_spec(side.module):
        return f"{sys.executable} has no {side.module}"
    if not side.data.is_dir():
        return f"there is no folder {side.data} (see --mnist)"
    if not Path(side.command[0]).exists():
        return f"{side.command[0]} is not built (make{'' if side.ours else ' bench-peers'})"
    return ""


def output_of(*command: str) -> str:
    """What a program prints, or nothing if it cannot run."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=60, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""


def named_values(text: str) -> dict[str, str]:
    pairs = (line.partition(":") for line in text.splitlines())
    return {name.strip(): value.strip() for name, _, value in pairs}


def machine_facts(build: Path) -> Iterator[Record]:
    cpu = named_values(Path("/proc/cpuinfo").read_text()).get(
        "model name", platform.machine()
    )
    card = output_of(
        "nvidia-smi", "-i", "0", "--query-gpu=name,driver_version", "--format=csv"
    )
    info = named_values(output_of(str(build / "bench/lazymat-bench"), "--info"))
    facts = dict(zip(("GPU", "driver"), card.rpartition("\n")[2].split(", ")))
    if not card and info.get("device") == "gpu":
        facts["GPU"] = info["gpu"]
    facts["CPU"] = f"{cpu}, {CORES} cores"
    facts |= {title: info.get(name, "") for name, title in LAZYMAT_FACTS.items()}
    return (Record("", "", name, value) for name, value in facts.items() if value)


def parse(
    side: Side, lines: Iterable[str], workloads: Sequence[str]
) -> Iterator[Record]:
    header: list[str] = []
    for line in lines:
        fields = next(csv.reader([line]))
        if line.startswith("# "):
            yield from (
                Record("", "", *fact) for fact in named_values(line[2:]).items()
            )
        elif line.startswith("workload,"):
            header = fields
        elif fields and fields[0] in workloads and len(fields) == len(header):
            row = dict(zip(header, fields))
            peer = row["peer"] if side.module else side.peer
            yield Record(fields[0], peer, TIME, row[TIME])
            yield from (
                Record(fields[0], peer, m, row[m])
                for m in LAZYMAT_METRICS
                if row.get(m)
            )


class Run:
    """One process of a side. A workload that gets no row has failed, and stderr says why."""

    def __init__(
        self, side: Side, workloads: Sequence[str], timeout: float, **settings: str
    ) -> None:
        self.side, self.workloads, self.timeout = side, workloads, timeout
        self.early_lines: list[str] = []
        self.ending = ""
        self.errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        threads = dict.fromkeys(
            ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(side.threads)
        )
        self.process: subprocess.Popen[str] | None = None
        try:
            self.process = subprocess.Popen(
                [*side.command, *workloads],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.errors,
                env=os.environ | threads | settings,
                text=True,
            )
        except OSError as error:
            self.ending = str(error)

    def lines_until(self, last: str) -> Iterator[str]:
        if not (process := self.process) or not process.stdout:
            return

        def stop() -> None:
            self.ending = f"stopped after {self.timeout:g} s"
            process.kill()

        timer = threading.Timer(self.timeout, stop)
        timer.daemon = True
        timer.start()
        yield from itertools.takewhile(last.__ne__, process.stdout)
        timer.cancel()

    def await_ready(self) -> None:
        self.early_lines += self.lines_until("ready\n")

    def records(self) -> Iterator[Record]:
        """As they come."""
        unanswered = dict.fromkeys(self.workloads)
        if self.process and self.process.stdin:
            with self.process:
                self.process.stdin.close()
                lines = itertools.chain(self.early_lines, self.lines_until(""))
                for record in parse(self.side, lines, self.workloads):
                    unanswered.pop(record.workload, None)
                    yield record
        with self.errors:
            self.errors.seek(0)
            complaints = self.errors.read().strip().splitlines()
        sys.stderr.writelines(f"  {line}\n" for line in complaints[-20:])
        for name in unanswered:
            why = self.why_no_row(name, complaints)
            yield Record(name, self.side.peer, TIME, f"failed: {why}")

    def why_no_row(self, name: str, complaints: list[str]) -> str:
        for line in complaints:
            if f" {name}: " in line:
                return line.partition(f" {name}: ")[2]
        if self.ending or not self.process:
            return self.ending
        if (status := self.process.returncode) < 0:
            return f"killed by signal {-status}"
        return complaints[-1] if complaints else f"no result; exit status {status}"


def shares(workloads: Sequence[str], count: int) -> list[Sequence[str]]:
    return [workloads[k::count] for k in range(min(count, len(workloads)))]


def runs_in_turn(plan: list[tuple[Side, list[str]]], timeout: float) -> Iterator[Run]:
    """Compiling takes longer than timing, so sides with `processes` do it all at once, while
    lazymat fills its own cache. Nothing is timed until they have all finished."""
    waiting = [
        Run(side, share, timeout, LAZYMAT_BENCH_WAIT="1")
        for side, workloads in plan
        for share in shares(workloads, min(side.processes, CORES // 2 or 1))
    ]
    rehearsals = [
        Run(side._replace(threads=2), share, timeout, LAZYMAT_BENCH_MS="0.001")
        for side, workloads in plan
        if side.peer == goals.GPU and waiting
        for share in shares([w for w in workloads if w in goals.OUTSIDE], 2)
    ]
    for run in rehearsals:
        list(run.records())
    for run in waiting:
        run.await_ready()
    yield from waiting
    yield from (Run(side, names, timeout) for side, names in plan if not side.processes)
