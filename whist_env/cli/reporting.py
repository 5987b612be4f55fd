"""What the commands that measure share: clean output, Ctrl-C, and the files that they write."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from whist_env.errors import InvalidInputError, MatchError
from whist_env.evaluation import Interrupted

T = TypeVar("T")

INTERRUPTED = 130  # the shell's status for Ctrl-C, which SIGTERM gets too


def measured(measure: Callable[[], T]) -> tuple[T, int]:
    """The result and the exit status. After Ctrl-C or an agent's failure, the result is what had finished.

    Whatever the agents print goes to stderr.
    """
    try:
        with _stdout_to_stderr():
            return measure(), 0
    except Interrupted as interruption:
        return interruption.result, INTERRUPTED
    except KeyboardInterrupt:
        note("Interrupted before anything had finished.")
        raise SystemExit(INTERRUPTED) from None
    except MatchError as error:
        if error.result is None:
            raise
        note(f"error: {error}")
        return error.result, 1


def note(text: str) -> None:
    """Tell the user something that is not the result."""
    print(text, file=sys.stderr)


def check_output(path: Path, overwrite: bool) -> None:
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


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """By descriptor too, for agents with compiled code or child processes."""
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
