"""The folder of a run: who may write to it, what a run starts from, and what is saved there."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch import nn

from whist_env.engine.tables import Tables
from whist_env.errors import InvalidInputError
from whist_env.networks.aims import score_shown
from whist_env.networks.checkpoint import (
    METADATA_FILE,
    TRAINER,
    WEIGHTS,
    Arrays,
    Metadata,
    array_files,
    read_metadata,
    write_checkpoint,
)
from whist_env.networks.growth import grow
from whist_env.networks.protocol import ViewPositions, log_chances, run
from whist_env.networks.weights import copy_arrays, network_of, read_arrays, to_arrays
from whist_training.config import Config
from whist_training.config_files import ConfigError, init_aim, init_path, make_config, stored_config
from whist_training.learner import Learner

__all__ = [
    "RunFolderError",
    "Start",
    "holds_run",
    "latest_folder",
    "new_folder",
    "opened",
    "save",
    "stored_config",
]

RUNS = Path("runs")
SNAPSHOTS = "snapshots"
_LOCK_FILE = ".lock"
_CPU = torch.device("cpu")


class RunFolderError(InvalidInputError):
    """The folder cannot take this run."""


class Start(NamedTuple):
    """All that a process needs to take up a run, with no look at its folder."""

    folder: Path
    config: Config
    metadata: Metadata
    weights: Arrays
    trainer: Arrays

    def learner(self, device: torch.device) -> Learner:
        learner = Learner(self.config, device)
        copy_arrays(self.weights, learner.average.state_dict(), "the run's weights file")
        copy_arrays(self.trainer, learner.tensors(), "the run's trainer file")
        return learner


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


def holds_run(folder: Path) -> bool:
    """Whether a checkpoint has been saved there."""
    return (folder / METADATA_FILE).exists()


@contextmanager
def opened(folder: Path, config: Config, resume: bool) -> Iterator[Start]:
    """Hold the folder for one trainer. A new run needs an empty one. Nothing is saved yet."""
    if resume:
        read_metadata(folder)
    else:
        _check_empty(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK_FILE)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise RunFolderError(f"another process is training in {folder}") from None
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(np.random.default_rng(config.seed).integers(2**63)))
            start = (_resumed if resume else _new)(folder, config)
        yield start
    finally:
        lock.release()
        if is_new and not holds_run(folder):
            with suppress(OSError):
                (folder / _LOCK_FILE).unlink(missing_ok=True)
                folder.rmdir()


def save(folder: Path, metadata: Metadata, learner: Learner, resumable: bool = True) -> None:
    """Write a checkpoint that can be played, unless the networks have diverged."""
    learner.check()
    parts = {WEIGHTS: to_arrays(learner.average.state_dict())}
    folder.mkdir(parents=True, exist_ok=True)
    write_checkpoint(folder, metadata, parts | ({TRAINER: to_arrays(learner.tensors())} if resumable else {}))


def _check_empty(folder: Path) -> None:
    """What a run that was killed during its first save has left counts as nothing."""
    if holds_run(folder):
        raise RunFolderError(
            f"{folder} already holds a run: add --resume to carry on, or choose another --out"
        )
    if folder.exists() and (
        not folder.is_dir() or set(folder.iterdir()) - array_files(folder) - {folder / _LOCK_FILE}
    ):
        raise RunFolderError(f"{folder} exists and is not an empty folder: choose another --out")


def _new(folder: Path, config: Config) -> Start:
    learner = Learner(config, _CPU)
    needs_critic = config.init is not None and not _initialise(learner, config, config.init)
    metadata = Metadata(
        architecture=config.network.architecture,
        options=config.network.keywords(),
        seed=config.seed,
        config=config.model_dump(),
        critic_share=config.optimiser.critic_first * needs_critic,
    )
    return Start(
        folder, config, metadata, to_arrays(learner.average.state_dict()), to_arrays(learner.tensors())
    )


def _initialise(learner: Learner, config: Config, init: str) -> bool:
    """Give the learner a checkpoint's policy, and its critic if that fits. Returns whether that is ready."""
    path = init_path(init)
    metadata, weights = read_arrays(path)
    if metadata.architecture != config.network.architecture:
        raise ConfigError(
            f"{init} has the architecture {metadata.architecture}, not {config.network.architecture}"
        )
    source = network_of(metadata, weights, path, trust=True)  # the config has named the same class
    try:
        grow(source, learner.policy)
        _check_same_play(source, learner.policy)
    except InvalidInputError as error:
        sizes = f"{metadata.options} to {config.network.keywords()}"
        raise ConfigError(f"cannot take {init} from {sizes}: {error}") from None
    shown = score_shown(metadata.config, init_aim(init))
    if shown not in (None, score_shown(config.model_dump(), "game")) and hasattr(learner.policy, "fix_score"):
        love_all = ViewPositions(shown.in_views(Tables(1, seed=0).views()), _CPU)
        learner.policy.fix_score(love_all.observation)  # type: ignore[operator]
    for network in (learner.average, learner.past):
        network.load_state_dict(learner.policy.state_dict())

    if TRAINER not in metadata.files or metadata.options != config.network.keywords():
        return False
    before = make_config(metadata.config, source=f"the config of {path}")
    if before.critic != config.critic:
        return False
    trainer = _trainer_arrays(path, learner)
    critic = learner.critic.state_dict(prefix="critic.")
    copy_arrays({name: trainer[name] for name in trainer.keys() & critic.keys()}, critic, path)
    same_task = all(turn.rules in (before.rules, *before.mix) for turn in config.turns())
    return same_task and metadata.critic_share <= before.share_spent(metadata.progress)


@torch.no_grad()
def _check_same_play(source: nn.Module, grown: nn.Module) -> None:
    tables = Tables(16, seed=0)
    for _ in range(24):
        positions = ViewPositions(tables.views(), _CPU)
        before, after = (
            log_chances(run(one, positions)[0], positions.legal).exp() for one in (source, grown)
        )
        if not torch.allclose(before, after, atol=1e-3):
            raise InvalidInputError("it would not play as it did. Give its class a grow_from method")
        tables.step(before.argmax(1).numpy())


def _resumed(folder: Path, config: Config) -> Start:
    stored = stored_config(folder, trust=True)  # only to compare
    config = config.model_copy(update={"init": config.init or stored.init})
    for key in ("seed", "init", "network", "critic"):
        if getattr(config, key) != getattr(stored, key):
            raise ConfigError(f"{key} cannot change when a run resumes: {folder} has {getattr(stored, key)}")
    metadata, weights = read_arrays(folder)
    trainer = _trainer_arrays(folder, Learner(config, _CPU))
    return Start(
        folder, config, metadata.model_copy(update={"config": config.model_dump()}), weights, trainer
    )


def _trainer_arrays(path: Path, learner: Learner) -> Arrays:
    """Version 1 had no value for the standing, so that part of the critic starts as the learner's is."""
    metadata, arrays = read_arrays(path, TRAINER)
    fresh = {name: tensor for name, tensor in learner.tensors().items() if "critic.standing." in name}
    return {**to_arrays(fresh), **arrays} if metadata.format_version == 1 else arrays
