"""What a run takes of the machine: its device, processes, threads and arithmetic."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist

from whist_env.evaluation.runner import usable_cores
from whist_training.config import Config
from whist_training.config_files import ConfigError
from whist_training.seating import guest_names

_MOST_THREADS = 4  # the matrices are too small to keep more busy
_FEWEST_DEALS = 16  # in a process's part of a step; with fewer, the work that all repeat outweighs it
_BFLOAT16_FROM = {"amx_bf16": 96, "avx512_bf16": 192}  # the least width at which each was seen to gain


def choose_device(config: Config) -> torch.device:
    """This process's device. Under `torchrun`, each process on a node has a GPU of its own."""
    if config.device == "cpu" or (config.device == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise ConfigError("device is 'cuda', but torch finds no CUDA device")
    if (wanted := int(os.environ.get("LOCAL_WORLD_SIZE", 1))) > (found := torch.cuda.device_count()):
        raise ConfigError(
            f"torchrun started {wanted} processes on this node, which has {found} GPU{'s' * (found > 1)}: "
            f"give it --nproc-per-node {found}, or --set device=cpu"
        )
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))


def process_count(config: Config, device: torch.device) -> int:
    """How many processes share each batch of a run that `torchrun` did not start."""
    # Another process cannot import what the caller's own script defines.
    names = (config.network.architecture, *guest_names(config.seating))
    if device.type != "cpu" or not dist.is_available() or any("__main__:" in name for name in names):
        return 1
    if config.processes or config.threads:
        return config.processes or 1
    return max(min(usable_cores(), config.ppo.minibatch_deals // _FEWEST_DEALS), 1)


def uses_bfloat16(config: Config, device: torch.device) -> bool:
    """Whether the networks run in bfloat16, which is ten times slower without hardware for it."""
    if config.precision != "auto":
        return config.precision == "bfloat16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    width = config.network.keywords().get("width", 0)
    return any(capabilities.get(name) and width >= least for name, least in _BFLOAT16_FROM.items())


@contextmanager
def claimed(config: Config, device: torch.device, processes: int) -> Iterator[None]:
    """Set this process up to train, as one of `processes` on its node, and put the caller's state back after.

    Subnormal floats are rounded to zero, here and in threads that start meanwhile. They appear in the
    gradients as the policy sharpens, and Intel CPUs then train several times slower.
    """
    was_flushing, threads = flushing(), torch.get_num_threads()
    torch.set_flush_denormal(True)
    torch.set_num_threads(config.threads or min(max(usable_cores() // processes, 1), _MOST_THREADS))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    try:
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []), torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(threads)


def flushing() -> bool:
    """Whether this thread rounds subnormal floats to zero. Torch has no getter."""
    return sys.float_info.min / 2 == 0


@contextmanager
def memory_set_by(setting: str) -> Iterator[None]:
    """Turn running out of memory into a message that names the setting to lower."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            raise ConfigError(f"out of memory: lower {setting}") from error
        raise
