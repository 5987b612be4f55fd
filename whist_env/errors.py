"""The errors that bad input raises. The command line prints any `WhistError` without a traceback."""

from typing import Any


class WhistError(Exception):
    """Base of every error that this package raises on purpose."""


class InvalidInputError(WhistError, ValueError):
    """An argument that makes no sense, such as an unknown rule option."""


class InvalidCardError(InvalidInputError):
    """Not a card at all: unknown text, a number outside 0-51, or an array of the wrong shape."""


class CardTypeError(InvalidCardError, TypeError):
    """An action that is not an integer."""


class IllegalCardError(WhistError, ValueError):
    """A real card that the seat may not play: it is not held, or it revokes."""


class InvalidDealError(InvalidInputError):
    """Hands, dealer, trump, turn-up or score that do not make a deal."""


class ResetNeededError(WhistError, RuntimeError):
    """No episode is in progress."""


class AgentError(WhistError, ValueError):
    """An agent cannot be found, set up or seated."""


class MatchError(WhistError, RuntimeError):
    """An agent raised or played an illegal card in a match, or one of its worker processes died.

    Attributes:
        result: What had finished before the error, or `None` if nothing had.
    """

    result: Any = None


class WorkerError(WhistError, RuntimeError):
    """A worker process died, or its work raised an error that is not ours."""


class CheckpointError(WhistError, ValueError):
    """A checkpoint is missing, damaged or of a newer format."""


class MissingExtraError(WhistError, ImportError):
    """An optional dependency is not installed."""


class IllegalCardWarning(UserWarning):
    """An illegal card was replaced or taken back."""
