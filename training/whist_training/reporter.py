"""What the first process shows and keeps: the bar, the curves, the matches and the checkpoints."""

import copy
import itertools
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TypeAlias

import numpy as np
from rich import progress as bars
from rich.console import Console
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from whist_env.agents.network import network_agent
from whist_env.agents.player import Player
from whist_env.errors import CheckpointError
from whist_env.evaluation import MatchResult, play_match
from whist_env.evaluation.intervals import Estimate
from whist_env.networks.checkpoint import Checkpoint
from whist_env.networks.metadata import CurvePoint
from whist_env.networks.modules import arrays_of
from whist_env.networks.saving import check_saved
from whist_training import run_folder
from whist_training.config_files import flattened
from whist_training.learner import Learner

# It gets each report's figures, and stops the run by returning False.
Callback: TypeAlias = Callable[[dict[str, float]], object]

OPPONENT = "heuristic-v1"
_STEPS = 10_000


class Reporter:
    """Follows the progress in `start.metadata`, and adds its matches to the curve there."""

    def __init__(
        self, start: run_folder.Start, learner: Learner, bar: bars.Progress, callbacks: Sequence[Callback]
    ) -> None:
        self._folder, self._config, self._metadata = start.folder, start.config, start.metadata
        self._learner, self._bar, self._callbacks, self._players = learner, bar, callbacks, start.players
        progress = self._metadata.progress
        self._spent = self._config.share_spent(progress)
        self._task = bar.add_task(
            "training", total=_STEPS, completed=int(_STEPS * self._spent), deals=progress.deals
        )
        self._losses: Mapping[str, float] = {}
        self.wants_stop = False
        # A resumed run's changed config is stored only once an iteration has shown that it works.
        self._saved_at = -math.inf
        self._curves: SummaryWriter | None = None
        self._first_deal = progress.deals + 1

    def begin(self) -> None:
        """Compile what the matches need, and save a new run's first checkpoint."""
        if self._config.reports.matches > 1 and self._spent < 1:
            self._measure(2)
        if not run_folder.holds_run(self._folder):
            with self._writing():
                run_folder.save(self._folder, self._metadata, self._learner)

    def close(self) -> None:
        """Stop TensorBoard's writer."""
        if self._curves:
            with suppress(OSError):  # a full disk has been reported by now
                self._curves.close()

    def iteration_done(self, losses: Mapping[str, float]) -> None:
        """Show and record an iteration, and play a match or save if one is due."""
        progress, reports = self._metadata.progress, self._config.reports
        if not self._losses and progress.iterations == 1:  # for state that only training changes
            self._learner.check()
            check_saved(copy.deepcopy(self._learner.average).cpu(), self._metadata)
        before, self._spent, self._losses = self._spent, self._config.share_spent(progress), losses

        def is_due(times: int) -> bool:
            return int(before * times) < int(self._spent * times)

        self._bar.update(self._task, completed=_STEPS * self._spent, deals=progress.deals)
        self._record(self._training_figures())
        if self._spent < 1 and is_due(reports.matches):
            self._report(reports.match_deals)
        if is_due(reports.snapshots):
            with self._writing():
                kept = self._folder / run_folder.SNAPSHOTS / f"{progress.deals:010}"
                run_folder.save(kept, self._metadata, self._learner, resumable=False)
        if time.monotonic() - self._saved_at >= reports.checkpoint_seconds:
            self.save()

    def finish(self) -> None:
        """Save, and play the closing match if the budget is spent."""
        if self._losses:
            self.save()
        curve = self._metadata.curve
        if self._spent == 1 and not (curve and curve[-1].deals == self._metadata.progress.deals):
            self._report(self._config.reports.final_deals)
            self.save()

    def save(self) -> None:
        """Write a checkpoint now."""
        with self._writing():
            run_folder.save(self._folder, self._metadata, self._learner)
            if self._curves:
                self._curves.flush()
        self._saved_at = time.monotonic()

    def _report(self, deals: int) -> None:
        self._learner.check()
        point = self._measure(deals)
        self._metadata.curve.append(point)
        figures = {"edge": point.edge, "edge_low": point.edge_ci95[0], "edge_high": point.edge_ci95[1]}
        if point.won is not None and point.won_ci95:
            figures |= {"won": point.won, "won_low": point.won_ci95[0], "won_high": point.won_ci95[1]}
        self._record(figures)
        self._bar.console.print(
            f"{self._spent:4.0%} {point.deals:>10,} deals   {point_text(point)}",
            markup=False,
            highlight=False,
        )
        figures |= self._training_figures()
        try:
            for callback in self._callbacks:
                answer = callback(dict(figures))
                self.wants_stop |= isinstance(answer, bool | np.bool_) and not answer
        except Exception:
            self.save()
            raise

    def _training_figures(self) -> dict[str, float]:
        """The progress and the latest losses, named as both TensorBoard and the callbacks get them."""
        progress = self._metadata.progress
        figures = progress.model_dump() | {"spent": self._spent}
        if progress.seconds:
            figures["deals_per_second"] = progress.deals / progress.seconds
        for name, loss in self._losses.items():
            figures[name if name in ("entropy", "kl") else f"{name}_loss"] = loss
        return figures

    def _measure(self, deals: int) -> CurvePoint:
        """Play beside each fixed partner and against each fixed opponent, under the run's rules."""
        rules, seating, progress = self._config.rules, self._config.seating, self._metadata.progress
        checkpoint = Checkpoint.of(self._metadata, arrays_of(self._learner.average))
        checkpoint.metadata.game_network = False  # one in `game/` is another run's
        aim = "tricks" if rules.episode == "deal" else "game"
        player = Player.of(network_agent(checkpoint, trust=True, aim=aim), str(self._folder))
        opponents = seating.opponents or [OPPONENT]
        partners = [self._players[name] for name in seating.partners] or [player]
        pairings = list(itertools.product(partners, (self._players.get(name, name) for name in opponents)))
        length = {"deal": 1, "game": rules.points_to_win, "rubber": 2.5 * rules.points_to_win}[rules.episode]
        episodes = max(round(deals / length / len(pairings)), 2)
        matches = [
            play_match((player, partner), opponent, episodes, seed, progress=False, **rules.model_dump())
            for seed, (partner, opponent) in enumerate(pairings, self._config.seed)
        ]
        description = f"against {', '.join(opponents)}"
        if seating.partners:
            description = f"beside {', '.join(seating.partners)} {description}"
        edge = _mean(matches, "edge")
        won = _mean(matches, f"{rules.episode}s_won") if rules.reward == "win" else None
        return CurvePoint(
            deals=progress.deals,
            seconds=progress.seconds,
            edge=edge.value,
            edge_ci95=edge.ci95,
            match=description,
            won=won.value if won else None,
            won_ci95=won.ci95 if won else None,
        )

    def _record(self, scalars: Mapping[str, float]) -> None:
        with self._writing():
            self._curves = self._curves or self._open_curves()
            for tag, value in scalars.items():
                self._curves.add_scalar(tag, value, self._metadata.progress.deals)

    def _open_curves(self) -> SummaryWriter:
        """Start TensorBoard's file, with the config as its hyperparameters."""
        # `purge_step` hides the points that a killed run wrote after its last checkpoint.
        curves = SummaryWriter(str(self._folder), purge_step=self._first_deal)
        settings = {
            key: value if isinstance(value, int | float) else str(value)
            for key, value in flattened(self._config).items()
            if value is not None
        }
        # `add_hparams` would make a second run in a subfolder, with a curve of one point.
        assert curves.file_writer
        for summary in hparams(settings, dict.fromkeys(("edge", "deals"))):
            curves.file_writer.add_summary(summary)
        return curves

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = (
                "Its last checkpoint is intact: fix that, then continue with --resume"
                if run_folder.holds_run(self._folder)
                else "Nothing is saved yet: fix that, then start again"
            )
            raise CheckpointError(f"cannot write to {self._folder}: {error.strerror}. {advice}") from None


def _mean(matches: Sequence[MatchResult], figure: str) -> Estimate:
    """The matches have their own deals, so their margins add as independent errors."""
    values, intervals = zip(*(match.figures[figure] for match in matches), strict=True)
    below, above = np.linalg.norm(np.array(intervals).T - values, axis=1) / len(matches)
    mean = float(np.mean(values))
    return Estimate(mean, (mean - float(below), mean + float(above)))


def point_text(point: CurvePoint) -> str:
    """A match's figures with their intervals."""
    low, high = point.edge_ci95
    text = f"edge {point.match} {point.edge:+.3f} (95% interval {low:+.3f} to {high:+.3f})"
    if point.won_ci95:
        text += f", won {point.won:.1%} ({point.won_ci95[0]:.1%} to {point.won_ci95[1]:.1%})"
    return text


def progress_bar(quiet: bool) -> bars.Progress:
    """The bar, on standard error, for use as a context manager."""
    return bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[deals]:,} deals,"),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
        console=Console(stderr=True, quiet=quiet, soft_wrap=True),
        refresh_per_second=2,
        transient=True,
        redirect_stdout=False,
    )
