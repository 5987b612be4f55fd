"""Every measurement takes an agent with memory and short recall, and keeps its results when stopped."""

import json
import signal
from collections import Counter

import numpy as np
import pytest
from evaluation.match_bots import Lowest

from whist_env.evaluation import (
    MatchError,
    play_match,
    run_benchmark,
    run_comparison,
    run_crossplay,
    run_explanation,
)
from whist_env.evaluation.scorecard import ladder


class Talker:
    """An agent with short recall and memory, which counts its cards as a language model does."""

    recall = "last_trick"

    def __init__(self):
        self.counters, self.details = Counter(), {"prompt_version": 7}

    def initial_memory(self, n):
        return np.zeros(n)

    def act(self, observation, memory):
        self.counters.update(decisions=len(memory), unusable=int((memory % 13 == 0).sum()))
        return observation["action_mask"].argmax(axis=-1), memory + 1


class Stopping:
    """Fails, or receives SIGTERM, once all its instances together have played so many cards."""

    cards = 0

    def __init__(self, seed, by):
        self.by = by

    def act(self, observation):
        Stopping.cards -= len(observation["action_mask"])
        if Stopping.cards < 0 and self.by == "error":
            raise ConnectionError("the server is gone")
        if Stopping.cards < 0:
            signal.raise_signal(signal.SIGTERM)
        return observation["action_mask"].argmax(axis=-1)


@pytest.fixture(autouse=True)
def short_ladder(monkeypatch):
    monkeypatch.setattr(ladder, "solver_available", lambda: False)
    monkeypatch.setattr(ladder, "FAST_RUNGS", ("random", "heuristic-v1"))


def assert_described(player, result, hands=None):
    assert (player["recall"], player["details"]) == ("last_trick", {"prompt_version": 7})
    hands = hands or player["counters"]["unusable"]
    assert hands and player["counters"] == {"decisions": 13 * hands, "unusable": hands}
    assert all(part in str(result.report()) for part in ("only the last trick", "7.7%", "prompt version 7"))


@pytest.mark.parametrize(
    ("track", "hands"), [("deal", 4 + 4 + 2), ("game", None), ("teamwork", 8 * 2), ("conventions", 2 * 4)]
)
def test_every_track_records_recall_counters_and_details(track, hands):
    card = run_benchmark(Talker(), track=track, deals=1, workers=1)
    assert_described(json.loads(card.to_json())["agents"][0], card, hands)


@pytest.mark.parametrize("track", ["deal", "conventions"])
def test_every_request_to_a_server_is_counted(track):
    agent, boards = Talker(), play_match("random", "random", 1, keep_boards=True).boards()
    agent.concurrency = 2
    card = run_benchmark(agent, track=track, deals=1, boards=boards if track == "conventions" else None)
    assert card.agents[0].counters == agent.counters


def test_the_other_measurements_record_them_too():
    comparison = run_comparison([Talker(), "random"], deals=1)
    assert comparison.methods[0].name == "Talker"
    assert_described(comparison.methods[0].runs[0].player, comparison, 4)
    table = run_crossplay(Talker(), "random", deals=1)
    assert_described(table.players[0], table, 4 + 2)
    explanation = run_explanation(Talker(), "heuristic", deals=1)
    assert_described(explanation.players[0], explanation, 4)


@pytest.mark.parametrize("measure", [run_comparison, run_crossplay])
def test_the_opponents_counters_are_shown(measure):
    result = measure("random", "heuristic", against=Talker(), deals=1)
    assert_described(json.loads(result.to_json())["opponent"], result)
    assert result.to_csv().splitlines()[1].endswith(f",{result.opponent['counters']['unusable']}")


def test_the_references_counters_include_its_play_outs():
    reference = Talker()
    assert run_explanation("random", reference, deals=1).players[1]["counters"] == reference.counters


def test_the_counters_include_the_pilot_of_a_margin():
    agent = Talker()
    result = play_match(agent, "random", margin=1, ranks=2)
    assert result.players["a"][0]["counters"] == agent.counters
    assert agent.counters["decisions"] > 8 * result.deals and "set the match's length" in result.notes[0]


class RunsOut(Talker):
    def __init__(self, cards):
        super().__init__()
        self.cards = cards

    def act(self, observation, memory):
        assert self.counters["decisions"] < self.cards
        return super().act(observation, memory)


def test_the_counters_include_the_deals_in_play_at_a_failure():
    agent = RunsOut(6 * 52)
    with pytest.raises(MatchError) as caught:
        play_match(agent, "random", 8)
    assert (
        caught.value.result.deals == 4 and caught.value.result.players["a"][0]["counters"] == agent.counters
    )

    agent = RunsOut(52)
    with pytest.raises(MatchError) as caught:
        play_match(agent, "random", 8)
    assert f"RunsOut had counted: decisions {agent.counters['decisions']}" in caught.value.__notes__[0]


class FailsLate(Lowest):
    def __init__(self, method):
        self.method, self.cards = method, 0

    def act(self, observation):
        self.cards += 1
        return super().act(observation)

    def reseed(self, seed):
        assert not (self.method == "reseed" and self.cards)

    def close(self):
        assert not (self.method == "close" and self.cards)


@pytest.mark.parametrize(("method", "deals"), [("reseed", 4), ("close", 8)])
def test_a_failure_between_cards_keeps_the_finished_deals(method, deals):
    with pytest.raises(MatchError, match="AssertionError") as caught:
        play_match(f"{__name__}:FailsLate,method={method}", "random", 8, workers=1)
    assert caught.value.result.deals == deals


@pytest.mark.parametrize(("by", "expected"), [("signal", 130), ("error", 1)])
@pytest.mark.parametrize(
    "line",
    [
        "eval {} random --deals 8",
        "eval {} random --margin 0.1",
        "benchmark {} --deals 8",
        "benchmark {} --deals 8 --track teamwork",
        "compare {} random --deals 8",
        "crossplay {} random --deals 8",
        "explain {} --reference heuristic --deals 8",
    ],
)
def test_a_stopped_command_prints_what_had_finished(whist, line, by, expected):
    # The first four deals finish together, and the next four do not. Beside a partner, it plays half as much.
    Stopping.cards = 6 * (26 if "teamwork" in line else 52)
    status, out, err = whist(line.format(f"{__name__}:Stopping,by={by}") + " --workers 1 --json")
    assert (status, json.loads(out)["complete"]) == (expected, False) and '"edge_ci95"' in out
    assert ("the server is gone" in err) == (by == "error")
