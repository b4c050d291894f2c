#!/usr/bin/env python3
"""Times a process from its start to the end of its first RBM step, beside one cuBLAS call.

Build the two programs with `make bench-peers`. The exit status is 1 if a goal is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEER = "one cuBLAS call"
GOALS = {"empty kernel cache": 2.0, "full kernel cache": 0.2}  # seconds over the peer


def seconds_until_done(program: Path, cache: str) -> float:
    """The driver has a cache of its own, which starts empty when ours does."""
    caches = {"LAZYMAT_CACHE_DIR": f"{cache}/ours", "CUDA_CACHE_PATH": f"{cache}/cuda"}
    start = time.perf_counter()
    with subprocess.Popen(
        [program], stdout=subprocess.PIPE, env=os.environ | caches, text=True
    ) as process:
        line = process.stdout.readline() if process.stdout else ""
        seconds = time.perf_counter() - start
    if process.returncode or not line.startswith("done"):
        sys.exit(f"first_run.py: {program} failed")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(), help="the build folder")
    parser.add_argument("--rounds", type=int, default=5, help="to take the median of")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    ours = options.build.resolve() / "bench/first-step"
    peer = ours.with_name("peer-first-call")
    for program in (ours, peer):
        if not program.exists():
            parser.error(f"{program} is not built (make bench-peers)")

    programs = dict.fromkeys(GOALS, ours) | {PEER: peer}
    times: dict[str, list[float]] = {name: [] for name in programs}
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as cache:
            for name, program in programs.items():
                times[name].append(seconds_until_done(program, cache))

    bare = statistics.median(times[PEER])
    over = {name: statistics.median(times[name]) - bare for name in GOALS}
    print(f"{PEER}: {bare:.2f} s")
    for name, most in GOALS.items():
        print(
            f"first RBM step, {name}: {bare + over[name]:.2f} s,"
            f" {over[name]:+.2f} s (goal: at most {most:+g} s)"
        )
    return any(over[name] > most for name, most in GOALS.items())


if __name__ == "__main__":
    sys.exit(main())
