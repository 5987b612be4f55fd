"""The progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeAlias

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Bar: TypeAlias = Callable[[float], None]

_SECONDS_A_LINE = 10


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


@contextmanager
def share_done(description: str, wanted: bool) -> Iterator[Bar]:
    """Like `progress_bar`, for shares of a long job that sum to 1. A log gets a line now and then."""
    to_log = wanted and not Console(stderr=True).is_terminal
    done = began = logged = 0.0

    def advance(share: float) -> None:
        nonlocal done, began, logged
        bar(100 * share)
        now = time.monotonic()
        if not done:  # what came before says little of the pace
            began = logged = now
        done += share
        if to_log and now - logged >= _SECONDS_A_LINE:
            logged, left = now, (now - began) * max(1 - done, 0) / done
            print(f"{description}: {done:.0%} done, {timedelta(seconds=round(left))} left", file=sys.stderr)

    with progress_bar(description, 100, wanted) as bar:
        yield advance
