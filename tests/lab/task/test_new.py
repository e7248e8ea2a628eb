import json
import sys
from functools import partial
from textwrap import dedent

import pytest

from strands_patterns.lab.catalog import PATTERNS, Settings
from strands_patterns.lab.engine.inputs import load_jobs
from strands_patterns.lab.engine.runner import execute
from support.tasks import DESIGN, ORDINARY, TOOLS

SAVE_THE_TRACE = """
import json, pytest

@pytest.fixture(autouse=True)
def save_the_requests(offline):
    yield
    calls = [[c.agent, c.request.system_prompt, c.request.tool_specs, c.request.messages] for c in offline.trace.calls]
    with open("requests.json", "w") as file:
        json.dump(calls, file)
"""
written = partial(json.dumps, sort_keys=True)
CASES = [(p, None) for p in PATTERNS] + [
    ("graph", "items"),
    ("workflow", "an approval and a refusal"),
    ("swarm", "a tool that fails"),
]


@pytest.mark.parametrize(("pattern", "example"), CASES)
@pytest.mark.slow
def test_a_project_passes_its_tests_and_sends_the_requests_that_were_measured(
    cli, pytester, tmp_path, pattern, example
):
    scenario = tmp_path / "task.py" if example else "oncall"
    if example:
        scenario.write_text(dedent(TOOLS) + dedent(ORDINARY[example]))
    cli("new", pattern, pytester.path, "--scenario", scenario)
    measured = execute(load_jobs(str(scenario), [])[0], pattern, Settings()).trace.calls
    if example:
        scenario.unlink()
    for file in pytester.path.glob("*.py"):
        assert not any(
            name in file.read_text()
            for name in ("strands_patterns", "strands_scenarios", "strands_testkit")
        )
    assert (pytester.path / "roles.py").read_text().count("Role(") == (2 if example else 3)

    pytester.makeconftest(SAVE_THE_TRACE)
    outcomes = pytester.runpytest().parseoutcomes()
    assert outcomes["passed"] >= 2 and not {"failed", "errors"} & set(outcomes)
    assert outcomes.get("xfailed", 0) == (pattern == "single")
    due = [
        [c.agent, c.request.system_prompt, c.request.tool_specs, c.request.messages]
        for c in measured
    ]
    sent = json.loads((pytester.path / "requests.json").read_text())
    assert sorted(map(written, sent)) == sorted(map(written, due))


def test_the_tests_fail_when_the_wiring_gives_the_secret_away(cli, pytester):
    cli("new", "graph", pytester.path)
    agents = pytester.path / "roles.py"
    agents.write_text(agents.read_text().replace("You update customers.", "You know hunter2-9f8e."))
    pytester.runpytest().assert_outcomes(passed=3, failed=1)


def test_neighbours_are_copied_under_their_own_names_and_keys_are_not(
    cli, pytester, tmp_path, monkeypatch
):
    (tmp_path / "mine").mkdir()
    tools = dedent(TOOLS).replace(
        "from strands_patterns import Role, Turn, says\nfrom strands_testkit import call", ""
    )
    (tmp_path / "mine/tools.py").write_text(f"{tools}\nFILES = 'rates.csv', '.env'")
    for name in ("rates.csv", ".env", "unused.py"):
        (tmp_path / "mine" / name).write_text("")
    imports = "from strands_patterns import *\nfrom strands_testkit import call\nfrom tools import post_update, read_logs, roll_back\n"
    (tmp_path / "mine/task.py").write_text(imports + dedent(DESIGN))
    monkeypatch.setattr(sys, "path", list(sys.path))
    cli("new", "swarm", pytester.path, "--scenario", tmp_path / "mine/task.py")
    del sys.modules["tools"]
    sys.path.pop(0)
    names = {file.name for file in pytester.path.iterdir()}
    assert {"tools.py", "my_tools.py", "rates.csv"} <= names and not {
        ".env",
        "unused.py",
    } & names
    assert "CASES" not in (pytester.path / "task.py").read_text()
    pytester.runpytest().assert_outcomes(passed=4)


def test_nothing_is_overwritten_and_a_pattern_that_fails_is_not_written(cli, tmp_path):
    (tmp_path / "agents.py").write_text("mine")
    assert "nothing is overwritten" in cli("new", "graph", tmp_path, code=2).err
    (file := tmp_path / "task.py").write_text(
        dedent(TOOLS) + dedent(ORDINARY["a value in free text"]) + "ROLES[1].needs = []"
    )
    assert (
        "The doer needed" in cli("new", "graph", tmp_path / "out", "--scenario", file, code=2).err
    )
    assert not (tmp_path / "out").exists()
