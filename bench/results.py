"""Raw results of compare.py, and the CSV file that keeps them."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

TIME = "microseconds"
PLAIN = "_plain"  # ends the name of a workload whose peers do the same as without it


class Record(NamedTuple):
    """One figure, or "failed: why". With no workload, it is a fact such as a version."""

    workload: str
    peer: str
    metric: str
    value: str


def read_records(path: Path) -> list[Record]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.reader(file))
    if not rows or tuple(rows[0]) != Record._fields:
        raise ValueError(f"{path}: the first line is not {','.join(Record._fields)}")
    for line, row in enumerate(rows, 1):
        if row and len(row) != len(Record._fields):
            raise ValueError(
                f"{path}:{line}: {len(row)} fields, not {len(Record._fields)}"
            )
    return [Record(*row) for row in rows[1:] if row]


class Results:
    """A later figure replaces an earlier one. Facts pile up, so that a mix of machines shows."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.facts: dict[str, list[str]] = {}
        self.figures: dict[tuple[str, str], dict[str, str]] = {}
        for workload, peer, metric, value in records:
            if not workload:
                if value not in self.facts.setdefault(metric, []):
                    self.facts[metric].append(value)
            elif metric == TIME:  # the first of a run's figures
                self.figures[workload, peer] = {metric: value}
            else:
                self.figures.setdefault((workload, peer), {})[metric] = value
        self.compare_checksums()

    def compare_checksums(self) -> None:
        """A peer's time counts only if its result is lazymat's, which plain loops have checked."""
        sums = {
            key: float(figures["value"])
            for key, figures in self.figures.items()
            if figures.get("unit") == "checksum" and "value" in figures
        }
        ours = {
            name: x for (name, peer), x in sums.items() if peer.startswith("lazymat")
        }
        for (name, peer), x in sums.items():
            if not math.isclose(x, ours.get(name, x), rel_tol=0.01):
                why = f"failed: its checksum is {x:g}, and lazymat's {ours.get(name, x):g}"
                self.figures[name, peer] = {TIME: why}

    def text(self, workload: str, peer: str, metric: str = TIME) -> str:
        if not peer.startswith("lazymat"):
            workload = workload.removesuffix(PLAIN)
        return self.figures.get((workload, peer), {}).get(metric, "")

    def number(self, workload: str, peer: str, metric: str = TIME) -> float | None:
        try:
            return float(self.text(workload, peer, metric))
        except ValueError:
            return None

    def failed(self, workload: str, peer: str) -> bool:
        return self.text(workload, peer).startswith("failed")

    def failures(self) -> list[tuple[str, str, str]]:
        return [(*key, self.text(*key)) for key in self.figures if self.failed(*key)]
