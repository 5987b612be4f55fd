"""Whist as a PettingZoo Parallel environment."""

import copy
from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from whist_env.engine.record import Floats
from whist_env.envs.aec import WhistEnv
from whist_env.envs.spaces import IDLE_CARD, PLAYERS
from whist_env.errors import InvalidInputError, ResetNeededError

Observations: TypeAlias = dict[str, Any]
Infos: TypeAlias = dict[str, dict[str, Any]]


class WhistParallelEnv(ParallelEnv):  # type: ignore[misc]
    """Whist as a PettingZoo Parallel environment. Make it with `whist_env.parallel_env()`.

    All four seats are asked at every step, but only the card of the seat on play counts. That seat has
    `info["on_play"]` set. The mask of every other seat offers card 0, since learners fail on an empty mask.

    Args:
        flat: Observe only the array, float32[465]. The mask is then in `info["action_mask"]`.
        state: Add all four hands to the observation as `"state"`, float32[208], for a critic.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`.
        render_seat: Draw only what this seat may see. By default all hands are shown.
        **rules: The options of `Rules`.
    """

    metadata: ClassVar[dict[str, Any]] = {**WhistEnv.metadata}
    np_random: np.random.Generator | None = None  # if set, it seeds the next unseeded reset

    def __init__(
        self,
        *,
        flat: bool = False,
        state: bool = False,
        render_mode: str | None = None,
        render_seat: int | str | None = None,
        **rules: Any,
    ) -> None:
        self._aec = WhistEnv(
            flat=flat, state=state, render_mode=render_mode, render_seat=render_seat, **rules
        )
        self.tables = self._aec.tables
        self.render_mode = render_mode
        self.possible_agents = list(PLAYERS)
        self.agents: list[str] = []
        self.observation_spaces = self._aec.observation_spaces
        self.action_spaces = self._aec.action_spaces
        self.state_space = self._aec.state_space

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start an episode.

        Args:
            seed: Start from the first deal of this seed. By default the next deal is taken.
            options: The reset options of `Deal.from_options`, which fix parts of the first deal.

        Returns:
            The observations and the infos, each a dict by agent.
        """
        self._aec.np_random = self.np_random
        self._aec.reset(seed, options)
        self.agents = list(PLAYERS)
        return self._observe()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play the card of the seat on play.

        Args:
            actions: A card from 0 to 51 for each agent. Those of the other seats may be left out.

        Returns:
            The observations, rewards, terminations, truncations and infos, each a dict by agent.
        """
        if not self.agents:
            raise ResetNeededError("no episode is in progress: call reset() before step()")
        aec, player = self._aec, self._aec.agent_selection
        if not isinstance(actions, Mapping) or player not in actions:
            raise InvalidInputError(f"actions must be a dict with a card for {player}, who is on play")
        aec.step(actions[player])
        if aec.terminations[player]:
            self.agents = []
        observations, infos = self._observe()
        return observations, dict(aec.rewards), dict(aec.terminations), dict(aec.truncations), infos

    def state(self) -> Floats:
        """The whole position, hidden cards included, for a centralised critic.

        Returns:
            float32[621]: North's observation of the whole deal, then the other three hands.
        """
        return self._aec.state()

    def render(self) -> Any:
        """Draw the table.

        Returns:
            Text for the mode `"ansi"`, uint8[608, 800, 3] for `"rgb_array"`, and otherwise `None`.
        """
        return self._aec.render()

    def close(self) -> None:
        self._aec.close()

    def _observe(self) -> tuple[Observations, Infos]:
        observations = {player: self._aec.observe(player) for player in PLAYERS}
        infos = copy.copy(self._aec.infos)  # of the same kind, for TorchRL's sake
        for player, info in self._aec.infos.items():
            on_play = bool(self.agents) and player == self._aec.agent_selection
            infos[player] = {key: copy.copy(value) for key, value in info.items()} | {"on_play": on_play}
            if not on_play:
                infos[player]["action_mask"][IDLE_CARD] = 1
                if isinstance(observations[player], dict):
                    observations[player]["action_mask"][IDLE_CARD] = 1
        return observations, infos
