import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import pytest

# So that the browser asks nothing of any other host.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def whist_play(home, *options):
    command = [sys.executable, "-m", "whist_env", "play", "--no-browser", "--port", "0", *options]
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "APPDATA"), str(home))  # saved games
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            found = re.search(r"http://\S+", server.stdout.readline())
            assert found, server.stderr.read()
            yield found[0]
        finally:
            server.send_signal(signal.SIGINT)
            errors = server.communicate(timeout=120)[1]
    assert (server.returncode, "Traceback" in errors) == (0, False), errors


@pytest.fixture
def serve(tmp_path):
    """Runs a real `whist play` with these options, as a context that gives its address."""
    return partial(whist_play, tmp_path)


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    """The address of a table with the default agents."""
    with whist_play(tmp_path_factory.mktemp("home"), "--seed", "1") as address:
        yield address


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=40_000)
    path = (
        os.environ.get("WHIST_TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    assert path, "install Chromium, or set WHIST_TEST_CHROMIUM to its path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(url, chromium):
    """Opens the table. The test fails on a script error, a breach of policy or an outside request."""
    contexts, faults = [], []

    def open_page(width=1280, height=720, url=url, **options):
        contexts.append(
            chromium.new_context(
                viewport={"width": width, "height": height}, reduced_motion="reduce", **options
            )
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(40_000)  # an agent's first use may compile it
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        # A page's first route takes a moment to work, so this one also lets a test's own routes work at once.
        page.route(re.compile(f"^(?!{url})"), lambda route: (faults.append(route.request.url), route.abort()))
        page.goto(url)
        page.wait_for_selector("body[data-waiting-for]")
        page.select_option("#pace", "instant")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
