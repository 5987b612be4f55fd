"""Firefox and WebKit, through WebDriver: Playwright drives only its own builds of them."""

import os
import shutil

import pytest

from whist_env import read_pbn

pytestmark = pytest.mark.browser
webdriver = pytest.importorskip("selenium.webdriver")


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, f"{names[0]} is not on the PATH: .ci/browser installs it"
    return path


def firefox(folder):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.set_preference("ui.prefersReducedMotion", 1)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(folder))
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


def webkit(folder):
    assert os.environ.get("DISPLAY"), "WebKit needs a display: .ci/browser uses xvfb-run"
    environment = {**os.environ, "HOME": str(folder)}  # where it downloads to
    service = webdriver.WebKitGTKService(program("WebKitWebDriver"), env=environment)
    return webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)


@pytest.mark.parametrize("launch", [firefox, webkit])
def test_a_deal_is_played_downloaded_and_opened_again(url, tmp_path, launch):
    from selenium.webdriver.support.ui import Select, WebDriverWait

    with launch(tmp_path) as browser:
        until = WebDriverWait(browser, 60, poll_frequency=0.02).until

        def every(selector):
            return browser.find_elements("css selector", selector)

        def one(selector):
            return until(lambda _: every(selector))[0]

        def cards(selector):  # in one step, since a hand may be redrawn while its elements are fetched
            script = "return [...document.querySelectorAll(arguments[0])].map(card => card.dataset.card)"
            return browser.execute_script(script, selector)

        browser.set_window_size(1280, 900)
        browser.get(url)
        one("body[data-waiting-for]")
        Select(one("#pace")).select_by_value("instant")
        dealt = cards(".south .hand .card")
        for left in range(12, -1, -1):
            one(".choosing")
            if left % 2:
                keys = webdriver.Keys.ARROW_RIGHT, webdriver.Keys.ENTER
                webdriver.ActionChains(browser).send_keys(*keys).perform()
            else:  # each at another height: two quick clicks on a spot are a double click, which plays once
                spot = one(".legal"), -20, 20 if left % 4 else -20
                webdriver.ActionChains(browser, 0).move_to_element_with_offset(*spot).click().perform()
            until(lambda _, left=left: len(cards(".south .hand .card")) == left)

        until(lambda _: one("#download").is_displayed())
        one("#download").click()
        saved = until(lambda _: next((path for path in tmp_path.rglob("*.pbn") if path.stat().st_size), None))
        (board,) = read_pbn(saved, strict=True)
        assert [cell.text for cell in every("#score tr:nth-child(2) td")] == list(map(str, board.tricks))

        one("#file").send_keys(str(saved))
        until(lambda _: len(cards("#plays button")) == 52)
        name = one("#file-name").get_property("textContent")
        assert (name, cards(".south .hand .card")) == ("whist-deal-1.pbn", dealt)
        assert not one("#alert").is_displayed()
