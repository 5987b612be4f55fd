"""Draw the recipes' curves for docs/libraries.md.

python scripts/plot_libraries.py [--out FILE]

Each file docs/curves/RECIPE-SEED.csv is the curve.csv of a run with `--curve`.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).parents[1] / "docs"
COLUMNS = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=DOCS / "images" / "libraries.svg")
    out = parser.parse_args().out
    runs: dict[str, list[np.ndarray]] = {}
    for file in sorted((DOCS / "curves").glob("*.csv")):
        runs.setdefault(file.stem.partition("-")[0], []).append(
            np.genfromtxt(file, delimiter=",", names=True)
        )

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "libraries", "font.size": 10})
    rows = -(-len(runs) // COLUMNS)
    figure, panels = plt.subplots(
        rows, COLUMNS, figsize=(10, 2.3 * rows), sharex=True, sharey=True, layout="constrained"
    )
    for axes in panels.flat[len(runs) :]:
        axes.set_visible(False)
    best_first = sorted(runs, key=lambda recipe: -np.mean([curve["edge"][-1] for curve in runs[recipe]]))
    for axes, recipe in zip(panels.flat, best_first, strict=False):
        for curve in runs[recipe]:
            minutes = curve["cpu_seconds"] / 60
            axes.fill_between(minutes, curve["low"], curve["high"], color="#86b3a0", alpha=0.5, linewidth=0)
            axes.plot(minutes, curve["edge"], color="#1f7a53", linewidth=1.2)
        axes.axhline(0, color="#444444", linewidth=0.8)
        axes.set_title(recipe, fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    panels.flat[0].set_xlim(left=0)
    figure.supxlabel("CPU-minutes on one core", fontsize=10)
    figure.supylabel("edge against heuristic-v1", fontsize=10)
    figure.savefig(out, metadata={"Date": None})


if __name__ == "__main__":
    main()
