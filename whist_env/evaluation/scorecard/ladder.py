"""The tracks `deal` and `game`: matches against the ladder, ratings, open-hand losses and timing."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import combinations, product

import numpy as np

from whist_env._support.extras import how_to_install
from whist_env.agents.base import Pace
from whist_env.agents.player import Player
from whist_env.agents.referee import Referee
from whist_env.agents.solver import card_costs, solver_available
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.deals import Deal
from whist_env.engine.record import Ints
from whist_env.engine.tables import Tables
from whist_env.evaluation.entrants import ANCHOR
from whist_env.evaluation.intervals import DIFFERENCE_BOUNDS, MADE_UP_SAMPLES, Estimate, around, ratio
from whist_env.evaluation.match_result import MatchResult
from whist_env.evaluation.runner import Runner, one_torch_thread
from whist_env.evaluation.scorecard.card import Scorecard
from whist_env.evaluation.scorecard.deal_set import Matches, benchmark_deal
from whist_env.evaluation.scorecard.model import (
    BATCH,
    DecisionTime,
    Edge,
    Entry,
    Games,
    Loss,
    Named,
    OpenHand,
    Rating,
)
from whist_env.pbn import Board

FAST_RUNGS = ("random", ANCHOR, "novice-v1", "club-v1", "champion-v2")
SLOW_RUNGS = ("pimc:20", "oracle")
FAST_DEALS, OPEN_HAND_DEALS = 4000, 100
FAST_GAMES, SLOW_GAMES = 2000, 50
_SINGLY_TIMED_DEALS = 4


class Ladder:
    """Measures agents against each opponent of the ladder, which is called a rung. Slow ones come last."""

    def __init__(self, card: Scorecard, matches: Matches, full: bool) -> None:
        self.card = card
        self.matches = matches
        self.anchor = matches.anchor
        self.has_solver = solver_available()
        self.fast_rungs = [Player.of(name) for name in FAST_RUNGS]
        self.slow_rungs = [Player.of(name) for name in SLOW_RUNGS if full and self.has_solver]
        for part, is_wanted in (("open-hand figures", card.track == "deal"), ("slow opponents", full)):
            if is_wanted and not self.has_solver:
                card.notes.append(f"The {part} need the solver, and are left out. {how_to_install('solver')}")

    def measure_deals(self, entries: dict[Player, Entry]) -> None:
        for player, entry in entries.items():
            for rung in self.fast_rungs:
                entry.rungs.append(self._edge(player, rung))
            entry.with_stranger = self._with_anchor(player)
            if self.has_solver:
                entry.open_hand = self._open_hand(player)
            if not player.concurrency:  # that would time a server, and pay for the requests
                timing = partial(measure_decision_time, player, self.matches.deals or FAST_DEALS)
                (entry.seconds_a_decision,) = self.matches.runner.map("timing", [timing], portable=False)
        if len(entries) > 1:
            self.card.standings = self._ratings(list(entries))
        for (player, entry), rung in product(entries.items(), self.slow_rungs):
            entry.rungs.append(self._edge(player, rung))

    def measure_games(self, entries: dict[Player, Entry]) -> None:
        for rungs in (self.fast_rungs, self.slow_rungs):
            for (player, entry), rung in product(entries.items(), rungs):
                first, second = _in_order(player, rung)
                length = self.matches.length(player, rung, fast=FAST_GAMES, slow=SLOW_GAMES)
                result = self.matches.play((first, first), second, length)
                won, edge = result.figures["games_won"], result.figures["edge"]
                if first is not player:
                    won, edge = won.mirrored(1), edge.mirrored()
                figures = won.named("games_won") | edge.named("edge")
                entry.games.append(Games(opponent=Named.of(rung), games=result.deals, **figures))

    def _result(self, player: Player, opponent: Player) -> MatchResult:
        """The one match between two players, whichever of them is asked about."""
        first, second = _in_order(player, opponent)
        length = self.matches.length(first, second, fast=FAST_DEALS)
        return self.matches.play((first, first), second, length, keep_boards=self.anchor in (first, second))

    def _edge(self, player: Player, opponent: Player) -> Edge:
        return _edge_of(self._result(player, opponent), opponent, _is_second(player, opponent))

    def _with_anchor(self, player: Player) -> Edge:
        length = self.matches.length(player, fast=FAST_DEALS)
        return _edge_of(self.matches.play((player, self.anchor), self.anchor, length), self.anchor)

    def _open_hand(self, player: Player) -> OpenHand:
        boards = self._result(player, self.anchor).boards(OPEN_HAND_DEALS)
        if _is_second(player, self.anchor):  # it then sits North-South at each deal's second table
            boards[::2], boards[1::2] = boards[1::2], boards[::2]
        return measure_open_hand(boards, player.label, self.matches.runner)

    def _ratings(self, players: list[Player]) -> list[Rating]:
        field = _in_order(*dict.fromkeys([*players, self.anchor]))
        surpluses = {
            (a, b): self._result(field[a], field[b]).surplus for a, b in combinations(range(len(field)), 2)
        }
        rated = dict(zip(field, ratings(len(field), surpluses, field.index(self.anchor)), strict=True))
        field.sort(key=lambda player: -rated[player].value)
        return [
            Rating(
                **Named.of(player).model_dump(),
                **rated[player].named("rating"),
                against=[None if other == player else self._edge(player, other) for other in field],
            )
            for player in field
        ]


def _in_order(*players: Player) -> list[Player]:
    """The order in which players take the first side: other agents by name, then the rungs from the top.

    Random choices differ between the sides, so only a fixed order gives two players one result, whoever else
    is on the scorecard.
    """
    places = {name: place for place, name in enumerate(reversed((*FAST_RUNGS, *SLOW_RUNGS)))}
    return sorted(players, key=lambda player: (places.get(player.name, -1), player.name))


def _is_second(player: Player, opponent: Player) -> bool:
    return _in_order(player, opponent)[0] is not player


def _edge_of(result: MatchResult, opponent: Player, mirrored: bool = False) -> Edge:
    edge = result.figures["edge"].mirrored() if mirrored else result.figures["edge"]
    return Edge(opponent=Named.of(opponent), deals=result.deals, **edge.named("edge"))


def ratings(players: int, surpluses: Mapping[tuple[int, int], Ints], anchor: int) -> list[Estimate]:
    """Each player's rating in tricks a deal, with `anchor` at 0, by least squares weighted by deals.

    `surpluses[a, b]` is `MatchResult.surplus` for a against b. Every match starts from the same deal, so
    their errors are not independent: a rating's error is summed within each deal before it is squared.
    """
    sizes = np.array([len(surplus) for surplus in surpluses.values()])
    edges = np.array([surplus.mean() / 2 for surplus in surpluses.values()])
    errors = np.zeros((len(sizes), sizes.max()))
    design = np.zeros((len(sizes), players))
    for match, ((a, b), surplus) in enumerate(surpluses.items()):
        errors[match, : len(surplus)] = (surplus / 2 - edges[match]) / len(surplus)
        design[match, [a, b]] = 1, -1
    design[:, anchor] = 0
    weights = np.linalg.pinv(design * np.sqrt(sizes)[:, None]) * np.sqrt(sizes)  # [players, matches]
    squares = np.square(weights @ errors).sum(axis=1)
    squares += MADE_UP_SAMPLES * np.square(weights / (2 * sizes)).sum(axis=1)
    own = [min(len(surplus) for pair, surplus in surpluses.items() if one in pair) for one in range(players)]
    return [
        Estimate(0.0, (0.0, 0.0))
        if one == anchor
        else around(math.fsum(weights[one] * edges), float(squares[one]), own[one], DIFFERENCE_BOUNDS)
        for one in range(players)
    ]


def measure_open_hand(boards: Sequence[Board], name: str, runner: Runner) -> OpenHand:
    """Side A's losses. `boards` are a match's, in pairs: A sits North-South, then East-West."""
    tasks = [partial(_pair_costs, boards[first : first + 2]) for first in range(0, len(boards), 2)]
    solved = runner.map(f"{name} with all hands open", tasks, slow=True)
    ours, theirs = np.stack(solved, axis=1)
    return OpenHand(
        deals=len(solved),
        lost=_loss(ours),
        lost_by_opponent=_loss(theirs),
        by_trick=[_loss(ours[:, trick]) for trick in range(NUM_RANKS)],
        by_position=[_loss(ours[:, :, position]) for position in range(4)],
    )


def _pair_costs(boards: Sequence[Board]) -> Ints:
    """What A's cards and B's cost over both tables, int[2, 13 tricks, 4 positions]."""
    costs = np.zeros((2, NUM_CARDS), np.int64)
    for swapped, board in enumerate(boards):
        sides = (np.array(board.seats) ^ swapped) % 2
        costs[sides, np.arange(NUM_CARDS)] += card_costs(board.deal, board.plays)
    return costs.reshape(2, NUM_RANKS, 4)


def _loss(costs: Ints) -> Loss:
    """The mean a deal of costs, int[pairs, ...]."""
    lost = ratio(costs.reshape(len(costs), -1).sum(axis=1), 2, (0.0, float(NUM_RANKS)))
    return Loss(**lost.named("tricks"))


def measure_decision_time(player: Player, most_deals: int) -> DecisionTime:
    """Time the agent in all four seats, a position at a time and then in batches."""
    deals = [benchmark_deal(number) for number in range(min(BATCH, most_deals))]
    with one_torch_thread(), closing(player.copy()) as seated:
        _seconds_a_card(seated, deals[:1], plies=4)  # each seat's instance loads at its first card
        single = float(np.mean([_seconds_a_card(seated, [deal]) for deal in deals[:_SINGLY_TIMED_DEALS]]))
        batched = None if player.pace == Pace.SLOW else _seconds_a_card(seated, deals)
    return DecisionTime(single=single, batched=batched)


def _seconds_a_card(player: Player, deals: Sequence[Deal], plies: int = NUM_CARDS) -> float:
    tables = Tables(len(deals), 0, autoreset=False, illegal_move="raise")
    tables.reset(deals=deals)
    seconds = 0.0
    with Referee(tables, player, place=lambda row: "a timed deal", evaluation=True) as referee:
        for _ in range(plies):
            began = time.perf_counter()
            cards = referee.cards()
            seconds += time.perf_counter() - began
            tables.step(cards)
    return seconds / (plies * len(deals))
