#!/usr/bin/env python3
"""Time workloads of the groups npbench and everyday in NumPy, CuPy, PyTorch or JAX.

The timing is that of gpu_peers.py. Each row also gives a checksum of the result, which compare.py
holds against lazymat's. All workloads are compiled before the first is timed.
"""

import argparse
import contextlib
import gc
import math
import re
import sys

import everyday_kernels
import npbench_kernels
from arrays import Arrays, CompiledTorch, CuPy, Jax, NumPy, Problem, Torch
from timing import Array, Runner, failed, microseconds, print_row, wait_for_turn

LIBRARIES = {
    "numpy": NumPy,
    "cupy": CuPy,
    "torch": Torch,
    "torch-compiled": CompiledTorch,
    "jax": Jax,
}
KERNELS = npbench_kernels.KERNELS | everyday_kernels.KERNELS
CHECKSUM_SEED = 50  # as in outside/kernel.c


def problem_named(xp: NumPy, name: str, largest: int) -> Problem:
    for pattern, kernel in KERNELS.items():
        if found := re.fullmatch(pattern.replace("N", r"(\d+)"), name):
            return kernel(xp, *(min(int(n), largest) for n in found.groups()))
    raise ValueError("no such workload")


class Trial:
    def __init__(self, xp: NumPy, name: str, largest: int = sys.maxsize) -> None:
        problem = problem_named(xp, name, largest)

        def checksum(*outputs: Array) -> Array:
            x = problem.summed(*outputs)
            shape, transposed = tuple(x.shape), problem.transposed
            weights = xp.known(-1, 1, shape, CHECKSUM_SEED, transposed=transposed)
            return abs((x * weights).sum())

        self.xp, self.problem = xp, problem
        self.inputs, self.checksum = xp.staged(problem.inputs), xp.staged(checksum)
        self.call = xp.staged(problem.call, problem.updated)

    def rehearse(self) -> None:
        self.xp.rehearse(self.inputs, self.call, self.checksum)
        self.xp.wait(())

    def measure(self) -> tuple[float, float]:
        """The microseconds of a call, and the checksum."""
        xp, problem, updated = self.xp, self.problem, self.problem.updated
        arrays: Arrays = self.inputs()
        outputs: Arrays = ()
        call = xp.captured(self.call, arrays)

        def step() -> None:
            nonlocal arrays, outputs
            outputs = call(*arrays)
            if updated:
                arrays = outputs[:updated] + arrays[updated:]
            if problem.waits:
                xp.wait(outputs)
            if problem.read:
                outputs[0].item()

        time = microseconds(Runner(step, lambda: xp.wait(outputs), list))
        if updated:
            if not all(math.isfinite(x.sum()) for x in outputs):
                raise ValueError("wrong result: it is not finite")
            pairs = zip(arrays, self.inputs())
            arrays = tuple(xp.put(array, ..., fresh) for array, fresh in pairs)
            step()
        return time, float(self.checksum(*outputs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("workloads", nargs="+", metavar="WORKLOAD")
    parser.add_argument("--cpu", metavar="NAME", help="run there, as NAME")
    options = parser.parse_args()
    try:
        xp = LIBRARIES[options.library](not options.cpu)
    except Exception as error:  # noqa: BLE001
        print(f"{options.library}: {failed(error)}", file=sys.stderr)
        return 1

    # The kernels of an eager library do not depend on sizes. An error will come again below.
    compiled = {}
    for name in options.workloads:
        with contextlib.suppress(Exception):
            if xp.compiles:
                compiled[name] = Trial(xp, name)
            (compiled.get(name) or Trial(xp, name, largest=24)).rehearse()
        xp.release()
    print(f"# {xp.version}\nworkload,peer,microseconds,value,unit")
    gc.freeze()
    wait_for_turn()

    status, peer = 0, options.cpu or xp.name
    for name in options.workloads:
        try:
            time, checksum = (compiled.get(name) or Trial(xp, name)).measure()
            print_row(name, peer, f"{time:.3f}", f"{checksum:.6g}", "checksum")
        except Exception as error:  # noqa: BLE001
            status |= print_row(name, peer, failed(error), "", "")
        gc.collect()
        xp.release()
    return status


if __name__ == "__main__":
    sys.exit(main())
