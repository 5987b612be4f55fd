"""The names of the shipped networks, and where a named checkpoint is."""

import os
from pathlib import Path

from whist_env._support import hub
from whist_env._support.bundled import CHECKPOINTS
from whist_env._support.checks import suggestion
from whist_env._support.files import user_path
from whist_env.errors import CheckpointError

# A plain name may move to a later version. A versioned name never changes its play.
LATEST = {
    "novice": "novice-v1",
    "club": "club-v1",
    "champion": "champion-v3",
    "heuristic-imitation": "heuristic-imitation-v1",
}
SHIPPED = ("novice-v1", "club-v1", "champion-v1", "champion-v2", "champion-v3")  # the ladder
SHORT_RECALL = ("forgetful-v1", "recurrent-v1")
_PARTNERS = ("partner-suits-a-v1", "partner-suits-b-v1", "partner-transformer-v1")

FOLDERS = {
    **{name: CHECKPOINTS / name for name in (*SHIPPED, *SHORT_RECALL, "heuristic-imitation-v1")},
    **{name: CHECKPOINTS / "partners" / name for name in _PARTNERS},
}


def locate(source: str | os.PathLike[str]) -> Path:
    """Find a checkpoint on this machine.

    Args:
        source: A shipped name such as `"champion"`, an `hf://` address, or a path. A `Path` is always a path.

    Returns:
        The folder or the file. A file on the Hub is downloaded first.
    """
    if not isinstance(source, str):
        return user_path(source)
    if source.startswith(hub.PREFIX):
        return hub.fetch(source)
    path = FOLDERS.get(LATEST.get(source, source)) or user_path(source)
    if not os.path.exists(path):  # noqa: PTH110 (pathlib's test raises on a name that no file can have)
        hint = suggestion(source, [*LATEST, *FOLDERS])
        raise CheckpointError(f"no shipped network, folder or file is named {source!r}.{hint}")
    return path
