"""Stable-Baselines3 models small enough for tests. Import this after skipping without the library."""

from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO

from whist_env.envs.sb3 import WhistVecEnv
from whist_env.envs.sb3_policies import MaskableSuitPolicy, SuitPolicy, SuitQPolicy

SMALL = {
    MaskablePPO: {"n_steps": 8, "batch_size": 16, "n_epochs": 1},
    PPO: {"n_steps": 8, "batch_size": 16, "n_epochs": 1},
    A2C: {},
    DQN: {"buffer_size": 100, "learning_starts": 8},
}
SHARED = {MaskablePPO: MaskableSuitPolicy, PPO: SuitPolicy, A2C: SuitPolicy, DQN: SuitQPolicy}


def small(algorithm, policy=None, env=None, **options):
    env = WhistVecEnv(2) if env is None else env
    return algorithm(policy or SHARED[algorithm], env, seed=0, **SMALL[algorithm], **options)
