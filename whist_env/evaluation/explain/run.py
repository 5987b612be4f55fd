"""Playing the match that is to be explained, and summing up its charges."""

from typing import Any

import numpy as np

from whist_env._support.checks import whole_number
from whist_env.agents.player import Player
from whist_env.agents.spec import AgentLike
from whist_env.cards import NUM_RANKS
from whist_env.engine.record import Records
from whist_env.evaluation.explain.charges import EXAMPLES, ExplainedChunk, explain_chunk
from whist_env.evaluation.explain.patterns import KINDS, PATTERNS
from whist_env.evaluation.explain.result import PATTERNS_SHOWN, Explanation, Part, Pattern
from whist_env.evaluation.figures import SIGNED, counted
from whist_env.evaluation.intervals import ratio
from whist_env.evaluation.match import MAX_DEALS, Match
from whist_env.evaluation.runner import Runner
from whist_env.evaluation.unfinished import keeping
from whist_env.rules import Rules


def run_explanation(
    agent: AgentLike,
    reference: AgentLike = "champion",
    deals: int = 1000,
    seed: int = 0,
    *,
    ranks: int = NUM_RANKS,
    workers: int | None = None,
    progress: bool = False,
) -> Explanation:
    """Split an agent's edge against a reference among the agent's own decisions.

    The two play the same match as in `play_match`. Wherever the agent's card differs from the one that the
    reference would have played, the reference plays all four hands to the end of the deal after each of the
    two cards, and the difference in tricks is charged to that decision. Unless the reference plays at random,
    the charges add up to the edge in every deal.

    Args:
        agent: A name or an agent object. It may have memory.
        reference: Its opponent. It plays each deal about seven times over, so it should be fast.
        deals: The number of duplicate deals.
        seed: Fixes the deals and the agents' random choices.
        ranks: The number of ranks in the pack, from 2 to 13.
        workers: The number of processes to play in. Results do not depend on it.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The edge by kind of decision, by trick and by pattern, with 95% intervals and example positions.

    Raises:
        MatchError: An agent failed. The error's `result` explains the deals that had finished.
        Interrupted: Ctrl-C was pressed. Its `result` explains the deals that had finished.
    """
    deals, seed = whole_number("deals", deals, 1, MAX_DEALS), whole_number("seed", seed, 0)
    rules, ours, theirs = Rules(ranks=ranks), Player.of(agent), Player.of(reference)
    for player in (ours, theirs):
        player.check(ranks, open_hands=True)
    match = Match((ours, ours), (theirs, theirs), deals, seed, rules, others=(theirs,))
    finished: dict[int, ExplainedChunk] = {}
    with keeping(lambda: _summed(match, finished) if finished else None), Runner(workers, progress) as runner:
        runner.run(match.job(explain_chunk), finished)
    return _summed(match, finished)


def _summed(match: Match, finished: dict[int, ExplainedChunk]) -> Explanation:
    result = match.result({number: chunk.result for number, chunk in finished.items()})
    chunks, ranks = [finished[number] for number in sorted(finished)], match.rules.ranks
    decisions = np.concatenate([chunk.decisions for chunk in chunks])

    def figures(chosen: Records) -> dict[str, Any]:
        """The order of the deals does not matter to an interval, so those with no charge come last."""
        by_deal = np.bincount(
            np.unique(chosen["pair"], return_inverse=True)[1], chosen["tricks"], result.deals
        )
        edge, interval = ratio(by_deal, 2, (-ranks, ranks))
        return {"edge": edge, "edge_ci95": interval, "differences": int((chosen["pattern"] >= 0).sum())}

    def part(field: Records, value: int) -> Part:
        return Part(**figures(chosen := decisions[field == value]), decisions=len(chosen))

    patterns = {
        number: Pattern(description=description, **figures(chosen), examples=[])
        for number, description in enumerate(PATTERNS)
        if len(chosen := decisions[decisions["pattern"] == number])
    }
    ranked = sorted(patterns, key=lambda number: patterns[number].edge)
    for number in ranked[:PATTERNS_SHOWN]:
        if patterns[number].edge < 0:
            patterns[number].examples = [one for chunk in chunks for one in chunk.examples.get(number, [])]
            del patterns[number].examples[EXAMPLES:]
    unexplained = (result.surplus.sum() - decisions["tricks"].sum()) / (2 * result.deals)
    notes = [f"Stopped early: {counted(result.deals, 'deal')} had finished."] * (result.deals < match.pairs)
    if unexplained:
        notes.append(
            "The reference did not always play the same card in the same position, so "
            f"{unexplained:{SIGNED}} of the edge is its own luck, and is charged to no decision."
        )
    return Explanation(
        agent=result.a,
        reference=result.b,
        players=[side[0] for side in result.players.values()],
        deals=result.deals,
        seed=result.seed,
        ranks=ranks,
        complete=result.deals == match.pairs,
        edge=result.edge,
        edge_ci95=result.edge_ci95,
        unexplained=unexplained,
        kinds={kind: part(decisions["kind"], number) for number, kind in enumerate(KINDS)},
        by_trick=[part(decisions["ply"] // 4, trick) for trick in range(ranks)],
        patterns=[patterns[number] for number in ranked],
        notes=notes,
        decisions=decisions,
    )
