import importlib.util
import json
import re
from pathlib import Path

import pytest
from web.browser.pages import (
    DEAL,
    LEAD,
    by_keyboard,
    by_mouse,
    by_touch,
    expect,
    focused,
    hand,
    hold,
    play_card,
    play_deal,
    replay,
    set_up,
    upload,
    wait_for,
)

from whist_env import read_pbn
from whist_env.pbn import Board, pbn_text

pytestmark = pytest.mark.browser

SCREENS = [
    (1280, 720),
    (1280, 600),
    (1024, 640),
    (960, 640),
    (768, 1024),
    (844, 390),
    (360, 640),
    (320, 568),
    (568, 320),
]
OUTER_EDGES = """parts => {
    const edges = side => parts.map(part => part.getBoundingClientRect()[side]);
    const least = side => Math.min(...edges(side)), most = side => Math.max(...edges(side));
    return [least("left"), least("top"), most("right"), most("bottom")];
}"""


def test_a_whole_game_by_mouse_and_keyboard(visit):
    page = visit()
    expect(page.locator(".north .name")).to_contain_text("champion")
    for deal in range(9):  # each deal scores, so a game to five has at most nine
        play_deal(page, (by_mouse, by_keyboard)[deal % 2])
        expect(page.locator("#sheet tr")).to_have_count(deal + 2)
        if page.inner_text("#go-on") == "Play again":
            break
        page.keyboard.press("n")
        expect(page.locator(".south .hand .card")).to_have_count(13)
    expect(page.locator("#result h2")).to_contain_text("win the game")
    assert max(map(int, page.locator("#score tr").nth(2).locator("td").all_inner_texts())) >= 5


def test_a_revoke_a_hint_and_a_reload_by_keyboard(visit, url):
    page = visit()
    page.wait_for_selector(".choosing")
    while page.locator(".legal").count() == len(hand(page)):
        play_card(page, by_keyboard)
        page.wait_for_selector(".choosing")
    before = hand(page), page.inner_text("#score"), page.locator("#trick .card").count()
    page.locator("button.card:not(.legal)").first.press("Enter")
    expect(page.locator("#status")).to_contain_text("must follow suit")

    page.keyboard.press("h")
    expect(page.locator(".legal .tag")).to_have_count(page.locator(".legal").count())
    assert sum(int(text[:-1]) for text in page.locator(".legal .tag").all_inner_texts()) in range(94, 107)
    expect(page.locator("#hint")).to_contain_text("As champion believes")

    page.reload()
    page.wait_for_selector(".choosing")
    assert (hand(page), page.inner_text("#score"), page.locator("#trick .card").count()) == before
    assert page.locator(".seat:not(.south) [data-card]").count() == 0
    page.goto("about:blank")
    page.goto(url)
    page.wait_for_selector(".choosing")
    assert hand(page) == before[0]
    play_card(page, by_keyboard)


def test_review_download_and_replay_on_a_phone(visit):
    page = visit(360, 640, has_touch=True, is_mobile=True)
    dealt = hand(page)
    for card in page.locator(".south .card").all():
        box = card.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 360 and box["y"] + box["height"] <= 640
    play_deal(page, by_touch)
    with page.expect_download() as download:
        page.tap("#download")
    (board,) = read_pbn(download.value.path(), strict=True)
    expect(page.locator("#score tr").nth(1).locator("td")).to_have_text(list(map(str, board.tricks)))

    page.tap("#review")
    expect(page.locator(".hand [data-card]")).to_have_count(52)
    if importlib.util.find_spec("endplay"):
        page.tap("#next-cost")
        expect(page.locator("#status")).to_contain_text("which costs")
        expect(page.locator("#trick .tag.cost")).to_have_count(1)
    page.tap("#plays [data-ply='6']")
    page.reload()
    expect(page.locator(".hand [data-card]")).to_have_count(46)
    expect(page.locator("#thoughts .played")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.tap("#review-replay")
    page.wait_for_selector(".choosing")
    assert hand(page) == dealt
    page.tap("#leave-replay")
    expect(page.locator(".hand [data-card]")).to_have_count(46)
    page.tap("#leave-review")
    expect(page.locator("#go-on")).to_have_text(re.compile("Next deal|Play again"))


def test_an_upload_stays_text_and_a_bad_one_is_explained(visit):
    page, markup = visit(), "<img src=x onerror=alert(1)>"
    upload(page, "not a record")
    expect(page.locator("#alert")).to_contain_text("not a PBN file")
    upload(page, "%" * (2**20 + 1))
    expect(page.locator("#alert")).to_contain_text("1 MiB")

    boards = [Board(DEAL, [39, 26, 13, 0, 1], players=[markup] * 4), Board(DEAL)]
    upload(page, pbn_text(boards) + f'\n[Dealer "N"]\n[Deal "{markup}"]\n', f"{markup}.pbn")
    for place in (".north .name", "#file-name", "#notes li"):
        expect(page.locator(place)).to_contain_text(markup)
    assert page.locator("img").count() == 0
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#status")).to_contain_text("West leads")
    page.select_option("#board", "1")
    expect(page.locator("#status")).to_contain_text("no play")
    page.click("#leave-review")
    page.wait_for_selector(".choosing")


def test_watching_four_agents_under_other_rules(visit):
    page = visit()
    choices = {
        "east": "random",
        "west": "heuristic",
        "open_hands": True,
        "episode": "rubber",
        "honours": True,
    }
    set_up(page, "#watch", **choices, points_to_win="1", trump="rotation", rotation="NT, X")
    expect(page.locator("#setup .fault")).to_contain_text("'x' is not a trump")
    page.fill("[name=rotation]", "nt h")
    page.click("#setup .primary")
    page.wait_for_selector("#result")
    expect(page.locator("#trump")).to_contain_text("None")
    expect(page.locator("#result h2")).to_contain_text("win the game")

    page.click("#pause")
    page.click("#go-on")
    expect(page.locator("#trump")).to_contain_text("Hearts")
    page.click("#step")
    expect(page.locator(".hand [data-card]")).to_have_count(51)


def test_a_rubbers_sheet_parts_its_games_and_each_deal_can_be_reviewed(visit):
    page = visit()
    set_up(page, "#watch", episode="rubber", points_to_win="1")
    page.wait_for_selector("#result")
    first = page.locator("#score tr").nth(1).locator("td").all_inner_texts()
    page.click("#go-on")
    won = [re.compile(f"Game {number}, won by (North|East)") for number in (1, 2)]
    expect(page.locator("#sheet tbody th")).to_have_text(won)
    page.get_by_label("Review deal 1").click()
    expect(page.locator("#board option")).to_have_text(["Deal 1", "Deal 2"])
    page.keyboard.press("End")
    expect(page.locator("#score tr").nth(1).locator("td")).to_have_text(first)


def test_a_rotation_in_words_goes_on_over_single_deals(visit):
    page = visit()
    set_up(page, "#watch", episode="deal", trump="rotation", rotation="hearts, spades")
    page.wait_for_selector("#result")
    expect(page.locator("#trump")).to_contain_text("Hearts")
    page.click("#go-on")
    expect(page.locator("#trump")).to_contain_text("Spades")
    page.click("#new-game")
    expect(page.locator("[name=rotation]")).to_have_value("hearts, spades")
    expect(page.locator("[name=north] [value=novice]")).to_have_text("novice (weak)")


def test_a_replay_of_a_watched_deal_is_yours(visit):
    page = visit()
    set_up(page, "#watch")
    page.click("#replay")
    page.wait_for_selector(".choosing")
    assert len(hand(page)) == 13
    expect(page.locator(".south .name")).to_contain_text("You")


@pytest.mark.parametrize("cancel", ["Escape", "button"])
def test_dealing_asks_first_and_can_be_cancelled(visit, cancel):
    page = visit()
    page.click("#new-game")
    expect(page.locator("#unfinished")).to_be_hidden()
    page.click("#setup .close")
    play_card(page, by_mouse)
    address, held = page.url, hold(page, "**/api/games")
    set_up(page, "#new-game", north="random")
    expect(page.locator("#unfinished")).to_be_visible()
    wait_for(page, held)
    with page.expect_event("requestfailed"):
        page.click("#setup .close") if cancel == "button" else page.keyboard.press(cancel)
        held[0].continue_()
    play_card(page, by_mouse)
    assert (page.url, len(hand(page))) == (address, 11)


@pytest.mark.parametrize("hasty", [False, True])
def test_enter_after_a_hint_plays_the_hinted_card(visit, hasty):
    page = visit()
    set_up(page, "#new-game", adviser="heuristic")
    expect(page.locator("#setup")).to_be_hidden()
    replay(page, LEAD)
    page.keyboard.press("Home")
    assert focused(page) == "S2"
    held = hold(page, "**/hint")
    page.keyboard.press("h")
    wait_for(page, held)
    if hasty:
        page.keyboard.press("Enter")
    held[0].continue_()
    if not hasty:
        page.wait_for_selector(".tag.best")
        page.keyboard.press("Enter")
    hinted = next(iter(held[0].request.response().json()["preferences"]))
    expect(page.locator(".south .hand .card")).to_have_count(12)
    assert hinted not in hand(page) and "S2" in hand(page)


def test_a_pause_on_souths_turn_holds_even_while_the_agent_thinks(visit):
    page, held = visit(), []

    def hold_south(route):
        held.append(route) if route.fetch().json()["scene"]["turn"] == 2 else route.continue_()

    page.route("**/think", hold_south)
    set_up(page, "#watch")
    wait_for(page, held)
    page.keyboard.press("p")
    held[0].continue_()
    for _ in range(2):
        page.click("#ask-hint")
        expect(page.locator(".south .tag.best")).to_have_count(1)
        assert (len(hand(page)), page.inner_text("#pause")) == (13, "Resume")
        page.reload()
    page.unroute("**/think")
    page.click("#pause")
    expect(page.locator(".south .hand .card")).not_to_have_count(13)


def test_a_file_waits_for_a_replay_and_tells_its_boards_apart(visit):
    page = visit()
    boards = [Board(DEAL, [39, 26, 13, 0, 1], number=7, result=result) for result in (None, (0, 13))]
    upload(page, pbn_text(boards))
    expect(page.locator("#board option")).to_have_text([f"Board 7 ({n} of 2): clubs" for n in (1, 2)])
    expect(page.locator("#ending")).to_have_text("The record stops after 5 cards, and gives no result.")
    page.select_option("#board", "1")
    expect(page.locator("#ending")).to_contain_text(
        "Its result: North\u2013South 0 tricks, East\u2013West 13"
    )
    page.keyboard.press("End")
    expect(page.locator("#status")).to_contain_text("The record stops after 5 cards. Its result")

    page.click("#review-replay")
    play_card(page, by_mouse)
    page.reload()
    page.get_by_role("button", name="Back to the file").click()
    expect(page.locator("#status")).to_contain_text("West leads")
    expect(page.locator("#board")).to_have_value("1")
    page.click("#leave-review")
    expect(page.locator("#sheet")).to_contain_text("A game, to 5")


def test_the_arrows_go_back_to_the_cards_after_any_control(visit):
    page = visit()
    page.wait_for_selector(".choosing")
    page.click("#new-game")
    page.press("#setup .primary", "Enter")
    expect(page.locator("#setup")).to_be_hidden()
    page.wait_for_selector(".choosing")
    assert focused(page) in hand(page)

    replay(page, LEAD)
    page.focus("#pace")
    page.keyboard.press("ArrowLeft")
    assert focused(page) in hand(page) and page.input_value("#pace") == "instant"
    page.focus("#leave-replay")
    page.keyboard.press("Tab")  # a menu that is reached by the keyboard can be worked by it
    page.keyboard.press("ArrowUp")
    page.keyboard.press("ArrowRight")
    assert focused(page) in hand(page) and page.input_value("#pace") == "quick"

    upload(page, pbn_text([Board(DEAL, [39, 26, 13, 0, 1])] * 2))
    expect(page.locator("#board option")).to_have_count(2)
    for menu, key, status in (
        ("#board", "ArrowDown", "West plays"),
        ("#review-agent", "ArrowRight", "West leads"),
    ):
        page.focus(menu)
        page.keyboard.press(key)
        expect(page.locator("#status")).to_contain_text(status)
    assert (page.input_value("#board"), page.input_value("#review-agent")) == ("0", "champion")


def test_the_table_fits_every_screen_whatever_the_names(visit):
    page, name = visit(has_touch=True), "runs/" + "a-long-experiment/" * 4

    def lengthen(route):
        state = route.fetch().json()
        state["setup"].update(dict.fromkeys(("north", "east", "west", "adviser"), name))
        route.fulfill(json=state)

    def check(*parts):
        for width, height in SCREENS:
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("scrollTo(0, 0)")
            edges = page.locator(", ".join(("#trump", "#score", "nav", *parts))).evaluate_all(OUTER_EDGES)
            assert min(edges[:2]) >= 0 and edges[2] <= width and edges[3] <= height, (width, height, edges)

    replay(page, LEAD)
    page.route(re.compile("/api/games/[0-9a-f]+$"), lengthen)
    page.reload()
    page.click("#ask-hint")
    page.wait_for_selector(".tag.best")
    check(".hand .card", "#status")
    upload(page, pbn_text([Board(LEAD, players=[name] * 4)]))
    expect(page.locator(".hand [data-card]")).to_have_count(52)
    check(".hand .card")

    for _ in range(2):
        page.click("#show-help")
        expect(page.locator("#help-title")).to_be_in_viewport()
        expect(page.locator("#help")).to_contain_text(re.compile("Honours.*A rubber", re.DOTALL))
        page.click("#help .close")


def test_what_version_1_stored_in_the_browser_still_opens(visit):
    page = visit()
    stored = json.loads((Path(__file__).parents[2] / "fixtures/browser-storage-v1.json").read_text())
    for storage, entries in stored.items():
        for name, value in entries.items():
            page.evaluate(f"entry => {storage}.setItem(...entry)", [name, json.dumps(value)])
    page.reload()
    expect(page.locator("#status")).to_contain_text("West plays")
    expect(page.locator("#review-agent")).to_have_value("random")
    expect(page.locator("#pace")).to_have_value("slow")
