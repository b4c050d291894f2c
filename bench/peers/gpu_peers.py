#!/usr/bin/env python3
"""Time workloads of lazymat-bench in PyTorch, JAX or CuPy.

Prints "# name: value" lines, then CSV: workload,peer,microseconds. A failure is a row that gives
its reason. Each figure is the median of five wall-clock loops that end in a device sync, after a
warm-up, on random data already on the device. Results are checked against NumPy. float32 is true
float32, except in gemm_tf32_N. Arrays here are row-major, so each is the transpose of lazymat's;
stacks and solves are instead written as PyTorch's users write them, in its own layout.
"""

import argparse
import functools
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from timing import Array, Runner, checked_figure, failed, print_row

RATE = 0.001
CHECKED_ROWS = 8


@dataclass
class Workload:
    """function(xp, *arrays) is written once for all libraries; xp is the array module."""

    function: Callable[..., Any]
    arrays: list[Array]
    expected: list[
        Array
    ]  # the result's first rows, or each parameter's change in a first step
    tolerance: float = 1e-4
    parameters: int = 0  # if any, the first arrays, and function gives their gradients
    single_call: bool = False  # nothing to fuse, so it is not compiled
    tf32: bool = False
    bf16: bool = False  # NumPy lacks the type, so the arrays hold its values as float32


Variants = Iterator[tuple[str, Callable[[], Runner]]]


@functools.lru_cache(maxsize=2)
def normal(seed: int, rows: int, cols: int, dtype: Any = "float32") -> Array:
    return np.random.default_rng(seed).standard_normal((rows, cols), dtype=dtype)


def first_rows(array: Array) -> Array:
    return array[:CHECKED_ROWS] if array.ndim >= 2 else array


def chain(xp: Any, a: Array, b: Array) -> Array:
    return xp.tanh(0.5 * a + b) * xp.exp(-xp.abs(a)) + b * b


def array_workload(kind: str, n: int) -> Workload:
    a, b = normal(1, n, n), normal(2, n, n)
    side = min(n * 125 // 128, n - 7)

    def blocks(a: Array, b: Array) -> tuple[Array, Array]:
        return a[3 : 3 + side, 5 : 5 + side], b[7 : 7 + side, 1 : 1 + side]

    def block(xp: Any, a: Array, b: Array) -> Array:
        left, right = blocks(a, b)
        return left + right

    def whole(function: Callable[..., Array], *arrays: Array) -> Workload:
        return Workload(function, list(arrays), [function(np, *arrays)])

    match kind:
        case "chain":
            return Workload(chain, [a, b], [chain(np, first_rows(a), first_rows(b))])
        case "copy":
            return Workload(
                lambda xp, a, b: b.copy_(a), [a, b], [first_rows(a)], single_call=True
            )
        case "addt":
            return Workload(
                lambda xp, a, b: a + b.T, [a, b], [first_rows(a) + first_rows(b.T)]
            )
        case "block":
            return Workload(block, [a, b], [sum(map(first_rows, blocks(a, b)))])
        case "sqerr":
            return whole(lambda xp, a, b: xp.sum(xp.square(a - b)), a, b)
        case "colsum":  # along the contiguous axis
            return whole(lambda xp, a: xp.sum(a, 1), a)
        case _:
            return whole(lambda xp, a: xp.sum(a, 0), a)


def gemm_workload(precision: str, n: int) -> Workload:
    dtype = "float64" if precision == "f64" else "float32"
    a, b = normal(1, n, n, dtype), normal(2, n, n, dtype)
    if precision == "bf16":
        a, b = ((x.view("uint32") >> 16 << 16).view("float32") for x in (a, b))
    return Workload(
        lambda xp, a, b: a @ b,
        [a, b],
        [first_rows(a) @ b],
        tolerance={"f32": 2e-5, "tf32": 2e-3, "bf16": 5e-3, "f64": 1e-12}[precision],
        single_call=True,
        tf32=precision == "tf32",
        bf16=precision == "bf16",
    )


def solve(xp: Any, k: Array, b: Array) -> Array:
    return xp.linalg.solve(k, b)


def solve_workload(n: int) -> Workload:
    b = normal(1, n, n)
    k = b.T @ b + np.eye(n, dtype="float32")
    exact = solve(np, k.astype("float64"), b.astype("float64"))
    # The error grows with the condition of k, which is about 4 n.
    return Workload(
        solve, [k, b], [first_rows(exact)], tolerance=2e-6 * n, single_call=True
    )


def stack_workload(kind: str, count: int, n: int) -> Workload:
    a = normal(1, count * n, n).reshape(count, n, n)
    k = a @ a.transpose(0, 2, 1) + n * np.eye(n, dtype="float32")

    def layerwise(function: Callable[..., Array], *stacks: Array) -> Workload:
        exact = function(np, *(first_rows(x).astype("float64") for x in stacks))
        return Workload(function, list(stacks), [exact], 2e-5, single_call=True)

    match kind:
        case "matmul":
            return layerwise(lambda xp, a, k: a @ k, a, k)
        case "cholesky":
            return layerwise(lambda xp, k: xp.linalg.cholesky(k), k)
        case _:
            return layerwise(solve, k, normal(2, count, n).reshape(count, n, 1))


def autoencoder_gradients(
    xp: Any, w1: Array, b1: Array, w2: Array, b2: Array, x: Array
) -> tuple[Array, ...]:
    h = xp.tanh(x @ w1 + b1)
    e = (h @ w2 + b2 - x) / x.shape[0]
    d = (e @ w2.T) * (1 - h * h)
    return x.T @ d, d.sum(0), h.T @ e, e.sum(0)


def autoencoder_workload(hidden: int, batch: int) -> Workload:
    arrays = [
        0.01 * normal(1, 784, hidden),
        np.zeros(hidden, "float32"),
        0.01 * normal(2, hidden, 784),
        np.zeros(784, "float32"),
        np.random.default_rng(3).random((batch, 784), dtype="float32"),
    ]
    changes = [-RATE * gradient for gradient in autoencoder_gradients(np, *arrays)]
    return Workload(
        autoencoder_gradients, arrays, changes, tolerance=1e-3, parameters=4
    )


def workload_named(name: str) -> Workload:
    if found := re.fullmatch(
        r"(chain|copy|sqerr|colsum|rowsum|addt|block)_(\d+)", name
    ):
        return array_workload(found[1], int(found[2]))
    if found := re.fullmatch(r"gemm_(f32|tf32|bf16|f64)_(\d+)", name):
        return gemm_workload(found[1], int(found[2]))
    if found := re.fullmatch(r"solve_(\d+)", name):
        return solve_workload(int(found[1]))
    if found := re.fullmatch(r"stack_(matmul|cholesky|solve)_(\d+)x(\d+)", name):
        return stack_workload(found[1], int(found[2]), int(found[3]))
    if found := re.fullmatch(r"autoencoder_(\d+)_b(\d+)", name):
        return autoencoder_workload(int(found[1]), int(found[2]))
    raise ValueError("no such workload")


class Torch:
    # No torch.set_default_device: it would put a Python hook in front of every eager call.
    def __init__(self, gpu: bool) -> None:
        self.torch: Any = importlib.import_module("torch")
        self.device = "cuda" if gpu else "cpu"
        self.sync: Callable[[], object] = (
            self.torch.cuda.synchronize if gpu else lambda: None
        )
        self.sync()
        self.version = f"PyTorch: {self.torch.__version__}"

    def graphed(
        self, step: Callable[[], Array], warm_up: int = 3
    ) -> tuple[Callable[[], object], Array]:
        """A replay of the step as a CUDA graph, and the tensor that it writes."""
        cuda = self.torch.cuda
        side = cuda.Stream()
        side.wait_stream(cuda.current_stream())
        with cuda.stream(side):
            for _ in range(warm_up):
                step()
        cuda.current_stream().wait_stream(side)
        graph = cuda.CUDAGraph()
        with cuda.graph(graph):
            output = step()
        return graph.replay, output

    def variants(self, work: Workload) -> Variants:
        torch = self.torch
        torch.backends.cuda.matmul.allow_tf32 = work.tf32
        tensors = [torch.tensor(array, device=self.device) for array in work.arrays]
        if work.bf16:
            tensors = [tensor.bfloat16() for tensor in tensors]
        formula, count = work.function, work.parameters

        def evaluate(*tensors: Array) -> Array:
            return formula(torch, *tensors)

        def train(*tensors: Array) -> None:
            for value, gradient in zip(tensors[:count], formula(torch, *tensors)):
                value.sub_(RATE * gradient)

        def runner(function: Callable[..., Array], graph: bool = False) -> Runner:
            step: Callable[[], Array] = functools.partial(function, *tensors)
            output = None
            if graph:
                step, output = self.graphed(step)

            def result() -> list[Array]:
                first = work.arrays[:count]
                for tensor, array in zip(tensors, first):
                    tensor.copy_(torch.from_numpy(array))
                returned = step()
                if count:
                    return [new.cpu().numpy() - old for new, old in zip(tensors, first)]
                rows = first_rows(output if graph else returned).cpu()
                return [(rows.float() if work.bf16 else rows).numpy()]

            return Runner(step, self.sync, result)

        eager = train if count else evaluate
        yield "PyTorch eager", lambda: runner(eager)
        if not work.single_call:
            # Forget other workloads, whose guards would be tried on each call.
            torch.compiler.reset()
            compiled = torch.compile(eager, dynamic=False)
            yield "torch.compile", lambda: runner(compiled)
            if self.device == "cuda":
                yield "torch.compile + graph", lambda: runner(compiled, graph=True)


class Jax:
    def __init__(self, gpu: bool) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        os.environ.setdefault("XLA_PYTHON_CLIENT_ALLOCATOR", "default")
        self.jax: Any = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.device = self.jax.devices("gpu" if gpu else "cpu")[
            0
        ]  # raises if there is none
        self.version = f"JAX: {self.jax.__version__}"

    def runner(self, work: Workload) -> Runner:
        jax, count = self.jax, work.parameters
        xp = importlib.import_module("jax.numpy")

        def upload(arrays: Sequence[Array]) -> tuple[Array, ...]:
            return tuple(jax.device_put(array.copy(), self.device) for array in arrays)

        def advance(state: tuple[Array, ...], *data: Array) -> Any:
            value = work.function(xp, *state, *data)
            return tuple(p - RATE * g for p, g in zip(state, value)) if count else value

        jitted = jax.jit(advance, donate_argnums=0)
        state, data = upload(work.arrays[:count]), upload(work.arrays[count:])
        last: Any = None

        def step() -> None:
            nonlocal state, last
            last = jitted(state, *data)
            if count:
                state = last

        def result() -> list[Array]:
            nonlocal state
            state = upload(work.arrays[:count])
            step()
            if count:
                return [np.asarray(new) - old for new, old in zip(state, work.arrays)]
            return [np.asarray(first_rows(last))]

        return Runner(step, lambda: jax.block_until_ready(last), result)

    def variants(self, work: Workload) -> Variants:
        if not work.single_call:
            yield "JAX", lambda: self.runner(work)


class Cupy:
    def __init__(self, gpu: bool) -> None:
        if not gpu:
            raise ValueError("CuPy runs only on a GPU")
        self.cupy: Any = importlib.import_module("cupy")
        self.version = f"CuPy: {self.cupy.__version__}"

    def runner(self, work: Workload) -> Runner:
        cupy = self.cupy
        step = functools.partial(work.function, cupy, *map(cupy.asarray, work.arrays))
        sync = cupy.cuda.runtime.deviceSynchronize
        return Runner(step, sync, lambda: [cupy.asnumpy(first_rows(step()))])

    def variants(self, work: Workload) -> Variants:
        if not work.single_call and not work.parameters:
            yield "CuPy", lambda: self.runner(work)


LIBRARIES: dict[str, tuple[str, Callable[[bool], Torch | Jax | Cupy]]] = {
    "torch": ("PyTorch eager", Torch),
    "jax": ("JAX", Jax),
    "cupy": ("CuPy", Cupy),
}


def check(runner: Runner, work: Workload) -> None:
    for got, wanted in zip(runner.result(), work.expected, strict=True):
        error = np.linalg.norm(np.ravel(got - wanted)) / np.linalg.norm(
            np.ravel(wanted)
        )
        if not error <= work.tolerance:
            raise ValueError(f"wrong result: relative error {error:.2g} against NumPy")


def rows_of(
    library: Torch | Jax | Cupy, label: str, name: str
) -> Iterator[tuple[str, str]]:
    """(peer, microseconds) for each variant. Any error of a library costs only its own row."""
    try:
        work = workload_named(name)
        for peer, make_runner in library.variants(work):
            yield peer, checked_figure(make_runner, lambda runner: check(runner, work))
    except Exception as error:  # noqa: BLE001
        yield label, failed(error)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("workloads", nargs="+", metavar="WORKLOAD")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="gpu")
    options = parser.parse_args()
    label, open_library = LIBRARIES[options.library]
    try:
        library = open_library(options.device == "gpu")
    except Exception as error:  # noqa: BLE001
        print(f"{options.library}: {failed(error)}", file=sys.stderr)
        return 1

    print(f"# {library.version}\nworkload,peer,microseconds")
    status = 0
    for name in options.workloads:
        for peer, figure in rows_of(library, label, name):
            status |= print_row(name, peer, figure)
    return status


if __name__ == "__main__":
    sys.exit(main())
