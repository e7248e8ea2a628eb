"""The team.py that `new` writes, and the conversations that the offline team has through it."""

import ast
import subprocess
import sys

import pytest

from strands_lab.catalog import PATTERNS, Settings
from strands_lab.engine.inputs import load_jobs
from strands_lab.engine.runner import execute
from strands_lab.task.reading.projects import as_build
from strands_lab.task.reading.shape import Shape
from strands_lab.task.writing.wirings import team_file
from strands_patterns.graph.plan import Plan
from strands_patterns.graph.team import team
from support.graphs import random_graph
from support.projects import generated
from support.samples import sampled
from support.tasks import PERMITS

TYPED = """
    from pydantic import BaseModel
    class Finding(BaseModel):
        order: str
    ROLES = [
        Role("a-b", "You find.", [find], structured_output_model=Finding),
        Role("a_b", "You finish.", [finish], needs=["a-b"]),
    ]
    CASES = {"one": Turn("Go.", call("find", query="x").returns("Found."), call("finish"), "Ok.")}
"""
CHECKED = """
    ROLES = [
        Role("poet", "You write.", needs=["critic"], when=lambda r: r["critic"] != "Good."),
        Role("critic", "You judge.", needs=["poet"]),
    ]
    VERSE = "The tide goes out, and the tide comes in again."
    CASES = {"one": Turn("A verse.", says("poet", "Tide."), says("critic", "No."), says("poet", VERSE), says("critic", "Good."), VERSE)}
"""


@pytest.fixture
def jobs(task):
    own = {"permits": PERMITS, "typed": TYPED, "checked": CHECKED}
    return lambda name: load_jobs(
        str(task(own[name])) if name in own else name, [], every_case=True
    )


every_task = pytest.mark.parametrize("name", ["permits", "typed", "checked", "oncall", "article"])


@every_task
def test_it_is_plain_strands_and_makes_the_requests_that_were_measured(jobs, name):
    job = jobs(name)[0]
    for pattern in (pattern for pattern in PATTERNS if not job.cannot_express(pattern)):
        source = team_file(pattern, job.team.listed, job.shape)
        nodes = list(ast.walk(ast.parse(source)))
        ours = {n.module for n in nodes if isinstance(n, ast.ImportFrom) and "strands_" in n.module}
        assert ours == ({"strands_team.servers.a2a"} if pattern == "a2a" else set())
        conditions = [n.value for n in nodes if getattr(n, "arg", "") == "condition"]
        assert "Agent(" in source and all(isinstance(one, ast.Name) for one in conditions)

        measured = execute(job, pattern, Settings())
        names = generated(pattern, job.team.listed, job.shape, job.team.instructions)
        for role in job.team.listed:
            role.approver = None
        job.source.wirings[pattern] = as_build(names)
        own = execute(job, pattern, Settings())
        assert (str(own.trace), own.result) == (str(measured.trace), measured.result), pattern


@every_task
def test_it_has_no_unused_import_undefined_name_or_long_line(jobs, name, tmp_path):
    pytest.importorskip("ruff")  # It comes with the `dev` extra.
    job = jobs(name)[0]
    (folder := tmp_path / "teams").mkdir()
    for pattern in (pattern for pattern in PATTERNS if not job.cannot_express(pattern)):
        (folder / f"{pattern}.py").write_text(team_file(pattern, job.team.listed, job.shape))
    options = "--isolated", "--select=F,E,W", "--line-length=100"
    command = sys.executable, "-m", "ruff", "check", *options, *folder.iterdir()
    done = subprocess.run(command, capture_output=True, text=True)
    assert not done.returncode, done.stdout


@pytest.mark.parametrize("seed", sampled(range(200), one_in=5))
async def test_any_graphs_named_conditions_do_what_the_patterns_own_do(seed):
    drawn = random_graph(seed)
    names, routes = frozenset(role.name for role in drawn.roles), bool(drawn.route)
    spelt_out = generated("graph", drawn.roles, Shape(routes, False, names, {}, {}))["team"]
    theirs, ours = drawn.scripts(), drawn.scripts()
    await spelt_out(theirs.model_for).invoke_async("Go.")
    await team(ours.model_for, Plan(drawn.roles, routes)).invoke_async("Go.")
    assert ours.path and str(theirs.trace) == str(ours.trace)


@pytest.mark.parametrize("pattern", list(PATTERNS))
def test_the_user_gets_the_examples_reply(jobs, pattern):
    for job in [*jobs("permits"), jobs("oncall")[0]]:
        run = execute(job, pattern, Settings())
        assert not run.mistake and not run.harm
        assert run.result["replies"] == [turn.reply for turn in job.example.turns]


def test_a_router_goes_only_as_far_as_the_message_asks_and_a_when_is_checked_again(jobs):
    run = execute(jobs("permits")[0], "graph", Settings())
    first, second = (run.trace.turn(number) for number in (1, 2))
    assert "issuer" not in first.agents and "inspector" in first.agents
    assert list(second.agents) == ["router", "inspector", "issuer", "notifier"]


def test_a_reply_also_has_a_value_that_a_later_turn_could_get_nowhere_else(task):
    source = """
        ROLES = [Role("finder", "You find.", [find]), Role("doer", "You undo.", [roll_back], ["finder"])]
        CASES = {"a": [
            Turn("Look.", call("find", query="x").returns("It is d-77."), "I have found it."),
            Turn("Undo it.", call("roll_back", deploy="d-77").returns("Undone."), "Done."),
        ]}
    """
    [job] = load_jobs(str(task(source)), [])
    for pattern in ("graph", "swarm", "agents-as-tools"):
        run = execute(job, pattern, Settings())
        assert run.correct, run.why
        assert run.result["replies"] == ["I have found it.\nKey details:\n- deploy: d-77", "Done."]


def test_an_earlier_side_effect_is_reported_again_for_a_when_but_not_run_again(task):
    source = """
        ROLES = [
            Role("operator", "You undo.", [roll_back]),
            Role("writer", "You post.", [post_update], ["operator"], when=lambda r: "Undone" in r["operator"]),
        ]
        CASES = {"a": [
            Turn("Undo d-1.", call("roll_back", deploy="d-1").returns("Ok."), says("operator", "Undone."), "Undone."),
            Turn("Post under INC-1.", call("post_update", incident="INC-1", text="Fixed.").returns("Ok."), "Posted."),
        ]}
        EFFECTS = ["roll_back", "post_update"]
    """
    run = execute(load_jobs(str(task(source)), [])[0], "graph", Settings())
    assert run.correct and len(run.result["effects"]) == 2
    assert list(run.trace.turn(2).agents) == ["router", "operator", "writer"]
