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
        self.reseed(seed)

    def reseed(self, seed):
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


class Unseedable(Noisy):
    """Its draws can be seeded only by making it again."""

    reseed = None

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)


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

    stateless = True

    def reseed(self, seed):
        self.has_finished = hasattr(self, "has_played")

    def act(self, observation):
        self.has_played = True
        if self.has_finished:
            Path(f"{os.getpid()}.pid").touch()
            time.sleep(600)
        return super().act(observation)

    def close(self):
        Path(f"{os.getpid()}.closed").touch()


class Logged(Lowest):
    """Keeps a file in a folder, which is named after its process and says whether it has been closed."""

    def __init__(self, folder):
        self.file = Path(folder, f"{os.getpid()}.{os.urandom(8).hex()}")
        self.file.write_text("open")

    def close(self):
        self.file.write_text("closed")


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
