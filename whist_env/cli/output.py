"""What the commands that measure share: clean output, Ctrl-C, and the files that they write."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import typer
from rich import box
from rich import table as rich_table
from rich.console import Console
from rich.text import Text

from whist_env._support.files import write_whole
from whist_env.errors import InvalidInputError, MatchError, WhistError
from whist_env.evaluation import Interrupted, Result
from whist_env.evaluation.layout import Cell, Heading, Highlights, Note, Report, Table
from whist_env.pbn import write_pbn

_INTERRUPTED = 130  # the shell's status for Ctrl-C, which SIGTERM gets too
_NARROWEST_NAMES = 14


def measure_and_report(
    measure: Callable[[], Result],
    as_json: bool,
    overwrite: bool,
    html: Path | None = None,
    csv: Path | None = None,
    figure: Path | None = None,
    save: Path | None = None,
) -> None:
    """Check the files, measure, write the files, print the result, and exit with its status.

    The files are written first, so that a closed pipe does not lose them. One that cannot be written does not
    lose the others, or the printed result.
    """
    named = {"html": html, "csv": csv, "figure": figure, "save": save}
    files = {option: path for option, path in named.items() if path}
    if len({path.resolve() for path in files.values()}) < len(files):
        raise InvalidInputError("give each output file a name of its own")
    if figure:
        from whist_env.evaluation.charts import check_format

        check_format(figure)
    for path in files.values():
        _check_output(path, overwrite)

    result, status = _measured(measure)
    for option, path in files.items():
        try:
            _check_output(path, overwrite)  # again, since minutes may have passed
            _write(result, option, path)
        except (WhistError, OSError) as error:
            note(f"error: {error}")
            status = status or 1
    if as_json:
        print(result.to_json())
        for line in result.notes:
            note(line)
    else:
        print_report(result.report())
    raise typer.Exit(status)


def note(text: str) -> None:
    """Tell the user something that is not the result."""
    print(text, file=sys.stderr)


def print_report(report: Report) -> None:
    """Print everything but the plots."""
    # Names come from files, so nothing in them is read as markup.
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(f"{report.title}: {report.subtitle}", soft_wrap=True)
    for block in report.blocks:
        match block:
            case str():
                console.print(block)
            case Heading(text, level=1):
                console.print(f"\n{text}", style="bold underline")
            case Heading(text):
                console.print(text, style="bold")
            case Note(text):
                console.print(f"Note: {text}", soft_wrap=True)  # never wrapped, since it may hold a command
            case Highlights(figures):
                lines = (f"{title}: {figure} ({detail})\n" for title, figure, detail in figures)
                console.print("".join(lines), soft_wrap=True)
            case Table():
                _print_table(console, block)


def _print_table(console: Console, table: Table) -> None:
    """A table wider than the terminal runs on, rather than lose digits."""
    names = rich_table.Column(table.headers[0], overflow="fold")
    figures = [rich_table.Column(header, justify="right", no_wrap=True) for header in table.headers[1:]]
    shown = rich_table.Table(names, *figures, box=box.SIMPLE_HEAD)
    for row in table.cells:
        shown.add_row(*map(_text, row))
    needed = _NARROWEST_NAMES
    for column in figures:
        lines = "\n".join(map(str, [column.header, *column.cells])).splitlines()
        needed += max(map(len, lines)) + 3  # with its padding and its border
    width = console.width
    console.width = max(width, needed)
    console.print(shown)
    console.width = width


def _text(cell: Cell) -> Text:
    pale = round(255 - 130 * abs(cell.shade))
    colour = f"255,{pale},{pale}" if cell.shade < 0 else f"{pale},{(pale + 255) // 2},255"
    text = Text(cell.text, style=f"black on rgb({colour})" if cell.shade else "")
    return text.append(f"\n{cell.detail}", style="dim") if cell.detail else text


def _measured(measure: Callable[[], Result]) -> tuple[Result, int]:
    """The result and the exit status. After Ctrl-C or an agent's failure, the result is what had finished."""
    try:
        with _stdout_to_stderr():
            return measure(), 0
    except Interrupted as interruption:
        return interruption.result, _INTERRUPTED
    except KeyboardInterrupt as stop:
        note("\n".join(["Interrupted before anything had finished.", *getattr(stop, "__notes__", [])]))
        raise typer.Exit(_INTERRUPTED) from None
    except MatchError as error:
        note("\n".join([f"error: {error}", *getattr(error, "__notes__", [])]))
        if error.result is None:
            raise typer.Exit(1) from None
        return error.result, 1


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Whatever agents print goes to stderr, even from compiled code or child processes."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _check_output(path: Path, overwrite: bool) -> None:
    """Refuse a file now, rather than after a long match."""
    if path.is_dir():
        raise InvalidInputError(f"{path} is a folder: name a file")
    if path.exists() and not overwrite:
        raise InvalidInputError(f"{path} already exists: choose another name, or add --overwrite")
    if path.exists() and not path.is_file():
        raise InvalidInputError(f"{path} is not an ordinary file")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InvalidInputError(f"cannot write {path}: {error.strerror}") from None


def _write(result: Any, option: str, path: Path) -> None:
    """Write the file of the option `html`, `csv`, `figure` or `save`."""
    if option == "html":
        write_whole(path, result.to_html().encode())
    elif option == "csv":
        text = result.to_csv()
        write_whole(path, text.encode("ascii" if text.isascii() else "utf-8-sig"))  # Excel needs the mark
    elif option == "figure":
        from whist_env.evaluation import charts

        charts.save_figure(charts.FIGURES[type(result)](result), path)
    elif boards := result.boards():
        write_pbn(path, boards, overwrite=True)
    else:
        note(f"There is no board to save, so {path} was not written.")
        return
    note(f"Wrote {path}")
