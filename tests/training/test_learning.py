import itertools
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data
from tiny_runs import TINY, tiny_config

import whist_env
from whist_env import load_agent, play_match, train
from whist_env.errors import CheckpointError, InvalidInputError
from whist_env.networks.checkpoint import read_metadata
from whist_training import loop, processes, reporter
from whist_training.config import ConfigError
from whist_training.config_files import load_config
from whist_training.learner import Learner
from whist_training.rollout import NumbaRollouts
from whist_training.torch_rollout import TorchRollouts


@pytest.fixture(scope="module")
def short_runs(tmp_path_factory):
    sizes = ["network.width=24", "network.context=24", "critic.width=24", "critic.context=24"]
    batches = ["deals=4608", "ppo.batch_deals=256", "ppo.minibatch_deals=12", "reports.matches=3"]
    folder = tmp_path_factory.mktemp("short")
    return [
        train(tiny_config(*sizes, *batches, f"engine={engine}"), folder / engine, quiet=True)
        for engine in ("numba", "torch")
    ]


def test_both_engines_learn_alike_from_the_same_number_of_deals(short_runs):
    numba, tensors = (play_match(run.folder, "random", deals=1000) for run in short_runs)
    assert min(numba.edge_ci95[0], tensors.edge_ci95[0]) > 1
    assert tensors.edge == pytest.approx(numba.edge, abs=0.25)


def test_a_run_keeps_its_curves(short_runs):
    assert [point.deals for point in short_runs[0].metadata.curve] == [1536, 3072, 4608]
    events = EventAccumulator(str(short_runs[0].folder)).Reload()
    assert [event.step for event in events.Scalars("edge")] == [1536, 3072, 4608]
    assert "finished after 4,608 deals" in repr(short_runs[0]) and "3,072" in short_runs[0]._repr_html_()
    assert events.Scalars("belief_loss")[-1].value < events.Scalars("belief_loss")[0].value


@pytest.mark.parametrize(
    ("minibatch", "batches"),
    [(128, [64, 64, 64, 64, 128, 128, 256]), (64, [128, 128, 128, 128, 256]), (32, [256, 256, 256])],
)
def test_batches_double_during_the_warm_up_and_a_step_keeps_32_deals(tmp_path, minibatch, batches):
    sizes = "ppo.batch_deals=256", f"ppo.minibatch_deals={minibatch}", "ppo.warm_up_deals=512"
    reports = "reports.matches=12", "reports.match_deals=2"
    run = train(tiny_config("rules.ranks=2", "deals=768", *sizes, *reports), tmp_path, quiet=True)
    assert np.diff([0, *(point.deals for point in run.metadata.curve)]).tolist() == batches


@pytest.mark.parametrize("setting", ["engine=numba", "engine=torch", "network.architecture=transformer"])
def test_the_same_seed_repeats_a_run(tmp_path, setting):
    def weights(name, seed):
        train(tiny_config(f"seed={seed}", setting, "deals=22"), tmp_path / name, quiet=True)
        return next((tmp_path / name).glob("weights-*")).read_bytes()

    assert weights("a", 1) == weights("b", 1) != weights("c", 2)


@pytest.mark.filterwarnings("ignore:.* sizes only")
def test_runs_in_two_threads_give_the_weights_of_their_seeds(tmp_path):
    def files(name, seed):
        config = tiny_config(f"seed={seed}", "network.architecture=mine:Full", "deals=32")
        return read_metadata(train(config, tmp_path / name, quiet=True).folder).files

    with ThreadPoolExecutor(2) as threads:
        together = list(threads.map(files, "ab", (1, 2)))
    assert together == [files("c", 1), files("d", 2)]


def test_tensorboard_gets_the_callbacks_keys_and_the_settings(tmp_path):
    reports = []
    train(tiny_config("ppo.clip=0.125", "deals=32"), tmp_path, callbacks=[reports.append], quiet=True)
    events = EventAccumulator(str(tmp_path)).Reload()
    assert {tag: events.Scalars(tag)[-1].value for tag in events.Tags()["scalars"]} == pytest.approx(
        reports[-1]
    )
    content = events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    settings = parse_session_start_info_plugin_data(content).hparams
    assert (settings["ppo.clip"].number_value, settings["rules.episode"].string_value) == (0.125, "deal")


def test_progress_is_measured_with_the_agents_and_rules_that_the_run_trains_for(tmp_path):
    rules = {"episode": "game", "reward": "win", "honours": True, "points_to_win": 2, "trump": ["H", "NT"]}
    seating = ["seating.partners=heuristic", "seating.opponents=random"]
    config = tiny_config(*seating, *(f"rules.{key}={value}" for key, value in rules.items()))
    (point,) = train(config, tmp_path, quiet=True).metadata.curve
    match = play_match((tmp_path, "heuristic"), "random", deals=10, **rules)
    assert (point.edge, *point.edge_ci95) == pytest.approx((match.edge, *match.edge_ci95))
    assert (point.won, point.match) == (match.figures["games_won"].value, "beside heuristic against random")


def test_callbacks_get_each_report_and_can_stop_the_run(tmp_path):
    reports, config = [], tiny_config("reports.matches=4", "reports.match_deals=4")
    callbacks = [reports.append, lambda figures: figures["deals"] < 32]
    outcome = train(config, tmp_path, callbacks=callbacks, quiet=True)
    assert not outcome.finished and read_metadata(tmp_path).progress.deals == 32
    assert [report["edge"] for report in reports] == [point.edge for point in outcome.metadata.curve]
    assert train(out=tmp_path, resume=True, callbacks=[reports.append], quiet=True).finished
    assert [report["deals"] for report in reports] == [16, 32, 48, 64]
    assert {"edge_low", "edge_high", "policy_loss", "entropy", "seconds"} < reports[0].keys()


def test_a_callback_that_fails_loses_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        train(tiny_config("reports.matches=2"), tmp_path, callbacks=[lambda figures: 1 / 0], quiet=True)
    assert read_metadata(tmp_path).progress.deals == 32
    with pytest.raises(InvalidInputError, match="a list of functions"):
        train(tiny_config(), tmp_path, callbacks=print)


def test_start_up_is_not_charged_to_the_budget(tmp_path, monkeypatch):
    """On this clock only a first call takes time, as compiling does."""
    compiled = set()

    def slow_at_first(function):
        return lambda *arguments, **options: compiled.add(function) or function(*arguments, **options)

    for owner, name in ((NumbaRollouts, "play"), (Learner, "predict"), (reporter, "play_match")):
        monkeypatch.setattr(owner, name, slow_at_first(getattr(owner, name)))

    def now():
        return 100 * len(compiled) + next(ticks)

    ticks = itertools.count()
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=now, process_time=lambda: 0))
    config = load_config("quick", [*TINY, "minutes=0.05", "reports.matches=3", "reports.match_deals=2"])
    progress = train(config, tmp_path, quiet=True).metadata.progress
    assert (len(compiled), progress.iterations, progress.seconds) == (3, 3, 3)


def test_snapshots_are_kept_and_play(tmp_path):
    train(tiny_config("reports.snapshots=2"), tmp_path, quiet=True)
    first, last = sorted((tmp_path / "snapshots").iterdir())
    assert [read_metadata(kept).progress.deals for kept in (first, last)] == [32, 64]
    seen = whist_env.Tables(4, seed=0).observe()
    early, late, final = (load_agent(path).probabilities(seen) for path in (first, last, tmp_path))
    assert (late == final).all() and (early != final).any()


@pytest.mark.parametrize("seconds", [0.001, 1000])
def test_a_diverged_run_says_so_and_keeps_a_checkpoint_that_plays_and_resumes(tmp_path, seconds):
    sizes = ["network.width=32", "network.context=32", "network.blocks=4", "deals=800"]
    rates = ["optimiser.adam_rate=1", "optimiser.muon_rate=1", f"reports.checkpoint_seconds={seconds}"]
    with pytest.raises(CheckpointError, match=r"diverged.*keeps its last good checkpoint"):
        train(tiny_config(*sizes, *rates), tmp_path, quiet=True)
    assert play_match(tmp_path, "random", deals=20).deals == 20
    deals = read_metadata(tmp_path).progress.deals + 32
    gentle = [f"deals={deals}", "optimiser.adam_rate=1e-4", "optimiser.muon_rate=1e-4"]
    assert train(out=tmp_path, resume=True, settings=gentle, quiet=True).finished


def test_a_checkpoint_at_the_limit_of_divergence_resumes(tmp_path, monkeypatch):
    train(tiny_config(), tmp_path, quiet=True)
    monkeypatch.setattr("whist_training.learner._LARGEST_OUTPUT", 1e-3)
    gentle = ["deals=96", "optimiser.adam_rate=1e-4", "optimiser.muon_rate=1e-4"]
    assert train(out=tmp_path, resume=True, settings=gentle, quiet=True).finished


@pytest.mark.parametrize(
    ("part", "method", "setting"),
    [(TorchRollouts, "play", "ppo.batch_deals"), (Learner, "learn", "ppo.minibatch_deals")],
)
def test_running_out_of_memory_names_the_setting_to_lower(tmp_path, monkeypatch, part, method, setting):
    usual = getattr(part, method)

    def greedy(owner, first, *rest):
        return usual(owner, first, *rest) if first == processes._REHEARSAL else torch.empty(2**50)

    monkeypatch.setattr(part, method, greedy)
    with pytest.raises(ConfigError, match=f"out of memory: lower {setting}"):
        train(tiny_config("engine=torch"), tmp_path, quiet=True)
