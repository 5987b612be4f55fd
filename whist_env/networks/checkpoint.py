"""Reading and writing checkpoints, as a run folder or as one file. Nothing here imports torch.

A folder holds `checkpoint.json` and the safetensors files that it names. The JSON is replaced last and in one
step, so the folder holds one whole checkpoint at every moment.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from whist_env._compat import checkpoints as compat
from whist_env._support.checks import nests_deeper, one_of
from whist_env._support.files import DRAFTS, user_path, write_whole
from whist_env.arrays.suits import Shapes
from whist_env.errors import AgentError, CheckpointError
from whist_env.networks.metadata import (
    AIMS,
    FORMAT_VERSION,
    TRAINER,
    WEIGHTS,
    Arrays,
    Metadata,
    StoredFile,
    ZeroScore,
)
from whist_env.networks.names import locate
from whist_env.rules import VERSIONS

METADATA_FILE = "checkpoint.json"
GAME_FOLDER = "game"
FILE_FORMAT = "whist-checkpoint"
MAX_JSON_BYTES, MAX_JSON_DEPTH = 16 * 2**20, 32
_JOURNAL = DRAFTS.replace("*", "saving")  # lists the files that a save in progress creates or replaces


class DivergedError(AgentError):
    """A network's numbers have left all bounds."""


@dataclass(frozen=True, eq=False, repr=False)
class Checkpoint:
    """A saved player, held in memory. It can be pickled, and it never reads the disk again.

    Attributes:
        name: Where it came from, for messages.
        metadata: Its architecture, how it plays and how it was trained.
        arrays: The policy's weights, named as in the network's `state_dict`.
        critic: The critic's weights, whose names start with `critic.`. It is empty if there is no critic.
        game: The checkpoint that plays the end of a game for `aim=game`, if there is one.
    """

    name: str
    metadata: Metadata
    arrays: Arrays
    critic: Arrays = field(default_factory=dict)
    game: "Checkpoint | None" = None

    @classmethod
    def of(cls, metadata: Metadata, arrays: Arrays, name: str = "the network") -> Self:
        """Make a checkpoint from a policy's weights, which are NumPy arrays, and their metadata."""
        files = {WEIGHTS: _stored_file(WEIGHTS, _serialised(arrays))}
        return cls(name, metadata.model_copy(update={"files": files}), arrays)

    @property
    def digest(self) -> str:
        """The SHA-256 of the policy's weights file in the run folder. An exported file keeps it."""
        return self.metadata.files[WEIGHTS].sha256

    def for_aim(self, aim: str | None = None) -> "Checkpoint":
        """The checkpoint that plays the end of a game for `aim`: this one, or its end-of-game network."""
        aim = self.metadata.play.aim if aim is None else aim
        one_of("aim", aim, AIMS)
        if aim == "tricks" or not self.metadata.game_network:
            return self
        if self.game is None:
            raise CheckpointError(
                f"{self.name} plays the end of a game with a second network, but its folder {GAME_FOLDER}/ "
                "is missing or damaged. Copy that folder too, or share one file made by whist export"
            )
        return self.game

    def stages(self, aim: str | None = None) -> list[tuple["Checkpoint", ZeroScore | None]]:
        """Each network that plays for `aim`, and the score that it is shown. A second plays near game."""
        play, last = self.metadata.play, self.for_aim(aim)
        if last is self:
            return [(self, play.score_shown(aim))]
        if last.metadata.play.recall != play.recall:
            raise CheckpointError(f"{self.name} cannot hand a game over to {last.name}: their recalls differ")
        return [(self, play.score_shown("tricks")), (last, last.metadata.play.score_shown("game"))]

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the whole player as one safetensors file, replacing any file at that path."""
        header, parts = {"format": FILE_FORMAT}, {"": self}
        if (game := self.for_aim("game")) is not self:
            parts[f"{GAME_FOLDER}/"] = game
        arrays: dict[str, Any] = {}
        for prefix, part in parts.items():
            header[prefix + METADATA_FILE] = _json(part.metadata)
            arrays |= {f"{prefix}policy/{name}": array for name, array in part.arrays.items()}
            arrays |= {f"{prefix}critic/{name}": array for name, array in part.critic.items()}
        write_whole(user_path(file), _serialised(arrays, header | {"sha256": _checksum(arrays)}))

    def __repr__(self) -> str:
        return f"Checkpoint({self.name!r}, {self.metadata.architecture}, weights {self.digest[:8]})"


def read_checkpoint(source: str | os.PathLike[str]) -> Checkpoint:
    """Read a checkpoint of any release. This runs no code from it.

    Args:
        source: A shipped name such as `"champion"`, a run folder or one of its checkpoint's files, an
            exported `.safetensors` file, or an `hf://` address. A `Path` is always taken as a path.

    Returns:
        The checkpoint, with its critic and its end-of-game network.

    Raises:
        CheckpointError: If it is missing, damaged or of a newer format.
    """
    path, name = locate(source), os.fspath(source)
    if checkpoint := _read_one_file(path, name):
        return checkpoint
    checkpoint = _read_run(path, name)
    if (inner := _folder(path) / GAME_FOLDER / METADATA_FILE).exists():
        checkpoint.metadata.game_network = True
        with suppress(CheckpointError):  # `for_aim` refuses it, if it is ever needed
            checkpoint = replace(checkpoint, game=_read_run(inner, f"{name}/{GAME_FOLDER}"))
    return checkpoint


def read_metadata(source: str | os.PathLike[str]) -> Metadata:
    """Read only the metadata of a checkpoint, which is named as for `read_checkpoint`."""
    path = locate(source)
    if checkpoint := _read_one_file(path, os.fspath(source)):
        return checkpoint.metadata
    file = _folder(path) / METADATA_FILE
    try:
        with file.open("rb") as stream:
            return parse_metadata(stream.read(MAX_JSON_BYTES + 1), file)
    except (FileNotFoundError, NotADirectoryError):
        if path.suffix != ".safetensors":
            problem = f"{file.parent} holds no checkpoint: {METADATA_FILE} is missing"
        elif path.exists():
            problem = f"{path} was not written by whist export, and has no {METADATA_FILE} beside it"
        else:
            problem = f"{path} does not exist"
        raise CheckpointError(problem) from None


def read_trainer(folder: Path) -> tuple[Metadata, Arrays]:
    """Read a run's metadata and its trainer file, which holds what is needed to resume it."""
    metadata = read_metadata(folder)
    return metadata, _read_arrays(folder, metadata, TRAINER)


def parse_metadata(text: str | bytes, source: object) -> Metadata:
    """Check and migrate the text of a `checkpoint.json`. Errors name `source`."""
    if len(text) > MAX_JSON_BYTES:
        raise CheckpointError(f"{source} is larger than {MAX_JSON_BYTES >> 20} MB, the limit for metadata")
    too_deep = CheckpointError(f"{source} is nested more than {MAX_JSON_DEPTH} levels deep, the limit")
    try:
        stored = json.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise CheckpointError(f"{source} is truncated or damaged: {error}") from None
    if nests_deeper(stored, MAX_JSON_DEPTH):
        raise too_deep
    for key, newest in (("format_version", FORMAT_VERSION), ("environment_version", max(VERSIONS))):
        version = stored.get(key) if isinstance(stored, dict) else None
        if not isinstance(version, int):
            raise CheckpointError(f"{source} is not a whist-env checkpoint: it has no {key}")
        if version > newest:
            raise CheckpointError(
                f"{source} has {key} {version}, newer than this release's {newest}: upgrade whist-env"
            )
    with _damage(source):
        return compat.upgrade_metadata(stored)


def check_arrays(arrays: Arrays, shapes: Shapes, source: object) -> None:
    """Raise unless the arrays have just these names and shapes, and hold numbers."""
    for name in sorted(arrays.keys() | shapes.keys()):
        if name not in arrays or arrays[name].shape != shapes.get(name):
            raise CheckpointError(
                f"{source} does not fit the network that it describes: see the array {name}"
            )
        if np.isnan(arrays[name]).any():  # infinity may be meant, as in an attention mask
            raise CheckpointError(f"{source} is damaged or has diverged: the array {name} is not finite")


def write_checkpoint(folder: Path, metadata: Metadata, parts: Mapping[str, Arrays]) -> None:
    """Replace a folder's checkpoint with these arrays, by part. If this fails, the old one is still whole."""
    data = {part: _serialised(arrays) for part, arrays in parts.items()}
    files = {part: _stored_file(part, contents) for part, contents in data.items()}
    has_game = metadata.game_network or (folder / GAME_FOLDER / METADATA_FILE).exists()
    text = _json(metadata.model_copy(update={"files": files, "game_network": has_game}))
    # Only these files are ever deleted. Any others are the user's, whatever they are called.
    ours = _journal(folder) | {file.name for file in files.values() if not (folder / file.name).exists()}
    with suppress(CheckpointError):
        ours |= _files_in_use(folder)
    write_whole(folder / _JOURNAL, "\n".join(ours).encode())
    try:
        for part, file in files.items():
            write_whole(folder / file.name, data[part])
        write_whole(folder / METADATA_FILE, text.encode())
    finally:
        remove_leftovers(folder)
    if (inner := folder.resolve()).name == GAME_FOLDER:
        _declare_game_network(inner.parent)


def remove_leftovers(folder: Path) -> None:
    """Delete the files of an unfinished save, and of the checkpoint that a finished save has replaced."""
    # Windows cannot delete a file that a reader holds open. The journal then stays for the next call.
    with suppress(CheckpointError, OSError):
        unused = _journal(folder) - _files_in_use(folder)
        for file in [*folder.glob("*.safetensors")]:
            if file.name in unused:
                file.unlink()
        for draft in [*folder.glob(DRAFTS)]:
            draft.unlink()


def array_files(folder: Path) -> set[Path]:
    """All that `write_checkpoint` may leave in a folder besides the JSON, even when it is killed."""
    patterns = [DRAFTS, *(f"{part}-{'[0-9a-f]' * 8}.safetensors" for part in (WEIGHTS, TRAINER))]
    return {file for pattern in patterns for file in folder.glob(pattern)}


def _journal(folder: Path) -> set[str]:
    try:
        return set((folder / _JOURNAL).read_text("utf-8", "replace").split())
    except FileNotFoundError:
        return set()


def _files_in_use(folder: Path) -> set[str]:
    if not (folder / METADATA_FILE).exists():
        return set()
    return {file.name for file in read_metadata(folder).files.values()}


def _declare_game_network(folder: Path) -> None:
    """Have the outer checkpoint, if any, say that it needs `game/`, so that a copy without it is refused."""
    with suppress(CheckpointError):
        if not read_metadata(folder).game_network:
            stored = json.loads((folder / METADATA_FILE).read_bytes()) | {"game_network": True}
            write_whole(folder / METADATA_FILE, json.dumps(stored, indent=1).encode() + b"\n")


def _folder(path: Path) -> Path:
    if not path.is_file():
        return path
    if path.name != METADATA_FILE and path.suffix != ".safetensors":
        raise CheckpointError(
            f"{path} is not a checkpoint: expected a run folder, its {METADATA_FILE} or a safetensors file"
        )
    return path.parent


def _read_run(path: Path, name: str) -> Checkpoint:
    folder, metadata = _folder(path), read_metadata(path)
    if path != folder and path.name not in (METADATA_FILE, *(file.name for file in metadata.files.values())):
        raise CheckpointError(f"{path} is not the weights file that the {METADATA_FILE} beside it names")
    arrays = None
    try:
        arrays = _read_arrays(folder, metadata, WEIGHTS)
        trainer = _read_arrays(folder, metadata, TRAINER) if TRAINER in metadata.files else {}
    except CheckpointError:
        if read_metadata(folder).files != metadata.files:  # a running trainer has just saved again
            return _read_run(path, name)
        if arrays is None:
            raise
        trainer = {}  # a copy that was shared without its trainer file plays all the same
    critic = {key: array for key, array in trainer.items() if key.startswith("critic.")}
    return Checkpoint(name, metadata, arrays, critic)


def _read_arrays(folder: Path, metadata: Metadata, part: str) -> Arrays:
    if part not in metadata.files:
        raise CheckpointError(f"the checkpoint in {folder} has no {part} file")
    file = folder / metadata.files[part].name
    try:
        data = file.read_bytes()
    except FileNotFoundError:
        raise CheckpointError(f"{file} is missing") from None
    if hashlib.sha256(data).hexdigest() != metadata.files[part].sha256:
        raise CheckpointError(
            f"{file} is truncated or damaged: its checksum is not the one in {METADATA_FILE}"
        )
    with _damage(file):
        return compat.upgrade_arrays(metadata, safetensors.numpy.load(data))


def _read_one_file(path: Path, name: str) -> Checkpoint | None:
    """The checkpoint in a self-contained file, whatever the file is called. None for any other path."""
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        start = stream.read(9)  # safetensors begins with the length of its header, and then the header's JSON
    if start[4:] != b"\0\0\0\0{":
        return None
    with _damage(name), safe_open(path, "np") as file:
        header = file.metadata() or {}
        if header.get("format") not in (FILE_FORMAT, *compat.BARE_FORMATS):
            return None
        arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (it is no dict)
        if header["format"] != FILE_FORMAT:
            return Checkpoint.of(compat.bare_metadata(header), arrays, name)

    def under(prefix: str) -> Arrays:
        return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

    def part(prefix: str, label: str) -> Checkpoint:
        metadata = parse_metadata(header.get(prefix + METADATA_FILE, ""), f"the metadata of {label}")
        if WEIGHTS not in metadata.files:
            raise CheckpointError(f"the metadata of {label} is damaged: it names no weights")
        return Checkpoint(label, metadata, under(f"{prefix}policy/"), under(f"{prefix}critic/"))

    checkpoint = part("", name)
    if header.get("sha256") != _checksum(arrays):
        raise CheckpointError(f"{name} is damaged: its arrays do not match the checksum in its header")
    if checkpoint.metadata.game_network:
        return replace(checkpoint, game=part(f"{GAME_FOLDER}/", f"{name}/{GAME_FOLDER}"))
    return checkpoint


@contextmanager
def _damage(source: object) -> Iterator[None]:
    """Turn what the parsers raise on unexpected contents into an error that names the file."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise CheckpointError(f"{source} is damaged: {where}: {fault['msg']}") from None
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise CheckpointError(f"{source} is truncated or damaged: {error}") from None


def _json(metadata: Metadata) -> str:
    return metadata.model_copy(update={"format_version": FORMAT_VERSION}).model_dump_json(indent=1) + "\n"


def _serialised(arrays: Arrays, header: dict[str, str] | None = None) -> bytes:
    # safetensors writes an array's memory as it lies, which would scramble a transposed one.
    return safetensors.numpy.save(
        {key: np.asarray(array, order="C") for key, array in arrays.items()}, header
    )


def _checksum(arrays: Arrays) -> str:
    return hashlib.sha256(
        b"".join(key.encode() + arrays[key].tobytes() for key in sorted(arrays))
    ).hexdigest()


def _stored_file(part: str, contents: bytes) -> StoredFile:
    digest = hashlib.sha256(contents).hexdigest()
    return StoredFile(name=f"{part}-{digest[:8]}.safetensors", sha256=digest)
