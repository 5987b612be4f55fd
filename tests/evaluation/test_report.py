import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest

from whist_env.agents.partners import PARTNERS
from whist_env.cli.scoresheets import print_scorecard
from whist_env.evaluation import Scorecard
from whist_env.evaluation.figures import PERCENT, PLAIN, SIGNED, span
from whist_env.evaluation.scorecard.axes import Axis
from whist_env.evaluation.scorecard.report import ABOUT
from whist_env.evaluation.scorecard.run import FAST_RUNGS, SLOW_RUNGS

FIXTURE = Path(__file__).parents[1] / "fixtures" / "evaluation" / "scorecard-v1.json"
NAME = "</title><script>alert(1)</script><img src=x onerror=alert(1)>[/red]{{ 7 * 7 }}&amp;"
TRACK_FIGURES = {
    "game": lambda entry: [(match.games_won_ci95, PERCENT) for match in entry.games],
    "teamwork": lambda entry: [
        figure
        for one in (*entry.teamwork.partners, entry.teamwork.held_out)
        for figure in ((one.edge_ci95, SIGNED), (one.score_ci95, PLAIN))
    ],
    "conventions": lambda entry: [
        (entry.conventions.signals.worth_ci95, SIGNED),
        (entry.conventions.habits[0].share_ci95, PERCENT),
        (entry.conventions.agreement[0].same.share_ci95, PERCENT),
    ],
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def card():
    return Scorecard.model_validate_json(FIXTURE.read_text().replace('"runs/quick"', f'"{NAME}"'))


def test_the_report_is_self_contained_and_names_stay_text(card):
    page = Page(card.to_html())
    assert NAME in page.text
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert "url(" not in page.text and "@import" not in page.text


def test_the_report_has_every_part(card):
    text = Page(card.to_html()).text
    for part in (
        "Cross-table",
        "Ratings",
        "The ladder",
        "stranger",
        "By trick",
        "By position",
        "Learning curve",
    ):
        assert part in text
    assert f"{card.standings[0].rating:+.3f}" in text


def test_the_report_explains_itself_without_hovering(card):
    entry = card.agents[0]
    entry.rungs[0].opponent.name = entry.name
    text = Page(re.sub("<title>.*?</title>", "", card.to_html())).text
    for part in ("the agent itself", "the classical rules of play", "tables at once", "Tricks lost a deal"):
        assert part in text
    assert f"{entry.curve[-1].edge:+.3f}".replace("-", "\N{MINUS SIGN}") in text
    assert f"{entry.open_hand.by_position[0].tricks:.2f}".removeprefix("0") in text


def test_every_rung_and_partner_is_explained():
    assert {*FAST_RUNGS, *SLOW_RUNGS, *PARTNERS} <= ABOUT.keys()


@pytest.mark.parametrize("track", TRACK_FIGURES)
def test_each_track_shows_its_figures_and_intervals(track, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    card = Scorecard.read(FIXTURE.with_stem(f"scorecard-v1-{track}"))
    print_scorecard(card)
    for text in (Page(card.to_html()).text.replace("\N{MINUS SIGN}", "-"), capsys.readouterr().out):
        assert "itself" in text or track == "conventions"
        for interval, style in TRACK_FIGURES[track](card.agents[0]):
            assert span(interval, style) in text


def test_the_oracle_is_marked_wherever_it_is_named(card, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    print_scorecard(card)
    for text in (Page(card.to_html()).text, capsys.readouterr().out):
        assert NAME in text
        assert text.count("oracle") == text.count("oracle (sees hidden cards)") >= 3


def test_a_narrow_terminal_loses_no_digit(card, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    print_scorecard(card)
    out = capsys.readouterr().out
    assert "…" not in out
    assert " ".join(f"{part.tricks:.2f}" for part in card.agents[0].open_hand.by_trick) in out


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([-0.3, 0.62], (-0.4, -0.2, 0, 0.2, 0.4, 0.6, 0.8)),
        ([-0.001, 4.2], (0, 1, 2, 3, 4, 5)),
        ([0], (0, 0.001)),
    ],
)
def test_an_axis_has_round_ticks(values, ticks):
    assert Axis.covering(values).ticks == ticks


@pytest.mark.browser
def test_the_report_in_a_browser(card, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    (report := tmp_path / "report.html").write_text(card.to_html(), encoding="utf-8")
    with playwright.sync_playwright() as driver:
        page, events = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(report.as_uri())
        assert page.locator("h2", has_text="script").inner_text() == NAME
        assert page.locator("polyline").first.bounding_box()["width"] > 100
        for width in (1200, 380):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert f"{card.agents[0].rungs[0].deals:,}" in page.locator(".estimates").nth(1).inner_text()
    assert events == [report.as_uri()]
