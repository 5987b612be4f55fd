"""The folder of a run: who may write to it, what a run starts from, and what is saved there."""

import errno
import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from filelock import BaseFileLock, FileLock, Timeout
from torch import nn

from whist_env._compat.runs import stored_tensors
from whist_env.agents.player import Player
from whist_env.engine.tables import Tables
from whist_env.errors import InvalidInputError
from whist_env.networks.checkpoint import (
    METADATA_FILE,
    Checkpoint,
    array_files,
    read_checkpoint,
    read_metadata,
    read_trainer,
    remove_leftovers,
    write_checkpoint,
)
from whist_env.networks.features import ObservedPositions, ViewPositions
from whist_env.networks.metadata import (
    TRAINER,
    WEIGHTS,
    Arrays,
    Metadata,
    PlaySettings,
    TrainingHistory,
    ZeroScore,
)
from whist_env.networks.modules import (
    arrays_of,
    building,
    copy_arrays,
    grow,
    log_chances,
    open_network,
    run,
    tensors_of,
    to_arrays,
)
from whist_env.networks.saving import check_saved, sample_turns
from whist_training.config import Config, ConfigError
from whist_training.config_files import flattened, make_config, read_init
from whist_training.hardware import CPU
from whist_training.learner import Learner
from whist_training.seating import fixed_players, rules_as_shown, single_deal_target

RUNS = Path("runs")
SNAPSHOTS = "snapshots"
_LOCK_FILE = ".lock"
_ACTORS = "actors."  # in the trainer file, the prefix of `Learner.actor_weights`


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
    changes: tuple[str, ...] = ()  # a sentence for each setting that differs from the stored config

    @property
    def actor_weights(self) -> Arrays:
        """The weights that other processes were playing with when the run was saved, if any were."""
        stored = self.trainer.items()
        return {name.removeprefix(_ACTORS): array for name, array in stored if name.startswith(_ACTORS)}

    @property
    def target(self) -> int:
        """The `points_to_win` that the network is shown in single deals, or 0 if it plays none."""
        return _target(self.metadata)

    def learner(self, device: torch.device) -> Learner:
        """The run's networks and optimisers, on `device`."""
        learner = _new_learner(self.config, device)
        copy_arrays(self.weights, tensors_of(learner.average), "the run's weights file")
        own = {name: array for name, array in self.trainer.items() if not name.startswith(_ACTORS)}
        copy_arrays(own, stored_tensors(learner.tensors(), own), "the run's trainer file")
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
    lock = _acquire_lock(folder)
    try:
        yield _resumed(folder, config) if resume else _new(folder, config)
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
    if resumable:
        actors = {_ACTORS + name: array for name, array in learner.actor_weights.items()}
        parts[TRAINER] = {**to_arrays(learner.tensors()), **actors}
    folder.mkdir(parents=True, exist_ok=True)
    write_checkpoint(folder, metadata, parts)


def _acquire_lock(folder: Path) -> BaseFileLock:
    lock = FileLock(folder / _LOCK_FILE)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise RunFolderError(f"another process is training in {folder}") from None
    except (OSError, NotImplementedError) as error:  # older versions of filelock raise the second
        if isinstance(error, OSError) and error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            raise
        warnings.warn(f"{folder} cannot be locked, so take care to start only one run in it", stacklevel=2)
    return lock


def _check_empty(folder: Path) -> None:
    """Weights with no JSON, as a kill during the first save leaves them, do not count. They are kept."""
    if holds_run(folder):
        raise RunFolderError(
            f"{folder} already holds a run: add --resume to continue it, or choose another --out"
        )
    if not folder.exists():
        return
    if not folder.is_dir() or set(folder.iterdir()) - array_files(folder) - {folder / _LOCK_FILE}:
        raise RunFolderError(f"{folder} exists and is not an empty folder: choose another --out")


def _target(metadata: Metadata) -> int:
    score = metadata.play.zero_score
    return score.points_to_win if score else 0


def _new_learner(config: Config, device: torch.device) -> Learner:
    with building():  # every process builds the same networks, even if some tensors are never saved
        torch.default_generator.manual_seed(int(np.random.default_rng(config.seed).integers(2**63)))
        return Learner(config, device)


def _described(metadata: Metadata, config: Config, before: PlaySettings | None) -> Metadata:
    """The metadata of a run that goes on under `config`, from a network that played as `before` says."""
    rules = rules_as_shown(config, single_deal_target(config, before))
    critic = None if config.ppo.blind_critic else config.critic.shape
    updated = metadata.model_copy(update={"config": config.model_dump()})
    return updated.trained_under(rules, config.seating.agents, critic)


def _new(folder: Path, config: Config) -> Start:
    learner = _new_learner(config, CPU)
    metadata = Metadata(
        architecture=config.network.architecture, options=config.network.keywords(), seed=config.seed
    )
    with building():
        if config.init is None:
            metadata = _described(metadata, config, None)
        else:
            metadata = _start_from(config.init, learner, metadata, config)
        check_saved(learner.average, metadata)
    weights, trainer = arrays_of(learner.average), to_arrays(learner.tensors())
    return Start(folder, config, metadata, weights, trainer, fixed_players(config))


def _resumed(folder: Path, config: Config) -> Start:
    metadata, trainer = read_trainer(folder)
    remove_leftovers(folder)
    before = flattened(make_config(metadata.config, source=f"the config of {folder}"))
    changes = []
    for key, value in flattened(config).items():
        if value == before[key]:
            continue
        if (section := key.partition(".")[0]) in ("seed", "init", "network", "critic"):
            raise ConfigError(f"{section} cannot change when a run resumes: {folder} has {key}={before[key]}")
        changes.append(f"{key} changes from {before[key]} to {value}")
    if config.optimiser.method != before["optimiser.method"]:
        trainer = _for_another_optimiser(trainer, config)
    metadata, weights = _described(metadata, config, metadata.play), read_checkpoint(folder).arrays
    return Start(folder, config, metadata, weights, trainer, fixed_players(config), tuple(changes))


def _for_another_optimiser(trainer: Arrays, config: Config) -> Arrays:
    """A trainer file's arrays, with the state that the config's optimiser has. What both have is kept."""
    fresh = to_arrays(_new_learner(config, CPU).tensors())
    kept = {name: trainer[name] for name in trainer if name in fresh or name.startswith(_ACTORS)}
    return {**fresh, **kept}


def _start_from(init: str, learner: Learner, metadata: Metadata, config: Config) -> Metadata:
    """Give the learner the networks of the checkpoint `init`. Returns the new run's metadata."""
    whole, aim = read_init(init)
    source, shown = whole.stages(aim)[-1]
    own, outer = source.metadata.history, whole.metadata.history
    metadata.history = TrainingHistory(ranks=own.ranks + outer.ranks, agents=own.agents + outer.agents)
    metadata = _described(metadata, config, source.metadata.play)
    _take_policy(learner, metadata, source, shown)
    if not _take_critic(learner, config, metadata, source):
        metadata.critic_share = config.optimiser.critic_first
    return metadata


def _take_policy(learner: Learner, new: Metadata, source: Checkpoint, shown: ZeroScore | None) -> None:
    """Make the learner play as the checkpoint's policy does when it is shown this score."""
    old = source.metadata
    if old.architecture != new.architecture:
        raise ConfigError(f"{source.name} has the architecture {old.architecture}, not {new.architecture}")
    network = open_network(source, trust=True)  # the config has named the same class
    try:
        grow(network, learner.policy)
        _check_same_play(network, learner.policy, new.play)
    except InvalidInputError as error:
        raise ConfigError(f"cannot take {source.name} from {old.options} to {new.options}: {error}") from None
    if shown and shown != new.play.score_shown("game") and hasattr(learner.policy, "fix_score"):
        at_zero = ViewPositions(shown.in_views(Tables(1, seed=0).views()), CPU)
        learner.policy.fix_score(at_zero.observation)  # type: ignore[operator]
    for copy in (learner.average, learner.past):
        copy.load_state_dict(learner.policy.state_dict())


def _take_critic(learner: Learner, config: Config, new: Metadata, source: Checkpoint) -> bool:
    """Give the learner the checkpoint's critic, if it fits. Returns whether it has learned the run's task."""
    old = source.metadata
    if not source.critic or old.options != new.options:
        return False
    before = make_config(old.config, source=f"the config of {source.name}")
    if before.critic != config.critic:
        return False
    weights = learner.critic.state_dict(prefix="critic.")
    copy_arrays(source.critic, stored_tensors(weights, source.critic), source.name)
    known, wanted = rules_as_shown(before, _target(old)), rules_as_shown(config, _target(new))
    return all(rules in known for rules in wanted) and old.critic_share <= before.share_spent(old.progress)


@torch.no_grad()
def _check_same_play(source: nn.Module, grown: nn.Module, play: PlaySettings) -> None:
    for seen in sample_turns(play):
        positions = ObservedPositions(
            *(torch.from_numpy(seen[key]) for key in ("observation", "action_mask"))
        )
        before, after = (log_chances(run(one, positions)[0], positions.legal) for one in (source, grown))
        if not torch.allclose(before.exp(), after.exp(), atol=1e-3):
            raise InvalidInputError("it would not play as it did. Give its class a grow_from method")
