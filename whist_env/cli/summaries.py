"""Cross-play and comparisons as terminal tables."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from whist_env.cli.printing import print_parts, table_of
from whist_env.evaluation import Comparison, Crossplay
from whist_env.evaluation.figures import SIGNED, counted, margin, span
from whist_env.evaluation.intervals import Interval

_PALEST_RANGE = 0.05  # tricks a deal; less than this is not coloured in full


def print_crossplay(table: Crossplay) -> None:
    """Both matrices, as heat maps where the terminal has colour."""
    print_parts(
        [
            f"Edge of row and column as partners against {table.against}, ± 95%: "
            f"{counted(table.deals, 'duplicate deal')}, seed {table.seed}",
            _matrix(table.agents, table.edge, table.edge_ci95),
            "Gap: that edge less the mean of the two agents' own pairs. Below 0, they suit each other badly",
            _matrix(table.agents, table.gap, table.gap_ci95),
        ]
    )


def _matrix(
    names: Sequence[str], values: list[list[float | None]], intervals: list[list[Interval | None]]
) -> Table:
    reach = max(_PALEST_RANGE, *(abs(value or 0) for row in values for value in row))
    rows: list[list[str | Text]] = [
        [f"{i + 1} {name}", *(_cell(*cell, reach) for cell in zip(values[i], intervals[i], strict=True))]
        for i, name in enumerate(names)
    ]
    return table_of(("", *map(str, range(1, len(names) + 1))), rows, gap=0)


def _cell(value: float | None, interval: Interval | None, reach: float) -> Text:
    if value is None or interval is None or interval[0] == interval[1]:
        return Text()
    pale = round(255 - 130 * abs(value) / reach)
    colour = f"255,{pale},{pale}" if value < 0 else f"{pale},{(pale + 255) // 2},255"
    return Text(f"{value:{SIGNED}}\n±{margin(value, interval):.3f}", style=f"black on rgb({colour})")


def print_comparison(comparison: Comparison) -> None:
    """Each run, then each method, then how the others differ from the first."""
    first, *others = methods = comparison.methods
    runs = [
        (
            run.name,
            f"{run.training_deals:,}" if run.training_deals else "-",
            *_figure(run.edge, run.edge_ci95),
        )
        for method in methods
        for run in method.runs
    ]
    means = [
        (one.name, str(len(one.runs)), *_figure(one.mean, one.mean_ci95), *_figure(one.iqm, one.iqm_ci95))
        for one in methods
    ]
    differences = [(one.name, *_figure(one.difference or 0, one.difference_ci95)) for one in others]
    print_parts(
        [
            f"Edge against {comparison.against}, over {counted(comparison.deals, 'duplicate deal')} a run",
            table_of(("run", "deals trained", "edge", "95%, over deals"), runs),
            table_of(("method", "runs", "mean", "95%, over seeds", "IQM", "95%, over seeds"), means, gap=0),
            *[table_of((f"mean less that of {first.name}", "", "95%, over seeds"), differences)]
            * bool(others),
            *comparison.notes,
        ]
    )


def _figure(value: float, interval: Interval | None) -> tuple[str, str]:
    return f" {value:{SIGNED}}", f" {span(interval)}" if interval else "-"
