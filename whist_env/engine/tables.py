"""Many tables of Whist, stepped together by the engine, and recorded deals played through it."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whist_env.cards import NO_CARD, NUM_CARDS, NUM_RANKS, Card, as_card
from whist_env.deals import Deal
from whist_env.engine import batch
from whist_env.engine.base import BaseTables
from whist_env.engine.bits import Key, seed_key
from whist_env.engine.inputs import (
    card_error,
    checked_cards,
    checked_rows,
    checked_seats,
    checked_setups,
    why_illegal,
)
from whist_env.engine.observation import OBSERVATION_SIZE, STATE_SIZE
from whist_env.engine.record import TABLE, Flags, Floats, Ints, Observation, Records, Table
from whist_env.errors import IllegalCardError, IllegalCardWarning, InvalidDealError, InvalidInputError
from whist_env.rules import DEAL, EPISODES, ILLEGAL_MOVES, REWARDS, Rules, is_short

_PLAIN_RULES = Rules()
_AFTER_ILLEGAL = {
    "replace": "The lowest legal card is played in its place",
    "retry": "The card is taken back, and the same seat is asked again",
}


class Tables(BaseTables[NDArray[Any]]):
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

    _warned = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # Unpickled arrays may be read-only, and Numba dispatches faster on the original dtype object.
        self._adopt(self.records.astype(TABLE))

    def _allocate(self, size: int) -> None:
        self._adopt(empty_tables(size, self.rules))

    def _adopt(self, positions: Records) -> None:
        self.records: Records = positions
        self.rotation = np.array(self.rules.trump_rotation())
        self._all = np.arange(len(positions))

    def _rows(self, rows: ArrayLike | None) -> Ints:
        return self._all if rows is None else checked_rows(rows, len(self.records))

    def _positions(self, rows: Ints) -> Records:
        return self.records.take(rows)

    def _imported(self, positions: Any) -> Records:
        if not isinstance(positions, np.ndarray) or positions.dtype != TABLE or positions.ndim != 1:
            raise InvalidInputError("positions must be an array of records, such as tables.records[:1]")
        records = _copied(positions)
        row = batch.first_incomplete(records, self.rules.ranks)
        if row >= 0:
            raise InvalidInputError(
                f"position {row} is not a whole deal of {self.rules.ranks} cards a hand. A view lacks three "
                "hands: use tables.copy() for the real deal, or whist_env.planning.sample_worlds to draw them"
            )
        return _under(self.rules, records)

    def _field(self, name: str) -> NDArray[Any]:
        return self.records[name]

    def _integers(self, values: NDArray[Any]) -> Ints:
        return values.astype(np.int64)

    def _record(self, row: int) -> Table:
        return self.records[row]

    def _write_keys(self, rows: Ints, key: Key, table_numbers: Ints | None) -> None:
        batch.seed_tables(self.records, rows, key, rows if table_numbers is None else table_numbers)

    def _skip_to(self, rows: Ints, deal_numbers: Ints) -> None:
        self.records["deal_number"][rows] = deal_numbers - 1

    def _reset(self, rows: Ints, seed: int | None, setups: Records | None) -> None:
        if setups is not None and setups["ply"].any():
            # Whether the plays are legal may depend on what the seed deals, so try them on a copy first.
            trial = self._holding(self._positions(self._all))
            trial._deal(rows, seed, setups)
            trial._check_plays(rows, setups)
        self._deal(rows, seed, setups)

    def _deal(self, rows: Ints, seed: int | None, setups: Records | None) -> None:
        if seed is not None:
            self._set_keys(rows, seed_key(seed))
            self.records["deal_number"][rows] = -1
        batch.reset_tables(self.records, rows, self.rotation)
        if setups is not None:
            batch.arrange_tables(self.records, rows, setups, self.rotation)

    def _check_plays(self, rows: Ints, setups: Records) -> None:
        stopped = np.flatnonzero(self.records["ply"][rows] < setups["ply"])
        if len(stopped):
            row, setup = rows[stopped[0]], setups[stopped[0]]
            table = self.records[row]
            reason = why_illegal(table, int(setup["plays"][table["ply"]]))
            raise InvalidDealError(f"{self._where(row)}card {table['ply'] + 1} of plays is illegal: {reason}")

    def _observe(self, rows: Ints, seat: ArrayLike | None, recall: str | None) -> Observation:
        size = len(rows)
        values = np.empty((size, OBSERVATION_SIZE), np.float32)
        masks = np.empty((size, NUM_CARDS), np.int8)
        short = self.rules.recall != "deal" if recall is None else is_short(recall)
        batch.observe_tables(self.records, rows, checked_seats(seat, size), values, masks, short)
        return {"observation": values, "action_mask": masks}

    def _views(self, rows: Ints, seat: ArrayLike | None) -> Records:
        views = np.zeros(len(rows), TABLE)
        batch.view_tables(self.records, rows, checked_seats(seat, len(rows)), views)
        return views

    def _state(self, rows: Ints) -> Floats:
        states = np.zeros((len(rows), STATE_SIZE), np.float32)
        batch.state_tables(self.records, rows, states)
        return states

    def _hands(self, rows: Ints, seat: ArrayLike | None) -> Flags:
        return batch.hands_of_tables(self.records, rows, checked_seats(seat, len(rows)))

    def _step(self, rows: Ints, cards: ArrayLike) -> tuple[Floats, Flags]:
        played = checked_cards(cards, len(rows))
        index = batch.first_fault(self.records, rows, played)
        if index >= 0:
            row = rows[index]
            report_fault(self, self.records[row], int(played[index]), self._where(row), stacklevel=4)
        self._draw_seed()
        rewards = np.empty((len(rows), 4), np.float32)
        done = np.empty(len(rows), np.bool_)
        batch.step_tables(self.records, rows, played, self.rotation, self.autoreset, rewards, done)
        return rewards, done

    def _play_out(self) -> Ints:
        tricks = np.empty((len(self), 2), np.int64)
        batch.play_out_tables(self.records, self.rotation, tricks)
        return tricks

    def _end_deal(self, last_card: Card) -> None:
        self.records["episode"] = DEAL
        self.step([last_card])


def report_fault(tables: Tables, table: Table, card: Card, where: str = "", stacklevel: int = 3) -> None:
    """Raise or warn about a card that the record `table` refuses, as the rules of `tables` ask."""
    error = card_error(table, card, where)
    if tables.rules.illegal_move == "raise" or not isinstance(error, IllegalCardError):
        raise error
    if not tables._warned:
        warnings.warn(
            f"{error}. {_AFTER_ILLEGAL[tables.rules.illegal_move]}. "
            "Choose from action_mask. Later illegal cards are only counted, in illegal_moves.",
            IllegalCardWarning,
            stacklevel=stacklevel,
        )
        tables._warned = True


def rules_of(record: Table) -> dict[str, Any]:
    """The rule options that a position or a view shows."""
    return {name: record[name].item() for name in ("points_to_win", "honours", "ranks")}


def tables_at(records: Records, seed: int = 0) -> Tables:
    """Tables at these whole positions, under the rule options of the first. They end with the deal."""
    rules = rules_of(records[0]) if len(records) else {}
    return Tables(1, seed, illegal_move="raise", **rules).at(records)


def unchecked_at(tables: Tables, records: Records) -> Tables:
    """Like `tables.at`, but it also takes views, so that an agent can be asked about them.

    The new tables must never be played on: in a view only seat 0 has cards, and nothing checks that.
    """
    return tables._holding(_under(tables.rules, _copied(records)))


def _copied(records: Records) -> Records:
    return records.take(np.arange(len(records)))  # NumPy's `copy` goes field by field, which is far slower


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


def target_for(deal: Deal, points_to_win: int) -> int:
    """The points that win the game, raised if need be for a recorded deal from a longer game."""
    return max(points_to_win, max(deal.score) + 1)


def replay(
    deal: Deal, cards: Sequence[Card], *, by_seat: bool = False, rules: Rules = _PLAIN_RULES
) -> tuple[Records, Card]:
    """Play a whole deal's cards, numbers from 0 to 51, as far as they are legal.

    Returns the table before the lead and after each card, TABLE[cards played + 1], and the first illegal
    card or `NO_CARD`. With `by_seat`, each trick's cards are in the order N, E, S, W.
    Play stops at a `NO_CARD`.
    """
    if not deal.has_all_hands or (deal.turn_up is None and None in (deal.dealer, deal.trump)):
        raise InvalidDealError("playing a record needs a whole deal: the hands, the dealer and the trump")
    if deal.plays:
        raise InvalidDealError("a record's cards are given beside its deal, which must have no plays itself")
    length = rules.deal_length
    if len(cards) > length:
        raise InvalidDealError(f"a deal has {length} cards, not {len(cards)}")
    setups = checked_setups(deal, 1, replace(rules, points_to_win=target_for(deal, rules.points_to_win)))
    history = empty_tables(length + 1, rules)
    padded = np.array([*cards, *[NO_CARD] * (length - len(cards))], np.int64)
    played, illegal = batch.replay_table(history, setups, padded, by_seat)
    return history[: played + 1], illegal


def positions(deal: Deal, plays: Sequence[Card], honours: bool = False, points_to_win: int = 5) -> Tables:
    """`len(plays) + 1` tables: the deal before the lead, and after each card. An illegal card raises."""
    target, ranks = target_for(deal, points_to_win), deal.ranks or NUM_RANKS
    tables = Tables(1, 0, honours=honours, points_to_win=target, illegal_move="raise", ranks=ranks)
    history, illegal = replay(deal, [as_card(card) for card in plays], rules=tables.rules)
    if illegal != NO_CARD:
        raise IllegalCardError(why_illegal(history[-1], illegal))
    return tables._holding(history)
