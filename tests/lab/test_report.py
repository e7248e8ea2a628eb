from contextlib import ExitStack

import pytest

from strands_scenarios.events.sample import generate_pages
from support.processes import program
from support.web import page

playwright = pytest.importorskip("playwright.sync_api")
HOSTILE = "</script><img src=x onerror=document.title='owned'>"


@pytest.fixture
def report(cli, tmp_path):
    """Opens the report of a `compare`. Any script error or request fails the test."""
    quiet = ["--disable-background-networking", "--disable-component-update"]
    chromium, problems = program("chromium"), []

    def write_and_open(*words):
        cli("compare", *words, "--report", file := tmp_path / "report.html")
        driver = stack.enter_context(playwright.sync_playwright())
        tab = driver.chromium.launch(executable_path=chromium, args=quiet).new_page()
        tab.on("pageerror", lambda error: problems.append(error))
        tab.on("request", lambda sent: sent.url == file.as_uri() or problems.append(sent.url))
        tab.goto(file.as_uri())
        return tab

    with ExitStack() as stack:
        yield write_and_open
    assert problems == []


def test_the_report_works_by_keyboard_in_both_themes_and_on_a_narrow_screen(report):
    tab = report()
    assert tab.locator(".figures .correct").count() == tab.locator(".diagram").count() == 12
    swarm = tab.locator("#job-2 details").nth(2)
    assert "clerk to risk" in swarm.locator(".diagram").get_attribute("aria-label")
    assert swarm.locator("path.idle").count() == 2

    swarm.locator("summary").focus()
    for key in ("Enter", "Tab", "ArrowRight", "Enter"):
        tab.keyboard.press(key)
    assert tab.inner_text("#call-title").startswith("swarm, call 2: clerk")
    assert "12 Ropewalk" in tab.text_content("#call-parts")
    tab.keyboard.press("Escape")
    assert tab.evaluate("document.activeElement.textContent") == "2"

    background = "getComputedStyle(document.body).backgroundColor"
    light = tab.evaluate(background)
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate(background) != light
    tab.set_viewport_size({"width": 340, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") == 340


def test_a_hostile_title_is_shown_as_text_and_the_fault_grid_gives_commands(report, tmp_path):
    (source := tmp_path / "<img src=x>.html").write_text(page(HOSTILE))
    tab = report(source, "--pattern", "single", "--faults")
    tab.locator(".timeline button").last.click()
    assert HOSTILE in tab.text_content("#call-parts")
    tab.keyboard.press("Escape")
    tab.locator("#faults button.silent").click()
    assert "<img src=x>.html' --scenario events" in tab.text_content("#call-parts")
    assert (tab.locator("img").count(), tab.title() == "owned") == (0, False)


@pytest.mark.slow
def test_a_report_on_100_pages_holds_each_page_once(report, tmp_path):
    generate_pages(tmp_path, 100, 4000)
    tab = report(tmp_path)
    tab.locator("details[open] .timeline button").nth(150).click()
    assert "Doors open" in tab.text_content("#call-parts")
    assert (tmp_path / "report.html").stat().st_size < 2_000_000
