"""One move of an episode: illegal cards, rewards, and the change from deal to deal."""

from whist_env.cards import Card
from whist_env.engine.bits import lowest_rank
from whist_env.engine.dealing import next_deal
from whist_env.engine.jit import kernel
from whist_env.engine.play import cards_left, legal_cards, play_card
from whist_env.engine.record import Ints, Table
from whist_env.engine.scoring import GOES_ON, TIED, settle
from whist_env.rules import MAX_RETRIES, POINTS, RETRY, TRICKS, WIN


@kernel
def is_legal(table: Table, card: Card) -> bool:
    """Whether the seat on play may play a card from 0 to 51."""
    return legal_cards(table) >> card & 1 == 1


@kernel
def step(table: Table, card: Card, rotation: Ints) -> int:
    """Take the seat's card at an unfinished table. Returns North-South's reward; East-West get minus that."""
    if not is_legal(table, card):
        table.illegal_moves += 1
        table.retries += 1
        if table.illegal_move == RETRY and table.retries < MAX_RETRIES:
            return 0
        card = lowest_rank(legal_cards(table))
    table.retries = 0
    play_card(table, card)
    reward = 1 - 2 * (table.winner & 1) if table.reward == TRICKS and table.ply & 3 == 0 else 0
    if not cards_left(table):
        reward += _end_deal(table, rotation)
    return reward


@kernel
def _end_deal(table: Table, rotation: Ints) -> int:
    winners = settle(table)
    if winners == GOES_ON:
        next_deal(table, rotation)
    if table.reward == POINTS:
        return int(table.points[0] - table.points[1])
    return 1 - 2 * winners if table.reward == WIN and winners not in (GOES_ON, TIED) else 0
