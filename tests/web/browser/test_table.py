import importlib.util
import json
import re
from pathlib import Path

import pytest

from whist_env import read_pbn
from whist_env.deals import Deal, parse_hands
from whist_env.pbn import Board, pbn_text

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

CORNER = {"x": 10, "y": 24}  # the part of a card that shows in a hand
DEAL = "N:AKQJT98765432... .AKQJT98765432.. ..AKQJT98765432. ...AKQJT98765432"


def hand(page):
    return page.locator(".south .hand .card").evaluate_all("cards => cards.map(card => card.dataset.card)")


def by_mouse(page):
    page.locator(".legal").last.click(position=CORNER)


def by_touch(page):
    page.locator(".legal").last.tap(position=CORNER)


def by_keyboard(page):
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")


def play_card(page, how):
    page.wait_for_selector(".choosing")
    held = len(hand(page))
    how(page)
    expect(page.locator(".south .hand .card")).to_have_count(held - 1)


def play_deal(page, how):
    for _ in hand(page):
        play_card(page, how)
    page.wait_for_selector("#result")


def set_up(page, button, **choices):
    page.click(button)
    for name, value in choices.items():
        field = page.locator(f"[name={name}]")
        if value is True:
            field.check()
        elif name in ("rotation", "points_to_win"):
            field.fill(value)
        else:
            field.select_option(value)
    page.click("#setup .primary")


def upload(page, text, name="deals.pbn"):
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": text.encode()})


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
    expect(page.locator("#go-on")).to_have_text(re.compile("Next deal|Play again"))


def test_an_upload_stays_text_and_a_bad_one_is_explained(visit):
    page, markup = visit(), "<img src=x onerror=alert(1)>"
    upload(page, "not a record")
    expect(page.locator("#alert")).to_contain_text("not a PBN file")
    upload(page, "%" * (2**20 + 1))
    expect(page.locator("#alert")).to_contain_text("1 MiB")

    deal = Deal(parse_hands(DEAL), turn_up=0)
    boards = [Board(deal, [39, 26, 13, 0, 1], players=[markup] * 4), Board(deal)]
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
    expect(page.locator("#setup .fault")).to_contain_text("Trump must be")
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
    page.click("#pause")
    page.wait_for_selector("#result")


def test_a_lost_connection_and_a_lost_game_are_recovered(visit, url):
    page = visit()
    page.wait_for_selector(".choosing")
    page.route("**/advance", lambda route: route.abort())
    while not page.is_visible("#retry"):
        play_card(page, by_mouse)
        page.wait_for_selector("#retry:visible, .choosing")
    page.unroute("**/advance")
    page.click("#retry")
    play_card(page, by_mouse)

    page.goto(f"{url}#{'0' * 32}")
    expect(page.locator("#alert")).to_contain_text("no longer open")
    expect(page.locator(".south .hand .card")).to_have_count(13)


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
