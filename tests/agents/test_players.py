"""A name is one player, wherever it sits and whenever it is asked."""

import shutil
from collections import Counter
from pathlib import Path
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from evaluation.match_bots import Lowest
from playing import tables_after

import whist_env
from whist_env import Referee, load_agent, play_match
from whist_env.agents.spec import Spec
from whist_env.errors import AgentError
from whist_env.networks.names import FOLDERS

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Notes(Lowest):
    """Writes down every hand that it is dealt."""

    made: ClassVar[list] = []

    def __init__(self, seed, aim="tricks"):
        self.aim, self.hands = aim, set()
        self.made.append(self)

    def act(self, observation):
        self.hands |= {
            tuple(view.hand) for view in whist_env.decode_batch(observation) if len(view.hand) == 13
        }
        return super().act(observation)


class LikesLowCards(Lowest):
    def probabilities(self, observation):
        return observation["action_mask"] / (1 + np.arange(52) % 13)


@pytest.fixture
def notes():
    Notes.made.clear()
    return f"{__name__}:Notes"


def test_no_instance_sees_two_hands_of_a_deal_or_is_loaded_twice(notes):
    boards = play_match(notes, "random", 40, workers=1, keep_boards=True).boards()
    assert len(Notes.made) == 1 + 4  # the first is only asked what it declares
    for board in boards:
        hands = {tuple(whist_env.cards.cards_in(hand)) for hand in board.deal.hands}
        assert sorted(len(agent.hands & hands) for agent in Notes.made) == [0, 1, 1, 1, 1]


def test_an_environment_gives_each_seat_its_own_instance(notes):
    env = gymnasium.make("whist_env:Whist-v0", partner=notes, opponents=notes)
    seen, _ = env.reset(seed=0)
    env.step(seen["action_mask"].argmax())
    assert sorted(len(agent.hands) for agent in Notes.made) == [0, 1, 1, 1]


def test_no_setting_is_added_to_a_name(notes):
    assert play_match(notes, "random", 1, workers=1, episode="game").a == notes
    gymnasium.make("whist_env:Whist-v0", partner=notes, episode="rubber", seat="W").reset(seed=0)
    assert {agent.aim for agent in Notes.made} == {"tricks"}


def test_a_match_plays_and_names_the_weights_that_it_began_with(tmp_path):
    run = shutil.copytree(FOLDERS["novice-v1"], tmp_path / "run")

    class Replaces(Lowest):
        def act(self, observation):
            if not (run / "replaced").exists():
                shutil.rmtree(run)
                shutil.copytree(FIXTURES / "run-v2", run).joinpath("replaced").touch()
            return super().act(observation)

    live, before = play_match(run, Replaces(), 12), play_match("novice", Lowest(), 12)
    assert live.edges.tolist() == before.edges.tolist()
    assert live.players["a"][0]["weights"] == before.players["a"][0]["weights"] != Spec.parse(run).digest
    assert f"played with the weights {Spec.parse('novice').digest[:8]}" in live.to_html()


@pytest.mark.parametrize("aim", ["tricks", "game"])
def test_search_plays_alike_by_name_by_folder_and_by_file(aim, tmp_path):
    folder = shutil.copytree(FOLDERS["champion-v3"], tmp_path / "copy")
    Spec.parse("champion").checkpoint.save(tmp_path / "one.safetensors")
    tables = tables_after(9, n=3, episode="game")
    tables.records["score"] = 3, 4
    sources = ("champion-v3", folder, next(folder.glob("weights-*")), tmp_path / "one.safetensors")
    first, *others = (
        load_agent(f"search:{source},budget=400", aim=aim).probabilities(tables.observe())
        for source in sources
    )
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize(
    ("name", "fixed_name", "runs_code"),
    [
        ("champion,aim=game", "champion-v3,aim=game", False),
        ("search:club,budget=300", "search:club-v1,budget=300", False),
        ("heuristic", "heuristic-v1", False),
        ("club,trust=true", "club-v1,trust=true", True),
        ("search:no_such_module:Bot", "search:no_such_module:Bot", True),
        ("openspiel:no_such_module:bot", "openspiel:no_such_module:bot", True),
    ],
)
def test_parsing_a_name_runs_no_code(name, fixed_name, runs_code):
    spec = Spec.parse(name)
    assert (spec.fixed_name, spec.runs_code) == (fixed_name, runs_code)


def test_the_referee_and_search_use_a_users_probabilities():
    tables, name = tables_after(30, n=4), f"{__name__}:LikesLowCards"
    stated = LikesLowCards().probabilities(tables.observe())
    found = Referee(tables, name).probabilities()
    assert found == pytest.approx(stated / stated.sum(axis=1, keepdims=True))
    assert load_agent(f"search:{name},start=13").probabilities(tables.observe()) == pytest.approx(found)
    searched = load_agent(f"search:{name},budget=400").probabilities(tables.observe())
    assert searched != pytest.approx(found) and not searched[found == 0].any()
    with pytest.raises(AgentError, match="that has probabilities"):
        load_agent("search:evaluation.match_bots:Lowest")


def test_a_result_has_the_counters_of_its_own_match():
    class Counts(Lowest):
        counters, details = Counter(decisions=1000, unusable=0), {"prompt_version": 7}

        def act(self, observation):
            self.counters["decisions"] += len(observation["action_mask"])
            return super().act(observation)

    result = play_match(Counts(), "random", 10)
    assert result.players["a"][0]["counters"] == {"decisions": 520, "unusable": 0}
    assert "0 of 520 decisions (0.0%)" in result.to_html() and "prompt version 7" in result.to_html()
