import numpy as np
import pytest
from adapters.reference import COPIERS

pytest.importorskip("pyspiel")

import pyspiel
from open_spiel.python.algorithms import mcts
from open_spiel.python.policy import UniformRandomPolicy

import whist_env
from whist_env.errors import AgentError
from whist_env.evaluation import play_match
from whist_env.openspiel import BotAgent, PolicyAgent, WhistGame
from whist_env.openspiel.agents import CompiledRollout


class Spy(pyspiel.Bot):
    """Keeps the states that it is given."""

    def __init__(self, card=None):
        super().__init__()
        self.card, self.restarts, self.states = card, 0, []

    def restart_at(self, state):
        self.restarts += 1

    def step(self, state):
        self.states.append(state)
        return state.legal_actions()[0] if self.card is None else self.card


def make_mcts(game, player, rng, simulations):
    return mcts.MCTSBot(game, 2, simulations, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)


def make_compiled(game, player, rng):
    return pyspiel.make_uniform_random_bot(player, rng.randint(2**31))


def tables_after(cards, size=3, **rules):
    tables, agent = whist_env.Tables(size, seed=0, **rules), whist_env.load_agent("random")
    for _ in range(cards):
        tables.step(agent.act(tables.observe()))
    return tables


@pytest.mark.parametrize("cards", [0, 7, 51, 52 * 5 + 30])
def test_a_bot_sees_the_seats_observation_and_not_the_true_hidden_cards(cards):
    tables = tables_after(
        cards, episode="rubber", honours=True, points_to_win=7, trump=["turn_up", "NT", "S"]
    )
    spy, observation = Spy(), tables.observe()
    BotAgent(lambda game, player, rng: spy, seed=0).act(observation)
    assert spy.restarts == 3
    for table, state in enumerate(spy.states):
        assert state.current_player() == 0
        assert np.array_equal(state.observation_tensor(0), observation["observation"][table])
        true_left = tables.observe((tables.turn + 1) % 4)["observation"][table]
        assert np.array_equal(state.observation_tensor(1), true_left) == (cards == 51)


@pytest.mark.parametrize(
    "name",
    [
        "openspiel:ismcts,simulations=4",
        "openspiel:random",
        "openspiel:adapters.test_openspiel_bots:make_mcts,simulations=4,reward=points",
        "openspiel:adapters.test_openspiel_bots:make_compiled",
    ],
)
def test_bots_play_legal_cards_that_a_seed_repeats(name):
    observation = tables_after(20, size=12).observe()
    first, again, other = (whist_env.load_agent(name, seed=seed).act(observation) for seed in (1, 1, 2))
    assert observation["action_mask"][np.arange(12), first].all()
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_goes_on_as_the_original_does(copier):
    agent, observation = whist_env.load_agent("openspiel:ismcts", simulations=4), tables_after(8).observe()
    agent.act(observation)
    twin = copier(agent)
    assert agent.act(observation).tolist() == twin.act(observation).tolist()


@pytest.mark.parametrize("reward", ["tricks", "points"])
def test_the_compiled_rollout_values_a_state_as_openspiels_own_does(reward):
    state, rng = WhistGame({"reward": reward}).new_dealt_state(1), np.random.RandomState(0)
    for _ in range(34):
        state.apply_action(state.legal_actions()[0])
    ours, theirs = (
        np.array([evaluator.evaluate(state) for _ in range(400)])
        for evaluator in (CompiledRollout(rng), mcts.RandomRolloutEvaluator(1, rng))
    )
    error = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / 400)
    assert (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) < 4 * error).all()


def test_a_bot_plays_a_match():
    first, again = (play_match("openspiel:ismcts,simulations=2", "random", deals=2).edge for _ in range(2))
    assert -6.5 <= first == again <= 6.5


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("openspiel:ismct", "Did you mean 'ismcts'"),
        ("openspiel:", "no OpenSpiel bot"),
        ("openspiel:ismcts,simulations=1", "simulations must be"),
        ("openspiel:ismcts,uct_c=high", "uct_c must be"),
        ("openspiel:ismcts,sims=5", "sims"),
        ("openspiel:ismcts,reward=money", "reward must be"),
        ("openspiel:nowhere:make", "cannot load"),
        ("openspiel:adapters.test_openspiel_bots:make_mcts", "simulations"),
    ],
)
def test_bad_names_and_settings_fail_on_loading(name, message):
    with pytest.raises(whist_env.WhistError, match=message):
        whist_env.load_agent(name)


@pytest.mark.parametrize(("bot", "message"), [(Spy(card=-1), "Spy chose -1"), (None, "no step method")])
def test_a_faulty_bot_is_named(bot, message):
    with pytest.raises(AgentError, match=message):
        BotAgent(lambda game, player, rng: bot).act(tables_after(0).observe())


@pytest.mark.parametrize("recall", ["deal", "last_trick"])
def test_a_policy_is_shown_the_recall_of_its_own_game(recall):
    class Watcher(UniformRandomPolicy):
        def action_probabilities(self, state, player_id=None):
            self.seen = state.observation_tensor()
            return super().action_probabilities(state)

    policy, tables = Watcher(WhistGame({"recall": recall})), whist_env.Tables(1, seed=0)
    for _ in range(13):
        tables.step(tables.observe()["action_mask"].argmax(1))
    PolicyAgent(policy).act(tables.observe())
    np.testing.assert_allclose(policy.seen, tables.observe(recall=recall)["observation"][0])
