"""What a run takes of the machine: its device, processes, threads and arithmetic."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from whist_env._support.worker import usable_cores
from whist_training.config import Config, ConfigError

CPU = torch.device("cpu")

_MOST_THREADS = 4  # the matrices are too small to keep more busy
_LARGE_BLOCK = 31 * 2**20  # bytes; glibc learns from the freeing of blocks up to 32 MiB
_BFLOAT16_WIDTH = 80  # narrower networks can lose more to conversions than their products gain


def choose_device(config: Config) -> torch.device:
    """This process's device. Under `torchrun`, each process on a node has a GPU of its own."""
    if config.device == "cpu" or (config.device == "auto" and not torch.cuda.is_available()):
        return CPU
    if not torch.cuda.is_available():
        raise ConfigError("device is 'cuda', but torch finds no CUDA device")
    if (wanted := int(os.environ.get("LOCAL_WORLD_SIZE", 1))) > (found := torch.cuda.device_count()):
        raise ConfigError(
            f"torchrun started {wanted} processes on this node, which has {found} GPU{'s' * (found > 1)}: "
            f"give it --nproc-per-node {found}, or --set device=cpu"
        )
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:  # torch finds old cards too, but has no kernels for them
        reason = f"torch {torch.__version__} cannot run on this GPU ({str(error).splitlines()[0]})"
        if config.device == "cuda" or "RANK" in os.environ:  # the other ranks may have GPUs that work
            raise ConfigError(f"{reason}: install a build that can, or set device=cpu") from None
        warnings.warn(f"{reason}, so training runs on the CPU", stacklevel=2)
        return CPU
    return device


def actor_count(config: Config, device: torch.device) -> int:
    """How many worker processes play the deals of a run that `torchrun` did not start. It may be none."""
    most = max(config.ppo.batch_deals // config.ppo.minibatch_deals // 2, 1)
    reason = "each of the others plays at least one minibatch of every half batch"
    if device.type != "cpu":
        most, reason = 0, "they are for CPUs. To train on several GPUs, use torchrun"
    for name in (*config.imports.values(), *config.seating.agents):
        if "__main__:" in name:
            most, reason = 0, f"another process cannot import {name}. Define it in a module"
    if config.processes > most + 1:
        warnings.warn(f"training uses {most + 1} of processes={config.processes}: {reason}", stacklevel=2)
    if config.processes:
        return min(config.processes - 1, most)
    if config.threads:
        return 0
    # Playing and learning take about equally long, so each gets half of the cores.
    return min(usable_cores() // 2, _MOST_THREADS, most)


def uses_bfloat16(config: Config, device: torch.device, can_pad: bool) -> bool:
    """Whether the networks run in bfloat16, which is ten times slower without hardware for it.

    A CPU compiles its bfloat16 products for each new shape, so there it pays only if batches can be padded.
    """
    if config.precision != "auto":
        return config.precision == "bfloat16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    is_wide = config.network.keywords().get("width", 0) >= _BFLOAT16_WIDTH
    return bool(can_pad and is_wide and (capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")))


@contextmanager
def configure_torch(config: Config, device: torch.device, cores: int) -> Iterator[None]:
    """Set this process up to train on this many cores, and put the caller's state back afterwards.

    Subnormal floats are rounded to zero, here and in threads that start meanwhile. They appear in the
    gradients as the policy sharpens, and Intel CPUs then train several times slower.
    """
    was_flushing, threads, dtype = flushing(), torch.get_num_threads(), torch.get_default_dtype()
    # Once glibc has freed so large a block, it reuses the memory of each step's tensors, and stops
    # returning it to the system.
    np.empty(_LARGE_BLOCK, np.uint8)
    torch.set_default_dtype(torch.float32)
    torch.set_flush_denormal(True)
    torch.set_num_threads(config.threads or min(max(cores, 1), _MOST_THREADS))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    try:
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []), torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(threads)
        torch.set_default_dtype(dtype)


def flushing() -> bool:
    """Whether this thread rounds subnormal floats to zero. Torch has no getter."""
    return sys.float_info.min / 2 == 0


@contextmanager
def memory_set_by(setting: str) -> Iterator[None]:
    """Turn running out of memory into a message that names the setting to lower."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error):
            raise ConfigError(f"out of memory: lower {setting}") from error
        raise
