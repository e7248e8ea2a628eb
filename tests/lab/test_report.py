import json
import shlex
from textwrap import dedent

import pytest
from strands import Agent, tool

from strands_scenarios.events.sample import generate_pages
from strands_testkit import call, outage
from support.browser import report as report
from support.processes import PROGRAM, ROOT, run
from support.tasks import DESIGN, TOOLS
from support.web import page

expect = pytest.importorskip("playwright.sync_api").expect
HOSTILE = "</script><img src=x onerror=document.title='owned'>"
REFUNDS = "--scenario", "refunds"
CUT_OFF = """[...document.querySelectorAll('main *')].filter(
    (e) => e.getBoundingClientRect().right > document.documentElement.clientWidth + 1).length"""


@pytest.mark.slow
def test_the_advice_comes_first_and_the_page_fits_a_phone_and_paper(report):
    tab = report("--no-rules")
    boxes = [advice.bounding_box() for advice in tab.locator(".advice dd, .command").all()]
    assert len(boxes) == 5 and all(box["y"] + box["height"] < 800 for box in boxes)
    assert "compare --no-rules --report" in tab.inner_text(".command")
    assert "db password" in tab.text_content("#job-3-1 .error")
    assert tab.locator("#job-3 .turns polyline").count() == 6
    assert tab.locator("#job-2-3 .lanes b").all_text_contents()[:3] == ["user", "clerk", "risk"]

    background = "getComputedStyle(document.body).backgroundColor"
    light = tab.evaluate(background)
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate(background) != light

    tab.set_viewport_size({"width": 390, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    name = tab.locator("#job-1 .figures tbody th").first
    before = name.bounding_box()["x"]
    assert (
        tab.locator("#job-1 .scroll").first.evaluate("e => (e.scrollLeft = 999, e.scrollLeft)")
        > 100
    )
    assert name.bounding_box()["x"] == before
    expect(tab.locator("#job-1 .scroll").first).to_have_class("scroll wider")

    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 703, "height": 1000})  # A4, less its margins.
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert (tab.locator(".sequence:visible").count(), tab.evaluate(CUT_OFF)) == (23, 0)


@pytest.mark.slow
def test_calls_and_panels_have_addresses_and_the_keyboard_works(report):
    tab = report(*REFUNDS)
    tab.locator("#job-1-pair").scroll_into_view_if_needed()
    place = tab.locator("#job-1-pair").bounding_box()
    tab.select_option("#job-1-pair select >> nth=0", label="workflow")
    tab.select_option("#job-1-pair select >> nth=1", label="swarm")
    assert tab.locator("#job-1-pair").bounding_box() == place
    hidden = "boxes => boxes.filter(e => e.scrollWidth > e.clientWidth + 1).length"
    assert tab.locator(".paired .scroll").evaluate_all(hidden) == 0
    tab.reload()
    left, right = (tab.locator(f"#job-1-{n} .hops").bounding_box() for n in (5, 3))
    assert left["x"] + left["width"] < right["x"] and abs(left["y"] - right["y"]) < 100
    assert "account (personal)" in tab.inner_text("#job-1-3 .hops")

    title, parts, dialog = (
        tab.locator("#call-title"),
        tab.locator("#call-parts"),
        tab.locator("dialog"),
    )
    tab.locator("#job-1-3 .timeline a").first.dblclick()
    expect(title).to_contain_text("swarm, call 1: clerk")
    tab.click("#next")
    expect(title).to_contain_text("swarm, call 2: clerk")
    assert '    "address": "12 Ropewalk' in parts.text_content()
    for key, reached in (
        ("PageDown", "e.scrollTop > 300"),
        ("End", "e.scrollTop + e.clientHeight > e.scrollHeight - 2"),
    ):
        tab.keyboard.press(key)
        tab.wait_for_function(f"e => {reached}", arg=parts.element_handle())
    tab.mouse.move(640, 400)
    tab.mouse.down()
    tab.mouse.move(5, 400)
    tab.mouse.up()
    expect(dialog).to_be_visible()
    address = tab.url
    tab.go_back()
    expect(dialog).to_be_hidden()

    tab.goto("about:blank")
    tab.goto(address)
    expect(title).to_contain_text("swarm, call 2: clerk")
    tab.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    expect(tab.locator("#job-1-3 .timeline")).to_be_visible()


@pytest.mark.slow
def test_an_overflow_is_the_tallest_bar_and_does_not_cancel_the_other_grids(report, tmp_path):
    generate_pages(tmp_path, 2, 12_000)
    tab = report(
        tmp_path,
        "--context-window",
        5000,
        "--pattern",
        "single",
        "--pattern",
        "graph",
        "--faults",
        code=1,
    )
    assert tab.get_attribute("rect.overflowed", "height") == "100.0"
    assert "overflow at 6," in tab.inner_text(".charts")
    assert "No faults were injected here: single" in tab.inner_text("#faults")
    assert tab.locator(".grid").count() == 2


@pytest.mark.slow
def test_a_hostile_title_is_shown_as_text_and_every_fault_can_be_reached(report, tmp_path):
    (source := tmp_path / "<img src=x>.html").write_text(page(HOSTILE))
    tab = report(source, "--pattern", "single", "--faults", "--no-rules", "--max-turns", 50)
    tab.locator(".timeline a").last.click()
    expect(tab.locator("#call-parts")).to_contain_text(HOSTILE)
    tab.keyboard.press("Escape")
    counted = sum(int(tag.split()[1]) for tag in tab.locator(".grid a").all_inner_texts())
    assert tab.inner_text("#faults-1 .note").startswith(f"{counted} runs")
    tab.locator(".grid a.silent").first.click()
    expect(tab.locator("#call-parts h4").first).to_contain_text("by assistant")
    why, command = tab.locator("#call-parts pre").first.inner_text().splitlines()
    assert "should be" in why and "--max-turns 50 --no-rules" in command
    assert run(*PROGRAM, *shlex.split(command)[1:]).stdout.endswith(": silent\n")
    assert (tab.locator("img").count(), tab.title() == "owned") == (0, False)


@pytest.mark.slow
def test_a_users_graph_is_not_ours_and_a_failed_repeat_can_be_opened(report, tmp_path):
    long_name = "a_very_long_name_for_the_one_agent_of_this_wiring"
    (file := tmp_path / "task.py").write_text(
        dedent(TOOLS)
        + dedent(DESIGN)
        + "TRIES, KEEP_FROM = iter([[read_logs, roll_back, post_update], [], []]), {}\n"
        + f"WIRINGS = {{'graph': lambda roles, model_for: Agent(model_for('{long_name}'), tools=next(TRIES))}}"
    )
    tab = report("--scenario", file, "--pattern", "graph", "--repeat", 2, code=1)
    assert [" ".join(s.split()) for s in tab.locator(".pattern summary").all_inner_texts()] == [
        "graph, run 1 correct your own wiring",
        "graph, run 2 wrong your own wiring",
    ]
    assert tab.locator("#job-1-2 .lanes b").last.get_attribute("title") == long_name


@pytest.mark.slow
def test_a_report_on_100_pages_holds_each_page_once(report, tmp_path):
    generate_pages(tmp_path, 100, 4000)
    tab = report(tmp_path)
    tab.locator("details[open] .timeline a").nth(150).click()
    expect(tab.locator("#call-parts")).to_contain_text("Doors open")
    assert (tmp_path / "report.html").stat().st_size < 2_000_000


@pytest.mark.slow
def test_a_loaded_run_can_be_searched_and_an_open_call_prints(report):
    tab = report(ROOT / "docs/recordings/granite/events/agents-as-tools.json", command="view")
    tab.fill("#search", "no such (words")
    assert "No request" in tab.inner_text("#found")
    tab.fill("#search", "Saltmere")
    assert tab.locator("#found a").all_inner_texts() == ["orchestrator", "extractor"]
    tab.click("#found a")
    expect(tab.locator("#call-parts mark").first).to_have_text("Saltmere")
    tab.emulate_media(media="print")
    expect(tab.locator("main")).to_be_hidden()
    assert tab.locator("#call-parts").evaluate("e => e.clientHeight >= e.scrollHeight > 0")

    tab.emulate_media(media="screen")
    tab.keyboard.press("Escape")
    tab.click(".charts figcaption a.note")
    expect(tab.locator("#call-title")).to_contain_text("1,038 tokens in")


@pytest.mark.slow
def test_a_run_that_stopped_is_not_shown_as_cheap_or_safe(report):
    tab = report("long", "--scenario", "oncall", "--max-turns", 50, code=1)
    failed = tab.locator(".pattern:has(summary .failed)")
    assert failed.count() and "never" not in " ".join(failed.locator(".matrix").all_text_contents())
    assert tab.locator(".turns polyline.out").count() >= failed.count()
    assert "failed, dotted, up to turn" in tab.inner_text(".turns .key")


@pytest.mark.slow
def test_the_turn_at_which_the_cheapest_changes_is_marked(report):
    tab = report("--scenario", "memory")
    marks = [text for text in tab.locator(".turns text").all_text_contents() if "cheapest" in text]
    assert marks and marks[0].removesuffix(" is cheapest") in tab.text_content(".verdict")


@pytest.mark.slow
def test_an_arrow_opens_its_request_a_fact_highlights_arrows_and_the_keys_step_through(report):
    tab = report("short", "--scenario", "oncall", "--pattern", "agents-as-tools")
    arrows = tab.locator(".sequence a")
    tab.select_option(".follow select", label="db password")
    [lit] = tab.locator(".sequence .lit").all_text_contents()
    assert lit.startswith("read_logs(") and "APPROVAL" in tab.inner_text(".sequence .approval")
    arrows.first.focus()
    tab.keyboard.press("ArrowDown")
    expect(arrows.nth(1)).to_be_focused()
    tab.keyboard.press("Enter")
    expect(tab.locator("#call-title")).to_contain_text("call 2: investigator")


@pytest.mark.slow
def test_the_pages_search_gives_the_answers_of_find(report, cli, offline, tmp_path):
    @tool
    def hotel() -> str:
        """Find."""
        return json.dumps({"guest": "José García", "price": "€240"})

    offline.script("first", call("hotel"), "Your code is V-7788.")
    offline.script("heir", "Noted.")
    offline.script("failing", outage())
    (first := Agent(name="first", tools=[hotel]))("Book it.")
    Agent(name="heir", messages=first.messages)("Take over.")
    with pytest.raises(ConnectionError):
        Agent(name="failing")("It is V-7788.")
    offline.trace.save(file := tmp_path / "run.json")
    tab = report(file, command="view")
    for text in ("José García", "€240", "V-7788", "v-7788", "Take over"):
        [run] = cli("view", file, "--find", text, "--format", "json").json["runs"]
        [seen] = run["seen"].values()
        tab.fill("#search", text)
        assert tab.locator("#found a").all_inner_texts() == [a for a in seen if seen[a] == "yes"]
    expect(tab.locator(".pattern summary .failed")).to_be_visible()


@pytest.mark.slow
def test_three_cases_fit_a_phone_and_a_price_gives_one_peak(report, tmp_path):
    names = "password_reset", "duplicate_charge", "address_change"
    cases = f"CASES = dict.fromkeys({names}, CASES['bad-deploy'])"
    (file := tmp_path / "task.py").write_text(dedent(TOOLS) + dedent(DESIGN) + cases)
    tab = report("--scenario", file, "--pattern", "graph", "--price", "claude-sonnet-4-5")
    tab.set_viewport_size({"width": 360, "height": 740})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    peak = tab.inner_text("#job-1 a[title='Read the largest request']")
    assert tab.inner_text("#job-1 figcaption .note") == f"peak {peak}"
