"""Points, honours, games and the rubber."""

from whist_env.cards import NO_TRUMP, NUM_RANKS, SUIT_BITS
from whist_env.engine.bits import count
from whist_env.engine.jit import kernel
from whist_env.engine.record import Table
from whist_env.rules import DEAL, GAME, HONOUR_RANKS

BOOK = NUM_RANKS // 2  # the tricks that score nothing, in the full pack
SHORT_WHIST = 5
RUBBER_BONUS = 2
GOES_ON, TIED = -1, 2  # in place of a winning side
_HONOURS = SUIT_BITS & ~(SUIT_BITS >> HONOUR_RANKS)


@kernel
def honour_points(table: Table, side: int) -> int:
    """What a side's honours are worth, given its score before the deal."""
    if not table.honours or table.trump == NO_TRUMP or table.score[side] == table.points_to_win - 1:
        return 0
    held = count((table.played[side] | table.played[side + 2]) & _HONOURS << NUM_RANKS * table.trump)
    return 2 * max(held - 2, 0)


@kernel
def game_value(points_to_win: int, losers_score: int) -> int:
    """A treble, a double or a single. Only short whist tells them apart."""
    if points_to_win != SHORT_WHIST or losers_score >= 3:
        return 1
    return 2 if losers_score else 3


@kernel
def score_deal(table: Table) -> None:
    """Add a played-out deal to the score. Honours count only if tricks have not ended the game."""
    out_by_tricks = False
    for side in range(2):
        table.points[side] = max(table.tricks[side] - (table.ranks >> 1), 0)
        out_by_tricks |= table.score[side] + table.points[side] >= table.points_to_win
    for side in range(2):
        if not out_by_tricks:
            table.points[side] += honour_points(table, side)
        table.score[side] += table.points[side]


@kernel
def settle(table: Table) -> int:
    """Score a played-out deal. Returns the side that has won the episode, or TIED or GOES_ON."""
    score_deal(table)
    side = 1 if table.score[1] > table.score[0] else 0
    game_over = table.score[side] >= table.points_to_win
    if game_over:
        table.games[side] += 1
        table.game_values[side] += game_value(table.points_to_win, table.score[1 - side])
    if table.episode == DEAL:
        return TIED if table.tricks[0] == table.tricks[1] else int(table.tricks[1] > table.tricks[0])
    if not game_over:
        return GOES_ON
    if table.episode == GAME:
        return side
    if table.games[side] == 2:
        value = table.game_values[side] + RUBBER_BONUS - table.game_values[1 - side]
        table.rubber_value = -value if side else value
        return side
    table.score[0] = table.score[1] = 0
    return GOES_ON
