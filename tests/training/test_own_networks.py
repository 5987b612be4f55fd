"""A user's class trains, resumes, plays and is searched over like ours, and opens only with trust."""

import json
import sys

import pytest
from playing import tables_after
from tiny_runs import TINY

from whist_env import load_agent, play_match, train
from whist_env.agents.sampling import holding_probabilities
from whist_env.errors import AgentError, CheckpointError
from whist_env.networks.checkpoint import read_metadata

SMALL = [setting for setting in TINY if not setting.startswith("network.")]


def own(name, *settings):
    return [*SMALL, f"network.architecture=mine:{name}", "network.options.hidden=12", "deals=64", *settings]


@pytest.fixture(scope="module", params=["Mine", "Full"])
def run(request, tmp_path_factory):
    return train("quick", tmp_path_factory.mktemp("own"), settings=own(request.param), quiet=True).folder


def test_it_plays_is_searched_over_and_has_beliefs(run):
    tables, agent = tables_after(40, n=2), load_agent(run, trust=True)
    assert play_match(f"{run},trust=true", "random", deals=20).deals == 20
    assert load_agent(f"search:{run},trust=true,budget=300").probabilities(
        tables.observe()
    ).sum() == pytest.approx(2)
    counted = (agent.beliefs(tables.observe()) == holding_probabilities(tables.views())).all()
    assert counted == (type(agent.module()).__name__ == "Mine") != agent.has_belief_head


def test_nothing_imports_it_without_trust(run, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "mine")
    attempts = [
        lambda: load_agent(run),
        lambda: train(out=run, resume=True),
        lambda: train(out=run, resume="auto"),
        lambda: train(out=tmp_path, init=run),
    ]
    for attempt in attempts:
        with pytest.raises(CheckpointError, match=r"class mine:.*runs its code.*trust"):
            attempt()
    assert "mine" not in sys.modules


def test_a_resumed_config_cannot_trust_itself(run, tmp_path):
    stored = json.loads((run / "checkpoint.json").read_text("utf-8"))
    stored["architecture"], stored["config"]["init"] = "suits-2", "x,trust=true"
    (tmp_path / "checkpoint.json").write_text(json.dumps(stored))
    with pytest.raises(CheckpointError, match="runs its code"):
        train(out=tmp_path, resume=True)


@pytest.mark.parametrize("names_it_again", [False, True])
def test_a_stopped_run_ends_as_an_unbroken_one(run, tmp_path, names_it_again):
    settings = own(read_metadata(run).architecture.removeprefix("mine:"), "reports.matches=2")
    train("quick", tmp_path, settings=settings, callbacks=[lambda figures: False], quiet=True)
    train(
        out=tmp_path, resume=True, quiet=True, **{"settings": settings} if names_it_again else {"trust": True}
    )
    assert read_metadata(tmp_path).files == read_metadata(run).files


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (own("Pair"), "gives a tuple, not logits of shape"),
        (own("Recurrent"), "mine:Recurrent is recurrent.*training/recipes/recurrent_ppo.py"),
        (own("Absent"), "cannot load 'mine:Absent'"),
        (own("Mine", "network.options.depth=2"), "cannot make mine:Mine.*depth"),
        (["network.architecture=transfomer"], "Did you mean 'transformer'"),
        (["network.architecture=transformer", "network.width=12"], "multiple of 8"),
    ],
)
def test_a_network_that_cannot_train_is_refused_and_leaves_no_folder(tmp_path, settings, words):
    with pytest.raises(AgentError, match=words):
        train("quick", tmp_path / "run", settings=settings, quiet=True)
    assert not (tmp_path / "run").exists()


def test_a_lazy_network_trains_and_opens(tmp_path):
    train("quick", tmp_path, settings=[*SMALL, "network.architecture=mine:Lazy", "deals=16"], quiet=True)
    assert load_agent(tmp_path, trust=True).act(tables_after(0, n=3).observe()).shape == (3,)


@pytest.mark.parametrize("random", [True, False])
def test_a_network_that_would_not_reopen_is_refused_within_one_iteration(tmp_path, random):
    settings = [*SMALL, "network.architecture=mine:Unsaved", f"network.options.random={random}", "minutes=60"]
    with pytest.raises(CheckpointError, match=r"cannot save Unsaved.*scale"):
        train("quick", tmp_path, settings=settings, quiet=True)
