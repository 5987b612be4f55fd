"""What the reader and the writer report."""

from whist_env.errors import InvalidInputError


class PbnError(InvalidInputError):
    """A PBN file cannot be read or written, or under `strict` one of its boards cannot be used."""


class PbnWarning(UserWarning):
    """A board was left out, or its `Result` was overruled by its play."""


class Fault(Exception):
    """Why one board cannot be used. The reader turns it into a `PbnWarning` or a `PbnError`."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(reason)
        self.line, self.reason = line, reason
