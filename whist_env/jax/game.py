"""The array game with JAX's keys and control flow, which the Pgx and JaxMARL environments share."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from whist_env.arrays.chance import Array
from whist_env.arrays.game import ArrayGame, ArrayTable, FirstDeal, record_of
from whist_env.engine.inputs import card_error
from whist_env.engine.record import Table
from whist_env.errors import CardTypeError, InvalidCardError
from whist_env.rules import Rules


class JaxGame(ArrayGame):
    """The game with JAX's control flow where it pays: a rolled loop, and no shuffle that no table needs."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(jnp, rules)

        # Under vmap a plain cond would run both of its branches. This one sees the whole batch.
        @jax.custom_batching.custom_vmap
        def deal_if_any(table: ArrayTable, deals: Array, starts: Array) -> Any:
            return jax.lax.cond(deals.any(), self._deal, lambda same, *_: same, table, deals, starts)

        @deal_if_any.def_vmap
        def on_a_batch(size: int, batched: list[Any], *arguments: Any) -> Any:
            def widen(has_axis: bool, array: Array) -> Array:
                return array if has_axis else jnp.broadcast_to(array, (size, *array.shape))

            tables = deal_if_any(*jax.tree.map(widen, tuple(batched), arguments))
            return tables, jax.tree.map(lambda _: True, tables)

        # Outside jit, each call would otherwise compile its control flow again.
        self._deal_if_any, self._compiled_reset = jax.jit(deal_if_any), jax.jit(self.reset)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules,)  # it holds the module jax.numpy, which cannot be copied

    def start(self, key: Array, setup: FirstDeal | None = None, anywhere: bool = False) -> ArrayTable:
        """A new table, all of whose deals `key` decides.

        With `anywhere`, a JAX key also decides where in a trump rotation the table starts. The int32 keys of
        `keys` always start at its beginning, as the engine does.
        """
        from_seed = key.dtype == jnp.int32
        table = self.undealt(key if from_seed else jax.random.key_data(key)[..., -2:].view(jnp.int32))
        if anywhere and not from_seed and len(self.rotation) > 1:
            place = jax.random.randint(key, (), 0, len(self.rotation), jnp.int32)
            table = table._replace(rotation_place=place - 1)
        return ArrayTable(*self._compiled_reset(table, setup))

    def checked(self, table: ArrayTable, action: Array) -> Array:
        """An action as int32. Under `illegal_move="raise"`, the host looks at it first."""
        card = jnp.asarray(action)
        if not jnp.issubdtype(card.dtype, jnp.integer):
            raise CardTypeError(f"a card is an integer from 0 to 51, not {card.dtype}")
        if card.shape != table.ply.shape:
            raise InvalidCardError(f"expected one card a table, shape {table.ply.shape}, not {card.shape}")
        card = card.astype(jnp.int32)
        if self.rules.illegal_move != "raise":
            return card
        refused = self.refuses(table, card)
        if not isinstance(refused, jax.core.Tracer):
            return _raise_on_fault(table, card, refused)
        return jax.pure_callback(_raise_on_fault, card, table, card, refused, vmap_method="broadcast_all")

    def _deal_on(self, table: ArrayTable, deals: Array, starts: Array) -> ArrayTable:
        return ArrayTable(*self._deal_if_any(table, deals, starts))

    def _for_each_card(self, change: Callable[[Array, Array], Array], value: Array) -> Array:
        return jax.lax.scan(lambda carried, card: (change(card, carried), None), value, self._places)[0]


def records_of(tables: ArrayTable) -> list[Table]:
    """The engine's record for each table of a batch of any shape."""
    fields = [np.asarray(field) for field in tables]
    return [
        record_of(ArrayTable(*(field[index] for field in fields))) for index in np.ndindex(tables.ply.shape)
    ]


def _raise_on_fault(table: ArrayTable, cards: Array, refused: Array) -> Array:
    if np.any(refused):
        row = int(np.argmax(np.asarray(refused)))
        where = f"table {row}: " if cards.ndim else ""
        raise card_error(records_of(table)[row], int(np.ravel(cards)[row]), where)
    return cards
