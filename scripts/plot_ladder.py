"""Draw the README's ladder from docs/data/ladder.csv, which has each agent's edge against heuristic-v1.

python scripts/plot_ladder.py [--out FILE]
"""

import argparse
import csv
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
BASE = "heuristic-v1"


def edges_against_base() -> list[tuple[float, float, float, str]]:
    """Each agent's edge, its interval and its name, weakest first."""
    with (DOCS / "data" / "ladder.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    agents = [(float(row["edge"]), float(row["low"]), float(row["high"]), row["agent"]) for row in rows]
    return sorted([*agents, (0.0, 0.0, 0.0, BASE)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=DOCS / "images" / "ladder.svg")
    out = parser.parse_args().out
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ladder", "font.size": 11})
    figure, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
    for edge, low, high, name in edges_against_base():
        colour = "#c9ced4" if "hidden" in name else "#1f7a53" if "champion" in name else "#86b3a0"
        axes.barh(name, edge, 0.66, color=colour, xerr=[[edge - low], [high - edge]] if edge else None)
        axes.text(max(high, 0) + 0.04, name, f"{edge:+.2f}" if edge else "0", va="center")
    axes.axvline(0, color="#444444", linewidth=0.8)
    axes.set(xlabel=f"tricks a deal against {BASE}, with 95% intervals", xlim=(-2, 1.45))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    figure.savefig(out, metadata={"Date": None})


if __name__ == "__main__":
    main()
