"""Whist as a BenchMARL task, with a group for each partnership.

It steps all its tables in one call. TorchRL's PettingZoo wrapper would step them one by one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from benchmarl.environments import TaskClass
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Binary, Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from whist_env import OBSERVATION_SIZE, STATE_SIZE, Tables

SIDES = {"north_south": [0, 2], "east_west": [1, 3]}


def for_each_side(**specs: Any) -> Composite:
    return Composite({side: Composite(specs, shape=[2]).clone() for side in SIDES})


OBSERVATIONS = for_each_side(observation=Bounded(0, 1, (2, OBSERVATION_SIZE)))
MASKS = for_each_side(action_mask=Binary(52, (2, 52), dtype=torch.bool))
ACTIONS = for_each_side(action=Categorical(52, (2,)))
REWARDS = for_each_side(reward=Unbounded((2, 1)))
STATE = Composite(state=Bounded(0, 1, (STATE_SIZE,)))


class WhistTables(EnvBase):
    """Every seat acts on every step. An idle seat has one card in its mask, so it adds no policy gradient."""

    def __init__(self, n: int, seed: int | None, device: str, **rules: Any) -> None:
        super().__init__(batch_size=[n], device=device)
        self.tables = Tables(n, seed, autoreset=False, **rules)
        self.observation_spec = OBSERVATIONS.clone().update(MASKS).update(STATE).expand(n)
        self.action_spec = ACTIONS.expand(n)
        self.reward_spec = REWARDS.expand(n)

    def _set_seed(self, seed: int | None) -> None:
        self.tables.reset(seed)

    def _reset(self, data: TensorDictBase | None) -> TensorDictBase:
        some = data is not None and "_reset" in data
        self.tables.reset(rows=data["_reset"].flatten().numpy(force=True) if some else None)
        return self._observe()

    def _step(self, data: TensorDictBase) -> TensorDictBase:
        by_seat = torch.stack([data[side, "action"] for side in SIDES], 2).flatten(1).numpy(force=True)
        rewards, _ = self.tables.step(by_seat[np.arange(len(by_seat)), self.tables.turn])
        return self._observe().update({(side, "reward"): rewards[:, SIDES[side], None] for side in SIDES})

    def _observe(self) -> TensorDictBase:
        data = {"state": self.tables.state(), "done": self.tables.done[:, None]}
        for side, seats in SIDES.items():
            seen = [self.tables.observe(seat) for seat in seats]
            values, masks = (
                np.stack([one[key] for one in seen], 1) for key in ("observation", "action_mask")
            )
            masks[~masks.any(2), 0] = 1
            data[side] = TensorDict(observation=values, action_mask=masks == 1, batch_size=masks.shape[:2])
        return TensorDict(data, self.batch_size, self.device)


class WhistTask(TaskClass):
    """`WhistTask(name, rule_options)`."""

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        return lambda: WhistTables(num_envs, seed, device, **self.config)

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        return {side: [f"player_{seat}" for seat in seats] for side, seats in SIDES.items()}

    def observation_spec(self, env: EnvBase) -> Composite:
        return OBSERVATIONS.clone()

    def action_mask_spec(self, env: EnvBase) -> Composite:
        return MASKS.clone()

    def state_spec(self, env: EnvBase) -> Composite:
        return STATE.clone()

    def action_spec(self, env: EnvBase) -> Composite:
        return ACTIONS.clone()

    def info_spec(self, env: EnvBase) -> None:
        return None

    def supports_discrete_actions(self) -> bool:
        return True

    def supports_continuous_actions(self) -> bool:
        return False

    def has_render(self, env: EnvBase) -> bool:
        return False

    def max_steps(self, env: EnvBase) -> int:
        """Each deal scores a point or more, which bounds a game. A rubber has at most three."""
        rules = env.tables.rules
        game = 2 * rules.points_to_win - 1
        return 52 * {"deal": 1, "game": game, "rubber": 3 * game}[rules.episode]

    @staticmethod
    def env_name() -> str:
        return "whist"
