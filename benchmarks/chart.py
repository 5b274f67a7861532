"""Draw docs/images/speed.svg from the speed table in docs/performance.md. It needs matplotlib.

python benchmarks/chart.py
"""

import argparse
import re
import sys
from itertools import dropwhile, takewhile
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import FuncFormatter

DOCS = Path(__file__).parents[1] / "docs"
HEADING = "## Speed on one core"
FASTER, SLOWER, INK, FAINT = "#2a6fb0", "#c8702a", "#24292f", "#6e7781"


def read_table(page: str) -> list[dict[str, str]]:
    """Return the rows of the first table under the heading, by column name and without markup."""
    lines = page.partition(HEADING)[2].splitlines()
    table = takewhile(lambda line: line.startswith("|"), dropwhile(lambda line: line[:1] != "|", lines))
    cells = [[cell.strip(" *`") for cell in line.strip().strip("|").split("|")] for line in table]
    return [dict(zip(cells[0], row, strict=True)) for row in cells[2:]]


def ratio_of(row: dict[str, str]) -> float:
    """Return the number in a cell such as "1,200x" or "2.5×"."""
    if number := re.search(r"\d[\d,]*\.?\d*", row["Ratio"]):
        return float(number[0].replace(",", ""))
    sys.exit(f"The row of {row['Job']}, {row['Model']}, {row['Text']} has no ratio.")


def draw(rows: list[dict[str, str]], target: Path) -> None:
    """Bars start at 1, where two libraries tie, on a scale that has room for both 1.2 and 200."""
    plt.rcParams.update({"font.size": 9, "svg.hashsalt": "piecework", "svg.fonttype": "none"})
    plt.rcParams["font.sans-serif"] = ["Helvetica", "Arial", "DejaVu Sans"]
    figure, axes = plt.subplots(figsize=(8, 1 + 0.27 * len(rows)), layout="constrained")
    ratios = [*map(ratio_of, rows)]
    colors = [FASTER if ratio >= 1 else SLOWER for ratio in ratios]
    axes.barh(range(len(rows)), [ratio - 1 for ratio in ratios], left=1, height=0.68, color=colors)
    for place, (row, ratio) in enumerate(zip(rows, ratios, strict=True)):
        label = f"{ratio:g}× {row['Best exact rival']}"
        axes.annotate(
            label, (max(ratio, 1), place), (4, 0), textcoords="offset points", va="center", color=INK
        )
    axes.set_yticks(range(len(rows)), [f"{row['Job']} · {row['Model']} · {row['Text']}" for row in rows])
    axes.set(
        xscale="log", xlim=(min(1, 0.9 * min(ratios)), 5 * max(*ratios, 2)), ylim=(len(rows) - 0.4, -0.6)
    )
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}×"))
    axes.minorticks_off()
    axes.axvline(1, color=FAINT, linewidth=0.8)
    axes.grid(axis="x", color="#e4e7eb")
    axes.set_axisbelow(True)
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
    axes.set_xlabel("logarithmic scale", color=FAINT)
    figure.suptitle("piecework's speed over the best exact rival's, on one core", color=INK, weight="bold")
    target.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(target, metadata={"Date": None, "Creator": None})


def main() -> None:
    """Read the page and write the chart."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--page", type=Path, default=DOCS / "performance.md")
    parser.add_argument("--output", type=Path, default=DOCS / "images" / "speed.svg")
    args = parser.parse_args()
    rows = read_table(args.page.read_text(encoding="utf-8"))
    if not rows:
        sys.exit(f"{args.page} has no table under {HEADING!r}.")
    draw(rows, args.output)


if __name__ == "__main__":
    main()
