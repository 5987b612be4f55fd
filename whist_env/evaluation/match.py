"""A duplicate match between two sides."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from whist_env._support.checks import real_number, whole_number
from whist_env.agents.base import Agent, Pace
from whist_env.agents.player import Player
from whist_env.agents.spec import AgentLike
from whist_env.deals import Deal
from whist_env.engine.inputs import DealLike, checked_setups
from whist_env.errors import AgentError, InvalidInputError
from whist_env.evaluation import layout
from whist_env.evaluation.duplicate import Match, Side
from whist_env.evaluation.entrants import MAX_DEALS, plan_matches
from whist_env.evaluation.intervals import Estimate
from whist_env.evaluation.match_result import MatchResult
from whist_env.evaluation.runner import Runner
from whist_env.pbn.board import check_full_pack

SideLike: TypeAlias = AgentLike | Player | Sequence[AgentLike | Player]

DEFAULT_DEALS = 1000

_PILOT_SEED = 2**32  # added to the seed, so that the pilot match has deals of its own
_LEAST_PILOT = 32  # deals
_PILOT_SHARE = 0.1  # of the match's length
_SPARE = 1.2  # so that the match seldom turns out too short
# Close agents tie on most deals, and an interval is only right if enough of the others have come up.
_UNTIED_DEALS = 30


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
            from the edge on either side. A pilot match on other deals sets the length, and the
            players' counters include it.
        illegal_move: `"raise"` stops the match at an illegal card. `"replace"` plays a random legal card in
            its place, and counts it in the result.
        workers: The number of processes. By default they are started when that saves time. The result does
            not depend on it. A match with an agent object stays in this process.
        progress: Whether to show a progress bar on a terminal. By default, only for slow agents.
        keep_boards: Keep every card played, for `result.boards()`.
        **rule_options: The fields of `Rules`, such as `episode="game"` or `honours=True`. A match reports
            tricks, points and wins under any `reward`. Each agent is shown the `recall` that it declares, so
            that option is refused unless the first agent of `a` declares the same.

    Returns:
        Side A's results, with 95% intervals.

    Raises:
        MatchError: An agent failed. The error's `result` has the deals that had finished.
        Interrupted: Ctrl-C was pressed. Its `result` has the deals that had finished.
    """
    if margin is not None:
        margin = real_number("margin", margin, 0.001, 10)
        if deals is not None:
            raise InvalidInputError("margin sets the number of deals, so give either margin or deals")
    length: Any = DEFAULT_DEALS if deals is None else deals
    listed = None
    if isinstance(deals, Sequence) and not isinstance(deals, str):
        listed = deals
        length = whole_number("the number of deals", len(listed), 1, MAX_DEALS)
    (match,) = plan_matches(
        [(_side(a), _side(b))], length, seed, rule_options | {"illegal_move": illegal_move}
    )
    ranks = match.rules.ranks
    if listed:
        checked_setups(listed, length, match.rules)
        given = [deal if isinstance(deal, Deal) else Deal.from_options(deal, ranks) for deal in listed]
        if any(deal.plays for deal in given):
            raise InvalidInputError("a match plays whole deals, so its deals cannot have plays")
        match = replace(match, deals=given)
    if keep_boards:
        check_full_pack(ranks)
        match = replace(match, keep_boards=True)
    with Runner(workers, match.pace == Pace.SLOW if progress is None else progress) as runner:
        if margin is None:
            return runner.measure_matches([match], lambda results: results[0])
        return _played_to_margin(match, margin, runner)


def play_to_margin(margin: float, pilot: Callable[[int], Estimate], match: Callable[[int], Estimate]) -> None:
    """Call `match(deals)` with a length at which its 95% interval reaches at most `margin` to either side.

    Stopping when the interval first looks narrow would favour runs of deals that happen to agree. So
    `pilot(deals)`, which plays other deals, sets the length. Only if that falls short is it raised.
    """
    deals = _LEAST_PILOT
    needed = _needed(margin, deals, pilot(deals))
    while needed * _PILOT_SHARE > deals:
        deals = min(math.ceil(1.5 * _PILOT_SHARE * needed), 16 * deals)
        needed = _needed(margin, deals, pilot(deals))
    edge = match(needed)
    while layout.margin(*edge) > margin:
        needed = _needed(margin, needed, edge)
        edge = match(needed)


def _needed(margin: float, deals: int, edge: Estimate) -> int:
    variance = deals * (layout.margin(*edge) / 1.96) ** 2  # which is about the share of untied deals
    by_spread = _SPARE * variance * (1.96 / margin) ** 2
    return math.ceil(max(by_spread, _UNTIED_DEALS / max(variance, margin), _LEAST_PILOT))


def _played_to_margin(match: Match, margin: float, runner: Runner) -> MatchResult:
    attempts: list[tuple[Match, MatchResult]] = []

    def edge_of(seed: int, deals: int) -> Estimate:
        runner.raise_if_stopped()  # a match that was cut short says nothing of the length
        if deals > MAX_DEALS:
            raise InvalidInputError(f"a margin of {margin:g} needs more than {MAX_DEALS:,} deals, the limit")
        attempt = replace(match, seed=seed, pairs=range(deals))
        attempts.append((attempt, runner.play(attempt)))
        return attempts[-1][1].figures["edge"]

    def final_result() -> MatchResult:
        """The last attempt, or after a stop the longest, with what the players counted in all of them."""
        attempt, result = attempts[-1]
        if runner.stop:
            attempt, result = max(reversed(attempts), key=lambda pair: pair[1].deals)
        result = MatchResult.of(attempt, result.outcome, runner.describe)
        if any("counters" in runner.describe(player) for player in match.players):
            others = sum(other.deals for _, other in attempts) - result.deals
            result.notes.append(f"The counters include {others:,} more pairs, which set the match's length.")
        return result

    pilot = partial(edge_of, match.seed + _PILOT_SEED)
    return runner.measure(lambda: play_to_margin(margin, pilot, partial(edge_of, match.seed)), final_result)


def _side(given: SideLike) -> Side:
    """A partnership from one agent, or from a pair of them."""
    partners: Any = given if isinstance(given, list | tuple) and not isinstance(given, Agent) else [given] * 2
    if len(partners) != 2:
        raise AgentError(f"a side is one agent or a pair of partners, not {len(partners)} agents")
    first, second = partners
    player = Player.of(first)
    if first is second or (isinstance(first, str) and first == second):
        return player, player
    return player, Player.of(second)
