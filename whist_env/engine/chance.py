"""Counter-based random numbers: a draw depends on its key and number alone, never on earlier draws."""

from typing import Any, TypeAlias

import numpy as np

from whist_env.cards import Bitboard, Card
from whist_env.engine.bits import count, nth_lowest
from whist_env.engine.jit import kernel

Key: TypeAlias = Any  # a uint64


@kernel
def derive(key: Key, number: int) -> Key:
    """Output `number` of the SplitMix64 stream that starts at `key`. It serves as a key in its turn."""
    bits = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@kernel
def below(key: Key, number: int, bound: int) -> int:
    """Draw `number` of a key, uniform on `range(bound)` for a bound up to 128."""
    return int(np.int64(derive(key, number) >> np.uint64(8)) * bound >> 56)


@kernel
def random_card(key: Key, number: int, cards: Bitboard) -> Card:
    """Draw `number` of a key, uniform on a set of cards."""
    return nth_lowest(cards, below(key, number, count(cards)))


def seed_key(seed: int | np.random.SeedSequence | None) -> np.uint64:
    """The key for a seed of any size; a fresh one for `None`."""
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return np.uint64(sequence.generate_state(1, np.uint64)[0])
