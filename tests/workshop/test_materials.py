"""The leader's slides, handout and plans."""

import re

import pytest
from bs4 import BeautifulSoup

from strands_lab.workshop.course import SHIPPED
from support.browser import opened

PLANS = dict(
    re.findall(
        r"## (Two hours|A full day)\n(.*?)(?=\n## )",
        (SHIPPED / "LEADING.md").read_text("utf-8"),
        re.S,
    )
)
TITLES = re.findall(r"^#+ (.*)", (SHIPPED / "SLIDES.md").read_text("utf-8"), re.M)
PATTERNS = ["agents as tools", "Swarm", "Graph", "Workflow", "A2A"]


def rows_of(plan):
    """Return the start, topic, slides and exercises of each row."""
    lines = re.findall(r"^\| \d:.*", PLANS[plan], re.M)
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def numbers(cell):
    return [int(number) for number in re.findall(r"\d+", cell)]


@pytest.mark.parametrize("plan", ["Two hours", "A full day"])
def test_a_plan_has_every_pattern_with_its_slides_and_a_break_and_a_wrap_up(plan):
    rows = {topic: (slides, exercises) for _, topic, slides, exercises in rows_of(plan)}
    for topic in [*PATTERNS, "wrap-up"]:
        slides, exercises = rows[topic]
        assert {TITLES[n - 1].split(":")[0].lower() for n in numbers(slides)} == {topic.lower()}
        assert exercises or topic == "wrap-up"
    assert "break" in rows


def test_the_full_day_has_every_exercise_and_each_has_a_question():
    every = list(range(1, len(list(SHIPPED.glob("exercises/[0-9]*.py"))) + 1))
    assert [n for *_, exercises in rows_of("A full day") for n in numbers(exercises)] == every
    asked = re.findall(r"^\| (\d+) \|", (SHIPPED / "LEADING.md").read_text("utf-8"), re.M)
    assert list(map(int, asked)) == every


def test_the_handout_is_the_guide_and_needs_no_other_file(cli, tmp_path):
    cli("workshop", "handout", file := tmp_path / "handout.html")
    page = BeautifulSoup(file.read_text("utf-8"), "lxml")
    assert page.h1.text == "Choosing a pattern" and len(page("table")) >= 3
    assert not page.select("[href]") and page.img["src"].startswith("data:image/svg+xml")


@pytest.mark.slow
@pytest.mark.parametrize("size", [(1280, 720), (1024, 768)])
def test_each_slide_fits_the_screen_and_each_diagram_is_from_a_run(cli, tmp_path, size):
    cli("workshop", "slides", file := tmp_path / "slides.html")
    with opened(file) as page:
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.reload()
        assert page.locator("section :is(h1, h2)").all_inner_texts() == TITLES
        assert page.locator("section").count() == len(TITLES)
        overflowing = page.locator("section").evaluate_all(
            """all => all
                .filter(s => s.scrollHeight > s.clientHeight || s.scrollWidth > s.clientWidth)
                .map(s => s.querySelector("h1, h2").innerText)"""
        )
        assert overflowing == []
        assert page.locator(".sequence").count() == 6
        assert "find_order(order=" in page.locator(".sequence").first.inner_text()
        page.keyboard.press("ArrowRight")
        assert page.evaluate("scrollY") == size[1]
