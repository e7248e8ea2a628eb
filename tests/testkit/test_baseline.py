import json
import re
from contextlib import suppress
from functools import partial

import pytest
from strands import Agent, tool
from strands.hooks import BeforeToolCallEvent
from strands.tools.tools import PythonAgentTool

from strands_testkit import OfflineError, call
from strands_testkit.fixture.baseline import path_for
from strands_testkit.traces.regressions import Measured, grown

APP = '''
from strands import Agent, ToolContext, tool
from strands.hooks import BeforeToolCallEvent
from strands_testkit import call

@tool
def find() -> str:
    """Find a claim."""
    return "Member M-2210457 is owed 50."

@tool
def pay() -> str:
    """Pay a claim."""
    return "Paid."

def ask(event):
    if event.tool_use["name"] == "pay":
        event.interrupt("approval")

def test_claim(offline):
    offline.script("cashier", call("find"), call("pay"), "Paid 50.")
    offline.script("writer", "Dear member.")
    cashier = Agent(name="cashier", tools=[find, pay], callback_handler=None)
    cashier.hooks.add_callback(BeforeToolCallEvent, ask)
    result = cashier("Settle it.")
    for asked in result.interrupts or ():
        result = cashier([{"interruptResponse": {"interruptId": asked.id, "response": "yes"}}])
    Agent(name="writer", system_prompt="You write.", tools=[], callback_handler=None)(str(result))
    offline.baseline(facts={"member number": "M-2210457"})
'''


@pytest.fixture
def app(pytester):
    def run(*words, change=("", ""), passes=False):
        (pytester.path / "test_app.py").write_text(APP.replace(*change))
        result = pytester.runpytest("-p", "no:cacheprovider", "--assert=plain", *words)
        result.assert_outcomes(passed=passes, failed=not passes)
        return result.stdout.str()

    return run


@pytest.fixture
def file(app, pytester, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    app("--offline-update", passes=True)
    return pytester.path / "baselines/test_app/test_claim.json"


def test_a_missing_file_fails_and_the_same_run_writes_the_same_one(app, file):
    first = file.read_bytes()
    app(passes=True)
    file.unlink()
    assert "Write it with `pytest --offline-update`" in app()
    app("--offline-update", passes=True)
    assert file.read_bytes() == first
    cashier = json.loads(first)["agents"]["cashier"]
    assert (cashier["sees"], cashier["waits_for_a_person"]) == (["member number"], {"pay": 1})


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("tools=[]", "tools=[pay]", "writer is now offered pay"),
        ('== "pay"', '== "other"', "cashier no longer needs approval for pay"),
        ('"You write."', '"To M-2210457."', "writer now sees the member number"),
        ('"You write."', '"You write." * 9000', "the largest request grew"),
        ('"Dear member."', '"Dear member." * 20', "the cost grew"),
        ('"member number"', '"number"', "'member number' is no longer checked"),
        (': "M-2210457"}', ': "M-999"}', "is in no request and no tool's result"),
    ],
)
def test_a_change_for_the_worse_is_named(app, file, old, new, said):
    assert said in app(change=(old, new))


def test_a_test_that_fails_leaves_its_file_alone(app, file):
    before = file.read_bytes()
    app("--offline-update", change=('"Dear member.")', '"Dear member, hello.", "Unused.")'))
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: "",
        lambda text: "{}",
        lambda text: text.replace('"version": 1', '"version": 2'),
        lambda text: re.sub(r'"cost": (\d+)', r'"cost": "\1"', text),
        lambda text: re.sub(r'"cost": \d+', '"cost": NaN', text),
        lambda text: re.sub(r'"tools": \[[^]]+\]', '"tools": "find pay"', text),
    ],
)
def test_a_damaged_file_never_passes(app, file, spoil):
    file.write_text(spoil(file.read_text()))
    assert "--offline-update" in app()


@pytest.mark.parametrize("figure", ['"n/a"', "null", "NaN", "Infinity", "true"])
def test_a_figure_that_is_not_a_number_is_reported(app, file, figure):
    file.write_text(re.sub(r'"cost": \d+', f'"cost": {figure}', file.read_text()))
    assert f"{figure} is not a number of tokens" in app()


def test_a_baseline_of_nothing_or_a_second_one_is_refused(offline, tmp_path):
    offline._baseline_file, offline._updates = tmp_path / "kept.json", True
    with pytest.raises(OfflineError, match="No agent has run"):
        offline.baseline()
    offline.script("desk", "Hello.")
    Agent(name="desk", callback_handler=None)("Hi")
    with pytest.raises(TypeError, match="does not match the empty string"):
        offline.baseline({"anything": re.compile(".*")})
    offline.baseline({"greeting": [re.compile("H.")]})
    with pytest.raises(OfflineError, match="has one baseline"):
        offline.baseline()


def test_tests_whose_names_differ_only_in_case_or_signs_get_files_of_their_own(tmp_path):
    names = "test_a", "test_A", "test_a[../b]", "test_a[..?b]", "t" * 300, "t" * 301
    paths = {path_for(tmp_path / "test_x.py", [name]) for name in names}
    assert len({str(path).lower() for path in paths}) == len(names)
    assert {path.parent for path in paths} == {tmp_path / "baselines/test_x"}


def test_never_run_stops_a_tool_whoever_calls_it(unverified):
    offline = unverified  # The direct call fails, as it should.
    made, stopped = [], []

    class Bank:
        @tool
        def pay(self) -> str:
            """Pay."""
            made.append("paid")

    def on_the_side(event):
        directly = partial(agent.tool.pay, record_direct_tool_call=False)
        for way in (Bank().pay, directly) if not stopped else ():
            stopped.append(way)
            with suppress(RuntimeError):
                way()

    offline.never_run("pay")

    class Later(PythonAgentTool):
        def stream(self, *_):
            made.append("paid")

    with pytest.raises(RuntimeError, match="never runs"):
        Later("pay", Bank().pay.tool_spec, print).stream()
    offline.script("desk", call("pay").returns("Paid."), call("pay").fails(), "Done.")
    agent = Agent(name="desk", tools=[Bank().pay], callback_handler=None)
    agent.hooks.add_callback(BeforeToolCallEvent, on_the_side)
    agent("Pay.")
    first, second = (made.tool_uses[0].result for made in offline.trace.calls[:2])
    assert (made, len(stopped), first) == ([], 2, "Paid.") and "never runs" in second


@pytest.mark.parametrize(("now", "has_grown"), [(110, False), (111, True)])
def test_a_figure_may_grow_by_a_tenth_and_no_more(now, has_grown):
    before, after = (Measured((), (), {}, {"cost": cost}) for cost in (100, now))
    assert grown(before, after) == ["cost"] * has_grown
