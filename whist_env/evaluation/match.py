"""A duplicate match between two sides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from whist_env._support.checks import whole_number
from whist_env.agents.base import Pace
from whist_env.deals import Deal
from whist_env.engine.inputs import DealLike, checked_setups
from whist_env.evaluation.chunks import Chunk, split
from whist_env.evaluation.duplicate import ChunkResult, play_chunk
from whist_env.evaluation.players import Side, SideLike, side_label, side_of
from whist_env.evaluation.result import MatchResult
from whist_env.evaluation.runner import Job, Runner
from whist_env.pbn.board import check_full_pack
from whist_env.rules import Rules

T = TypeVar("T")

MAX_DEALS = 1_000_000


class Interrupted(KeyboardInterrupt, Generic[T]):
    """Ctrl-C, with the `result` of what had finished. If nothing had, it is a plain `KeyboardInterrupt`."""

    def __init__(self, result: T) -> None:
        super().__init__()
        self.result = result


def play_match(
    a: SideLike,
    b: SideLike,
    deals: int | Sequence[DealLike] = 1000,
    seed: int = 0,
    *,
    workers: int | None = None,
    progress: bool | None = None,
    keep_boards: bool = False,
    **rule_options: Any,
) -> MatchResult:
    """Play each deal twice, sides swapped, and return A's figures.

    A side is an agent (a name or an object) or a pair of partners. The first of a pair sits North at one
    table and East at the other. `deals` is a count, or a list of `Deal`s or of dicts of reset options;
    with `episode="game"` or `"rubber"` each starts one of those.

    Named agents move to worker processes when that pays, or to `workers` of them; the result is the same.
    A match with an agent object stays in this process. `progress` is on by default for slow agents.
    `keep_boards` keeps every card for `result.boards()`.

    Raises `MatchError` if an agent fails, and `Interrupted` on Ctrl-C.
    """
    rules, seed = Rules.from_options(**rule_options), whole_number("seed", seed, 0)
    checked = _checked_deals(deals, rules)
    if keep_boards:
        check_full_pack(rules.ranks)
    match = Match(side_of(a), side_of(b), checked, seed, rules, keep_boards)
    for player in (*match.a, *match.b):
        player.check_pack(rules.ranks)
    with Runner(workers, match.pace == Pace.SLOW if progress is None else progress) as runner:
        return match.play(runner)


@dataclass(frozen=True)
class Match:
    """A match whose arguments are checked."""

    a: Side
    b: Side
    deals: int | Sequence[Deal]
    seed: int
    rules: Rules
    keep_boards: bool = False

    @property
    def pairs(self) -> int:
        return self.deals if isinstance(self.deals, int) else len(self.deals)

    @property
    def pace(self) -> Pace:
        return max(player.pace for player in (*self.a, *self.b))

    def play(self, runner: Runner) -> MatchResult:
        finished: dict[int, ChunkResult] = {}
        try:
            runner.run(self._job(), finished)
        except KeyboardInterrupt:
            if not finished:
                raise
            raise Interrupted(self._result(finished)) from None
        return self._result(finished)

    def _job(self) -> Job[ChunkResult]:
        pieces = list(split(self.pairs, self.pace))
        return Job(
            description=f"{side_label(self.a)} against {side_label(self.b)}",
            tasks=[partial(play_chunk, self._chunk(pairs)) for pairs in pieces],
            sizes=[len(pairs) for pairs in pieces],
            portable=all(player.portable for player in (*self.a, *self.b)),
            slow=self.pace == Pace.SLOW,
        )

    def _chunk(self, pairs: range) -> Chunk:
        players = (self.a[0], self.b[0], self.a[1], self.b[1])
        deals = None if isinstance(self.deals, int) else self.deals[pairs.start : pairs.stop]
        return Chunk(players, pairs, self.seed, self.rules, deals, self.keep_boards)

    def _result(self, finished: dict[int, ChunkResult]) -> MatchResult:
        results = [finished[index] for index in sorted(finished)]
        totals = np.concatenate([result.totals for result in results])
        played = np.concatenate([result.played for result in results]) if self.keep_boards else None
        return MatchResult(self.a, self.b, self.rules, self.seed, self.pairs, totals, played)


def _checked_deals(deals: int | Sequence[DealLike], rules: Rules) -> int | list[Deal]:
    if isinstance(deals, str) or not isinstance(deals, Sequence):
        return whole_number("deals", deals, 1, MAX_DEALS)
    checked_setups(deals, whole_number("the number of deals", len(deals), 1, MAX_DEALS), rules)
    return [deal if isinstance(deal, Deal) else Deal.from_options(deal, rules.ranks) for deal in deals]
