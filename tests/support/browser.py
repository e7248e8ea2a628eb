"""A page of ours, opened in Chromium."""

from contextlib import ExitStack, contextmanager

import pytest

from support.processes import program


@contextmanager
def opened(file):
    """Open a file in a tab. Any script error, or request for another file, fails the test."""
    playwright = pytest.importorskip("playwright.sync_api")
    quiet = ["--disable-background-networking", "--disable-component-update"]
    chromium, problems = program("chromium"), []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=quiet)
        tab = browser.new_page(viewport={"width": 1280, "height": 800})
        tab.on("pageerror", lambda error: problems.append(error))
        tab.on(
            "request", lambda sent: sent.url.startswith(file.as_uri()) or problems.append(sent.url)
        )
        tab.goto(file.as_uri())
        yield tab
    assert problems == []


@pytest.fixture
def report(cli, tmp_path):
    """Open the report of a command."""

    def write_and_open(*words, command="compare", code=0):
        cli(command, *words, "--report", file := tmp_path / "report.html", code=code)
        return stack.enter_context(opened(file))

    with ExitStack() as stack:
        yield write_and_open
