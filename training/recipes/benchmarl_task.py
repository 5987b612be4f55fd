"""Whist as BenchMARL tasks: one with a group for each partnership, and one for self-play.

They step all their tables in one call. TorchRL's PettingZoo wrapper would step them one by one.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from benchmarl.environments import TaskClass
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Binary, Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from whist_env import OBSERVATION_SIZE, Tables

SIDES = {"north_south": [0, 2], "east_west": [1, 3]}


class WhistTables(EnvBase):
    """Every seat acts on every step. An idle seat has one card in its mask, so it adds no policy gradient."""

    groups: ClassVar = SIDES

    def __init__(self, n: int, seed: int | None, device: str, **rules: Any) -> None:
        super().__init__(batch_size=[n], device=device)
        self.tables = Tables(n, seed, autoreset=False, **rules)
        seen = self._for_each_seat(
            observation=Bounded(0, 1, (OBSERVATION_SIZE,)), action_mask=Binary(52, dtype=torch.bool)
        )
        seen["state"] = Bounded(0, 1, self._state().shape)
        self.observation_spec = seen
        self.action_spec = self._for_each_seat(action=Categorical(52))
        self.reward_spec = self._for_each_seat(reward=Unbounded((1,)))

    def _for_each_seat(self, **specs: Any) -> Composite:
        groups = {group: Composite(specs).expand(len(seats)) for group, seats in self.groups.items()}
        return Composite(groups).expand(self.batch_size)

    def _set_seed(self, seed: int | None) -> None:
        self.tables.reset(seed)

    def _reset(self, data: TensorDictBase | None) -> TensorDictBase:
        some = data is not None and "_reset" in data
        self.tables.reset(rows=data["_reset"].flatten().numpy(force=True) if some else None)
        return self._observe()

    def _step(self, data: TensorDictBase) -> TensorDictBase:
        cards = np.empty((len(self.tables), 4), np.int64)
        for group, seats in self.groups.items():
            cards[:, seats] = data[group, "action"].numpy(force=True)
        rewards, _ = self.tables.step(cards[np.arange(len(cards)), self.tables.turn])
        paid = {(group, "reward"): rewards[:, seats, None] for group, seats in self.groups.items()}
        return self._observe().update(paid)

    def _observe(self) -> TensorDictBase:
        data = {"state": self._state(), "done": self.tables.done[:, None]}
        for group, seats in self.groups.items():
            seen = [self.tables.observe(seat) for seat in seats]
            values, masks = (
                np.stack([one[key] for one in seen], 1) for key in ("observation", "action_mask")
            )
            masks[~masks.any(2), 0] = 1
            data[group] = TensorDict(observation=values, action_mask=masks == 1, batch_size=masks.shape[:2])
        return TensorDict(data, self.batch_size, self.device)

    def _state(self) -> np.ndarray:
        return self.tables.state()


class SelfPlayTables(WhistTables):
    """The state is the observation of the seat on play, the four hands from there, and 1 for East-West."""

    groups: ClassVar = {"players": [0, 1, 2, 3]}

    def _state(self) -> np.ndarray:
        tables = self.tables
        parts = [
            tables.observe()["observation"],
            tables.hands().reshape(-1, 4 * 52),
            tables.turn[:, None] % 2,
        ]
        return np.concatenate(parts, 1, dtype=np.float32)


class WhistTask(TaskClass):
    """`WhistTask(name, rule_options)`. Each partnership is a group, and the state is the whole position."""

    tables: ClassVar = WhistTables

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        return lambda: self.tables(num_envs, seed, device, **self.config)

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        return {group: [f"player_{seat}" for seat in seats] for group, seats in self.tables.groups.items()}

    def observation_spec(self, env: EnvBase) -> Composite:
        return self._seen(env, "observation")

    def action_mask_spec(self, env: EnvBase) -> Composite:
        return self._seen(env, "action_mask")

    def state_spec(self, env: EnvBase) -> Composite:
        return Composite(state=env.observation_spec["state"][0])

    def action_spec(self, env: EnvBase) -> Composite:
        return env.full_action_spec[0]

    def _seen(self, env: EnvBase, key: str) -> Composite:
        seen = env.observation_spec[0].clone()
        return Composite({group: seen[group].separates(key) for group in self.tables.groups})

    def info_spec(self, env: EnvBase) -> None:
        return None

    def supports_discrete_actions(self) -> bool:
        return True

    def supports_continuous_actions(self) -> bool:
        return False

    def has_render(self, env: EnvBase) -> bool:
        return False

    def max_steps(self, env: EnvBase) -> int:
        return env.tables.rules.deal_length * env.tables.rules.most_deals

    @staticmethod
    def env_name() -> str:
        return "whist"


class SelfPlayTask(WhistTask):
    """All four seats are one group, so that one network learns from every card."""

    tables: ClassVar = SelfPlayTables
