"""Remakes the NashConv curves of docs/exploitability.md: their data, and the figure. It needs `[openspiel]`.

Usage: python benchmarks/nash_conv_curves.py [ppo-2 | ppo-3 | mccfr-2 | figure ...]
"""

import csv
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from nash_conv import WestDeals
from open_spiel.python.algorithms.external_sampling_mccfr import ExternalSamplingSolver

import whist_env
from whist_env.evaluation.exploitability import Exploitability, exploitabilities, exploitability
from whist_env.openspiel import PolicyAgent
from whist_training.config import Config
from whist_training.run_folder import SNAPSHOTS

DOCS = Path(__file__).parents[1] / "docs"
DOUBLINGS = 5  # of the deals, from a curve's first point to its last
COLUMNS = ("seed", "deals", "nash_conv", "North", "East", "South", "West", "North-South", "East-West")

Points = Iterator[tuple[int, Exploitability]]


class Curve(NamedTuple):
    method: str
    ranks: int
    deals: int
    seeds: int


CURVES = {
    "ppo-2": Curve("PPO", 2, 2**16, 5),
    "ppo-3": Curve("PPO", 3, 2**18, 1),
    "mccfr-2": Curve("MCCFR", 2, 2**16, 1),
}


def ppo(curve: Curve, seed: int) -> Points:
    """Self-play by `whist train`. The policy is measured as trained, drawing its cards."""
    # Not `quick`, so that a better recipe there leaves the curves as they are.
    config = Config(deals=curve.deals, seed=seed, device="cpu", threads=1, precision="float32")
    sizes = "critic.blocks=1 ppo.batch_deals=512 ppo.minibatch_deals=64 ppo.sure_share=0.1"
    reports = f"reports.matches=0 reports.snapshots={2**DOUBLINGS}"
    settings = f"rules.ranks={curve.ranks} optimiser.muon_rate=0.007 {sizes} {reports}".split()
    with tempfile.TemporaryDirectory() as folder:
        whist_env.train(config, folder, settings=settings, quiet=True)
        snapshots = sorted(Path(folder, SNAPSHOTS).iterdir())
        kept = [snapshots[2**doubling - 1] for doubling in range(DOUBLINGS + 1)]
        results = exploitabilities([f"{path},temperature=1" for path in kept], curve.ranks, progress=True)
    return zip([int(path.name) for path in kept], results, strict=True)


def mccfr(curve: Curve, seed: int) -> Points:
    """OpenSpiel's external sampling. An iteration draws a deal for each seat, and tries all of its cards."""
    np.random.seed(seed)
    solver, deals = ExternalSamplingSolver(WestDeals()), 0
    for halvings in range(DOUBLINGS, -1, -1):
        while deals < curve.deals >> halvings:
            solver.iteration()
            deals += 4
        yield deals, exploitability(PolicyAgent(solver.average_policy(), seed), curve.ranks)


def data_file(name: str) -> Path:
    return DOCS / "data" / f"nash-conv-{name}.csv"


def measure(name: str) -> None:
    curve, began = CURVES[name], time.process_time()
    rows = [
        (seed, deals, *(f"{gain:.6f}" for gain in gains))
        for seed in range(curve.seeds)
        for deals, one in (ppo if curve.method == "PPO" else mccfr)(curve, seed)
        for gains in [(one.nash_conv, *one.seats.values(), *one.partnership_lower_bounds.values())]
    ]
    data_file(name).parent.mkdir(exist_ok=True)
    with data_file(name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
    print(f"{name}: {(time.process_time() - began) / 60:.1f} CPU-minutes")


def draw(axes: Axes, name: str, colour: str) -> None:
    curve = CURVES[name]
    table = np.loadtxt(data_file(name), delimiter=",", skiprows=1).reshape(curve.seeds, -1, len(COLUMNS))
    deals, nash_conv, sides = table[0, :, 1], table[:, :, 2], table[:, :, -2:].sum(axis=2)
    seeds = f" ({curve.seeds} seeds: mean and range)" if curve.seeds > 1 else " (one seed)"
    axes.plot(deals, nash_conv.mean(axis=0), "o-", color=colour, markersize=3, label=curve.method + seeds)
    axes.fill_between(deals, nash_conv.min(axis=0), nash_conv.max(axis=0), color=colour, alpha=0.2, lw=0)
    axes.plot(deals, sides.mean(axis=0), ":", color=colour, label="its partnerships' lower bounds, summed")
    axes.set(title=f"{curve.ranks} ranks", xlabel="Deals of training", xscale="log", yscale="log")
    axes.set_xticks(deals, [f"{count:,.0f}" for count in deals])
    axes.set_xticks([], minor=True)


@matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "nash-conv", "font.size": 9})
def draw_figure() -> None:
    figure = Figure((8, 3.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for name, curve in CURVES.items():
        draw(panels[curve.ranks - 2], name, "#0072b2" if curve.method == "PPO" else "#d55e00")
    panels[0].set(ylabel="NashConv (tricks a deal)", ylim=(1e-4, 0.5))
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False, fontsize=8, loc="lower left")
    figure.savefig(DOCS / "images" / "nash-conv.svg", metadata={"Date": None})


if __name__ == "__main__":
    if not set(steps := sys.argv[1:] or [*CURVES, "figure"]) <= {*CURVES, "figure"}:
        sys.exit(__doc__)
    for step in steps:
        if step == "figure":
            draw_figure()
        else:
            measure(step)
