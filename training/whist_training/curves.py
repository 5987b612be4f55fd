"""TensorBoard's event file. It is written in step, since a background writer would hide a full disk."""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter


class Curves:
    """Scalars against the number of deals, from `deals` on."""

    def __init__(self, folder: Path, deals: int) -> None:
        self._file = folder / f"events.out.tfevents.{time.time_ns()}.whist"
        self._write(Event(file_version="brain.Event:2"))
        # Tells TensorBoard to drop the points that a killed run wrote after its last checkpoint.
        self._write(Event(step=deals + 1, session_log=SessionLog(status=SessionLog.START)))

    def add(self, deals: int, scalars: Mapping[str, float]) -> None:
        """Record a point on each named curve."""
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._write(Event(step=deals, summary=Summary(value=values)))

    def _write(self, event: Event) -> None:
        event.wall_time = time.time()
        with self._file.open("ab") as stream:
            RecordWriter(stream).write(event.SerializeToString())
