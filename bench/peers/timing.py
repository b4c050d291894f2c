"""What the peers' scripts share: timing a step, and printing a row of results."""

import csv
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


def microseconds(runner: Runner) -> float:
    def loop(count: int) -> float:
        step = runner.step
        start = time.perf_counter()
        for _ in range(count):
            step()
        runner.sync()
        return (time.perf_counter() - start) / count

    loop(2)
    if (first := loop(1)) > 0.25:
        return 1e6 * statistics.median((first, loop(1), loop(1)))
    count = max(1, min(2000, int(0.05 / loop(2))))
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
