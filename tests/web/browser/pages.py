"""What a person does at the page, in Playwright."""

import pytest

from whist_env import Board, Deal
from whist_env.deals import parse_hands
from whist_env.pbn import pbn_text

expect = pytest.importorskip("playwright.sync_api").expect

CORNER = {"x": 10, "y": 24}  # the part of a card that shows in a hand
# West deals and turns up a club. In LEAD, South leads at no-trump.
DEAL = Deal(parse_hands("N:AKQJT98765432... .AKQJT98765432.. ..AKQJT98765432. ...AKQJT98765432"), turn_up=0)
LEAD = Deal(
    parse_hands("N:AKQJ.765.432.765 T98.432.765.AKQJ 2.AKQJT98.T98.43 76543..AKQJ.T982"), dealer=1, trump=4
)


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
    page.wait_for_selector("#setup")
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


def replay(page, deal):
    """Sit down to a known deal."""
    upload(page, pbn_text([Board(deal)]))
    page.click("#review-replay")
    page.wait_for_selector("#leave-replay")
    page.wait_for_selector(".choosing")


def focused(page):
    return page.evaluate("document.activeElement.dataset.card")


def hold(page, pattern):
    """Leave requests unanswered, in the list that is returned."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def wait_for(page, held):
    for _ in range(6000):
        if held:
            return
        page.wait_for_timeout(10)
    pytest.fail("the request was never made")
