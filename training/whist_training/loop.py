"""The training loop."""

import math
import os
import signal
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Literal, NamedTuple

import numpy as np
import torch

from whist_env._support.checks import one_of
from whist_env._support.files import user_path
from whist_env.errors import CheckpointError, InvalidInputError
from whist_env.networks.checkpoint import Metadata, read_metadata
from whist_env.networks.protocol import DivergedError
from whist_training import hardware, run_folder
from whist_training.config import Config
from whist_training.config_files import DEFAULT, load_config, make_config, stored_config
from whist_training.learner import Learner
from whist_training.processes import Peers, under_torchrun, with_workers
from whist_training.reporter import Callback, Reporter, progress_bar
from whist_training.rollout import NumbaRollouts, Rollouts
from whist_training.run_folder import Start
from whist_training.torch_rollout import HostGuestError, TorchRollouts


class Outcome(NamedTuple):
    """How a call to `train` ended. Under `torchrun`, only the first rank's `metadata` has the curve."""

    metadata: Metadata
    learner: Learner
    finished: bool
    is_first_rank: bool
    folder: Path = Path()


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
    """Train until the budget is spent, or a signal or a callback asks to stop.

    Args:
        config: a shipped config's name, a TOML file or a `Config`. By default `quick`, or the run's own.
        out: the run folder. By default one under `runs/`.
        settings: changes to the config, such as `"ppo.clip=0.1"`.
        init: a shipped network or a checkpoint to start from.
        resume: carry on with the run in `out`; `"auto"` does so if there is one, and starts it if not.
        trust: let a stored run or `init` import the user's architecture that it names.
        callbacks: each is called with a dict of every report's figures, and stops the run by returning False.
        quiet: print nothing.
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
            return _run(start, int(os.environ.get("LOCAL_WORLD_SIZE", 1)), peers, callbacks, quiet)
        is_done = start.config.share_spent(start.metadata.progress) == 1
        if (size := 1 if is_done else hardware.process_count(start.config, device)) > 1:
            peers = stack.enter_context(with_workers(size, partial(_check, start), partial(_help, start)))
        return _run(start, size, peers, callbacks, quiet)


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


def _check(start: Start) -> None:
    """Fail now, if this process cannot make the network or a guest."""
    with torch.random.fork_rng(devices=[]):
        make_rollouts(start.config, start.learner(torch.device("cpu")), 0)


def _help(start: Start, peers: Peers) -> None:
    _run(start, peers.size, peers)


def make_rollouts(config: Config, learner: Learner, number: int) -> Rollouts:
    """The source of minibatches that the config asks for."""
    if config.engine == "torch" or (config.engine == "auto" and learner.device.type == "cuda"):
        try:
            return TorchRollouts(config, learner, number)
        except HostGuestError as error:
            if config.engine == "torch":
                raise
            warnings.warn(f"{error}. The deals are played on the host, which is far slower", stacklevel=2)
    return NumbaRollouts(config, learner, number)


def _run(
    start: Start, on_node: int, peers: Peers, callbacks: Sequence[Callback] = (), quiet: bool = True
) -> Outcome:
    config, progress, device = start.config, start.metadata.progress, hardware.choose_device(start.config)
    with ExitStack() as stack:
        stack.enter_context(hardware.claimed(config, device, on_node))
        stack.enter_context(_divergence(start.folder, peers))
        learner = start.learner(device)
        rollouts = [make_rollouts(turn, learner, peers.number) for turn in config.turns()]
        stop = stack.enter_context(_stop_requests())
        bar = stack.enter_context(progress_bar(quiet or not peers.is_first))
        reporter = Reporter(start, learner, bar, callbacks) if peers.is_first else None
        where = f"{device}, in {peers.size} processes" if peers.size > 1 else device
        bar.console.print(f"Training in {start.folder} on {where}", markup=False, highlight=False)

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
    whole = config.ppo.batch_deals * peers.batches
    deals = max(min(whole, config.deals - played) if config.deals else whole, peers.size)
    steps = min(max(deals // peers.batches // config.ppo.minibatch_deals, 1), deals // peers.size)
    return deals, len(range(peers.number, deals, peers.size)), steps


@contextmanager
def _divergence(folder: Path, peers: Peers) -> Iterator[None]:
    try:
        yield
    except DivergedError as error:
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
