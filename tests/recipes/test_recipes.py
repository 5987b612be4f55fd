"""The recipes whose libraries install together, run briefly in this process."""

import importlib
import platform
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

import whist_env
from whist_env.evaluation import play_match
from whist_training.hardware import flushing

pytestmark = pytest.mark.filterwarnings("error::whist_env.errors.IllegalCardWarning")

RECIPES = Path(__file__).parents[2] / "training/recipes"


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    """Runs a recipe in an empty folder, and gives the agent named in the command that it prints."""
    monkeypatch.syspath_prepend(RECIPES)
    monkeypatch.chdir(tmp_path)
    threads = torch.get_num_threads()

    def run(recipe, *options):
        monkeypatch.setattr(sys, "argv", [f"{recipe}.py", *options])
        importlib.import_module(recipe).main()
        whist, command, agent, opponent = shlex.split(capsys.readouterr().out.splitlines()[-1])
        assert (whist, command, opponent) == ("whist", "eval", "random")
        return whist_env.load_agent(agent)

    yield run
    torch.set_num_threads(threads)
    torch.set_flush_denormal(False)


def preferences(agent):
    return agent.probabilities(whist_env.Tables(20, seed=0).views())


def test_maskable_ppo_learns_to_beat_random(run):
    pytest.importorskip("sb3_contrib")
    agent = run("sb3_maskable_ppo", "--steps", "39000")
    assert play_match(agent, "random", deals=300).edge_ci95[0] > 0


def test_the_lines_in_the_readme_train_what_the_recipe_does(run):
    pytest.importorskip("sb3_contrib")
    agent = run("sb3_maskable_ppo", "--steps", "7000")
    readme = (RECIPES.parents[1] / "README.md").read_text(encoding="utf-8")
    (lines,) = re.findall(r"```python\n([^`]*from sb3_contrib[^`]*)```", readme)
    exec(re.sub(r"learn\([\d_]+\)", "learn(7000)", lines), {})
    np.testing.assert_array_equal(preferences(whist_env.load_agent("model.zip")), preferences(agent))


@pytest.mark.parametrize(
    ("library", "recipe"),
    [
        ("sb3_contrib", "sb3_self_play"),
        ("sb3_contrib", "sb3_ppo"),
        ("sb3_contrib", "sb3_dqn"),
        ("torchrl", "torchrl_ppo"),
        ("tianshou", "tianshou_ppo"),
        ("torch", "cleanrl_ppo"),
        ("torch", "deep_monte_carlo"),
    ],
)
def test_a_recipe_repeats_under_its_seed(run, library, recipe):
    pytest.importorskip(library)
    first, second = (run(recipe, "--steps", "300", "--seed", "3", "--out", out) for out in ("a", "b c"))
    np.testing.assert_array_equal(preferences(first), preferences(second))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="torch cannot flush on every CPU")
@pytest.mark.parametrize(("library", "recipe"), [("sb3_contrib", "sb3_dqn"), ("torch", "cleanrl_ppo")])
def test_a_recipe_flushes_subnormals(run, library, recipe):
    pytest.importorskip(library)
    assert not flushing()
    run(recipe, "--steps", "100")
    assert flushing()


@pytest.mark.parametrize(("library", "recipe"), [("sb3_contrib", "sb3_dqn"), ("torch", "cleanrl_ppo")])
def test_a_curve_changes_no_training(run, library, recipe, tmp_path):
    pytest.importorskip(library)
    steps = ["--steps", "100", *["--num-envs", "2"] * (recipe == "cleanrl_ppo")]
    plain, measured = run(recipe, *steps, "--out", "a"), run(recipe, *steps, "--out", "b", "--curve")
    np.testing.assert_array_equal(preferences(plain), preferences(measured))
    point = np.genfromtxt(tmp_path / "b/curve.csv", delimiter=",", names=True)
    assert point["steps"] >= 100
    assert point["low"] < point["edge"] < point["high"] < 0
    assert not (tmp_path / "a/curve.csv").exists()


def test_the_single_file_ppo_stands_alone_and_takes_opponents(run):
    source = (RECIPES / "cleanrl_ppo.py").read_text("utf-8")
    assert source.count("\n") < 200
    assert "recipe_tools" not in source
    options = ("cleanrl_ppo", "--steps", "1", "--num-envs", "8")
    alone, opposed = run(*options, "--out", "a"), run(*options, "--opponents", "random")
    assert not np.array_equal(preferences(alone), preferences(opposed))
    with pytest.raises(SystemExit, match="is not empty"):
        run(*options)
    with pytest.raises(SystemExit, match="no agent or file is named 'nobody'"):
        run(*options, "--opponents", "nobody")


COUNTER = """
import numpy as np

class Counter:
    recall = "last_trick"

    def __init__(self, seed=None):
        pass

    def initial_memory(self, n):
        return np.zeros(n)

    def act(self, observation, memory):
        assert (observation["observation"][:, :52].sum(1) == 13 - memory).all()
        return observation["action_mask"].argmax(1), memory + 1
"""


@pytest.mark.filterwarnings("ignore:.* is set to None")
@pytest.mark.parametrize(
    ("library", "recipe", "options"),
    [("torch", "cleanrl_ppo", ["--num-envs", "2", "--opponents"]), ("minari", "minari_dataset", ["--agent"])],
)
def test_a_recipe_seats_an_agent_with_memory(run, library, recipe, options, monkeypatch, tmp_path):
    pytest.importorskip(library)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))  # so that the recipe's setting is undone
    (tmp_path / "turn_counter.py").write_text(COUNTER)
    monkeypatch.syspath_prepend(tmp_path)
    agent = run(recipe, "--steps", "110", *options, "turn_counter:Counter")
    assert agent.checkpoint.metadata.play.score_shown("game") is not None  # it saw only single deals


def test_the_weights_of_the_old_jax_recipe_play_the_same_cards_under_their_long_name(run):
    rng = np.random.RandomState(0)
    shapes = {"suit": (52, 48), "suit_bias": (48,), "own": (48, 48), "table": (144, 48), "out": (48, 13)}
    weights = {name: rng.normal(size=shape).astype("float32") for name, shape in shapes.items()}
    safetensors.numpy.save_file(weights, "old.safetensors", {"format": "whist-jax-recipe", "version": "1"})
    agent, tables = (
        whist_env.load_agent("jax_old_weights:Agent,weights=old.safetensors"),
        whist_env.Tables(1, 0),
    )
    for card in [35, 38, 36, 32, 48, 42, 51, 46, 43, 39, 45, 44, 22, 23, 13, 25, 11, 10, 12, 9, 5, 6, 4, 7]:
        assert agent.act(tables.observe()) == [card]
        tables.step([card])


@pytest.mark.parametrize("gamma", [1, 0.5])
def test_the_single_file_ppo_passes_rewards_over_forced_turns_and_between_the_sides(run, gamma):
    """North chooses, a forced card wins North-South a trick, East chooses, and East-West win a trick."""
    batch = {
        "chose": torch.tensor([[True], [False], [True], [False]]),
        "rewards": torch.tensor([[0.0], [1], [0], [-1]]),
        "signs": torch.tensor([1, -1]),
        "values": torch.tensor([0.5, 0.25]),
    }
    east = gamma - 0.25
    north = (gamma - gamma**2 * 0.25 - 0.5) - 0.5 * gamma**2 * east
    assert importlib.import_module("cleanrl_ppo").gae(batch, gamma, gae_lambda=0.5).tolist() == [north, east]


def test_the_single_file_ppo_honours_its_discount_and_its_epochs(run):
    options = ("cleanrl_ppo", "--steps", "1", "--num-envs", "8")
    usual = preferences(run(*options))
    assert not np.array_equal(preferences(run(*options, "--gamma", "0.5", "--out", "a")), usual)
    assert not np.array_equal(preferences(run(*options, "--update-epochs", "2", "--out", "b")), usual)


def test_the_single_file_ppo_learns_a_custom_reward(run, monkeypatch):
    def for_high_cards(seen, cards, seats, rewards):
        return np.where(seats % 2 == 0, 1, -1) * (cards % 13) / 12

    monkeypatch.setattr(importlib.import_module("cleanrl_ppo"), "reward", for_high_cards)
    agent = run("cleanrl_ppo", "--steps", "10000", "--num-envs", "16", "--gamma", "0")
    first_leads = agent.act(whist_env.Tables(100, seed=1).observe())
    assert (first_leads % 13).mean() > 10  # a random card's rank is 6 on average


def test_deep_monte_carlo_gives_each_choice_the_rewards_that_its_side_got_from_then_on(run):
    recipe, tables = importlib.import_module("deep_monte_carlo"), whist_env.Tables(3, 0, autoreset=False)
    batch = recipe.play(tables, whist_env.networks.ActorCritic(), temperature=1)
    for observation, table, seat, found in zip(
        *(batch[key] for key in ("observations", "table", "seat", "returns")), strict=True
    ):
        so_far = (observation[whist_env.OBSERVATION_SLICES["tricks"]] * 13).round().numpy()
        won, lost = np.roll(tables.tricks[table], int(seat)) - so_far
        assert found == won - lost


@pytest.mark.recipe
def test_deep_monte_carlo_learns_to_beat_random(run):
    assert play_match(run("deep_monte_carlo", "--steps", "200000"), "random", deals=300).edge_ci95[0] > 0


@pytest.mark.filterwarnings("ignore:.* is set to None")
def test_a_minari_dataset_plays_again_in_its_recovered_environment(run, monkeypatch, tmp_path):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))  # so that the recipe's setting is undone
    run("minari_dataset", "--steps", "60", "--agent", "random")
    dataset = minari.load_dataset("whist/recorded-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (3, 78)

    env, episode = dataset.recover_environment(), dataset[2]
    env.reset(seed=int(next(iter(dataset.storage.get_episode_metadata([2])))["seed"]))
    for step, card in enumerate(episode.actions):
        observation, reward, ended, _, info = env.step(card)
        np.testing.assert_array_equal(
            observation["observation"], episode.observations["observation"][step + 1]
        )
        assert (reward, ended) == (episode.rewards[step], episode.terminations[step])
        assert info["tricks"].tolist() == episode.infos["tricks"][step + 1].tolist()


@pytest.mark.parametrize(("library", "recipe"), [("sb3_contrib", "sb3_ppo"), ("torch", "cleanrl_ppo")])
def test_a_tilde_in_the_folder_means_home(run, library, recipe, home):
    pytest.importorskip(library)
    run(recipe, "--steps=1", "--out=~/mine")
    assert any((home / "mine").iterdir()) and not (home.parent / "~").exists()


def test_a_recipe_keeps_out_of_an_earlier_run(run, tmp_path):
    pytest.importorskip("sb3_contrib")
    (earlier := tmp_path / "runs/sb3_ppo/model.zip").parent.mkdir(parents=True)
    earlier.write_text("precious")
    with pytest.raises(SystemExit, match="is not empty"):
        run("sb3_ppo")
    assert earlier.read_text("utf-8") == "precious"


@pytest.mark.parametrize("option", ["--steps=0", "--steps=many", "--seed=-1", "--threads=0"])
def test_a_bad_option_is_named(run, capsys, option):
    pytest.importorskip("sb3_contrib")
    with pytest.raises(SystemExit):
        run("sb3_ppo", option)
    assert "is not a whole number" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("recipe", "module", "extra"),
    [
        ("sb3_maskable_ppo", "sb3_contrib", "sb3"),
        ("torchrl_ppo", "tensordict.nn", "torchrl"),
        ("tianshou_ppo", "tianshou.algorithm", "tianshou"),
        ("minari_dataset", "h5py", "minari"),
        ("benchmarl_mappo", "benchmarl.algorithms", "benchmarl"),
        ("cleanrl_ppo", "torch", "train"),
        ("deep_monte_carlo", "torch", "train"),
        ("recurrent_ppo", "torch", "train"),
        ("recipe_tools", "torch", "train"),
    ],
)
def test_a_missing_library_gets_one_line(run, monkeypatch, recipe, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, recipe, raising=False)
    with pytest.raises(SystemExit, match=rf'^error: \S+ is not installed.*pip install "\.\[{extra}\]"$'):
        run(recipe)
