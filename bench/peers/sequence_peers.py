#!/usr/bin/env python3
"""Time lazymat-bench's GPT and LSTM in PyTorch: a step of Adam, and a token of GPT-2.

The output and the timing are those of gpu_peers.py, and float32 is true float32. After it is timed,
each form's gradients or logits are checked against the same model in float64.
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
from torch_gpt import gpt_loss, make_gpt, next_logits, torch

RATE, WORDS = 1e-4, 65
FULL_NAMES = {
    "gpt_train": "gpt_train_384_t256_b64_l6_h6",
    "lstm_train": "lstm_train_512_t64_b128_i64",
    "gpt2_decode_f32": "gpt2_decode_f32_768_t256_l12_h12_v50257",
    "gpt2_decode_bf16": "gpt2_decode_bf16_768_t256_l12_h12_v50257",
}

# A name, whether it is compiled, and whether it is replayed as a CUDA graph. An LSTM is cuDNN's.
EAGER = ("PyTorch eager", False, False)
GPT_FORMS = (("torch.compile + graph", True, True), EAGER)
LSTM_FORMS = (EAGER, ("PyTorch eager + graph", False, True))


def lstm_loss(lstm: Any, inputs: Array) -> Array:
    return lstm(inputs)[0].square().mean()


class Training:
    def __init__(self, library: Torch, name: str) -> None:
        form = re.sub(r"\d+", "N", name)
        numbers = [int(number) for number in re.findall(r"\d+", name)]
        self.library = library
        self.loss: Callable[[Any, Array], Array]
        torch.manual_seed(0)
        if form == "gpt_train_N_tN_bN_lN_hN":
            width, length, batch, layers, heads = numbers
            self.first = make_gpt(layers, width, heads, length, WORDS)
            self.batch = torch.randint(WORDS, (batch, length + 1)).to(library.device)
            self.loss, self.forms, exact_batch = gpt_loss, GPT_FORMS, self.batch
        elif form == "lstm_train_N_tN_bN_iN":
            width, length, batch, inputs = numbers
            self.first = torch.nn.LSTM(inputs, width)
            self.batch = torch.randn(length, batch, inputs).to(library.device)
            self.loss, self.forms = lstm_loss, LSTM_FORMS
            exact_batch = self.batch.double()
        else:
            raise ValueError("no such workload")
        exact = copy.deepcopy(self.first).to(library.device, torch.float64)
        self.loss(exact, exact_batch).backward()
        self.expected = [parameter.grad for parameter in exact.parameters()]

    def runner(self, compiled: bool, graph: bool) -> Runner:
        model = copy.deepcopy(self.first).to(self.library.device)
        optimizer = torch.optim.Adam(
            model.parameters(), RATE, fused=True, capturable=graph
        )

        def evaluate() -> Array:
            return self.loss(model, self.batch)

        torch.compiler.reset()
        forward = torch.compile(evaluate, dynamic=False) if compiled else evaluate

        def train() -> None:
            optimizer.zero_grad()
            forward().backward()
            optimizer.step()

        self.keep_alive = train  # a graph reads its tensors
        step = self.library.graphed(train)[0] if graph else train

        def result() -> list[Array]:
            model.load_state_dict(self.first.state_dict())
            step()
            return [parameter.grad for parameter in model.parameters()]

        return Runner(step, self.library.sync, result)

    def check(self, runner: Runner) -> None:
        for got, wanted in zip(runner.result(), self.expected, strict=True):
            error = float((got - wanted).norm() / wanted.norm())
            if not error <= 1e-3:
                raise ValueError(f"wrong result: relative error {error:.2g}")


class Decoding:
    forms = GPT_FORMS

    def __init__(self, library: Torch, name: str) -> None:
        match = re.fullmatch(
            r"gpt2_decode_(f32|bf16)_(\d+)_t(\d+)_l(\d+)_h(\d+)_v(\d+)", name
        )
        if not match:
            raise ValueError("no such workload")
        width, length, layers, heads, words = map(int, match.groups()[1:])
        kind = torch.float32 if match[1] == "f32" else torch.bfloat16
        self.library, self.tolerance = library, 1e-5 if match[1] == "f32" else 5e-2
        torch.manual_seed(0)
        self.model = make_gpt(layers, width, heads, max(length, 1024), words)
        self.model.requires_grad_(False).to(library.device, kind)
        shape = (1, heads, length, width // heads)
        self.caches = [
            [torch.randn(shape).to(library.device, kind) for _ in range(2)]
            for _ in range(layers)
        ]
        self.token = torch.tensor([[1]], device=library.device)
        self.at = torch.tensor([length - 1], device=library.device)

    def runner(self, compiled: bool, graph: bool) -> Runner:
        def decode() -> Array:
            logits = next_logits(self.model, self.token, self.at, self.caches)
            self.token.copy_(logits.argmax(2))
            return logits

        torch.compiler.reset()
        tuning = {"coordinate_descent_tuning": True}
        step: Callable[[], object] = (
            torch.compile(decode, dynamic=False, fullgraph=True, options=tuning)
            if compiled
            else decode
        )
        if not graph:
            return Runner(step, self.library.sync, lambda: [step()])
        replay, logits = self.library.graphed(step)

        def result() -> list[Array]:
            replay()
            return [logits]

        return Runner(replay, self.library.sync, result)

    def check(self, runner: Runner) -> None:
        exact = copy.deepcopy(self.model).double()
        caches = [[part.double() for part in cache] for cache in self.caches]
        wanted = next_logits(exact, self.token, self.at, caches)
        error = float((runner.result()[0] - wanted).norm() / wanted.norm())
        if not error <= self.tolerance:
            raise ValueError(f"wrong result: relative error {error:.2g}")


def problem_of(library: Torch, name: str) -> Training | Decoding:
    """PyTorch's forms are the same whether or not lazymat's statements are plain."""
    name = name.replace("_plain", "")
    name = FULL_NAMES.get(name, name)
    return (Decoding if name.startswith("gpt2_decode") else Training)(library, name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", metavar="WORKLOAD")
    parser.add_argument("--cpu", metavar="NAME", help="run eagerly there, as NAME")
    options = parser.parse_args()
    library = Torch(not options.cpu)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    print(f"# {library.version}\nworkload,peer,microseconds")
    status = 0
    for name in options.workloads:
        problem = problem_of(library, name)
        forms = [(options.cpu, False, False)] if options.cpu else problem.forms
        for peer, *form in forms:
            make_runner = functools.partial(problem.runner, *form)
            status |= print_row(name, peer, checked_figure(make_runner, problem.check))
    return status


if __name__ == "__main__":
    sys.exit(main())
