"""Measuring a scorecard, and its two tracks against the ladder."""

import importlib.metadata
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, product

from whist_env._support.checks import one_of, whole_number
from whist_env.agents.player import Player, summed
from whist_env.agents.solver import solver_available
from whist_env.agents.spec import AgentLike
from whist_env.errors import InvalidInputError, MatchError
from whist_env.evaluation.match import Interrupted
from whist_env.evaluation.result import MatchResult
from whist_env.evaluation.runner import Runner, usable_cores
from whist_env.evaluation.scorecard.card import Scorecard
from whist_env.evaluation.scorecard.conventions import measure_conventions
from whist_env.evaluation.scorecard.deal_set import DEAL_SET, DEAL_SET_SIZE
from whist_env.evaluation.scorecard.entrants import described, entrants, named, training_of
from whist_env.evaluation.scorecard.matches import Matches
from whist_env.evaluation.scorecard.model import (
    ANCHOR,
    TRACKS,
    Edge,
    Entry,
    Games,
    OpenHand,
    Rating,
)
from whist_env.evaluation.scorecard.open_hand import measure_open_hand
from whist_env.evaluation.scorecard.ratings import ratings
from whist_env.evaluation.scorecard.teamwork import measure_teamwork
from whist_env.evaluation.scorecard.timing import measure_decision_time
from whist_env.evaluation.unfinished import keeping
from whist_env.pbn import Board
from whist_env.rules import Rules

FAST_RUNGS = ("random", ANCHOR, "novice-v1", "club-v1", "champion-v2")
SLOW_RUNGS = ("pimc:20", "oracle")
FAST_DEALS, OPEN_HAND_DEALS = 4000, 100
FAST_GAMES, SLOW_GAMES = 2000, 50
GAME_RULES = Rules(episode="game", honours=True, points_to_win=5)

_INSTALL = "install the solver: in the whist-env checkout, run pip install '.[solver]'"


def run_benchmark(
    *agents: AgentLike,
    track: str = "deal",
    full: bool = False,
    deals: int | None = None,
    boards: Sequence[Board] | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Scorecard:
    """Measure one track of the standard scorecard, on the fixed benchmark deals.

    Args:
        *agents: Names or agent objects. On the track `deal`, several also get a cross-table with ratings.
        track: `deal`, `game`, `teamwork` or `conventions`.
        full: On the tracks `deal` and `game`, also play the slow opponents `pimc:20` and `oracle`.
        deals: The length of every match, in deals or games, in place of the standard lengths.
        boards: Recorded deals, as from `read_pbn`, for `conventions` to compare the agents' cards with.
        workers: Processes to play in; by default one for each core. Results do not depend on it.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The scorecard, which has `to_json()` and `to_html()`.

    Raises:
        MatchError: An agent failed. The error's `result` holds what had been measured.
        Interrupted: Ctrl-C was pressed. Its `result` holds what had been measured.
    """
    _check_track(track, full, boards)
    length = None if deals is None else whole_number("deals", deals, 1, DEAL_SET_SIZE)
    with Runner(usable_cores() if workers is None else workers, progress) as runner:
        players, matches = entrants(agents), Matches(runner, length)
        card = Scorecard(
            package_version=importlib.metadata.version("whist-env"),
            deal_set=DEAL_SET,
            track=track,
            agents=[Entry(**one.to_dict(), curve=training_of(one).curve) for one in players],
        )
        entries = dict(zip(players, card.agents, strict=True))

        def so_far(complete: bool = False) -> Scorecard:
            for player, entry in entries.items():
                in_matches = described(player, matches.results.values()).get("counters")
                entry.counters = dict(summed([Counter(entry.counters), Counter(in_matches)]))
            card.complete = complete
            card.notes += ["Stopped early: only what had finished is shown."] * (not complete)
            return card

        # Each track fills in the card figure by figure, so that it is sound at any moment.
        with keeping(lambda: so_far() if card.agents[0].is_begun else None):
            if track == "deal":
                _Ladder(card, matches, full).measure_deals(entries)
            elif track == "game":
                _Ladder(card, matches, full).measure_games(entries)
            elif track == "teamwork":
                measure_teamwork(entries, matches, card.notes)
            else:
                measure_conventions(entries, matches, card.notes, boards or [])
    return so_far(complete=True)


def _check_track(track: str, full: bool, boards: Sequence[Board] | None) -> None:
    one_of("track", track, tuple(TRACKS))
    if full and track not in ("deal", "game"):
        raise InvalidInputError(f"full adds slow opponents to the tracks deal and game, not to {track}")
    if boards is None:
        return
    if track != "conventions":
        raise InvalidInputError(f"recorded play is for the track conventions, not {track}")
    if not isinstance(boards, Sequence) or not all(isinstance(board, Board) for board in boards):
        raise InvalidInputError(f"boards is a list of Boards, as from read_pbn, not {type(boards).__name__}")
    if not any(board.plays for board in boards):
        raise InvalidInputError("none of the boards has any recorded play")


class _Ladder:
    """The tracks `deal` and `game`. A rung is one opponent of the ladder. The slow ones are played last."""

    def __init__(self, card: Scorecard, matches: Matches, full: bool) -> None:
        self.card, self.matches, self.anchor, self.solver = card, matches, matches.anchor, solver_available()
        self.fast_rungs = [Player.of(name) for name in FAST_RUNGS]
        self.slow_rungs = [Player.of(name) for name in SLOW_RUNGS if full and self.solver]
        missing = ["open-hand figures"] * (card.track == "deal") + ["slow opponents"] * full
        if missing and not self.solver:
            card.notes.append(f"The {' and the '.join(missing)} are left out. To get them, {_INSTALL}")

    def measure_deals(self, entries: dict[Player, Entry]) -> None:
        for player, entry in entries.items():
            self._climb(player, entry, self.fast_rungs)
            entry.with_stranger = self._with_anchor(player)
            entry.open_hand = self._open_hand(player) if self.solver else None
            if not player.traits.concurrency:  # that would time a server, and pay for the requests
                entry.seconds_a_decision = measure_decision_time(player, self.matches.deals or FAST_DEALS)
        if len(entries) > 1:
            self.card.standings = self._ratings(list(entries))
        for player, entry in entries.items():
            self._climb(player, entry, self.slow_rungs)

    def measure_games(self, entries: dict[Player, Entry]) -> None:
        for rungs in (self.fast_rungs, self.slow_rungs):
            for (player, entry), rung in product(entries.items(), rungs):
                length = self.matches.length(player, rung, fast=FAST_GAMES, slow=SLOW_GAMES)
                first, second = _in_order(player, rung)
                try:
                    result = self.matches.play((first, first), second, length, GAME_RULES)
                except (Interrupted, MatchError) as stop:
                    entry.games += [_games_of(stop.result, player, rung)] if stop.result else []
                    raise
                entry.games.append(_games_of(result, player, rung))

    def _climb(self, player: Player, entry: Entry, rungs: list[Player]) -> None:
        for rung in rungs:
            try:
                entry.rungs.append(self._edge(player, rung))
            except (Interrupted, MatchError) as stop:
                entry.rungs += [_edge_of(stop.result, rung, _is_second(player, rung))] if stop.result else []
                raise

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
                **named(player).model_dump(),
                rating=rated[player].value,
                rating_ci95=rated[player].ci95,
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
    edge, interval = -result.figures["edge"] if mirrored else result.figures["edge"]
    return Edge(opponent=named(opponent), deals=result.deals, edge=edge, edge_ci95=interval)


def _games_of(result: MatchResult, player: Player, opponent: Player) -> Games:
    won, (low, high) = result.figures["games_won"]
    if mirrored := _is_second(player, opponent):
        won, low, high = 1 - won, 1 - high, 1 - low
    edge = _edge_of(result, opponent, mirrored)
    return Games(
        opponent=edge.opponent,
        games=result.deals,
        games_won=won,
        games_won_ci95=(low, high),
        edge=edge.edge,
        edge_ci95=edge.edge_ci95,
    )
