"""The blocks that a report is made of, and figures as text. A plain string is a paragraph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from whist_env.evaluation.intervals import Interval

SIGNED, PLAIN, PERCENT = "+z.3f", "z.2f", ".1%"
INTERVAL = "95% interval"
TRICKS = "tricks a deal"
_LONGEST_LABEL = 30  # characters beside a plot; its table has the whole name


@dataclass(frozen=True)
class Heading:
    """Level 1 starts a section of the report, and level 2 a part of a section."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Note:
    """Something that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Highlights:
    """The main figures. Each is a title, the figure, and a line of detail such as its interval."""

    figures: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Plot:
    """A picture, which the terminal leaves out. `draw` is given Matplotlib axes."""

    caption: str
    draw: Callable[[Any], None]
    inches: float = 2.6  # high


class Cell(NamedTuple):
    """Text with a smaller line under it. `shade` runs from -1, deep red, through 0 to 1, deep blue."""

    text: str
    detail: str = ""
    shade: float = 0.0


@dataclass(frozen=True)
class Table:
    """Names in the first column and figures in the others, and perhaps a plot of the same figures."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    plot: Plot | None = None

    @property
    def cells(self) -> list[list[Cell]]:
        return [[_as_cell(cell) for cell in row] for row in self.rows]


Block: TypeAlias = str | Heading | Note | Highlights | Plot | Table


@dataclass(frozen=True)
class Report:
    """A result, laid out for people."""

    title: str
    subtitle: str
    blocks: Sequence[Block]


class Row(NamedTuple):
    """An estimate. `more` fills the columns after its interval, and `mark` is a value to compare it with."""

    title: str | Cell
    value: float | None
    interval: Interval | None
    more: Sequence[str | Cell] = ()
    mark: float | None = None


def span(interval: Interval, style: str = SIGNED) -> str:
    """`+0.120 to +0.180`."""
    return f"{interval[0]:{style}} to {interval[1]:{style}}"


def margin(value: float, interval: Interval) -> float:
    """The longer reach of an interval, to write after ±."""
    return max(value - interval[0], interval[1] - value)


def typeset(figure: str) -> str:
    """With a true minus sign."""
    return figure.replace("-", "\N{MINUS SIGN}")


def counted(number: int, noun: str) -> str:
    """`1 deal`, `1,000 deals`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def estimates(
    headers: Sequence[str], rows: Sequence[Row], unit: str = TRICKS, style: str = SIGNED, level: float = 0.0
) -> Table:
    """A table of estimates and their intervals, with a bar chart whose bars start at `level`.

    `headers` are those of the titles, the values, and each column of `Row.more`.
    """
    draw = partial(draw_estimates, rows=rows, unit=unit, style=style, level=level)
    return Table(
        (*headers[:2], INTERVAL, *headers[2:]),
        [(row.title, *figure_cells(row.value, row.interval, style), *row.more) for row in rows],
        Plot(
            "The bars show the table's figures, and the black lines their 95% intervals.",
            draw,
            0.7 + 0.27 * len(rows),
        ),
    )


def figure_cells(value: float | None, interval: Interval | None, style: str = SIGNED) -> tuple[str, str]:
    """A value and its interval as text, with a dash for either that is missing."""
    return "-" if value is None else format(value, style), span(interval, style) if interval else "-"


def with_margin(value: float | None, interval: Interval | None) -> Cell:
    """A value with its margin under it, where the interval has no column of its own."""
    if value is None:
        return Cell("-")
    return Cell(f"{value:{SIGNED}}", f"±{margin(value, interval):.3f}" if interval else "")


def matrix(names: Sequence[str], cells: Sequence[Sequence[tuple[float, Interval] | None]]) -> Table:
    """A square table of estimates, shaded by size. Its columns are numbered, so that it stays narrow."""
    deepest = max([0.05, *(abs(cell[0]) for row in cells for cell in row if cell)])

    def shaded(value: float, interval: Interval) -> Cell:
        return with_margin(value, interval)._replace(shade=value / deepest)

    rows = [
        (f"{number}. {name}", *(shaded(*cell) if cell else "" for cell in row))
        for number, (name, row) in enumerate(zip(names, cells, strict=True), 1)
    ]
    return Table(("", *(str(number + 1) for number in range(len(names)))), rows)


def draw_estimates(
    axes: Any, rows: Sequence[Row], unit: str, style: str = SIGNED, level: float = 0.0
) -> None:
    """A horizontal bar for each row, with its interval."""
    for place, (_, value, interval, _, mark) in enumerate(rows):
        if value is not None:
            axes.barh(place, value - level, 0.6, level, color="#e69a7a" if value < level else "#7fb2d8")
        if interval:
            axes.plot(interval, [place] * 2, color="black", linewidth=1.2)
        if mark is not None:
            axes.plot(mark, place, marker="D", markersize=5, color="#b8860b", clip_on=False, zorder=3)
    titles = [_as_cell(row.title).text for row in rows]
    labels = [text if len(text) <= _LONGEST_LABEL else f"…{text[1 - _LONGEST_LABEL :]}" for text in titles]
    axes.set_yticks(range(len(rows)), labels)
    axes.set(xlabel=unit, ylim=(len(rows) - 0.5, -0.5), axisbelow=True)
    axes.axvline(level, color="0.3", linewidth=0.8)
    axes.locator_params("x", nbins=4)
    axes.grid(axis="x", alpha=0.25)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)
    if style == PERCENT:
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter("{x:.0%}")


def _as_cell(cell: str | Cell) -> Cell:
    return Cell(cell) if isinstance(cell, str) else cell
