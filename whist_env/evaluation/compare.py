"""Methods compared across their seeds. A run's own interval covers the deals, not the luck of training."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from whist_env.agents.player import Player
from whist_env.agents.spec import AgentLike
from whist_env.evaluation import intervals
from whist_env.evaluation.entrants import (
    ANCHOR,
    Group,
    Groups,
    differing_rules,
    doubts_about,
    methods_of,
    plan_matches,
    shared_rule_options,
    training_of,
)
from whist_env.evaluation.intervals import Interval
from whist_env.evaluation.layout import INTERVAL, SIGNED, Block, Row, Table, counted, estimates, figure_cells
from whist_env.evaluation.match_result import DealEdge, MatchResult, paired_edges
from whist_env.evaluation.result import Result
from whist_env.evaluation.runner import Runner
from whist_env.rules import Rules

_SINGLE_RUN = (
    "A group of one run shows how that agent plays, and not how other training seeds would. "
    "To give several runs as one pattern, quote it, or the shell splits it into groups."
)


class Run(BaseModel):
    """One agent's match, as `whist eval` would play it with the same rules, deals and `match_seed`."""

    name: str
    player: dict[str, Any] = {}  # as in `MatchResult.players`
    training_deals: int | None
    match_seed: int
    deals: int | None = None  # fewer than the comparison's if its match was cut short
    edge: float
    edge_ci95: Interval
    by_deal: list[DealEdge] = []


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


class Comparison(Result):
    """The result of `run_comparison`. After a stop, a figure uses the deals that all its runs played.

    Attributes:
        methods: Each group's figures, in the order given.
        opponent: What is known of the opponent, as in `MatchResult.players`.
    """

    against: str
    opponent: dict[str, Any] = Field({})
    deals: int
    ranks: int
    methods: list[Method] = Field([])

    def __repr__(self) -> str:
        means = ", ".join(f"{method.name} {method.mean:{SIGNED}}" for method in self.methods)
        return f"<Comparison against {self.against}: {means}>"

    def _titles(self) -> tuple[str, str]:
        played = counted(self.deals, f"duplicate {self.rules.episode}")
        return f"Edge against {self.against}", f"every run on the same {played}"

    def _blocks(self) -> Iterator[Block]:
        runs = []
        for run in self._runs():
            trained = f"{run.training_deals:,}" if run.training_deals else "-"
            name = run.name
            if run.deals and run.deals < self.deals:
                name += f" (stopped after {run.deals:,})"
            runs.append((name, trained, *figure_cells(run.edge, run.edge_ci95)))
        yield Table(("run", "deals trained", "edge", INTERVAL), runs)
        if len(runs) > len(self.methods):
            means = []
            for one in self.methods:
                iqm = figure_cells(one.iqm, one.iqm_ci95)
                means.append(Row(one.name, one.mean, one.mean_ci95, [*iqm, str(len(one.runs))]))
            yield estimates(("method", "mean", "IQM", INTERVAL, "runs"), means)
        first, *others = self.methods
        if others:
            differences = [Row(one.name, one.difference, one.difference_ci95) for one in others]
            yield estimates((f"compared with {first.name}", "difference"), differences)

    def _rows(self) -> Iterator[dict[str, Any]]:
        match = {"against": self.against, "deals": self.deals}
        for method in self.methods:
            figures = method.model_dump(exclude={"name", "runs", "curve"})
            yield {"method": method.name, "runs": len(method.runs), **figures, **match}

    def _described_players(self) -> Iterator[dict[str, Any]]:
        return filter(None, [*(run.player for run in self._runs()), self.opponent])

    def _runs(self) -> list[Run]:
        return [run for method in self.methods for run in method.runs]


def run_comparison(
    groups: Groups,
    *more_groups: Group,
    against: AgentLike = ANCHOR,
    deals: int = 4000,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **rule_options: Any,
) -> Comparison:
    """Play every run on the same deals, and compare the groups as methods.

    Args:
        groups: A list with a group for each method, or a dict that also names the methods. A group is a
            pattern such as `runs/a-*`, one agent, names with commas between them, or a list of agents.
        *more_groups: The groups may instead be given as separate arguments.
        against: The opponent in every match.
        deals: The number of duplicate deals, games or rubbers.
        seed: Fixes the deals and the agents' random choices.
        workers: The number of processes to play in. Results do not depend on it.
        progress: Whether to show a progress bar on stderr.
        **rule_options: As for `play_match`. One that is left out has the value that the runs were trained
            with, and must be given if they differ.

    Returns:
        Each method's mean edge and its difference from the first method, with 95% intervals.

    Raises:
        MatchError: An agent failed. The error's `result` holds what had been measured.
        Interrupted: Ctrl-C was pressed. Its `result` holds what had been measured.
    """
    methods = methods_of([groups, *more_groups])
    players = [player for _, runs in methods for player in runs]
    opponent = Player.of(against)
    pairings = [((player, player), (opponent, opponent)) for player in players]
    matches = plan_matches(pairings, deals, seed, shared_rule_options(players, rule_options))
    rules = matches[0].rules

    def summarise(results: list[MatchResult]) -> Comparison:
        comparison = Comparison(
            against=opponent.label,
            opponent=runner.describe(opponent),
            deals=deals,
            rules=rules,
            ranks=rules.ranks,
        )
        remaining = iter(results)
        baseline = results[: len(methods[0][1])]
        for name, runs in methods:
            own = list(islice(remaining, len(runs)))
            if not own:
                break
            method = _method(name, runs[: len(own)], own)
            if comparison.methods:
                edges = paired_edges([*own, *baseline])
                difference = intervals.difference(edges[: len(own)], edges[len(own) :])
                method.difference, method.difference_ci95 = difference
            comparison.methods.append(method)
            comparison.notes += doubts_about(name, runs, rules)
            if not method.curve and any(training_of(run).curve for run in runs):
                comparison.notes.append(f"{name}: its runs have no learning curve in common.")
        if any(len(runs) == 1 for _, runs in methods):
            comparison.notes.append(_SINGLE_RUN)
        return comparison

    with Runner(workers, progress) as runner:
        return runner.measure_matches(matches, summarise)


def _method(name: str, players: list[Player], results: list[MatchResult]) -> Method:
    runs = [
        Run(
            name=result.a,
            player=result.players["a"][0],
            training_deals=training_of(player).progress.deals or None,
            match_seed=result.seed,
            deals=result.deals,
            by_deal=result.by_deal,
            **result.figures["edge"].named("edge"),
        )
        for player, result in zip(players, results, strict=True)
    ]
    edges = paired_edges(results)
    mean = intervals.mean_of_runs(edges)
    iqm = intervals.interquartile_mean(edges)
    return Method(
        name=name,
        runs=runs,
        mean=mean.value,
        mean_ci95=mean.ci95 if len(runs) > 1 else None,
        iqm=iqm.value,
        iqm_ci95=iqm.ci95 if len(runs) > 1 else None,
        curve=_curve(players, results[0].rules),
    )


def _curve(players: Sequence[Player], rules: Rules) -> Curve | None:
    """A curve was measured under its run's rules, so its label names any that differ from `rules`."""
    curves = [training_of(player).curve for player in players]
    labels = set()
    for player, curve in zip(players, curves, strict=True):
        others = differing_rules(player, rules)
        labels |= {f"{point.match} with {others}" if others else point.match for point in curve}
    if not all(curves) or len(labels) > 1:
        return None
    start = max(curve[0].deals for curve in curves)
    end = min(curve[-1].deals for curve in curves)
    if start > end:
        return None
    deals = sorted({start, end, *(point.deals for point in curves[0] if start < point.deals < end)})
    edges = np.stack(
        [np.interp(deals, [point.deals for point in one], [point.edge for point in one]) for one in curves], 1
    )
    return Curve(
        match=labels.pop(),
        deals=deals,
        edge=edges.mean(1).tolist(),
        edge_ci95=[intervals.student(point) for point in edges] if len(curves) > 1 else None,
    )
