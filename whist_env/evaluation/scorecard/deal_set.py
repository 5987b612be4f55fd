"""The scorecard's deals, and the matches on them. The deals never change: others would be another version.

They come from a hash of their number and not from the engine's generator, so no seed deals them.
"""

import hashlib
from functools import cache

from whist_env.agents.base import Pace
from whist_env.agents.player import Player
from whist_env.cards import NUM_CARDS, NUM_RANKS, bitboard
from whist_env.deals import Deal
from whist_env.evaluation.duplicate import Match, Side, play_chunk
from whist_env.evaluation.entrants import ANCHOR
from whist_env.evaluation.match_result import MatchResult
from whist_env.evaluation.runner import Runner, Task
from whist_env.rules import Rules

DEAL_SET = "whist-benchmark-v1"
DEAL_SET_SIZE = 100_000
SLOW_DEALS = 200


def benchmark_deal(number: int) -> Deal:
    """Deal `number`, from 0. The deal passes clockwise from North, and the last card is turned up."""
    digest = hashlib.shake_256(f"{DEAL_SET}:{number}".encode()).digest(8 * NUM_CARDS)
    pack = sorted(range(NUM_CARDS), key=lambda card: digest[8 * card : 8 * card + 8])
    dealer = number % 4
    hands = tuple(bitboard(pack[(seat - dealer - 1) % 4 :: 4]) for seat in range(4))
    return Deal(hands, dealer, trump=pack[-1] // NUM_RANKS, turn_up=pack[-1])


class Matches:
    """Plays each match of one scorecard once, from the first deal of the set.

    Attributes:
        deals: The length of every match, if the user gave one.
        standard_length: The longest that any match so far would have been otherwise.
    """

    def __init__(self, runner: Runner, deals: int | None, rules: Rules) -> None:
        self.runner = runner
        self.deals = deals
        self.anchor = Player.of(ANCHOR)
        self.standard_length = 0
        self._rules = rules
        self._deal = cache(benchmark_deal)
        self._results: dict[object, MatchResult] = {}

    def length(self, *players: Player, fast: int, slow: int | None = None) -> int:
        """The deals of a match between these players."""
        is_slow = any(player.pace == Pace.SLOW for player in players)
        standard = (slow or SLOW_DEALS) if is_slow else fast
        self.standard_length = max(self.standard_length, standard)
        return self.deals or standard

    def play(
        self, side: Side, opponent: Player, length: int, keep_boards: bool = False, task: Task = play_chunk
    ) -> MatchResult:
        """The side's result."""
        key = (side, opponent, length, task)
        if key not in self._results:
            deals = [self._deal(number) for number in range(length)]
            players = (side[0], opponent, side[1], opponent)
            match = Match(players, range(length), 0, self._rules, deals, keep_boards)
            self._results[key] = self.runner.play(match, task)
        return self._results[key]
