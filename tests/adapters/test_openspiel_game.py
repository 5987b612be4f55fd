import pickle
import subprocess
import sys

import numpy as np
import pytest
from adapters.reference import CASES, COPIERS, HANDS, aec_episode

pytest.importorskip("pyspiel")

import pyspiel
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import ismcts, mcts
from open_spiel.python.observation import make_observation

import whist_env
import whist_env.openspiel
from whist_env.agents.sampling import holding_probabilities
from whist_env.cards import cards_in
from whist_env.engine.observation import decode_views
from whist_env.errors import (
    IllegalCardError,
    IllegalCardWarning,
    InvalidCardError,
    InvalidInputError,
    ResetNeededError,
)


def load(**rules):
    if isinstance(rules.get("trump"), list):
        rules["trump"] = "-".join(rules["trump"])
    return pyspiel.load_game("python_whist", rules)


def advance(state, moves, seed=0):
    rng = np.random.default_rng(seed)
    while moves and not state.is_terminal():
        state.apply_action(rng.choice(state.legal_actions()))
        moves -= 1
    return state


def pack(deal):
    """The order of dealing that gives a deal: singly, from the dealer's left, the turn-up last."""
    hands = [sorted(cards_in(hand), key=lambda card: card == deal.turn_up) for hand in deal.hands]
    return [hands[(deal.dealer + 1 + place) % 4][place // 4] for place in range(52)]


def hands(state):
    return [whist_env.decode(np.array(state.observation_tensor(seat))).hand for seat in range(4)]


@pytest.mark.parametrize(
    "text",
    [
        "python_whist",
        "python_whist(episode=rubber,reward=points,honours=true,points_to_win=2,trump=H-NT-turn_up)",
        "python_whist(episode=game,reward=win,points_to_win=3)",
    ],
)
def test_passes_the_random_simulation_test(text):
    pyspiel.random_sim_test(pyspiel.load_game(text), num_sims=2, serialize=True, verbose=False)


@pytest.mark.parametrize(("rules", "options"), CASES)
def test_follows_the_aec_environment(rules, options):
    moments, game = aec_episode(5, rules, options), load(**rules)
    if options is None:
        state = game.new_initial_state().child(52 + moments[0].deal.dealer)
    else:
        state = game.new_dealt_state(5, options)
    for moment in moments:
        for card in pack(moment.deal) if state.is_chance_node() else ():
            state.apply_action(card)
        seat = moment.seat or 0
        assert np.array_equal(state.information_state_tensor(seat), moment.observations[seat]["observation"])
        assert np.array_equal(state.observation_tensor(3), moment.observations[3]["observation"])
        if moment.seat is not None:
            assert state.legal_actions_mask(seat) == moment.observations[seat]["action_mask"].tolist()
            state.apply_action(moment.card)
            assert state.is_terminal() or state.rewards() == state.returns() == [0] * 4
    assert state.is_terminal()
    assert game.min_utility() <= state.returns()[0] == sum(m.reward for m in moments) <= game.max_utility()
    assert len(state.history()) < game.max_game_length()


def test_chance_draws_a_dealer_and_then_deals_uniformly():
    state = load().new_initial_state()
    for left in (4, *range(52, 0, -1)):
        assert [chance for _, chance in state.chance_outcomes()] == [1 / left] * left
        advance(state, 1)
    assert not state.is_chance_node()


@pytest.mark.parametrize("moves", [0, 20, 53, 54, 75, 100, 104, 105, 130, 180, 10_000])
def test_a_resampled_state_looks_the_same_to_its_player_alone(moves):
    state = advance(load(episode="rubber", honours=True, trump="turn_up-NT").new_initial_state(), moves)
    sampler = pyspiel.UniformProbabilitySampler(7, 0.0, 1.0)
    for seat in range(4):
        other = state.resample_from_infostate(seat, sampler)
        assert other.information_state_string(seat) == state.information_state_string(seat)
        assert other.information_state_tensor(seat) == state.information_state_tensor(seat)
        assert (other.current_player(), other.returns()) == (state.current_player(), state.returns())
        assert str(replayed(other)) == str(other)
        if moves in (20, 53, 75, 130, 180):
            assert str(other) != str(state)


def replayed(state):
    fresh = state.get_game().new_initial_state()
    for move in state.history():
        fresh.apply_action_with_legality_check(move)
    return fresh


@pytest.mark.parametrize("trump", ["turn_up", "H-S"])
@pytest.mark.parametrize(
    "options", [{}, {"score": (4, 2)}, {"trump": "NT", "score": (0, 3)}, {"deal": HANDS, "turn_up": "HK"}]
)
def test_the_history_of_a_set_deal_keeps_its_score_and_trump(trump, options):
    state = load(episode="game", trump=trump).new_dealt_state(3, options)
    env = whist_env.env(episode="game", trump=trump.split("-"))
    env.reset(3, options)
    assert np.array_equal(replayed(state).observation_tensor(0), env.observe("player_0")["observation"])
    assert state.action_to_string(-1, state.history()[0]).startswith("NESW"[env.tables.deal(0).dealer])
    twin = replayed(advance(state, 10_000))
    assert (twin.information_state_string(0), twin.returns()) == (
        state.information_state_string(0),
        state.returns(),
    )


def test_a_set_score_must_be_short_of_the_game():
    move = load().new_dealt_state(0, {"score": (4, 0)}).history()[0]
    with pytest.raises(InvalidInputError, match="already won"):
        load(points_to_win=4).new_initial_state().apply_action(move)


def test_resampling_gives_each_hidden_card_its_exact_chance():
    state, seat, draws = advance(load().new_initial_state(), 53 + 34), 1, 400
    rng, held = np.random.default_rng(0), np.zeros((4, 52))
    for _ in range(draws):
        for owner, hand in enumerate(hands(state.resample_from_infostate(seat, rng.random))):
            held[(owner - seat) % 4, list(hand)] += 1 / draws
    exact = holding_probabilities(decode_views(np.array(state.observation_tensor(seat))))[0]
    assert np.abs(held[1:] - exact).max() < 0.1  # four standard errors
    assert not held[1:][exact == 0].any()


def test_the_information_state_recalls_earlier_deals_and_the_observation_does_not():
    state = advance(load(episode="rubber").new_initial_state(), 53 + 52 + 52 + 1)
    assert [
        text(0).count("Play:") for text in (state.information_state_string, state.observation_string)
    ] == [2, 1]


def test_observers_show_the_hands_that_they_are_asked_for():
    game = load()
    state = game.new_dealt_state(options={"deal": HANDS, "turn_up": "HK"})
    kinds = pyspiel.PrivateInfoType
    for private, shown in ((kinds.NONE, 0), (kinds.SINGLE_PLAYER, 1), (kinds.ALL_PLAYERS, 4)):
        kind = pyspiel.IIGObservationType(public_info=True, perfect_recall=False, private_info=private)
        observer = make_observation(game, kind)
        observer.set_from(state, 2)
        assert sum(part.sum() for name, part in observer.dict.items() if "hand" in name) == 13 * shown
        assert observer.string_from(state, 2).count("holds") == shown
    assert state.observation_string(0) == (
        "North holds AKQ2.J43.T98.765\nScore 0-0, games 0-0, dealer E, trump H, turn-up HK. Play:"
    )


@pytest.mark.parametrize("rules", [{}, {"episode": "game"}, {"episode": "game", "reward": "points"}])
def test_a_learner_that_reads_rewards_on_its_turns_and_at_the_end_gets_its_return(rules):
    env = rl_environment.Environment("python_whist", **rules)
    env.seed(0)
    step, paid = env.reset(), np.zeros(4)
    while not step.last():
        seat = step.current_player()
        paid[seat] += step.rewards[seat] if step.rewards else 0
        step = env.step([step.observations["legal_actions"][seat][0]])
    assert (paid + step.rewards).tolist() == env.get_state.returns() != [0] * 4
    assert env.observation_spec()["info_state"] == (whist_env.OBSERVATION_SIZE,)


def test_openspiels_ismcts_runs_as_it_comes():
    game = load()
    state = advance(game.new_initial_state(), 53 + 36)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(), uct_c=4, max_simulations=10)
    while not state.is_terminal():
        state.apply_action_with_legality_check(bot.step(state))
    assert len(state.history()) == 105


def test_shimmy_plays_a_whole_deal():
    compatibility = pytest.importorskip("shimmy.openspiel_compatibility")
    env = compatibility.OpenSpielCompatibilityV0(game_name="python_whist")
    env.reset(seed=0)
    for _ in range(52):
        _, _, terminated, truncated, info = env.last()
        assert not (terminated or truncated)
        env.step(info["action_mask"].argmax())
    assert env.last()[2:4] == (True, False)


@pytest.mark.parametrize("copier", [*COPIERS, lambda state: state.clone()])
@pytest.mark.parametrize("moves", [0, 30, 70])
def test_a_copy_goes_on_as_the_original_does(copier, moves):
    state = advance(load(episode="game", trump="H-S", points_to_win=3).new_initial_state(), moves)
    twin = copier(state)
    assert isinstance(twin, whist_env.openspiel.WhistState)
    for each in (state, twin):
        advance(each, 10_000)
    assert (twin.history(), twin.returns(), str(twin)) == (state.history(), state.returns(), str(state))


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_of_the_game_keeps_its_rules(copier):
    game = load(trump="H-S", honours=True)
    twin = copier(game)
    assert (str(twin), str(twin.new_dealt_state(0))) == (str(game), str(game.new_dealt_state(0)))


def test_a_pickle_opens_in_a_process_that_has_not_registered_the_game():
    state = advance(load().new_dealt_state(0, {"score": (2, 1)}), 5)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    opened = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(state), capture_output=True, check=True
    )
    assert opened.stdout.decode().splitlines() == str(state).splitlines()


@pytest.mark.parametrize("rule", ["replace", "retry"])
def test_illegal_cards_fare_as_in_the_aec_environment(rule):
    env, state = whist_env.env(illegal_move=rule), load(illegal_move=rule).new_dealt_state(0)
    env.reset(seed=0)
    with pytest.warns(IllegalCardWarning):
        for card in np.random.default_rng(0).integers(52, size=6000):
            if not state.is_terminal():
                env.step(card)
                state.apply_action(card)
    ours, theirs = env.tables.tricks[0]
    assert state.rewards() == [ours - theirs, theirs - ours] * 2
    assert np.array_equal(state.observation_tensor(0), env.observe("player_0")["observation"])
    assert state.resample_from_infostate(0, lambda: 0.5).history()[53:] == list(env.tables.plays(0))


def test_bad_moves_are_named_and_change_nothing():
    game = load(illegal_move="raise")
    dealing = game.new_initial_state().child(52).child(7)
    playing = game.new_dealt_state(options={"deal": HANDS, "turn_up": "HK"})
    for state, move, error, message in [
        (game.new_initial_state(), 7, InvalidInputError, "chance_outcomes"),
        (dealing, 7, InvalidInputError, "chance_outcomes"),
        (dealing, 52, InvalidInputError, "chance_outcomes"),
        (playing, 52, InvalidCardError, "0 to 51"),
        (playing, whist_env.parse_card("SA"), IllegalCardError, "South does not hold SA"),
        (advance(playing.clone(), 52), 0, ResetNeededError, "over"),
    ]:
        before = str(state), state.history()
        with pytest.raises(error, match=message):
            state.apply_action(move)
        assert (str(state), state.history()) == before


@pytest.mark.parametrize("rules", [{"trump": "H-X"}, {"trump": 3}, {"episode": "hand"}, {"honors": True}])
def test_bad_parameters_are_refused(rules):
    with pytest.raises((InvalidInputError, pyspiel.SpielError), match=next(iter(rules))):
        load(**rules)
