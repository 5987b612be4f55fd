"""Whist as a Pgx environment, for `jit`, `vmap` and `scan`."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import jax
import jax.numpy as jnp
import pgx

from whist_env._support.checks import whole_number
from whist_env._support.files import user_path, write_whole
from whist_env.arrays.chance import Array
from whist_env.arrays.game import ArrayTable, FirstDeal
from whist_env.arrays.observe import Observer
from whist_env.engine.bits import seed_key
from whist_env.engine.inputs import DealLike, checked_setups
from whist_env.engine.record import Table
from whist_env.errors import InvalidDealError
from whist_env.jax.game import JaxGame, records_of
from whist_env.render.scene import table_text
from whist_env.rules import Rules

ID = "whist"


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State(pgx.State):  # type: ignore[misc]
    """The state of one table, or of a batch of tables under `vmap`.

    Attributes:
        current_player: The seat on play, int32: 0 to 3 are North, East, South and West.
        observation: What that seat sees, float32[465].
        legal_action_mask: Its legal cards, bool[52]. As in Pgx, all are true at a finished table.
        rewards: Each seat's reward for the last step, float32[4].
        terminated: Whether the last step ended the episode, bool.
        truncated: Always false.
    """

    _table: ArrayTable

    @property
    def env_id(self) -> str:
        return ID

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """List the four hands and the current trick, of one table or of each in a batch.

        Args:
            color_theme: `"dark"` for white text on black.
            scale: A factor for the picture's size.

        Returns:
            An SVG document.
        """
        return _picture(records_of(self._table), dark=color_theme == "dark", scale=scale or 1)

    def save_svg(self, filename: str | os.PathLike[str], **style: Any) -> None:
        """Write the picture of `to_svg` to a file.

        Args:
            filename: The file to create or replace.
            **style: The keywords of `to_svg`.
        """
        write_whole(user_path(filename), self.to_svg(**style).encode())


class Whist(pgx.Env):  # type: ignore[misc]
    """One Whist table as a `pgx.Env`. Shapes are given for one table, and `jax.vmap` makes a batch.

    Unlike in Pgx's own games, an illegal card does not end the episode. The rule `illegal_move` decides.

    Args:
        autoreset: Whether a finished table starts a new episode by itself. The step that ends an episode then
            keeps its `rewards` and `terminated`, and shows the next deal.
        **rules: The options of `Rules`, such as `episode="game"` or `recall="last_trick"`.
    """

    id, num_players = ID, 4

    def __init__(self, *, autoreset: bool = False, **rules: Any) -> None:
        self.rules, self.autoreset = Rules.from_options(**rules), bool(autoreset)
        self._game = JaxGame(self.rules)
        self._observer = Observer(self._game)

    @property
    def version(self) -> str:
        return f"v{self.rules.version}"

    def keys(self, seed: int, n: int) -> Array:
        """Make keys from which `init` deals the same games as `Tables(n, seed)`.

        Args:
            seed: The seed of the deals.
            n: The number of tables.

        Returns:
            A key for each table, uint32[n, 2]. Under a trump rotation they are int32, which tells `init` to
            start at the first trump.
        """
        keys = self._game.keys(seed_key(seed), jnp.arange(whole_number("the number of tables", n, 1)))
        return keys if len(self._game.rotation) > 1 else keys.view(jnp.uint32)

    def setups(self, deals: Sequence[DealLike]) -> FirstDeal:
        """Turn given deals into arrays, for `jax.vmap(env.init)(keys, setups)`.

        Args:
            deals: A list of `Deal`s, or of dicts of reset options.

        Returns:
            A pytree of arrays, with a row for each deal.
        """
        if isinstance(deals, Mapping) or not isinstance(deals, Sequence):
            raise InvalidDealError("setups takes a list of deals. Pass a single deal to init as it is")
        setups = checked_setups(deals, len(deals), self.rules)
        return FirstDeal(*map(jnp.asarray, FirstDeal.from_records(setups)))

    def init(self, key: Array, deal: DealLike | FirstDeal | None = None) -> State:
        """Start an episode.

        Args:
            key: A JAX key, or one row of `keys`. It decides this deal and all later ones. Without
                `autoreset`, a JAX key also picks where a trump rotation starts.
            deal: What is fixed about the first deal: a `Deal`, a dict of reset options or a row of `setups`.
                The option `plays` is refused.

        Returns:
            The state at the first lead.
        """
        if deal is not None and not isinstance(deal, FirstDeal):
            deal = FirstDeal(*(field[0] for field in self.setups([deal])))
        # Pgx's auto_reset gives `init` a new key and nothing else, so only the key can move a rotation on.
        table = self._game.start(key, deal, anywhere=not self.autoreset)
        zero = jnp.zeros_like(table.voids)
        return self._show(table, jnp.zeros((*zero.shape, 4), jnp.float32), zero.astype(bool), zero)

    def step(self, state: State, action: Array, key: Array | None = None) -> State:
        """Play a card for the seat on play. A finished table ignores it.

        Args:
            state: The current state.
            action: The card, an integer from 0 to 51.
            key: Not used, since the key of `init` decides every deal.

        Returns:
            The next state.
        """
        table, card = state._table, self._game.checked(state._table, action)
        count = state._step_count + (table.ply < self.rules.deal_length).astype(jnp.int32)
        table, rewards, done = self._game.step(table, card, self.autoreset)
        return self._show(table, rewards, done, jnp.where(done, 0, count) if self.autoreset else count)

    def observe(self, state: State, player_id: Array | None = None, recall: str | None = None) -> Array:
        """Observe the table from any seat, with either kind of recall.

        Args:
            state: The current state.
            player_id: The seat, from 0 to 3. The default is the seat on play.
            recall: `"deal"` or `"last_trick"`. The default is that of the rules.

        Returns:
            The observation, float32[465].
        """
        seat = state._table.turn if player_id is None else self._game.array(player_id)
        return self._observer.observation(state._table, seat, recall)

    def state(self, state: State) -> Array:
        """Show the whole position, hidden cards included, for a critic.

        Args:
            state: The current state.

        Returns:
            North's observation and the other three hands, float32[621], as in `Tables.state`.
        """
        return self._observer.state(state._table)

    def hands(self, state: State) -> Array:
        """Show all four hands, for a critic.

        Args:
            state: The current state.

        Returns:
            The cards still held, bool[4, 52], clockwise from the seat on play.
        """
        return self._observer.hands(state._table, state._table.turn)

    def info(self, state: State) -> dict[str, Array]:
        """Report the totals of the episode so far.

        Args:
            state: The current state.

        Returns:
            `tricks`, `score` and `games`, each int32[2] for North-South and East-West, and `rubber_value` and
            `illegal_moves`, each int32.
        """
        names = ("tricks", "score", "games", "rubber_value", "illegal_moves")
        return {name: getattr(state._table, name).astype(jnp.int32) for name in names}

    # Pgx requires these. Its own public methods, which call them, add a penalty that is not Whist's.
    _init, _step, _observe = init, step, observe

    def _show(self, table: ArrayTable, rewards: Array, done: Array, step_count: Array) -> State:
        is_over = (table.ply == self.rules.deal_length)[..., None]
        fields = {
            "current_player": table.turn.astype(jnp.int32),
            "observation": self._observer.observation(table, table.turn),
            "rewards": rewards,
            "terminated": done,
            "truncated": jnp.zeros_like(done),
            "legal_action_mask": self._game.legal_cards(table) | is_over,
        }
        return State(**fields, _step_count=step_count, _table=table)


def _picture(tables: list[Table], dark: bool, scale: float) -> str:
    """Records as SVG text: the lines of the render mode `ansi`."""
    lines = "\n\n".join(map(table_text, tables)).splitlines()
    paper, ink = ("black", "white") if dark else ("white", "black")
    width, height = 520, 20 * len(lines) + 10
    text = "".join(f'<text x="10" y="{20 * row}">{escape(line)}</text>' for row, line in enumerate(lines, 1))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{scale * width}" height="{scale * height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="14" fill="{ink}" '
        'xml:space="preserve">'
        f'<rect width="100%" height="100%" fill="{paper}"/>{text}</svg>'
    )
