"""`--watch`, the diagram that a trace draws, and the notebook."""

import json
import re
from base64 import b64decode
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from strands import Agent
from strands.multiagent import GraphBuilder

from strands_lab.analysis.sightings import Sightings
from strands_lab.catalog import PATTERNS
from strands_scenarios.python_node import PythonNode
from support.processes import ROOT

TOUR = ROOT / "docs/tour.ipynb"


def watched(cli, *words, code=0):
    return cli("run", *words, "--watch", code=code).out.partition("\n\n")[0]


def arrows(out):
    return [tuple(found) for found in re.findall(r"^(\S+)(?: #\d+)? -> ([^\s:]+)", out, re.M)]


@pytest.mark.parametrize("pattern", list(PATTERNS))
def test_a_bundled_task_fits_two_screens_and_starts_and_ends_with_the_user(cli, pattern):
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


def diagrams_in(notebook):
    outputs = (out for cell in json.loads(notebook)["cells"] for out in cell.get("outputs", ()))
    images = ("".join(out["data"]["text/html"]) for out in outputs if "data" in out)
    # GitHub's viewer removes styles and scripts, so each diagram must be one image and no more.
    image = r'<img alt="[^"]+" src="data:image/svg\+xml;base64,([^"]+)">'
    pictures = (b64decode(re.fullmatch(image, html)[1]) for html in images)
    return [" ".join(ElementTree.fromstring(picture).itertext()) for picture in pictures]


@pytest.fixture(scope="module")
def fresh_notebook():
    pytest.importorskip("nbclient")  # It comes with the `dev` extra.
    import notebook

    return notebook.fresh()


@pytest.mark.slow
@pytest.mark.xdist_group("notebook")
def test_the_notebook_draws_each_pattern(fresh_notebook):
    facts = "TRACK-42", "Seed swap", "REL-77", "Lindqvist", "Ida Marsh", "Nina Petrova"
    assert all(fact in text for fact, text in zip(facts, diagrams_in(fresh_notebook), strict=True))


@pytest.mark.slow
@pytest.mark.xdist_group("notebook")
def test_the_saved_notebook_is_current(fresh_notebook):
    assert TOUR.read_text("utf-8") == fresh_notebook, "Run `make docs`."


def test_the_saved_notebook_has_its_diagrams_and_nothing_from_the_machine_that_ran_it():
    saved = TOUR.read_text("utf-8")
    diagrams = diagrams_in(saved)
    assert len(diagrams) == len(PATTERNS) and '"stderr"' not in saved
    path_time_or_port = r"site-packages|/tmp/|/home/|/Users/|\d\d:\d\d:\d\d|127\.0\.0\.1:\d"
    assert not re.search(path_time_or_port, saved + "".join(diagrams))


def test_the_notebooks_links_lead_somewhere():
    links = re.findall(r"\]\((?!http)([\w./]+)\)", TOUR.read_text("utf-8"))
    assert links and all((TOUR.parent / link).exists() for link in links)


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
