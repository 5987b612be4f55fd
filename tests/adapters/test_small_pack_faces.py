"""Every environment takes `ranks`, and agents and OpenSpiel's policies stand in for one another."""

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test
from playing import random_cards, tables_after

import whist_env
from whist_env.errors import AgentError, InvalidInputError


@pytest.fixture
def spiel():
    return pytest.importorskip("whist_env.openspiel")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rules", [{"ranks": 2}, {"ranks": 3, "episode": "game"}])
def test_pettingzoo_accepts_a_small_pack(rules):
    api_test(whist_env.env(**rules), 50)
    parallel_api_test(whist_env.parallel_env(**rules), 50)


@pytest.mark.parametrize("ranks", [2, 5])
def test_a_learner_plays_one_card_for_each_rank(ranks):
    envs = gymnasium.make_vec("whist_env:Whist-v0", 8, ranks=ranks, state=True)
    seen, rng, total = envs.reset(seed=0)[0], np.random.default_rng(0), 0
    for card in range(ranks):
        assert (seen["state"][:, :52].sum(axis=1) == ranks - card).all()
        seen, rewards, over, _, info = envs.step(random_cards(seen["action_mask"], rng))
        assert (over == (card == ranks - 1)).all() and seen["action_mask"].any(axis=1).all()
        total += rewards
    assert (total == info["tricks"] @ [1, -1]).all()


def test_the_environment_takes_a_small_deal():
    env = whist_env.env(ranks=2, render_mode="ansi")
    env.reset(options={"deal": "N:AK... .AK.. ..AK. ...AK"})
    assert "S AK  H -" in env.render()


def test_both_engines_show_critics_the_same_hands():
    ours, theirs = whist_env.Tables(4, 0, ranks=3), whist_env.TorchTables(4, 0, ranks=3)
    for _ in range(11):
        cards = ours.observe()["action_mask"].argmax(axis=1)
        ours.step(cards), theirs.step(cards)
        assert all(np.array_equal(ours.hands(seat), theirs.hands(seat)) for seat in (None, "E"))
    assert (ours.deal(1), ours.plays(1)) == (theirs.deal(1), theirs.plays(1))
    assert np.array_equal(ours.ending(1).tricks, theirs.ending(1).tricks)
    assert np.array_equal(ours.play_out(), theirs.play_out())


@pytest.mark.parametrize("rules", ["ranks=2", "ranks=3,reward=points", "ranks=2,episode=game,reward=win"])
def test_openspiel_accepts_a_small_pack(spiel, rules):
    import pyspiel

    pyspiel.random_sim_test(pyspiel.load_game(f"python_whist({rules})"), 3, serialize=False, verbose=False)


def test_a_bot_plays_a_small_pack(spiel):
    seen = tables_after(5, n=3, ranks=3).observe()
    cards = whist_env.load_agent("openspiel:ismcts,simulations=10").act(seen)
    assert seen["action_mask"][range(3), cards].all()


def test_a_policy_has_the_chances_with_which_the_agent_plays(spiel):
    game, seen = spiel.WhistGame(), whist_env.Tables(1, 4).observe()
    state, trained = game.new_dealt_state(4), whist_env.load_agent("club").probabilities(seen)[0]
    greedy, drawn, uniform = (
        spiel.AgentPolicy(game, name).action_probabilities(state)
        for name in ("club", "club,temperature=1", "random")
    )
    assert greedy[trained.argmax()] == 1 and list(greedy) == state.legal_actions()
    assert list(drawn.values()) == pytest.approx(trained[state.legal_actions()], abs=1e-6)
    assert list(uniform.values()) == pytest.approx([1 / 13] * 13)
    with pytest.raises(InvalidInputError, match="on play"):
        spiel.AgentPolicy(game, "random").action_probabilities(game.new_initial_state())


@pytest.mark.parametrize(("plies", "rules"), [(3, {"ranks": 3}), (62, {"episode": "rubber", "trump": "H"})])
def test_an_agent_comes_back_from_a_policy_unchanged(spiel, plies, rules):
    class Watcher:
        """Its card depends on every value of the observation."""

        def act(self, seen):
            draws = (seen["observation"] * 52).round() @ np.arange(465)
            return (seen["action_mask"] * (2 + np.sin(draws[:, None] * np.arange(1, 53)))).argmax(axis=1)

    seen = tables_after(plies, **rules).observe()
    back = spiel.PolicyAgent(spiel.AgentPolicy(spiel.WhistGame(rules), Watcher()))
    assert (back.act(seen) == Watcher().act(seen)).all()


def test_one_of_openspiels_policies_plays(spiel):
    from open_spiel.python.policy import UniformRandomPolicy

    agent = spiel.PolicyAgent(UniformRandomPolicy(spiel.WhistGame()), seed=0)
    seen = tables_after(6, n=40, ranks=4).observe()
    assert agent.probabilities(seen) == pytest.approx(whist_env.load_agent("random").probabilities(seen))
    assert (
        seen["action_mask"][range(40), agent.act(seen)].all() and (agent.act(seen) != agent.act(seen)).any()
    )
    with pytest.raises(AgentError, match="not an OpenSpiel policy"):
        spiel.PolicyAgent("random")
