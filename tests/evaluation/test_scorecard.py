import hashlib
import json
import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from evaluation.match_bots import Highest, Impatient, Lowest

from whist_env._support.files import CHECKPOINTS
from whist_env.errors import AgentError, InvalidInputError
from whist_env.evaluation import Interrupted, Scorecard, play_match, run_benchmark
from whist_env.evaluation.entrants import players_of
from whist_env.evaluation.runner import Runner
from whist_env.evaluation.scorecard import deal_set, ladder
from whist_env.evaluation.scorecard.deal_set import benchmark_deal
from whist_env.evaluation.scorecard.ladder import measure_open_hand

FIXTURE = Path(__file__).parents[1] / "fixtures" / "evaluation" / "scorecard-v1.json"
DEALS = [benchmark_deal(number) for number in range(4)]


@pytest.fixture
def no_solver(monkeypatch):
    monkeypatch.setattr(ladder, "solver_available", lambda: False)


def test_the_deal_set_never_changes():
    text = json.dumps([benchmark_deal(number).options() for number in range(200)])
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "78830f99d0edf2f7"


def test_the_deal_set_is_a_fair_shuffle():
    deals = [benchmark_deal(number) for number in range(4000)]
    assert len({deal.hands for deal in deals}) == 4000
    assert Counter(deal.dealer for deal in deals) == dict.fromkeys(range(4), 1000)
    trumps = [(deal.hands[deal.dealer] >> 13 * deal.trump & 0x1FFF).bit_count() for deal in deals]
    assert np.mean(trumps) == pytest.approx(3.824, abs=0.07)
    held = (np.array([deal.hands for deal in deals])[:, :, None] >> np.arange(52) & 1).mean(axis=0)
    assert held == pytest.approx(0.25, abs=0.03)


def test_a_scorecard_is_made_of_matches_on_the_deal_set():
    pytest.importorskip("endplay")
    card = run_benchmark(Lowest(), deals=4, workers=1)
    (entry,) = card.agents
    assert [rung.opponent.name for rung in entry.rungs] == list(ladder.FAST_RUNGS)
    for rung in entry.rungs:
        result = play_match(Lowest(), rung.opponent.name, DEALS)
        assert (rung.deals, rung.edge, rung.edge_ci95) == (4, result.edge, result.edge_ci95)
    assert entry.with_stranger.edge == play_match((Lowest(), "heuristic"), "heuristic", DEALS).edge
    assert entry.seconds_a_decision.single > 0 and entry.seconds_a_decision.batched > 0
    assert card.complete and not card.standings
    assert ["matches of 4 where the standard length is 4,000" in note for note in card.notes] == [True]
    losses = entry.open_hand
    # Over a pair the cards are worth 13 tricks to each side, so the edge is all in the mistakes.
    assert losses.lost_by_opponent.tricks - losses.lost.tricks == pytest.approx(entry.rungs[1].edge)
    for parts in (losses.by_trick, losses.by_position):
        assert sum(part.tricks for part in parts) == pytest.approx(losses.lost.tricks)


def test_the_oracle_loses_no_trick():
    pytest.importorskip("endplay")
    boards = play_match("oracle", "random", DEALS[:1], workers=1, keep_boards=True).boards()
    with Runner(1) as runner:
        losses = measure_open_hand(boards, "oracle", runner)
    assert losses.lost.tricks == 0 < losses.lost_by_opponent.tricks


def test_full_adds_the_slow_rungs_at_their_own_length(monkeypatch):
    pytest.importorskip("endplay")
    for name, value in {"SLOW_RUNGS": ("oracle",), "FAST_DEALS": 2}.items():
        monkeypatch.setattr(ladder, name, value)
    monkeypatch.setattr(deal_set, "SLOW_DEALS", 1)
    (entry,) = run_benchmark("random", full=True, workers=1).agents
    rungs, losses = entry.rungs, entry.open_hand
    assert losses.lost_by_opponent.tricks - losses.lost.tricks == pytest.approx(rungs[1].edge)
    assert [rung.deals for rung in rungs] == [2, 2, 2, 2, 2, 1]
    assert rungs[-1].opponent.label == "oracle (sees hidden cards)"


def test_several_agents_get_a_cross_table_and_ratings(no_solver):
    card = run_benchmark("random", Highest(), "heuristic", deals=12, workers=1)
    assert (card.standings[0].name, card.standings[0].rating) == ("heuristic-v1", 0)
    edges = np.array([[match.edge if match else 0 for match in row.against] for row in card.standings])
    assert edges.shape == (3, 3) and (edges == -edges.T).all()
    places = {row.name: place for place, row in enumerate(card.standings)}
    for entry in card.agents:
        rungs = [rung for rung in entry.rungs if rung.opponent.name in places.keys() - {entry.name}]
        assert rungs and all(
            one.edge == edges[places[entry.name], places[one.opponent.name]] for one in rungs
        )
    # With matches of one length, least squares comes to the rows' means.
    assert [row.rating for row in card.standings] == pytest.approx(edges.mean(axis=1) - edges[0].mean())


def test_entrants_have_fixed_and_distinct_names():
    players = players_of(["heuristic", "club,temperature=1", Lowest(), Lowest()], fixed_names=True)
    assert [one.name for one in players] == [
        "heuristic-v1",
        "club-v1,temperature=1",
        "Lowest #3",
        "Lowest #4",
    ]
    with pytest.raises(AgentError, match="heuristic-v1 is entered twice"):
        run_benchmark("heuristic", "heuristic-v1")
    with pytest.raises(AgentError, match="at least one"):
        run_benchmark()


def test_ctrl_c_keeps_the_finished_figures(no_solver):
    with pytest.raises(Interrupted) as caught:
        run_benchmark(Impatient(170), deals=8, workers=1)
    card = caught.value.result
    rungs = [(rung.opponent.name, rung.deals) for rung in card.agents[0].rungs]
    assert rungs == [("random", 8), ("heuristic-v1", 4)]
    assert not card.complete and "Stopped early" in card.to_html()


def test_without_the_solver_the_command_says_how_to_get_it(whist, no_solver):
    status, out, _ = whist("benchmark heuristic random --full --deals 4 --workers 1")
    assert status == 0
    assert "deal track, whist-benchmark-v1" in out and "Cross-table" in out
    assert 'pip install ".[solver]"' in out and "Tricks lost" not in out and "oracle" not in out


def test_a_run_folder_gets_json_and_a_report_with_its_curve(whist, no_solver):
    name = "[red]run" if os.name == "nt" else "<b>[red]run\x1b"  # Windows allows fewer characters in a name
    folder = Path(shutil.copytree(CHECKPOINTS / "novice-v1", name))
    curve = [{"deals": 500, "seconds": 2.0, "edge": -1.0, "edge_ci95": [-1.1, -0.9]}]
    stored = json.loads((folder / "checkpoint.json").read_text("utf-8"))
    (folder / "checkpoint.json").write_text(json.dumps(stored | {"curve": curve}))
    _, out, _ = whist("benchmark --deals 2 --workers 1 --json --html report.html", folder.name)
    (entry,) = json.loads(out)["agents"]
    assert (entry["name"], entry["curve"]) == (name.replace("\x1b", r"\x1b"), curve)
    page = Path("report.html").read_text(encoding="utf-8")
    assert entry["weights"] == stored["files"]["weights"]["sha256"]
    assert "Learning curve" in page and entry["weights"][:8] in page


def test_the_stored_scorecard_opens_and_writes_back():
    card = Scorecard.read(FIXTURE)
    assert card.model_dump(mode="json", exclude_unset=True) == json.loads(FIXTURE.read_text("utf-8"))
    assert Scorecard.model_validate_json(card.to_json()) == card and card.agents[0].recall == "deal"
    assert card.standings[0].label == "oracle (sees hidden cards)"


def test_the_shipped_scorecards_open():
    cards = {file.parent.name: Scorecard.read(file) for file in CHECKPOINTS.glob("*/scorecard.json")}
    assert cards["champion-v3"].agents[0].rungs and all(card.complete for card in cards.values())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not JSON"),
        ("[]", "no format_version"),
        ('{"format_version": 2}', "upgrade whist-env"),
        ('{"format_version": 1}', "not a scorecard: package_version"),
    ],
)
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "card.json").write_text(text)
    with pytest.raises(InvalidInputError, match=message):
        Scorecard.read(tmp_path / "card.json")
