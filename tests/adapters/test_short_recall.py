"""Every adapter takes `recall="last_trick"`, and none gives a forgotten card away."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from playing import random_cards

import whist_env
from whist_env import Deal
from whist_env.cards import bitboard

SHORT = {"recall": "last_trick"}


@pytest.fixture(scope="module")
def twins():
    """Two deals with their play. North, East and South see them differ only in the turn-up and trick one."""
    deals = []
    for low, turn_up in (([2, 1, 0], 0), ([0, 13, 1], 1)):  # in the second, South shows out of clubs
        plays = [12, *low]  # North wins every trick, and the later ones are the same in both deals
        plays += [25, 15, 16, 17, 24, 18, 19, 20, 38, 26, 27, 28]
        spare = [card for card in range(52) if card not in {*plays, 0, 1, 2, 13}]
        others = sorted({0, 1, 2, 13} - set(low))
        clubs, rest = [card for card in spare if card < 13], [card for card in spare if card >= 13]
        left = [clubs, rest[:9], rest[9:18], rest[18:] + others]
        hands = tuple(bitboard([*plays[seat::4], *left[seat]]) for seat in range(4))
        deals.append((Deal(hands, turn_up=turn_up), plays))
    return deals


def seen_in_aec(deal, plays, **options):
    env = whist_env.env(illegal_move="raise", **options)
    env.reset(options=deal_options(deal))
    for card in plays:
        env.step(card)
    return [env.observe(agent) for agent in env.agents[:3]], env.last(), [env.infos[a] for a in env.agents]


def seen_in_a_frame(deal, plays, **options):
    env = whist_env.env(render_mode="ansi", render_seat="N", **options)
    env.reset(options=deal_options(deal))
    for card in plays:
        env.step(card)
    return env.render()


def seen_in_parallel(deal, plays, **options):
    env = whist_env.parallel_env(illegal_move="raise", **options)
    env.reset(options=deal_options(deal))
    steps = [env.step(dict.fromkeys(env.agents, card)) for card in plays]
    return [[part[agent] for agent in env.agents[:3]] for part in steps[-1]]


def seen_in_openspiel(deal, plays, **options):
    pyspiel = pytest.importorskip("pyspiel")
    pytest.importorskip("whist_env.openspiel")
    state = pyspiel.load_game("python_whist", options).new_dealt_state(options=deal_options(deal))
    for card in plays:
        state.apply_action(card)
    return [(state.observation_tensor(seat), state.observation_string(seat)) for seat in range(3)]


def deal_options(deal):
    return {
        "deal": "N:" + " ".join(map(whist_env.cards.hand_text, deal.hands)),
        "turn_up": whist_env.card_name(deal.turn_up),
    }


@pytest.mark.parametrize("seen", [seen_in_aec, seen_in_a_frame, seen_in_parallel, seen_in_openspiel])
@pytest.mark.parametrize("cards", [8, 10, 16])
def test_deals_that_differ_only_in_forgotten_cards_look_the_same(twins, seen, cards):
    def look_alike(**options):
        return data_equivalence(*(seen(deal, plays[:cards], **options) for deal, plays in twins), exact=True)

    assert look_alike(**SHORT)
    assert not look_alike()


def gymnasium_steps(**options):
    env = gymnasium.make("Whist-v0", **options)
    yield env.reset(seed=0), env.tables
    while True:
        yield env.step(env.action_masks().argmax()), env.tables


def vector_steps(**options):
    env = gymnasium.make_vec("Whist-v0", 3, **options)
    yield env.reset(seed=0), env.tables
    while True:
        yield env.step(env.action_masks().argmax(1)), env.tables


@pytest.mark.parametrize("steps", [gymnasium_steps, vector_steps])
def test_the_learner_sees_the_last_trick_and_the_other_agents_play_as_before(steps):
    for _, (short, tables), (whole, _) in zip(range(14), steps(**SHORT), steps(), strict=False):
        assert (short[0]["observation"] == tables.observe(0, **SHORT)["observation"]).all()
        assert data_equivalence(short[1:], whole[1:], exact=True)  # the rewards and the infos


def test_an_sb3_zip_will_record_the_rules():
    sb3 = pytest.importorskip("whist_env.envs.sb3")
    for env in (sb3.WhistVecEnv(2, state=True, **SHORT), gymnasium.make("Whist-v0", state=True, **SHORT)):
        rules = pickle.loads(pickle.dumps(env.action_space)).rules
        assert (rules["recall"], rules["state"], rules["episode"]) == ("last_trick", True, "deal")


def test_openspiel_learners_are_given_the_short_observation():
    pyspiel = pytest.importorskip("pyspiel")
    pytest.importorskip("whist_env.openspiel")
    from open_spiel.python import rl_environment

    game, rng = pyspiel.load_game("python_whist(recall=last_trick)"), np.random.default_rng(0)
    state, tables = game.new_dealt_state(seed=0), whist_env.Tables(1, seed=0, **SHORT)
    for _ in range(21):
        tables.step(cards := random_cards(tables.observe()["action_mask"], rng))
        state.apply_action(int(cards[0]))
    assert state.observation_tensor(1) == tables.observe(1)["observation"][0].tolist()
    assert state.information_state_string(1).count(":") > 21  # by OpenSpiel's definition it recalls all
    assert rl_environment.Environment(game).use_observation
    assert [game.team_of(player) for player in range(4)] == [0, 1, 0, 1]


def test_copies_of_the_infos_keep_the_mask():
    env = whist_env.env()
    env.reset(seed=0)
    once = copy.deepcopy(env.infos)
    for copied in (once, copy.deepcopy(once), pickle.loads(pickle.dumps(once))):
        assert data_equivalence(dict(copied["player_0"]), env.infos["player_0"], exact=True)
