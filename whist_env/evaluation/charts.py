"""Everything that needs Matplotlib: results as figures for a paper, and the plots of a report."""

import base64
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from whist_env._support.files import user_path, write_whole
from whist_env.errors import InvalidInputError
from whist_env.evaluation.compare import Comparison, Method
from whist_env.evaluation.crossplay import Crossplay
from whist_env.evaluation.explain import Explanation
from whist_env.evaluation.intervals import Interval
from whist_env.evaluation.layout import Plot, counted, draw_estimates, margin, typeset

STYLE: Any = {
    "font.size": 8.5,
    "text.parse_math": False,  # names come from files
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.solid_capstyle": "butt",  # so that an interval ends where it should
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "whist",
}
# Without a date, one result gives one file.
_FORMATS: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".png": {}, ".svg": {"Date": None}}
_PHONE_INCHES = 3.7  # a plot this wide keeps the size of its text on a phone
# Okabe and Ito's colours, which colour-blind readers can tell apart; the markers serve print in grey.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vP"
_MARKS: dict[str, dict[str, Any]] = {
    "runs": {"marker": "|", "markersize": 7},
    "mean": {"marker": "o", "markersize": 4.5},
    "IQM": {"marker": "D", "markersize": 4, "markerfacecolor": "white"},
}


def check_format(path: Path) -> None:
    """Raise unless the file's ending names a format."""
    if path.suffix.lower() not in _FORMATS:
        raise InvalidInputError(f"{path}: a figure's name ends in {', '.join(_FORMATS)}")


@matplotlib.rc_context(STYLE)
def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure to a file, replacing any that is there.

    Args:
        figure: A Matplotlib figure.
        path: A name that ends in `.pdf`, `.png` or `.svg`.
    """
    check_format(file := user_path(path))
    suffix, data = file.suffix.lower(), io.BytesIO()
    figure.savefig(data, format=suffix[1:], dpi=300, metadata=_FORMATS[suffix], bbox_inches="tight")
    write_whole(file, data.getvalue())


@matplotlib.rc_context(STYLE)
def image_source(plot: Plot) -> str:
    """The plot as an SVG image in a data URL."""
    figure, data = Figure((_PHONE_INCHES, plot.inches), layout="constrained"), io.BytesIO()
    plot.draw(figure.subplots())
    figure.savefig(data, format="svg", metadata=_FORMATS[".svg"], transparent=True)
    return f"data:image/svg+xml;base64,{base64.b64encode(data.getvalue()).decode()}"


@matplotlib.rc_context(STYLE)
def crossplay_figure(table: Crossplay) -> Figure:
    """Draw cross-play as two heat maps, of the edges and of the gaps.

    Args:
        table: The result of `run_crossplay`.

    Returns:
        A Matplotlib figure, to restyle or save.
    """
    side = max(0.48 * len(table.agents), 1.8)
    figure = Figure((2 * side + 1.4 + _room(table.agents), side + 0.9), layout="constrained")
    edges, gaps = figure.subplots(1, 2, sharey=True)
    _heat_map(edges, f"Edge against {table.against}", table.edge, table.edge_ci95)
    _heat_map(gaps, "Gap to the two agents' own pairs", table.gap, table.gap_ci95)
    edges.set_yticks(range(len(table.agents)), [f"{name}  {i}" for i, name in enumerate(table.agents, 1)])
    played = counted(table.deals, f"duplicate {table.rules.episode}")
    figure.supxlabel(f"Partner. Cells: tricks a deal ± 95%, over {played}", size=8.5)
    return figure


def _heat_map(
    axes: Axes, title: str, values: list[list[float | None]], intervals: list[list[Interval | None]]
) -> None:
    cells = np.array(values, np.float64)
    norm = CenteredNorm(halfrange=max(np.nan_to_num(np.abs(cells)).max(), 0.05))
    axes.figure.colorbar(axes.imshow(cells, "RdBu", norm), label="tricks a deal", shrink=0.8)
    for (i, j), value in np.ndenumerate(cells):
        if (interval := intervals[i][j]) and interval[0] < interval[1]:
            colour = "white" if abs(norm(value) - 0.5) > 0.3 else "black"
            axes.text(j, i, typeset(f"{value:+z.2f}"), ha="center", va="bottom", color=colour, size=7.5)
            axes.text(
                j, i + 0.06, f"±{margin(value, interval):.2f}", ha="center", va="top", color=colour, size=6
            )
    axes.set_xticks(range(len(cells)), map(str, range(1, len(cells) + 1)))
    axes.set_title(title)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


@matplotlib.rc_context(STYLE)
def comparison_figure(comparison: Comparison) -> Figure:
    """Draw each method's runs, mean and interquartile mean, beside its learning curve if it has one.

    Args:
        comparison: The result of `run_comparison`.

    Returns:
        A Matplotlib figure, to restyle or save.
    """
    methods = comparison.methods
    has_curves = any(method.curve for method in methods)
    width = (6.2 if has_curves else 3.4) + _room([method.name for method in methods])
    figure = Figure((width, max(2.7, 1 + 0.45 * len(methods))), layout="constrained")
    *curves, finals = figure.subplots(1, 2 if has_curves else 1, squeeze=False)[0]
    for place, method in enumerate(methods):
        colour = _COLOURS[place % len(_COLOURS)]
        _final_edges(finals, method, place, colour)
        if curve := method.curve:
            marker, every = _MARKERS[place % len(_MARKERS)], max(len(curve.deals) // 10, 1)
            curves[0].plot(
                curve.deals, curve.edge, color=colour, marker=marker, markersize=3, markevery=every
            )
            if curve.edge_ci95:
                curves[0].fill_between(
                    curve.deals, *np.transpose(curve.edge_ci95), color=colour, alpha=0.2, lw=0
                )
    finals.set_yticks(
        range(len(methods)), [f"{one.name}\n({counted(len(one.runs), 'run')})" for one in methods]
    )
    finals.set(xlabel=f"Edge against {comparison.against} (tricks a deal)", ylim=(len(methods) - 0.5, -0.5))
    finals.grid(axis="x", alpha=0.25)
    keys = [Line2D([], [], color="0.3", linestyle="", **mark) for mark in _MARKS.values()]
    finals.legend(keys, _MARKS, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    for axes in curves:
        _label_curves(axes, methods)
    return figure


def _final_edges(axes: Axes, method: Method, place: int, colour: str) -> None:
    edges = [run.edge for run in method.runs]
    axes.plot(edges, [place - 0.22] * len(edges), linestyle="", color=colour, **_MARKS["runs"])
    for mark, height, value, interval in (
        ("mean", place, method.mean, method.mean_ci95),
        ("IQM", place + 0.22, method.iqm, method.iqm_ci95),
    ):
        if interval:
            axes.plot(interval, [height] * 2, color=colour)
        axes.plot(value, height, color=colour, **_MARKS[mark])


def _label_curves(axes: Axes, methods: list[Method]) -> None:
    """Curves of different matches say so in the legend, since one axis then has two meanings."""
    matches = [(method.name, method.curve.match) for method in methods if method.curve]
    shared = matches[0][1] if len({match for _, match in matches}) == 1 else ""
    axes.legend(
        axes.lines, [name if shared else f"{name}, {match}" for name, match in matches], frameon=False
    )
    axes.set(xlabel="Deals of training", ylabel=f"Edge {shared}\n(tricks a deal)", xlim=(0, None))
    axes.set_title("Mean across seeds, with its 95% band", size=8.5)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.25)


@matplotlib.rc_context(STYLE)
def explanation_figure(explanation: Explanation) -> Figure:
    """Draw the parts of an agent's edge, by kind of decision and by trick.

    Args:
        explanation: The result of `run_explanation`.

    Returns:
        A Matplotlib figure, to restyle or save.
    """
    figure = Figure((6.8, 2.9), layout="constrained")
    by_kind, by_trick = figure.subplots(1, 2)
    unit = "Tricks a deal, with 95% intervals"
    draw_estimates(by_kind, explanation.kind_rows(), unit)
    draw_estimates(by_trick, explanation.trick_rows(), unit)
    figure.suptitle(f"{explanation.agent} against {explanation.reference}", size=9.5)
    return figure


def _room(names: list[str]) -> float:
    """Inches for the longest name."""
    return 0.065 * max(map(len, names))


FIGURES: dict[type, Callable[[Any], Figure]] = {
    Comparison: comparison_figure,
    Crossplay: crossplay_figure,
    Explanation: explanation_figure,
}
