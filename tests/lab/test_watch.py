"""`--watch`, and the diagram that a trace draws."""

import re
import sys
from itertools import pairwise

import pytest
from strands import Agent
from strands.multiagent import GraphBuilder

from strands_lab.analysis.sightings import Sightings
from strands_lab.catalog import PATTERNS
from strands_scenarios.python_node import PythonNode
from support.processes import ROOT


def watched(cli, *words, code=0):
    return cli("run", *words, "--watch", code=code).out.partition("\n\n")[0]


def arrows(out):
    return [tuple(found) for found in re.findall(r"^(\S+)(?: #\d+)? -> ([^\s:]+)", out, re.M)]


@pytest.mark.parametrize("pattern", list(PATTERNS))
def test_a_bundled_job_fits_two_screens_and_starts_and_ends_with_the_user(cli, pattern):
    out = watched(cli, pattern, "short", "--scenario", "oncall")
    lines = out.splitlines()
    assert len(lines) <= 80 and max(map(len, lines)) <= 80 and "\x1b" not in out
    assert (arrows(out)[0][0], arrows(out)[-1][1]) == ("user", "user")
    asked, paid = (out.index(words) for words in ("APPROVAL roll_back(", ": roll_back("))
    assert out.index("read_logs(") < asked < paid < out.index("post_update(")


def test_parallel_agents_are_told_apart_and_a_recording_shows_the_same(cli, tmp_path):
    live = watched(cli, "agents-as-tools", "--record", file := tmp_path / "run.json")
    assert "orchestrator -> extractor #8: pages/walk.html" in live
    assert "extractor #8: fetch_page(source='pages/walk.html')" in live
    again = cli("view", file, "--watch").out.partition("\n\n")[0]
    assert sorted(arrows(again)) == sorted(arrows(live))


def test_a_blocked_call_stands_out(cli, tmp_path):
    task = (ROOT / "agents/strands_scenarios/oncall/task.py").read_text()
    rule = 'from strands_patterns import Check\nRULES = [Check("roll_back", lambda a, l: 0, "No.")]'
    (file := tmp_path / "task.py").write_text(f"{task}\n{rule}")
    out = watched(cli, "single", "short", "--scenario", file, code=None)
    assert "assistant: BLOCKED roll_back(deploy='d-4411') = Not done: No." in out


def test_a_graphs_parallel_branches_have_only_their_own_edges(offline):
    graph, edges = GraphBuilder(), [("a", "b"), ("a", "c"), ("b", "d"), ("c", "e")]
    for name in "abcde":
        graph.add_node(Agent(name=name, callback_handler=None), name)
        offline.script(name, f"<b>Words of {name}.</b>\x1b[2J")
    for edge in edges:
        graph.add_edge(*edge)
    graph.set_max_node_executions(5).build()("Go.")
    story, drawn = offline.trace.story(), offline.trace._repr_html_()
    assert sorted(arrows(story)) == [*edges, ("d", "user"), ("e", "user"), ("user", "a")]
    assert (
        sorted((h.sender, h.receiver) for h in Sightings(offline.trace.calls, {}).hops()) == edges
    )
    assert "\x1b" not in story + drawn and "<b>Words" not in drawn and "&lt;b&gt;Words" in drawn


@pytest.mark.slow
def test_the_notebook_draws_each_pattern(monkeypatch):
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    monkeypatch.setenv("PATH", str(ROOT.joinpath(sys.executable).parent), prepend=":")
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=120).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    drawn = [output["data"]["text/html"] for output in outputs if "data" in output]
    facts = "TRACK-42", "Seed swap", "REL-77", "Lindqvist", "Ida Marsh", "Nina Petrova"
    assert all(fact in html and "sequence" in html for fact, html in zip(facts, drawn, strict=True))


def test_what_goes_through_a_node_of_code_is_not_shown_as_the_users(offline):
    async def nothing(*_):
        return "Nothing."

    offline.script("lister", "Private notes.")
    offline.script("decider", "No.")
    graph, nodes = GraphBuilder(), [Agent(name="lister"), PythonNode(nothing)]
    for name, node in zip("abc", [*nodes, Agent(name="decider")], strict=True):
        graph.add_node(node, name)
    graph.add_edge("a", "b")
    graph.add_edge("b", "c")
    graph.set_max_node_executions(3).build()("Go.")
    path = ["user", "lister", "b", "decider", "user"]
    assert arrows(offline.trace.story()) == list(pairwise(path))
