"""Draw the learning curves of docs/training.md from docs/data/training.csv.

python scripts/plot_training.py                                      # draw the figure
python scripts/plot_training.py runs/strong-0 runs/strong-1          # first put these runs into the CSV

A run's folder is named after its config, as in `strong-0`. The given runs replace all rows of their configs.
"""

import argparse
import csv
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import EngFormatter, LogLocator

from whist_env.networks.checkpoint import read_metadata

DOCS = Path(__file__).parents[1] / "docs"
DATA = DOCS / "data" / "training.csv"
COLUMNS = ("config", "seed", "deals", "edge", "low", "high")
COLOURS = {"quick": "#b8682b", "strong": "#1f7a53"}


def read_rows() -> list[dict[str, str]]:
    with DATA.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def store(runs: list[Path]) -> None:
    """Put the evaluation matches of these runs into the CSV."""
    configs = [run.name.partition("-")[0] for run in runs]
    rows = [list(row.values()) for row in read_rows() if row["config"] not in configs]
    for config, run in zip(configs, runs, strict=True):
        metadata = read_metadata(run)
        for point in metadata.curve:
            figures = [f"{figure:.3f}" for figure in (point.edge, *point.edge_ci95)]
            rows.append([config, str(metadata.seed), str(point.deals), *figures])
    with DATA.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])


def draw() -> None:
    """One line for each run, with the 95% interval of each match as a band."""
    curves: dict[tuple[str, str], list[list[float]]] = {}
    for row in read_rows():
        curves.setdefault((row["config"], row["seed"]), []).append([float(row[key]) for key in COLUMNS[2:]])
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "training", "font.size": 11})
    figure, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
    lines = {}
    for (config, _), points in curves.items():
        deals, edge, low, high = zip(*points, strict=True)
        colour = COLOURS.get(config, "#444444")
        lines[config] = axes.plot(deals, edge, color=colour, marker=".")[0]
        axes.fill_between(deals, low, high, color=colour, alpha=0.1, linewidth=0)
    axes.axhline(0, color="#444444", linewidth=0.8)
    axes.set(xscale="log", xlabel="deals trained", ylabel="edge against heuristic-v1")
    axes.minorticks_off()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(lines.values(), lines.keys(), frameon=False, loc="lower right")
    figure.savefig(DOCS / "images" / "training.svg", metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="*", type=Path, help="run folders, named CONFIG or CONFIG-ANYTHING")
    if runs := parser.parse_args().runs:
        store(runs)
    draw()
