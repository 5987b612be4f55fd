"""The tracks game, teamwork and conventions."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from evaluation.match_bots import Impatient, Lowest

from whist_env import Board, Deal, parse_card, read_pbn, write_pbn
from whist_env._support.files import CHECKPOINTS
from whist_env.agents.partners import HELD_OUT, PARTNERS, TRAINING
from whist_env.errors import InvalidInputError
from whist_env.evaluation import Interrupted, Scorecard, play_match, run_benchmark
from whist_env.evaluation.scorecard import ladder
from whist_env.evaluation.scorecard.conventions import habits_in
from whist_env.evaluation.scorecard.deal_set import benchmark_deal
from whist_env.evaluation.scorecard.teamwork import RESPONSES_FILE

FIXTURES = Path(__file__).parents[1] / "fixtures" / "evaluation"
DEALS = [benchmark_deal(number) for number in range(4)]
RESPONSES = json.loads(RESPONSES_FILE.read_bytes())["responses"]


def test_the_game_track_plays_games_to_five_with_honours(whist, monkeypatch):
    monkeypatch.setattr(ladder, "FAST_RUNGS", ("random", "heuristic-v1"))
    status, out, _ = whist("benchmark heuristic random --track game --deals 4 --workers 1 --json")
    entry, other = json.loads(out)["agents"]
    result = play_match("heuristic", "random", DEALS, episode="game", honours=True)
    weak, itself = entry["games"]
    assert (weak["games_won"], tuple(weak["games_won_ci95"])) == result.figures["games_won"]
    assert (status, weak["edge"], itself["games_won"]) == (0, result.edge, 0.5)
    assert (other["games"][1]["games_won"], other["games"][1]["edge"]) == (
        1 - weak["games_won"],
        -result.edge,
    )
    assert "rungs" not in entry


def test_teamwork_is_scaled_from_the_heuristic_to_the_response():
    card = run_benchmark(Lowest(), "heuristic", track="teamwork", deals=4, workers=1)
    ours, anchored = (entry.teamwork for entry in card.agents)
    assert [one.partner.name for one in ours.partners] == [*HELD_OUT, *TRAINING]
    assert [one.score for one in anchored.partners] == [0] * 8
    for one, zero in zip(ours.partners, anchored.partners, strict=True):
        assert one.scale == pytest.approx((zero.edge, zero.edge + RESPONSES[one.partner.name]["gain"]))
        assert one.score == pytest.approx((one.edge - one.scale[0]) / (one.scale[1] - one.scale[0]))
    result = play_match((Lowest(), HELD_OUT[0]), "heuristic", DEALS)
    assert (ours.partners[0].edge, *ours.partners[0].edge_ci95) == pytest.approx(
        (result.edge, *result.edge_ci95)
    )
    for mean, half in ((ours.held_out, ours.partners[:4]), (ours.training, ours.partners[4:])):
        assert (mean.edge, mean.score) == pytest.approx(
            np.mean([(one.edge, one.score) for one in half], axis=0)
        )


def test_every_partner_has_a_response_that_is_clearly_better_than_the_heuristic():
    assert tuple(RESPONSES) == PARTNERS
    assert all(response["gain_ci95"][0] > 0.1 for response in RESPONSES.values())


def test_teamwork_names_a_held_out_partner_that_the_run_has_met(tmp_path):
    folder = shutil.copytree(CHECKPOINTS / "novice-v1", tmp_path / "run")
    stored = json.loads((folder / "checkpoint.json").read_text("utf-8"))
    stored["config"]["seating"]["partners"] = [TRAINING[0], HELD_OUT[1]]
    (folder / "checkpoint.json").write_text(json.dumps(stored))
    note = run_benchmark(folder, track="teamwork", deals=1, workers=1).notes[0]
    assert f"trained with {HELD_OUT[1]}." in note


def test_ctrl_c_keeps_the_partners_that_were_measured():
    with pytest.raises(Interrupted) as caught:
        run_benchmark(Impatient(120), track="teamwork", deals=2, workers=1)
    card = caught.value.result
    assert 0 < len(card.agents[0].teamwork.partners) < 8 and not card.complete
    assert HELD_OUT[0] in card.to_html()


def test_the_classical_partner_keeps_every_convention_and_the_reversed_one_does_not():
    card = run_benchmark(
        "partner-classical-v1", "partner-reversed-v1", track="conventions", deals=700, workers=1
    )
    classical, other = ({habit.name: habit for habit in entry.conventions.habits} for entry in card.agents)
    assert {name: habit.share for name, habit in classical.items() if habit.cases} == {
        name: habit.classical for name, habit in classical.items() if name != "doubleton"
    }
    assert other["ace_king"].leads == {"A": 1} and other["high_low_three"].share > 0.8


def test_a_habit_counts_only_the_first_side():
    hands = "N:AK742.963.QJ.852 Q98.AKQ.T98.AKQJ 53.JT8.AK765.T97 JT6.7542.432.643"
    deal = Deal.from_options({"deal": hands, "dealer": "W", "trump": "C"})
    boards = play_match("partner-classical-v1", "partner-cashing-v1", [deal], keep_boards=True).boards()
    habits = {habit.name: habit for habit in habits_in(boards)}
    assert boards[1].plays[0] == parse_card("SA")
    assert (habits["ace_king"].leads, habits["ace_king"].cases) == ({"K": 1}, 1)
    assert (habits["high_low_two"].share, habits["five_trumps"].share) == (1, None)


def test_signals_are_worth_what_is_lost_among_equal_cards():
    card = run_benchmark("heuristic", track="conventions", deals=300, workers=1)
    signals = card.agents[0].conventions.signals
    assert signals.worth == pytest.approx(signals.edge - signals.edge_at_random)
    # Equal cards take the same tricks, so only the few deals with a misread signal differ.
    assert signals.edge == 0 != signals.worth and abs(signals.worth) < 0.06


def test_an_agent_agrees_with_its_own_record(whist):
    write_pbn("own.pbn", play_match("heuristic", "heuristic", 3, keep_boards=True).boards())
    _, out, _ = whist(
        "benchmark heuristic random --track conventions --pbn own.pbn --deals 1 --workers 1 --json"
    )
    own, other = (entry["conventions"]["agreement"] for entry in json.loads(out)["agents"])
    assert [one["same"]["share"] for one in own] == [1] * 5
    assert own[0]["same"]["cases"] == sum(one["same"]["cases"] for one in own[1:])
    assert (own[1]["same"]["cases"], own[1]["chance"]) == (6, pytest.approx(1 / 13))
    assert other[0]["same"]["share"] < other[0]["same_or_equal"]["share"] < 0.7


def test_the_heuristic_plays_much_as_cavendish_did(shared_data):
    boards = read_pbn(shared_data / "whist" / "cavendish.pbn")
    found = (
        run_benchmark("heuristic", track="conventions", deals=1, boards=boards, workers=1)
        .agents[0]
        .conventions
    )
    assert found.boards == 19 and found.agreement[0].same.share_ci95[0] > 0.5 > found.agreement[0].chance


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": "games"}, "track must be one of 'deal', 'game'"),
        ({"track": "teamwork", "full": True}, "not to teamwork"),
        ({"boards": []}, "is for the track conventions"),
        ({"track": "conventions", "boards": "a.pbn"}, "as from read_pbn"),
        ({"track": "conventions", "boards": [Board(DEALS[0])]}, "has any recorded play"),
    ],
)
def test_options_must_suit_the_track(options, message):
    with pytest.raises(InvalidInputError, match=message):
        run_benchmark("random", **options)


@pytest.mark.parametrize("track", ["game", "teamwork", "conventions"])
def test_a_stored_track_opens_and_writes_back(track):
    file = FIXTURES / f"scorecard-v1-{track}.json"
    card = Scorecard.read(file)
    assert card.model_dump(mode="json", exclude_unset=True, exclude={"rules"}) == json.loads(
        file.read_text("utf-8")
    )
    assert card.rules.honours == (track == "game")
    assert Scorecard.model_validate_json(card.to_json()) == card
