"""The training loop."""

import html
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Literal, NamedTuple

import numpy as np
import torch

from whist_env._support.checks import one_of
from whist_env._support.files import user_path
from whist_env.agents.player import Player
from whist_env.errors import CheckpointError, InvalidInputError
from whist_env.networks.checkpoint import read_metadata
from whist_env.networks.metadata import Metadata
from whist_env.networks.protocol import DivergedError
from whist_training import hardware, run_folder
from whist_training.config import Config
from whist_training.config_files import DEFAULT, load_config, make_config, stored_config
from whist_training.learner import Learner
from whist_training.processes import Peers, under_torchrun, with_workers
from whist_training.reporter import Callback, Reporter, point_text, progress_bar
from whist_training.rollout import NumbaRollouts, Rollouts
from whist_training.run_folder import Start
from whist_training.torch_rollout import TorchRollouts

_REHEARSAL = 2**31  # an iteration that no run reaches, so that its deals are never played again
_SMALLEST_WARM_UP = 32  # deals in a gradient step


class Outcome(NamedTuple):
    """How a call to `train` ended.

    Attributes:
        metadata: The run's checkpoint metadata, with its `progress` and its learning `curve`.
        learner: The networks, as `learner.policy`, `learner.average` and `learner.critic`.
        finished: Whether the budget is spent. It is False if a signal or a callback stopped the run.
        is_first_rank: False in the other processes of `torchrun`, whose metadata has no new curve.
        folder: The run folder, which `load_agent` and `play_match` take as an agent.
    """

    metadata: Metadata
    learner: Learner
    finished: bool
    is_first_rank: bool
    folder: Path = Path()

    def __repr__(self) -> str:
        curve, state = self.metadata.curve, "finished" if self.finished else "stopped"
        edge = f", {point_text(curve[-1])}" if curve else ""
        return f"<Run {self.folder}: {state} after {self.metadata.progress.deals:,} deals{edge}>"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><td>{point.deals:,}</td><td>{html.escape(point_text(point))}</td></tr>"
            for point in self.metadata.curve
        )
        caption = html.escape(repr(self)[1:-1])
        return f"<table><caption>{caption}</caption><tr><th>deals</th><th>match</th></tr>{rows}</table>"


def train(
    config: Config | str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    settings: Sequence[str] = (),
    init: str | os.PathLike[str] | None = None,
    resume: bool | Literal["auto"] = False,
    trust: bool = False,
    callbacks: Sequence[Callback] = (),
    quiet: bool = False,
) -> Outcome:
    """Train a policy by self-play PPO, as `whist train` does.

    It runs until the budget is spent, or until Ctrl-C, SIGTERM or a callback stops it. The run is saved
    either way.

    Args:
        config: The name of a shipped config, a TOML file or a `Config`. The default is `quick`, or the
            stored config when a run resumes.
        out: The run folder. The default is a new one under `runs/`.
        settings: Changes to the config, such as `["minutes=1", "ppo.clip=0.1"]`.
        init: A shipped network, a run folder or an exported file to start from.
        resume: Whether to continue the run in `out`. `"auto"` does so if there is one, and starts it if not.
        trust: Whether a stored run or `init` may import the classes and functions that it names.
        callbacks: Functions that get a dict of figures after each evaluation match. One that returns False
            stops the run.
        quiet: Whether to hide the progress bar and the matches' results.

    Returns:
        The run's folder, metadata and networks.
    """
    one_of("resume", resume, (False, True, "auto"))
    if callable(callbacks) or not all(map(callable, callbacks)):
        raise InvalidInputError(f"callbacks is a list of functions, as in [print], not {callbacks!r}")
    changes = settings if init is None else [*settings, f"init={os.fspath(init)}"]
    with ExitStack() as stack:
        peers = stack.enter_context(under_torchrun())
        start = peers.from_first(
            lambda: stack.enter_context(run_folder.opened(*_plan(config, out, changes, resume, trust)))
        )
        device = hardware.choose_device(start.config)
        if peers.size > 1:
            on_node = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
            return _run(start, device, on_node, peers, callbacks, quiet)
        is_done = start.config.share_spent(start.metadata.progress) == 1
        if (size := 1 if is_done else hardware.process_count(start.config, device)) > 1:
            peers = stack.enter_context(with_workers(size, partial(_run, start, device, size)))
        return _run(start, device, size, peers, callbacks, quiet)


def _plan(
    config: Config | str | os.PathLike[str] | None,
    out: str | os.PathLike[str] | None,
    settings: Sequence[str],
    resume: bool | str,
    trust: bool,
) -> tuple[Path, Config, bool]:
    """The folder, the config, and whether to resume."""
    name = Path(config).stem if isinstance(config, str | os.PathLike) else ""
    if out is not None:
        folder = user_path(out)
    elif resume == "auto":
        folder = run_folder.RUNS / (name or DEFAULT)
    else:
        folder = run_folder.latest_folder(name) if resume else run_folder.new_folder(name or DEFAULT)
    resumes = run_folder.holds_run(folder) if resume == "auto" else bool(resume)
    if isinstance(config, Config):
        return folder, make_config(config.model_dump(), settings), resumes
    if resumes and config is None:
        return folder, stored_config(folder, settings, trust), resumes
    return folder, load_config(config or DEFAULT, settings, trust=trust), resumes


def make_rollouts(
    config: Config, learner: Learner, number: int, players: Mapping[str, Player], target: int | None = None
) -> list[Rollouts]:
    """An engine for each of the config's sets of rules, in process `number`. They share the fixed agents."""
    on_device = config.engine == "torch" or (config.engine == "auto" and learner.device.type == "cuda")
    seed = int(np.random.default_rng([config.seed, number, 0, 3]).integers(2**31))
    seated = {name: player.seat(seed) for name, player in players.items()}
    in_order = [seated[name] for name in config.seating.agents]
    engine = TorchRollouts if on_device else NumbaRollouts
    return [engine(turn, learner, number, in_order, target) for turn in config.turns()]


def _run(
    start: Start,
    device: torch.device,
    on_node: int,
    peers: Peers,
    callbacks: Sequence[Callback] = (),
    quiet: bool = True,
) -> Outcome:
    config, progress = start.config, start.metadata.progress
    with ExitStack() as stack:
        stack.enter_context(hardware.claimed(config, device, on_node))
        stack.enter_context(_divergence(start.folder, peers))
        learner = start.learner(device)
        rollouts = make_rollouts(config, learner, peers.number, start.players, start.target)
        bar = stack.enter_context(progress_bar(quiet or not peers.is_first))
        where = f"{device}, in {peers.size} processes" if peers.size > 1 else device
        bar.console.print(f"Training in {start.folder} on {where}", markup=False, highlight=False)
        reporter = Reporter(start, learner, bar, callbacks) if peers.is_first else None

        # Before the clock starts: the first run after installing spends half a minute compiling kernels.
        if config.share_spent(progress) < 1:
            # Agents that sit at only some tables need more deals to get a turn.
            deals = min(config.ppo.batch_deals, 128 if config.seating.stranger_share else 4)
            for engine in rollouts:
                learner.rehearse(next(engine.play(_REHEARSAL, deals, max(deals // 4, 1))))
        peers.total(0)  # so that nothing is saved if another process has failed
        if reporter:
            stack.callback(reporter.close)
            reporter.begin()
        stop = stack.enter_context(_stop_requests())
        peers.total(0)

        clock, stopping = _Clock(), False
        while (spent := config.share_spent(progress)) < 1 and not stopping:
            deals, own_deals, steps = _batch_sizes(config, progress.deals, peers)
            # For a user's network that draws, as dropout does.
            draws = np.random.default_rng([config.seed, peers.number, progress.iterations, 2])
            torch.manual_seed(int(draws.integers(2**63)))
            cycle, turn = divmod(progress.iterations, len(rollouts))
            with hardware.memory_set_by("ppo.batch_deals"):
                batch = rollouts[turn].play(cycle, own_deals, steps)
            with hardware.memory_set_by("ppo.minibatch_deals"):
                critic_only = spent < start.metadata.critic_share
                means = learner.learn(batch, progress.iterations, spent, critic_only, peers.average)
            losses = dict(zip(means, torch.stack([*means.values()]).tolist(), strict=True))

            # Every process takes the same sums, so all agree on the schedule and on when to stop.
            seconds, cpu_seconds, all_losses = peers.total(*clock.lap(), sum(losses.values()))
            if not math.isfinite(all_losses):
                raise DivergedError("the loss is not finite")
            progress.iterations += 1
            progress.deals += deals
            progress.seconds += seconds / peers.size
            progress.cpu_seconds += cpu_seconds
            if progress.deals % config.seating.past_deals < deals:
                learner.renew_past()
            if reporter:
                reporter.iteration_done(losses)
            stopping = peers.total(stop.is_set() or bool(reporter and reporter.wants_stop))[0] > 0

        if reporter:
            reporter.finish()
        return Outcome(start.metadata, learner, spent == 1, peers.is_first, start.folder)


def _batch_sizes(config: Config, played: int, peers: Peers) -> tuple[int, int, int]:
    """The next iteration's deals, this process's part of them, and its gradient steps."""
    batch, minibatch, until = config.ppo.batch_deals, config.ppo.minibatch_deals, config.ppo.warm_up_deals
    while played < until and min(batch, minibatch) >= 2 * _SMALLEST_WARM_UP:
        batch, minibatch, until = batch // 2, minibatch // 2, until // 2
    whole = batch * peers.batches
    deals = max(min(whole, config.deals - played) if config.deals else whole, peers.size)
    steps = min(max(deals // peers.batches // minibatch, 1), deals // peers.size)
    return deals, len(range(peers.number, deals, peers.size)), steps


@contextmanager
def _divergence(folder: Path, peers: Peers) -> Iterator[None]:
    try:
        yield
    except DivergedError as error:
        if peers.is_first and not run_folder.holds_run(folder):
            raise
        kept = f", at {read_metadata(folder).progress.deals:,} deals" if peers.is_first else ""
        raise CheckpointError(
            f"training has diverged: {error}. {folder} keeps its last good checkpoint{kept}. "
            "Resume with a lower optimiser.muon_rate and optimiser.adam_rate"
        ) from None


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """An event that the first Ctrl-C or SIGTERM sets. A second Ctrl-C stops at once."""
    requested = threading.Event()

    def note(number: int, frame: FrameType | None) -> None:
        if requested.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        requested.set()

    is_main = threading.current_thread() is threading.main_thread()  # only it may handle signals
    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class _Clock:
    def __init__(self) -> None:
        self._last = time.monotonic(), time.process_time()

    def lap(self) -> tuple[float, float]:
        """Seconds on the clock and on the processor since the last lap."""
        before, self._last = self._last, (time.monotonic(), time.process_time())
        return self._last[0] - before[0], self._last[1] - before[1]
