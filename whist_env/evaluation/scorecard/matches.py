"""A scorecard's matches, which all start from the first deal of the deal set."""

from collections.abc import Callable
from functools import cache

from whist_env.agents.base import Pace
from whist_env.agents.player import Player
from whist_env.errors import MatchError
from whist_env.evaluation.chunks import Chunk
from whist_env.evaluation.duplicate import ChunkResult, play_chunk
from whist_env.evaluation.match import Interrupted, Match
from whist_env.evaluation.result import MatchResult
from whist_env.evaluation.runner import Runner
from whist_env.evaluation.scorecard.deal_set import benchmark_deal
from whist_env.evaluation.scorecard.model import ANCHOR
from whist_env.evaluation.sides import Side
from whist_env.rules import Rules

SLOW_DEALS = 200
_SINGLE_DEALS = Rules()


class Matches:
    """Plays each match once. `deals`, if given, is the length of all of them."""

    def __init__(self, runner: Runner, deals: int | None) -> None:
        self.runner, self.deals, self.anchor = runner, deals, Player.of(ANCHOR)
        self._deal = cache(benchmark_deal)
        self.results: dict[object, MatchResult] = {}

    def length(self, *players: Player, fast: int, slow: int | None = None) -> int:
        """The deals of a match between these players."""
        is_slow = any(player.traits.pace == Pace.SLOW for player in players)
        return self.deals or (slow or SLOW_DEALS if is_slow else fast)

    def play(
        self,
        side: Side,
        opponent: Player,
        length: int,
        rules: Rules = _SINGLE_DEALS,
        keep_boards: bool = False,
        task: Callable[[Chunk], ChunkResult] = play_chunk,
    ) -> MatchResult:
        """The side's result. One track has one set of `rules`."""
        if (key := (side, opponent, length, task)) not in self.results:
            deals = [self._deal(number) for number in range(length)]
            match = Match(side, (opponent, opponent), deals, 0, rules, keep_boards)
            try:
                self.results[key] = match.play(self.runner, task)
            except (Interrupted, MatchError) as stop:
                if stop.result:  # what the agents counted in it still belongs on the scorecard
                    self.results[key] = stop.result
                raise
        return self.results[key]
