"""Measuring a scorecard."""

import importlib.metadata
from functools import cache
from itertools import combinations

from whist_env.agents.base import Pace
from whist_env.agents.loading import AgentLike
from whist_env.agents.solver import solver_available
from whist_env.checks import whole_number
from whist_env.evaluation.match import Interrupted, Match
from whist_env.evaluation.players import Player, printable
from whist_env.evaluation.result import MatchResult
from whist_env.evaluation.runner import Runner, usable_cores
from whist_env.evaluation.scorecard.deal_set import DEAL_SET, DEAL_SET_SIZE, benchmark_deal
from whist_env.evaluation.scorecard.entrants import entrants, learning_curve
from whist_env.evaluation.scorecard.model import ANCHOR, Edge, Entry, Named, OpenHand, Scorecard, Standing
from whist_env.evaluation.scorecard.open_hand import measure_open_hand
from whist_env.evaluation.scorecard.ratings import ratings
from whist_env.evaluation.scorecard.timing import measure_decision_time
from whist_env.rules import Rules

FAST_RUNGS = ("random", ANCHOR, "novice-v1", "club-v1", "champion-v2")
SLOW_RUNGS = ("pimc:20", "oracle")
FAST_DEALS, SLOW_DEALS, OPEN_HAND_DEALS = 4000, 200, 100

_INSTALL = "install the solver: in the whist-env checkout, run pip install '.[solver]'"


def run_benchmark(
    *agents: AgentLike,
    full: bool = False,
    deals: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Scorecard:
    """The scorecard of each agent, and for several a cross-table with ratings.

    `full` adds the slow rungs. `deals` sets the length of every match in place of the standard ones.
    Raises `MatchError` if an agent fails, and `Interrupted` on Ctrl-C.
    """
    length = None if deals is None else whole_number("deals", deals, 1, DEAL_SET_SIZE)
    with Runner(usable_cores() if workers is None else workers, progress) as runner:
        benchmark = _Benchmark(entrants(agents), full, length, runner)
        try:
            benchmark.measure()
        except KeyboardInterrupt:
            if not benchmark.card.agents[0].rungs:
                raise KeyboardInterrupt from None
            benchmark.card.notes.append("Interrupted: only what had finished is shown.")
            raise Interrupted(benchmark.card) from None
    return benchmark.card


class _Benchmark:
    """Fills in `card` figure by figure, the quick ones first, so that it is sound at any moment."""

    def __init__(self, players: list[Player], full: bool, deals: int | None, runner: Runner) -> None:
        self.players, self.deals, self.runner, self.solver = players, deals, runner, solver_available()
        self.fast_rungs = [Player.of(name) for name in FAST_RUNGS]
        self.slow_rungs = [Player.of(name) for name in SLOW_RUNGS if full and self.solver]
        self.anchor = self.fast_rungs[FAST_RUNGS.index(ANCHOR)]
        self.deal = cache(benchmark_deal)
        self.results: dict[tuple[Player, Player, Player], MatchResult] = {}
        self.card = Scorecard(
            package_version=importlib.metadata.version("whist-env"),
            deal_set=DEAL_SET,
            agents=[Entry(**_named(one).model_dump(), curve=learning_curve(one)) for one in players],
        )
        if not self.solver:
            missing = "open-hand figures and the slow rungs" if full else "open-hand figures"
            self.card.notes.append(f"The {missing} are left out. To get them, {_INSTALL}")

    def measure(self) -> None:
        entries = list(zip(self.players, self.card.agents, strict=True))
        for player, entry in entries:
            self._climb(player, entry, self.fast_rungs)
            entry.with_stranger = self._edge(player, self.anchor, partner=self.anchor)
            entry.open_hand = self._open_hand(player) if self.solver else None
            entry.seconds_a_decision = measure_decision_time(player, self.deals or FAST_DEALS)
        if len(self.players) > 1:
            self.card.standings = self._standings()
        for player, entry in entries:
            self._climb(player, entry, self.slow_rungs)
        self.card.complete = True

    def _climb(self, player: Player, entry: Entry, rungs: list[Player]) -> None:
        for rung in rungs:
            try:
                entry.rungs.append(self._edge(player, rung))
            except Interrupted as interruption:
                entry.rungs.append(_edge_of(interruption.result, rung))
                raise

    def _result(self, player: Player, opponent: Player, partner: Player | None = None) -> MatchResult:
        if (key := (player, partner or player, opponent)) not in self.results:
            slow = Pace.SLOW in (player.pace, opponent.pace)
            deals = [self.deal(n) for n in range(self.deals or (SLOW_DEALS if slow else FAST_DEALS))]
            keep = opponent == self.anchor and partner is None
            match = Match(key[:2], (opponent, opponent), deals, 0, Rules(), keep_boards=keep)
            self.results[key] = match.play(self.runner)
        return self.results[key]

    def _played(self, player: Player, opponent: Player) -> bool:
        return (player, player, opponent) in self.results

    def _edge(self, player: Player, opponent: Player, partner: Player | None = None) -> Edge:
        """A match is played once: the other side's edge is minus this one's."""
        if partner is None and self._played(opponent, player) and not self._played(player, opponent):
            return _edge_of(self._result(opponent, player), opponent, mirrored=True)
        return _edge_of(self._result(player, opponent, partner), opponent)

    def _open_hand(self, player: Player) -> OpenHand:
        boards = self._result(player, self.anchor).boards(OPEN_HAND_DEALS)
        return measure_open_hand(boards, player.label, self.runner)

    def _standings(self) -> list[Standing]:
        field = list(dict.fromkeys([*self.players, self.anchor]))
        surpluses = {}
        for a, b in combinations(range(len(field)), 2):
            a, b = (b, a) if self._played(field[b], field[a]) else (a, b)
            surpluses[a, b] = self._result(field[a], field[b]).surplus
        rated = dict(zip(field, ratings(len(field), surpluses, field.index(self.anchor)), strict=True))
        field.sort(key=lambda player: -rated[player].value)
        return [
            Standing(
                **_named(player).model_dump(),
                rating=rated[player].value,
                rating_ci95=rated[player].ci95,
                against=[None if other == player else self._edge(player, other) for other in field],
            )
            for player in field
        ]


def _edge_of(result: MatchResult, opponent: Player, mirrored: bool = False) -> Edge:
    edge, interval = -result.figures["edge"] if mirrored else result.figures["edge"]
    return Edge(opponent=_named(opponent), deals=result.deals, edge=edge, edge_ci95=interval)


def _named(player: Player) -> Named:
    return Named(name=printable(player.name), sees_hidden_cards=player.sees_hidden_cards)
