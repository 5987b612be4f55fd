"""Many tables of Whist, stepped together."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from whist_env._support.checks import whole_number
from whist_env.cards import NO_CARD, NUM_CARDS, Card, cards_in
from whist_env.deals import Deal
from whist_env.engine import batch
from whist_env.engine.chance import seed_key
from whist_env.engine.dealing import SETUP
from whist_env.engine.inputs import (
    DealLike,
    checked_cards,
    checked_numbers,
    checked_rows,
    checked_seats,
    checked_setups,
    why_illegal,
)
from whist_env.engine.layout import OBSERVATION_SIZE, STATE_SIZE
from whist_env.engine.record import TABLE, Flags, Floats, Ints, Observation, Records, Table
from whist_env.errors import IllegalCardError, IllegalCardWarning, InvalidCardError
from whist_env.rules import DEAL, EPISODES, ILLEGAL_MOVES, REWARDS, Rules

MAX_TABLES = 2**22  # their observations alone take 8 GB
_NO_SETUPS = np.zeros(0, SETUP)


class Tables:
    """`n` independent tables under one set of rule options, dealt and ready to play.

    A table's deals depend on the seed, its number and the deal's number alone. A finished table starts
    again, unless `autoreset` is off: then it waits for `reset` and ignores its cards. Methods that take
    `rows` (table numbers, or a boolean mask) act on those tables only, and `n` below is then their count.

    Without a seed, one is drawn at the first reset or card, so copies made before then soon differ.
    """

    _needs_seed = False

    def __init__(self, n: int, seed: int | None = None, *, autoreset: bool = True, **rules: Any) -> None:
        size = whole_number("the number of tables", n, 1, MAX_TABLES)
        self.rules = Rules.from_options(**rules)
        self.autoreset = bool(autoreset)
        self.rotation = np.array(self.rules.trump_rotation())
        self.records = empty_tables(size, self.rules)
        self._all = np.arange(size)
        self._warned = False
        self.reseed(seed)
        self.reset()
        self._needs_seed = seed is None

    def __len__(self) -> int:
        return len(self.records)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays may be read-only, and Numba dispatches faster on the original dtype object.
        self.__dict__.update(state, records=state["records"].astype(TABLE), rotation=state["rotation"].copy())
        self._all = self._all.copy()

    def reset(
        self,
        seed: int | None = None,
        deals: DealLike | Sequence[DealLike] | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> None:
        """Start new episodes: from the first deal of `seed`, or else from each table's next deal.

        `deals` sets the first deal: a `Deal` or a dict of reset options for every table, or a list of them.
        """
        chosen = self._rows(rows)
        setups = _NO_SETUPS if deals is None else checked_setups(deals, len(chosen), self.rules)
        if seed is not None:
            self.reseed(seed, rows=rows)
        self._draw_seed()
        batch.reset_tables(self.records, chosen, setups, self.rotation)

    def reseed(
        self,
        seed: int | np.random.SeedSequence | None,
        table_numbers: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> None:
        """Make the next `reset` start from the first deal of `seed`, or of a fresh seed for `None`.

        Each table gets its own number's deals, or those of `table_numbers`: one number, or int[n].
        """
        chosen = self._rows(rows)
        numbers = (
            chosen if table_numbers is None else checked_numbers("table_numbers", table_numbers, len(chosen))
        )
        if not isinstance(seed, np.random.SeedSequence | None):
            seed = whole_number("seed", seed, 0)
        self._draw_seed()  # for the other rows
        batch.seed_tables(self.records, chosen, seed_key(seed), numbers)
        self.records["deal_number"][chosen] = -1

    def skip_to(self, deal_numbers: ArrayLike) -> None:
        """Make the next `reset` start from this deal of the seed, counted from 0: one number, or int[n]."""
        self.records["deal_number"] = checked_numbers("deal_numbers", deal_numbers, len(self)) - 1

    def observe(self, seat: ArrayLike | None = None, *, rows: ArrayLike | None = None) -> Observation:
        """`observation`, float32[n, N], and `action_mask`, int8[n, 52], by default for each seat on play."""
        chosen = self._rows(rows)
        size = len(chosen)
        values, masks = np.empty((size, OBSERVATION_SIZE), np.float32), np.empty((size, NUM_CARDS), np.int8)
        batch.observe_tables(self.records, chosen, checked_seats(seat, size), values, masks)
        return {"observation": values, "action_mask": masks}

    def views(self, seat: ArrayLike | None = None, *, rows: ArrayLike | None = None) -> Records:
        """What `observe` encodes, as the records that compiled agents read: TABLE[n]."""
        chosen = self._rows(rows)
        views = np.zeros(len(chosen), TABLE)
        batch.view_tables(self.records, chosen, checked_seats(seat, len(chosen)), views)
        return views

    def state(self, *, rows: ArrayLike | None = None) -> Floats:
        """The whole position with hidden cards, for critics: float32[n, STATE_SIZE]."""
        chosen = self._rows(rows)
        states = np.zeros((len(chosen), STATE_SIZE), np.float32)
        batch.state_tables(self.records, chosen, states)
        return states

    def hands(self, seat: ArrayLike | None = None, *, rows: ArrayLike | None = None) -> Flags:
        """The cards still held, for critics: bool[n, 4, 52], clockwise from `seat` or the seat on play."""
        chosen = self._rows(rows)
        return batch.hands_of_tables(self.records, chosen, checked_seats(seat, len(chosen)))

    def step(self, cards: ArrayLike, *, rows: ArrayLike | None = None) -> tuple[Floats, Flags]:
        """Play `cards`, int[n]. Returns rewards for N, E, S, W, float32[n, 4], and episodes' ends, bool[n].

        If it raises, no table has changed.
        """
        chosen = self._rows(rows)
        played = checked_cards(cards, len(chosen))
        if (index := batch.first_fault(self.records, chosen, played)) >= 0:
            self.report_fault(int(chosen[index]), int(played[index]))
        self._draw_seed()
        rewards, done = np.empty((len(chosen), 4), np.float32), np.empty(len(chosen), np.bool_)
        batch.step_tables(self.records, chosen, played, self.rotation, self.autoreset, rewards, done)
        return rewards, done

    def play_out(self) -> Ints:
        """Finish each deal at random and start new episodes. Returns each side's tricks, int[n, 2]."""
        self._draw_seed()
        tricks = np.empty((len(self), 2), np.int64)
        batch.play_out_tables(self.records, self.rotation, tricks)
        return tricks

    def at(self, positions: Records) -> Self:
        """New tables under these rules, which hold copies of `positions`, TABLE[n], and never autoreset."""
        tables = copy.copy(self)
        tables.records, tables._all = _under(self.rules, positions.copy()), np.arange(len(positions))
        tables.autoreset = tables._needs_seed = False
        return tables

    def ending(self, row: int) -> Self | None:
        """How a table's deal will end, if only its last card is left: one new table, played out and scored.

        In a game the last card deals again at once, so ask before playing it. This table does not change.
        """
        row = whole_number("row", row, 0, len(self) - 1)
        if self.records["ply"][row] != self.rules.deal_length - 1:
            return None
        ended = self.at(self.records[row : row + 1])
        ended.records["episode"] = DEAL
        ended.step(cards_in(int(ended.records["hands"].sum())))
        return ended

    def report_fault(self, row: int, card: Card, table: Table | None = None) -> None:
        """Raise or warn, as the rules ask, about a card that a row cannot take, or `table` in its place."""
        table = self.records[row] if table is None else table
        where = f"table {row}: " if len(self) > 1 else ""
        if not 0 <= card < NUM_CARDS:
            raise InvalidCardError(f"{where}a card is an integer from 0 to 51, not {card}")
        if self.rules.illegal_move == "raise":
            raise IllegalCardError(where + why_illegal(table, card))
        if not self._warned:
            warnings.warn(
                f"{where}{why_illegal(table, card)}. The card is taken back; choose from "
                "action_mask. Later illegal cards are only counted, in illegal_moves.",
                IllegalCardWarning,
                stacklevel=3,
            )
            self._warned = True

    def deal(self, row: int) -> Deal:
        """How a table's current deal began, with all four hands."""
        table = self.records[whole_number("row", row, 0, len(self) - 1)]
        return Deal(
            hands=tuple((table["hands"] | table["played"]).tolist()),
            dealer=int(table["dealer"]),
            trump=int(table["trump"]),
            turn_up=None if table["turn_up"] == NO_CARD else int(table["turn_up"]),
            score=self._score_before_deal(row),
        )

    def plays(self, row: int) -> tuple[Card, ...]:
        """The cards of a table's current deal, in the order played."""
        table = self.records[whole_number("row", row, 0, len(self) - 1)]
        return tuple(table["plays"][: table["ply"]].tolist())

    @property
    def turn(self) -> Ints:
        """The seat on play, int[n]."""
        return self._field("turn")

    @property
    def done(self) -> Flags:
        """Which tables wait for `reset`, bool[n]."""
        return np.asarray(self.records["ply"] == self.rules.deal_length)

    @property
    def tricks(self) -> Ints:
        """Tricks in this deal for North-South and East-West, int[n, 2]."""
        return self._field("tricks")

    @property
    def score(self) -> Ints:
        """Points in this game for North-South and East-West, int[n, 2]."""
        return self._field("score")

    @property
    def games(self) -> Ints:
        """Games won in this episode by North-South and East-West, int[n, 2]."""
        return self._field("games")

    @property
    def rubber_value(self) -> Ints:
        """What a finished rubber is worth to North-South, negative if they lost it, int[n]."""
        return self._field("rubber_value")

    @property
    def illegal_moves(self) -> Ints:
        """Illegal cards in this episode, int[n]."""
        return self._field("illegal_moves")

    def _field(self, name: str) -> Ints:
        return self.records[name].astype(np.int64)

    def _rows(self, rows: ArrayLike | None) -> Ints:
        return self._all if rows is None else checked_rows(rows, len(self))

    def _draw_seed(self) -> None:
        if self._needs_seed:
            batch.seed_tables(self.records, self._all, seed_key(None), self._all)
            self._needs_seed = False

    def _score_before_deal(self, row: int) -> tuple[int, int]:
        table = self.records[row]
        ours, theirs = (table["score"] - table["points"] * (table["ply"] == self.rules.deal_length)).tolist()
        return ours, theirs


def empty_tables(size: int, rules: Rules) -> Records:
    """TABLE[size], with the rules and no cards."""
    return _under(rules, np.zeros(size, TABLE))


def _under(rules: Rules, records: Records) -> Records:
    records["episode"] = EPISODES.index(rules.episode)
    records["reward"] = REWARDS.index(rules.reward)
    records["illegal_move"] = ILLEGAL_MOVES.index(rules.illegal_move)
    records["points_to_win"] = rules.points_to_win
    records["honours"] = rules.honours
    records["ranks"] = rules.ranks
    return records
