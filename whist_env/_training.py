"""The trainer is a package of its own. This lets `whist_env.train` load it on first use."""

from whist_training.loop import train

__all__ = ["train"]
