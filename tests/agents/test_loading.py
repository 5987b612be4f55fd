import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from playing import tables_after

import whist_env
from whist_env import load_agent
from whist_env.errors import AgentError, CheckpointError, InvalidInputError
from whist_env.networks.names import parse_name

RUN = Path(__file__).parents[1] / "fixtures" / "run-v1"


@pytest.mark.parametrize(
    "name", ["random", "heuristic", "novice", "club", "champion", "search:club,budget=300"]
)
def test_an_agent_plays_legal_cards_alone_or_in_a_batch(name):
    agent, tables = (
        load_agent(name),
        whist_env.Tables(3, seed=0, trump=["turn_up", "NT"], illegal_move="raise"),
    )
    for _ in range(104):
        seen = tables.observe()
        card = agent.act({key: array[0] for key, array in seen.items()})
        assert type(card) is int and seen["action_mask"][0, card]
        tables.step(agent.act(seen))
    assert agent.act(tables.observe(rows=[])).shape == (0,)


def test_random_is_uniform_and_follows_its_seed():
    seen = {key: array.repeat(13_000, axis=0) for key, array in tables_after(0, n=1).observe().items()}
    cards = load_agent("random", seed=1).act(seen)
    assert np.unique(cards, return_counts=True)[1] == pytest.approx([1000] * 13, abs=130)
    assert (cards == load_agent("random", seed=1).act(seen)).all()
    assert (cards != load_agent("random", seed=2).act(seen)).any()


@pytest.mark.parametrize(
    ("observation", "words"),
    [
        (lambda tables: tables.observe(tables.turn ^ 1), "not on play"),
        (lambda tables: tables.state(), "shape"),
        (lambda tables: {"obs": 1}, "'observation'"),
        (lambda tables: tables.observe()["observation"] - 0.5, "not a Whist position"),
    ],
)
def test_what_cannot_be_played_from_is_refused(observation, words):
    with pytest.raises(InvalidInputError, match=words):
        load_agent("random").act(observation(tables_after(5)))


def test_settings_have_a_text_form():
    assert parse_name("search:a,b,budget=500, style=bold") == (
        "search:a,b",
        {"budget": 500, "style": "bold"},
    )
    assert (
        load_agent("club,temperature=0.5").temperature
        == load_agent("club", temperature=0.5).temperature
        == 0.5
    )


def test_a_factory_is_found_in_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "my_first_bot.py").write_text(
        "class Bot:\n def __init__(self, seed, mood=None): self.given = seed, mood\n"
        " def act(self, seen): ...\n"
        "def nothing(seed): ...\ndef seedless(): ...\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    bot = load_agent("my_first_bot:Bot,mood=calm", seed=3)
    assert bot.given == (3, "calm") and load_agent(bot) is bot
    for name, words in (("nothing", "is not an agent"), ("seedless", "seed"), ("absent", "no attribute")):
        with pytest.raises(AgentError, match=words):
            load_agent(f"my_first_bot:{name}")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("heuristik", "Did you mean 'heuristic'"),
        ("", "no agent or file"),
        ("no_such_module:make", "No module named"),
        ("random,depth=2", "depth"),
        ("search:heuristic", "search needs a network"),
        (7, "not an agent"),
    ],
)
def test_bad_names(name, words):
    with pytest.raises(AgentError, match=words):
        load_agent(name)


@pytest.mark.parametrize("pattern", ["", "checkpoint.json", "weights-*"])
def test_a_version_1_checkpoint_opens_by_its_folder_or_its_files(pattern):
    agent = load_agent(next(RUN.glob(pattern)) if pattern else RUN)
    assert agent.act(tables_after(6, n=8).observe()).tolist() == [11, 31, 49, 36, 51, 4, 38, 50]


def truncate(file):
    file.write_bytes(file.read_bytes()[:200])


def rewrite(**changes):
    return lambda file: file.write_text(json.dumps(json.loads(file.read_text("utf-8")) | changes))


@pytest.mark.parametrize(
    ("pattern", "spoil", "words"),
    [
        ("weights-*", truncate, "truncated or damaged"),
        ("weights-*", Path.unlink, "is missing"),
        ("*.json", truncate, "truncated or damaged"),
        ("*.json", Path.unlink, "holds no checkpoint"),
        ("*.json", lambda file: file.write_text("[]"), "not a whist-env checkpoint"),
        ("*.json", rewrite(format_version=99), "format_version 99.*upgrade"),
        ("*.json", rewrite(environment_version=1), "environment_version 1.*upgrade"),
        ("*.json", rewrite(shape={"width": 16}), "does not fit"),
        (
            "*.json",
            rewrite(files={"weights": {"name": "../x.safetensors", "sha256": ""}}),
            "files.weights.name",
        ),
    ],
)
def test_damaged_checkpoints(tmp_path, pattern, spoil, words):
    shutil.copytree(RUN, tmp_path / "run")
    spoil(next((tmp_path / "run").glob(pattern)))
    with pytest.raises(CheckpointError, match=words):
        load_agent(tmp_path / "run")


def test_documented_names_need_only_the_plain_import():
    assert {"train", "TorchTables", "evaluation"} <= set(dir(whist_env))
    assert whist_env.evaluation.run_crossplay and whist_env.networks.export_onnx and whist_env.train
    assert whist_env.__version__.count(".") == 2
