#!/usr/bin/env python3
"""Print Eigen's time over lazymat's for each workload and size, on 1 thread, 2 and all cores.

The two take turns in short runs, so that a machine whose speed drifts treats them alike.
"""

import argparse
import math
import os
import sys
from pathlib import Path

from goals import ARRAYS, AUTOENCODERS, RBMS
from results import TIME
from sides import Run, Side, all_sides, machine_facts, why_absent
from tables import markdown, rounded

SIZES = (64, 128, 256, 512, 1024, 2048)
THREADS = ("1", "2", "all")
SERIAL_IN_EIGEN = (*ARRAYS, "copy")
PRODUCTS = ("gemm_f32", "gemm_f64", "muladd")
MODELS = (AUTOENCODERS[0], RBMS[0])

Times = dict[tuple[str, str], float]  # by side and workload


def workloads_of(row: str, largest: int) -> list[str]:
    if row in MODELS:
        return [row]
    most = largest // 2 if row in PRODUCTS else largest
    return [f"{row}_{size}" for size in SIZES if size <= most]


def eigen_for(row: str, threads: str) -> str:
    return "eigen-1" if row in SERIAL_IN_EIGEN else f"eigen-{threads}"


def measure(sides: dict[str, Side], rows: dict[str, list[str]], rounds: int) -> Times:
    best: Times = {}
    for row, workloads in list(rows.items()) * rounds:
        turns = [s for t in THREADS for s in (eigen_for(row, t), f"lazymat-{t}")]
        for side in dict.fromkeys(turns):
            for record in Run(sides[side], workloads, 300).records():
                if record.value.startswith("failed"):
                    raise ValueError(f"{side}, {record.workload}: {record.value}")
                if record.metric == TIME:
                    key = side, record.workload
                    best[key] = min(best.get(key, math.inf), float(record.value))
    return best


def table(times: Times, rows: dict[str, list[str]], threads: str) -> str:
    def cell(row: str, name: str) -> str:
        ours = times[f"lazymat-{threads}", name]
        return f"{times[eigen_for(row, threads), name] / ours:.2f} ({rounded(ours)})"

    return markdown(
        (f"threads: {threads}", *map(str, SIZES)),
        (
            [
                row,
                *(cell(row, name) for name in names),
                *[""] * (len(SIZES) - len(names)),
            ]
            for row, names in rows.items()
        ),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default="build", help="the build folder (build)")
    add("--rounds", type=int, default=2, help="each side's best counts (2)")
    add("--rows", nargs="+", choices=(every := SERIAL_IN_EIGEN + PRODUCTS + MODELS))
    add(
        "--largest",
        type=int,
        choices=SIZES[1:],
        default=SIZES[-1],
        help="half for products",
    )
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    os.environ.setdefault("LAZYMAT_BENCH_MS", "1")
    sides = all_sides(options.build.resolve(), Path())
    rows = {row: workloads_of(row, options.largest) for row in options.rows or every}
    try:
        if reason := why_absent(sides["lazymat-1"]) or why_absent(sides["eigen-1"]):
            raise ValueError(reason)
        times = measure(sides, rows, options.rounds)
    except ValueError as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    for fact in machine_facts(options.build.resolve()):
        print(f"- {fact.metric}: {fact.value}")
    print("\nEigen's time over lazymat's, and in brackets lazymat's in microseconds.")
    for threads in THREADS:
        print(f"\n{table(times, rows, threads)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
