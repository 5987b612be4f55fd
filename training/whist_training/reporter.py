"""What the first rank shows and keeps: the bar, the curves, the matches and the checkpoints."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich import progress as bars
from rich.console import Console

from whist_env.agents.network.agent import NetworkAgent
from whist_env.agents.network.checkpoint import CurvePoint, Metadata
from whist_env.errors import CheckpointError
from whist_env.evaluation import play_match
from whist_training import run_folder
from whist_training.config import Config
from whist_training.curves import Curves
from whist_training.learner import Learner

OPPONENT = "heuristic-v1"
_STEPS = 10_000


class Reporter:
    """Follows `metadata.progress`, and adds its matches to `metadata.curve`."""

    def __init__(
        self, folder: Path, config: Config, metadata: Metadata, learner: Learner, bar: bars.Progress
    ) -> None:
        self._folder, self._config, self._metadata, self._learner, self._bar = (
            folder,
            config,
            metadata,
            learner,
            bar,
        )
        self._spent = config.share_spent(metadata.progress)
        self._task = bar.add_task(
            "training", total=_STEPS, completed=int(_STEPS * self._spent), deals=metadata.progress.deals
        )
        self.save()
        with self._writing():
            self._curves = Curves(folder, metadata.progress.deals)
        bar.console.print(f"Training in {folder} on {learner.policy.device}", markup=False, highlight=False)

    def iteration_done(self, losses: Mapping[str, float]) -> None:
        """Show and record an iteration, and play a match or save if one is due."""
        progress, reports = self._metadata.progress, self._config.reports
        before, self._spent = self._spent, self._config.share_spent(progress)
        self._bar.update(self._task, completed=_STEPS * self._spent, deals=progress.deals)
        scalars = {f"train/{name}": value for name, value in losses.items()}
        self._record(scalars | {"time/deals_per_second": progress.deals / progress.seconds})
        if self._spent < 1 and int(before * reports.matches) < int(self._spent * reports.matches):
            self._play_match(reports.match_deals)
        if time.monotonic() - self._saved_at >= reports.checkpoint_seconds:
            self.save()

    def finish(self) -> None:
        """Save, and play the closing match if the budget is spent."""
        self.save()
        curve = self._metadata.curve
        if self._spent == 1 and not (curve and curve[-1].deals == self._metadata.progress.deals):
            self._play_match(self._config.reports.final_deals)
            self.save()

    def save(self) -> None:
        """Write a checkpoint now."""
        with self._writing():
            run_folder.save(self._folder, self._metadata, self._learner)
        self._saved_at = time.monotonic()

    def _play_match(self, deals: int) -> None:
        progress = self._metadata.progress
        match = play_match(NetworkAgent(self._learner.average), OPPONENT, deals=deals, seed=self._config.seed)
        point = CurvePoint(
            deals=progress.deals, seconds=progress.seconds, edge=match.edge, edge_ci95=match.edge_ci95
        )
        self._metadata.curve.append(point)
        self._record({"match/edge": point.edge})
        self._bar.console.print(
            f"{self._spent:4.0%} {point.deals:>10,} deals   edge against heuristic {edge_text(point)}",
            highlight=False,
        )

    def _record(self, scalars: Mapping[str, float]) -> None:
        with self._writing():
            self._curves.add(self._metadata.progress.deals, scalars)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CheckpointError(
                f"cannot write to {self._folder}: {error.strerror}. Its last checkpoint is whole: "
                "mend that, then carry on with --resume"
            ) from None


def edge_text(point: CurvePoint) -> str:
    """An edge with its interval."""
    low, high = point.edge_ci95
    return f"{point.edge:+.3f} (95% interval {low:+.3f} to {high:+.3f})"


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
    )
