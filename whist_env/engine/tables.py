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
from whist_env.engine.summary import diagrams, one_line
from whist_env.errors import IllegalCardError, IllegalCardWarning, InvalidCardError
from whist_env.rules import DEAL, EPISODES, ILLEGAL_MOVES, REWARDS, Rules, is_short

MAX_TABLES = 2**22  # their observations alone take 8 GB
_NO_SETUPS = np.zeros(0, SETUP)
_AFTER_ILLEGAL = {
    "replace": "The lowest legal card is played in its place",
    "retry": "The card is taken back, and the same seat is asked again",
}


class Tables:
    """A batch of independent Whist tables, dealt and ready to play. It is the fastest interface to the game.

    Seats 0 to 3 are North, East, South and West. A card is a number from 0 to 51, `13 * suit + rank`. In the
    shapes below, `n` is the number of tables, or the number chosen by `rows` in a method that takes it.

    Args:
        n: The number of tables.
        seed: A table's deals depend only on this seed, the table's number and the deal's number. Without a
            seed, one is drawn at the first reset or card, so copies made before then get different deals.
        autoreset: Whether a finished table starts a new episode by itself. If not, it ignores its cards
            until `reset` is called.
        **rules: The options of `Rules`, such as `episode="game"` or `recall="last_trick"`.

    Example:
        >>> tables = Tables(1024, seed=0)
        >>> cards = tables.observe()["action_mask"].argmax(axis=1)
        >>> rewards, done = tables.step(cards)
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

    def __repr__(self) -> str:
        return one_line(self)

    def _repr_html_(self) -> str:
        return diagrams(self)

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
        """Start new episodes.

        Args:
            seed: Start again from the first deal of this seed. By default each table takes its next deal.
            deals: The first deal, as a `Deal` or a dict of reset options for all tables, or a list of `n`.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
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
        """Make the next `reset` start from the first deal of a seed.

        Args:
            seed: The seed, or `None` for a fresh one.
            table_numbers: Give the tables the deals of these table numbers, not their own: one, or int[n].
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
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
        """Make the next `reset` start from a later deal of the seed.

        Args:
            deal_numbers: The deal, counted from 0: one number, or int[n].
        """
        self.records["deal_number"] = checked_numbers("deal_numbers", deal_numbers, len(self)) - 1

    def observe(
        self, seat: ArrayLike | None = None, *, rows: ArrayLike | None = None, recall: str | None = None
    ) -> Observation:
        """What a seat sees at each table. It never includes a hidden card.

        Args:
            seat: One seat for all tables, or int[n]. The default is each table's seat on play.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
            recall: `"deal"` or `"last_trick"`, for an agent that reads another kind than the rules' own.

        Returns:
            A dict of `observation`, float32[n, 465], and `action_mask`, int8[n, 52]. The mask is 1 for each
            legal card, and all 0 for a seat that is not on play.
        """
        chosen = self._rows(rows)
        size = len(chosen)
        values, masks = np.empty((size, OBSERVATION_SIZE), np.float32), np.empty((size, NUM_CARDS), np.int8)
        short = self.rules.recall != "deal" if recall is None else is_short(recall)
        batch.observe_tables(self.records, chosen, checked_seats(seat, size), values, masks, short)
        return {"observation": values, "action_mask": masks}

    def views(self, seat: ArrayLike | None = None, *, rows: ArrayLike | None = None) -> Records:
        """What a seat knows, as the records that Numba agents read. They always cover the whole deal.

        Args:
            seat: One seat for all tables, or int[n]. The default is each table's seat on play.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            A structured array, TABLE[n], whose fields are listed in `whist_env/engine/record.py`.
        """
        chosen = self._rows(rows)
        views = np.zeros(len(chosen), TABLE)
        batch.view_tables(self.records, chosen, checked_seats(seat, len(chosen)), views)
        return views

    def state(self, *, rows: ArrayLike | None = None) -> Floats:
        """The whole position, hidden cards included, for a centralised critic.

        Args:
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            float32[n, 621]: North's observation of the whole deal, then the other three hands.
        """
        chosen = self._rows(rows)
        states = np.zeros((len(chosen), STATE_SIZE), np.float32)
        batch.state_tables(self.records, chosen, states)
        return states

    def hands(self, seat: ArrayLike | None = None, *, rows: ArrayLike | None = None) -> Flags:
        """The cards that all four seats still hold, for a centralised critic.

        Args:
            seat: One seat for all tables, or int[n]. The default is each table's seat on play.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            bool[n, 4, 52]: the hands, clockwise from `seat`.
        """
        chosen = self._rows(rows)
        return batch.hands_of_tables(self.records, chosen, checked_seats(seat, len(chosen)))

    def step(self, cards: ArrayLike, *, rows: ArrayLike | None = None) -> tuple[Floats, Flags]:
        """Play one card at each table. If this raises an error, no table has changed.

        Args:
            cards: The card of each seat on play, int[n].
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            The rewards of North, East, South and West, float32[n, 4], and whether each episode has ended,
            bool[n].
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
        """Finish each deal with random legal cards, and start new episodes.

        Returns:
            The tricks of North-South and East-West, int64[n, 2].
        """
        self._draw_seed()
        tricks = np.empty((len(self), 2), np.int64)
        batch.play_out_tables(self.records, self.rotation, tricks)
        return tricks

    def at(self, positions: Records) -> Self:
        """Make new tables with the same rules from saved positions. They do not reset by themselves.

        Args:
            positions: Records, TABLE[n], such as a slice of `tables.records`. They are copied.

        Returns:
            `n` tables at those positions.
        """
        tables = copy.copy(self)
        tables.records, tables._all = _under(self.rules, positions.copy()), np.arange(len(positions))
        tables.autoreset = tables._needs_seed = False
        return tables

    def ending(self, row: int) -> Self | None:
        """Show how a deal will end, when only its last card is left. This table does not change.

        In a game, playing the last card starts the next deal at once, so call this before playing it.

        Args:
            row: The table's number.

        Returns:
            One new table with the deal played out and scored, or `None` if more cards are left.
        """
        row = whole_number("row", row, 0, len(self) - 1)
        if self.records["ply"][row] != self.rules.deal_length - 1:
            return None
        ended = self.at(self.records[row : row + 1])
        ended.records["episode"] = DEAL
        ended.step(cards_in(int(ended.records["hands"].sum())))
        return ended

    def report_fault(self, row: int, card: Card, table: Table | None = None) -> None:
        """Raise or warn about an illegal card, as `illegal_move` asks. Adapters call this.

        Args:
            row: The table's number.
            card: The card that was refused.
            table: The position to describe, if it is not that of `row`.
        """
        table = self.records[row] if table is None else table
        where = f"table {row}: " if len(self) > 1 else ""
        if not 0 <= card < NUM_CARDS:
            raise InvalidCardError(f"{where}a card is an integer from 0 to 51, not {card}")
        if self.rules.illegal_move == "raise":
            raise IllegalCardError(where + why_illegal(table, card))
        if not self._warned:
            warnings.warn(
                f"{where}{why_illegal(table, card)}. {_AFTER_ILLEGAL[self.rules.illegal_move]}. "
                "Choose from action_mask. Later illegal cards are only counted, in illegal_moves.",
                IllegalCardWarning,
                stacklevel=3,
            )
            self._warned = True

    def deal(self, row: int) -> Deal:
        """How a table's current deal began.

        Args:
            row: The table's number.

        Returns:
            The four hands as dealt, the dealer, the trump and the score.
        """
        table = self.records[whole_number("row", row, 0, len(self) - 1)]
        return Deal(
            hands=tuple((table["hands"] | table["played"]).tolist()),
            dealer=int(table["dealer"]),
            trump=int(table["trump"]),
            turn_up=None if table["turn_up"] == NO_CARD else int(table["turn_up"]),
            score=self._score_before_deal(row),
        )

    def plays(self, row: int) -> tuple[Card, ...]:
        """The cards played so far in a table's current deal.

        Args:
            row: The table's number.

        Returns:
            The cards in the order played.
        """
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
