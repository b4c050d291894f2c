#!/usr/bin/env python3
"""Time the RBM workloads of lazymat-bench in PyTorch, JAX or NumPy.

The output and the timing are those of gpu_peers.py. After it is timed, each step is checked against
plain NumPy, from weights so large that no random draw matters.
"""

import argparse
import functools
import importlib
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gpu_peers import Torch, normal
from timing import Array, Runner, checked_figure, print_row

RATE, MOMENTUM, L2, DENSITY = 0.05, 0.9, 2e-4, 0.2
CHECK_WEIGHT, CHECK_BIAS = 64, 32

Function = Callable[[Array], Array]


def cd1(sigmoid: Function, sample: Function, *state: Array) -> tuple[Array, ...]:
    """The next increments of the weights and the two biases."""
    w, a, b, dw, da, db, v = state
    rate = RATE / v.shape[0]
    h = sigmoid(v @ w + b)
    v1 = sigmoid(sample(h) @ w.T + a)
    h1 = sigmoid(v1 @ w + b)
    return (
        MOMENTUM * dw + rate * (v.T @ h - v1.T @ h1) - RATE * L2 * w,
        MOMENTUM * da + rate * (v - v1).sum(0),
        MOMENTUM * db + rate * (h - h1).sum(0),
    )


def first_state(weights: Array, bias: float) -> list[Array]:
    values = [weights, *(np.full(n, bias, weights.dtype) for n in weights.shape)]
    return values + [np.zeros_like(value) for value in values]


class Problem:
    def __init__(self, name: str) -> None:
        found = re.fullmatch(r"rbm_(\d+)x(\d+)_b(\d+)", name)
        if not found:
            raise ValueError("no such workload")
        visible, hidden, batch = map(int, found.groups())
        draws = np.random.default_rng(2).random((batch, visible))
        self.batch = (draws < DENSITY).astype("float32")
        weights = normal(1, visible, hidden)
        self.timed = first_state(0.01 * weights, 0)
        self.checked = first_state(
            np.copysign(np.float32(CHECK_WEIGHT), weights), CHECK_BIAS
        )

    @functools.cached_property
    def increments(self) -> tuple[Array, ...]:
        """Units are 0 or 1 and sums are whole numbers, so the products are exact."""
        return cd1(
            lambda z: (z > 0).astype("float32"), lambda h: h, *self.checked, self.batch
        )

    def check(self, runner: Runner) -> None:
        for got, first, wanted in zip(runner.result(), self.checked, self.increments):
            if not np.abs(got - first - wanted).max() <= 1e-6 * CHECK_WEIGHT:
                raise ValueError("wrong result: a step differs from NumPy's")


class TorchRbm:
    def __init__(self, gpu: bool) -> None:
        self.library = Torch(gpu)
        self.version = self.library.version
        self.peers = ["PyTorch eager", "torch.compile"]
        self.peers += ["torch.compile + graph"] if gpu else []
        self.compiled: Any = None

    def runner(self, peer: str, problem: Problem) -> Runner:
        torch, device = self.library.torch, self.library.device
        state = [torch.tensor(array, device=device) for array in problem.timed]

        def train(*state: Array) -> None:
            new = cd1(torch.sigmoid, lambda h: (torch.rand_like(h) < h) * 1.0, *state)
            for value, old, increment in zip(state[:3], state[3:6], new):
                old.copy_(increment)
                value.add_(increment)

        if peer == "torch.compile":
            torch.compiler.reset()
            self.compiled = torch.compile(train, dynamic=False)
        step: Callable[[], object] = functools.partial(
            train if peer == "PyTorch eager" else self.compiled,
            *state,
            torch.tensor(problem.batch, device=device),
        )
        if peer == "torch.compile + graph":
            self.keep_alive = step  # the graph reads its tensors
            step = self.library.graphed(step)[0]

        def result() -> list[Array]:
            for tensor, array in zip(state, problem.checked):
                tensor.copy_(torch.from_numpy(array))
            step()
            return [tensor.cpu().numpy() for tensor in state[:3]]

        return Runner(step, self.library.sync, result)


class JaxRbm:
    def __init__(self, gpu: bool) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.jax: Any = importlib.import_module("jax")
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.device = self.jax.devices("gpu" if gpu else "cpu")[0]
        self.version, self.peers = f"JAX: {self.jax.__version__}", ["JAX"]

    def runner(self, peer: str, problem: Problem) -> Runner:
        jax = self.jax

        def upload(arrays: Sequence[Array]) -> tuple[Array, ...]:
            copies = (*(array.copy() for array in arrays), jax.random.key(0))
            return tuple(jax.device_put(copy, self.device) for copy in copies)

        def advance(state: tuple[Array, ...], v: Array) -> tuple[Array, ...]:
            key, draw = jax.random.split(state[6])

            def sample(h: Array) -> Array:
                return (jax.random.uniform(draw, h.shape, h.dtype) < h) * 1.0

            new = cd1(jax.nn.sigmoid, sample, *state[:6], v)
            return (*(p + d for p, d in zip(state[:3], new)), *new, key)

        jitted = jax.jit(advance, donate_argnums=0)
        state, v = upload(problem.timed), jax.device_put(problem.batch, self.device)

        def step() -> None:
            nonlocal state
            state = jitted(state, v)

        def result() -> list[Array]:
            nonlocal state
            state = upload(problem.checked)
            step()
            return [np.asarray(array) for array in state[:3]]

        return Runner(step, lambda: jax.block_until_ready(state), result)


class NumpyRbm:
    def __init__(self, gpu: bool) -> None:
        self.version, self.peers = f"NumPy: {np.__version__}", ["NumPy"]

    def runner(self, peer: str, problem: Problem) -> Runner:
        rng = np.random.default_rng(3)
        state = [array.copy() for array in problem.timed]

        def sample(h: Array) -> Array:
            return (rng.random(h.shape, dtype=np.float32) < h).astype(np.float32)

        def step() -> None:
            state[3:] = cd1(
                lambda z: 1 / (1 + np.exp(-z)), sample, *state, problem.batch
            )
            for value, increment in zip(state[:3], state[3:]):
                value += increment

        def result() -> list[Array]:
            state[:] = [array.copy() for array in problem.checked]
            with np.errstate(over="ignore"):
                step()
            return state[:3]

        return Runner(step, lambda: None, result)


LIBRARIES: dict[str, Callable[[bool], TorchRbm | JaxRbm | NumpyRbm]] = {
    "torch": TorchRbm,
    "jax": JaxRbm,
    "numpy": NumpyRbm,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("workloads", nargs="+", metavar="WORKLOAD")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="gpu")
    options = parser.parse_args()
    library = LIBRARIES[options.library](options.device == "gpu")
    print(f"# {library.version}\nworkload,peer,microseconds")
    status = 0
    for name in options.workloads:
        problem = Problem(name)
        for peer in library.peers:
            make_runner = functools.partial(library.runner, peer, problem)
            status |= print_row(name, peer, checked_figure(make_runner, problem.check))
    return status


if __name__ == "__main__":
    sys.exit(main())
