"""A word on an agent that takes very long. It is never stopped: slow agents are allowed."""

import sys
import threading
import time
from typing import Self

PATIENCE = 30.0  # seconds; a first card may wait a third of that for the compiler


class Watchdog:
    """Within its `with`, a long wait is reported on stderr, and again each time that it has doubled."""

    def __init__(self, awaited: str | None = None) -> None:
        self.expect(awaited)

    def expect(self, awaited: str | None) -> None:
        """Begin to wait for something, such as `champion to play`, or for nothing."""
        self._wait = awaited, time.monotonic()

    def __enter__(self) -> Self:
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def _watch(self) -> None:
        watched, limit = self._wait, PATIENCE
        while not self._over.wait(PATIENCE / 30):
            if watched is not self._wait:
                watched, limit = self._wait, PATIENCE
            awaited, since = watched
            if awaited and (seconds := time.monotonic() - since) >= limit:
                print(
                    f"Still waiting for {awaited}, after {seconds:.0f} seconds.", file=sys.stderr, flush=True
                )
                limit = 2 * seconds
