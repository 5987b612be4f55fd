"""The table and its controls share the screen, at every size."""

import re

import pytest
from web.browser.pages import LEAD, expect, replay, set_up, upload

from whist_env import Board
from whist_env.pbn import pbn_text

pytestmark = pytest.mark.browser

SCREENS = [
    *[(1366, 650), (1280, 800), (1280, 720), (1280, 600), (1024, 640), (960, 640), (768, 1024)],
    *[(390, 664), (431, 800), (360, 640), (320, 568), (844, 390), (667, 375), (568, 320)],
]
NAMES = ["champion,aim=game", "runs" + "/a-long-experiment" * 4 + ",temperature=1"]
# The parts that are off the screen, cut short or, if they are controls, covered by something else.
FAULTS = """parts => parts.filter(part => {
    const {left, top, right, bottom, width} = part.getBoundingClientRect();
    const showsAt = x => part.contains(document.elementFromPoint(x, (top + bottom) / 2));
    const covered = () => !showsAt(left + 3) || !showsAt(right - 3);
    const outside = left < 0 || top < 0 || right > innerWidth || bottom > innerHeight;
    const clipped = part.matches(".name, .player") && part.scrollWidth > part.clientWidth + 1;
    return width && (outside || clipped || (part.matches(":is(nav, .controls) *") && covered()));
}).map(part => part.id || part.textContent)"""


def check(page, *more):
    parts = page.locator(", ".join(("#trump, #score, #status, .hand .card, .name, .player", *more)))
    faults = {}
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        if found := parts.evaluate_all(FAULTS):
            faults[width, height] = found
    assert faults == {}


@pytest.mark.parametrize("name", NAMES)
def test_a_game_and_a_review_fit_every_screen(visit, name):
    def rename(route):
        state = route.fetch().json()
        state["setup"].update(dict.fromkeys(("north", "east", "west", "adviser"), name))
        route.fulfill(json=state)

    page = visit(has_touch=True)
    replay(page, LEAD)
    page.route(re.compile("/api/games/[0-9a-f]+$"), rename)
    page.reload()
    page.click("#ask-hint")
    page.wait_for_selector(".tag.best")
    check(page, "nav button, .controls :is(button, select)")
    assert page.inner_text(".north .player") in ("champion", "…a-long-experiment,…")

    upload(page, pbn_text([Board(LEAD, [39], players=[name] * 4)]))
    page.click("#forward")
    page.wait_for_selector("#thoughts .played")
    check(page, ".controls button")


def test_a_watchers_controls_fit_every_screen(visit):
    page = visit(has_touch=True)
    page.select_option("#pace", "slow")
    set_up(page, "#watch", open_hands=True)
    page.click("#pause")
    check(page, "nav button, .controls :is(button, select)")
    for _ in range(2):
        page.click("#show-help")
        expect(page.locator("#help-title")).to_be_in_viewport()
        page.click("#help .close")


def test_a_review_keeps_its_controls_and_its_card_in_view(visit):
    page = visit(1366, 650)
    set_up(page, "#watch")
    page.click("#review")
    page.click("#plays [data-ply='51']")
    for key, ply in (("Home", 1), ("End", 52)):
        page.keyboard.press(key)
        page.keyboard.press("ArrowRight")
        expect(page.locator(f"#plays [data-ply='{ply}']")).to_be_in_viewport(ratio=1)
        for control in ("#forward", "#review-agent", "#leave-review"):
            expect(page.locator(control)).to_be_in_viewport(ratio=1)


# The parts whose corners or centre lie under something else.
COVERED = """parts => parts.filter(part => {
    const {left, top, right, bottom} = part.getBoundingClientRect();
    const spots = [left + 3, (left + right) / 2, right - 3].flatMap(x => [[x, top + 3], [x, bottom - 3]]);
    return spots.some(spot => !part.contains(document.elementFromPoint(...spot)));
}).map(part => part.textContent)"""


def on_each_screen(page, selector, script):
    """What the script finds among these parts, on the screens where it finds anything."""
    parts, found = page.locator(selector), {}
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        assert parts.count()
        found[width, height] = parts.evaluate_all(script)
    return {screen: faults for screen, faults in found.items() if faults}


def test_a_notice_covers_no_control(visit, url):
    page = visit()
    page.goto(f"{url}#{'0' * 32}")
    page.wait_for_selector("#alert.notice")
    page.evaluate("document.querySelector('#alert span').textContent += ' It may be long.'.repeat(8)")
    under_notice = """parts => parts.filter(part => {
        const [a, b] = [part, document.querySelector("#alert")].map(one => one.getBoundingClientRect());
        return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    }).map(part => part.textContent)"""
    assert on_each_screen(page, "nav button, .controls :is(button, select):visible", under_notice) == {}


def test_names_and_the_percentages_of_a_hint_can_be_read(visit):
    page = visit(has_touch=True)
    replay(page, LEAD)
    page.click("#ask-hint")
    page.wait_for_selector(".tag.best")
    assert on_each_screen(page, ".hand .tag:visible", COVERED) == {}
    too_small = "parts => parts.filter(part => parseFloat(getComputedStyle(part).fontSize) < 12).length"
    assert on_each_screen(page, ".name *", too_small) == {}


def test_a_cost_tag_leaves_the_rank_of_its_card_in_view(visit):
    page = visit()
    page.route("**/costs", lambda route: route.fulfill(json={"costs": [1]}))
    upload(page, pbn_text([Board(LEAD, [39])]))
    page.click("#next-cost")
    over_rank = """tags => tags.filter(tag => {
        const [own, card] = [tag, tag.parentNode].map(part => part.getBoundingClientRect());
        return own.left < card.left + 0.4 * card.width && own.top < card.top + 0.5 * card.height;
    }).length"""
    assert on_each_screen(page, "#trick .tag", over_rank) == {}
