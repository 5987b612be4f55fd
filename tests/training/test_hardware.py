"""The choice of device and processes, and CUDA graphs, as far as a machine without a GPU can show them."""

import contextlib
import gc
import platform
import warnings
import weakref
from types import SimpleNamespace

import pytest
import torch
from tiny_runs import TINY, tiny_config

from whist_env import train
from whist_training import hardware
from whist_training.config import ConfigError
from whist_training.config_files import load_config
from whist_training.learner import Learner
from whist_training.torch_rollout import Graphed

CPU = torch.device("cpu")


@pytest.fixture
def one_gpu(monkeypatch):
    """Torch finds a GPU. A build without CUDA then fails at the first kernel, as one for newer cards does."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)

    def no_kernel(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available\nSearch for it")

    monkeypatch.setattr(torch, "ones", no_kernel)


def test_a_gpu_that_torch_cannot_run_is_passed_over_or_refused(one_gpu):
    with pytest.warns(UserWarning, match=r"no kernel image is available\), so training runs on the CPU"):
        assert hardware.choose_device(load_config("quick")) == CPU
    with pytest.raises(ConfigError, match=r"cannot run on this GPU.*device=cpu"):
        hardware.choose_device(load_config("gpu"))


def test_more_ranks_than_gpus_are_refused_with_the_remedy(one_gpu, monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    with pytest.raises(ConfigError, match=r"2 processes.*1 GPU: give it --nproc-per-node 1"):
        hardware.choose_device(load_config("quick"))


@pytest.mark.parametrize(
    ("settings", "cores", "actors"),
    [
        ([], 1, 0),
        ([], 2, 1),
        ([], 16, 4),
        (["ppo.minibatch_deals=512"], 16, 2),
        (["ppo.minibatch_deals=4096"], 16, 1),
        (["threads=2"], 16, 0),
        (["processes=3"], 1, 2),
        (["network.architecture=__main__:Mine"], 2, 0),
        (["ppo.extra_loss=__main__:extra"], 2, 0),
    ],
)
def test_a_plain_run_follows_the_cores(monkeypatch, settings, cores, actors):
    monkeypatch.setattr(hardware, "usable_cores", lambda: cores)
    assert hardware.actor_count(load_config("quick", settings), CPU) == actors


def test_processes_that_cannot_be_used_draw_a_warning():
    with pytest.warns(UserWarning, match="uses 1 of processes=4.*torchrun"):
        assert hardware.actor_count(load_config("quick", ["processes=4"]), torch.device("cuda")) == 0
    with pytest.warns(UserWarning, match="uses 5 of processes=8.*minibatch"):
        assert hardware.actor_count(load_config("quick", ["processes=8"]), CPU) == 4


@pytest.fixture
def graphs(monkeypatch):
    """Torch's API for graphs, which notes each graph and whether a capture is in progress."""
    state = SimpleNamespace(capturing=False, replays=0, made=[], sync_mode=0, generator=["sound"])

    class Graph:
        def __init__(self):
            state.made.append(weakref.ref(self))

        def replay(self):
            state.replays += 1

    @contextlib.contextmanager
    def capture(graph, **options):
        state.capturing = True
        try:
            yield
        except RuntimeError:
            state.generator.append("left in capture mode")
            raise
        finally:
            state.capturing = False

    def stream():
        return SimpleNamespace(wait_stream=lambda other: None)

    generator = SimpleNamespace(
        clone_state=lambda: state.generator[-1], graphsafe_set_state=state.generator.append
    )
    parts = {
        "Stream": stream,
        "current_stream": stream,
        "stream": contextlib.nullcontext,
        "CUDAGraph": Graph,
        "graph": capture,
        "current_device": lambda: 0,
        "default_generators": [generator],
        "get_sync_debug_mode": lambda: state.sync_mode,
        "set_sync_debug_mode": lambda mode: setattr(state, "sync_mode", mode),
    }
    for name, part in parts.items():
        monkeypatch.setattr(torch.cuda, name, part)
    return state


def test_work_that_cannot_be_captured_goes_on_without_a_graph(graphs):
    counts = iter(range(10))

    def work():
        if graphs.capturing:
            raise RuntimeError("operation not permitted when stream is capturing")
        return next(counts)

    graphed = Graphed()
    with pytest.warns(UserWarning, match="without a CUDA graph.*not permitted") as warned:
        assert [graphed(work) for _ in range(5)] == [0, 1, 2, 3, 4]
    assert len(warned) == 1 and graphs.replays == 0
    assert graphs.generator == ["sound", "left in capture mode", "sound"]


def test_work_that_waits_for_the_device_is_never_captured(graphs):
    def work():
        if graphs.sync_mode == "warn":
            warnings.warn("called a synchronizing CUDA operation", stacklevel=1)
        return 7

    graphed = Graphed()
    with pytest.warns(UserWarning, match="without a CUDA graph.*waits for the device") as warned:
        assert [graphed(work) for _ in range(5)] == [7] * 5
    assert len(warned) == 1 and not graphs.made and graphs.sync_mode == 0


def test_a_graph_is_freed_with_its_owner_and_not_by_a_later_collection(graphs):
    class Owner:
        graphed = None

        def work(self):
            return 7

    owner = Owner()
    owner.graphed = Graphed()
    gc.disable()
    try:
        assert [owner.graphed(owner.work) for _ in range(4)] == [7] * 4 and graphs.replays == 2
        del owner
        assert graphs.made[0]() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("hardware", "width", "expected"),
    [("avx2", 384, False), ("avx512_bf16", 64, False), ("avx512_bf16", 80, True), ("amx_bf16", 96, True)],
)
def test_auto_takes_bfloat16_only_where_it_pays(monkeypatch, hardware, width, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {hardware: True}, raising=False)
    assert Learner(tiny_config(f"network.width={width}"), CPU).bfloat16 is expected


@pytest.mark.parametrize("engine", ["numba", "torch"])
@pytest.mark.parametrize("architecture", ["transformer", "suit-network-1"])
def test_every_architecture_trains_in_bfloat16(tmp_path, architecture, engine):
    settings = [setting for setting in TINY if not setting.startswith("network.")]
    settings += [f"network.architecture={architecture}", "network.options.width=8", f"engine={engine}"]
    settings += ["precision=bfloat16", "rules.ranks=3", "deals=4", "reports.final_deals=2"]
    assert train("quick", tmp_path, settings=settings, quiet=True).finished


def test_training_sets_its_own_arithmetic_and_then_restores_the_callers(tmp_path, monkeypatch):
    seen, learn = [], Learner.learn

    def watched(*arguments):
        seen.append((hardware.flushing() or platform.machine() != "x86_64", torch.get_default_dtype()))
        return learn(*arguments)

    monkeypatch.setattr(Learner, "learn", watched)
    torch.set_default_dtype(torch.float64)
    try:
        train(tiny_config("deals=16"), tmp_path, quiet=True)
        assert not hardware.flushing() and torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert seen == [(True, torch.float32)]
