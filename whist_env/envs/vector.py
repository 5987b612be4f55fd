"""Many tables as one Gymnasium vector environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from whist_env._support.checks import whole_number
from whist_env.engine.record import Flags, Ints
from whist_env.envs.learner import Deals, NoEpisodeError, Seeds, each_table
from whist_env.envs.single_seat import LearnerEnv, SingleSeatEnv
from whist_env.envs.spaces import users_generator
from whist_env.errors import InvalidInputError


class WhistVectorEnv(LearnerEnv, VectorEnv[Any, Any, Any]):
    """Many tables of `SingleSeatEnv` as one Gymnasium vector environment.

    Make it with `gymnasium.make_vec("whist_env:Whist-v0", num_envs)`.

    Args:
        num_envs: The number of tables, which is `n` in the shapes below.
        autoreset_mode: `"NextStep"`, `"SameStep"` or `"Disabled"`, or the same as an `AutoresetMode`.
        max_episode_steps: Truncate episodes after this many steps, as `gymnasium.make` does.
        **options: The options of `SingleSeatEnv`.
    """

    metadata = {**SingleSeatEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        is_unlimited = max_episode_steps in (None, -1)  # Gymnasium's two ways to say so
        self._limit = np.inf if is_unlimited else whole_number("max_episode_steps", max_episode_steps, 1)
        self.autoreset_mode = _parse_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space, self.single_action_space = self._open_tables(num_envs, options)
        self.num_envs = len(self.tables)
        self._steps = np.zeros(self.num_envs, np.int64)  # in each table's episode
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Seeds = None, options: Deals = None) -> tuple[Any, dict[str, Any]]:
        """Start new episodes.

        Args:
            seed: One seed for all tables, or a list with one for each.
            options: Reset options as in `SingleSeatEnv`, for all tables or as a list. The key `reset_mask`,
                bool[n], resets only some tables.

        Returns:
            The observations and the infos, as arrays with a leading axis of `n`.
        """
        mask = options.get("reset_mask") if isinstance(options, Mapping) else None
        rows = None if mask is None else self._masked_rows(mask)
        self._core.reset(self._seeder.seed(seed, users_generator(self)), options, rows)
        self._steps = np.zeros_like(self._steps) if mask is None else np.where(mask, 0, self._steps)
        super().reset(seed=int(seed) if isinstance(seed, int | np.integer) else None)
        return self._observe()

    def step(self, actions: ArrayLike) -> tuple[Any, Any, Flags, Flags, dict[str, Any]]:
        """Play a card at each table, and let the other seats play until the learner's next turn.

        Args:
            actions: The cards, int[n].

        Returns:
            The observations, rewards (float64[n]), terminations (bool[n]), truncations (bool[n]) and infos.
        """
        cut = self._steps >= self._limit
        waiting = np.flatnonzero(self.tables.done | cut)
        if len(waiting) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise NoEpisodeError(f"table {waiting[0]} has finished: reset it, with the option reset_mask")
        rewards, terminations = self._core.step(actions, ~cut if cut.any() else None)
        self._steps = self._steps + 1
        truncations = self._steps >= self._limit
        terminations[waiting] = truncations[waiting] = False
        finals = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (ended := terminations | truncations).any():
            waiting, finals = np.flatnonzero(ended), self._finals(ended)
        if len(waiting):
            self._core.reset(rows=waiting)
            self._steps[waiting] = 0
        observations, infos = self._observe()
        return observations, rewards.astype(np.float64), terminations, truncations, infos | finals

    def render(self) -> Any:
        """Draw the tables.

        Returns:
            A tuple with a frame for each table. The mode `"human"` shows the first table and returns `None`.
        """
        if self.render_mode in (None, "human"):
            return self._core.render(0)
        return tuple(map(self._core.render, range(self.num_envs)))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_core"):  # Gymnasium 1.2 also closes an environment whose options were refused
            self._core.close()

    def _masked_rows(self, mask: Any) -> Ints:
        if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise InvalidInputError(f"reset_mask must be a boolean array of shape ({self.num_envs},)")
        return np.flatnonzero(mask)

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        observations, infos = self._core.observe()
        return observations, _with_presence(infos, np.ones(self.num_envs, np.bool_))

    def _finals(self, finished: Flags) -> dict[str, Any]:
        """The last observations and infos of finished tables, laid out as `SyncVectorEnv` does."""
        rows = np.flatnonzero(finished)
        observations, infos = self._core.observe(rows)
        last_observations = np.full(self.num_envs, None, object)
        last_observations[rows] = np.fromiter(each_table(observations), object, len(rows))
        last_infos = {}
        for key, part in infos.items():
            last_infos[key] = np.zeros((self.num_envs, *part.shape[1:]), part.dtype)
            last_infos[key][rows] = part
        finals = {"final_obs": last_observations, "final_info": _with_presence(last_infos, finished)}
        return _with_presence(finals, finished)


def _with_presence(infos: dict[str, Any], present: Flags) -> dict[str, Any]:
    """Gymnasium pairs each key with `_key`, which says what tables have it."""
    return {**infos, **{f"_{key}": present.copy() for key in infos}}


def _parse_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        names = ", ".join(repr(known.value) for known in AutoresetMode)
        raise InvalidInputError(f"autoreset_mode must be an AutoresetMode or {names}, not {mode!r}") from None
