import importlib.util
import json
import re
from dataclasses import replace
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

from whist_env import Board, Rules, parse_card, read_pbn
from whist_env.pbn import pbn_text

pytestmark = pytest.mark.browser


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
    expect(page.locator("#hint")).to_contain_text(re.compile("As champion.* believes"))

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
    page, markup = visit(), "<img src=x onerror=f()>"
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
    games = page.locator("#score tr").nth(3).locator("td").all_inner_texts()
    assert sum(map(int, games)) == 2
    page.get_by_label("Review deal 1").click()
    expect(page.locator("#board option")).to_have_text(["Deal 1", "Deal 2"])
    page.keyboard.press("End")
    expect(page.locator("#score tr").nth(1).locator("td")).to_have_text(first)
    page.select_option("#board", "1")
    expect(page.locator(".hand [data-card]")).to_have_count(52)
    page.keyboard.press("End")
    expect(page.locator("#score tr").nth(3).locator("td")).to_have_text(games)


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
    page.wait_for_selector("#setup")
    expect(page.locator("#unfinished")).to_be_hidden()
    page.click("#setup .close")
    play_card(page, by_mouse)
    address, held = page.url, hold(page, "**/api/games")
    set_up(page, "#new-game", north="random")
    expect(page.locator("#unfinished")).to_be_visible()
    wait_for(page, held)
    expect(page.locator(".north .name")).to_be_hidden()  # the old seats do not pass for the new ones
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
    hinted = held[0].request.response().json()["opinion"]["choices"][0]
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
    page.wait_for_selector("#setup")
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
    assert (page.input_value("#board"), page.input_value("#review-agent")) == (
        "0",
        page.get_attribute("#review-agent option", "value"),
    )


@pytest.mark.parametrize("fixture", ["browser-storage-v1.json", "browser-storage-v1-replay.json"])
def test_what_earlier_releases_stored_in_the_browser_still_opens(visit, fixture):
    page = visit()
    stored = json.loads((Path(__file__).parents[2] / "fixtures" / fixture).read_text("utf-8"))
    for storage, entries in stored.items():
        for name, value in entries.items():
            page.evaluate(f"entry => {storage}.setItem(...entry)", [name, json.dumps(value)])
    page.evaluate(
        "place => history.replaceState(null, '', '#' + place)", stored["localStorage"]["whist-v1:place"]
    )
    page.reload()
    expect(page.locator("#status")).to_contain_text("West plays")
    expect(page.locator("#review-agent")).to_have_value("random")
    expect(page.locator("#pace")).to_have_value("slow")


def test_a_pause_holds_a_finished_trick_even_over_a_reload(visit):
    page = visit()
    page.clock.install()
    page.select_option("#pace", "slow")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    set_up(page, "#watch")
    expect(page.locator("#setup")).to_be_hidden()
    page.click("#pause")
    for cards in range(1, 5):
        page.click("#step")
        expect(page.locator("#trick .card")).to_have_count(cards)
    for delay in (0, 2000):  # before the trick begins to slide away, and while it does
        page.click("#pause")
        page.clock.run_for(delay)
        page.click("#pause")
        page.clock.run_for(10_000)
        assert page.locator("#trick:not(.sweeping) .card").count() == 4
    page.reload()
    expect(page.locator("#trick .card")).to_have_count(4)
    page.click("#pause")
    page.clock.run_for(2500)
    expect(page.locator("#last .card")).to_have_count(4)


def test_back_leads_out_of_reviews_and_replays_in_turn(visit, url):
    def expect_review():
        expect(page.locator("#status")).to_contain_text("West plays")

    def expect_game():
        expect(page.locator("#sheet")).to_contain_text("A game, to 5")
        expect(page.locator("#ask-hint")).to_be_visible()
        expect(page).to_have_url(address)

    page = visit()
    address = page.url
    upload(page, pbn_text([Board(DEAL, [39, 26, 13, 0, 1])]))
    page.click("#plays [data-ply='4']")
    page.go_back()
    expect_game()
    page.go_forward()
    expect_review()
    page.click("#review-replay")
    page.wait_for_selector("#leave-replay")
    page.reload()
    page.wait_for_selector("#leave-replay")
    page.go_back()
    expect_review()
    page.click("#leave-review")  # the page's own way out leaves no entry behind
    expect_game()
    page.wait_for_function("() => history.state.depth === 0")
    page.go_back()
    assert not page.url.startswith(url)


def test_a_download_says_which_board_it_is_and_a_drawn_turn_up_is_marked(visit):
    def saved(button):
        with page.expect_download() as download:
            page.click(button)
        (board,) = read_pbn(download.value.path(), strict=True)
        assert board.event == "Club night"
        return download.value.suggested_filename, board.number, board.turn_up_drawn

    page = visit()
    upload(page, f'[Event "Club night"]\n[Board "7"]\n[Deal "{DEAL.options()["deal"]}"]\n', "club.pbn")
    expect(page.locator("#trump")).to_contain_text("drawn at random")
    expect(page.locator("#board option")).to_have_text("Board 7: trumps not recorded, no play")
    assert saved("#review-download") == ("club-board-7.pbn", 7, True)
    page.click("#review-replay")
    page.wait_for_selector("#leave-replay")
    play_deal(page, by_mouse)
    expect(page.locator("#trump")).to_contain_text("drawn at random")
    assert saved("#download") == ("club-board-7-replay.pbn", 7, True)
    page.click("#review")
    assert saved("#review-download") == ("club-board-7-replay.pbn", 7, True)


def test_one_deal_scores_its_honours_whatever_its_tricks(visit):
    page, rules = visit(), Rules(episode="deal", honours=True)
    upload(page, pbn_text([Board(DEAL, rules=rules)]))  # West holds every trump
    page.click("#review-replay")
    page.wait_for_selector("#leave-replay")
    play_deal(page, by_mouse)
    expect(page.locator("#result p")).to_contain_text("East-West score 4 for all four honours")
    expect(page.locator("#score tr:nth-child(n+3) > *")).to_have_text(["Points", "0", "11"])


def test_a_half_played_replay_outlasts_the_back_button(visit):
    page = visit()
    replay(page, LEAD)
    play_card(page, by_mouse)
    left = hand(page)

    def from_the_list():
        page.click("#show-saved")
        page.get_by_role("button", name="A replay: deal 1").first.click()

    for go_on, way_back in (
        (page.go_forward, "Back to the file"),
        (page.get_by_role("button", name="Back to the replay").click, "Back to the file"),
        (from_the_list, "Back to the game"),
    ):
        page.go_back()
        expect(page.locator("#alert:visible")).to_contain_text("Your replay is kept")
        go_on()
        expect(page.get_by_role("button", name=way_back).and_(page.locator("#leave-replay"))).to_be_visible()
        assert hand(page) == left


def test_a_file_without_rules_ignores_the_target_of_the_game_in_play(visit):
    page = visit()
    set_up(page, "#new-game", points_to_win="3")
    expect(page.locator("#score")).to_contain_text("to 3")
    upload(page, pbn_text([Board(replace(DEAL, score=(points, 0))) for points in (0, 3)]))
    for board in ("0", "1"):
        page.select_option("#board", board)
        expect(page.locator("#score tr").nth(2)).to_contain_text(f"Points (to 5){3 * int(board)}")


@pytest.mark.parametrize("typed", ["2.5", "500"])
def test_a_points_field_that_is_hidden_is_not_refused(visit, typed):
    page = visit()
    set_up(page, "#new-game", points_to_win=typed, episode="deal")
    expect(page.locator("#sheet")).to_contain_text("One deal")


def test_a_newcomer_is_told_who_plays_and_which_keys_apply(visit):
    page = visit()
    expect(page.locator(".north .player")).to_have_text("champion")
    expect(page.locator("#players")).to_contain_text(
        "North, East and West: champion,aim=game (very strong; plays"
    )
    for watching in (False, True):
        page.keyboard.press("?")
        keys = page.inner_text("#help")
        assert ("?" in keys, "Choose a card" in keys, "Pause" in keys) == (True, not watching, watching)
        page.click("#help .close")
        assert ("Enter" in page.inner_text("aside.in-game")) != watching
        set_up(page, "#watch")
        expect(page.locator("#setup")).to_be_hidden()


def test_a_review_faults_no_card_that_some_search_chose_and_says_that_they_are_random(visit):
    opinions = [
        {"choices": ["HA", "S2"], "probabilities": {"HA": 0.6, "S2": 0.4}, "searches": 8},
        {"choices": ["S7"], "probabilities": {}, "searches": 1},
        {"choices": [], "probabilities": {}, "searches": 1},
    ]
    page = visit()
    page.route("**/opinions", lambda route: route.fulfill(json={"opinions": opinions}))
    upload(page, pbn_text([Board(LEAD, map(parse_card, ["S2", "S3", "SA"]))]))
    for thoughts, prefers_another in (
        ("the mean of 8 random searches", False),
        ("It would play", True),
        ("no usable reply", False),
    ):
        page.click("#forward")
        expect(page.locator("#thoughts")).to_contain_text(thoughts)
        status = page.inner_text("#status")
        assert ("prefers" in status, "%" in status) == (prefers_another, False)
