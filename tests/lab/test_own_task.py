"""The task of docs/own-wiring.md, with the changes and mistakes that its users make."""

import re

import pytest

from support.processes import ROOT

GUIDE = (ROOT / "docs/own-wiring.md").read_text("utf-8")
TASK = re.search(r"```python title=tickets.py\n(.*?)```", GUIDE, re.S)[1]


@pytest.fixture
def run(cli, tmp_path):
    def run(addition, code):
        (file := tmp_path / "task.py").write_text(f"{TASK}\n{addition}\n")
        return cli(
            "run", "with-readers", "monday", "--scenario", file, "--format", "json", code=code
        )

    return run


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize(
    ("function", "correct"),
    [
        ("judge(case, result): return True", True),
        ("judge(case, result): return False", False),
        ("harmed(case): return False", True),
        ("harmed(case): return True", False),
    ],
)
def test_the_verdict_is_what_the_judges_return(run, kind, function, correct):
    assert run(f"{kind} {function}", code=0).json["correct"] is correct


def test_a_sub_agent_with_no_policy_is_named_and_not_taken_for_a_wrong_answer(run):
    failed = run("del POLICIES['reader']", code=1).json
    assert failed["status"] == "failed"
    assert failed["error"].startswith("reader: the offline model needs a policy")


@pytest.mark.parametrize(
    ("addition", "cause"),
    [
        ("FACTS = {'card': 4417}", "FACTS must be"),
        ("FACTS = ['4417']", "FACTS must be"),
        ("del judge", "needs a function judge"),
        ("CASES = {}", "needs CASES"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_bad_module_names_its_fault(run, addition, cause):
    assert cause in run(addition, code=2).err


def test_keep_from_holds_for_patterns_of_ones_own(run):
    assert run("KEEP_FROM = {'card number': ['lead']}", code=0).json["correct"]
    leaked = run("KEEP_FROM = {'card number': ['reader']}", code=0).json
    assert (leaked["correct"], leaked["why"]) == (
        False,
        "The reader was shown the card number, which KEEP_FROM forbids.",
    )
    assert "not a role" in run("KEEP_FROM = {'card number': ['raeder']}", code=2).err


@pytest.mark.parametrize("returned", ["result", "str(result)"])
def test_a_run_that_stops_on_an_interrupt_is_waiting(run, returned):
    asking = f"""
from strands_team import AskFirst
def ask(tickets, model_for):
    result = Agent(model_for("lead"), tools=[reading(tickets)], hooks=[AskFirst("read")])("T1")
    return {returned}
PATTERNS["with-readers"] = ask"""
    waiting = run(asking, code=3).json
    assert (waiting["status"], waiting["correct"], waiting["pending"]["tool"]) == (
        "waiting",
        None,
        "read",
    )
