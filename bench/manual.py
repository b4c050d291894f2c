"""Writes results into the tables of the manual's performance.md, and draws its chart from those.

A table's second heading names lazymat's side. Rows that were not measured again keep their figures,
and their last cell says where those were taken.
"""

import re
import statistics
from collections.abc import Iterator
from pathlib import Path

from goals import GPU, peers_of
from headline import draw
from results import Results
from tables import markdown, rounded

TABLE = re.compile(
    r"^\| workload \| lazymat [^|]+ \| fastest peer .*(\n\|.*)+", re.MULTILINE
)
MEAN = "geometric mean"


def rows_of(table: str) -> list[list[str]]:
    return [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()
    ]


def machine_of(results: Results, ours: str) -> str:
    """Such as H100 or Xeon."""
    names = results.facts.get("GPU" if ours == GPU else "CPU", [])
    if len(names) != 1:
        raise ValueError("the manual takes the results of one machine at a time")
    short = re.search(r"\b[A-Z]\d+\b" if ours == GPU else r"Xeon|EPYC", names[0])
    return short[0] if short else names[0]


def measured_again(results: Results, ours: str, row: list[str]) -> list[str]:
    name = row[0].strip("`")
    if not (time := results.number(name, ours)):
        return row
    peers = peers_of(name, ours)
    times = {peer: x for peer in peers if (x := results.number(name, peer))}
    if not times:
        return row
    best = min(times, key=times.__getitem__)
    return [
        row[0],
        rounded(time),
        best if len(times) == len(peers) else f"{best} †",
        rounded(times[best]),
        f"{times[best] / time:.2f}",
        machine_of(results, ours),
    ]


def ratio_in(row: list[str]) -> float:
    return float(row[3]) / float(row[1])


def updated(results: Results, table: str) -> str:
    headings, _, *old = rows_of(table)
    rows = [measured_again(results, headings[1], row) for row in old if row[0] != MEAN]
    if old[-1][0] == MEAN:
        is_whole = all(row[1] for row in rows)
        mean = (
            f"{statistics.geometric_mean(map(ratio_in, rows)):.2f}" if is_whole else ""
        )
        rows.append([MEAN, "", "", "", mean, ""])
    return markdown(headings, rows)


def measured_gpu_rows(page: str) -> Iterator[list[str]]:
    for table in TABLE.finditer(page):
        headings, _, *rows = rows_of(table[0])
        yield from (row for row in rows if headings[1] == GPU and row[1])


def update_manual(folder: Path, results: Results) -> None:
    path = folder / "performance.md"
    page = TABLE.sub(lambda table: updated(results, table[0]), path.read_text("utf-8"))
    rows = list(measured_gpu_rows(page))
    ratios = {row[0].strip("`"): ratio_in(row) for row in rows}
    picture = draw(ratios, sorted({row[5].partition(",")[0] for row in rows}))
    path.write_text(page, "utf-8")
    (folder / "speed.svg").write_text(picture, "utf-8")
