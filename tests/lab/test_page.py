"""The report's diagrams in Chromium: following, opening, searching and printing."""

import json
import unicodedata

import pytest
from strands import Agent, tool

from strands_testkit import call
from support.browser import report as report
from support.sightings import SIGHTINGS

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow

# For each fact of each run: the agents in its table, and those at the end of a row that lights up.
FOLLOW_ALL = """() => [...document.querySelectorAll('.pattern:has(.matrix)')].flatMap((panel) => {
    const agents = [...panel.querySelectorAll('.matrix thead th + th')].map((e) => e.textContent);
    return [...panel.querySelectorAll('.matrix tbody tr')].map((row, number) => {
        const select = panel.querySelector('.follow select');
        select.value = number;
        select.dispatchEvent(new Event('change', {bubbles: true}));
        const cells = [...row.querySelectorAll('.tag')];
        const ends = [...panel.querySelectorAll('.lit')].map((e) => e.title.split(' to ').at(-1));
        const seen = agents.filter((_, n) => cells[n].matches('.seen'));
        return [seen, ends.map((name) => name.split(' #')[0])];
    });
})"""
# Each arrow's label, and the text that is marked and in view when it is opened.
OPEN_ALL = """() => [...document.querySelectorAll('.sequence a:not(.own)')].map((arrow) => {
    const [call, row] = arrow.hash.slice(1).split('-row-');
    show(load().dialogs[call], arrow.closest('.pattern'), row);
    const [box, marks] = [byId('call-parts'), [...document.querySelectorAll('.arrived')]];
    const top = marks[0].getBoundingClientRect().top - box.getBoundingClientRect().top;
    const marked = marks.map((mark) => mark.textContent).join('');
    return [arrow.firstChild.textContent, marked, top >= 0 && top < box.clientHeight];
})"""


def test_every_seen_fact_has_a_highlighted_row_and_every_arrow_opens_at_its_content(report):
    tab = report("--scenario", "refunds")
    followed = tab.evaluate(FOLLOW_ALL)
    assert len(followed) > 30 and all(set(table) == set(lit) for table, lit in followed)
    tab.reload()
    opened = tab.evaluate(OPEN_ALL)
    assert len(opened) > 40
    for label, marked, is_in_view in opened:
        words = label.removeprefix("hands off: ").removeprefix("shared context: ")
        start = "".join(words.partition("...")[0].split())
        assert is_in_view and "".join(marked.split()).startswith(start)


def test_the_pages_search_agrees_with_the_kit_and_links_to_the_first_arrival(
    report, offline, tmp_path
):
    @tool
    def guest() -> str:
        """Find."""
        return json.dumps({"padding": ["line"] * 200, "guest": "\U0001f600 Åsa Öberg"})

    offline.script("keeper", call("guest"), call("guest"), "Noted.")
    prompt = " ".join(f"It is {secret} now" for secret, *_ in SIGHTINGS)
    Agent(name="keeper", system_prompt=prompt, tools=[guest])("Who is it?")
    for number, (_, text, _) in enumerate(SIGHTINGS):
        offline.script(f"a{number}", "Noted.")
        Agent(name=f"a{number}")(text)
    offline.trace.save(file := tmp_path / "run.json")
    tab = report(file, command="view")
    for secret, *_ in SIGHTINGS:
        tab.fill("#search", secret)
        assert tab.locator("#found a").all_inner_texts() == offline.trace.seen_by(secret)
        assert tab.locator(".lit").count() == len(offline.trace.seen_by(secret))
    expect(tab.locator(".lit").first).to_have_text("its system prompt and tools")

    tab.fill(".follow input", unicodedata.normalize("NFD", "ÅSA ÖBERG"))
    assert tab.locator(".lit.call").count() == tab.locator(".lit").count() == 2
    tab.click("#found a")
    expect(tab.locator("#call-title")).to_contain_text("call 2: keeper")
    expect(tab.locator(".arrived mark")).to_have_text("Åsa Öberg")
    expect(tab.locator(".arrived mark")).to_be_in_viewport()


def test_a_long_diagram_says_that_it_is_cut_off_and_prints_whole(report, offline, tmp_path):
    pypdf = pytest.importorskip("pypdf")
    names = "records_and_admissions_desk", "insurance_verification_officer", "scheduler", "notifier"
    text = "Book it."
    for number in range(60):
        name = names[number % 4]
        offline.script(name, f"Step {number} is done, and there is a good deal to say of it. END")
        text = str(Agent(name=name)(text))
    offline.trace.save(file := tmp_path / "run.json")
    tab = report(file, command="view")
    note = tab.locator(".cut-off")
    expect(note).to_contain_text("cut off. Scroll down inside")
    tab.click(".cut-off button")
    expect(note).to_be_hidden()
    tab.set_viewport_size({"width": 360, "height": 740})
    expect(note).to_contain_text("Scroll sideways")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360

    tab.pdf(path=tmp_path / "run.pdf")
    pages = ["".join(p.extract_text().split()) for p in pypdf.PdfReader(tmp_path / "run.pdf").pages]
    drawn = [page.replace("ﬁ", "fi").replace("ﬃ", "ffi") for page in pages if "END" in page]
    assert len(drawn) > 1 and sum(page.count("END") for page in drawn) == 60
    assert all("user" + "".join(names) in page for page in drawn)


def test_a_name_in_backticks_is_set_as_code(report, tmp_path):
    (file := tmp_path / "task.py").write_text(
        "from strands_patterns import Role, Turn\n"
        "ROLES, CASES = [Role('desk', 'Greet.')], {'hi': Turn('Hi.', 'Hello.')}\n"
        "def broken(roles, model_for):\n"
        "    def run(message):\n"
        "        raise KeyError('set `<b>it</b>`')\n"
        "    return run\n"
        "WIRINGS = {'mine': broken}"
    )
    tab = report("--scenario", file, "--pattern", "mine", code=None)
    assert tab.locator("p.error code").all_text_contents() == ["<b>it</b>"]
