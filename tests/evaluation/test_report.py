import base64
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest

from whist_env.agents.partners import PARTNERS
from whist_env.cli.output import print_report
from whist_env.evaluation import Scorecard
from whist_env.evaluation.layout import PERCENT, PLAIN, SIGNED, span
from whist_env.evaluation.scorecard.card import ABOUT
from whist_env.evaluation.scorecard.ladder import FAST_RUNGS, SLOW_RUNGS

FIXTURE = Path(__file__).parents[1] / "fixtures" / "evaluation" / "scorecard-v1.json"
NAME = "</title><script>alert(1)</script><img src=x onerror=alert(1)>[/red]{{ 7 * 7 }}&amp;"
TRACK_FIGURES = {
    "game": lambda entry: [(match.games_won_ci95, PERCENT) for match in entry.games],
    "teamwork": lambda entry: [
        (one.score_ci95, PLAIN) for one in (*entry.teamwork.partners, entry.teamwork.held_out)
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
    return Scorecard.model_validate_json(FIXTURE.read_text("utf-8").replace('"runs/quick"', f'"{NAME}"'))


def test_the_report_is_self_contained_and_has_every_part(card):
    entry = card.agents[0]
    entry.rungs[0].opponent.name = entry.name
    page = Page(html := card.to_html())
    assert NAME in page.text
    assert not page.tags & {"script", "link", "iframe"} and not page.attributes & {"href", "onerror"}
    assert "url(" not in page.text and "@import" not in page.text
    plots = [base64.b64decode(data).decode() for data in re.findall('src="data:[^,]*,(.*?)"', html)]
    assert len(plots) == html.count("<img") and "deals of training" in "".join(plots)
    for part in ("Cross-table", "Ratings", "The ladder", "as partner", "by trick", "Learning curve"):
        assert part in page.text
    for part in ("A rating is", "holds the other three seats", "the black lines their 95% intervals"):
        assert part in page.text
    assert "the agent itself" in page.text and "the classical rules of play" in page.text
    for figure in (card.standings[0].rating, entry.curve[-1].edge):
        assert f"{figure:+.3f}" in page.text.replace("\N{MINUS SIGN}", "-")


def test_every_rung_and_partner_is_explained():
    assert {*FAST_RUNGS, *SLOW_RUNGS, *PARTNERS} <= ABOUT.keys()


@pytest.mark.parametrize("track", TRACK_FIGURES)
def test_each_track_shows_its_figures_and_intervals(track, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    card = Scorecard.read(FIXTURE.with_stem(f"scorecard-v1-{track}"))
    print_report(card.report())
    for text in (Page(card.to_html()).text.replace("\N{MINUS SIGN}", "-"), capsys.readouterr().out):
        assert "itself" in text or track == "conventions"
        for interval, style in TRACK_FIGURES[track](card.agents[0]):
            assert span(interval, style) in text


def test_the_oracle_is_marked_wherever_it_is_named(card, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    print_report(card.report())
    text = capsys.readouterr().out
    assert NAME in text
    assert text.count("oracle") == text.count("oracle (sees hidden cards)") >= 3


def test_a_narrow_terminal_loses_no_digit(card, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    print_report(card.report())
    out = capsys.readouterr().out
    assert "…" not in out
    assert all(span(rung.edge_ci95) in out for rung in card.agents[0].rungs)


def test_a_game_track_of_the_first_version_says_who_played():
    card = Scorecard.read(FIXTURE.with_stem("scorecard-v1-game"))
    assert "aim=game" in str(card.report())
    assert "aim=game" not in str(card.model_copy(update={"package_version": "0.2.0"}).report())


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
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 300)")
        for width in (1200, 380):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            tables = "[...document.querySelectorAll('figure div')]"
            assert page.evaluate(f"{tables}.every(one => one.scrollWidth <= one.clientWidth + 1)")
    assert [event for event in events if not event.startswith("data:")] == [report.as_uri()]
