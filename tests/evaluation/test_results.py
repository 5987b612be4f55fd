"""What every result and every command's output has in common."""

import csv
import io
import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from evaluation.match_bots import Lowest

from whist_env import Board, write_pbn
from whist_env.evaluation import Comparison, Crossplay, Explanation, play_match, run_comparison

FIXTURES = Path(__file__).parents[1] / "fixtures" / "evaluation"


class CountsWithNumpy(Lowest):
    def __init__(self):
        self.counters = Counter()

    def act(self, observation):
        self.counters["forced"] += (observation["action_mask"].sum(axis=1) == 1).sum()
        self.counters[np.int8(7)] += np.float32(0.5)
        return super().act(observation)


@pytest.mark.parametrize(
    ("line", "rows", "column"),
    [
        ("eval {} random --deals 2", 1, "edge_low"),
        ("compare {},heuristic random --deals 2", 2, "difference_high"),
        ("crossplay {} random --deals 2", 3, "gap_low"),
        ("crossplay {},random --deals 2", 1, "cross_play"),
        ("explain {} --reference heuristic --deals 2", 6, "edge_high"),
        ("benchmark {} --track conventions --deals 1 --workers 1", 1, "signals_worth_low"),
        ("benchmark {} random --track game --deals 1 --workers 1", 2, "games_won_against_club-v1_low"),
        ("exploitability {}", 1, "nash_conv"),
        ("analyse short.pbn --agent {}", 4, "agent_card"),
    ],
)
def test_every_command_gives_json_a_page_and_a_table(whist, line, rows, column):
    board = play_match("random", "random", 1, keep_boards=True).boards()[0]
    write_pbn("short.pbn", [Board(board.deal, board.plays[:4])])
    agent = f"{__name__}:CountsWithNumpy"
    status, out, _ = whist(f"{line.format(agent)} --json --html page.html --csv table.csv")
    table = list(csv.DictReader(io.StringIO(Path("table.csv").read_text("utf-8"))))
    assert status == 0 and json.loads(out)["complete"] and '"forced": ' in out
    assert all(
        part in Path("page.html").read_text(encoding="utf-8") for part in ("Rules: ", f"{agent}: forced")
    )
    assert len(table) == rows and table[-1][column] and table[0]["complete"] == "True"


def test_the_table_holds_the_figures_of_the_json():
    result = play_match("random", "heuristic", 5, episode="game")
    (row,) = csv.DictReader(io.StringIO(result.to_csv()))
    figures = [float(row[f"games_won{end}"]) for end in ("", "_low", "_high")]
    assert figures == [result.to_dict()["games_won"], *result.to_dict()["games_won_ci95"]]
    assert row["rules"].startswith("games to 5") and float(row["edge"]) == result.edge < 0


def test_names_stay_text_in_a_spreadsheet(whist):
    risky, plain = ["=1+1", "-a", "@b", "3e-4", ".5", "TRUE", "mar-1"], ["./a", "marl", 'a,"b"', "Łukasz"]
    labels = [word for name in risky + plain for word in ("--label", name)]
    whist(f"compare {'random ' * len(risky + plain)} --deals 1 --ranks 2 --csv table.csv", *labels)
    assert Path("table.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    rows = csv.DictReader(io.StringIO(Path("table.csv").read_text(encoding="utf-8-sig")))
    assert [row["method"] for row in rows] == [f"'{name}" for name in risky] + plain


def test_a_closed_pipe_loses_no_file(whist, monkeypatch):
    class Closed(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    monkeypatch.setattr(sys, "stdout", Closed())
    whist("eval random random --deals 1 --json --html page.html --csv table.csv --save deals.pbn")
    assert sorted(file.name for file in Path().iterdir()) == ["deals.pbn", "page.html", "table.csv"]


def makes_a_file():
    Path("page.html").write_text("mine")
    return Lowest()


def test_a_file_that_cannot_be_written_loses_nothing_else(whist):
    status, out, err = whist(
        f"eval {__name__}:makes_a_file random --deals 1 --html page.html --csv table.csv"
    )
    assert (status, Path("page.html").read_text("utf-8")) == (1, "mine") and "already exists" in err
    assert "edge" in out and Path("table.csv").exists()


def test_two_outputs_cannot_share_a_file(whist):
    status, _, err = whist("eval random random --html same --csv ./same")
    assert status == 1 and "a name of its own" in err


@pytest.mark.parametrize(("kind", "ranks"), [(Comparison, 5), (Crossplay, 13), (Explanation, 3)])
def test_stored_json_opens_and_keeps_its_keys(kind, ranks):
    text = (FIXTURES / f"{kind.__name__.lower()}-v1.json").read_text("utf-8")
    result = kind.model_validate_json(text)
    assert result.model_dump(mode="json", exclude_unset=True, exclude={"rules"}) == json.loads(text)
    assert f"no honours, {ranks} ranks" in str(result.report()) and result.to_csv()


def test_a_result_reads_its_own_json_back():
    comparison = run_comparison("random", "heuristic", deals=2, episode="game", trump=["H", "NT"], ranks=4)
    assert Comparison.model_validate_json(comparison.to_json()) == comparison
    assert comparison.methods[0].runs[0].by_deal[0].pairs == 2
