"""The everyday workloads of bench/outside/, on the same inputs, as each library's users would write
them for speed. Arrays are the transposes of lazymat's, and so have the same bytes."""

import functools
import math
from collections.abc import Callable
from typing import Any

from arrays import Arrays, NumPy, Problem
from npbench_kernels import noise
from timing import Array

problem = functools.partial(Problem, transposed=True)


def noises(xp: NumPy, *shapes: tuple[int, ...]) -> Callable[[], Arrays]:
    return lambda: tuple(
        noise(xp, seed, *shape) for seed, shape in enumerate(shapes, 1)
    )


def matvec(xp: NumPy, n: int) -> Problem:
    return problem(xp.fuse(lambda a, x: (x @ a,)), noises(xp, (n, n), (n,)))


def matvec_of_map(xp: NumPy, n: int) -> Problem:
    def call(a: Array, x: Array) -> Arrays:
        mapped = xp.lib.exp(-abs(a))
        # A sum fuses, where a product would not.
        return ((mapped * x[:, None]).sum(0) if xp.compiles else x @ mapped,)

    return problem(xp.fuse(call), noises(xp, (n, n), (n,)))


def gram(xp: NumPy, d: int, n: int) -> Problem:
    return problem(xp.fuse(lambda t: (t.T @ t,)), noises(xp, (n, d)))


def trace_ab(xp: NumPy, n: int) -> Problem:
    """Rewritten by hand, since none of these libraries would skip the rest of the product."""
    return problem(xp.fuse(lambda a, b: ((a * b.T).sum(),)), noises(xp, (n, n), (n, n)))


def layernorm(xp: NumPy, n: int, samples: int) -> Problem:
    return problem(
        xp.fuse(lambda x: (xp.layer_norm(x),)),
        lambda: (xp.known(-1, 5, (samples, n), 1, "float32", transposed=True),),
    )


def kmeans_assign(xp: NumPy, n: int) -> Problem:
    return problem(
        xp.fuse(lambda x, centres: (xp.distances(x, centres).argmin(1),)),
        noises(xp, (n, 64), (256, 64)),
        lambda nearest: nearest[:1000],
    )


def kernel_matvec(xp: NumPy, n: int) -> Problem:
    def call(p: Array, w: Array) -> Arrays:
        kernel = xp.lib.exp(-sum((p[:, None, d] - p[:, d]) ** 2 for d in range(3)))
        return ((kernel * w).sum(1) if xp.compiles else kernel @ w,)

    return problem(xp.fuse(call), noises(xp, (n, 3), (n,)))


def sqdist(xp: NumPy, n: int, d: int) -> Problem:
    call = xp.fuse(lambda e: (xp.distances(e, e),))
    return problem(call, noises(xp, (n, d)), xp.squares_of)


def definite(xp: NumPy, n: int) -> Arrays:
    a = noise(xp, 1, n, n)
    return (a @ a.T + xp.identity(n, "float32"),)


def cholesky(xp: NumPy, n: int) -> Problem:
    return Problem(lambda k: (xp.lib.linalg.cholesky(k),), lambda: definite(xp, n))


def qr(xp: NumPy, n: int) -> Problem:
    return Problem(
        lambda a: tuple(xp.lib.linalg.qr(a.T)), noises(xp, (n, n)), lambda q, r: abs(r)
    )


def eigh(xp: NumPy, n: int) -> Problem:
    return Problem(lambda k: tuple(xp.lib.linalg.eigh(k)), lambda: definite(xp, n))


def svd(xp: NumPy, n: int) -> Problem:
    return Problem(
        lambda a: tuple(xp.lib.linalg.svd(a.T)), noises(xp, (n, n)), lambda u, s, v: s
    )


def solve_one(xp: NumPy, n: int) -> Problem:
    inputs = noises(xp, (n, n), (n,))
    return Problem(lambda a, b: (xp.lib.linalg.solve(a.T, b),), inputs)


def cg(xp: NumPy, n: int, steps: int) -> Problem:
    @xp.fuse
    def step(a: Array, x: Array, r: Array, p: Array, rr: Array) -> Arrays:
        q = a @ p
        alpha = rr / (p @ q)
        r = r - alpha * q
        following = r @ r
        return x + alpha * p, r, r + following / rr * p, following

    def call(a: Array, b: Array) -> Arrays:
        start = xp.zeros(n, dtype="float32"), b, xp.copy(b), b @ b
        return xp.loop(steps, lambda _, *state: step(a, *state), *start)

    def inputs() -> Arrays:
        a, b = noises(xp, (n, n), (n,))()
        return a + a.T + 3.5 * math.sqrt(n) * xp.identity(n, "float32"), b

    return problem(call, inputs)


def cd_step(xp: NumPy, visible: int, hidden: int, batch: int) -> Problem:
    rate, momentum = 1e-4, 0.9

    def call(w: Array, dw: Array, a: Array, b: Array, count: Any, v: Array) -> Arrays:
        h = xp.sigmoid(v @ w + b)
        v1 = xp.sigmoid(xp.cast(xp.draw(h, count) < h, "float32") @ w.T + a)
        h1 = xp.sigmoid(v1 @ w + b)
        dw = xp.put(dw, ..., momentum * dw + rate * (v.T @ h - v1.T @ h1))
        a = xp.add(a, ..., rate * (v - v1).sum(0))
        b = xp.add(b, ..., rate * (h - h1).sum(0))
        return xp.add(w, ..., dw), dw, a, b, count + 1 if xp.name == "JAX" else count, h

    def inputs() -> Arrays:
        return (
            xp.known(-0.1, 0.1, (visible, hidden), 1, "float32", transposed=True),
            xp.zeros(visible, hidden, dtype="float32"),
            noise(xp, 2, visible),
            noise(xp, 3, hidden),
            xp.zeros(dtype="int32"),
            xp.known(0, 1, (batch, visible), 4, "float32", transposed=True),
        )

    return problem(xp.fuse(call), inputs, lambda *outputs: outputs[-1], updated=5)


def read_a_sum(xp: NumPy, n: int) -> Problem:
    return problem(
        lambda x: (x.sum(),), lambda: (xp.known(0, 1, (n,), 1, "float32"),), read=True
    )


KERNELS: dict[str, Callable[..., Problem]] = {
    "matvec_N": matvec,
    "matvec_of_map_N": matvec_of_map,
    "gram_NxN": gram,
    "trace_ab_N": trace_ab,
    "layernorm_NxN": layernorm,
    "kmeans_assign_N": kmeans_assign,
    "kernel_matvec_N": kernel_matvec,
    "sqdist_N_dN": sqdist,
    "cholesky_N": cholesky,
    "qr_N": qr,
    "eigh_N": eigh,
    "svd_N": svd,
    "solve_one_N": solve_one,
    "cg_N_tN": cg,
    "cd_step_NxN_bN": cd_step,
    "read_a_sum_N": read_a_sum,
}
