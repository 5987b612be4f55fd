"""Requests that fail or hang, and a server that is started again."""

import importlib.util
import shutil
from urllib.parse import urlsplit

import pytest
from web.browser.pages import (
    DEAL,
    LEAD,
    by_mouse,
    expect,
    hand,
    hold,
    play_card,
    play_deal,
    replay,
    set_up,
    upload,
    wait_for,
)

from whist_env import Board
from whist_env.pbn import pbn_text

pytestmark = pytest.mark.browser

QUICK = ("--partner", "random", "--opponents", "random")


@pytest.fixture(params=["fails", "hangs"])
def upset(request):
    """Makes the request of an action fail or hang, checks the message, and then lets requests through."""

    def upset(page, pattern, action, place="#alert"):
        page.clock.resume()  # installs a clock that runs as usual, until it is moved on
        held = hold(page, pattern)
        action()
        wait_for(page, held)
        if request.param == "fails":
            held[0].abort()
        else:
            page.clock.fast_forward(9000)
        expect(page.locator(place)).to_contain_text(
            "not answering" if request.param == "fails" else "waiting"
        )
        page.route(pattern, lambda route: route.continue_())

    return upset


def try_again(page, place="#alert"):
    page.locator(place).get_by_role("button", name="Try again").click()
    expect(page.locator(place)).to_be_hidden()


def test_a_game_goes_on(visit, upset):
    page = visit()
    replay(page, LEAD)
    upset(page, "**/hint", lambda: page.click("#ask-hint"))
    try_again(page)
    expect(page.locator("#hint")).to_be_visible()

    upset(page, "**/play", lambda: by_mouse(page))
    upset(page, "**/advance", lambda: page.click("#retry"))
    page.click("#dismiss")
    page.locator("#status").get_by_role("button", name="Try again").click()
    page.wait_for_selector(".choosing")
    assert len(hand(page)) == 12

    upset(page, "**/hint", lambda: page.click("#ask-hint"))
    play_card(page, by_mouse)
    expect(page.locator("#alert")).to_be_hidden()

    upset(page, "**/api/games", lambda: set_up(page, "#new-game"), "#setup .fault")
    page.click("#setup .primary")
    expect(page.locator(".south .hand .card")).to_have_count(13)


def test_a_review_goes_on(visit, upset):
    page, text = visit(), pbn_text([Board(DEAL, [39, 26, 13, 0, 1])])
    upset(page, "**/pbn/read", lambda: upload(page, text))
    upset(page, "**/costs", lambda: page.click("#retry"), "#costs-trouble")
    if importlib.util.find_spec("endplay"):
        try_again(page, "#costs-trouble")
        expect(page.locator("#costs")).to_have_text("No card cost a trick or more.")
    upset(page, "**/opinions", lambda: page.select_option("#review-agent", "random"), "#agent-trouble")
    try_again(page, "#agent-trouble")
    page.click("#forward")
    expect(page.locator("#thoughts .played")).to_have_count(1)
    upset(page, "**/pbn/write", lambda: page.click("#review-download"))
    with page.expect_download():
        try_again(page)


def test_the_first_load_goes_on(visit, upset):
    page = visit()
    for pattern in ("**/api/room", "**/pack.svg", "**/api/games/*"):
        upset(page, pattern, page.reload)
        expect(page.locator("#status")).not_to_contain_text("Shuffling")
        try_again(page)
        page.wait_for_selector(".choosing")


def test_a_script_that_does_not_load_leaves_a_way_on(visit):
    page = visit()
    page.route("**/game.js", lambda route: route.abort(), times=1)
    page.reload()
    page.evaluate("document.getAnimations().forEach(animation => animation.finish())")
    page.get_by_role("link", name="Load the page again").click()
    page.wait_for_selector(".choosing")


def test_a_card_whose_answer_is_lost_is_played_once(visit):
    page = visit()
    replay(page, LEAD)
    page.route("**/play", lambda route: (route.fetch(), route.abort()), times=1)
    by_mouse(page)
    try_again(page)
    expect(page.locator(".south .hand .card")).to_have_count(12)


def position(page):
    page.wait_for_selector(".choosing")
    return hand(page), *map(page.inner_text, ("#score", "#trump", "#trick", "#last", "#sheet"))


def test_a_restart_keeps_the_game(visit, serve):
    with serve(*QUICK, "--agent", "random,seed=1") as url:
        page, port = visit(url=url), ("--port", str(urlsplit(url).port))
        set_up(page, "#new-game", east="random,seed=1", episode="rubber", honours=True)
        expect(page.locator("#setup")).to_be_hidden()
        play_deal(page, by_mouse)
        page.click("#go-on")
        play_card(page, by_mouse)
        before = position(page)
    by_mouse(page)
    expect(page.locator("#alert")).to_contain_text("not answering")

    with serve(*QUICK, *port, "--agent", "random,seed=1"):
        expect(page.locator("#alert")).to_be_hidden()  # with no reload
        for arrive in (page.reload, lambda: page.goto(url)):
            arrive()
            assert position(page) == before
        page.get_by_label("Review deal 1").click()
        expect(page.locator("#plays button")).to_have_count(52)
        page.click("#leave-review")
        assert position(page) == before

    with serve(*QUICK, *port, "--points-to-win", "7"):
        page.goto(url)  # the address that the command prints is for the command's options
        expect(page.locator("#sheet")).to_contain_text("to 7 points")
        page.get_by_role("button", name="Back to my last game").click()
        expect(page.locator("#sheet")).to_contain_text("A rubber")
        assert (position(page), page.inner_text(".east .player")) == (before, "random")
        expect(page.locator("#alert")).to_contain_text("goes on without random,seed=1")
        page.click("#ask-hint")
        expect(page.locator("#alert")).to_be_hidden()


def test_a_game_that_is_gone_is_replaced_and_the_notice_goes(visit, url):
    page = visit()
    set_up(page, "#watch", east="random", episode="rubber")
    expect(page.locator("#setup")).to_be_hidden()
    page.select_option("#pace", "slow")
    page.goto(f"{url}#{'0' * 32}")
    expect(page.locator("#alert")).to_contain_text("here is a new one, with the same agents and rules")
    expect(page.locator(".east .player")).to_have_text("random")
    page.select_option("#pace", "instant")
    page.wait_for_selector("#result")
    expect(page.locator("#alert")).to_be_hidden()


def test_an_agents_failure_and_its_replaced_cards_are_shown(visit):
    def with_warning(route):
        route.fulfill(json=route.fetch().json() | {"warnings": ["It gave no usable reply."]})

    page = visit()
    replay(page, LEAD)
    page.route("**/advance", with_warning)
    failure = {"error": "the agent at West raised TimeoutError"}
    page.route("**/advance", lambda route: route.fulfill(status=400, json=failure), times=1)
    by_mouse(page)
    expect(page.locator("#alert")).to_contain_text("The agent at West raised TimeoutError.")
    page.locator("#status").get_by_role("button", name="Try again").click()
    page.wait_for_selector(".choosing")
    expect(page.locator("#alert")).to_be_hidden()
    expect(page.locator("#warnings")).to_have_text("It gave no usable reply.")


def test_an_open_tab_takes_up_a_restart_and_the_old_game_stays_listed(visit, serve):
    with serve(*QUICK) as url:
        page, port = visit(url=url), ("--port", str(urlsplit(url).port))
        play_card(page, by_mouse)
        before = position(page)

    with serve(*QUICK, *port, "--partner", "heuristic-v1"):
        page.click("#new-game")  # with no reload
        expect(page.locator("[name=north]")).to_have_value("heuristic-v1")
        page.click("#setup .close")
        page.reload()
        page.get_by_role("button", name="New game with them").click()
        expect(page.locator("#unfinished")).to_be_visible()
        page.click("#setup .primary")
        expect(page.locator(".north .player")).to_have_text("heuristic-v1")
        play_card(page, by_mouse)

        page.click("#show-saved")
        expect(page.locator("#saved li")).to_contain_text(["On the table now", "with random against random"])
        page.get_by_role("button", name="with random against").click()
        expect(page.locator(".north .player")).to_have_text("random")
        assert position(page) == before


def test_a_save_that_fails_is_reported_on_the_page(visit, serve, tmp_path):
    with serve(*QUICK) as url:
        page = visit(url=url)
        page.wait_for_selector(".choosing")
        folder = next(tmp_path.rglob("games"))
        shutil.rmtree(folder)
        folder.touch()
        play_card(page, by_mouse)
        expect(page.locator("#warnings")).to_contain_text("This game is not saved")


SLOW_AGENT = """
import pathlib, time

class Agent:
    concurrency = 1

    def act(self, observation):
        order = pathlib.Path("stall")
        if order.exists():
            order.rename("stalled")
            time.sleep(3600)
        return observation["action_mask"].argmax(axis=1)
"""


def test_a_hint_that_never_comes_holds_up_neither_a_reload_nor_a_card_nor_the_exit(
    visit, serve, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slow.py").write_text(SLOW_AGENT)
    with serve("--partner", "slow:Agent", "--opponents", "slow:Agent") as url:
        page = visit(url=url)
        page.click("#ask-hint")
        expect(page.locator(".hand .tag")).to_have_text("Hint")  # it states no probabilities
        play_card(page, by_mouse)
        before = position(page)
        (tmp_path / "stall").touch()
        page.click("#ask-hint")
        while not (tmp_path / "stalled").exists():
            page.wait_for_timeout(10)
        page.reload()
        assert position(page) == before
        expect(page.locator("#new-game")).to_be_enabled()
        for _ in range(2):
            play_card(page, by_mouse)
