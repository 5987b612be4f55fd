"""Printing results to the terminal, with no digit lost."""

import io
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

_NARROWEST_NAMES = 14


def table_of(headers: Sequence[str], rows: Iterable[Sequence[str | Text]], gap: int = 1) -> Table:
    """Names in the first column, and figures in the others."""
    figures = (Column(header, justify="right", no_wrap=True) for header in headers[1:])
    table = Table(Column(headers[0], overflow="fold"), *figures, box=box.SIMPLE_HEAD, padding=(0, gap))
    for row in rows:
        table.add_row(*row)
    return table


def print_parts(parts: Iterable[RenderableType]) -> None:
    """Lines and tables, on stdout."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a result is not lost to a narrow encoding
    # Names come from files, so nothing in them is read as markup.
    console = Console(markup=False, emoji=False, highlight=False)
    width = console.width
    for part in parts:
        # A table wider than the terminal runs on, rather than lose digits.
        console.width = (
            max(width, _NARROWEST_NAMES + _figures_width(part)) if isinstance(part, Table) else width
        )
        console.print(part, soft_wrap=isinstance(part, str))


def _figures_width(table: Table) -> int:
    columns = ([column.header, *column.cells] for column in table.columns[1:])
    widths = (max(len(line) for cell in cells for line in str(cell).split("\n")) for cells in columns)
    return sum(width + 1 + 2 * table.padding[1] for width in widths)
