"""The folder of a run: who may write to it, what a run starts from, and what is saved there."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from filelock import FileLock, Timeout

from whist_env.agents.player import Player
from whist_env.errors import InvalidInputError
from whist_env.networks.checkpoint import (
    METADATA_FILE,
    array_files,
    read_checkpoint,
    read_metadata,
    read_trainer,
    write_checkpoint,
)
from whist_env.networks.metadata import TRAINER, WEIGHTS, Arrays, Metadata, Play
from whist_env.networks.saving import check_saved
from whist_env.networks.weights import arrays_of, building, copy_arrays, tensors_of, to_arrays
from whist_training.config import Config
from whist_training.config_files import make_config, read_init
from whist_training.fixed_agents import fixed_players
from whist_training.learner import Learner
from whist_training.seating import rules_as_shown, single_deal_target
from whist_training.settings import ConfigError
from whist_training.warm_start import take_critic, take_policy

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
    players: dict[str, Player]

    @property
    def target(self) -> int | None:
        """The `points_to_win` that the network is shown in single deals."""
        score = self.metadata.play.zero_score
        return score.points_to_win if score else None

    def learner(self, device: torch.device) -> Learner:
        """The run's networks and optimisers, on `device`."""
        learner = _new_learner(self.config, device)
        copy_arrays(self.weights, tensors_of(learner.average), "the run's weights file")
        # Version 1 had no value for the score, so that part of the critic starts afresh.
        tensors = learner.tensors()
        if self.metadata.format_version == 1:
            tensors = {name: tensor for name, tensor in tensors.items() if "critic.standing." not in name}
        copy_arrays(self.trainer, tensors, "the run's trainer file")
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
        yield (_resumed if resume else _new)(folder, config)
    finally:
        lock.release()
        if is_new and not holds_run(folder):
            with suppress(OSError):
                (folder / _LOCK_FILE).unlink(missing_ok=True)
                folder.rmdir()


def save(folder: Path, metadata: Metadata, learner: Learner, resumable: bool = True) -> None:
    """Write a checkpoint that can be played, unless the networks have diverged."""
    learner.check()
    parts = {WEIGHTS: arrays_of(learner.average)}
    folder.mkdir(parents=True, exist_ok=True)
    write_checkpoint(folder, metadata, parts | ({TRAINER: to_arrays(learner.tensors())} if resumable else {}))


def _check_empty(folder: Path) -> None:
    """Weights with no JSON, as a kill during the first save leaves them, do not count. They are kept."""
    if holds_run(folder):
        raise RunFolderError(
            f"{folder} already holds a run: add --resume to continue it, or choose another --out"
        )
    if folder.exists() and (
        not folder.is_dir() or set(folder.iterdir()) - array_files(folder) - {folder / _LOCK_FILE}
    ):
        raise RunFolderError(f"{folder} exists and is not an empty folder: choose another --out")


def _new_learner(config: Config, device: torch.device) -> Learner:
    with building():  # every process builds the same networks, even if some tensors are never saved
        torch.default_generator.manual_seed(int(np.random.default_rng(config.seed).integers(2**63)))
        return Learner(config, device)


def _described(metadata: Metadata, config: Config, before: Play | None) -> Metadata:
    """The metadata of a run that goes on under `config`, from a network that played as `before` says."""
    rules = rules_as_shown(config, single_deal_target(config, before))
    critic = None if config.ppo.blind_critic else config.critic.shape
    updated = metadata.model_copy(update={"config": config.model_dump()})
    return updated.trained_under(rules, config.seating.agents, critic)


def _new(folder: Path, config: Config) -> Start:
    learner = _new_learner(config, _CPU)
    metadata = Metadata(
        architecture=config.network.architecture, options=config.network.keywords(), seed=config.seed
    )
    with building():
        if config.init is None:
            metadata = _described(metadata, config, None)
        else:
            whole, aim = read_init(config.init)
            source = whole.for_aim(aim)
            old, older = source.metadata.history, whole.metadata.history
            metadata.history = old.model_copy(
                update={key: (*value, *getattr(older, key)) for key, value in old}
            )
            metadata = _described(metadata, config, source.metadata.play)
            take_policy(
                learner, metadata, source, source.metadata.play.score_shown(aim or whole.metadata.play.aim)
            )
            if not take_critic(learner, config, metadata, source):
                metadata.critic_share = config.optimiser.critic_first
        check_saved(learner.average, metadata)
    weights, trainer = arrays_of(learner.average), to_arrays(learner.tensors())
    return Start(folder, config, metadata, weights, trainer, fixed_players(config))


def _resumed(folder: Path, config: Config) -> Start:
    metadata, trainer = read_trainer(folder)
    stored = make_config(metadata.config, source=f"the config of {folder}")
    config = config.model_copy(update={"init": config.init or stored.init})
    for key in ("seed", "init", "network", "critic"):
        if getattr(config, key) != getattr(stored, key):
            raise ConfigError(f"{key} cannot change when a run resumes: {folder} has {getattr(stored, key)}")
    metadata, weights = _described(metadata, config, metadata.play), read_checkpoint(folder).arrays
    return Start(folder, config, metadata, weights, trainer, fixed_players(config))
