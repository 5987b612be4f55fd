"""The loops over many tables or views. `rows` picks the tables, and every argument is already checked."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from whist_env.cards import NO_CARD, NUM_CARDS, Card, Seat
from whist_env.engine.bits import Key, count, derive, nth_lowest
from whist_env.engine.game import (
    PLAY_OUT_DRAW,
    arrange,
    cards_left,
    deal_key,
    is_legal,
    legal_cards,
    next_episode,
    play_at_random,
    step,
)
from whist_env.engine.jit import kernel
from whist_env.engine.observation import (
    OBSERVATION_SIZE,
    forget_views,
    mark,
    write_mask,
    write_observation,
    write_state,
    write_view,
)
from whist_env.engine.record import TABLE, Flags, Floats, Ints, Masks, Observation, Records
from whist_env.rules import TURN_UP, is_short

ON_PLAY = -1  # in place of a seat: whichever is on play
REFUSED, MID_TRICK, NEW_TRICK, FINISHED = range(4)  # what `step_one` reports


@kernel
def seed_tables(tables: Records, rows: Ints, key: Key, table_numbers: Ints) -> None:
    for index, row in enumerate(rows):
        tables[row].key = derive(key, table_numbers[index])


@kernel
def reset_tables(tables: Records, rows: Ints, rotation: Ints) -> None:
    for row in rows:
        next_episode(tables[row], rotation)


@kernel
def arrange_tables(tables: Records, rows: Ints, setups: Records, rotation: Ints) -> None:
    for index, row in enumerate(rows):
        arrange(tables[row], setups[index], rotation)


@kernel
def first_incomplete(tables: Records, ranks: int) -> int:
    """The first record that does not have `ranks` cards, held or played, for every seat; else -1."""
    for row in range(len(tables)):
        for seat in range(4):
            if count(tables[row].hands[seat] | tables[row].played[seat]) != ranks:
                return row
    return -1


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
        play_at_random(table, derive(deal_key(table), PLAY_OUT_DRAW), 0)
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


def observations(views: Records) -> Observation:
    """What `Tables.observe` gives the seats whose views these are."""
    size = len(views)
    values, masks = np.empty((size, OBSERVATION_SIZE), np.float32), np.empty((size, NUM_CARDS), np.int8)
    observe_tables(views, np.arange(size), np.zeros(size, np.int64), values, masks, False)
    return {"observation": values, "action_mask": masks}


def recalled(views: Records, recall: str) -> Records:
    """Views, TABLE[n], as an agent with this recall may read them. The argument is not changed."""
    if is_short(recall):
        views = views.copy()
        forget_views(views)
    return views


@kernel
def legal_masks(tables: Records) -> Masks:
    """The legal cards of each seat on play, int8[n, 52]."""
    masks = np.empty((len(tables), NUM_CARDS), np.int8)
    for row in range(len(tables)):
        write_mask(tables[row], tables[row].turn, masks[row])
    return masks


@kernel
def random_cards(tables: Records, draws: NDArray[np.float64]) -> Ints:
    """A uniform legal card for each seat on play, int[n], from draws in [0, 1), float[n]."""
    cards = np.empty(len(tables), np.int64)
    for row in range(len(tables)):
        legal = legal_cards(tables[row])
        cards[row] = nth_lowest(legal, int(draws[row] * count(legal)))
    return cards


# For a batch of one table, the call from Python is the cost, so each of these does a whole AEC call.
@kernel
def observe_one(tables: Records, seat: Seat, short: bool, observation: Floats, mask: Masks) -> None:
    write_observation(tables[0], seat, short, observation)
    write_mask(tables[0], seat, mask)


@kernel
def step_one(tables: Records, card: Card, rotation: Ints, allow_illegal: bool) -> tuple[int, Seat, float]:
    """Returns a status, the seat now on play, and North-South's reward."""
    table = tables[0]
    if not (allow_illegal or is_legal(table, card)):
        return REFUSED, table.turn, 0.0
    reward = step(table, card, rotation)
    if table.ply & 3:
        return MID_TRICK, table.turn, float(reward)
    return NEW_TRICK if cards_left(table) else FINISHED, table.turn, float(reward)


@functools.cache
def unchecked_calls() -> tuple[Callable[..., None], Callable[..., tuple[int, Seat, float]]]:
    """`observe_one` and `step_one` without Numba's look at the arguments' types, which doubles their cost."""
    tables, floats, mask, ints = (np.zeros(1, kind) for kind in (TABLE, np.float32, np.int8, np.int64))
    observe = _compiled_for(observe_one, tables, 0, False, floats, mask)
    return observe, _compiled_for(step_one, tables, 0, ints, False)


def _compiled_for(function: Any, *arguments: object) -> Any:
    if numba.config.DISABLE_JIT:
        return function
    return function.compile(tuple(map(numba.typeof, arguments)))
