import json
from pathlib import Path

import numpy as np
import pytest
from evaluation.match_bots import Impatient, Lowest

from whist_env import Deal, card_name, load_agent, parse_card, read_pbn
from whist_env.engine.tables import positions
from whist_env.evaluation import Interrupted, play_match, run_explanation
from whist_env.evaluation.explain import KINDS, PATTERNS, classify
from whist_env.table.review import Review

HANDS = "N:AK742.963.QJ.852 Q98.AKQ.T98.AKJ4 53.JT8.AK765.T97 JT6.7542.432.Q63"


class Alternating:
    """Plays its lowest and its highest legal card by turns, which it can do only from memory."""

    def initial_memory(self, n):
        return np.zeros(n, np.int64)

    def act(self, observation, turns):
        mask = observation["action_mask"]
        return np.where(turns % 2, 51 - mask[:, ::-1].argmax(1), mask.argmax(1)), turns + 1


def edges_by_deal(explanation):
    return np.bincount(explanation.decisions["pair"], explanation.decisions["tricks"]) / 2


@pytest.mark.parametrize(
    ("agent", "reference", "ranks"),
    [
        ("random", "heuristic", 13),
        ("heuristic", "novice", 13),
        (Alternating(), "heuristic", 13),
        ("random", Alternating(), 4),
    ],
)
def test_the_charges_add_up_to_the_match_deal_by_deal(agent, reference, ranks):
    explanation = run_explanation(agent, reference, 12, seed=3, ranks=ranks)
    match = play_match(agent, reference, 12, seed=3, ranks=ranks)
    assert (edges_by_deal(explanation) == match.edges).all() and match.edges.any()
    assert (explanation.edge, explanation.edge_ci95) == (match.edge, match.edge_ci95)
    for parts in (explanation.kinds.values(), explanation.by_trick, explanation.patterns):
        assert sum(part.edge for part in parts) == pytest.approx(match.edge)
    assert explanation.complete and not explanation.notes


def test_an_explanation_follows_the_rule_options():
    explanation = run_explanation("random", "heuristic", 5, trump="NT")
    assert explanation.edge == play_match("random", "heuristic", 5, trump="NT").edge
    assert {board.deal.trump for board in explanation.boards()} == {4}
    with pytest.raises(ValueError, match='needs episode="deal"'):
        run_explanation("random", "heuristic", episode="game")


def test_workers_do_not_change_an_explanation():
    alone, shared = (run_explanation("random", "heuristic", 260, ranks=3, workers=count) for count in (1, 2))
    assert alone.to_json() == shared.to_json() and alone.unexplained == 0


def test_a_charge_is_the_difference_of_two_play_outs():
    reference, boards = (
        load_agent("heuristic"),
        play_match("random", "heuristic", 2, keep_boards=True).boards(),
    )
    decisions = run_explanation("random", "heuristic", 2).decisions
    assert decisions["tricks"].any()
    for one in decisions:
        board = boards[2 * one["pair"] + one["swapped"]]
        recorded = positions(board.deal, board.plays)
        tables = recorded.at(recorded.records[[one["ply"]] * 2])
        cards = [board.plays[one["ply"]], reference.act(tables.observe())[0]]
        assert (cards, board.seats[one["ply"]]) == ([one["card"], one["reference_card"]], one["seat"])
        tables.step(cards)
        while not tables.done.all():
            tables.step(reference.act(tables.observe()))
        ours, theirs = tables.tricks[:, one["seat"] % 2]
        assert one["tricks"] == ours - theirs


@pytest.mark.parametrize(
    ("plays", "cards", "kind", "pattern"),
    [
        ("", "SA C2", "opening_lead", "leads a plain suit where the reference leads trumps"),
        ("", "SA SK", "opening_lead", "picks another of equal cards, as a signal does"),
        ("", "S4 SK", "opening_lead", "leads the same plain suit as the reference, but a lower card"),
        (
            "",
            "SK DQ",
            "opening_lead",
            "leads a winner where the reference leads a lower card in another plain suit",
        ),
        ("SA S8 S3 S6", "DQ H3", "later_lead", "leads from a shorter plain suit than the reference"),
        ("C5", "CA C4", "second_hand", "in second hand, heads the trick where the reference plays low"),
        ("DJ D8", "D5 DK", "third_hand", "in third hand, plays low where the reference heads the trick"),
        (
            "SA S8 S3",
            "SJ S6",
            "fourth_hand",
            "in fourth hand, follows with a higher losing card than the reference",
        ),
        ("SA S8 S3 S6 SK S9 S5 ST S2 SQ", "H8 C7", "cannot_follow", "discards where the reference ruffs"),
        (
            "SA S8 S3 S6 SK S9 S5 ST S2 SQ",
            "D5 H8",
            "cannot_follow",
            "discards from a longer suit than the reference",
        ),
    ],
)
def test_a_difference_is_put_into_words(plays, cards, kind, pattern):
    deal = Deal.from_options({"deal": HANDS, "dealer": "W", "trump": "C"})
    views = positions(deal, list(map(parse_card, plays.split()))).views()[-1:]
    (found_kind,), (found,) = classify(views, *(np.array([parse_card(card)]) for card in cards.split()))
    assert (list(KINDS)[found_kind], list(PATTERNS)[found]) == (kind, pattern)


def test_an_agent_has_nothing_to_explain_to_itself(whist):
    status, out, err = whist("explain heuristic --reference heuristic --deals 3 --save none.pbn")
    assert status == 0 and out.count(" 0.0%") >= len(KINDS) and "none.pbn was not written" in err


def test_a_random_reference_leaves_a_stated_remainder():
    explanation = run_explanation("heuristic", "random", 10)
    assert edges_by_deal(explanation).mean() + explanation.unexplained == pytest.approx(explanation.edge)
    assert f"{explanation.unexplained:+.3f} of the edge" in explanation.notes[0]


def test_the_command_writes_json_a_page_a_figure_and_positions(whist):
    files = "--html page.html --figure parts.svg --save examples.pbn"
    status, out, _ = whist(f"explain random --reference heuristic --deals 20 --json {files}")
    found, boards = json.loads(out), read_pbn("examples.pbn")
    assert status == 0 and list(found["kinds"]) == list(KINDS) and "decisions" not in found
    assert found["kinds"]["opening_lead"]["decisions"] == 20
    assert found["patterns"][0]["description"] in Path("page.html").read_text(encoding="utf-8")
    assert "later leads" in Path("parts.svg").read_text(encoding="utf-8")
    examples = [example for pattern in found["patterns"] for example in pattern["examples"]]
    assert len(boards) == len(examples) > 6
    for board, example in zip(boards, examples, strict=True):
        assert (card_name(board.plays[-1]), board.players[board.seats[-1]]) == (example["card"], "random")
        assert len(Review(board).scenes) == len(example["plays"]) + 2


def test_ctrl_c_keeps_the_finished_deals():
    with pytest.raises(Interrupted) as caught:
        run_explanation(Impatient(70), "heuristic", 8)
    explanation = caught.value.result
    assert (explanation.deals, explanation.complete) == (4, False)
    assert explanation.kinds == run_explanation(Lowest(), "heuristic", 4).kinds
    assert "Stopped early" in explanation._repr_html_() and "\n" not in str(explanation)


@pytest.mark.parametrize(
    ("line", "message"),
    [("--deals 0", "deals must be"), ("--ranks 4 --save a.pbn", "full pack"), ("--figure a.jpg", "ends in")],
)
def test_bad_input_is_refused_before_any_play(whist, line, message):
    status, out, err = whist(f"explain random --reference random {line}")
    assert (status, out) == (1, "") and message in err
