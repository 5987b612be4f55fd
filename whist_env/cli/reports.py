"""Reports in the terminal, and the pages and figures that commands write."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.text import Text

from whist_env._support.files import write_whole
from whist_env.cli.printing import print_parts, table_of
from whist_env.cli.reporting import check_output, note
from whist_env.evaluation.report.html import Reported
from whist_env.evaluation.report.layout import Block, Cell, Heading, Highlights, Note, Report, Table
from whist_env.evaluation.result import remarks_on

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def print_report(report: Report) -> None:
    """Print everything but the plots."""
    title = f"{report.title}: {report.subtitle}\n"
    print_parts([title, *(part for block in report.blocks for part in _parts(block))])


def print_remarks(player: Mapping[str, Any]) -> None:
    """Print what a reader should know about a player, for a result that has no `Report`."""
    print_parts([part for remark in remarks_on(player) for part in _parts(remark)])


def print_json(text: str, notes: Sequence[str]) -> None:
    """Print a result's JSON, alone on stdout, and its notes on stderr."""
    print(text)
    for line in notes:
        note(line)


def write_page(path: Path, result: Reported, overwrite: bool) -> None:
    """Write the result as HTML."""
    check_output(path, overwrite)  # again, since minutes may have passed
    write_whole(path, result.to_html().encode())
    note(f"Wrote {path}")


def check_figure(path: Path, overwrite: bool) -> None:
    """`check_output`, for a file that Matplotlib will draw."""
    from whist_env.evaluation.report.plots import check_format

    check_format(path)
    check_output(path, overwrite)


def write_figure(path: Path, figure: "Figure", overwrite: bool) -> None:
    """Write the figure, in the format that its name ends in."""
    from whist_env.evaluation.report.plots import save_figure

    check_output(path, overwrite)
    save_figure(figure, path)
    note(f"Wrote {path}")


def _parts(block: Block) -> Iterator[RenderableType]:
    match block:
        case str():
            yield Text(block)
        case Heading(text, level):
            yield Text(f"\n{text}" if level == 1 else text, style="bold underline" if level == 1 else "bold")
        case Note(text):
            yield f"Note: {text}"  # never wrapped, since it may hold a command
        case Highlights(figures):
            yield "".join(f"{title}: {figure} ({detail})\n" for title, figure, detail in figures)
        case Table():
            yield table_of(block.headers, [list(map(_text, row)) for row in block.cells])


def _text(cell: Cell) -> Text:
    pale = round(255 - 130 * abs(cell.shade))
    colour = f"255,{pale},{pale}" if cell.shade < 0 else f"{pale},{(pale + 255) // 2},255"
    text = Text(cell.text, style=f"black on rgb({colour})" if cell.shade else "")
    return text.append(f"\n{cell.detail}", style="dim") if cell.detail else text
