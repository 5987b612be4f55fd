"""The same weights play the same cards by name, by folder and by file."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from own_networks import Plain, scrambled

from whist_env import Rules, Tables, load_agent
from whist_env.agents.network import network_agent
from whist_env.errors import CheckpointError
from whist_env.networks import Suits, save_network
from whist_env.networks.checkpoint import (
    MAX_JSON_BYTES,
    Checkpoint,
    read_checkpoint,
    read_metadata,
    write_checkpoint,
)
from whist_env.networks.metadata import Metadata, SearchDefaults
from whist_env.networks.names import FOLDERS

FIXTURES = Path(__file__).parents[1] / "fixtures"
CHAMPION = FOLDERS["champion-v3"]


@pytest.fixture
def copied(tmp_path):
    return shutil.copytree(CHAMPION, tmp_path / "copy")


@pytest.mark.parametrize("settings", ["", ",aim=game"])
def test_the_champion_is_one_player_however_it_is_named(settings, copied, seen, export):
    expected = load_agent(f"champion{settings}").probabilities(seen)
    assert export("champion", "--out", copied / "one.safetensors") == (0, "")
    (copied / "one.safetensors").rename(moved := copied.parent / "renamed")
    for path in (copied, copied / "checkpoint.json", *copied.glob("weights-*"), moved):
        np.testing.assert_array_equal(load_agent(f"{path}{settings}").probabilities(seen), expected)


def test_search_plays_alike_over_the_name_and_over_a_file(seen, tmp_path):
    read_checkpoint("champion").save(file := tmp_path / "one.safetensors")
    some = {key: rows[[1, 13, 25]] for key, rows in seen.items()}
    by_name, by_file = (load_agent(f"search:{name}").probabilities(some) for name in ("champion", file))
    np.testing.assert_array_equal(by_name, by_file)


def test_a_network_from_a_users_factory_exports(seen, export, tmp_path, monkeypatch):
    network, file = scrambled(Suits(8, 8, 1)), tmp_path / "mine.safetensors"
    monkeypatch.setattr("own_networks.make", lambda seed: network_agent(network), raising=False)
    assert export("own_networks:make", "--out", file) == (0, "")
    np.testing.assert_array_equal(load_agent(file).act(seen), network_agent(network).act(seen))


def test_a_file_keeps_the_aim_that_it_was_exported_with(seen, export, tmp_path):
    file = tmp_path / "game.safetensors"
    assert export("champion,aim=game", "--out", file) == (0, "")
    for by_file, by_name in ((file, "champion,aim=game"), (f"{file},aim=tricks", "champion")):
        np.testing.assert_array_equal(load_agent(by_file).act(seen), load_agent(by_name).act(seen))


@pytest.mark.parametrize(
    ("name", "out", "message"),
    [
        ("heuristic", "new.onnx", "only a network"),
        ("club", "new.pt", "must end in"),
        ("club,temperature=1", "new.safetensors", "no temperature"),
        ("club", "taken.safetensors", "--overwrite"),
    ],
)
def test_the_command_refuses_and_writes_nothing(name, out, message, export, tmp_path):
    (tmp_path / "taken.safetensors").write_text("mine")
    assert message in export(name, "--out", tmp_path / out)[1]
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("version", [2, 3])
def test_a_copy_without_its_end_of_game_network_is_refused_for_games(version, copied, seen):
    if version == 2:
        stored = json.loads((copied / "checkpoint.json").read_text("utf-8"))
        old = {key: stored[key] for key in stored.keys() - {"play", "game_network", "history"}}
        (copied / "checkpoint.json").write_text(json.dumps(old | {"format_version": 2}))
    shutil.rmtree(copied / "game")
    next(copied.glob("trainer-*")).unlink()
    checkpoint = read_checkpoint(copied)
    assert checkpoint.metadata.play == read_metadata("champion").play and not checkpoint.critic
    assert checkpoint.metadata.play.search == SearchDefaults(budget=3000, start=1, weight=50, horizon=3)
    np.testing.assert_array_equal(load_agent(copied).act(seen), load_agent("champion").act(seen))
    for use in (lambda: load_agent(copied, aim="game"), lambda: checkpoint.save(copied / "one.safetensors")):
        with pytest.raises(CheckpointError, match="game/ is missing"):
            use()


def test_each_of_two_networks_answers_at_its_own_scores_and_the_first_declares_the_second(seen, tmp_path):
    save_network(scrambled(Suits(8, 8, 1)), tmp_path, rules={})
    save_network(Plain(), tmp_path / "game", rules={"episode": "game"})
    both, first, second = (
        load_agent(path, trust=True) for path in (f"{tmp_path},aim=game", tmp_path, tmp_path / "game")
    )
    near = (seen["observation"][:, -6:-4].max(1) > 0.5)[:, None, None]
    assert 0 < near.mean() < 1
    expected = np.where(near, second.beliefs(seen), first.beliefs(seen))
    np.testing.assert_allclose(both.beliefs(seen), expected, atol=1e-3)
    assert first.has_belief_head and not both.has_belief_head and not both.symmetric_suits
    shutil.rmtree(tmp_path / "game")
    with pytest.raises(CheckpointError, match="game/ is missing"):
        load_agent(tmp_path, aim="game")


def test_a_stale_weights_file_is_refused(copied):
    stale = shutil.copy(next(FOLDERS["club-v1"].glob("weights-*")), copied)
    with pytest.raises(CheckpointError, match="is not the weights file"):
        load_agent(stale, aim="game")
    with pytest.raises(CheckpointError, match="not written by whist export"):
        load_agent(shutil.copy(stale, copied.parent))


def test_a_checkpoint_never_reads_the_disk_again(copied, seen):
    checkpoint = read_checkpoint(copied)
    shutil.rmtree(copied)
    agent = network_agent(pickle.loads(pickle.dumps(checkpoint)), aim="game")
    np.testing.assert_array_equal(agent.act(seen), load_agent("champion,aim=game").act(seen))


def test_history_adds_up_over_runs_and_play_follows_the_last():
    first = Metadata(options={}).trained_under([Rules(ranks=3)], ["partner-reversed-v1"])
    second = first.trained_under([Rules(episode="game")], ["heuristic-v1"])
    assert (second.history.ranks, second.history.agents) == ((3, 13), ("heuristic-v1", "partner-reversed-v1"))
    assert (first.play.ranks, first.play.score_shown("game")) == (3, (5, False))
    assert (second.play.ranks, second.play.score_shown("tricks")) == (13, None)


@pytest.mark.parametrize(("run", "score"), [("run-v1", (5, False)), ("run-v2", None)])
def test_older_formats_gain_their_play_and_history_and_export(run, score, seen, tmp_path):
    checkpoint = read_checkpoint(FIXTURES / run)
    assert (checkpoint.metadata.play.score_shown("game"), checkpoint.metadata.history.agents) == (
        score,
        ("random",),
    )
    checkpoint.save(file := tmp_path / "one.safetensors")
    np.testing.assert_array_equal(
        load_agent(file).probabilities(seen), network_agent(checkpoint).probabilities(seen)
    )


@pytest.mark.parametrize("stored", ["checkpoint-v3/run", "checkpoint-v3/one.safetensors"])
def test_format_3_plays_its_stored_cards(stored, seen):
    cards = json.loads((FIXTURES / "checkpoint-v3/cards.json").read_text("utf-8"))
    assert {aim: load_agent(FIXTURES / stored, aim=aim).act(seen).tolist() for aim in cards} == cards


def test_a_transposed_array_is_saved_as_it_reads(tmp_path):
    array = np.arange(6, dtype=np.float32).reshape(2, 3).T
    Checkpoint.of(Metadata(options={}), {"weight": array}).save(tmp_path / "one")
    np.testing.assert_array_equal(read_checkpoint(tmp_path / "one").arrays["weight"], array)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-10], "truncated or damaged"),
        (lambda data: data[:-4] + b"\1\2\3\4", "checksum"),
        (lambda data: data.replace(b'format_version\\": 3', b'format_version\\": 9'), "upgrade whist-env"),
    ],
)
def test_a_damaged_file_is_named(spoil, message, tmp_path):
    (tmp_path / "one.safetensors").write_bytes(
        spoil((FIXTURES / "checkpoint-v3/one.safetensors").read_bytes())
    )
    with pytest.raises(CheckpointError, match=rf"one\.safetensors.*{message}"):
        read_checkpoint(tmp_path / "one.safetensors")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: " " * MAX_JSON_BYTES + "{}", "larger than 16 MB"),
        (lambda: "[" * 40 + "]" * 40, "more than 32 levels"),
        (lambda: "[" * 100_000, "more than 32 levels"),
        (
            lambda: '{"format_version": 2, "environment_version": 0, "options": {}, "config": {"mix": 1}}',
            "damaged",
        ),
    ],
)
def test_metadata_beyond_the_limits_is_refused_by_name(make, message, tmp_path):
    (tmp_path / "checkpoint.json").write_text(make())
    with pytest.raises(CheckpointError, match=rf"checkpoint\.json.*{message}"):
        read_checkpoint(tmp_path)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_what_a_killed_save_leaves_is_removed_and_the_users_own_weights_are_not(moment, tmp_path):
    def arrays(value):
        return {"weights": {"array": np.full(3, value)}}

    write_checkpoint(tmp_path, Metadata(options={}), arrays(0))
    (own := tmp_path / "weights-0123abcd.safetensors").write_bytes(b"kept")
    program = f"""
import os, pathlib, sys, numpy
from whist_env.networks import checkpoint

def write_until_killed(path, data, write=checkpoint.write_whole):
    if path.name != "checkpoint.json" or {moment == "after"}:
        write(path, data)
    if path.name == "checkpoint.json":
        os._exit(9)

checkpoint.write_whole, folder = write_until_killed, pathlib.Path(sys.argv[1])
arrays = {{"weights": {{"array": numpy.ones(3)}}}}
checkpoint.write_checkpoint(folder, checkpoint.read_metadata(folder), arrays)
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path], check=False).returncode == 9
    assert read_checkpoint(tmp_path).arrays["array"][0] == (moment == "after")
    assert len(list(tmp_path.glob("weights-*"))) == 3
    write_checkpoint(tmp_path, Metadata(options={}), arrays(2))
    latest = read_metadata(tmp_path).files["weights"].name
    assert {file.name for file in tmp_path.iterdir()} == {"checkpoint.json", latest, own.name}


def test_the_weights_of_the_first_jax_recipe_play_the_same_cards(tmp_path):
    rng = np.random.RandomState(0)
    shapes = {"suit": (52, 48), "suit_bias": (48,), "own": (48, 48), "table": (144, 48), "out": (48, 13)}
    weights = {name: rng.normal(size=shape).astype("float32") for name, shape in shapes.items()}
    header = {"format": "whist-jax-recipe", "version": "1"}
    safetensors.numpy.save_file(weights, file := tmp_path / "weights.safetensors", header)
    agent, tables = load_agent(file), Tables(1, 0)
    for card in [35, 38, 36, 32, 48, 42, 51, 46, 43, 39, 45, 44, 22, 23, 13, 25, 11, 10, 12, 9, 5, 6, 4, 7]:
        assert agent.act(tables.observe()) == [card]
        tables.step([card])


def test_suits_checkpoints_play_without_torch_and_the_rest_say_what_to_install(tmp_path):
    program = r"""
import sys
sys.modules["torch"] = None
import pytest, whist_env, whist_env.agents.onnx
from whist_env.networks.checkpoint import read_checkpoint

read_checkpoint("champion").save(sys.argv[1])
seen = whist_env.Tables(2, seed=0, points_to_win=1).observe()
for name in (sys.argv[1], "champion,aim=game", "forgetful-v1", sys.argv[2], "search:champion,budget=300"):
    agent = whist_env.load_agent(name)
    assert seen["action_mask"][[0, 1], agent.act(seen)].all() and agent.beliefs(seen).shape == (2, 3, 52)
for needs_torch in (
    lambda: whist_env.load_agent("recurrent-v1"),
    lambda: whist_env.load_agent(sys.argv[3]),
    lambda: whist_env.load_agent("champion").module(),
    lambda: whist_env.networks.load_network,
):
    pytest.raises(whist_env.WhistError, needs_torch).match(r"torch is not installed.*\[train\]")
"""
    stored = FIXTURES / "run-v1", FIXTURES / "learners/suit-network-v1.safetensors"
    subprocess.run([sys.executable, "-c", program, tmp_path / "one", *stored], check=True)
