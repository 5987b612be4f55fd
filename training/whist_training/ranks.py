"""The processes that train together under `torchrun`. Without it there is one rank, and nothing is sent."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from whist_env.errors import WhistError
from whist_training.config import Config
from whist_training.config_files import ConfigError

_MOST_THREADS = 4  # the matrices are too small to keep more busy


class RankLostError(WhistError, RuntimeError):
    """Another rank has stopped."""


@dataclass(frozen=True)
class Ranks:
    """This process's place among them. The first rank alone reads and writes the run folder."""

    rank: int
    size: int

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def from_first(self, value: Any) -> Any:
        """The first rank's `value`."""
        values = [value]
        if self.size > 1:
            with _contact():
                dist.broadcast_object_list(values)
        return values[0]

    def total(self, *numbers: float) -> list[float]:
        """Each number summed over the ranks."""
        sums = torch.tensor(numbers, dtype=torch.float64)
        if self.size > 1:
            with _contact():
                dist.all_reduce(sums)
        return sums.tolist()

    def average(self, tensors: Iterable[Tensor]) -> None:
        """Replace each tensor with its mean over the ranks, in one message."""
        if self.size > 1:
            tensors = list(tensors)
            flat = torch.cat([tensor.flatten() for tensor in tensors]).div_(self.size)
            with _contact():
                dist.all_reduce(flat)
            for tensor, mean in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(mean.view_as(tensor))


@contextmanager
def joined() -> Iterator[Ranks]:
    """Join the other ranks, if `torchrun` started any."""
    size = int(os.environ.get("WORLD_SIZE", 1))
    if size == 1:
        yield Ranks(0, 1)
        return
    has_nccl = torch.cuda.is_available() and dist.is_nccl_available()
    dist.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo")
    try:
        yield Ranks(dist.get_rank(), size)
    finally:
        dist.destroy_process_group()


def claim_device(config: Config) -> torch.device:
    """Set this rank's thread count, and return its device."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    torch.set_num_threads(config.threads or min(max(share, 1), _MOST_THREADS))
    if config.device == "cpu" or (config.device == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise ConfigError("device is 'cuda', but torch finds no CUDA device")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    torch.cuda.set_device(device)
    return device


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RankLostError(f"lost contact with another rank; carry on with --resume ({error})") from None
