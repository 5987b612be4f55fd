import json
from pathlib import Path

import numpy as np
import pytest
from evaluation.match_bots import Impatient

from whist_env.agents.partners import PARTNERS
from whist_env.cli.output import print_report
from whist_env.evaluation import Interrupted, play_match, run_crossplay
from whist_env.evaluation.charts import crossplay_figure


def test_a_cell_is_the_match_of_that_partnership(whist):
    status, out, _ = whist("crossplay heuristic random partner-shy-v1 --deals 30 --seed 4 --json")
    table = json.loads(out)
    assert (status, table["agents"]) == (0, ["heuristic", "random", "partner-shy-v1"])
    edge, result = np.array(table["edge"]), play_match(("random", "partner-shy-v1"), "heuristic-v1", 30, 4)
    assert (edge[1, 2], tuple(table["edge_ci95"][1][2])) == (result.edge, result.edge_ci95)
    assert edge[0, 0] == 0 and (edge == edge.T).all()
    assert table["gap"] == pytest.approx(edge - (edge.diagonal() + edge.diagonal()[:, None]) / 2)


def test_the_table_and_the_heat_map_show_every_edge(whist):
    _, out, _ = whist("crossplay heuristic partner-shy-v1 --against random --deals 20 --figure map.svg")
    edge = play_match(("heuristic", "partner-shy-v1"), "random", 20).edge
    assert out.count(f"{edge:+.3f}") >= 2 and "against random" in out
    assert f"{edge:+.2f}" in Path("map.svg").read_text(encoding="utf-8")


def test_a_group_is_a_method_with_self_play_cross_play_and_a_gap(whist):
    groups = "heuristic,partner-shy-v1,partner-cashing-v1 random,partner-beginner-v1 partner-reversed-v1"
    labels = "--label three --label two --label one"
    table = json.loads(whist(f"crossplay {groups} {labels} --deals 10 --json --html page.html")[1])
    three, two, one = table["methods"]
    edge = np.array(table["edge"])
    assert three["self_play"] == pytest.approx(edge.diagonal()[:3].mean())
    assert three["cross_play"] == pytest.approx(edge[np.triu_indices(3, 1)].mean())
    assert three["gap"] == pytest.approx(three["cross_play"] - three["self_play"])
    assert three["gap_ci95"][0] < three["gap"] < three["gap_ci95"][1]
    assert (two["gap"], two["gap_ci95"]) == (pytest.approx(table["gap"][3][4]), None) and two[
        "self_play_ci95"
    ]
    assert (one["self_play"], one["self_play_ci95"], one["cross_play"]) == (
        pytest.approx(edge[5, 5]),
        None,
        None,
    )
    assert f"{abs(three['gap']):.3f}" in Path("page.html").read_text(encoding="utf-8")


def test_the_suite_has_a_name():
    table = run_crossplay("whist-partners-v1", deals=1)
    assert table.agents == [method.name for method in table.methods] == list(PARTNERS)


def test_ctrl_c_keeps_the_finished_cells(capsys):
    with pytest.raises(Interrupted) as caught:
        run_crossplay("heuristic", Impatient(60), deals=2)
    table = caught.value.result
    assert not table.complete and table.edge[0] == [0, None] and table.edge[1][1] < 0
    print_report(table.report())
    assert f"{table.edge[1][1]:+.3f}" in capsys.readouterr().out
    assert len(crossplay_figure(table).axes[0].texts) == 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("random random", "entered twice"),
        ("random --deals 0", "deals must be"),
        ("random --against nobody", "no agent or file is named 'nobody'"),
        ("random --figure map.jpg", "ends in .pdf, .png, .svg"),
        ("random --figure absent/map.pdf", "cannot write"),
    ],
)
def test_bad_input_is_refused_before_any_play(whist, line, message):
    status, out, err = whist(f"crossplay {line}")
    assert (status, out) == (1, "") and message in err
