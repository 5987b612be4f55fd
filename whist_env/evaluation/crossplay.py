"""Cross-play: every partnership that some agents can form, against one opponent."""

from collections.abc import Iterator, Mapping
from itertools import combinations_with_replacement, product
from typing import Any, TypeAlias

from pydantic import BaseModel, Field

from whist_env.agents.player import Player
from whist_env.agents.spec import AgentLike
from whist_env.evaluation.entrants import (
    ANCHOR,
    Groups,
    check_distinct,
    doubts_about,
    methods_of,
    plan_matches,
    shared_rule_options,
)
from whist_env.evaluation.intervals import (
    DIFFERENCE_BOUNDS,
    ONE_TRICK,
    Estimate,
    Interval,
    cross_play_figures,
    mean_of,
)
from whist_env.evaluation.layout import Block, Heading, Table, counted, matrix, with_margin
from whist_env.evaluation.match_result import MatchResult, paired_edges
from whist_env.evaluation.result import Result
from whist_env.evaluation.runner import Runner

_Results: TypeAlias = Mapping[tuple[int, int], MatchResult]  # by the places of the two partners

_LEAST_RUNS = {"self_play": 2, "cross_play": 3, "gap": 3}  # for an interval across seeds


class Coordination(BaseModel):
    """How well one method's runs play together. Its intervals count the luck of training and of the deals.

    Attributes:
        agents: Its runs.
        self_play: The mean edge of a run beside itself. Its interval needs two runs.
        cross_play: The mean edge of two different runs as partners. Its interval needs three runs.
        gap: `cross_play` minus `self_play`. Below 0, the runs have habits that do not fit together.
    """

    name: str
    agents: list[str]
    self_play: float | None = None
    self_play_ci95: Interval | None = None
    cross_play: float | None = None
    cross_play_ci95: Interval | None = None
    gap: float | None = None
    gap_ci95: Interval | None = None


class Crossplay(Result):
    """The result of `run_crossplay`: symmetric matrices in the order of `agents`, and each method's figures.

    Attributes:
        edge: `edge[i][j]` is the edge of i and j as partners. After a stop, it is `None` if not played.
        gap: That edge minus the mean of `edge[i][i]` and `edge[j][j]`. Below 0, the two play worse together
            than their own strengths would suggest.
        methods: For each group, its `self_play`, `cross_play` and `gap`, each with its `_ci95` across seeds.
        players: What is known of each agent, as in `MatchResult.players`.
        opponent: The same for the opponent.
    """

    agents: list[str]
    players: list[dict[str, Any]] = Field([])
    against: str
    opponent: dict[str, Any] = Field({})
    deals: int
    ranks: int
    seed: int
    edge: list[list[float | None]]
    edge_ci95: list[list[Interval | None]]
    gap: list[list[float | None]]
    gap_ci95: list[list[Interval | None]]
    methods: list[Coordination] = Field([])

    def __repr__(self) -> str:
        return f"<Crossplay of {', '.join(self.agents)} against {self.against}>"

    def _titles(self) -> tuple[str, str]:
        played = counted(self.deals, f"duplicate {self.rules.episode}")
        return f"Cross-play against {self.against}", f"{played}, seed {self.seed}"

    def _blocks(self) -> Iterator[Block]:
        if self._has_seeds():
            yield Heading("Each method's edge, with its 95% margin across seeds")
            yield "In self-play a run partners itself, and in cross-play another run of its method."
            rows = [
                (
                    one.name,
                    str(len(one.agents)),
                    with_margin(one.self_play, one.self_play_ci95),
                    with_margin(one.cross_play, one.cross_play_ci95),
                    with_margin(one.gap, one.gap_ci95),
                )
                for one in self.methods
            ]
            yield Table(("method", "runs", "self-play", "cross-play", "gap"), rows)
        yield Heading("Edge of the row and the column as partners, with its 95% margin")
        yield self._matrix(self.edge, self.edge_ci95)
        yield Heading("Gap: that edge minus the mean of the two agents' edges with themselves")
        yield "Below 0, the two agents suit each other badly."
        yield self._matrix(self.gap, self.gap_ci95)

    def _rows(self) -> Iterator[dict[str, Any]]:
        match = {"against": self.against, "deals": self.deals}
        if self._has_seeds():
            for method in self.methods:
                figures = method.model_dump(exclude={"name", "agents"})
                yield {"method": method.name, "runs": len(method.agents), **figures, **match}
            return
        for i, j in combinations_with_replacement(range(len(self.agents)), 2):
            figures = {name: getattr(self, name)[i][j] for name in ("edge", "edge_ci95", "gap", "gap_ci95")}
            yield {"agent": self.agents[i], "partner": self.agents[j], **figures, **match}

    def _described_players(self) -> Iterator[dict[str, Any]]:
        return filter(None, [*self.players, self.opponent])

    def _has_seeds(self) -> bool:
        return any(len(method.agents) > 1 for method in self.methods)

    def _matrix(self, values: list[list[float | None]], intervals: list[list[Interval | None]]) -> Table:
        cells = [
            [
                (value or 0, ends) if ends and ends[0] < ends[1] else None
                for value, ends in zip(*row, strict=True)
            ]
            for row in zip(values, intervals, strict=True)
        ]
        return matrix(self.agents, cells)


def run_crossplay(
    *agents: Groups,
    against: AgentLike = ANCHOR,
    deals: int = 2000,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **rule_options: Any,
) -> Crossplay:
    """Play every partnership that the agents can form, each with itself too, on the same duplicate deals.

    Args:
        *agents: Agents, or groups of them as for `run_comparison`. A group of several is the seeds of one
            method. The name `whist-partners-v1` stands for all eight standard partners.
        against: The opponents of every partnership.
        deals: The number of duplicate deals, games or rubbers.
        seed: Fixes the deals and the agents' random choices.
        workers: The number of processes to play in. Results do not depend on it.
        progress: Whether to show a progress bar on stderr.
        **rule_options: As for `run_comparison`.

    Returns:
        The edge of each partnership, and each method's self-play and cross-play, with 95% intervals.

    Raises:
        MatchError: An agent failed. The error's `result` holds what had been measured.
        Interrupted: Ctrl-C was pressed. Its `result` holds what had been measured.
    """
    methods = methods_of(agents)
    players = [player for _, runs in methods for player in runs]
    check_distinct(players)
    opponent = Player.of(against)
    method_of = [number for number, (_, runs) in enumerate(methods) for _ in runs]
    # Self-play comes first and pairs across methods last, so that a stop leaves the main figures.
    cells = sorted(
        combinations_with_replacement(range(len(players)), 2),
        key=lambda cell: (cell[0] != cell[1], method_of[cell[0]] != method_of[cell[1]]),
    )
    pairings = [((players[i], players[j]), (opponent, opponent)) for i, j in cells]
    matches = plan_matches(pairings, deals, seed, shared_rule_options(players, rule_options))
    rules = matches[0].rules

    def summarise(played: list[MatchResult]) -> Crossplay:
        results = {}
        for (i, j), result in zip(cells, played, strict=False):
            results[i, j] = results[j, i] = result
        table = Crossplay(
            agents=[player.label for player in players],
            players=list(map(runner.describe, players)),
            against=opponent.label,
            opponent=runner.describe(opponent),
            deals=deals,
            rules=rules,
            ranks=rules.ranks,
            seed=seed,
            **_matrices("edge", {cell: one.figures["edge"] for cell, one in results.items()}, len(players)),
            **_matrices("gap", {cell: _gap(results, *cell) for cell in results}, len(players)),
        )
        for name, runs in methods:
            figures = _figures_across_seeds(list(map(players.index, runs)), results)
            table.methods.append(Coordination(name=name, agents=[run.label for run in runs], **figures))
            table.notes += doubts_about(name, runs, rules)
        if played[-1].deals < deals:
            table.notes.append(
                f"The match of {played[-1].a} stopped after {played[-1].deals:,} of {deals:,}."
            )
        return table

    with Runner(workers, progress) as runner:
        return runner.measure_matches(matches, summarise)


def _matrices(name: str, cells: Mapping[tuple[int, int], Estimate], size: int) -> dict[str, Any]:
    rows = [[cells.get((i, j), (None, None)) for j in range(size)] for i in range(size)]
    return {
        name: [[value for value, _ in row] for row in rows],
        f"{name}_ci95": [[interval for _, interval in row] for row in rows],
    }


def _gap(results: _Results, i: int, j: int) -> Estimate:
    if i == j:
        return Estimate(0.0, (0.0, 0.0))
    together, first, second = paired_edges([results[i, j], results[i, i], results[j, j]])
    return mean_of(together - (first + second) / 2, ONE_TRICK, DIFFERENCE_BOUNDS)


def _figures_across_seeds(places: list[int], results: _Results) -> dict[str, Any]:
    """The fields of a `Coordination`. It has none unless every pair of its runs has played."""
    cells = list(product(places, places))
    if not all(cell in results for cell in cells):
        return {}
    edges = paired_edges([results[cell] for cell in cells]).reshape(len(places), len(places), -1)
    figures: dict[str, Any] = {}
    for name, figure in cross_play_figures(edges).items():
        figures |= figure.named(name) if len(places) >= _LEAST_RUNS[name] else {name: figure.value}
    return figures
