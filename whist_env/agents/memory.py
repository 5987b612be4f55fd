"""An agent's memories, one for each table and seat."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from whist_env._support.checks import as_array
from whist_env.agents.base import AgentWithMemory, Memory
from whist_env.cards import NUM_CARDS
from whist_env.engine.game import play_card, rewind
from whist_env.engine.inputs import checked_cards
from whist_env.engine.jit import kernel
from whist_env.engine.record import TABLE, Flags, Ints, Records
from whist_env.engine.tables import Tables, unchecked_at
from whist_env.errors import AgentError

_PLIES = np.arange(NUM_CARDS)


class Memories:
    """Sees to it that an agent takes each of a seat's turns exactly once, and in order.

    A seat's memory is carried on if the position follows from the one in which it last played, in the same
    deal or a later deal of that episode. Otherwise it starts afresh. Turns that the agent has missed in the
    current deal are then replayed to it. So it can take a seat in the middle of a deal, or be asked about a
    single position.
    """

    def __init__(self, size: int, recall: str) -> None:
        self._slots = 4 * size  # one for each table and seat
        self._recall = recall
        self._last_turns: Records = np.zeros(0, TABLE)  # the position at each slot's latest turn
        self._last_cards: Ints = np.zeros(0, np.int64)
        self.clear()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # Unpickled arrays may be read-only.
        self._last_turns, self._last_cards = self._last_turns.copy(), self._last_cards.copy()

    def clear(self) -> None:
        """Start every seat afresh."""
        self._memory: Memory = None

    def cards(self, agent: AgentWithMemory, tables: Tables, rows: Ints) -> Ints:
        """The agent's cards, int[len(rows)]. A turn that is asked about again gets the same card."""
        slots, due = self._catch_up(agent, tables, rows, may_repeat=True)
        if due.any():
            self._take_turn(agent, tables, rows[due], slots[due])
        return self._last_cards[slots]

    def before_turn(self, agent: AgentWithMemory, tables: Tables, rows: Ints) -> Memory:
        """A copy of the memory with which the seats on play come to their turn."""
        slots, _ = self._catch_up(agent, tables, rows, may_repeat=False)
        return _each(lambda leaf: leaf[slots], self._memory)

    def _catch_up(
        self, agent: AgentWithMemory, tables: Tables, rows: Ints, may_repeat: bool
    ) -> tuple[Ints, Flags]:
        """Returns the slots of the seats on play, and which of them have yet to take this turn."""
        records = tables.records.take(rows)
        slots = 4 * rows + records["turn"]
        trick = records["ply"].astype(np.int64) // 4
        is_first_call = self._memory is None
        if is_first_call:
            self._memory = _each(_copied, _initial(agent, self._slots))
            self._last_turns = np.zeros(self._slots, TABLE)
            self._last_cards = np.zeros(self._slots, np.int64)

        last = self._last_turns.take(slots)
        same_deal = _follows_in_deal(records, last)
        if not may_repeat:
            same_deal &= last["ply"] < records["ply"]
        afresh = ~same_deal & ~_follows_in_episode(records, last)
        if afresh.any() and not is_first_call:
            self._store(slots[afresh], _initial(agent, int(afresh.sum())))
            self._last_turns[slots[afresh]] = np.zeros((), TABLE)

        taken = np.where(same_deal, last["ply"] // 4 + 1, 0).astype(np.int64)
        while (behind := taken < trick).any():
            earlier = unchecked_at(tables, _rewound(records[behind], taken[behind]))
            self._take_turn(agent, earlier, np.arange(len(earlier)), slots[behind])
            taken[behind] += 1
        return slots, taken == trick

    def _take_turn(self, agent: AgentWithMemory, tables: Tables, rows: Ints, slots: Ints) -> None:
        observation = tables.observe(rows=rows, recall=self._recall)
        answer = agent.act(observation, _each(lambda leaf: leaf[slots], self._memory))
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise AgentError(
                f"with initial_memory, act must return (cards, memory), not {type(answer).__name__}"
            )
        cards = checked_cards(answer[0], len(slots))
        self._store(slots, answer[1])
        self._last_turns[slots] = tables.records.take(rows)
        self._last_cards[slots] = cards

    def _store(self, slots: Ints, memory: Memory) -> None:
        self._memory = _each(partial(_put, slots), self._memory, memory)


def _follows_in_deal(now: Records, then: Records) -> Flags:
    """Whether each position is the earlier one, or comes from it by playing more cards."""
    own = np.arange(len(now)), now["turn"]
    follows = (now["hands"][own] | now["played"][own]) == (then["hands"][own] | then["played"][own])
    for name in ("key", "deal_number", "first_deal", "dealer", "trump", "turn_up"):
        follows &= now[name] == then[name]
    same_cards = (now["plays"] == then["plays"]) | (then["ply"][:, None] <= _PLIES)
    return np.asarray(follows & (then["ply"] <= now["ply"]) & same_cards.all(axis=1))


def _follows_in_episode(now: Records, then: Records) -> Flags:
    """Whether each position is in a later deal of the earlier one's episode."""
    same_episode = (now["key"] == then["key"]) & (now["first_deal"] == then["first_deal"])
    return np.asarray(same_episode & (now["deal_number"] > then["deal_number"]))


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
        rewind(then)
        while then.ply < 4 * tricks[row] or then.turn != now.turn:
            play_card(then, now.plays[then.ply])
    return earlier
