"""Writing a file whole or not at all."""

import os
from pathlib import Path

DRAFTS = ".whist-*.partial"  # what a killed process may leave behind


def write_whole(path: Path, data: bytes) -> None:
    """Create or replace a file in one step. If this fails, the old file is untouched."""
    draft = path.with_name(DRAFTS.replace("*", os.urandom(8).hex()))
    try:
        with draft.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        if draft.exists():
            draft.unlink()
