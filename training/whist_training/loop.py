"""The training loop."""

import math
import os
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from whist_env.agents.network.checkpoint import Metadata, Progress
from whist_training import run_folder
from whist_training.config import Config
from whist_training.dealer import make_dealer
from whist_training.interrupts import stop_requests
from whist_training.learner import Learner
from whist_training.ranks import Ranks, claim_device, joined
from whist_training.reporter import Reporter, progress_bar
from whist_training.subnormals import flushed_subnormals


class Outcome(NamedTuple):
    """How a call to `train` ended. Only the first rank's `metadata` has the curve."""

    metadata: Metadata
    learner: Learner
    finished: bool
    is_first_rank: bool


def train(
    config: Config, out: str | os.PathLike[str], *, resume: bool = False, quiet: bool = False
) -> Outcome:
    """Train into the run folder `out` until the budget is spent or a signal asks to stop."""
    folder, device = Path(out), claim_device(config)
    with ExitStack() as stack:
        stack.enter_context(flushed_subnormals())  # first, so that the threads of torch inherit it
        ranks = stack.enter_context(joined())
        start = stack.enter_context(run_folder.opened(folder, config, resume)) if ranks.is_first else None
        start = ranks.from_first(start)
        config = Config.model_validate(start.metadata.config)  # the first rank's holds for all
        progress = start.metadata.progress

        learner = Learner(config, device, ranks)
        start.restore(learner)
        dealer = stack.enter_context(closing(make_dealer(config, learner, ranks)))
        stop = stack.enter_context(stop_requests())
        bar = stack.enter_context(progress_bar(quiet or not ranks.is_first))
        reporter = Reporter(folder, config, start.metadata, learner, bar) if ranks.is_first else None

        clock, stopping = _Clock(), False
        while (spent := config.share_spent(progress)) < 1 and not stopping:
            deals = _batch_deals(config, progress, ranks)
            losses = learner.learn(dealer.batch(progress.iterations, deals), progress.iterations, spent)

            # Every rank takes the same sums, so all agree on the schedule and on when to stop.
            seconds, cpu_seconds, requests = ranks.total(*clock.lap(), stop.is_set())
            stopping = requests > 0
            progress.iterations += 1
            progress.deals += deals * ranks.size
            progress.seconds += seconds / ranks.size
            progress.cpu_seconds += cpu_seconds
            if progress.deals % config.seating.past_deals < deals * ranks.size:
                learner.renew_past()
            if reporter:
                reporter.iteration_done(losses)

        if reporter:
            reporter.finish()
        return Outcome(start.metadata, learner, spent == 1, ranks.is_first)


def _batch_deals(config: Config, progress: Progress, ranks: Ranks) -> int:
    left = math.ceil((config.deals - progress.deals) / ranks.size) if config.deals else config.ppo.batch_deals
    return min(config.ppo.batch_deals, left)


class _Clock:
    def __init__(self) -> None:
        self._last = time.monotonic(), time.process_time()

    def lap(self) -> tuple[float, float]:
        """Seconds on the clock and on the processor since the last lap."""
        before, self._last = self._last, (time.monotonic(), time.process_time())
        return self._last[0] - before[0], self._last[1] - before[1]
