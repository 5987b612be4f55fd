"""Whist as a Pgx environment, for `jit`, `vmap` and `scan`. It needs the `jax` extra."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from whist_env._support.checks import whole_number
from whist_env._support.extras import require
from whist_env._support.files import user_path, write_whole
from whist_env.arrays.chance import Array
from whist_env.arrays.game import ArrayGame, FirstDeal, Table
from whist_env.arrays.host import card_error, picture
from whist_env.arrays.observe import Observer
from whist_env.engine.inputs import DealLike, checked_setups
from whist_env.errors import CardTypeError, InvalidCardError, InvalidDealError
from whist_env.rules import Rules

if TYPE_CHECKING:
    import jax
    import pgx
else:
    jax, pgx = require("jax", "jax"), require("pgx", "jax")
jnp = jax.numpy

ID = "whist"

# Pgx has no registry, and `pgx.api_test` refuses any id that is not on its list of Pgx's own games.
pgx.api_test.__globals__["EnvId"] = Literal[pgx.EnvId, ID]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State(pgx.State):  # type: ignore[misc]
    """Pgx's fields, in which players 0 to 3 are North, East, South and West, and the position behind them."""

    _table: Table

    @property
    def env_id(self) -> str:
        return ID

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """The open hands and the trick, of one table or of each in a batch."""
        return picture(_each(self._table), dark=color_theme == "dark", scale=scale or 1)

    def save_svg(self, filename: str | os.PathLike[str], **style: Any) -> None:
        """Write `to_svg(**style)` to a file."""
        write_whole(user_path(filename), self.to_svg(**style).encode())


class Whist(pgx.Env):  # type: ignore[misc]
    """One table under the rule options. Shapes are for one table: `jax.vmap` makes a batch.

    Unlike in Pgx's own games, an illegal card does not end the episode: `illegal_move` decides. With
    `autoreset`, the step that ends an episode keeps its `rewards` and `terminated`, and shows the next deal.
    """

    id, num_players = ID, 4

    def __init__(self, *, autoreset: bool = False, **rules: Any) -> None:
        self.rules, self.autoreset = Rules.from_options(**rules), bool(autoreset)
        self._game = _JaxGame(self.rules)
        self._observer = Observer(self._game)

    def __reduce__(self) -> tuple[Any, ...]:
        # A game holds the module jax.numpy, which cannot be copied.
        return partial(type(self), autoreset=self.autoreset, **dataclasses.asdict(self.rules)), ()

    @property
    def version(self) -> str:
        return f"v{self.rules.version}"

    def keys(self, seed: int, n: int) -> Array:
        """The keys, uint32[n, 2], from which `init` deals what the tables of `Tables(n, seed)` do."""
        rows = jnp.arange(whole_number("the number of tables", n, 1))
        return self._game.keys(seed, rows).view(jnp.uint32)

    def setups(self, deals: Sequence[DealLike]) -> FirstDeal:
        """A list of `Deal`s or dicts of reset options, as arrays that `vmap` can map `init` over."""
        if isinstance(deals, Mapping) or not isinstance(deals, Sequence):
            raise InvalidDealError("setups takes a list of deals. Pass a single deal to init as it is")
        setups = checked_setups(deals, len(deals), self.rules)
        return FirstDeal(*map(jnp.asarray, FirstDeal.from_records(setups)))

    def init(self, key: Array, deal: DealLike | FirstDeal | None = None) -> State:
        """Start an episode. The key decides this deal and all later ones.

        `deal` fixes any part of the first: a `Deal`, a dict of reset options, or one row of `setups`.
        """
        if deal is not None and not isinstance(deal, FirstDeal):
            deal = FirstDeal(*(field[0] for field in self.setups([deal])))
        halves = jax.random.key_data(key)[..., -2:].view(jnp.int32)
        table = self._game.reset(self._game.undealt(halves), deal)
        zero = jnp.zeros_like(table.voids)
        return self._show(table, jnp.zeros((*zero.shape, 4), jnp.float32), zero.astype(bool), zero)

    def step(self, state: State, action: Array, key: Array | None = None) -> State:
        """Play a card, an integer from 0 to 51. A finished table ignores it, and `key` is never used."""
        card, table = jnp.asarray(action), state._table
        if not jnp.issubdtype(card.dtype, jnp.integer):
            raise CardTypeError(f"a card is an integer from 0 to 51, not {card.dtype}")
        if card.shape != table.ply.shape:
            raise InvalidCardError(f"expected one card a table, shape {table.ply.shape}, not {card.shape}")
        card = card.astype(jnp.int32)
        if self.rules.illegal_move == "raise":
            card = self._checked(table, card)
        count = state._step_count + (table.ply < self.rules.deal_length)
        table, rewards, done = self._game.step(table, card, self.autoreset)
        return self._show(table, rewards, done, count * ~done if self.autoreset else count)

    def state(self, state: State) -> Array:
        """The whole position with hidden cards, for critics: float32[621], as `Tables.state` gives it."""
        return self._observer.state(state._table)

    def hands(self, state: State) -> Array:
        """The cards still held, for critics: bool[4, 52], clockwise from the seat on play."""
        return self._observer.hands(state._table, state._table.turn)

    def info(self, state: State) -> dict[str, Array]:
        """`tricks`, `score` and `games`, int32[2], and `rubber_value` and `illegal_moves`, int32."""
        names = ("tricks", "score", "games", "rubber_value", "illegal_moves")
        return {name: getattr(state._table, name).astype(jnp.int32) for name in names}

    # Pgx's own `init` and `step` call these, and add a penalty that is not Whist's.
    _init, _step = init, step

    def _observe(self, state: State, player_id: Array) -> Array:
        return self._observer.observation(state._table, self._game.array(player_id))

    def _show(self, table: Table, rewards: Array, done: Array, step_count: Array) -> State:
        fields = {
            "current_player": table.turn.astype(jnp.int32),
            "observation": self._observer.observation(table, table.turn),
            "rewards": rewards,
            "terminated": done,
            "truncated": jnp.zeros_like(done),
            # In Pgx a finished table allows every action, so that a softmax over them stays finite.
            "legal_action_mask": self._game.legal_cards(table)
            | (table.ply == self.rules.deal_length)[..., None],
        }
        return State(**fields, _step_count=step_count, _table=table)

    def _checked(self, table: Table, card: Array) -> Array:
        """The card, after the host has looked at it. Compiled code wraps the error in one of JAX's."""
        refused = self._game.refuses(table, card)
        if not isinstance(refused, jax.core.Tracer):
            return _raise_on_fault(table, card, refused)
        return jax.pure_callback(_raise_on_fault, card, table, card, refused, vmap_method="broadcast_all")


class _JaxGame(ArrayGame):
    """The game with JAX's control flow where it pays: a rolled loop, and no shuffle that no table needs."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(jnp, rules)

        # Under vmap a plain cond would run both of its branches. This one sees the whole batch.
        @jax.custom_batching.custom_vmap
        def deal_if_any(table: Table, deals: Array, starts: Array) -> Any:
            return jax.lax.cond(deals.any(), self._deal, lambda same, *_: same, table, deals, starts)

        @deal_if_any.def_vmap
        def on_a_batch(size: int, batched: list[Any], *arguments: Any) -> Any:
            def widen(has_axis: bool, array: Array) -> Array:
                return array if has_axis else jnp.broadcast_to(array, (size, *array.shape))

            tables = deal_if_any(*jax.tree.map(widen, tuple(batched), arguments))
            return tables, jax.tree.map(lambda _: True, tables)

        # Outside jit, each call would otherwise compile its control flow again.
        self._deal_if_any, self._compiled_reset = jax.jit(deal_if_any), jax.jit(super().reset)

    def reset(self, table: Table, setup: FirstDeal | None = None) -> Table:
        return Table(*self._compiled_reset(table, setup))

    def _deal_on(self, table: Table, deals: Array, starts: Array) -> Table:
        return Table(*self._deal_if_any(table, deals, starts))

    def _for_each_card(self, change: Callable[[Array, Array], Array], value: Array) -> Array:
        return jax.lax.scan(lambda carried, card: (change(card, carried), None), value, self._places)[0]


def _raise_on_fault(table: Table, cards: Array, refused: Array) -> Array:
    if np.any(refused):
        row = int(np.argmax(np.asarray(refused)))
        raise card_error(_each(table)[row], int(np.ravel(cards)[row]), f"table {row}: " if cards.ndim else "")
    return cards


def _each(tables: Table) -> list[Table]:
    """Each table of a batch of any shape, as NumPy arrays."""
    fields = [np.asarray(field) for field in tables]
    return [Table(*(field[index] for field in fields)) for index in np.ndindex(tables.ply.shape)]
