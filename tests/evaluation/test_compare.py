import json
from pathlib import Path

import numpy as np
import pytest
from evaluation.match_bots import Highest, Impatient, Lowest
from scipy import stats

from whist_env.evaluation import Interrupted, play_match, run_benchmark, run_comparison, run_crossplay
from whist_env.evaluation.charts import comparison_figure, save_figure
from whist_env.networks import Suits, save_network


def make_run(name, seed, edges, deals=(100, 200, 300), match="against heuristic-v1", **rules):
    save_network(Suits(4, 4, 1), name)
    file = Path(name, "checkpoint.json")
    curve = [
        {"deals": at, "seconds": 1, "edge": edge, "edge_ci95": [edge, edge], "match": match}
        for at, edge in zip(deals, edges, strict=True)
    ]
    story = {"seed": seed, "config": {"rules": rules}, "curve": curve, "progress": {"deals": deals[-1]}}
    file.write_text(json.dumps(json.loads(file.read_text("utf-8")) | story))


def test_a_pattern_is_one_method(whist):
    for seed in range(5):
        make_run(f"runs/a-{seed}", seed, [-1, seed / 10, seed])
    Path("runs/a-0.log").touch()
    status, out, _ = whist("compare runs/a-* heuristic,partner-shy-v1 --deals 4 --seed 3 --json")
    first, second = json.loads(out)["methods"]
    edges = sorted(run["edge"] for run in first["runs"])
    assert (status, len(edges), first["difference"]) == (0, 5, None)
    assert first["runs"][2]["edge"] == play_match("runs/a-2", "heuristic", 4, seed=3).edge
    assert (first["mean"], first["iqm"]) == pytest.approx((np.mean(edges), np.mean(edges[1:4])))
    assert first["mean_ci95"][0] < first["mean"] < first["mean_ci95"][1]
    assert first["curve"]["deals"] == [100, 200, 300] and first["curve"]["edge"] == pytest.approx(
        [-1, 0.2, 2]
    )
    assert first["curve"]["edge_ci95"][0] == [-1, -1] and first["curve"]["edge_ci95"][2][1] > 3
    assert second["difference"] == pytest.approx(second["mean"] - first["mean"])
    assert second["difference_ci95"][0] < second["difference"] and second["curve"] is None


def test_curves_meet_on_the_deals_that_all_runs_cover(whist):
    make_run("a-1", 0, [0, 1, 2])
    make_run("a-2", 0, [0, 2], deals=(150, 250))
    comparison = run_comparison(["a-?,temperature=1"], deals=1)
    (method,) = comparison.methods
    assert [run.name for run in method.runs] == ["a-1,temperature=1", "a-2,temperature=1"]
    assert (method.curve.deals, method.curve.edge) == ([150, 200, 250], [0.25, 1, 1.75])
    for doubt in ("the same seed", "250 to 300 deals"):
        assert doubt in "".join(comparison.notes)


def test_curves_of_different_matches_are_not_averaged(whist):
    make_run("a-1", 1, [0, 1, 2])
    make_run("a-2", 2, [0, 1, 2], match="against random")
    comparison = run_comparison(["a-*"], deals=1)
    assert comparison.methods[0].curve is None and "no learning curve in common" in comparison.notes[-1]


@pytest.mark.parametrize("command", ["compare", "crossplay"])
def test_runs_are_measured_under_the_rules_that_they_share(whist, command):
    make_run("a-1", 1, [0, 1, 2], trump="NT", ranks=5, points_to_win=100)
    make_run("a-2", 2, [0, 1, 2], trump="NT", ranks=5)
    make_run("b-1", 1, [0, 1, 2], trump=["H", "S"], ranks=5)
    found = json.loads(whist(f"{command} a-* novice --deals 3 --json")[1])
    edge = found["edge"][0][0] if command == "crossplay" else found["methods"][0]["runs"][0]["edge"]
    assert (found["rules"]["trump"], found["ranks"]) == ("NT", 5) and "a-*" not in str(found["notes"])
    assert edge == play_match("a-1", "heuristic", 3, trump="NT", ranks=5).edge

    status, _, err = whist(f"{command} a-* b-* --deals 3")
    assert status == 1 and "a-1 with trump=NT" in err and "--trump" in err
    status, out, _ = whist(f"{command} a-* b-* --deals 3 --trump turn_up --episode game")
    assert (
        status == 0 and "games to 5, turned-up trumps" in out and "trained with episode=deal, trump=NT" in out
    )


def test_a_curve_names_the_rules_that_the_table_does_not_share(whist):
    make_run("a-1", 1, [0, 1, 2], trump="NT")
    assert run_comparison("a-1", deals=1).methods[0].curve.match == "against heuristic-v1"
    assert run_comparison("a-1", deals=1, trump="H").methods[0].curve.match.endswith(" with trump=NT")


def test_every_function_takes_its_agents_in_the_same_forms(whist):
    make_run("a-1", 1, [0, 1, 2])
    make_run("a-2", 2, [0, 1, 2])
    forms = (
        ["a-*"],
        [["a-*"]],
        ["a-1,a-2"],
        [[[Path("a-1"), "a-2"]]],
        [{"a": "a-?"}],
        [{"a": ["a-1", "a-2"]}],
    )
    for arguments in forms:
        (method,) = run_comparison(*arguments, deals=1, ranks=2).methods
        (partners,) = run_crossplay(*arguments, deals=1, ranks=2).methods
        card = run_benchmark(*arguments, track="conventions", deals=1, workers=1)
        assert [run.name for run in method.runs] == partners.agents == [one.name for one in card.agents]
        assert partners.agents == ["a-1", "a-2"]


def test_commas_in_a_setting_do_not_split_a_name():
    name = 'evaluation.match_bots:Impatient,calls=99,seed={"a":[1,2],"b":{"c":1,"d":2}}'
    (method,) = run_comparison(f"random, {name},heuristic", deals=1, ranks=2).methods
    assert [run.name for run in method.runs] == ["random", name, "heuristic"]


def test_the_table_and_the_figure_take_any_label(whist):
    make_run("a-1", 1, [0, 1, 2])
    make_run("a-2", 2, [0, 2, 3])
    status, out, _ = whist("compare a-* random --deals 2 --label _$x^$[b] --label chance --figure both.svg")
    assert status == 0 and "compared with _$x^$[b]" in out and out.count("A group of one run") == 1
    assert Path("both.svg").read_text(encoding="utf-8").count(">_$x^$[b]<") == 2


def test_ctrl_c_keeps_the_measured_runs(tmp_path):
    with pytest.raises(Interrupted) as caught:
        run_comparison(
            {"plain": [Lowest(), Highest()], "late": [Lowest(), Impatient(3)], "never": "random"}, deals=2
        )
    comparison = caught.value.result
    assert [len(method.runs) for method in comparison.methods] == [2, 1] and not comparison.complete
    save_figure(comparison_figure(comparison), tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_a_run_that_was_cut_short_is_paired_on_its_own_deals():
    with pytest.raises(Interrupted) as caught:
        run_comparison(Highest(), Impatient(70), deals=12)
    whole, short = caught.value.result.methods
    assert (whole.runs[0].deals, short.runs[0].deals) == (12, 4)
    alone = run_comparison(Highest(), Lowest(), deals=4).methods[1]
    assert (short.difference, short.difference_ci95) == (alone.difference, alone.difference_ci95)
    assert "stopped after 4" in str(caught.value.result.report())


def test_single_agents_are_paired_deal_by_deal():
    comparison = run_comparison(["heuristic", "heuristic-v1", "partner-shy-v1"], against="random", deals=100)
    first, same, other = comparison.methods
    assert (same.difference, same.mean_ci95) == (0, None) and same.difference_ci95[1] < 0.015
    edges = [play_match(name, "random", 100).edges for name in ("partner-shy-v1", "heuristic")]
    assert other.difference == pytest.approx(other.mean - first.mean)
    assert other.difference_ci95 == pytest.approx(stats.ttest_rel(*edges).confidence_interval(), abs=0.002)
    assert f"{other.difference_ci95[1]:.3f}".lstrip("-") in comparison._repr_html_()
    assert str(comparison).startswith("<Comparison against random: heuristic +")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("runs/none-*", "no run folder or saved agent matches 'runs/none-*'"),
        ("crashed-*", "crashed-1 holds no checkpoint"),
        ("random heuristic --label one", "--label for each group"),
        ("random,random,", "entered twice"),
        (",", "needs at least one agent"),
    ],
)
def test_bad_groups_are_refused(whist, line, message):
    Path("crashed-1").mkdir()
    status, out, err = whist(f"compare {line}")
    assert (status, out) == (1, "") and message in err
