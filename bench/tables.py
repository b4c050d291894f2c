"""Results as Markdown."""

import math
import statistics
from collections.abc import Iterable, Sequence

from goals import (
    ARRAY_PEERS,
    BOUNDS,
    CUDA,
    GPU,
    MEANS,
    RACES,
    Bound,
    Mean,
    Race,
    peers_of,
    workloads_of,
)
from results import TIME, Results


def rounded(value: float) -> str:
    """Three significant digits or more, with no exponent."""
    decimals = 2 - math.floor(math.log10(value)) if 0 < value < math.inf else 0
    return f"{value:.{max(0, decimals)}f}"


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |"
        for line in lines
    )


def absence(results: Results, workload: str, peers: Iterable[str]) -> str:
    return (
        "failed" if any(results.failed(workload, peer) for peer in peers) else "not run"
    )


def time_cell(results: Results, workload: str, peer: str) -> str:
    time = results.number(workload, peer)
    return absence(results, workload, [peer]) if time is None else rounded(time)


def race_row(results: Results, race: Race) -> list[str]:
    name, metric = race.workload, race.metric
    ours = results.number(name, race.ours, metric)
    times = {p: time for p in race.peers if (time := results.number(name, p, metric))}
    unit = results.text(name, race.ours, "unit")
    best = min(times, key=times.__getitem__, default=None)
    ratio, verdict = "", "not measured"
    if ours and best:
        ratio = f"{times[best] / ours:.2f}"
        verdict = "met" if times[best] / ours >= race.least_ratio else "**not met**"
        missing = [peer for peer in race.peers if peer not in times]
        if missing and verdict == "met":
            verdict = f"open: no figure for {', '.join(missing)}"
    return [
        name if metric == TIME else f"{name} ({unit or metric})",
        race.ours.removeprefix("lazymat "),
        rounded(ours) if ours else absence(results, name, [race.ours]),
        best or ", ".join(race.peers),
        rounded(times[best]) if best else absence(results, name, race.peers),
        ratio,
        race.goal,
        verdict if race.goal else "",
    ]


def ratio_of(results: Results, name: str, ours: str) -> float | None:
    """The fastest peer's time over ours, if every peer has one."""
    times = [results.number(name, peer) or 0 for peer in peers_of(name, ours)]
    time = results.number(name, ours)
    return min(times) / time if time and all(times) else None


def mean_row(results: Results, mean: Mean) -> list[str]:
    ratios = [x for name in mean.workloads if (x := ratio_of(results, name, mean.ours))]
    ratio, verdict = "", "not measured"
    if len(ratios) == len(mean.workloads):
        value = statistics.geometric_mean(ratios)
        ratio = f"{value:.2f}"
        verdict = "met" if value >= mean.least_ratio else "**not met**"
    return [
        f"{mean.name} (geometric mean of {len(mean.workloads)})",
        mean.ours.removeprefix("lazymat "),
        "",
        "the fastest for each",
        "",
        ratio,
        f"{mean.least_ratio:g} times",
        verdict,
    ]


def bound_row(results: Results, bound: Bound) -> list[str]:
    found = [
        results.number(bound.workload, bound.ours, metric) for metric in bound.metrics
    ]
    values = [value for value in found if value is not None]
    measured, verdict = absence(results, bound.workload, [bound.ours]), "not measured"
    if len(values) == len(found):
        measured = ", ".join(f"{value:.4g}" for value in values)
        verdict = "met" if max(values) <= bound.most else "**not met**"
    goal = f"at most {bound.most:g}" if bound.most else "none"
    if bound.most == math.inf:
        goal = verdict = ""
    return [
        bound.workload,
        bound.ours.removeprefix("lazymat "),
        measured,
        bound.unit,
        goal,
        verdict,
    ]


def gpu_row(results: Results, name: str, peers: Sequence[str]) -> list[str]:
    cells = [
        time_cell(results, name, peer) if results.text(name, peer) else ""
        for peer in peers
    ]
    speed, unit = results.number(name, GPU, "value"), results.text(name, GPU, "unit")
    share = results.number(name, GPU, "percent_of_limit")
    return [
        name,
        *cells,
        f"{rounded(speed)} {unit}" if speed and unit != "checksum" else "",
        f"{share:.0f}%" if share else "",
    ]


def report(results: Results) -> str:
    parts = [
        "\n".join(
            f"- {name}: {'; '.join(values)}" for name, values in results.facts.items()
        )
    ]
    if any(len(results.facts.get(name, [])) > 1 for name in ("GPU", "CPU")):
        parts.append(
            "**These results come from different machines, so their ratios do not count.**"
        )
    parts += [
        "Times are in microseconds. The ratio is the fastest peer's time over lazymat's.",
        markdown(
            (
                "workload",
                "on",
                "lazymat",
                "peer",
                "its time",
                "ratio",
                "goal",
                "verdict",
            ),
            [race_row(results, race) for race in RACES]
            + [mean_row(results, mean) for mean in MEANS],
        ),
        markdown(
            ("workload", "on", "lazymat", "unit", "goal", "verdict"),
            (bound_row(results, bound) for bound in BOUNDS),
        ),
    ]
    peers = (GPU, CUDA, *ARRAY_PEERS)
    names = [
        name for name in workloads_of(GPU) if any(results.text(name, p) for p in peers)
    ]
    if names:
        headings = ("workload", *peers, "lazymat's speed", "of the limit")
        parts.append(
            markdown(headings, (gpu_row(results, name, peers) for name in names))
        )
    if failures := results.failures():
        parts.append(markdown(("workload", "side", "what went wrong"), failures))
    return "\n\n".join(part for part in parts if part)
