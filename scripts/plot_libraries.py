"""Draw the recipes' curves for docs/libraries.md. It needs matplotlib.

python scripts/plot_libraries.py

Each file docs/curves/RECIPE-SEED.csv is the curve.csv of a run with `--curve`.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    runs: dict[str, list[np.ndarray]] = {}
    for file in sorted((DOCS / "curves").glob("*.csv")):
        runs.setdefault(file.stem.partition("-")[0], []).append(
            np.genfromtxt(file, delimiter=",", names=True)
        )

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "libraries", "font.size": 10})
    figure, panels = plt.subplots(2, 5, figsize=(10, 4.6), sharex=True, sharey=True, layout="constrained")
    best_first = sorted(runs, key=lambda recipe: -np.mean([curve["edge"][-1] for curve in runs[recipe]]))
    for axes, recipe in zip(panels.flat, best_first, strict=True):
        for curve in runs[recipe]:
            minutes = curve["cpu_seconds"] / 60
            axes.fill_between(minutes, curve["low"], curve["high"], color="#86b3a0", alpha=0.5, linewidth=0)
            axes.plot(minutes, curve["edge"], color="#1f7a53", linewidth=1.2)
        axes.axhline(0, color="#444444", linewidth=0.8)
        axes.set_title(recipe, fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0, 0].set_xlim(left=0)
    figure.supxlabel("CPU-minutes on one core", fontsize=10)
    figure.supylabel("edge against heuristic-v1", fontsize=10)
    figure.savefig(DOCS / "images" / "libraries.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
