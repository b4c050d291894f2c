#!/usr/bin/env python3
"""Time the convolutional workloads of lazymat-bench in PyTorch, with cuDNN's own tuning.

The output and the timing are those of gpu_peers.py, and float32 is true float32. After it is timed,
each form is checked against the same net in float64 on the CPU.
"""

import argparse
import copy
import functools
import re
import sys
from collections.abc import Callable
from typing import Any

from gpu_peers import Torch
from timing import Array, Runner, checked_figure, print_row

RATE, MOMENTUM, CLASSES, CHECKED_IMAGES = 0.01, 0.9, 10, 64

# A name, whether it is compiled, and whether it is replayed as a CUDA graph
EAGER = ("PyTorch eager", False, False)
BEST = ("torch.compile + graph", True, True)
TRAINING_FORMS = (EAGER, ("PyTorch eager + graph", False, True), BEST)
INFERENCE_FORMS = (EAGER, ("torch.compile", True, False), BEST)


def layers_of(nn: Any, kind: str) -> tuple[list[Any], int, int]:
    """The layers, and the input's channels and side."""
    if kind == "lenet5_train":
        layers = [nn.Conv2d(1, 6, 5), nn.Tanh(), nn.AvgPool2d(2)]
        layers += [nn.Conv2d(6, 16, 5), nn.Tanh(), nn.AvgPool2d(2)]
        layers += [nn.Conv2d(16, 120, 5), nn.Tanh(), nn.Flatten()]
        return [*layers, nn.Linear(120, 84), nn.Tanh(), nn.Linear(84, CLASSES)], 1, 32
    if kind == "wide_train":
        layers = []
        for inputs, maps in ((3, 64), (64, 128), (128, 256)):
            convolution = nn.Conv2d(inputs, maps, 3, padding=1)
            layers += [convolution, nn.ReLU(), nn.MaxPool2d(2)]
        return [*layers, nn.Flatten(), nn.Linear(4096, CLASSES)], 3, 32
    layers = [nn.Conv2d(1, 6, 5, 2), nn.Tanh(), nn.Conv2d(6, 50, 5, 2), nn.Tanh()]
    layers += [nn.Flatten(), nn.Linear(1250, 100), nn.Tanh()]
    return [*layers, nn.Linear(100, CLASSES)], 1, 29


class Problem:
    def __init__(self, library: Torch, name: str) -> None:
        found = re.fullmatch(r"(lenet5_train|wide_train|simard_infer)_b(\d+)", name)
        if not found:
            raise ValueError("no such workload")
        self.library, self.trains = library, found[1].endswith("train")
        torch = library.torch
        torch.manual_seed(0)
        layers, channels, side = layers_of(torch.nn, found[1])
        self.first = torch.nn.Sequential(*layers)
        self.images = torch.rand(int(found[2]), channels, side, side)
        self.labels = torch.randint(CLASSES, (int(found[2]),))

        exact = copy.deepcopy(self.first).double()
        if self.trains:
            self.loss(exact, self.images.double(), self.labels).backward()
            self.expected = [parameter.grad for parameter in exact.parameters()]
        else:
            self.expected = [exact(self.images[:CHECKED_IMAGES].double()).detach()]

    def loss(self, net: Any, images: Array, labels: Array) -> Array:
        return self.library.torch.nn.functional.cross_entropy(net(images), labels)

    def runner(self, compiled: bool, graph: bool) -> Runner:
        torch, device = self.library.torch, self.library.device
        net = copy.deepcopy(self.first).to(device)
        images, labels = self.images.to(device), self.labels.to(device)
        optimizer = torch.optim.SGD(net.parameters(), RATE, MOMENTUM, fused=True)

        def evaluate() -> Array:
            return self.loss(net, images, labels) if self.trains else net(images)

        torch.compiler.reset()
        torch.set_grad_enabled(self.trains)
        forward = torch.compile(evaluate, dynamic=False) if compiled else evaluate

        def train() -> None:
            optimizer.zero_grad()
            forward().backward()
            optimizer.step()

        step: Callable[[], Array] = train if self.trains else forward
        self.keep_alive = step  # a graph reads its tensors
        output: Array = None
        if graph:
            step, output = self.library.graphed(step)

        def result() -> list[Array]:
            """Outputs, or the velocities that a step from rest leaves, which are gradients."""
            if not self.trains:
                returned = step()
                return [(output if graph else returned)[:CHECKED_IMAGES]]
            net.load_state_dict(self.first.state_dict())
            state = [optimizer.state[p]["momentum_buffer"] for p in net.parameters()]
            for velocity in state:
                velocity.zero_()
            step()
            return state

        return Runner(step, self.library.sync, result)

    def check(self, runner: Runner) -> None:
        tolerance = 2e-2 if self.trains else 1e-5  # rounding decides some near ties
        for got, wanted in zip(runner.result(), self.expected, strict=True):
            error = float((got.cpu() - wanted).norm() / wanted.norm())
            if not error <= tolerance:
                raise ValueError(f"wrong result: relative error {error:.2g}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", metavar="WORKLOAD")
    parser.add_argument("--cpu", metavar="NAME", help="run eagerly there, as NAME")
    options = parser.parse_args()
    library = Torch(not options.cpu)
    backends = library.torch.backends
    backends.cudnn.benchmark = True
    backends.cudnn.allow_tf32 = backends.cuda.matmul.allow_tf32 = False
    print(f"# {library.version}\nworkload,peer,microseconds")
    status = 0
    for name in options.workloads:
        library.torch.set_grad_enabled(True)
        problem = Problem(library, name)
        forms = TRAINING_FORMS if problem.trains else INFERENCE_FORMS
        for peer, *form in [(options.cpu, False, False)] if options.cpu else forms:
            make_runner = functools.partial(problem.runner, *form)
            status |= print_row(name, peer, checked_figure(make_runner, problem.check))
    return status


if __name__ == "__main__":
    sys.exit(main())
