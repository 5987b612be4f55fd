"""A duplicate match between two sides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from whist_env._support.checks import one_of, real_number, whole_number
from whist_env.agents.base import Pace
from whist_env.agents.player import Player, summed
from whist_env.deals import Deal
from whist_env.engine.inputs import DealLike, checked_setups
from whist_env.errors import InvalidInputError, MatchError
from whist_env.evaluation.chunks import Chunk, Seating, split
from whist_env.evaluation.duplicate import ChunkResult, play_chunk
from whist_env.evaluation.intervals import Estimate
from whist_env.evaluation.margin import play_to_margin
from whist_env.evaluation.result import MatchResult
from whist_env.evaluation.runner import Job, Runner
from whist_env.evaluation.sides import Side, SideLike, side_label, side_of
from whist_env.pbn.board import check_full_pack
from whist_env.rules import Rules

T = TypeVar("T")

DEFAULT_DEALS, MAX_DEALS = 1000, 1_000_000
_PILOT_SEED = 2**32  # added to the seed, so that the pilot match has deals of its own


class Interrupted(KeyboardInterrupt, Generic[T]):
    """Raised for Ctrl-C once some deals have finished. Before that, it is a plain `KeyboardInterrupt`.

    Args:
        result: The result of what had finished, which is kept as the attribute `result`.
    """

    def __init__(self, result: T) -> None:
        super().__init__()
        self.result = result


def play_match(
    a: SideLike,
    b: SideLike,
    deals: int | Sequence[DealLike] | None = None,
    seed: int = 0,
    *,
    margin: float | None = None,
    illegal_move: str = "raise",
    workers: int | None = None,
    progress: bool | None = None,
    keep_boards: bool = False,
    **rule_options: Any,
) -> MatchResult:
    """Play a duplicate match: each deal is played twice, with the sides swapped the second time.

    Args:
        a: The side to measure: an agent's name, an agent object, or a pair of them as partners. The first
            of a pair sits North at one table and East at the other.
        b: Its opponents, in the same form.
        deals: The number of deals (1,000 by default), or a list of `Deal`s or of dicts of reset options.
            With `episode="game"` or `"rubber"`, each deal starts one of those.
        seed: Fixes the deals and the agents' random choices.
        margin: In place of `deals`, play enough deals for the edge's 95% interval to be at most this far
            from the edge on either side. A pilot match on other deals sets the length.
        illegal_move: `"raise"` stops the match at an illegal card. `"replace"` plays a random legal card in
            its place, and counts it in the result.
        workers: The number of processes. By default they are started when that saves time. The result does
            not depend on it. A match with an agent object stays in this process.
        progress: Whether to show a progress bar on a terminal. By default, only for slow agents.
        keep_boards: Keep every card played, for `result.boards()`.
        **rule_options: The fields of `Rules`, such as `episode="game"` or `honours=True`.

    Returns:
        Side A's results, with 95% intervals.

    Raises:
        MatchError: An agent failed. The error's `result` has the deals that had finished.
        Interrupted: Ctrl-C was pressed. Its `result` has the deals that had finished.
    """
    rules, seed = Rules.from_options(**rule_options), whole_number("seed", seed, 0)
    one_of("illegal_move", illegal_move, ("raise", "replace"))
    if margin is not None:
        margin = real_number("margin", margin, 0.001, 10)
        if deals is not None:
            raise InvalidInputError("margin sets the number of deals, so give either margin or deals")
    checked = _checked_deals(DEFAULT_DEALS if deals is None else deals, rules)
    if keep_boards:
        check_full_pack(rules.ranks)
    match = Match(side_of(a), side_of(b), checked, seed, rules, keep_boards, illegal_move)
    for player in match.players:
        player.check(rules.ranks, open_hands=True)
    with Runner(workers, match.pace == Pace.SLOW if progress is None else progress) as runner:
        return match.play(runner) if margin is None else _played_to_margin(match, margin, runner)


@dataclass(frozen=True)
class Match:
    """A match whose arguments are checked. `others` are players that a task needs besides the two sides."""

    a: Side
    b: Side
    deals: int | Sequence[Deal]
    seed: int
    rules: Rules
    keep_boards: bool = False
    illegal_move: str = "raise"
    others: tuple[Player, ...] = ()

    @property
    def players(self) -> tuple[Player, ...]:
        """North, East, South and West at the first table, and then the others."""
        return self.a[0], self.b[0], self.a[1], self.b[1], *self.others

    @property
    def pairs(self) -> int:
        return self.deals if isinstance(self.deals, int) else len(self.deals)

    @property
    def pace(self) -> Pace:
        return max(player.pace for player in self.players)

    def play(self, runner: Runner, task: Callable[[Chunk], ChunkResult] = play_chunk) -> MatchResult:
        """Play every chunk. An error or an interruption carries the result of those that had finished."""
        finished: dict[int, ChunkResult] = {}
        try:
            runner.run(self.job(task), finished)
        except KeyboardInterrupt:
            if not finished:
                raise
            raise Interrupted(self.result(finished)) from None
        except MatchError as error:
            error.result = self.result(finished) if finished else None
            raise
        return self.result(finished)

    def job(self, task: Callable[[Chunk], T]) -> Job[T]:
        """The task for each chunk. It must be picklable."""
        players, seating = self.players, Seating(self.players)
        pieces = list(split(self.pairs, self.pace, max(player.concurrency for player in players)))
        return Job(
            description=f"{side_label(self.a)} against {side_label(self.b)}",
            tasks=[partial(task, self._chunk(seating, pairs)) for pairs in pieces],
            sizes=[len(pairs) for pairs in pieces],
            portable=all(player.portable for player in players),
            slow=self.pace == Pace.SLOW,
            # Such an agent's draws run on from chunk to chunk, so sharing the chunks out would change them.
            in_order=any(player.is_users and not player.can_reseed for player in players),
        )

    def result(self, finished: dict[int, ChunkResult]) -> MatchResult:
        """What these chunks, by their number, come to."""
        results = [finished[index] for index in sorted(finished)]
        totals = np.concatenate([result.totals for result in results])
        played = np.concatenate([result.played for result in results]) if self.keep_boards else None
        counters = [summed(result.counters[place] for result in results) for place in range(4)]
        return MatchResult(
            self.a, self.b, self.rules, self.seed, self.pairs, self.illegal_move, totals, played, counters
        )

    def _chunk(self, seating: Seating, pairs: range) -> Chunk:
        deals = None if isinstance(self.deals, int) else self.deals[pairs.start : pairs.stop]
        return Chunk(seating, pairs, self.seed, self.rules, deals, self.keep_boards, self.illegal_move)


def _played_to_margin(match: Match, margin: float, runner: Runner) -> MatchResult:
    results: list[MatchResult] = []

    def edge_of(match: Match, deals: int) -> Estimate:
        if deals > MAX_DEALS:
            raise InvalidInputError(f"a margin of {margin:g} needs more than {MAX_DEALS:,} deals, the limit")
        results.append(replace(match, deals=deals).play(runner))
        return results[-1].figures["edge"]

    pilot = replace(match, seed=match.seed + _PILOT_SEED)
    try:
        play_to_margin(margin, partial(edge_of, pilot), partial(edge_of, match))
    except KeyboardInterrupt as stop:
        results += [stop.result] if isinstance(stop, Interrupted) else []
        if not results:
            raise
        raise Interrupted(max(results, key=lambda result: result.deals)) from None
    return results[-1]


def _checked_deals(deals: int | Sequence[DealLike], rules: Rules) -> int | list[Deal]:
    if isinstance(deals, str) or not isinstance(deals, Sequence):
        return whole_number("deals", deals, 1, MAX_DEALS)
    checked_setups(deals, whole_number("the number of deals", len(deals), 1, MAX_DEALS), rules)
    return [deal if isinstance(deal, Deal) else Deal.from_options(deal, rules.ranks) for deal in deals]
