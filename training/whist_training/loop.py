"""The training loop."""

import html
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import FrameType
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from whist_env._support.checks import one_of
from whist_env._support.files import user_path
from whist_env._support.worker import usable_cores
from whist_env.errors import CheckpointError, InvalidInputError
from whist_env.networks.checkpoint import DivergedError, read_metadata
from whist_env.networks.metadata import Metadata
from whist_training import hardware, run_folder
from whist_training.config import Config
from whist_training.config_files import DEFAULT, ConfigSource, load_config, make_config, resumed_config
from whist_training.learner import Learner
from whist_training.processes import Actor, ActorPool, Ranks, Round, joined_ranks
from whist_training.reporter import Callback, Reporter, point_text, progress_bar
from whist_training.run_folder import Start

_SMALLEST_WARM_UP = 32  # deals in a gradient step
_SMALLEST_ROLLOUT = 128  # deals; with fewer, the cost of calling the networks outweighs their arithmetic
_ONE_RUN_AT_A_TIME = threading.RLock()  # torch's random generator and thread count belong to the process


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
        state = "finished" if self.finished else "stopped"
        edge = f", {point_text(self.metadata.curve[-1])}" if self.metadata.curve else ""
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
    either way. Calls from several threads take turns.

    Args:
        config: The name of a shipped config, a TOML file or a `Config`. The default is `quick`. A run that
            resumes keeps its stored config, apart from the keys that this one or `settings` name.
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
    with _ONE_RUN_AT_A_TIME, joined_ranks() as ranks, ExitStack() as stack:
        start = ranks.from_first(
            lambda: stack.enter_context(run_folder.opened(*_plan(config, out, changes, resume, trust)))
        )
        with _divergence_explained(start.folder, ranks):
            return _run(start, ranks, callbacks, quiet)


def _plan(
    config: ConfigSource | None,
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
    elif resume:
        folder = run_folder.latest_folder(name)
    else:
        folder = run_folder.new_folder(name or DEFAULT)
    if resume == "auto":
        resume = run_folder.holds_run(folder)
    if resume:
        return folder, resumed_config(folder, config, settings, trust), True
    if isinstance(config, Config):
        return folder, make_config(config.model_dump(), settings), False
    return folder, load_config(config or DEFAULT, settings, trust=trust), False


def _run(start: Start, ranks: Ranks, callbacks: Sequence[Callback], quiet: bool) -> Outcome:
    """Set up this process and its workers, and train."""
    config, device = start.config, hardware.choose_device(start.config)
    has_budget = config.share_spent(start.metadata.progress) < 1
    if ranks.size > 1:
        workers, cores = 0, usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    else:
        workers = hardware.actor_count(config, device) if has_budget else 0
        cores = usable_cores() - workers
    with ExitStack() as stack:
        pool = stack.enter_context(closing(ActorPool(start, workers))) if workers else None
        stack.enter_context(hardware.configure_torch(config, device, cores))
        learner = start.learner(device)
        actor = Actor(config, learner, ranks.number, start.players, start.target)
        stack.callback(actor.close)
        bar = stack.enter_context(progress_bar(quiet or not ranks.is_first))
        processes = ranks.size + workers
        where = f"{device}, in {processes} processes" if processes > 1 else device
        for line in (f"Training in {start.folder} on {where}", *start.changes):
            bar.console.print(line, markup=False, highlight=False)

        # Before the clock starts: the first run after installing spends half a minute compiling kernels.
        if has_budget:
            for minibatch in actor.rehearse():
                learner.rehearse(minibatch)
        if pool:
            actor.close()
            pool.wait_until_ready()
        ranks.total(0)  # so that nothing is saved if another process has failed
        reporter = None
        if ranks.is_first:
            reporter = stack.enter_context(closing(Reporter(start, learner, bar, callbacks)))
            reporter.begin()
        stop = stack.enter_context(_stop_requests())
        ranks.total(0)

        _iterate(start, learner, actor, pool, ranks, reporter, stop)
        if reporter:
            reporter.finish()
    finished = config.share_spent(start.metadata.progress) == 1
    return Outcome(start.metadata, learner, finished, ranks.is_first, start.folder)


def _iterate(
    start: Start,
    learner: Learner,
    actor: Actor,
    pool: ActorPool | None,
    ranks: Ranks,
    reporter: Reporter | None,
    stop: threading.Event,
) -> None:
    """Play and learn until the budget is spent, or until a signal or a callback asks to stop."""
    config, progress = start.config, start.metadata.progress

    def clocks() -> NDArray[np.float64]:
        """Seconds on the wall clock, and on the processor in this process and its workers."""
        return np.array([time.monotonic(), time.process_time() + (pool.cpu_seconds if pool else 0)])

    actors = len(pool) if pool else 0
    clocked = clocks()
    while (spent := config.share_spent(progress)) < 1:
        iteration = progress.iterations
        now = _round(config, iteration, progress.deals, ranks, actors)
        if pool:
            actor.seed_torch(iteration)
            following = _round(config, iteration + 1, progress.deals + now.deals, ranks, actors)
            is_last = progress.deals + now.deals == config.deals
            batch = pool.exchange(learner, now, None if is_last else following)
        else:
            batch = actor.play(iteration, now.deals).minibatches(now.steps)
        with hardware.memory_set_by("ppo.minibatch_deals"):
            critic_only = spent < start.metadata.critic_share
            means = learner.learn(batch, iteration, spent, critic_only, ranks.average)
        losses = dict(zip(means, torch.stack([*means.values()]).tolist(), strict=True))

        # Every rank takes the same sums, so all agree on the schedule and on when to stop.
        before, clocked = clocked, clocks()
        deals, seconds, cpu_seconds, loss = ranks.total(now.deals, *(clocked - before), sum(losses.values()))
        if not math.isfinite(loss):
            raise DivergedError("the loss is not finite")
        progress.iterations += 1
        progress.deals += int(deals)
        progress.seconds += seconds / ranks.size
        progress.cpu_seconds += cpu_seconds
        if progress.deals % config.seating.past_deals < deals:
            learner.renew_past()
        if reporter:
            reporter.iteration_done(losses)
        wants_stop = stop.is_set() or bool(reporter and reporter.wants_stop)
        if ranks.total(wants_stop)[0]:
            return


def _round(config: Config, iteration: int, played: int, ranks: Ranks, actors: int) -> Round:
    """This rank's part of the iteration that starts after `played` deals.

    When `actors` play one iteration ahead, an iteration is a quarter of a batch, so that its deals are on
    average no staler than in one process. It is up to half if the actors need that much to keep busy.
    """
    batch, minibatch, until = config.ppo.batch_deals, config.ppo.minibatch_deals, config.ppo.warm_up_deals
    while played < until and min(batch, minibatch) >= 2 * _SMALLEST_WARM_UP:
        batch, minibatch, until = batch // 2, minibatch // 2, until // 2
    if actors and (steps := batch // minibatch) >= 2:
        batch = minibatch * min(max(steps // 4, actors, _SMALLEST_ROLLOUT // minibatch), steps // 2)
    deals = batch * ranks.size
    if config.deals:
        deals = max(min(deals, config.deals - played), ranks.size)
    own_deals = len(range(ranks.number, deals, ranks.size))
    return Round(iteration, own_deals, steps=max(deals // ranks.size // minibatch, 1))


@contextmanager
def _divergence_explained(folder: Path, ranks: Ranks) -> Iterator[None]:
    try:
        yield
    except DivergedError as error:
        if ranks.is_first and not run_folder.holds_run(folder):
            raise
        kept = f", at {read_metadata(folder).progress.deals:,} deals" if ranks.is_first else ""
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
