"""Deals a second in training, on the torch engine and on the Numba one, once both are warm.

python benchmarks/training.py [CONFIG] [KEY=VALUE ...]
"""

import sys
import time

from whist_env import WhistError
from whist_training import hardware
from whist_training.config import Config
from whist_training.config_files import load_config
from whist_training.fixed_agents import fixed_players
from whist_training.learner import Learner
from whist_training.loop import make_rollouts

WARM_UP, TIMED = 3, 3  # the third iteration captures the CUDA graph


def deals_a_second(config: Config) -> float:
    device, deals = hardware.choose_device(config), config.ppo.batch_deals
    with hardware.claimed(config, device, 1):
        learner, times = Learner(config, device), []
        rollouts = make_rollouts(config, learner, 0, fixed_players(config))[0]
        for iteration in range(WARM_UP + TIMED):
            batch = rollouts.play(iteration, deals, max(deals // config.ppo.minibatch_deals, 1))
            learner.learn(batch, iteration, 0, False, lambda gradients: None)["value"].item()  # waits
            times.append(time.perf_counter())
    return TIMED * deals / (times[-1] - times[WARM_UP - 1])


if __name__ == "__main__":
    name, *settings = sys.argv[1:] or ["gpu"]
    try:
        numba, tensors = (
            deals_a_second(load_config(name, [*settings, f"engine={engine}"]))
            for engine in ("numba", "torch")
        )
    except WhistError as error:
        sys.exit(f"error: {error}")
    print(f"numba {numba:,.0f} deals/s, torch {tensors:,.0f} deals/s: {tensors / numba:.2f}x")
