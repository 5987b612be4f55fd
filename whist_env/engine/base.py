"""The interface that `Tables` and `TorchTables` share."""

# Annotations stay as they are written, or `help` would expand `ArrayLike` into a long union.
from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from html import escape
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from whist_env._support.checks import as_array, whole_number
from whist_env.cards import (
    NO_CARD,
    NO_TRUMP,
    NUM_RANKS,
    SEAT_NAMES,
    Bitboard,
    Card,
    card_name,
    cards_in,
    hand_text,
)
from whist_env.deals import Deal
from whist_env.engine.bits import Key, seed_key
from whist_env.engine.inputs import DealLike, checked_numbers, checked_rows, checked_setups
from whist_env.engine.record import Ints, Records, Table, in_play
from whist_env.rules import Rules

Array = TypeVar("Array")  # a NumPy array or a torch tensor

MAX_TABLES = 2**22  # their observations alone take 8 GB
_SHOWN = 3  # tables in a notebook
_SIGNS = ("♣", '<span style="color:#d33">♦</span>', '<span style="color:#d33">♥</span>', "♠")
_GRID = (
    "display:inline-grid;grid-template-columns:repeat(3,8.5em);gap:.4em;margin:.3em;padding:.7em;"
    "border:1px solid #888;border-radius:.6em;font-family:monospace;line-height:1.2;vertical-align:top"
)


class BaseTables(ABC, Generic[Array]):
    """A batch of Whist tables. A subclass stores the positions, and works on its own kind of array."""

    def __init__(self, n: int, seed: int | None = None, *, autoreset: bool = True, **rules: Any) -> None:
        size = whole_number("the number of tables", n, 1, MAX_TABLES)
        self.rules = Rules.from_options(**rules)
        self.autoreset = bool(autoreset)
        self._needs_seed = False
        self._allocate(size)
        self.reseed(seed)
        self.reset()
        self._needs_seed = seed is None

    def __len__(self) -> int:
        return len(self._field("ply"))

    def __repr__(self) -> str:
        rules = asdict(self.rules)
        changed = [f"{name}={value!r}" for name, value in rules.items() if value != getattr(Rules, name)]
        return f"{type(self).__name__}({', '.join([str(len(self)), *changed])})"

    def _repr_html_(self) -> str:
        shown = "".join(_diagram(self._record(row), row) for row in range(min(len(self), _SHOWN)))
        return f"<p><code>{escape(repr(self))}</code></p>{shown}"

    def reset(
        self,
        seed: int | None = None,
        deals: DealLike | Sequence[DealLike] | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> None:
        """Start new episodes. If this raises an error, no table has changed.

        Args:
            seed: Start again from the first deal of this seed. By default each table takes its next deal.
            deals: The first deal, as a `Deal` or a dict of reset options for all tables, or a list of `n`.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
        """
        chosen, setups = self._rows(rows), None
        if deals is not None:
            setups = checked_setups(deals, self._count(chosen), self.rules)
        self._draw_seed()
        self._reset(chosen, seed, setups)

    def reseed(
        self,
        seed: int | np.random.SeedSequence | None,
        table_numbers: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> None:
        """Make the next `reset` start from the first deal of a seed.

        Args:
            seed: The seed, or `None` for a fresh one.
            table_numbers: Give the tables the deals of these table numbers, not their own: one, or int[n].
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
        """
        chosen, key = self._rows(rows), seed_key(seed)
        if table_numbers is not None:
            table_numbers = self._numbers("table_numbers", table_numbers, self._count(chosen))
        self._draw_seed()  # for the other rows
        self._set_keys(chosen, key, table_numbers)
        self._skip_to(chosen, self._numbers("deal_numbers", 0, self._count(chosen)))

    def skip_to(self, deal_numbers: ArrayLike) -> None:
        """Make the next `reset` start from a later deal of the seed.

        Args:
            deal_numbers: The deal, counted from 0: one number, or int[n].
        """
        self._skip_to(self._rows(None), self._numbers("deal_numbers", deal_numbers, len(self)))

    def observe(
        self, seat: ArrayLike | None = None, *, rows: ArrayLike | None = None, recall: str | None = None
    ) -> dict[str, Array]:
        """What a seat sees at each table. It never includes a hidden card.

        Args:
            seat: One seat for all tables, or int[n]. The default is each table's seat on play.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
            recall: `"deal"` or `"last_trick"`, for an agent that reads another kind than the rules' own.

        Returns:
            A dict of `observation`, float32[n, 465], and `action_mask`, int8[n, 52]. The mask is 1 for each
            legal card, and all 0 for a seat that is not on play.
        """
        return self._observe(self._rows(rows), seat, recall)

    def views(self, seat: ArrayLike | None = None, *, rows: ArrayLike | None = None) -> Records:
        """What a seat knows, as the records that Numba agents read. They always cover the whole deal.

        Args:
            seat: One seat for all tables, or int[n]. The default is each table's seat on play.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            A NumPy structured array, TABLE[n], whose fields are listed in `whist_env/engine/record.py`.
            The other three hands are empty, so a view cannot be played on.
        """
        return self._views(self._rows(rows), seat)

    def state(self, *, rows: ArrayLike | None = None) -> Array:
        """The whole position, hidden cards included, for a centralised critic.

        Args:
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            float32[n, 621]: North's observation of the whole deal, then the other three hands.
        """
        return self._state(self._rows(rows))

    def hands(self, seat: ArrayLike | None = None, *, rows: ArrayLike | None = None) -> Array:
        """The cards that all four seats still hold, for a centralised critic.

        Args:
            seat: One seat for all tables, or int[n]. The default is each table's seat on play.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            bool[n, 4, 52]: the hands, clockwise from `seat`.
        """
        return self._hands(self._rows(rows), seat)

    def step(self, cards: ArrayLike, *, rows: ArrayLike | None = None) -> tuple[Array, Array]:
        """Play one card at each table. If this raises an error, no table has changed.

        Args:
            cards: The card of each seat on play, int[n].
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            The rewards of North, East, South and West, float32[n, 4], and whether each episode has ended,
            bool[n].
        """
        return self._step(self._rows(rows), cards)

    def play_out(self) -> Array:
        """Finish each deal with random legal cards, and start new episodes.

        Returns:
            The tricks of North-South and East-West, int64[n, 2].
        """
        self._draw_seed()
        return self._play_out()

    def copy(self, rows: ArrayLike | None = None) -> Self:
        """Make independent copies of tables, at their present positions. They do not reset by themselves.

        Each copy gets its own random play-outs and its own later deals. These depend only on the seed and on
        the copies made before. For a twin that goes on exactly as these tables will, use `copy.deepcopy`.

        Args:
            rows: The tables to copy, as table numbers, which may repeat, or as a boolean mask. The default is
                all of them.

        Returns:
            `n` new tables with the same rules.
        """
        chosen = np.arange(len(self)) if rows is None else checked_rows(rows, len(self), repeats=True)
        copies = self._holding(self._positions(chosen))
        copies._set_keys(copies._rows(None), self._key_for_copies())
        return copies

    def at(self, positions: Any) -> Self:
        """Make new tables with the same rules from saved positions. They do not reset by themselves.

        A position goes on as its table would have. If several come from one table, that holds for the first,
        and the others are independent of it, as in `copy`.

        Args:
            positions: Whole positions, which are copied: a slice of `records` for `Tables`, and the attribute
                `table` for `TorchTables`. Views are refused, since they lack three hands.

        Returns:
            `n` tables at those positions.
        """
        tables = self._holding(self._imported(positions))
        keys = np.ascontiguousarray(as_array(tables._field("key"))).view(np.int64).ravel()
        needs_key = np.ones(len(keys), np.bool_)
        needs_key[np.unique(keys, return_index=True)[1]] = False
        needs_key |= keys == 0  # a position that no table dealt, such as a sampled world
        tables._set_keys(tables._rows(needs_key), self._key_for_copies())
        return tables

    def ending(self, row: int) -> Self | None:
        """Show how a deal will end, when only its last card is left. This table does not change.

        In a game, playing the last card starts the next deal at once, so call this before playing it.

        Args:
            row: The table's number.

        Returns:
            One new table with the deal played out and scored, or `None` if more cards are left.
        """
        table = self._checked_record(row)
        if table["ply"] != self.rules.deal_length - 1:
            return None
        ended = self._holding(self._positions(np.array([row])))
        (last_card,) = cards_in(int(table["hands"].sum()))
        ended._end_deal(last_card)
        return ended

    def deal(self, row: int) -> Deal:
        """How a table's current deal began.

        Args:
            row: The table's number.

        Returns:
            The four hands as dealt, the dealer, the trump and the score.
        """
        return deal_of(self._checked_record(row))

    def plays(self, row: int) -> tuple[Card, ...]:
        """The cards played so far in a table's current deal.

        Args:
            row: The table's number.

        Returns:
            The cards in the order played.
        """
        return plays_of(self._checked_record(row))

    @property
    def turn(self) -> Array:
        """The seat on play, int[n]."""
        return self._integers(self._field("turn"))

    @property
    def done(self) -> Array:
        """Which tables wait for `reset`, bool[n]."""
        return cast(Array, self._field("ply") == self.rules.deal_length)

    @property
    def tricks(self) -> Array:
        """Tricks in this deal for North-South and East-West, int[n, 2]."""
        return self._integers(self._field("tricks"))

    @property
    def score(self) -> Array:
        """Points in this game for North-South and East-West, int[n, 2]."""
        return self._integers(self._field("score"))

    @property
    def games(self) -> Array:
        """Games won in this episode by North-South and East-West, int[n, 2]."""
        return self._integers(self._field("games"))

    @property
    def rubber_value(self) -> Array:
        """What a finished rubber is worth to North-South, negative if they lost it, int[n]."""
        return self._integers(self._field("rubber_value"))

    @property
    def illegal_moves(self) -> Array:
        """Illegal cards in this episode, int[n]."""
        return self._integers(self._field("illegal_moves"))

    def _checked_record(self, row: int) -> Table:
        return self._record(whole_number("row", row, 0, len(self) - 1))

    def _count(self, rows: Any) -> int:
        return len(self if rows is None else rows)

    def _where(self, row: int) -> str:
        return f"table {row}: " if len(self) > 1 else ""

    def _numbers(self, name: str, numbers: ArrayLike, size: int) -> Any:
        return checked_numbers(name, numbers, size)

    def _draw_seed(self) -> None:
        """Give unseeded tables their seed, at their first use."""
        if self._needs_seed:
            self._needs_seed = False
            self._set_keys(self._rows(None), seed_key(None))

    def _set_keys(self, rows: Any, key: Key, table_numbers: Any = None) -> None:
        """Take later deals, random play-outs and the keys of copies from `key`."""
        self._key, self._copies_made = key, 0
        self._write_keys(rows, key, table_numbers)

    def _holding(self, positions: Any) -> Self:
        """Tables with these rules that own `positions`, and do not reset by themselves."""
        tables = object.__new__(type(self))
        vars(tables).update(vars(self))
        tables._adopt(positions)
        tables.autoreset = tables._needs_seed = False
        return tables

    def _key_for_copies(self) -> Key:
        self._draw_seed()
        self._copies_made += 1
        return seed_key(np.random.SeedSequence([int(self._key), self._copies_made]))

    # What a subclass supplies. `rows` is always what its own `_rows` has returned.

    @abstractmethod
    def _rows(self, rows: ArrayLike | None) -> Any: ...
    @abstractmethod
    def _allocate(self, size: int) -> None: ...  # make undealt positions
    @abstractmethod
    def _adopt(self, positions: Any) -> None: ...  # take them as its own, uncopied
    @abstractmethod
    def _positions(self, rows: Ints) -> Any: ...  # a copy of these tables' positions
    @abstractmethod
    def _imported(self, positions: Any) -> Any: ...  # a checked copy of a user's positions
    @abstractmethod
    def _field(self, name: str) -> Any: ...  # one field of every position, as it is stored
    @abstractmethod
    def _integers(self, values: Any) -> Array: ...  # as int64
    @abstractmethod
    def _record(self, row: int) -> Table: ...  # one position as the engine's record
    @abstractmethod
    def _write_keys(self, rows: Any, key: Key, table_numbers: Any) -> None: ...
    @abstractmethod
    def _skip_to(self, rows: Any, deal_numbers: Any) -> None: ...
    @abstractmethod
    def _reset(self, rows: Any, seed: int | None, setups: Records | None) -> None: ...
    @abstractmethod
    def _observe(self, rows: Any, seat: ArrayLike | None, recall: str | None) -> dict[str, Array]: ...
    @abstractmethod
    def _views(self, rows: Any, seat: ArrayLike | None) -> Records: ...
    @abstractmethod
    def _state(self, rows: Any) -> Array: ...
    @abstractmethod
    def _hands(self, rows: Any, seat: ArrayLike | None) -> Array: ...
    @abstractmethod
    def _step(self, rows: Any, cards: ArrayLike) -> tuple[Array, Array]: ...
    @abstractmethod
    def _play_out(self) -> Array: ...
    @abstractmethod
    def _end_deal(self, last_card: Card) -> None: ...  # play and score it, but do not deal again


def deal_of(table: Table) -> Deal:
    """How the deal of a record began."""
    score = table["score"] if in_play(table) else table["score"] - table["points"]
    return Deal(
        hands=tuple((table["hands"] | table["played"]).tolist()),
        dealer=int(table["dealer"]),
        trump=int(table["trump"]),
        turn_up=None if table["turn_up"] == NO_CARD else int(table["turn_up"]),
        score=tuple(score.tolist()),
    )


def plays_of(table: Table) -> tuple[Card, ...]:
    """The cards played in the deal of a record, in order."""
    return tuple(table["plays"][: table["ply"]].tolist())


def _diagram(table: Table, row: int) -> str:
    """HTML for a notebook: the four hands around the current trick."""
    hands = []
    for seat, name in enumerate(SEAT_NAMES):
        note = " to play" if in_play(table) and seat == table["turn"] else ""
        hands.append(f"<b>{name}</b>{note}<br>{_suits(int(table['hands'][seat]))}")
    north, east, south, west = hands
    trump = "No trump" if table["trump"] == NO_TRUMP else f"Trump {_SIGNS[table['trump']]}"
    counts = "NS-EW<br>Tricks {}-{}<br>Score {}-{}".format(*table["tricks"], *table["score"])
    unfinished = plays_of(table)[table["ply"] // 4 * 4 :]
    trick = " ".join(_SIGNS[card // NUM_RANKS] + card_name(card)[1] for card in unfinished)
    cells = (f"Table {row}<br>{trump}", north, counts, west, f"<br><br>{trick}", east, "", south, "")
    return f'<div style="{_GRID}">' + "".join(f"<div>{cell}</div>" for cell in cells) + "</div>"


def _suits(hand: Bitboard) -> str:
    suits = zip(reversed(_SIGNS), hand_text(hand).split("."), strict=True)
    return "<br>".join(f"{sign} {ranks or '-'}" for sign, ranks in suits)
