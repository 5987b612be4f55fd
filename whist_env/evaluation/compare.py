"""Methods compared across their seeds. A run's own interval covers the deals, not the luck of training."""

import glob
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from whist_env._support.checks import whole_number
from whist_env._support.files import user_path
from whist_env.agents.loading import AgentLike, split_settings
from whist_env.cards import NUM_RANKS
from whist_env.errors import AgentError, InvalidInputError
from whist_env.evaluation.intervals import Interval, across_seeds
from whist_env.evaluation.match import MAX_DEALS, Interrupted, Match
from whist_env.evaluation.players import Player, printable
from whist_env.evaluation.result import MatchResult
from whist_env.evaluation.runner import Runner
from whist_env.evaluation.scorecard.entrants import distinct, training_of
from whist_env.evaluation.scorecard.model import ANCHOR
from whist_env.networks.checkpoint import Metadata
from whist_env.rules import Rules

Group: TypeAlias = str | os.PathLike[str] | Sequence[AgentLike]

ENOUGH_SEEDS = 5
_BETWEEN_NAMES = re.compile(r",(?!\s*\w+=)")  # a comma before `key=` starts an agent's setting
_AGENT_FILES = (".zip", ".safetensors")


class Run(BaseModel):
    """One agent's match, as `whist eval NAME AGAINST --deals N --seed MATCH_SEED` would play it."""

    name: str
    training_deals: int | None
    match_seed: int
    edge: float
    edge_ci95: Interval


class Curve(BaseModel):
    """The mean of the runs' own learning curves, over the deals that all of them cover."""

    match: str
    deals: list[int]
    edge: list[float]
    edge_ci95: list[Interval] | None


class Method(BaseModel):
    """Intervals are across seeds, so one run has none. `difference` is the mean less the first method's."""

    name: str
    runs: list[Run]
    mean: float
    mean_ci95: Interval | None
    iqm: float
    iqm_ci95: Interval | None
    difference: float | None = None
    difference_ci95: Interval | None = None
    curve: Curve | None


class Comparison(BaseModel):
    """After Ctrl-C it holds the runs that had been measured, and is not `complete`."""

    format_version: int = 1
    against: str
    deals: int
    ranks: int
    complete: bool = False
    methods: list[Method] = []
    notes: list[str] = []

    def to_json(self) -> str:
        """What `whist compare --json` prints."""
        return json.dumps(self.model_dump(), indent=1)


def run_comparison(
    groups: Sequence[str] | Mapping[str, Group],
    *,
    against: AgentLike = ANCHOR,
    deals: int = 4000,
    seed: int = 0,
    ranks: int = NUM_RANKS,
    workers: int | None = None,
    progress: bool = False,
) -> Comparison:
    """Measure every run afresh, and sum up each group as one method.

    Args:
        groups: each a pattern such as `runs/a-*`, or agents with commas between them. A dict names the
            methods, and may hold lists of agents.
        against: the opponent in every match.
        deals: duplicate deals a run. Each has its own, so the spread of the runs includes their luck.
        seed: the seed of the first run's match. The others count on from it.
        ranks: the size of the pack, as for `play_match`.
        workers: processes to play in. Results do not depend on it.
        progress: show a bar on stderr.
    """
    if isinstance(groups, str) or not groups:
        raise InvalidInputError(f"expected a list of groups, as in ['runs/a-*', 'runs/b-*'], not {groups!r}")
    deals, seed = whole_number("deals", deals, 1, MAX_DEALS), whole_number("seed", seed, 0)
    pairs = groups.items() if isinstance(groups, Mapping) else zip(groups, groups, strict=True)
    fields = [(printable(name), _players(group)) for name, group in pairs]
    opponent, rules = Player.of(against), Rules(ranks=ranks)
    entered = [(group, player) for group, (_, players) in enumerate(fields) for player in players]
    for player in (opponent, *(player for _, player in entered)):
        player.check_pack(ranks)
    comparison = Comparison(against=opponent.label, deals=deals, ranks=ranks)
    measured: dict[int, list[Run]] = {}
    try:
        with Runner(workers, progress) as runner:
            for number, (group, player) in enumerate(entered, seed):
                result = Match((player, player), (opponent, opponent), deals, number, rules).play(runner)
                measured.setdefault(group, []).append(_run(player, result))
        comparison.complete = True
    except KeyboardInterrupt:
        if not measured:
            raise KeyboardInterrupt from None
        comparison.notes.append("Interrupted: only the runs that had been measured are shown.")
    for group, runs in measured.items():
        name, players = fields[group]
        trainings = [training_of(player) for player in players[: len(runs)]]
        comparison.methods.append(_method(name, runs, trainings, measured[0]))
        comparison.notes += [f"{name}: {doubt}." for doubt in _doubts(trainings, ranks)]
    if not comparison.complete:
        raise Interrupted(comparison)
    return comparison


def interquartile_mean(edges: NDArray[np.float64], axis: int = -1) -> Any:
    """The mean without the lowest and the highest quarter, each rounded down."""
    from scipy.stats import trim_mean

    return trim_mean(edges, 0.25, axis=axis)


def mean_difference(edges: NDArray[np.float64], others: NDArray[np.float64], axis: int = -1) -> Any:
    """One group's mean less another's."""
    return edges.mean(axis) - others.mean(axis)


def _players(group: Group) -> list[Player]:
    if not isinstance(group, str | os.PathLike):
        agents = list(group)
    elif os.path.exists(user_path(text := os.fspath(group))):  # noqa: PTH110 (odd names raise)
        agents = [text]
    else:
        parts = filter(None, map(str.strip, _BETWEEN_NAMES.split(text)))
        agents = [name for part in parts for name in _matching(part)]
    if not agents:
        raise AgentError("a group needs at least one agent")
    return distinct([Player.of(agent) for agent in agents])


def _matching(text: str) -> list[str]:
    """The agents that a pattern finds, each with the pattern's settings. Other files are passed over."""
    pattern = split_settings(text)[0]
    path = str(user_path(pattern))
    if glob.escape(path) == path or os.path.exists(path):  # noqa: PTH110
        return [text]
    found = sorted(glob.glob(path))  # noqa: PTH207 (pathlib takes no absolute pattern)
    names = [name for name in found if Path(name).is_dir() or name.lower().endswith(_AGENT_FILES)]
    if not names:
        raise AgentError(f"no run folder or saved agent matches {pattern!r}")
    return [name + text.removeprefix(pattern) for name in names]


def _run(player: Player, result: MatchResult) -> Run:
    return Run(
        name=player.label,
        training_deals=training_of(player).progress.deals or None,
        match_seed=result.seed,
        edge=result.edge,
        edge_ci95=result.edge_ci95,
    )


def _method(name: str, runs: list[Run], trainings: list[Metadata], first: list[Run]) -> Method:
    edges, firsts = (np.array([run.edge for run in group]) for group in (runs, first))
    method = Method(
        name=name,
        runs=runs,
        mean=edges.mean(),
        mean_ci95=_interval(np.mean, edges),
        iqm=interquartile_mean(edges),
        iqm_ci95=_interval(interquartile_mean, edges),
        curve=_curve(trainings),
    )
    if runs is not first:
        method.difference = float(mean_difference(edges, firsts))
        if interval := _interval(mean_difference, edges, firsts):
            method.difference_ci95 = tuple(interval)
    return method


def _interval(statistic: Any, *groups: NDArray[np.float64]) -> Any:
    return across_seeds(statistic, *groups).tolist() if all(one.shape[-1] > 1 for one in groups) else None


def _curve(trainings: list[Metadata]) -> Curve | None:
    curves = [training.curve for training in trainings]
    if not all(curves) or len({point.match for curve in curves for point in curve}) > 1:
        return None
    start, end = max(curve[0].deals for curve in curves), min(curve[-1].deals for curve in curves)
    if start > end:
        return None
    deals = sorted({start, end, *(point.deals for point in curves[0] if start < point.deals < end)})
    edges = np.stack(
        [np.interp(deals, [point.deals for point in one], [point.edge for point in one]) for one in curves], 1
    )
    return Curve(
        match=curves[0][0].match,
        deals=deals,
        edge=edges.mean(1).tolist(),
        edge_ci95=_interval(np.mean, edges),
    )


def _doubts(trainings: list[Metadata], ranks: int) -> Iterator[str]:
    """What would mislead a reader who took the group for independent seeds of one method."""
    if len(trainings) == 1:
        yield "one run gives no interval across seeds. Quote a pattern, or the shell splits it into groups"
    elif len(trainings) < ENOUGH_SEEDS:
        yield f"with fewer than {ENOUGH_SEEDS} seeds, the intervals are too narrow"
    runs = [training for training in trainings if training.config]
    if len({run.seed for run in runs}) < len(runs):
        yield "some runs have the same seed, so they are not independent"
    if others := {run.config.get("rules", {}).get("ranks", NUM_RANKS) for run in runs} - {ranks}:
        yield f"it trained with ranks={min(others)}, and is measured with ranks={ranks}"
    lengths = [run.progress.deals for run in runs]
    if runs and min(lengths) < 0.9 * max(lengths):
        yield f"its runs trained for {min(lengths):,} to {max(lengths):,} deals"
    if any(training.curve for training in trainings) and not _curve(trainings):
        yield "its runs have no learning curve in common"
