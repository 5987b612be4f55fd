"""The folder of a run: who may write to it, and what is saved there."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from whist_env.agents.network.checkpoint import (
    METADATA_FILE,
    TRAINER,
    WEIGHTS,
    Arrays,
    Metadata,
    read_checkpoint,
    read_metadata,
    write_checkpoint,
)
from whist_env.agents.network.weights import copy_arrays, to_arrays
from whist_env.errors import CheckpointError, InvalidInputError
from whist_training.config import Config
from whist_training.config_files import ConfigError, make_config
from whist_training.learner import Learner

RUNS = Path("runs")
_LOCK_FILE = ".lock"
_FIXED_FOR_A_RUN = ("seed", "network", "critic")


class RunFolderError(InvalidInputError):
    """The folder cannot take this run."""


class Start(NamedTuple):
    """Where a run starts from: nothing, or a checkpoint's arrays."""

    metadata: Metadata
    weights: Arrays | None = None
    trainer: Arrays | None = None

    def restore(self, learner: Learner) -> None:
        if self.weights is not None and self.trainer is not None:
            copy_arrays(self.weights, learner.average.state_dict(), "the run's weights file")
            copy_arrays(self.trainer, learner.tensors(), "the run's trainer file")


def new_folder(name: str) -> Path:
    """`runs/NAME`, or the first of `runs/NAME-2`, `runs/NAME-3`, ... that is free."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(RUNS / free for free in names if not (RUNS / free).exists())


def latest_folder(name: str = "") -> Path:
    """The run under `runs/` that was saved last, among those whose names start with `name`."""
    saved = [file for file in RUNS.glob(f"*/{METADATA_FILE}") if file.parent.name.startswith(name)]
    if not saved:
        raise RunFolderError(f"there is no run to resume in {RUNS / name}*: name its folder with --out")
    return max(saved, key=lambda file: file.stat().st_mtime).parent


def stored_config(folder: str | os.PathLike[str], settings: Sequence[str] = ()) -> Config:
    """The config that a run was saved with, changed by `settings`."""
    return make_config(read_metadata(folder).config, settings, f"the config of {folder}")


@contextmanager
def opened(folder: Path, config: Config, resume: bool) -> Iterator[Start]:
    """Hold the folder for one trainer. A new run needs an empty one."""
    if resume:
        read_metadata(folder)
    else:
        _check_empty(folder)
        folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK_FILE)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise RunFolderError(f"another process is training in {folder}") from None
    try:
        fresh = Metadata(shape=config.network, seed=config.seed, config=config.model_dump())
        yield _resumed(folder, config) if resume else Start(fresh)
    finally:
        lock.release()


def save(folder: Path, metadata: Metadata, learner: Learner) -> None:
    """Write a checkpoint that can be played and resumed."""
    if not all(tensor.isfinite().all() for tensor in learner.tensors().values()):
        raise CheckpointError(
            f"training has diverged; {folder} keeps its last checkpoint. Resume with lower rates"
        )
    parts = {WEIGHTS: to_arrays(learner.average.state_dict()), TRAINER: to_arrays(learner.tensors())}
    write_checkpoint(folder, metadata, parts)


def _check_empty(folder: Path) -> None:
    if (folder / METADATA_FILE).exists():
        raise RunFolderError(
            f"{folder} already holds a run: add --resume to carry on, or choose another --out"
        )
    if folder.exists() and (not folder.is_dir() or any(file.name != _LOCK_FILE for file in folder.iterdir())):
        raise RunFolderError(f"{folder} exists and is not an empty folder: choose another --out")


def _resumed(folder: Path, config: Config) -> Start:
    stored = stored_config(folder)
    for key in _FIXED_FOR_A_RUN:
        if getattr(config, key) != getattr(stored, key):
            raise ConfigError(f"{key} cannot change when a run resumes: {folder} has {getattr(stored, key)}")
    metadata, weights = read_checkpoint(folder)
    _, trainer = read_checkpoint(folder, TRAINER)
    return Start(metadata.model_copy(update={"config": config.model_dump()}), weights, trainer)
