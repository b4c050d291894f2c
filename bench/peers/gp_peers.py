#!/usr/bin/env python3
"""Time the Gaussian-process workloads of lazymat-bench in PyTorch, GPyTorch or scikit-learn.

The output and the timing are those of gpu_peers.py, with each GPU peer's peak memory. The model is
SE-ARD on 8 inputs in float64, factored by Cholesky. Before it is timed, each peer is checked against
NumPy on a small problem.
"""

import argparse
import gc
import importlib
import math
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from gpu_peers import normal
from timing import Array, Runner, failed, microseconds, print_row

INPUTS, TEST_POINTS, NOISE = 8, 10000, 0.01

Step = Callable[[], Any]


def data(n: int) -> tuple[Array, Array]:
    return normal(1, n, INPUTS, "float64"), normal(2, n, 1, "float64")[:, 0]


def plain_nll(
    x: Array, y: Array, inducing: int, ell: float, signal: float, noise: float
) -> float:
    """With inducing points, which are the first of x, it is Titsias's bound."""
    k = signal * np.exp(-0.5 * np.square((x[:, None] - x) / ell).sum(2))
    if inducing:
        k = k[:, :inducing] @ np.linalg.solve(k[:inducing, :inducing], k[:inducing])
    trace = (signal - k.diagonal()).sum() / noise
    k += noise * np.eye(len(y))
    log_det = np.linalg.slogdet(2 * math.pi * k)[1]
    return float(y @ np.linalg.solve(k, y) + log_det + trace) / 2


class Peer:
    """nll_grad(x, y) gives a step, which returns the negative log likelihood."""

    hyp = (1.0, 1.0, NOISE)  # the length, and the signal's and the noise's variance
    label = version = ""

    def nll_grad(self, x: Array, y: Array) -> Step:
        raise NotImplementedError

    def sparse_grad(self, x: Array, y: Array, inducing: int) -> Step:
        raise ValueError("no such workload")

    def predict(self, x: Array, y: Array) -> Step:
        raise ValueError("no such workload")

    def sync(self) -> None:
        pass

    def take_peak_mb(self) -> str:
        return ""


class ByHand(Peer):
    """One factorisation and no autograd."""

    label = "PyTorch by hand"

    def __init__(self, device: str) -> None:
        self.torch: Any = importlib.import_module("torch")
        self.device = device
        self.version = f"PyTorch: {self.torch.__version__}"

    def tensor(self, array: Array) -> Array:
        return self.torch.tensor(array, device=self.device)

    def sync(self) -> None:
        if self.device == "cuda":
            self.torch.cuda.synchronize()

    def take_peak_mb(self) -> str:
        if self.device != "cuda":
            return ""
        peak = self.torch.cuda.max_memory_allocated()
        gc.collect()
        self.torch.cuda.empty_cache()
        self.torch.cuda.reset_peak_memory_stats()
        return f"{peak / 1e6:.1f}"

    def nll_grad(self, x: Array, y: Array) -> Step:
        torch, (_, signal, noise) = self.torch, self.hyp
        x, y, log_ell = map(self.tensor, (x, y, np.zeros(INPUTS)))

        def nll_and_gradient() -> tuple[Array, ...]:
            z = x / log_ell.exp()
            norms = z.square().sum(1)
            k = torch.addmm(norms[:, None] + norms, z, z.T, alpha=-2)
            k.clamp_(min=0).mul_(-0.5).exp_().mul_(signal)
            noisy = k.clone()
            noisy.diagonal().add_(noise)
            factor = torch.linalg.cholesky(noisy)
            alpha = torch.cholesky_solve(y[:, None], factor)
            nll = 0.5 * y @ alpha[:, 0] + factor.diagonal().log().sum()
            nll = nll + 0.5 * len(y) * math.log(2 * math.pi)
            q = torch.cholesky_inverse(factor).addmm_(alpha, alpha.T, alpha=-1)
            d_noise = noise * q.trace()
            totals = q.mul_(k).sum(1)
            d_ell = totals @ z.square() - (z * (q @ z)).sum(0)
            return nll, d_ell, totals.sum(), d_noise

        return lambda: nll_and_gradient()[0]


class GPyTorch(ByHand):
    """With its own first hyperparameters, and with its approximations turned off."""

    label = "GPyTorch"
    hyp = (math.log(2), math.log(2), math.log(2) + 1e-4)

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.gpytorch: Any = importlib.import_module("gpytorch")
        self.version = f"GPyTorch: {self.gpytorch.__version__}"

    def model(self, x: Array, y: Array, inducing: int = 0) -> Any:
        gpytorch = self.gpytorch
        # For SGPR the fast way is Woodbury's identity, which is exact.
        gpytorch.settings.fast_computations(*[inducing > 0] * 3).__enter__()

        def forward(model: Any, x: Array) -> Any:
            return gpytorch.distributions.MultivariateNormal(
                model.mean(x), model.kernel(x)
            )

        exact = type("Exact", (gpytorch.models.ExactGP,), {"forward": forward})
        model = exact(x, y, gpytorch.likelihoods.GaussianLikelihood())
        model.mean = gpytorch.means.ZeroMean()
        model.kernel = gpytorch.kernels.ScaleKernel(
            gpytorch.kernels.RBFKernel(ard_num_dims=INPUTS)
        )
        if inducing:
            model.kernel = gpytorch.kernels.InducingPointKernel(
                model.kernel, x[:inducing].clone(), model.likelihood
            )
        return model.double().to(self.device)

    def nll_grad(self, x: Array, y: Array) -> Step:
        return self.sparse_grad(x, y, 0)

    def sparse_grad(self, x: Array, y: Array, inducing: int) -> Step:
        x, y = self.tensor(x), self.tensor(y)
        model = self.model(x, y, inducing)
        mll = self.gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)

        def step() -> Array:
            per_point = mll(model(x), y)
            per_point.backward()
            return -len(y) * per_point.detach()

        return step

    def predict(self, x: Array, y: Array) -> Step:
        model = self.model(self.tensor(x), self.tensor(y))
        points = self.tensor(normal(3, TEST_POINTS, INPUTS, "float64"))

        def step() -> tuple[Array, Array]:
            with self.torch.no_grad():
                model.train().eval()  # forgets the factor
                posterior = model.likelihood(model(points))
                return posterior.mean, posterior.variance

        return step


class ScikitLearn(Peer):
    label = "scikit-learn"

    def __init__(self, device: str) -> None:
        self.gp: Any = importlib.import_module("sklearn.gaussian_process")
        self.version = f"scikit-learn: {importlib.import_module('sklearn').__version__}"

    def nll_grad(self, x: Array, y: Array) -> Step:
        kernels = self.gp.kernels
        kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(INPUTS))
        kernel += kernels.WhiteKernel(NOISE)
        model = self.gp.GaussianProcessRegressor(kernel, optimizer=None).fit(x, y)
        return lambda: -model.log_marginal_likelihood(kernel.theta, True)[0]


PEERS: dict[str, Callable[[str], Peer]] = {
    "torch": ByHand,
    "gpytorch": GPyTorch,
    "sklearn": ScikitLearn,
}


def measure(peer: Peer, name: str) -> str:
    found = re.fullmatch(r"gp_(nll_grad|predict|sparse_grad)_(\d+)(?:_m(\d+))?", name)
    if not found or (found[1] == "sparse_grad") != bool(found[3]):
        raise ValueError("no such workload")
    small, few = data(200), 50 if found[3] else 0
    got = float((peer.sparse_grad(*small, few) if few else peer.nll_grad(*small))())
    wanted = plain_nll(*small, few, *peer.hyp)
    if not math.isclose(got, wanted, rel_tol=1e-6):
        raise ValueError(f"wrong result: the likelihood is {got}, not {wanted}")
    inducing = [int(found[3])] if found[3] else []
    step = getattr(peer, found[1])(*data(int(found[2])), *inducing)
    return f"{microseconds(Runner(step, peer.sync, list)):.3f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=PEERS)
    parser.add_argument("workloads", nargs="+", metavar="WORKLOAD")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cuda")
    options = parser.parse_args()
    peer = PEERS[options.library](options.device)
    print(f"# {peer.version}\nworkload,peer,microseconds,value")
    status = 0
    for name in options.workloads:
        try:
            figure = measure(peer, name)
        except Exception as error:  # noqa: BLE001
            figure = failed(error)
        status |= print_row(name, peer.label, figure, peer.take_peak_mb())
    return status


if __name__ == "__main__":
    sys.exit(main())
