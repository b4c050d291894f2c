"""What the peers' scripts share: timing a step, and printing a row of results."""

import csv
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Array = Any  # of whichever library is running


@dataclass
class Runner:
    step: Callable[[], object]
    sync: Callable[[], object]
    result: Callable[[], list[Array]]  # on the host, for the check


def wait_for_turn() -> None:
    """compare.py starts several peers, so that they compile side by side. Each says when it is
    ready to time something, and goes on when its input is closed."""
    if os.environ.pop("LAZYMAT_BENCH_WAIT", None):
        print("ready", flush=True)
        sys.stdin.read()


def microseconds(runner: Runner) -> float:
    """By the rule of time_step in common/common.h."""

    def loop(count: int) -> float:
        step = runner.step
        start = time.perf_counter()
        for _ in range(count):
            step()
        runner.sync()
        return (time.perf_counter() - start) / count

    longest = float(os.environ.get("LAZYMAT_BENCH_MS", "50")) / 1000
    loop(1)
    wait_for_turn()
    loop(1)
    if (first := loop(1)) > 80 * longest:
        return 1e6 * first
    if first > 5 * longest:
        return 1e6 * statistics.median((first, loop(1), loop(1)))
    count = max(1, min(2000, int(longest / loop(2))))
    return 1e6 * statistics.median(loop(count) for _ in range(5))


def failed(error: Exception) -> str:
    return "failed: " + " ".join(f"{type(error).__name__}: {error}".split())[:200]


def checked_figure(
    make_runner: Callable[[], Runner], check: Callable[[Runner], None]
) -> str:
    """The microseconds of a step whose result is right. An error costs only this figure."""
    try:
        runner = make_runner()
        figure = microseconds(runner)
        check(runner)
    except Exception as error:  # noqa: BLE001
        return failed(error)
    return f"{figure:.3f}"


def print_row(name: str, peer: str, figure: str, *more: object) -> bool:
    """Returns whether the figure is a failure."""
    csv.writer(sys.stdout, lineterminator="\n").writerow((name, peer, figure, *more))
    sys.stdout.flush()
    return figure.startswith("failed")
