"""`Tables` on torch tensors."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, Self, TypeAlias, TypeGuard

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from whist_env._support.checks import whole_number
from whist_env.arrays.game import ArrayGame, FirstDeal, Table
from whist_env.arrays.host import card_error, deal_of, plays_of
from whist_env.arrays.observe import Observer
from whist_env.cards import NUM_CARDS, Card
from whist_env.deals import Deal
from whist_env.engine.decode import decode_views
from whist_env.engine.inputs import (
    DealLike,
    checked_cards,
    checked_numbers,
    checked_rows,
    checked_seats,
    checked_setups,
)
from whist_env.engine.record import Records
from whist_env.engine.summary import diagrams, one_line
from whist_env.engine.tables import MAX_TABLES
from whist_env.errors import CardTypeError, InvalidCardError, InvalidInputError
from whist_env.rules import Rules

TensorLike: TypeAlias = Tensor | ArrayLike


class TorchTables:
    """`Tables` on a torch device. It has the same methods, and the same seed gives the same games.

    Methods take tensors or arrays, and return tensors on `device`. The position lives in fixed buffers,
    `table`, which change in place, so a step can be compiled or captured in a CUDA graph.

    Stepping and observing copy nothing back to the host. So `TorchTables` does not warn about illegal
    actions, treats a number outside 0 to 51 as an illegal card, and checks the values in a tensor argument
    only under `illegal_move="raise"`. A boolean mask as `rows` is copied back, since it decides shapes.

    Args:
        n: The number of tables.
        seed: The seed of the deals, as in `Tables`.
        autoreset: Whether a finished table starts a new episode by itself.
        device: Where the tables live. The default is torch's default device.
        **rules: The options of `Rules`, such as `episode="game"` or `recall="last_trick"`.
    """

    def __init__(
        self,
        n: int,
        seed: int | None = None,
        *,
        autoreset: bool = True,
        device: torch.device | str | int | None = None,
        **rules: Any,
    ) -> None:
        size = whole_number("the number of tables", n, 1, MAX_TABLES)
        self.rules = Rules.from_options(**rules)
        self.autoreset = bool(autoreset)
        self._move_in(_usable(device))
        self.table = self._game.undealt(self._game.keys(seed, torch.arange(size, device=self.device)))
        self._needs_seed = False
        self.reset()
        self._needs_seed = seed is None

    def __len__(self) -> int:
        return len(self.table.ply)

    def __repr__(self) -> str:
        return one_line(self)

    def _repr_html_(self) -> str:
        return diagrams(self)

    def __getstate__(self) -> dict[str, Any]:
        # A game holds the torch module, which cannot be copied.
        return {name: value for name, value in vars(self).items() if name not in ("_game", "_observer")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._move_in(self.table.ply.device)
        if self._needs_seed:  # a compiled step cannot draw it later
            self.table = self.table._replace(key=self._game.keys(None, self._numbers(None)))

    def reset(
        self,
        seed: int | None = None,
        deals: DealLike | Sequence[DealLike] | None = None,
        *,
        rows: TensorLike | None = None,
    ) -> None:
        """Start new episodes.

        Args:
            seed: Start again from the first deal of this seed. By default each table takes its next deal.
            deals: The first deal, as a `Deal` or a dict of reset options for all tables, or a list of `n`.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
        """
        chosen, setup = self._rows(rows), None
        if deals is not None:
            setups = checked_setups(deals, len(self._numbers(chosen)), self.rules)
            setup = FirstDeal(*map(self._game.array, FirstDeal.from_records(setups)))
        if seed is not None:
            self.reseed(seed, rows=chosen)
        self._draw_seed()
        self._store(self._game.reset(self._take(chosen), setup), chosen)

    def reseed(
        self,
        seed: int | np.random.SeedSequence | None,
        table_numbers: TensorLike | None = None,
        *,
        rows: TensorLike | None = None,
    ) -> None:
        """Make the next `reset` start from the first deal of a seed.

        Args:
            seed: The seed, or `None` for a fresh one.
            table_numbers: Give the tables the deals of these table numbers, not their own: one, or int[n].
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
        """
        chosen = self._rows(rows)
        numbers = self._numbers(chosen)
        if table_numbers is not None:
            numbers = self._counts("table_numbers", table_numbers, len(numbers))
        new = self._game.undealt(self._game.keys(seed, numbers))
        self._draw_seed()  # for the other rows
        stream = {name: getattr(new, name) for name in ("key", "deal_number", "rotation_place")}
        self._store(self._take(chosen)._replace(**stream), chosen)

    def skip_to(self, deal_numbers: TensorLike) -> None:
        """Make the next `reset` start from a later deal of the seed.

        Args:
            deal_numbers: The deal, counted from 0: one number, or int[n].
        """
        last = self._counts("deal_numbers", deal_numbers, len(self)) - 1
        self.table.deal_number.copy_(torch.stack(self._game.split(last), -1))
        self.table.rotation_place.copy_(last % len(self._game.rotation))

    def observe(
        self, seat: TensorLike | None = None, *, rows: TensorLike | None = None, recall: str | None = None
    ) -> dict[str, Tensor]:
        """What a seat sees at each table. It never includes a hidden card.

        Args:
            seat: One seat for all tables, or int[n]. The default is each table's seat on play.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
            recall: `"deal"` or `"last_trick"`, for an agent that reads another kind than the rules' own.

        Returns:
            A dict of `observation`, float32[n, 465], and `action_mask`, int8[n, 52].
        """
        table, seats = self._seated(seat, rows)
        return {
            "observation": self._observer.observation(table, seats, recall),
            "action_mask": self._observer.mask(table, seats).to(torch.int8),
        }

    def views(self, seat: TensorLike | None = None, *, rows: TensorLike | None = None) -> Records:
        """What a seat knows of the whole deal, copied to the host as the records that Numba agents read.

        Args:
            seat: One seat for all tables, or int[n]. The default is each table's seat on play.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            A NumPy structured array, TABLE[n].
        """
        return decode_views(self._observer.observation(*self._seated(seat, rows), "deal").cpu().numpy())

    def state(self, *, rows: TensorLike | None = None) -> Tensor:
        """The whole position, hidden cards included, for a centralised critic.

        Args:
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            float32[n, 621]: North's observation of the whole deal, then the other three hands.
        """
        state: Tensor = self._observer.state(self._take(self._rows(rows)))
        return state

    def hands(self, seat: TensorLike | None = None, *, rows: TensorLike | None = None) -> Tensor:
        """The cards that all four seats still hold, for a centralised critic.

        Args:
            seat: One seat for all tables, or int[n]. The default is each table's seat on play.
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            bool[n, 4, 52]: the hands, clockwise from `seat`.
        """
        hands: Tensor = self._observer.hands(*self._seated(seat, rows))
        return hands

    def step(
        self, cards: TensorLike, *, rows: TensorLike | None = None, can_end: bool = True
    ) -> tuple[Tensor, Tensor]:
        """Play one card at each table. If this raises an error, no table has changed.

        Args:
            cards: The card of each seat on play, int[n].
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
            can_end: Pass `False` to skip scoring and shuffling when no deal can end, as in 51 of the 52 steps
                of tables that began together. A table at its last card then ignores it, and waits.

        Returns:
            The rewards of North, East, South and West, float32[n, 4], and whether each episode has ended,
            bool[n].
        """
        chosen = self._rows(rows)
        played = self._cards(cards, len(self if chosen is None else chosen))
        if self.rules.illegal_move == "raise":
            self._raise_on_fault(played, chosen)
        self._draw_seed()
        table, rewards, done = self._game.step(self._take(chosen), played, self.autoreset, can_end)
        self._store(table, chosen)
        return rewards, done

    def play_out(self) -> Tensor:
        """Finish each deal with random legal cards, and start new episodes.

        Returns:
            The tricks of North-South and East-West, int64[n, 2].
        """
        self._draw_seed()
        tricks: Tensor = self._game.play_out(self.table).tricks.long()
        self.reset()
        return tricks

    def at(self, positions: Table) -> Self:
        """Make new tables with the same rules from saved positions. They do not reset by themselves.

        Args:
            positions: The attribute `table` of some `TorchTables`. Its tensors are copied.

        Returns:
            Tables at those positions.
        """
        tables = copy.copy(self)
        tables.table = Table(*(field.to(self.device, copy=True) for field in positions))
        tables.autoreset = tables._needs_seed = False
        return tables

    def ending(self, row: int) -> Self | None:
        """Show how a deal will end, when only its last card is left. This table does not change.

        Args:
            row: The table's number.

        Returns:
            One new table with the deal played out and scored, or `None` if more cards are left.
        """
        if self._read(row).ply != self.rules.deal_length - 1:
            return None
        ended = self.at(self._take(self._tensor([row])))
        one_deal = ArrayGame(torch, dataclasses.replace(self.rules, episode="deal"), self.device)
        ended.table, _, _ = one_deal.step(ended.table, ended.table.order.abs().argmin(1), autoreset=False)
        return ended

    def deal(self, row: int) -> Deal:
        """How a table's current deal began.

        Args:
            row: The table's number.

        Returns:
            The four hands as dealt, the dealer, the trump and the score.
        """
        return deal_of(self._read(row))

    def plays(self, row: int) -> tuple[Card, ...]:
        """The cards played so far in a table's current deal.

        Args:
            row: The table's number.

        Returns:
            The cards in the order played.
        """
        return plays_of(self._read(row))

    @property
    def turn(self) -> Tensor:
        """The seat on play, int64[n]."""
        return self._tensor(self.table.turn)

    @property
    def done(self) -> Tensor:
        """Which tables wait for `reset`, bool[n]."""
        return torch.eq(self.table.ply, self.rules.deal_length)

    @property
    def tricks(self) -> Tensor:
        """Tricks in this deal for North-South and East-West, int64[n, 2]."""
        return self._tensor(self.table.tricks)

    @property
    def score(self) -> Tensor:
        """Points in this game for North-South and East-West, int64[n, 2]."""
        return self._tensor(self.table.score)

    @property
    def games(self) -> Tensor:
        """Games won in this episode by North-South and East-West, int64[n, 2]."""
        return self._tensor(self.table.games)

    @property
    def rubber_value(self) -> Tensor:
        """What a finished rubber is worth to North-South, negative if they lost it, int64[n]."""
        return self._tensor(self.table.rubber_value)

    @property
    def illegal_moves(self) -> Tensor:
        """Illegal cards in this episode, int64[n]."""
        return self._tensor(self.table.illegal_moves)

    def _move_in(self, device: torch.device) -> None:
        self.device = device
        self._game = ArrayGame(torch, self.rules, device)
        self._observer = Observer(self._game)

    def _draw_seed(self) -> None:
        if self._needs_seed:
            if not torch.compiler.is_compiling():
                self.table.key.copy_(self._game.keys(None, self._numbers(None)))
            self._needs_seed = False

    def _numbers(self, rows: Tensor | None) -> Tensor:
        return torch.arange(len(self), device=self.device) if rows is None else rows

    def _take(self, rows: Tensor | None) -> Table:
        return self.table if rows is None else Table(*(field.index_select(0, rows) for field in self.table))

    def _store(self, table: Table, rows: Tensor | None) -> None:
        for buffer, field in zip(self.table, table, strict=True):
            if rows is not None:
                buffer.index_copy_(0, rows, field)
            elif field is not buffer:
                buffer.copy_(field)

    def _read(self, row: int) -> Table:
        row = whole_number("row", row, 0, len(self) - 1)
        return Table(*(field[row].cpu().numpy() for field in self.table))

    def _tensor(self, values: TensorLike) -> Tensor:
        """Integers as int64 on the device."""
        values = values if isinstance(values, Tensor) else torch.from_numpy(np.array(values, np.int64))
        return values.to(self.device, torch.int64)

    def _trusts(self, values: TensorLike, *shapes: tuple[int, ...]) -> bool:
        """Whether to use an argument unread: a tensor of integers, in one of the shapes."""
        return _integers(values) and values.shape in shapes and self.rules.illegal_move != "raise"

    def _rows(self, rows: TensorLike | None) -> Tensor | None:
        if rows is None:
            return None
        trusted = isinstance(rows, Tensor) and self._trusts(rows, (rows.numel(),))
        return self._tensor(rows if trusted else checked_rows(rows, len(self)))

    def _counts(self, name: str, numbers: TensorLike, size: int) -> Tensor:
        trusted = self._trusts(numbers, (), (size,))
        return self._tensor(numbers if trusted else checked_numbers(name, numbers, size)).expand(size)

    def _seated(self, seat: TensorLike | None, rows: TensorLike | None) -> tuple[Table, Tensor]:
        table = self._take(self._rows(rows))
        if seat is None:
            return table, table.turn
        size = len(table.turn)
        seats = seat if self._trusts(seat, (), (size,)) else checked_seats(seat, size)
        return table, self._tensor(seats).to(torch.int8).expand(size)

    def _cards(self, cards: TensorLike, size: int) -> Tensor:
        if not isinstance(cards, Tensor):
            return self._tensor(checked_cards(cards, size))
        if cards.shape != (size,):
            raise InvalidCardError(
                f"expected one card a table, shape ({size},), not shape {tuple(cards.shape)}"
            )
        if size and not _integers(cards):
            raise CardTypeError(f"cards must be integers from 0 to 51, not {cards.dtype}")
        return self._tensor(cards)

    def _raise_on_fault(self, cards: Tensor, rows: Tensor | None) -> None:
        if (refused := self._game.refuses(self._take(rows), cards)).any():
            # As in the engine, a number that is no card comes before an illegal card.
            index = int((refused * (1 + ((cards < 0) | (cards >= NUM_CARDS)))).argmax())
            row = index if rows is None else int(rows[index])
            raise card_error(self._read(row), int(cards[index]), f"table {row}: " if len(self) > 1 else "")


def _usable(device: torch.device | str | int | None) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise InvalidInputError(f"cannot use the device {device!r}: {str(error).splitlines()[0]}") from None


def _integers(values: object) -> TypeGuard[Tensor]:
    """Whether it is a tensor of integers."""
    if not isinstance(values, Tensor):
        return False
    return not (values.is_floating_point() or values.is_complex() or values.dtype == torch.bool)
