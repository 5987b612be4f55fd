"""Enter does only what the person chose, and the focus stays where they put it."""

import pytest
from web.browser.pages import CORNER, LEAD, by_keyboard, expect, focused, hand, play_card, play_deal, replay

pytestmark = pytest.mark.browser


def moves_asked(page):
    asked = []
    page.on("request", lambda request: request.method == "POST" and asked.append(request.url))
    return asked


@pytest.mark.parametrize(
    "keys", [["Enter"], ["Space"], ["ArrowUp", "Enter"], ["q", "Enter"], ["Shift", "Enter"]]
)
def test_enter_in_the_pace_menu_plays_no_card(visit, keys):
    page = visit()
    replay(page, LEAD)
    asked = moves_asked(page)
    page.focus("#pace")
    page.select_option("#pace", "quick")
    for key in keys:
        page.keyboard.press(key)
    assert (page.evaluate("document.activeElement.closest('select').id"), asked) == ("pace", [])


def test_a_result_outlasts_one_enter_or_click_too_many(visit):
    page = visit()
    play_deal(page, by_keyboard)
    asked = moves_asked(page)
    for key in ("Enter", "Space"):
        page.keyboard.press(key)
    page.dispatch_event("#go-on", "click", {"detail": 2})
    expect(page.locator("#result")).to_be_focused()
    assert asked == []
    by_keyboard(page)  # the arrows choose a button
    expect(page.locator(".south .hand .card")).to_have_count(13)


def test_the_focus_returns_to_where_it_was(visit):
    page = visit()
    replay(page, LEAD)
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    chosen = page.locator(f".hand [data-card={focused(page)}]")
    for button, dialog in (("#show-help", "#help"), ("#new-game", "#setup"), ("#show-saved", "#saved")):
        for close in (page.locator(f"{dialog} .close").click, lambda: page.keyboard.press("Escape")):
            page.click(button)
            page.wait_for_selector(dialog)
            close()
            expect(chosen).to_be_focused()
    page.press("#show-help", "Enter")
    page.click("#help .close")
    expect(page.locator("#show-help")).to_be_focused()

    page.click("#leave-replay")
    page.click("#leave-review")
    page.wait_for_selector(".choosing")
    while page.locator(".legal").count() == len(hand(page)):
        play_card(page, by_keyboard)
        page.wait_for_selector(".choosing")
    page.keyboard.press("End")
    chosen = page.locator(f".hand [data-card={focused(page)}]")
    page.locator("button.card:not(.legal)").first.click(position=CORNER)
    expect(page.locator("#status")).to_contain_text("must follow suit")
    expect(chosen).to_be_focused()
