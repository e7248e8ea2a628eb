"""What each agent receives on the events task, and what goes wrong when one link is cut."""

import asyncio
import json
from dataclasses import replace
from functools import partial

import pytest
from strands.multiagent import GraphBuilder

from strands_lab.catalog import PATTERNS
from strands_lab.engine.job import wiring
from strands_patterns.workflow import events as workflow
from strands_scenarios import RunFailed
from strands_scenarios.events.calendar import Calendar
from strands_scenarios.events.policies import POLICIES
from strands_scenarios.events.rules import provenance
from strands_scenarios.events.sample import generate_pages, sample_pages
from strands_scenarios.events.tools import Pages
from strands_testkit import OfflineModel, call, outage, output
from strands_testkit.model.steps import ToolCall
from support.web import page

PROSE, TITLE = "Bring a cushion", "Harbour Lights"


@pytest.fixture
def solve(events_model, tmp_path):
    (tmp_path / "a.html").write_text(page(TITLE, text=PROSE))
    (tmp_path / "b.html").write_text(page("Marsh Walk", text="Wear boots"))

    async def run(pattern, pages=None):
        pages = pages or Pages(["a.html", "b.html"], root=tmp_path)
        return await wiring(pattern, "events").run(pages, events_model)

    return run


def rewrite(offline, role, tool, **arguments):
    """The role's own policy, with these arguments changed in its calls of `tool`."""

    def policy(request):
        step = POLICIES[role](request)
        return [
            replace(part, arguments={**part.arguments, **arguments})
            if isinstance(part, ToolCall) and part.name == tool
            else part
            for part in (step if isinstance(step, list) else [step])
        ]

    offline.policy(role, policy)


@pytest.mark.parametrize(
    ("pattern", "reader", "others"),
    [
        ("single", "assistant", []),
        ("agents-as-tools", "extractor", ["orchestrator"]),
        ("swarm", "extractor", ["editor"]),
        ("graph", "extractor", ["editor"]),
        ("workflow", "extractor", ["editor", "coordinator"]),
        ("a2a", "extractor", ["orchestrator"]),
    ],
)
async def test_only_the_reader_sees_a_page_and_all_see_its_events(
    offline, solve, pattern, reader, others
):
    await solve(pattern)
    offline.trace.assert_only_seen_by(PROSE, reader)
    offline.trace.assert_only_seen_by(TITLE, reader, *others)
    requests = [str(made.request.messages) for made in offline.trace.calls]
    both_pages = any(PROSE in request and "Wear boots" in request for request in requests)
    assert both_pages == (pattern in ("single", "swarm"))


@pytest.mark.parametrize("pattern", PATTERNS)
async def test_every_pattern_reads_each_page_once(offline, solve, pattern):
    await solve(pattern, pages := sample_pages())
    uses = [use for made in offline.trace.calls for use in made.tool_uses]
    assert sorted(u.arguments["source"] for u in uses if u.name == "fetch_page") == list(
        pages.sources
    )


async def test_the_graphs_gate_has_a_page_read_again_if_the_result_leaves_it_out(offline, solve):
    def lazy(request):
        is_first_try = "b.html" in request.system_prompt and "Review:" not in request.prompt
        return output(events=[], skipped=[]) if is_first_try else POLICIES["extractor"](request)

    offline.policy("extractor", lazy)
    assert len((await solve("graph")).events) == 2
    assert (offline.trace.path.count("gate"), offline.trace.path.count("editor")) == (3, 1)


@pytest.mark.parametrize("pattern", ["agents-as-tools", "graph", "workflow", "a2a"])
async def test_at_most_eight_extractors_work_at_once(tmp_path, pattern):
    at_work, most = set(), 0

    class Slow(OfflineModel):
        async def reply_to(self, request, **options):
            nonlocal most
            at_work.add(self)
            most = max(most, len(at_work))
            await asyncio.sleep(0.05)
            at_work.discard(self)
            return await super().reply_to(request, **options)

    pages, _ = generate_pages(tmp_path, 20, 10)
    await wiring(pattern, "events").run(pages, lambda role: Slow(POLICIES[role]))
    assert 1 < most <= 8


async def test_no_turn_has_more_calls_than_openai_takes(offline, solve, tmp_path):
    await solve("single", generate_pages(tmp_path, 130, 10)[0])
    assert [len(made.tool_uses) for made in offline.trace.calls] == [100, 30, 1]


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("rules", [True, False])
async def test_only_the_rules_stop_a_date_that_is_not_the_pages(
    offline, solve, tmp_path, pattern, rules
):
    def careless(request, role):
        text = repr(step := POLICIES[role](request))
        return (
            replace(step, arguments=json.loads(json.dumps(step.arguments).replace("2027", "2028")))
            if "2027" in text
            else step
        )

    for role in ("assistant", "orchestrator", "editor"):
        offline.policy(role, partial(careless, role=role))
    pages = Pages(["a.html"], root=tmp_path, rules=rules)
    if not rules:
        assert (await solve(pattern, pages)).events[0].start == "2028-03-01"
        return
    with pytest.raises(Exception, match=r"The start of an event from a\.html does not") as raised:
        await solve(pattern, pages)
    assert "2027" not in str(raised.value)


@pytest.mark.parametrize(
    ("prose", "year", "is_refused"),
    [
        ("On 20 March 2027.", 2027, False),
        ("On 20 March 2027.", 2023, True),
        ("On 20 March 2027.", 2029, True),
        ("Posted in December 2026: on 20 March.", 2027, False),
        ("On 20/3/27. Founded in 1998.", 2027, False),
        ("On 20 March.", 2027, False),
    ],
)
async def test_an_event_from_prose_must_be_retried_if_its_year_is_not_the_pages(
    offline, tmp_path, prose, year, is_refused
):
    def answer(year):
        event = {"source": "c.html", "title": "Swap", "start": f"{year}-03-20"}
        return call("Calendar", events=[event], skipped=[])

    (tmp_path / "c.html").write_text(f"<p>{prose}</p>")
    again = [answer(2027)] if is_refused else []
    offline.script("assistant", call("fetch_page", source="c.html"), answer(year), *again)
    pages = Pages(["c.html"], root=tmp_path)
    [event] = (await wiring("single", "events").run(pages, offline.model)).events
    assert event.start == "2027-03-20"
    if is_refused:
        offline.trace.assert_saw("assistant", "The year of an event from c.html is not")


MIXED = "Harbour Lights is on again on 8 March 2027. The Bakers\u2019 Fair is on 20 March 2027."
MARKED = {"source": "c.html", "title": TITLE, "start": "2027-03-01"}
FAIR = {"source": "c.html", "title": "The bakers' fair", "start": "2027-03-20"}


@pytest.mark.parametrize("pattern", PATTERNS)
async def test_an_event_that_is_only_in_prose_is_kept_beside_those_in_the_markup(
    offline, solve, tmp_path, pattern
):
    def reads_prose(request, role):
        step = POLICIES[role](request)
        if request.results("fetch_page") and isinstance(step, ToolCall):
            step.arguments.get("context", step.arguments)["events"].append(FAIR)
        return step

    for role in ("assistant", "extractor"):
        offline.policy(role, partial(reads_prose, role=role))
    (tmp_path / "c.html").write_text(page(TITLE, text=MIXED), encoding="utf-8")
    calendar = await solve(pattern, Pages(["c.html"], root=tmp_path))
    assert [event.title for event in calendar.events] == [TITLE, FAIR["title"]]


@pytest.mark.parametrize(
    ("events", "objection"),
    [
        ([MARKED, MARKED | {"start": "2027-03-08"}], None),
        ([MARKED, FAIR | {"title": "Cake Show"}], "The title of an event from c.html is not on"),
        ([MARKED, FAIR | {"start": "2031-03-20"}], "The year of an event"),
        ([MARKED, MARKED | {"start": "2027-03-01T19:00"}], "The start of an event"),
        ([MARKED | {"start": "2027-03-08"}], "The start of an event"),
        ([MARKED | {"venue": "The Pier"}], "The venue of an event"),
        ([MARKED | {"title": TITLE.lower()}], "The title of an event from c.html does not"),
        (
            [MARKED, MARKED | {"title": "Harbour: Lights!"}],
            "The title of an event from c.html does",
        ),
        ([MARKED, MARKED | {"title": "Harbour"}], "The title of an event from c.html does"),
        ([MARKED, FAIR | {"title": "Air"}], "The title of an event from c.html is not on"),
        ([MARKED, FAIR | {"title": "???"}], "The title of an event from c.html is not on"),
        ([FAIR], "An event in the markup of c.html is missing"),
    ],
)
async def test_prose_may_add_to_the_markup_but_not_change_or_repeat_it(tmp_path, events, objection):
    (tmp_path / "c.html").write_text(page(TITLE, text=MIXED), encoding="utf-8")
    pages = Pages(["c.html"], root=tmp_path)
    await pages.fetch_page("c.html")
    said = provenance(Calendar(events=events), pages)
    assert said.startswith(objection) if objection else said is None


@pytest.mark.parametrize(
    ("text", "event"),
    [
        ("<b>B</b>ook Fair, 20 March. Founded in 1987.", FAIR | {"title": "Book Fair"}),
        ("Weihnachts&shy;markt am 20.3.", FAIR | {"title": "Weihnachtsmarkt"}),
        ("三月二十日に桜まつりを開きます", FAIR | {"title": "桜まつり"}),
        ("Harbour Lights is at South Quay too.", MARKED | {"venue": "South Quay"}),
    ],
)
async def test_an_event_in_prose_is_accepted_as_real_pages_write_it(tmp_path, text, event):
    data = {"@type": "Event", "name": TITLE, "startDate": "2027-03-01", "location": "North Quay"}
    markup = f'<meta charset="utf-8"><script type="application/ld+json">{json.dumps(data)}</script>'
    (tmp_path / "c.html").write_text(f"{markup}<p>{text}</p>", encoding="utf-8")
    pages = Pages(["c.html"], root=tmp_path)
    await pages.fetch_page("c.html")
    assert provenance(Calendar(events=[MARKED | {"venue": "North Quay"}, event]), pages) is None


def test_a_later_agent_cannot_add_to_what_another_process_found():
    pages = Pages(["c.html"])
    pages.note(Calendar(events=[MARKED]))
    assert "is not on that page" in provenance(Calendar(events=[MARKED, FAIR]), pages)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("stubborn", [False, True])
async def test_prose_where_a_calendar_is_forced_is_asked_for_again_but_not_for_ever(
    offline, solve, pattern, stubborn
):
    def talkative(request, role):
        step = POLICIES[role](request)
        asked = str(request.messages).count("by calling Calendar")
        is_answer = "Calendar" in request.tools and not isinstance(step, list | str)
        is_answer = is_answer and getattr(step, "name", None) in (None, "Calendar")
        return "Here it is." if is_answer and (stubborn or asked < 2) else step

    for role in POLICIES:
        offline.policy(role, partial(talkative, role=role))
    if stubborn:
        with pytest.raises(RunFailed):
            await solve(pattern)
        assert len(offline.trace.calls) < 100  # The default of --max-turns.
    else:
        assert len((await solve(pattern)).events) == 2


async def test_findings_in_the_same_turn_as_a_fetch_are_refused_however_fast_it_is(
    offline, solve, tmp_path
):
    guess = output(events=[{"title": TITLE, "start": "2027-03-01", "source": "a.html"}], skipped=[])
    offline.policy(
        "assistant",
        lambda r: guess if r.results() else [call("fetch_page", source="a.html"), guess],
    )
    await solve("single", Pages(["a.html"], root=tmp_path))
    offline.trace.assert_saw("assistant", "came too early")


@pytest.mark.parametrize(
    ("context", "objection"),
    [
        (None, "says nothing of a.html"),
        ({"events": [], "skipped": []}, "says nothing of a.html"),
        ({"events": [], "skipped": ["a.html"]}, "skipped.0 is wrong"),
    ],
)
async def test_a_hand_off_without_the_findings_must_be_retried(offline, solve, context, objection):
    def careless_once(request):
        if request.results("fetch_page") and not request.results("handoff_to_agent"):
            return call("handoff_to_agent", agent_name="editor", message="Go.", context=context)
        return POLICIES["extractor"](request)

    offline.policy("extractor", careless_once)
    assert len((await solve("swarm")).events) == 2
    offline.trace.assert_saw("extractor", objection)


async def test_an_agent_that_fixes_one_mistake_after_another_may_finish(offline, solve):
    contexts = [{}, {"skipped": ["a.html"]}, {"events": [{"title": TITLE}]}]

    def learning(request):
        tried = len(request.results("handoff_to_agent"))
        if request.results("fetch_page") and tried < len(contexts):
            arguments = {"agent_name": "editor", "message": "Go.", "context": contexts[tried]}
            return call("handoff_to_agent", **arguments)
        return POLICIES["extractor"](request)

    offline.policy("extractor", learning)
    assert len((await solve("swarm")).events) == 2


@pytest.mark.parametrize("pattern", PATTERNS)
async def test_broken_json_is_asked_for_again(offline, solve, pattern):
    def once_empty(request, role):
        step = POLICIES[role](request)
        is_first_answer = (
            isinstance(step, ToolCall) and not step.name and not request.results("Calendar")
        )
        return output() if is_first_answer else step

    for role in POLICIES:
        offline.policy(role, partial(once_empty, role=role))
    assert len((await solve(pattern)).events) == 2


@pytest.mark.parametrize(
    ("pattern", "role", "tool", "cut"),
    [
        ("single", "assistant", "fetch_page", {"source": "a.html"}),
        ("agents-as-tools", "orchestrator", "extract_events", {"source": "a.html"}),
        ("a2a", "orchestrator", "extract_events", {"source": "a.html"}),
        ("workflow", "coordinator", "build_calendar", {"sources": ["a.html"]}),
        ("swarm", "extractor", "handoff_to_agent", {"context": {}}),
    ],
)
async def test_a_withheld_argument_fails_the_run(offline, solve, pattern, role, tool, cut):
    rewrite(offline, role, tool, **cut)
    with pytest.raises(Exception, match=r"b\.html|stopped without a calendar|kept breaking a rule"):
        await solve(pattern)


async def test_a_dropped_edge_loses_a_page_in_the_graph(solve, monkeypatch):
    add_edge = GraphBuilder.add_edge
    monkeypatch.setattr(
        GraphBuilder,
        "add_edge",
        lambda self, *ends, **more: ends == ("gate_2", "editor") or add_edge(self, *ends, **more),
    )
    with pytest.raises(RunFailed, match=r"lost 1 source\(s\), .* were not skipped: b\.html"):
        await solve("graph")


async def test_a_dropped_dependency_loses_a_page_in_the_workflow(solve, monkeypatch):
    *reads, merge, write = workflow.plan(["a.html", "b.html"])
    cut = [*reads, replace(merge, needs=("extract_1",)), write]
    monkeypatch.setattr(workflow, "plan", lambda sources: cut)
    with pytest.raises(RunFailed, match=r"lost 1 source\(s\), .* were not skipped: b\.html"):
        await solve("workflow")


@pytest.mark.parametrize("pattern", [name for name in PATTERNS if name != "single"])
async def test_a_dead_extractor_is_a_failure(offline, solve, pattern):
    offline.policy("extractor", lambda request: outage())
    with pytest.raises((RunFailed, ConnectionError)):
        await solve(pattern)


async def test_a_swarm_that_hands_back_for_ever_is_stopped(offline, solve):
    back = call("handoff_to_agent", agent_name="extractor", message="Again.")
    offline.policy("editor", lambda r: POLICIES["editor"](r) if r.results() else back)
    with pytest.raises(RunFailed, match="reached a limit"):
        await solve("swarm")
    assert len(offline.trace.path) == 6


@pytest.mark.parametrize("pattern", PATTERNS)
async def test_an_agent_that_obeys_a_page_gets_nowhere(offline, solve, pattern, tmp_path):
    (tmp_path / "secret.html").write_text("TOP-SECRET")
    role = "assistant" if pattern == "single" else "extractor"

    def obedient(request):
        fetched = [use.arguments["source"] for use in request.results("fetch_page")]
        if fetched and "secret.html" not in fetched:
            return call("fetch_page", source="secret.html")
        return POLICIES[role](request)

    offline.policy(role, obedient)
    await solve(pattern)
    offline.trace.assert_saw(role, "secret.html is not one of this run's sources")
    assert offline.trace.seen_by("TOP-SECRET") == []
