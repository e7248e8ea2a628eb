"""A report, opened in Chromium."""

from contextlib import ExitStack

import pytest

from support.processes import program


@pytest.fixture
def report(cli, tmp_path):
    """Opens the report of a command. Any script error or request fails the test."""
    playwright = pytest.importorskip("playwright.sync_api")
    quiet = ["--disable-background-networking", "--disable-component-update"]
    chromium, problems = program("chromium"), []

    def write_and_open(*words, command="compare", code=0):
        cli(command, *words, "--report", file := tmp_path / "report.html", code=code)
        driver = stack.enter_context(playwright.sync_playwright())
        browser = driver.chromium.launch(executable_path=chromium, args=quiet)
        tab = browser.new_page(viewport={"width": 1280, "height": 800})
        tab.on("pageerror", lambda error: problems.append(error))
        tab.on(
            "request", lambda sent: sent.url.startswith(file.as_uri()) or problems.append(sent.url)
        )
        tab.goto(file.as_uri())
        return tab

    with ExitStack() as stack:
        yield write_and_open
    assert problems == []
