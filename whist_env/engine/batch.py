"""The loops over tables behind `Tables`. `rows` picks the tables, and every argument is already checked."""

import numpy as np

from whist_env.cards import NO_CARD, NUM_CARDS, Card
from whist_env.engine.chance import Key, derive
from whist_env.engine.dealing import arrange, deal_key, next_episode
from whist_env.engine.jit import kernel
from whist_env.engine.observe import forget, mark, write_mask, write_observation, write_state, write_view
from whist_env.engine.play import cards_left, play_out
from whist_env.engine.record import Flags, Floats, Ints, Masks, Records
from whist_env.engine.step import is_legal, step
from whist_env.rules import TURN_UP

ON_PLAY = -1  # in place of a seat: whichever is on play
_PLAYOUT_DRAW = 64


@kernel
def seed_tables(tables: Records, rows: Ints, key: Key, table_numbers: Ints) -> None:
    for index, row in enumerate(rows):
        tables[row].key = derive(key, table_numbers[index])


@kernel
def reset_tables(tables: Records, rows: Ints, setups: Records, rotation: Ints) -> None:
    """`setups` is empty, or has a SETUP record for each row."""
    for index, row in enumerate(rows):
        next_episode(tables[row], rotation)
        if len(setups):
            arrange(tables[row], setups[index], rotation)


@kernel
def observe_tables(
    tables: Records, rows: Ints, seats: Ints, observations: Floats, masks: Masks, short: bool = False
) -> None:
    for index, row in enumerate(rows):
        table = tables[row]
        seat = table.turn if seats[index] == ON_PLAY else seats[index]
        write_observation(table, seat, short, observations[index])
        write_mask(table, seat, masks[index])


@kernel
def view_tables(tables: Records, rows: Ints, seats: Ints, views: Records) -> None:
    for index, row in enumerate(rows):
        table = tables[row]
        write_view(table, table.turn if seats[index] == ON_PLAY else seats[index], views[index])


@kernel
def forget_views(views: Records) -> None:
    for row in range(len(views)):
        forget(views[row])


@kernel
def state_tables(tables: Records, rows: Ints, states: Floats) -> None:
    for index, row in enumerate(rows):
        write_state(tables[row], states[index])


@kernel
def hands_of_tables(tables: Records, rows: Ints, seats: Ints) -> Flags:
    held = np.zeros((len(rows), 4, NUM_CARDS), np.bool_)
    for index, row in enumerate(rows):
        seat = tables[row].turn if seats[index] == ON_PLAY else seats[index]
        for other in range(4):
            mark(tables[row].hands[(seat + other) & 3], held[index, other], 0)
    return held


@kernel
def first_fault(tables: Records, rows: Ints, cards: Ints) -> int:
    """The index of the first number that is no card, else of the first illegal card, else -1."""
    illegal = -1
    for index, row in enumerate(rows):
        if cards_left(tables[row]):
            if not 0 <= cards[index] < NUM_CARDS:
                return index
            if illegal < 0 and not is_legal(tables[row], cards[index]):
                illegal = index
    return illegal


@kernel
def step_tables(
    tables: Records, rows: Ints, cards: Ints, rotation: Ints, autoreset: bool, rewards: Floats, done: Flags
) -> None:
    for index, row in enumerate(rows):
        table = tables[row]
        reward = step(table, cards[index], rotation) if cards_left(table) else 0
        rewards[index, 0] = rewards[index, 2] = reward
        rewards[index, 1] = rewards[index, 3] = -reward
        done[index] = cards_left(table) == 0
        if done[index] and autoreset:
            next_episode(table, rotation)


@kernel
def play_out_tables(tables: Records, rotation: Ints, tricks: Ints) -> None:
    for row in range(len(tables)):
        table = tables[row]
        play_out(table, derive(deal_key(table), _PLAYOUT_DRAW))
        tricks[row, 0], tricks[row, 1] = table.tricks[0], table.tricks[1]
        next_episode(table, rotation)


@kernel
def replay_table(history: Records, setups: Records, cards: Ints, by_seat: bool) -> tuple[int, Card]:
    """Fill `history` with one deal's positions. Returns the cards played, and what stopped it."""
    rotation = np.full(1, TURN_UP)
    arrange(history[0], setups[0], rotation)
    for ply in range(len(cards)):
        card = cards[ply // 4 * 4 + history[ply].turn if by_seat else ply]
        if card == NO_CARD or not is_legal(history[ply], card):
            return ply, card
        history[ply + 1] = history[ply]
        step(history[ply + 1], card, rotation)
    return len(cards), NO_CARD
