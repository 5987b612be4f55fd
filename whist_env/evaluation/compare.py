"""Methods compared across their seeds. A run's own interval covers the deals, not the luck of training."""

import glob
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from pydantic import BaseModel

from whist_env._support.checks import whole_number
from whist_env._support.files import user_path
from whist_env._support.settings import split_settings
from whist_env.agents.base import Agent
from whist_env.agents.player import Player, printable
from whist_env.agents.spec import AgentLike
from whist_env.cards import NUM_RANKS
from whist_env.errors import AgentError, InvalidInputError
from whist_env.evaluation import seeds
from whist_env.evaluation.figures import counted
from whist_env.evaluation.intervals import Interval
from whist_env.evaluation.match import MAX_DEALS, Match
from whist_env.evaluation.report.html import Reported
from whist_env.evaluation.report.layout import (
    INTERVAL,
    Block,
    Note,
    Report,
    Row,
    Table,
    estimates,
    figure_cells,
)
from whist_env.evaluation.result import MatchResult, remarks_on
from whist_env.evaluation.runner import Runner
from whist_env.evaluation.scorecard.entrants import distinct, training_of
from whist_env.evaluation.scorecard.model import ANCHOR
from whist_env.evaluation.unfinished import keeping
from whist_env.networks.metadata import Metadata
from whist_env.rules import Rules

Group: TypeAlias = AgentLike | Sequence[AgentLike]

_BETWEEN_NAMES = re.compile(r",(?!\s*\w+=)")  # a comma before `key=` starts an agent's setting
_AGENT_FILES = (".zip", ".safetensors", ".onnx")
_SINGLE_RUN = (
    "A group of one run shows how that agent plays, and not how other training seeds would. "
    "To give several runs as one pattern, quote it, or the shell splits it into groups."
)


class Run(BaseModel):
    """One agent's match, as `whist eval NAME AGAINST --deals N --seed MATCH_SEED` would play it."""

    name: str
    player: dict[str, Any] = {}  # as in `MatchResult.players`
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
    """One group of runs. Its intervals count both the luck of training and that of the deals.

    Attributes:
        mean: The mean edge of its runs. A single run has no `mean_ci95`.
        iqm: The interquartile mean, which leaves out the lowest and the highest quarter of the runs.
        difference: `mean` minus that of the first method, paired deal by deal. A single run counts as one
            fixed agent, so its share of `difference_ci95` is only the luck of the deals.
        curve: The mean learning curve, if the runs have one in common.
    """

    name: str
    runs: list[Run]
    mean: float
    mean_ci95: Interval | None
    iqm: float
    iqm_ci95: Interval | None
    difference: float | None = None
    difference_ci95: Interval | None = None
    curve: Curve | None


class Comparison(Reported, BaseModel):
    """The result of `run_comparison`.

    Attributes:
        methods: Each group's figures, in the order given.
        complete: False if it was interrupted. It then holds the runs that had been measured.
        notes: What could mislead a reader, such as runs that share a seed.
    """

    format_version: int = 1
    against: str
    deals: int
    ranks: int
    complete: bool = False
    methods: list[Method] = []
    notes: list[str] = []

    def __repr__(self) -> str:
        means = ", ".join(f"{method.name} {method.mean:+z.3f}" for method in self.methods)
        return f"<Comparison against {self.against}: {means}>"

    def to_json(self) -> str:
        """Write the result as JSON.

        Returns:
            The text that `whist compare --json` prints.
        """
        return json.dumps(self.model_dump(), indent=1)

    def report(self) -> Report:
        """Each run, then each method, then how the others differ from the first."""
        first, *others = self.methods
        runs = [
            (
                run.name,
                f"{run.training_deals:,}" if run.training_deals else "-",
                *figure_cells(run.edge, run.edge_ci95),
            )
            for method in self.methods
            for run in method.runs
        ]
        blocks: list[Block] = [Table(("run", "deals trained", "edge", INTERVAL), runs)]
        if any(len(method.runs) > 1 for method in self.methods):
            means = [
                Row(
                    one.name,
                    one.mean,
                    one.mean_ci95,
                    [*figure_cells(one.iqm, one.iqm_ci95), str(len(one.runs))],
                )
                for one in self.methods
            ]
            blocks.append(estimates(("method", "mean", "IQM", INTERVAL, "runs"), means, "tricks a deal"))
        if others:
            differences = [Row(one.name, one.difference, one.difference_ci95) for one in others]
            blocks.append(
                estimates((f"compared with {first.name}", "difference"), differences, "tricks a deal")
            )
        players = [run.player for one in self.methods for run in one.runs if run.player]
        blocks += [remark for player in players for remark in remarks_on(player)]
        subtitle = f"every run on the same {counted(self.deals, 'duplicate deal')}"
        return Report(f"Edge against {self.against}", subtitle, [*blocks, *map(Note, self.notes)])


def run_comparison(
    groups: Sequence[Group] | Mapping[str, Group],
    *,
    against: AgentLike = ANCHOR,
    deals: int = 4000,
    seed: int = 0,
    ranks: int = NUM_RANKS,
    workers: int | None = None,
    progress: bool = False,
) -> Comparison:
    """Play every run on the same deals, and compare the groups as methods.

    Args:
        groups: One for each method. A group is a pattern such as `runs/a-*`, one agent, names with commas
            between them, or a list of agents. A dict gives the methods names.
        against: The opponent in every match.
        deals: The number of duplicate deals.
        seed: Fixes the deals and the agents' random choices.
        ranks: The number of ranks in the pack, from 2 to 13.
        workers: The number of processes to play in. Results do not depend on it.
        progress: Whether to show a progress bar on stderr.

    Returns:
        Each method's mean edge and its difference from the first method, with 95% intervals.

    Raises:
        MatchError: An agent failed. The error's `result` holds what had been measured.
        Interrupted: Ctrl-C was pressed. Its `result` holds what had been measured.
    """
    if isinstance(groups, str) or not isinstance(groups, Sequence | Mapping) or not groups:
        raise InvalidInputError(f"expected a list of groups, as in ['runs/a-*', 'runs/b-*'], not {groups!r}")
    deals, seed = whole_number("deals", deals, 1, MAX_DEALS), whole_number("seed", seed, 0)
    pairs = groups.items() if isinstance(groups, Mapping) else zip(groups, groups, strict=True)
    methods = [(_name(name, players := _players(group)), players) for name, group in pairs]
    opponent, rules = Player.of(against), Rules(ranks=ranks)
    entered = [(group, player) for group, (_, players) in enumerate(methods) for player in players]
    for player in (opponent, *(player for _, player in entered)):
        player.check(ranks, open_hands=True)
    measured: dict[int, list[MatchResult]] = {}

    def so_far() -> Comparison:
        complete = sum(map(len, measured.values())) == len(entered)
        comparison = Comparison(against=opponent.label, deals=deals, ranks=ranks, complete=complete)
        if not complete:
            comparison.notes.append("Stopped early: only the runs that had been measured are shown.")
        if any(len(results) == 1 for results in measured.values()):
            comparison.notes.append(_SINGLE_RUN)
        for group, results in measured.items():
            name, players = methods[group]
            trainings = [training_of(player) for player in players[: len(results)]]
            comparison.methods.append(_method(name, results, trainings, measured[0]))
            comparison.notes += [f"{name}: {doubt}." for doubt in _doubts(trainings, ranks)]
        return comparison

    with keeping(lambda: so_far() if measured else None), Runner(workers, progress) as runner:
        for group, player in entered:
            result = Match((player, player), (opponent, opponent), deals, seed, rules).play(runner)
            measured.setdefault(group, []).append(result)
    return so_far()


def _name(given: object, players: list[Player]) -> str:
    if isinstance(given, Agent | list | tuple):
        return ", ".join(player.label for player in players)
    return printable(str(given))


def _players(group: Group) -> list[Player]:
    agents: list[Any]
    if not isinstance(group, str | os.PathLike):
        agents = list(group) if isinstance(group, Iterable) and not isinstance(group, Agent) else [group]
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


def _method(
    name: str, results: list[MatchResult], trainings: list[Metadata], first: list[MatchResult]
) -> Method:
    edges, firsts = (np.array([result.edges for result in group]) for group in (results, first))
    runs = [
        Run(
            name=result.a,
            player=result.players["a"][0],
            training_deals=training.progress.deals or None,
            match_seed=result.seed,
            edge=result.edge,
            edge_ci95=result.edge_ci95,
        )
        for result, training in zip(results, trainings, strict=True)
    ]
    mean, iqm = seeds.mean(edges), seeds.interquartile_mean(edges)
    method = Method(
        name=name,
        runs=runs,
        mean=mean.value,
        mean_ci95=mean.ci95 if len(runs) > 1 else None,
        iqm=iqm.value,
        iqm_ci95=iqm.ci95 if len(runs) > 1 else None,
        curve=_curve(trainings),
    )
    if results is not first:
        method.difference, method.difference_ci95 = seeds.difference(edges, firsts)
    return method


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
        edge_ci95=[seeds.student(point) for point in edges] if len(curves) > 1 else None,
    )


def _doubts(trainings: list[Metadata], ranks: int) -> Iterator[str]:
    """What would mislead a reader who took the group for independent seeds of one method."""
    runs = [training for training in trainings if training.config]
    if len({run.seed for run in runs}) < len(runs):
        yield "some runs have the same seed, so they are not independent"
    if others := {size for training in trainings for size in training.history.ranks} - {ranks}:
        yield f"it trained with ranks={min(others)}, and is measured with ranks={ranks}"
    lengths = [run.progress.deals for run in runs]
    if runs and min(lengths) < 0.9 * max(lengths):
        yield f"its runs trained for {min(lengths):,} to {max(lengths):,} deals"
    if any(training.curve for training in trainings) and not _curve(trainings):
        yield "its runs have no learning curve in common"
