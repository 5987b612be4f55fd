"""Thin adapters from the engine to each RL library's interface."""
