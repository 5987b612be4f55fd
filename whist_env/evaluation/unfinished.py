"""Keeping what a long measurement had finished when it was stopped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from whist_env.errors import MatchError
from whist_env.evaluation.match import Interrupted


@contextmanager
def keeping(so_far: Callable[[], object | None]) -> Iterator[None]:
    """Give an interruption, or an agent's failure, the `result` so far. `None` means that there is none."""
    try:
        yield
    except KeyboardInterrupt:
        raise (KeyboardInterrupt() if (result := so_far()) is None else Interrupted(result)) from None
    except MatchError as error:
        error.result = so_far()
        raise
