"""An agent's memories, one for each table and seat."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from whist_env._support.checks import as_array
from whist_env.agents.base import AgentWithMemory, Memory
from whist_env.engine.dealing import begin_play
from whist_env.engine.inputs import checked_cards
from whist_env.engine.jit import kernel
from whist_env.engine.play import play_card
from whist_env.engine.record import Ints, Observation, Records
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError

# How far a seat's memory has got: the deal that it is in, the turns that it has taken, and its last card.
_MARK = np.dtype([("deal", np.int64), ("hand", np.int64), ("turns", np.int64), ("card", np.int64)])


class Memories:
    """Sees to it that an agent takes each of a seat's turns exactly once, and in order.

    Turns that the agent has missed in the current deal are replayed to it first. So it can take a seat in the
    middle of a deal, or be asked about a single position.
    """

    def __init__(self, size: int, recall: str) -> None:
        self._marks, self._recall = np.zeros(4 * size, _MARK), recall
        self._memory: Memory = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _marks=state["_marks"].copy())  # unpickled arrays may be read-only

    def forget(self, rows: Ints) -> None:
        """Start new episodes at these tables."""
        self._marks.reshape(-1, 4)[rows] = 0

    def cards(self, agent: AgentWithMemory, tables: Tables, rows: Ints) -> Ints:
        """The agent's cards, int[len(rows)]. A turn that is asked about again gets the same card."""
        slots, trick = self._catch_up(agent, tables, rows, repeats=True)
        if (due := self._marks["turns"][slots] == trick).any():
            self._take_turn(agent, tables.observe(rows=rows[due], recall=self._recall), slots[due])
        return self._marks["card"][slots]

    def before_turn(self, agent: AgentWithMemory, tables: Tables, rows: Ints) -> Memory:
        """A copy of the memory with which the seats on play come to their turn."""
        slots, _ = self._catch_up(agent, tables, rows, repeats=False)
        return _each(lambda leaf: leaf[slots], self._memory)

    def _catch_up(
        self, agent: AgentWithMemory, tables: Tables, rows: Ints, repeats: bool
    ) -> tuple[Ints, Ints]:
        records = tables.records[rows]
        seats, trick = records["turn"].astype(np.int64), records["ply"].astype(np.int64) // 4
        slots, own = 4 * rows + seats, (np.arange(len(rows)), seats)
        marks, hand = self._marks[slots], records["hands"][own] | records["played"][own]
        new_deal = (marks["hand"] != hand) | (marks["deal"] != records["deal_number"])
        gone_back = ~new_deal & (marks["turns"] > trick + repeats)
        afresh = gone_back | (marks["hand"] == 0) | (new_deal & (tables.rules.episode == "deal"))
        if self._memory is None:
            self._memory = _each(_copied, _initial(agent, len(self._marks)))
        elif afresh.any():
            self._store(slots[afresh], _initial(agent, int(afresh.sum())))
        marks["turns"][new_deal | gone_back] = 0
        marks["hand"], marks["deal"] = hand, records["deal_number"]
        self._marks[slots] = marks
        while (behind := self._marks["turns"][slots] < trick).any():
            earlier = tables.at(_rewound(records[behind], self._marks["turns"][slots[behind]]))
            self._take_turn(agent, earlier.observe(recall=self._recall), slots[behind])
        return slots, trick

    def _take_turn(self, agent: AgentWithMemory, observation: Observation, slots: Ints) -> None:
        answer = agent.act(observation, _each(lambda leaf: leaf[slots], self._memory))
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise AgentError(
                f"with initial_memory, act must return (cards, memory), not {type(answer).__name__}"
            )
        cards = checked_cards(answer[0], len(slots))
        self._store(slots, answer[1])
        self._marks["card"][slots] = cards
        self._marks["turns"][slots] += 1

    def _store(self, slots: Ints, memory: Memory) -> None:
        self._memory = _each(partial(_put, slots), self._memory, memory)


def _initial(agent: AgentWithMemory, n: int) -> Memory:
    def checked(leaf: Any) -> Any:
        if (shape := tuple(getattr(leaf, "shape", ())))[:1] != (n,):
            raise AgentError(
                f"initial_memory({n}) must give arrays or tensors with a leading axis of {n}, "
                f"not a {type(leaf).__name__} of shape {shape}"
            )
        return leaf

    return _each(checked, agent.initial_memory(n))


def _each(function: Callable[..., Any], first: Memory, *others: Memory) -> Memory:
    """Apply a function to the corresponding arrays of memories that have one structure."""
    if isinstance(first, Mapping):
        if all(isinstance(other, Mapping) and other.keys() == first.keys() for other in others):
            return {key: _each(function, first[key], *(other[key] for other in others)) for key in first}
    elif isinstance(first, tuple | list):
        if all(isinstance(other, tuple | list) and len(other) == len(first) for other in others):
            parts = [_each(function, *same) for same in zip(first, *others, strict=True)]
            return getattr(first, "_make", type(first))(parts)  # a named tuple has `_make`
    else:
        return function(first, *others)
    raise AgentError("act returned a memory whose structure is not that of initial_memory")


def _copied(leaf: Any) -> Any:
    """One array may stand twice in a memory, or be a broadcast view. JAX's arrays never change."""
    return leaf.detach().clone() if hasattr(leaf, "detach") else leaf.copy()


def _put(slots: Ints, old: Any, new: Any) -> Any:
    """`old` with these rows replaced, in a dtype that holds the values of both."""
    if (shape := tuple(getattr(new, "shape", ()))) != (expected := (len(slots), *old.shape[1:])):
        raise AgentError(f"act returned a memory of shape {shape} where initial_memory gives {expected}")
    if isinstance(old, np.ndarray):
        new = as_array(new)
        old = np.require(old, np.promote_types(old.dtype, new.dtype), "W")
    elif hasattr(old, "detach"):
        import torch

        new = torch.as_tensor(new, device=old.device).detach()
        dtype = torch.promote_types(old.dtype, new.dtype)
        old, new = old.to(dtype), new.to(dtype)
    else:
        dtype = old.__array_namespace__().result_type(old, new)
        return old.astype(dtype).at[slots].set(new.astype(dtype))
    old[slots] = new
    return old


@kernel
def _rewound(tables: Records, tricks: Ints) -> Records:
    """Each table as it stood when the seat that is now on play had its turn in an earlier trick."""
    earlier = tables.copy()
    for row in range(len(tables)):
        now, then = tables[row], earlier[row]
        for seat in range(4):
            then.hands[seat] |= now.played[seat]
        begin_play(then, now.dealer, now.trump, now.turn_up)
        while then.ply < 4 * tricks[row] or then.turn != now.turn:
            play_card(then, now.plays[then.ply])
    return earlier
