"""Cross-play: every partnership that some agents can form, against one opponent."""

import json
from collections.abc import Mapping
from itertools import combinations
from typing import Any, TypeAlias

from pydantic import BaseModel

from whist_env._support.checks import whole_number
from whist_env.agents.partners import PARTNERS, SUITE
from whist_env.agents.player import Player
from whist_env.agents.spec import AgentLike
from whist_env.cards import NUM_RANKS
from whist_env.errors import AgentError
from whist_env.evaluation.figures import counted
from whist_env.evaluation.intervals import Estimate, Interval, mean_of
from whist_env.evaluation.match import MAX_DEALS, Match
from whist_env.evaluation.report.html import Reported
from whist_env.evaluation.report.layout import Heading, Report, Table, matrix
from whist_env.evaluation.result import EDGE_BOUNDS, MatchResult, remarks_on
from whist_env.evaluation.runner import Runner
from whist_env.evaluation.scorecard.entrants import described, distinct
from whist_env.evaluation.scorecard.model import ANCHOR
from whist_env.evaluation.unfinished import keeping
from whist_env.rules import Rules

_Results: TypeAlias = Mapping[tuple[int, int], MatchResult]


class Crossplay(Reported, BaseModel):
    """The result of `run_crossplay`: symmetric matrices in the order of `agents`.

    Attributes:
        edge: `edge[i][j]` is the edge of i and j as partners.
        gap: That edge minus the mean of `edge[i][i]` and `edge[j][j]`. Below 0, the two play worse together
            than their own strengths would suggest.
        players: What is known of each agent, as in `MatchResult.players`.
        complete: False if it was interrupted. A cell that was not played is then `None`.
    """

    format_version: int = 1
    agents: list[str]
    players: list[dict[str, Any]] = []
    against: str
    deals: int
    ranks: int
    seed: int
    complete: bool
    edge: list[list[float | None]]
    edge_ci95: list[list[Interval | None]]
    gap: list[list[float | None]]
    gap_ci95: list[list[Interval | None]]

    def __repr__(self) -> str:
        return f"<Crossplay of {', '.join(self.agents)} against {self.against}>"

    def to_json(self) -> str:
        """Write the result as JSON.

        Returns:
            The text that `whist crossplay --json` prints.
        """
        return json.dumps(self.model_dump())

    def report(self) -> Report:
        """Both matrices, shaded as heat maps."""
        blocks = (
            Heading("Edge of the row and the column as partners, with its 95% margin"),
            self._matrix(self.edge, self.edge_ci95),
            Heading("Gap: that edge minus the mean of the two agents' edges with themselves"),
            "Below 0, the two agents suit each other badly.",
            self._matrix(self.gap, self.gap_ci95),
            *(remark for player in self.players for remark in remarks_on(player)),
        )
        subtitle = f"{counted(self.deals, 'duplicate deal')}, seed {self.seed}"
        return Report(f"Cross-play against {self.against}", subtitle, blocks)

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
    *agents: AgentLike,
    against: AgentLike = ANCHOR,
    deals: int = 2000,
    seed: int = 0,
    ranks: int = NUM_RANKS,
    workers: int | None = None,
    progress: bool = False,
) -> Crossplay:
    """Play every partnership that the agents can form, each with itself too, on the same duplicate deals.

    Args:
        *agents: Names or agent objects. The name `whist-partners-v1` stands for all eight standard partners.
        against: The opponents of every partnership.
        deals: The number of duplicate deals.
        seed: Fixes the deals and the agents' random choices.
        ranks: The number of ranks in the pack, from 2 to 13.
        workers: The number of processes to play in. Results do not depend on it.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The edge of each partnership, with 95% intervals.

    Raises:
        MatchError: An agent failed. The error's `result` holds what had been measured.
        Interrupted: Ctrl-C was pressed. Its `result` holds what had been measured.
    """
    if not agents:
        raise AgentError("name at least one agent for cross-play")
    deals, seed = whole_number("deals", deals, 1, MAX_DEALS), whole_number("seed", seed, 0)
    players = distinct(
        [Player.of(one) for agent in agents for one in (PARTNERS if agent == SUITE else [agent])]
    )
    opponent, places = Player.of(against), range(len(players))
    rules = Rules(ranks=ranks)
    for player in (*players, opponent):
        player.check(ranks, open_hands=True)
    results: dict[tuple[int, int], MatchResult] = {}
    with keeping(lambda: _table(players, results) if results else None), Runner(workers, progress) as runner:
        for i, j in [*zip(places, places, strict=True), *combinations(places, 2)]:
            match = Match((players[i], players[j]), (opponent, opponent), deals, seed, rules)
            results[i, j] = results[j, i] = match.play(runner)
    return _table(players, results)


def _table(players: list[Player], results: _Results) -> Crossplay:
    places, first = range(len(players)), results[0, 0]
    edges = {cell: result.figures["edge"] for cell, result in results.items()}
    gaps = {cell: _gap(results, *cell) for cell in results}
    matrices = {
        name + suffix: [[cells[i, j][part] if (i, j) in cells else None for j in places] for i in places]
        for name, cells in (("edge", edges), ("gap", gaps))
        for part, suffix in enumerate(("", "_ci95"))
    }
    return Crossplay(
        agents=[player.label for player in players],
        players=[described(player, set(results.values())) for player in players],
        against=first.b,
        deals=first.deals,
        ranks=first.rules.ranks,
        seed=first.seed,
        complete=len(results) == len(players) ** 2,
        **matrices,
    )


def _gap(results: _Results, i: int, j: int) -> Estimate:
    if i == j:
        return Estimate(0.0, (0.0, 0.0))
    by_pair = results[i, j].edges - (results[i, i].edges + results[j, j].edges) / 2
    return mean_of(by_pair, 0.5, (2 * EDGE_BOUNDS[0], 2 * EDGE_BOUNDS[1]))
