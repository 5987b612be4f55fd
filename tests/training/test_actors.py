"""A run whose deals are played by worker processes."""

import os
import shutil

import pytest
from tiny_runs import actor_of, tiny_config

from whist_env import train
from whist_env.errors import AgentError, WorkerError
from whist_env.networks.checkpoint import read_metadata
from whist_training import loop, processes
from whist_training.config_files import load_config
from whist_training.learner import Learner

PAST = ["seating.past_share=0.3", "seating.past_deals=20"]
SETTINGS = [
    "processes=2",
    "deals=71",
    "ppo.sure_share=0.2",
    "reports.matches=2",
    "reports.match_deals=2",
    *PAST,
]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """A run, and for each of its iterations the minibatch and the weights that it met."""
    seen, learn = [], Learner.learn

    def watched(learner, batch, *arguments):
        (minibatch,) = batch
        seen.append((minibatch, {name: tensor.clone() for name, tensor in learner.acting_tensors().items()}))
        return learn(learner, [minibatch], *arguments)

    folder = tmp_path_factory.mktemp("unbroken")
    (scratch := folder / ("a-schedulers-long-name-" * 4)).mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Learner, "learn", watched)
        patch.setenv("TMPDIR", str(scratch))
        patch.setattr("tempfile.tempdir", str(scratch))
        return train(tiny_config(*SETTINGS), folder / "run", quiet=True), seen


def test_each_iteration_is_played_with_the_weights_of_one_iteration_before(unbroken):
    outcome, seen = unbroken
    assert [len(minibatch.deals.rewards) for minibatch, _ in seen] == [8] * 8 + [7]
    assert outcome.finished and outcome.metadata.progress.deals == 71
    learner = outcome.learner
    actor = actor_of(tiny_config(*SETTINGS), learner)
    for iteration, (minibatch, _) in enumerate(seen):
        for name, tensor in learner.acting_tensors().items():
            tensor.copy_(seen[max(iteration - 1, 0)][1][name])
        again = next(actor.play(iteration, len(minibatch.deals.rewards)).minibatches(1))
        assert again.card.equal(minibatch.card)
        assert again.old_log_probabilities.allclose(minibatch.old_log_probabilities, atol=1e-6)


@pytest.mark.parametrize(
    ("actors", "sizes"),
    [
        (0, [(256, 8), (512, 8), (1024, 8), (2048, 8)]),
        (1, [(128, 4), (128, 2), (256, 2), (512, 2)]),
        (4, [(128, 4), (256, 4), (512, 4), (1024, 4)]),
    ],
)
def test_actors_play_a_quarter_batch_ahead_unless_that_would_leave_them_idle(actors, sizes):
    config, stages = load_config("quick"), (0, 16_384, 32_768, 65_536)
    rounds = [loop._round(config, 0, played, processes.Ranks(), actors) for played in stages]
    assert [(one.deals, one.steps) for one in rounds] == sizes


def test_a_stopped_run_ends_as_an_unbroken_one_and_one_process_can_take_it_over(unbroken, tmp_path):
    run, copy = tmp_path / "run", tmp_path / "copy"
    assert not train(tiny_config(*SETTINGS), run, callbacks=[lambda figures: False], quiet=True).finished
    shutil.copytree(run, copy)
    train(out=run, resume=True, quiet=True)
    assert read_metadata(run).files == read_metadata(unbroken[0].folder).files
    assert train(out=copy, resume=True, settings=["processes=1"], quiet=True).finished


def test_several_actors_play_deals_of_their_own_and_their_time_is_counted(tmp_path, monkeypatch):
    sizes, hands, learn = [], set(), Learner.learn

    def watched(learner, batch, *arguments):
        batch = list(batch)
        sizes.append([len(minibatch.deals.rewards) for minibatch in batch])
        hands.update(minibatch.positions.observation[0].numpy().tobytes() for minibatch in batch)
        return learn(learner, batch, *arguments)

    monkeypatch.setattr(Learner, "learn", watched)
    monkeypatch.setattr("time.process_time", lambda: 0.0)  # in this process only
    settings = ["processes=3", "ppo.batch_deals=48", "deals=53", "engine=torch"]
    progress = train(tiny_config(*settings), tmp_path, quiet=True).metadata.progress
    assert sizes == [[8, 8, 8], [8, 8, 8], [5]] and len(hands) == 7
    assert progress.deals == 53 and progress.cpu_seconds > 0


def test_an_actors_error_is_raised_before_anything_is_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME_PID", str(os.getpid()))
    config = tiny_config("processes=2", "seating.opponents=tiny_runs:OnlyAtHome")
    with pytest.raises(AgentError, match="OnlyAtHome raised RuntimeError: it runs in the worker"):
        train(config, tmp_path / "run", quiet=True)
    assert not (tmp_path / "run").exists()


def test_an_actor_that_dies_ends_the_run_and_keeps_the_checkpoint(tmp_path, monkeypatch):
    workers, start_worker = [], processes.Worker
    monkeypatch.setattr(processes, "Worker", lambda: workers.append(start_worker()) or workers[-1])
    with pytest.raises(WorkerError, match="during training"):
        train(tiny_config(*SETTINGS), tmp_path, callbacks=[lambda figures: workers[0].kill()], quiet=True)
    assert train(out=tmp_path, resume=True, settings=["processes=1"], quiet=True).finished
