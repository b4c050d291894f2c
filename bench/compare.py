#!/usr/bin/env python3
"""Run lazymat and the peers that this machine has, and print them side by side as Markdown.

examples:
  bench/compare.py --csv all.csv
  bench/compare.py --sides lazymat-gpu,torch --workloads 'chain_*,addt_8192'
  bench/compare.py --workloads extended
  bench/compare.py --from all.csv
  bench/compare.py --from all.csv --sides lazymat-gpu --csv newer.csv
  bench/compare.py --from all.csv --chart speed.svg
  bench/compare.py --from all.csv --manual docs
"""

import argparse
import csv
import fnmatch
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from headline import chart
from manual import update_manual
from results import TIME, Record, Results, read_records
from sides import Side, all_sides, machine_facts, output_of, runs_in_turn, why_absent
from tables import report


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "--build",
        type=Path,
        default="build",
        metavar="DIR",
        help="the build folder (build)",
    )
    add(
        "--mnist",
        type=Path,
        default="mnist",
        metavar="DIR",
        help="the folder of MNIST's four .gz files (mnist)",
    )
    add(
        "--sides",
        metavar="PATTERNS",
        help=f"run only these of: {', '.join(all_sides(Path(), Path()))}",
    )
    add(
        "--workloads",
        metavar="PATTERNS",
        help="run only these, or these groups of lazymat-bench",
    )
    add(
        "--csv",
        type=Path,
        metavar="FILE",
        help="append raw results to FILE as they come",
    )
    add(
        "--from",
        dest="saved",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="start from saved results, and run only what --sides or --workloads asks for",
    )
    add(
        "--chart",
        type=Path,
        metavar="FILE",
        help="draw the headline ratios as SVG",
    )
    add(
        "--manual",
        type=Path,
        metavar="DIR",
        help="put the results in the tables of DIR/performance.md, and redraw DIR/speed.svg",
    )
    add(
        "--timeout",
        type=float,
        default=300,
        metavar="SECONDS",
        help="for each side (300)",
    )
    return parser


def select(names: list[str], patterns: str | None, kind: str) -> list[str]:
    """The names that fit any of the comma-separated shell patterns."""
    if patterns is None:
        return names
    chosen: set[str] = set()
    for pattern in patterns.split(","):
        if not (fitting := fnmatch.filter(names, pattern)):
            raise ValueError(
                f"no {kind} fits '{pattern}'; there are: {', '.join(names)}"
            )
        chosen.update(fitting)
    return [name for name in names if name in chosen]


def expand_groups(patterns: str, known: list[str], build: Path) -> str:
    """Replaces each group of lazymat-bench by those of its members that are compared."""
    expanded = []
    for pattern in patterns.split(","):
        listed = output_of(str(build / "bench/lazymat-bench"), "--list", pattern)
        expanded += [name for name in listed.split() if name in known] or [pattern]
    return ",".join(expanded)


def plan(options: argparse.Namespace) -> list[tuple[Side, list[str]]]:
    if options.saved and options.sides is None and options.workloads is None:
        return []
    sides = all_sides(options.build.resolve(), options.mnist)
    known = sorted({name for side in sides.values() for name in side.workloads})
    patterns = options.workloads and expand_groups(
        options.workloads, known, options.build.resolve()
    )
    wanted = select(known, patterns, "workload")
    runs = []
    for name in select(list(sides), options.sides, "side"):
        workloads = [each for each in sides[name].workloads if each in wanted]
        # A side that was asked for by name is tried in any case, so that its absence is a failure.
        asked_for = name in (options.sides or "").split(",")
        if workloads and not asked_for and (reason := why_absent(sides[name])):
            print(f"leaving out {name}: {reason}", file=sys.stderr)
        elif workloads:
            runs.append((sides[name], workloads))
    if not runs:
        raise ValueError("nothing to run: see --build, --sides and --workloads")
    return runs


def measure(
    runs: list[tuple[Side, list[str]]], options: argparse.Namespace
) -> Iterator[Record]:
    yield from machine_facts(options.build.resolve())
    start = time.monotonic()
    for run in runs_in_turn(runs, options.timeout):
        print(
            f"{run.side.peer} starts at {time.monotonic() - start:.0f} s",
            file=sys.stderr,
        )
        for record in run.records():
            if record.metric == TIME:
                print(
                    f"{record.peer}: {record.workload} {record.value}", file=sys.stderr
                )
            yield record


def run_and_save(
    runs: list[tuple[Side, list[str]]], options: argparse.Namespace
) -> list[Record]:
    records = []
    with open(
        options.csv or os.devnull, "a", newline="", encoding="utf-8", buffering=1
    ) as file:
        writer = csv.writer(file, lineterminator="\n")
        if os.fstat(file.fileno()).st_size == 0:
            writer.writerow(Record._fields)
        for record in measure(runs, options):
            writer.writerow(record)
            records.append(record)
    return records


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    try:
        runs = plan(options)
    except ValueError as error:
        parser.error(str(error))
    try:
        saved = [record for path in options.saved for record in read_records(path)]
        if options.csv and options.csv.is_file() and options.csv.stat().st_size:
            read_records(options.csv)  # never append to a file of another kind
        fresh = run_and_save(runs, options) if runs else []
        if options.chart:
            options.chart.write_text(chart(Results(saved + fresh)), encoding="utf-8")
        if options.manual:
            update_manual(options.manual, Results(saved + fresh))
    except (OSError, ValueError, csv.Error) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    print(report(Results(saved + fresh)))
    return 1 if Results(fresh).failures() else 0


if __name__ == "__main__":
    sys.exit(main())
