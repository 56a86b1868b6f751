"""Draws the headline chart from the tables in docs/performance.md."""

import re

import matplotlib.pyplot as plt
import numpy as np

from harness import DOCS


def table(name: str) -> dict[str, list[float]]:
    """The bold ratios of each row."""
    block = (
        (DOCS / "performance.md")
        .read_text("utf-8")
        .split(f"<!-- {name} -->")[1]
        .split("<!-- end -->")[0]
    )
    rows = {
        line.split("|")[1].strip(): re.findall(r"\*\*([\d.,]+)x", line)
        for line in block.splitlines()
        if "**" in line
    }
    return {
        label: [float(ratio.replace(",", "")) for ratio in ratios] for label, ratios in rows.items()
    }


def draw_headline() -> None:
    series = {
        "25 iterations": table("iterations"),
        "default fit": table("default-fits"),
        "predict": table("predict"),
    }
    references = table("references")
    if not all([*series.values(), references]):
        return
    figure, (left, right) = plt.subplots(
        1, 2, figsize=(11, 4.8), width_ratios=[3, 2], layout="constrained"
    )
    names = list(series["predict"])
    for offset, (label, rows) in enumerate(series.items()):
        bars = left.barh(
            np.arange(len(names)) + 0.28 * (offset - 1),
            [rows[name][-1] for name in names],
            0.28,
            label=label,
        )
        left.bar_label(bars, fmt="%.1fx", fontsize=7, padding=2)
    left.set_yticks(range(len(names)), names, fontsize=8)
    left.set(title="Speed-up over the fastest exact peer")
    left.legend(loc="lower right", fontsize=8)
    del references["nearmean"]
    bars = right.barh(
        list(references), [ratios[0] for ratios in references.values()], color="tab:gray"
    )
    right.bar_label(
        bars, [f"{ratios[0]:,g}x" for ratios in references.values()], fontsize=8, padding=2
    )
    right.set(title="Over each: 5,000 x 16, k=16")
    for ax in (left, right):
        ax.set(xscale="log", xlim=(1, ax.get_xlim()[1] * 3))
        ax.xaxis.set_major_formatter("{x:,.0f}x")
        ax.tick_params(axis="x", which="minor", labelbottom=False)
        ax.invert_yaxis()
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "headline.png", dpi=100)


if __name__ == "__main__":
    draw_headline()
