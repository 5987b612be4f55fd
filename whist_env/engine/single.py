"""Kernels for a batch of one table. They do a whole AEC call each, since a call from Python is the cost."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from whist_env.cards import Card, Seat
from whist_env.engine.jit import kernel
from whist_env.engine.observe import write_mask, write_observation
from whist_env.engine.play import cards_left
from whist_env.engine.record import TABLE, Floats, Ints, Masks, Records
from whist_env.engine.step import is_legal, step

REFUSED, MID_TRICK, NEW_TRICK, FINISHED = range(4)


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
    status = MID_TRICK if table.ply & 3 else NEW_TRICK if cards_left(table) else FINISHED
    return status, table.turn, float(reward)


@functools.cache
def unchecked_calls() -> tuple[Callable[..., None], Callable[..., tuple[int, Seat, float]]]:
    """`observe_one` and `step_one` without Numba's look at the arguments' types, which doubles their cost."""
    tables, floats, mask, ints = (np.zeros(1, kind) for kind in (TABLE, np.float32, np.int8, np.int64))
    return _compiled_for(observe_one, tables, 0, False, floats, mask), _compiled_for(
        step_one, tables, 0, ints, False
    )


def _compiled_for(function: Any, *arguments: object) -> Any:
    return function.compile(tuple(map(numba.typeof, arguments))) if hasattr(function, "compile") else function
