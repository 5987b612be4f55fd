"""Agents for the tests of matches. Worker processes load them as `evaluation.match_bots:NAME`."""

import os
import signal
import time
from pathlib import Path

import numpy as np

import whist_env


class Lowest:
    """Plays the legal card with the lowest number."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)

    def act(self, observation):
        return observation["action_mask"].argmax(axis=-1)


class Highest(Lowest):
    def act(self, observation):
        return 51 - observation["action_mask"][..., ::-1].argmax(axis=-1)


class Noisy(Lowest):
    """Plays at random, and prints."""

    def act(self, observation):
        print("thinking")
        os.write(1, b"still thinking\n")
        mask = observation["action_mask"]
        return (mask * (1 + self.rng.random(mask.shape))).argmax(axis=-1)


class FearsTheAce(Lowest):
    def act(self, observation):
        views = whist_env.decode_batch(observation)
        if any(51 in view.hand and len(view.history) >= 6 for view in views):
            raise ValueError("the ace of spades")
        return super().act(observation)


class Revokes(Lowest):
    def act(self, observation):
        return observation["observation"][..., whist_env.OBSERVATION_SLICES["hand"]].argmax(axis=-1)


class Exits(Lowest):
    def act(self, observation):
        os._exit(3)


class Killed(Lowest):
    def act(self, observation):
        os.kill(os.getpid(), signal.SIGKILL)


class Stalls(Lowest):
    """Plays its process's first chunk, then leaves a file named after the process, and waits."""

    chunks = 0

    def act(self, observation):
        if not hasattr(self, "counted"):
            self.counted, Stalls.chunks = True, Stalls.chunks + 1
        if Stalls.chunks > 1:
            Path(f"{os.getpid()}.pid").touch()
            time.sleep(600)
        return super().act(observation)


class Impatient(Lowest):
    """Stands in for Ctrl-C after so many calls."""

    def __init__(self, calls, seed=0):
        self.calls = calls

    def act(self, observation):
        self.calls -= 1
        if self.calls < 0:
            raise KeyboardInterrupt
        return super().act(observation)


def broken(seed):
    raise RuntimeError("no weights")
