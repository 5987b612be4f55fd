"""Whist as a Gymnasium environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from whist_env._support.checks import whole_number
from whist_env.cards import as_card
from whist_env.deals import Deal
from whist_env.engine.record import Flags
from whist_env.envs.learner import DEFAULT_AGENT, LearnerTables, NoEpisodeError, Pool, each_table
from whist_env.envs.spaces import Seeder, learner_action_space, users_generator
from whist_env.render.renderer import RENDER_FPS, RENDER_MODES


class LearnerEnv:
    """What `SingleSeatEnv`, `WhistVectorEnv` and `WhistVecEnv` share. Each gives it its library's form."""

    def _open_tables(self, n: int, options: Mapping[str, Any]) -> tuple[Any, Any]:
        """Set up `n` tables, and return the observation space and the action space of one."""
        self._core = LearnerTables(n, **options)
        self._seeder = Seeder()
        self.tables = self._core.tables
        self.render_mode = self._core.renderer.mode
        return self._core.observation_space, learner_action_space(self.tables.rules, options)

    def action_masks(self) -> Flags:
        """The learner's legal cards, as `MaskablePPO` asks for them.

        Returns:
            bool[n, 52]. A finished table offers card 0.
        """
        return self._core.action_masks()

    def set_agents(self, partner: Pool | None = None, opponents: Pool | None = None) -> None:
        """Change the partner, the opponents or both, from the next card on.

        Args:
            partner: An agent, its name or a list of them. `None` keeps the current partner.
            opponents: The same, for the other side.
        """
        self._core.set_agents(partner, opponents)


class SingleSeatEnv(LearnerEnv, gymnasium.Env[Any, Any]):
    """Whist for one learner, as a Gymnasium environment. Fixed agents play the other seats.

    Make it with `gymnasium.make("whist_env:Whist-v0")`. A step plays the learner's card and then the other
    seats' cards, until the learner is on play again.

    Args:
        seat: `"N"`, `"E"`, `"S"` or `"W"` (or 0 to 3), `"random"` for a new draw each episode, or `"NS"` or
            `"EW"` to play both seats of a partnership, each from its own observation.
        partner: An agent or its name, or a list from which each episode draws one.
        opponents: The same, for the other side. One agent plays both seats.
        flat: Observe only the array, float32[465]. The mask is then in `info` and `action_masks()`.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`.
        **options: `state` and `render_seat`, as in `WhistEnv`, and the options of `Rules`.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        *,
        seat: int | str = "N",
        partner: Pool = DEFAULT_AGENT,
        opponents: Pool = DEFAULT_AGENT,
        flat: bool = False,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        options.update(seat=seat, partner=partner, opponents=opponents, flat=flat, render_mode=render_mode)
        self.observation_space, self.action_space = self._open_tables(1, options)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and let the other seats play until the learner's first turn.

        Args:
            seed: Fixes the deals, the seat and the other agents' random choices.
            options: The reset options of `Deal.from_options`, which fix parts of the first deal.

        Returns:
            The learner's observation and info.
        """
        seed = None if seed is None else whole_number("seed", seed, 0)
        deal = None if options is None else Deal.from_options(options, self.tables.rules.ranks)
        self._core.reset(self._seeder.seed(seed, users_generator(self)), deal)
        super().reset(seed=seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play a card, and let the other seats play until the learner's next turn.

        Args:
            action: A card from 0 to 51.

        Returns:
            The observation, everything that the learner's side won or lost during the step, whether the
            episode is over, `False` for truncation, and the info.
        """
        if self.tables.done[0]:
            raise NoEpisodeError("the episode is over: call reset() before step()")
        rewards, done = self._core.step(np.array([as_card(action)]))
        observation, info = self._observe()
        return observation, rewards.item(), done.item(), False, info

    def action_masks(self) -> Flags:
        """The learner's legal cards, as `MaskablePPO` asks for them.

        Returns:
            bool[52]. After the last card of an episode it offers card 0.
        """
        return np.asarray(self._core.action_masks()[0])

    def render(self) -> Any:
        """Draw the table.

        Returns:
            Text for the mode `"ansi"`, uint8[608, 800, 3] for `"rgb_array"`, and otherwise `None`.
        """
        return self._core.render(0)

    def close(self) -> None:
        self._core.close()

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        observations, infos = self._core.observe()
        return each_table(observations)[0], each_table(infos)[0]
