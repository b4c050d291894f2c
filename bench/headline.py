"""The README's chart: a bar for each headline workload, against its fastest peer on the GPU."""

from html import escape
from typing import NamedTuple

from goals import GPU, RACES
from results import Results

HEADLINES = {
    "lenet5_train_b128": "LeNet-5, training step",
    "wide_train_b128": "Wide CNN, training step",
    "simard_infer_b1": "Simard's CNN, one image",
    "simard_infer_b10000": "Simard's CNN, 10,000 images",
    "rbm_784x500_b128": "RBM 784 × 500, training step",
    "rbm_12800x6144_b512": "RBM 12,800 × 6144, training step",
    "autoencoder_1000_b128": "Autoencoder of 1000, training step",
    "autoencoder_4000_b128": "Autoencoder of 4000, training step",
    "gp_nll_grad_20000": "GP gradient, 20,000 points",
    "gemm_f32_4096": "f32 product, n = 4096",
    "chain_8192": "Elementwise chain, 8192 × 8192",
}
WIDTH, LEFT, LONGEST, TOP, ROW = 900, 250, 370, 44, 26  # pixels


class Bar(NamedTuple):
    title: str
    ours: float  # microseconds
    peer: float

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def bars_of(results: Results) -> list[Bar]:
    bars = []
    for name, title in HEADLINES.items():
        if not (ours := results.number(name, GPU)):
            continue
        peers = next(race.peers for race in RACES if race[:2] == (name, GPU))
        times = {peer: time for peer in peers if (time := results.number(name, peer))}
        if missing := [peer for peer in peers if peer not in times]:
            raise ValueError(f"{name} has no time for {', '.join(missing)}")
        bars.append(Bar(title, ours, min(times.values())))
    return bars


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def label(bar: Bar) -> str:
    scale, unit = (1000, "ms") if bar.ours >= 1000 else (1, "µs")
    ours, peer = (float(f"{time / scale:.3g}") for time in (bar.ours, bar.peer))
    return f"{bar.ratio:.1f}×: {ours:g} against {peer:g} {unit}"


def draw(bars: list[Bar], card: str) -> str:
    unit = LONGEST / max(1, *(bar.ratio for bar in bars))
    bottom = TOP + ROW * len(bars)
    title = f"Times as fast as the fastest peer, on the same {card}"
    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}"'
            ' font-family="sans-serif" font-size="13" fill="#222">'
        ),
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 24, title, 'font-size="15" font-weight="bold"'),
    ]
    for row, bar in enumerate(bars):
        y, length = TOP + ROW * row, unit * bar.ratio
        parts += [
            text(LEFT - 8, y + 14, bar.title, 'text-anchor="end"'),
            f'<rect class="bar" x="{LEFT}" y="{y}" width="{length:.1f}" height="19" fill="#2b7bba"/>',
            text(LEFT + max(length, unit) + 6, y + 14, label(bar)),
        ]
    level = LEFT + unit
    parts += [
        f'<path d="M{level:.1f} {TOP - 4}V{bottom}" stroke="#222" stroke-dasharray="4 3"/>',
        text(level, bottom + 16, "the peer", 'text-anchor="middle"'),
    ]
    return "\n".join([*parts, "</svg>\n"])


def chart(results: Results) -> str:
    if not (bars := bars_of(results)):
        raise ValueError("no headline workload has a time for lazymat")
    return draw(bars, " and ".join(results.facts.get("GPU", ["GPU"])))
