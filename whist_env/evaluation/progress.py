"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Bar: TypeAlias = Callable[[int], None]


@contextmanager
def progress_bar(description: str, total: int, wanted: bool) -> Iterator[Bar]:
    """A function that moves a bar on. The bar shows on stderr if that is a terminal, and leaves no trace."""
    if not wanted or not (console := Console(stderr=True)).is_terminal:
        yield lambda _: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(*columns, TimeRemainingColumn(), console=console, transient=True) as progress:
        task = progress.add_task(description, total=total)
        yield lambda steps: progress.advance(task, steps)
