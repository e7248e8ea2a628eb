"""What each agent receives on the events job, and what goes wrong when one link is cut."""

import runpy
import sys
from dataclasses import replace

import pytest
from strands.multiagent import GraphBuilder

from strands_patterns.lab.job import wiring
from strands_patterns.lab.settings import PATTERNS
from strands_patterns.workflow import events as workflow
from strands_scenarios import RunFailed
from strands_scenarios.events.calendar import Calendar, check
from strands_scenarios.events.policies import POLICIES
from strands_scenarios.events.sample import sample_answer, sample_pages
from strands_scenarios.events.tools import Pages
from strands_testkit import call, outage
from strands_testkit.steps import ToolCall
from support.web import page

PROSE, TITLE = "Bring a cushion", "Harbour Lights"


@pytest.fixture
def solve(events_model, tmp_path):
    (tmp_path / "a.html").write_text(page(TITLE, text=PROSE))
    (tmp_path / "b.html").write_text(page("Marsh Walk", text="Wear boots"))

    async def run(pattern, pages=None):
        pages = pages or Pages(["a.html", "b.html"], root=tmp_path)
        calendar = await wiring(pattern, "events").run(pages, events_model)
        check(calendar, pages.sources)
        return calendar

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


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_runs_alone_and_gives_the_samples_answer(pattern, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["-m"])
    runpy.run_module(f"strands_patterns.{pattern.replace('-', '_')}", run_name="__main__")
    assert Calendar.model_validate_json(capsys.readouterr().out) == sample_answer()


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


async def test_the_swarms_editor_hands_back_only_the_incomplete_page(offline, solve):
    await solve("swarm", sample_pages())
    offline.trace.assert_path("extractor", "editor", "extractor", "editor")
    turns = ([u.arguments.get("source") for u in made.tool_uses] for made in offline.trace.calls)
    assert [sources for sources in turns if any(sources)][1:] == [["pages/lantern.html"]]


async def test_the_graph_sends_one_page_round_to_its_cap_and_joins_once(offline, solve):
    await solve("graph", sample_pages())
    extractors, gates = ({f"{kind}_{n}" for n in range(1, 9)} for kind in ("extractor", "gate"))
    offline.trace.assert_path(extractors, gates, "extractor_5", "gate_5", "editor")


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
    with pytest.raises(RunFailed, match=r"b\.html|stopped without a calendar"):
        await solve(pattern)


async def test_a_dropped_edge_loses_a_page_in_the_graph(solve, monkeypatch):
    add_edge = GraphBuilder.add_edge
    monkeypatch.setattr(
        GraphBuilder,
        "add_edge",
        lambda self, *ends, **more: ends == ("gate_2", "editor") or add_edge(self, *ends, **more),
    )
    with pytest.raises(RunFailed, match=r"lost 1 source\(s\): b\.html"):
        await solve("graph")


async def test_a_dropped_dependency_loses_a_page_in_the_workflow(solve, monkeypatch):
    *reads, merge, write = workflow.plan(["a.html", "b.html"])
    cut = [*reads, replace(merge, needs=("extract_1",)), write]
    monkeypatch.setattr(workflow, "plan", lambda sources: cut)
    with pytest.raises(RunFailed, match=r"lost 1 source\(s\): b\.html"):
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
