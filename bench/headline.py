"""The README's chart: a bar for each workload, against its fastest peer on the GPU. Bars are on a
scale of logarithms, so that a loss is as long as the same gain."""

import math
import re
import statistics
from html import escape
from typing import NamedTuple

from goals import EVERYDAY, GPU, NPBENCH, peers_of
from results import Results

MODELS = {
    "lenet5_train_b128": "LeNet-5, training",
    "wide_train_b128": "Wide CNN, training",
    "simard_infer_b1": "Simard, one image",
    "simard_infer_b10000": "Simard, 10,000 images",
    "rbm_784x500_b128": "RBM 784 × 500",
    "rbm_12800x6144_b512": "RBM 12,800 × 6144",
    "autoencoder_1000_b128": "Autoencoder of 1000",
    "autoencoder_4000_b128": "Autoencoder of 4000",
    "gp_nll_grad_20000": "GP of 20,000 points",
    "gpt_train": "GPT, training",
    "lstm_train": "LSTM, training",
    "gpt2_decode_f32": "GPT-2, a token in f32",
    "gpt2_decode_bf16": "GPT-2, a token in bf16",
    "gemm_f32_4096": "f32 product, n = 4096",
    "chain_8192": "Elementwise chain",
}


def without_sizes(names: tuple[str, ...]) -> dict[str, str]:
    return {name: re.sub(r"(_[a-z]?\d[\dx]*)+$", "", name) for name in names}


PANELS = {
    "Our own workloads": MODELS,
    "NPBench": without_sizes(NPBENCH),
    "Everyday statements": without_sizes(EVERYDAY),
}
PANEL, NAMES, BARS, TOP, ROW = 310, 150, 110, 68, 18  # pixels


class Bar(NamedTuple):
    title: str
    ratio: float


def ratios_of(results: Results) -> dict[str, float]:
    ratios = {}
    for name in (name for titles in PANELS.values() for name in titles):
        if not (ours := results.number(name, GPU)):
            continue
        peers = peers_of(name, GPU)
        times = {peer: time for peer in peers if (time := results.number(name, peer))}
        if missing := [peer for peer in peers if peer not in times]:
            raise ValueError(f"{name} has no time for {', '.join(missing)}")
        ratios[name] = min(times.values()) / ours
    return ratios


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def panel(left: int, title: str, bars: list[Bar], low: float, high: float) -> list[str]:
    def place(ratio: float) -> float:
        return left + NAMES + BARS * math.log(ratio / low) / math.log(high / low)

    mean = statistics.geometric_mean(bar.ratio for bar in bars)
    level = place(1)
    parts = [text(left + 12, TOP - 12, f"{title}: {mean:.2f}×", 'font-weight="bold"')]
    for row, bar in enumerate(bars):
        y, (start, end) = TOP + ROW * row, sorted((level, place(bar.ratio)))
        colour = "#2b7bba" if bar.ratio >= 1 else "#c8452f"
        parts += [
            text(left + NAMES - 6, y + 11, bar.title, 'text-anchor="end"'),
            f'<rect class="bar" x="{start:.1f}" y="{y}" width="{end - start:.1f}" height="13" fill="{colour}"/>',
            text(end + 4, y + 11, f"{bar.ratio:.2f}×"),
        ]
    line = f'<path d="M{level:.1f} {TOP - 3}v{ROW * len(bars)}" stroke="#222"/>'
    return [*parts, line]


def draw(ratios: dict[str, float], cards: list[str]) -> str:
    panels = {
        title: bars
        for title, titles in PANELS.items()
        if (bars := [Bar(titles[n], ratios[n]) for n in titles if n in ratios])
    }
    if not panels:
        raise ValueError("no headline workload has a time for lazymat")
    shown = [bar.ratio for bars in panels.values() for bar in bars]
    low, high = min(1, *shown), max(2, *shown)
    bottom = TOP + ROW * max(map(len, panels.values()))
    title = f"Times as fast as the fastest peer on the same GPU ({' or '.join(cards)})"
    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{PANEL * len(PANELS)}"'
            f' height="{bottom + 28}" font-family="sans-serif" font-size="11.5" fill="#222">'
        ),
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 24, title, 'font-size="15" font-weight="bold"'),
        text(
            12,
            bottom + 16,
            "Red bars are losses. Each heading gives the geometric mean of its bars.",
        ),
    ]
    for number, (heading, bars) in enumerate(panels.items()):
        parts += panel(PANEL * number, heading, bars, low, high)
    return "\n".join([*parts, "</svg>\n"])


def chart(results: Results) -> str:
    return draw(ratios_of(results), results.facts.get("GPU", ["GPU"]))
