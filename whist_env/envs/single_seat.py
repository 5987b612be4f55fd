"""Whist as a Gymnasium environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from whist_env._support.checks import whole_number
from whist_env.cards import as_card
from whist_env.deals import Deal
from whist_env.engine.record import Flags
from whist_env.envs.learner import LearnerTables, NoEpisodeError, each_table
from whist_env.envs.lineup import DEFAULT_AGENT, Pool
from whist_env.envs.seeding import Seeder, users_generator
from whist_env.envs.spaces import action_space
from whist_env.render.renderer import RENDER_FPS, RENDER_MODES


class SingleSeatEnv(gymnasium.Env[Any, Any]):
    """The learner holds a seat, or both seats of a partnership, and agents play the rest.

    A step's reward is all that the learner's side gains before its next turn. `options` are
    `state`, `render_seat` and the rule options; `docs/adapters.md` describes them all.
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
        self._core = LearnerTables(
            1, seat=seat, partner=partner, opponents=opponents, flat=flat, render_mode=render_mode, **options
        )
        self.tables = self._core.tables
        self._seeder = Seeder()
        self.render_mode = render_mode
        self.observation_space = self._core.observation_space
        self.action_space = action_space()

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode. `options` may set `deal`, `dealer`, `trump`, `turn_up` and `score`."""
        seed = None if seed is None else whole_number("seed", seed, 0)
        deal = None if options is None else Deal.from_options(options)
        self._core.reset(self._seeder.seed(seed, users_generator(self)), deal)
        super().reset(seed=seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play a card, and let the other seats play until the learner's next turn."""
        if self.tables.done[0]:
            raise NoEpisodeError("the episode is over: call reset() before step()")
        rewards, done = self._core.step(np.array([as_card(action)]))
        observation, info = self._observe()
        return observation, rewards.item(), done.item(), False, info

    def action_masks(self) -> Flags:
        """The legal cards, bool[52], as `MaskablePPO` asks for them."""
        return np.asarray(self._core.action_masks()[0])

    def set_agents(self, partner: Pool | None = None, opponents: Pool | None = None) -> None:
        """Change the partner, the opponents or both, from the next card on."""
        self._core.set_agents(partner, opponents)

    def render(self) -> Any:
        """The table in the chosen `render_mode`."""
        return self._core.render(0)

    def close(self) -> None:
        self._core.renderer.close()

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        observations, infos = self._core.observe()
        return each_table(observations)[0], each_table(infos)[0]
