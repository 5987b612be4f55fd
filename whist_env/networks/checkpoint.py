"""Checkpoints: a folder with `checkpoint.json` and the safetensors files that it names.

The JSON is replaced last and in one step, so a folder holds one whole checkpoint at every moment.
"""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeAlias

import safetensors.numpy
from numpy.typing import NDArray
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_serializer
from safetensors import SafetensorError

from whist_env._support.files import DRAFTS, user_path, write_whole
from whist_env.errors import CheckpointError
from whist_env.rules import VERSIONS

FORMAT_VERSION = 2
METADATA_FILE = "checkpoint.json"
WEIGHTS, TRAINER = "weights", "trainer"

Arrays: TypeAlias = Mapping[str, NDArray[Any]]


class Shape(BaseModel):
    """The size of a built-in network."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    width: int = Field(64, ge=4, le=2048, description="hidden units for each suit")
    context: int = Field(128, ge=4, le=4096, description="hidden units that the suits share")
    blocks: int = Field(2, ge=1, le=32, description="rounds of exchange between the two")


class CurvePoint(BaseModel):
    """One of the matches that a run plays as it goes."""

    deals: int
    seconds: float
    edge: float
    edge_ci95: tuple[float, float]
    match: str = "against heuristic-v1"
    won: float | None = None  # the share of episodes, in a run that is paid for winning them
    won_ci95: tuple[float, float] | None = None

    @model_serializer(mode="wrap")
    def _without_defaults(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """A plain run's points keep the four keys that scorecards have always had."""
        return {
            key: value for key, value in dump(self).items() if value != CurvePoint.model_fields[key].default
        }


class Progress(BaseModel):
    """What a run has spent, over all of its ranks and restarts."""

    iterations: int = 0
    deals: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


class StoredFile(BaseModel):
    """A safetensors file beside the JSON."""

    name: str = Field(pattern=r"^[\w.-]+\.safetensors$")
    sha256: str


class Metadata(BaseModel):
    """The contents of `checkpoint.json`."""

    format_version: int = FORMAT_VERSION
    environment_version: int = 0
    architecture: str = "suits-1"
    options: dict[str, Any] = Field(validation_alias=AliasChoices("options", "shape"))  # version 1's name
    seed: int = 0
    config: dict[str, Any] = {}
    critic_share: float = 0.0  # of the budget, at its start, in which only the critic learns
    progress: Progress = Progress()
    curve: list[CurvePoint] = []
    files: dict[str, StoredFile] = {}

    @property
    def shape(self) -> Shape:
        """The options of a built-in architecture."""
        return Shape(**self.options)


def checkpoint_folder(path: str | os.PathLike[str]) -> Path:
    """The folder of a checkpoint that is named by the folder or by one of its files."""
    path = user_path(path)
    if path.is_file() and path.name != METADATA_FILE and path.suffix != ".safetensors":
        raise CheckpointError(
            f"{path} is not a checkpoint: expected a folder, its {METADATA_FILE} or its weights"
        )
    return path.parent if path.is_file() else path


def read_metadata(path: str | os.PathLike[str]) -> Metadata:
    """The checked contents of a checkpoint's JSON."""
    file = checkpoint_folder(path) / METADATA_FILE
    try:
        stored = json.loads(file.read_bytes())
    except FileNotFoundError:
        raise CheckpointError(f"{file.parent} holds no checkpoint: {METADATA_FILE} is missing") from None
    except ValueError as error:
        raise CheckpointError(f"{file} is truncated or damaged: {error}") from None
    for key, newest in (("format_version", FORMAT_VERSION), ("environment_version", max(VERSIONS))):
        version = stored.get(key) if isinstance(stored, dict) else None
        if not isinstance(version, int):
            raise CheckpointError(f"{file} is not a whist-env checkpoint: it has no {key}")
        if version > newest:
            raise CheckpointError(
                f"{file} has {key} {version}, newer than this release's {newest}: upgrade whist-env"
            )
    try:
        return Metadata.model_validate(stored)
    except ValidationError as error:
        fault = error.errors()[0]
        raise CheckpointError(
            f"{file} is damaged: {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        ) from None


def read_checkpoint(path: str | os.PathLike[str], part: str = WEIGHTS) -> tuple[Metadata, Arrays]:
    """A checkpoint's metadata, and the arrays of its WEIGHTS or its TRAINER part."""
    metadata, folder = read_metadata(path), checkpoint_folder(path)
    if part not in metadata.files:
        raise CheckpointError(f"the checkpoint in {folder} has no {part} file")
    file = folder / metadata.files[part].name
    if (named := user_path(path)).suffix == ".safetensors" and named.is_file() and named != file:
        raise CheckpointError(f"{path} is not the {part} file that its {METADATA_FILE} names, {file.name}")
    try:
        data = file.read_bytes()
    except FileNotFoundError:
        if read_metadata(folder) != metadata:  # a running trainer has just moved on
            return read_checkpoint(folder, part)
        raise CheckpointError(f"{file} is missing") from None
    if hashlib.sha256(data).hexdigest() != metadata.files[part].sha256:
        raise CheckpointError(
            f"{file} is truncated or damaged: its checksum is not the one in {METADATA_FILE}"
        )
    try:
        return metadata, safetensors.numpy.load(data)
    except SafetensorError as error:
        raise CheckpointError(f"{file} is not a safetensors file: {error}") from None


def write_checkpoint(folder: Path, metadata: Metadata, parts: Mapping[str, Arrays]) -> None:
    """Replace the folder's checkpoint. If this fails, the old one is still whole."""
    data = {part: safetensors.numpy.save(dict(arrays)) for part, arrays in parts.items()}
    files = {part: _stored_file(part, contents) for part, contents in data.items()}
    text = metadata.model_copy(update={"files": files, "format_version": FORMAT_VERSION}).model_dump_json(
        indent=1
    )
    before, after = array_files(folder), {folder / file.name for file in files.values()}
    try:
        for part, file in files.items():
            write_whole(folder / file.name, data[part])
        write_whole(folder / METADATA_FILE, text.encode() + b"\n")
    except OSError:
        _remove(after - before)
        raise
    _remove(before - after)


def array_files(folder: Path) -> set[Path]:
    """All that `write_checkpoint` may leave in a folder besides the JSON, even when it is killed."""
    patterns = [DRAFTS, *(f"{part}-{'[0-9a-f]' * 8}.safetensors" for part in (WEIGHTS, TRAINER))]
    return {file for pattern in patterns for file in folder.glob(pattern)}


def _stored_file(part: str, contents: bytes) -> StoredFile:
    digest = hashlib.sha256(contents).hexdigest()
    return StoredFile(name=f"{part}-{digest[:8]}.safetensors", sha256=digest)


def _remove(files: set[Path]) -> None:
    for file in files:
        with suppress(OSError):  # Windows keeps a file that a reader holds, and the next save tries again
            file.unlink()
