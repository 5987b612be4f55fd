"""Whist as a JaxMARL environment. It needs the extra `jaxmarl`, and `docs/jax.md` is the manual."""

# ruff: noqa: E402 (a missing extra is reported first)
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from whist_env._support.extras import require

require("jaxmarl", "jaxmarl")

import jax
import jax.numpy as jnp
from flax import struct
from jaxmarl import environments
from jaxmarl.environments import spaces

from whist_env._support.checks import whole_number
from whist_env.arrays.chance import Array
from whist_env.arrays.game import ArrayTable
from whist_env.arrays.observe import Observer
from whist_env.cards import NUM_CARDS, card_name
from whist_env.engine.base import deal_of, plays_of
from whist_env.engine.observation import OBSERVATION_SIZE, STATE_SIZE
from whist_env.jax import load_policy
from whist_env.jax.game import JaxGame, records_of
from whist_env.rules import Rules

NO_OP = NUM_CARDS  # the only action of an agent that is not on play

ByAgent: TypeAlias = dict[str, Array]


@struct.dataclass
class State(environments.State):  # type: ignore[misc]
    """The state of one table.

    Attributes:
        done: Whether the episode is over, bool.
        step: The steps taken in this episode, int32.
        current_agent: The index in `env.agents` of the agent on play, int32.
        table: The position, hidden cards included.
    """

    current_agent: Array
    table: ArrayTable


class _Length(tuple[int]):
    """A vector's shape that also serves as an integer, since JaxMARL's Hanabi scripts use it as one."""

    def __index__(self) -> int:
        return self[0]


class Whist(environments.MultiAgentEnv):  # type: ignore[misc]
    """One Whist table as a JaxMARL `MultiAgentEnv`, with the turn-taking conventions of JaxMARL's Hanabi.

    Every agent gives an action at every step, and only that of the agent on play counts. Actions 0 to 51 are
    the cards. Action 52 is the no-op, which is the only available action of the others.

    Args:
        opponents: Who plays East and West. With `None`, the agents are North, East, South and West, and a
            deal takes 52 steps. Otherwise the two agents are North and South, who share every reward, and a
            deal takes 26 steps. Give any name that `whist_env.jax.load_policy` takes, or a pure function from
            `(observation, mask)` to logits. The opponents play the legal card with the largest logit.
        pad_to: The length of an observation, which is padded with zeros after its 465 values. JaxMARL's MAPPO
            scripts need 658, because they have Hanabi's length written into them.
        **rules: The options of `Rules`, such as `episode="game"` or `recall="last_trick"`.
    """

    num_moves = num_actions = NUM_CARDS + 1
    # JaxMARL's Q-learning scripts read the legal moves and one shared reward only if the name has "hanabi".
    name = "WhistWithHanabiTurns"

    def __init__(
        self,
        opponents: str | os.PathLike[str] | Callable[[Array, Array], Array] | None = None,
        *,
        pad_to: int = OBSERVATION_SIZE,
        **rules: Any,
    ) -> None:
        super().__init__(num_agents=4 if opponents is None else 2)
        self.rules = Rules.from_options(**rules)
        if opponents is not None and not callable(opponents):
            opponents = load_policy(opponents, check_recall=False)  # it is always shown its own recall
        self.opponents = opponents
        self._game = JaxGame(self.rules)
        self._observer = Observer(self._game)
        self._seats = range(0, 4, 4 // self.num_agents)
        self.obs_size = whole_number("pad_to", pad_to, OBSERVATION_SIZE)
        self.action_set = jnp.arange(self.num_moves)
        self.action_encoding = {card: card_name(card) for card in range(NUM_CARDS)} | {NO_OP: "N"}
        observations = spaces.Box(0.0, 1.0, _Length([self.obs_size]))
        observations.n = self.obs_size  # where the MAPPO scripts look for the size
        self.observation_spaces = dict.fromkeys(self.agents, observations)
        self.action_spaces = dict.fromkeys(self.agents, spaces.Discrete(self.num_moves))

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        """The agents of each partnership."""
        if self.opponents is None:
            return {"north_south": self.agents[::2], "east_west": self.agents[1::2]}
        return {"north_south": self.agents}

    @partial(jax.jit, static_argnums=0)
    def reset(self, key: Array) -> tuple[ByAgent, State]:
        """Start an episode. If an opponent has the first lead, it is played at once.

        Args:
            key: A JAX key. It decides this deal and all later ones.

        Returns:
            The observations, as from `get_obs`, and the state.
        """
        table = self._game.start(key)
        not_done = jnp.zeros((), bool)
        table, _, _ = self._opponents_play(table, jnp.zeros(4, jnp.float32), not_done, autoreset=False)
        state = self._state(table, not_done, jnp.zeros((), jnp.int32))
        return self.get_obs(state), state

    @partial(jax.jit, static_argnums=0)
    def step(
        self, key: Array, state: State, actions: Mapping[str, Array], reset_state: State | None = None
    ) -> tuple[ByAgent, State, ByAgent, ByAgent, ByAgent]:
        """Play the card of the agent on play, and any replies of the opponents. A finished episode restarts.

        Args:
            key: Not used, since the key of `reset` decides every deal.
            state: The current state.
            actions: An integer for each agent.
            reset_state: The state to restart from, in place of the table's next deal.

        Returns:
            The observations, the next state, the rewards, the done flags and the info. Rewards and done flags
            have an entry for each agent, and `"__all__"`, which for rewards is their mean. The info has
            `"illegal_move"`, bool[num_agents], which marks an agent that has just given an illegal action.
        """
        if reset_state is not None:
            return super().step(key, state, actions, reset_state)  # type: ignore[no-any-return]
        # JaxMARL's own restart would shuffle at every step, and take a trump rotation back to its start.
        return self._advance(state, actions, autoreset=True)

    @partial(jax.jit, static_argnums=0)
    def step_env(
        self, key: Array, state: State, actions: Mapping[str, Array]
    ) -> tuple[ByAgent, State, ByAgent, ByAgent, ByAgent]:
        """Step without a restart. A finished table ignores the actions.

        Args:
            key: Not used.
            state: The current state.
            actions: An integer for each agent.

        Returns:
            The same five values as `step`.
        """
        return self._advance(state, actions, autoreset=False)

    @partial(jax.jit, static_argnums=0)
    def get_obs(self, state: State) -> ByAgent:
        """Observe the table.

        Args:
            state: The current state.

        Returns:
            Each agent's observation, float32[pad_to], and `"world_state"`, float32[num_agents, 621], which is
            for critics only. A row of it is an agent's observation with the whole deal recalled, and then the
            other three hands, clockwise.
        """
        table, seats = state.table, self._game.array(self._seats)

        def world_state(seat: Array) -> Array:
            others = self._observer.hands(table, seat)[1:].ravel().astype(jnp.float32)
            return jnp.concatenate([self._observer.observation(table, seat, "deal"), others])

        seen = jax.vmap(partial(self._observer.observation, table))(seats)
        seen = jnp.pad(seen, [(0, 0), (0, self.obs_size - OBSERVATION_SIZE)])
        return dict(zip(self.agents, seen, strict=True), world_state=jax.vmap(world_state)(seats))

    def world_state_size(self) -> int:
        """Give the size of a central critic's input.

        Returns:
            The length of one agent's row of `"world_state"`, 621.
        """
        return STATE_SIZE

    @partial(jax.jit, static_argnums=0)
    def get_avail_actions(self, state: State) -> ByAgent:
        """List the legal actions. `get_legal_moves` is Hanabi's name for this method.

        Args:
            state: The current state.

        Returns:
            For each agent, bool[53]: its legal cards if it is on play, and otherwise only the no-op.
        """
        masks = (self._observer.mask(state.table, self._game.array(seat)) for seat in self._seats)
        return {agent: jnp.append(mask, ~mask.any()) for agent, mask in zip(self.agents, masks, strict=True)}

    get_legal_moves = get_avail_actions

    def terminal(self, state: State) -> Array:
        """Tell whether the episode is over. After `step` it never is, because `step` restarts it.

        Args:
            state: The current state.

        Returns:
            `state.done`.
        """
        return state.done

    def render(self, state: State) -> None:
        """Print the deal, with all four hands, and the cards played so far.

        Args:
            state: The state of one table, or of a batch.
        """
        for table in records_of(state.table):
            print(*(f"{name}: {value}" for name, value in deal_of(table).options().items()), sep="\n")
            print("Played:", *map(card_name, plays_of(table)))

    def _advance(
        self, state: State, actions: Mapping[str, Array], autoreset: bool
    ) -> tuple[ByAgent, State, ByAgent, ByAgent, ByAgent]:
        game, table = self._game, state.table
        given = jnp.stack([jnp.asarray(actions[agent]).reshape(()) for agent in self.agents])
        card = game.checked(table, given[state.current_agent])
        illegal = game.refuses(table, card) & (game.array(self._seats) == table.turn)
        table, rewards, done = self._opponents_play(*game.step(table, card, autoreset), autoreset)
        if autoreset:
            state = self._state(table, jnp.zeros_like(done), jnp.where(done, 0, state.step + 1))
        else:
            state = self._state(table, done, state.step + 1)
        rewards = rewards[:: self._seats.step]
        return (
            self.get_obs(state),
            state,
            dict(zip(self.agents, rewards, strict=True), __all__=rewards.mean()),
            dict.fromkeys([*self.agents, "__all__"], done),
            {"illegal_move": illegal},
        )

    def _opponents_play(
        self, table: ArrayTable, rewards: Array, done: Array, autoreset: bool
    ) -> tuple[ArrayTable, Array, Array]:
        """Play on until an agent is on play, adding to the `rewards` and `done` of the agent's own card."""
        if (policy := self.opponents) is None:
            return table, rewards, done

        def is_their_turn(so_far: tuple[ArrayTable, Array, Array]) -> Array:
            return (so_far[0].turn % 2 == 1) & (so_far[0].ply < self.rules.deal_length)

        def play(so_far: tuple[ArrayTable, Array, Array]) -> tuple[ArrayTable, Array, Array]:
            table, rewards, done = so_far
            seen = self._observer.observation(table, table.turn, getattr(policy, "recall", "deal"))
            legal = self._game.legal_cards(table)
            card = jnp.where(legal, policy(seen, legal), -jnp.inf).argmax()
            table, paid, ended = self._game.step(table, card, autoreset)
            return table, rewards + paid, done | ended

        return jax.lax.while_loop(is_their_turn, play, (table, rewards, done))

    def _state(self, table: ArrayTable, done: Array, step: Array) -> State:
        agent = table.turn.astype(jnp.int32) // self._seats.step
        return State(done=done, step=step, current_agent=agent, table=table)
