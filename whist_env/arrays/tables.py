"""`Tables` on torch tensors."""

from __future__ import annotations

import dataclasses
from typing import Any, TypeGuard

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from whist_env.arrays.game import ArrayGame, ArrayTable, FirstDeal, record_of
from whist_env.arrays.observe import Observer
from whist_env.cards import NUM_CARDS, Card
from whist_env.engine.base import BaseTables
from whist_env.engine.bits import Key, seed_key
from whist_env.engine.inputs import (
    card_error,
    checked_cards,
    checked_numbers,
    checked_rows,
    checked_seats,
)
from whist_env.engine.observation import decode_views
from whist_env.engine.record import Ints, Records, Table
from whist_env.errors import CardTypeError, InvalidCardError, InvalidInputError


class TorchTables(BaseTables[Tensor]):
    """`Tables` on a torch device. It has the same methods, and the same seed gives the same games.

    Methods take tensors or arrays, and return tensors on `device`. The position lives in fixed buffers,
    `table`, which change in place, so a step can be compiled or captured in a CUDA graph.

    Stepping and observing copy nothing back to the host. So `TorchTables` does not warn about illegal
    actions, treats a number outside 0 to 51 as an illegal card, and checks the values in a tensor argument
    only under `illegal_move="raise"`. A boolean mask as `rows` is copied back, since it decides shapes.
    The reset option `plays` is refused.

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
        self.device = _usable(device)
        self.table: ArrayTable
        super().__init__(n, seed, autoreset=autoreset, **rules)

    def __getstate__(self) -> dict[str, Any]:
        # A game holds the torch module, which cannot be copied.
        return {name: value for name, value in vars(self).items() if name not in ("_game", "_observer")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.device = self.table.ply.device
        self._make_game()
        if self._needs_seed:  # a compiled step cannot draw it later
            self.table = self.table._replace(key=self._game.keys(seed_key(None), self._table_numbers(None)))

    def step(
        self, cards: ArrayLike, *, rows: ArrayLike | None = None, can_end: bool = True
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
        return self._step(self._rows(rows), cards, can_end)

    def _make_game(self) -> None:
        self._game = ArrayGame(torch, self.rules, self.device)
        self._observer = Observer(self._game)

    def _allocate(self, size: int) -> None:
        self._make_game()
        self._adopt(self._game.undealt(torch.zeros(size, 2, dtype=torch.int32, device=self.device)))

    def _adopt(self, positions: ArrayTable) -> None:
        self.table = positions

    def _rows(self, rows: ArrayLike | None) -> Tensor | None:
        if rows is None:
            return None
        trusted = isinstance(rows, Tensor) and self._trusts(rows, (rows.numel(),))
        return self._integers(rows if trusted else checked_rows(rows, len(self)))

    def _positions(self, rows: Ints) -> ArrayTable:
        return self._take(self._integers(rows))

    def _imported(self, positions: Any) -> ArrayTable:
        if not isinstance(positions, ArrayTable):
            raise InvalidInputError("positions must be the attribute `table` of some TorchTables")
        return ArrayTable(*(field.to(self.device, copy=True) for field in positions))

    def _field(self, name: str) -> Any:
        return getattr(self.table, name)

    def _integers(self, values: ArrayLike) -> Tensor:
        """Integers as int64 on the device."""
        values = values if isinstance(values, Tensor) else torch.from_numpy(np.array(values, np.int64))
        return values.to(self.device, torch.int64)

    def _record(self, row: int) -> Table:
        return record_of(ArrayTable(*(field[row].cpu().numpy() for field in self.table)))

    def _numbers(self, name: str, numbers: ArrayLike, size: int) -> Tensor:
        trusted = self._trusts(numbers, (), (size,))
        return self._integers(numbers if trusted else checked_numbers(name, numbers, size)).expand(size)

    def _draw_seed(self) -> None:
        if self._needs_seed and torch.compiler.is_compiling():
            self._needs_seed = False
        super()._draw_seed()

    def _write_keys(self, rows: Tensor | None, key: Key, table_numbers: Tensor | None) -> None:
        keys = self._game.keys(key, self._table_numbers(rows) if table_numbers is None else table_numbers)
        self._store(self._take(rows)._replace(key=keys), rows)

    def _skip_to(self, rows: Tensor | None, deal_numbers: Tensor) -> None:
        last = deal_numbers - 1
        halves = torch.stack(self._game.split(last), -1)
        place = (last % len(self._game.rotation)).to(torch.int32)
        self._store(self._take(rows)._replace(deal_number=halves, rotation_place=place), rows)

    def _reset(self, rows: Tensor | None, seed: int | None, setups: Records | None) -> None:
        setup = None if setups is None else FirstDeal(*map(self._game.array, FirstDeal.from_records(setups)))
        if seed is not None:
            self.reseed(seed, rows=rows)
        self._store(self._game.reset(self._take(rows), setup), rows)

    def _observe(self, rows: Tensor | None, seat: ArrayLike | None, recall: str | None) -> dict[str, Tensor]:
        table, seats = self._seated(rows, seat)
        return {
            "observation": self._observer.observation(table, seats, recall),
            "action_mask": self._observer.mask(table, seats).to(torch.int8),
        }

    def _views(self, rows: Tensor | None, seat: ArrayLike | None) -> Records:
        return decode_views(self._observer.observation(*self._seated(rows, seat), "deal"))

    def _state(self, rows: Tensor | None) -> Any:
        return self._observer.state(self._take(rows))

    def _hands(self, rows: Tensor | None, seat: ArrayLike | None) -> Any:
        return self._observer.hands(*self._seated(rows, seat))

    def _step(self, rows: Tensor | None, cards: ArrayLike, can_end: bool = True) -> tuple[Tensor, Tensor]:
        played = self._cards(cards, self._count(rows))
        if self.rules.illegal_move == "raise":
            self._raise_on_fault(played, rows)
        self._draw_seed()
        table, rewards, done = self._game.step(self._take(rows), played, self.autoreset, can_end)
        self._store(table, rows)
        return rewards, done

    def _play_out(self) -> Tensor:
        tricks = self._integers(self._game.play_out(self.table).tricks)
        self.reset()
        return tricks

    def _end_deal(self, last_card: Card) -> None:
        one_deal = ArrayGame(torch, dataclasses.replace(self.rules, episode="deal"), self.device)
        self.table, _, _ = one_deal.step(self.table, self._integers([last_card]), autoreset=False)

    def _table_numbers(self, rows: Tensor | None) -> Tensor:
        return torch.arange(len(self), device=self.device) if rows is None else rows

    def _take(self, rows: Tensor | None) -> ArrayTable:
        return (
            self.table if rows is None else ArrayTable(*(field.index_select(0, rows) for field in self.table))
        )

    def _store(self, table: ArrayTable, rows: Tensor | None) -> None:
        for buffer, field in zip(self.table, table, strict=True):
            if rows is not None:
                buffer.index_copy_(0, rows, field)
            elif field is not buffer:
                buffer.copy_(field)

    def _trusts(self, values: ArrayLike, *shapes: tuple[int, ...]) -> bool:
        """Whether to use an argument unread: a tensor of integers, in one of the shapes."""
        return _is_integer_tensor(values) and values.shape in shapes and self.rules.illegal_move != "raise"

    def _seated(self, rows: Tensor | None, seat: ArrayLike | None) -> tuple[ArrayTable, Tensor]:
        table = self._take(rows)
        if seat is None:
            return table, table.turn
        size = len(table.turn)
        seats = seat if self._trusts(seat, (), (size,)) else checked_seats(seat, size)
        return table, self._integers(seats).to(torch.int8).expand(size)

    def _cards(self, cards: ArrayLike, size: int) -> Tensor:
        if not isinstance(cards, Tensor):
            return self._integers(checked_cards(cards, size))
        if cards.shape != (size,):
            raise InvalidCardError(
                f"expected one card a table, shape ({size},), not shape {tuple(cards.shape)}"
            )
        if size and not _is_integer_tensor(cards):
            raise CardTypeError(f"cards must be integers from 0 to 51, not {cards.dtype}")
        return self._integers(cards)

    def _raise_on_fault(self, cards: Tensor, rows: Tensor | None) -> None:
        refused = self._game.refuses(self._take(rows), cards)
        if refused.any():
            # As in the engine, a number that is no card comes before an illegal card.
            no_card = refused & ((cards < 0) | (cards >= NUM_CARDS))
            index = int((no_card if no_card.any() else refused).nonzero()[0])
            row = index if rows is None else int(rows[index])
            raise card_error(self._record(row), int(cards[index]), self._where(row))


def _usable(device: torch.device | str | int | None) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise InvalidInputError(f"cannot use the device {device!r}: {str(error).splitlines()[0]}") from None


def _is_integer_tensor(values: object) -> TypeGuard[Tensor]:
    if not isinstance(values, Tensor):
        return False
    return not (values.is_floating_point() or values.is_complex() or values.dtype == torch.bool)
