"""Many tables as one Stable-Baselines3 `VecEnv`. It needs the extra `sb3`."""

from functools import partial
from typing import Any

import numpy as np

from whist_env._support.checks import whole_number
from whist_env._support.extras import require
from whist_env.engine.record import Flags, Floats, Ints
from whist_env.envs.learner import Infos, Seeds, each_table
from whist_env.envs.single_seat import LearnerEnv
from whist_env.errors import InvalidInputError
from whist_env.render.renderer import RENDER_FPS

require("stable_baselines3", "sb3")

from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices  # noqa: E402


class WhistVecEnv(LearnerEnv, VecEnv):
    """Many tables of `SingleSeatEnv` as one Stable-Baselines3 `VecEnv`.

    Args:
        num_envs: The number of tables.
        seed: The seed of the first reset. A model that is given its own seed replaces it.
        **options: The options of `SingleSeatEnv`.
    """

    def __init__(self, num_envs: int, seed: int | None = None, **options: Any) -> None:
        observations, actions = self._open_tables(num_envs, options)
        super().__init__(len(self.tables), observations, actions)
        self.metadata: dict[str, Any] = {**self.metadata, "render_fps": RENDER_FPS}
        self._cards: Any = None
        if seed is not None:
            self.seed(whole_number("seed", seed, 0))

    def reset(self) -> Any:
        """Start a new episode at every table, with what `seed` and `set_options` have stored.

        Returns:
            The observations, with a leading axis of `num_envs`.
        """
        self._core.reset(_shared(self._seeds), self._options if any(self._options) else None)
        self._reset_seeds()
        self._reset_options()
        observations, infos = self._core.observe()
        self.reset_infos = _info_list(infos)
        return observations

    def step_async(self, actions: Any) -> None:
        self._cards = actions

    def step_wait(self) -> tuple[Any, Floats, Flags, list[dict[str, Any]]]:
        """Play the cards given to `step_async`. A finished table starts a new episode at once.

        Returns:
            The observations, the rewards (float32[n]), which episodes ended (bool[n]) and a list of infos.
            The info of a finished table is its last one, and includes `terminal_observation`.
        """
        rewards, done = self._core.step(self._cards)
        finished = np.flatnonzero(done)
        last_infos = self._start_again(finished) if len(finished) else []
        observations, batched_infos = self._core.observe()
        infos = _info_list(batched_infos)
        for row, last in zip(finished.tolist(), last_infos, strict=True):
            self.reset_infos[row], infos[row] = infos[row], last
        return observations, rewards, done, infos

    def _start_again(self, rows: Ints) -> list[dict[str, Any]]:
        """Reset finished tables, and return their last infos."""
        observations, batched_infos = self._core.observe(rows)
        self._core.reset(rows=rows)
        infos = _info_list(batched_infos)
        for info, observation in zip(infos, each_table(observations), strict=True):
            info["terminal_observation"] = observation
        return infos

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        """`action_masks` and `render` answer for each table. Any other method runs once, for them all.

        Args:
            method_name: The method's name.
            *method_args: Its arguments.
            indices: The tables to ask, or `None` for all.
            **method_kwargs: Its keyword arguments.

        Returns:
            One result for each of those tables.
        """
        rows = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks()[slice(None) if indices is None else rows])
        if method_name == "render":
            shown = self.render_mode != "human"
            return [self._core.render(row) if shown or row == 0 else None for row in rows]
        method = getattr(self, method_name)
        self._need_all(method_name, rows)
        return [method(*method_args, **method_kwargs)] * len(rows)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Each table has its own method `action_masks`. They share their other attributes.

        Args:
            attr_name: The attribute's name.
            indices: The tables to ask, or `None` for all.

        Returns:
            One value for each of those tables.
        """
        if attr_name == "action_masks":
            return [partial(self._mask_at, row) for row in self._get_indices(indices)]
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def _mask_at(self, row: int) -> Flags:
        return np.asarray(self.action_masks()[row])

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name in ("partner", "opponents"):
            self.env_method("set_agents", indices=indices, **{attr_name: value})
        else:
            self._need_all(attr_name, list(self._get_indices(indices)))
            setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        return self.env_method("render") if self.render_mode == "rgb_array" else [None] * self.num_envs

    def close(self) -> None:
        self._core.close()

    def _need_all(self, name: str, rows: list[int]) -> None:
        if sorted(rows) != list(range(self.num_envs)):
            raise InvalidInputError(f"{name} applies to all the tables at once: leave out indices")


def _shared(seeds: list[int | None]) -> Seeds:
    """SB3 spreads a seed as `seed + table`. Undo that, or runs with nearby seeds would share their deals."""
    first = seeds[0]
    return first if first is not None and seeds == list(range(first, first + len(seeds))) else seeds


def _info_list(infos: Infos) -> list[dict[str, Any]]:
    """A dict for each table, as SB3 requires."""
    return each_table({**infos, "TimeLimit.truncated": np.zeros(len(infos["seat"]), np.bool_)})
