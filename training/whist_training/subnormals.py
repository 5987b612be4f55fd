"""Keeping subnormal floats out of training."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def flushing() -> bool:
    """Whether this thread rounds subnormal floats to zero. Torch has no getter."""
    return sys.float_info.min / 2 == 0


@contextmanager
def flushed_subnormals() -> Iterator[None]:
    """Round them to zero, here and in threads that start meanwhile.

    They appear in the gradients as the policy sharpens, and Intel CPUs then train several times slower.
    """
    before = flushing()
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)
