"""Tool stubs, names from the wiring, a test with no script, and recording once."""

import json
import re
import uuid
from datetime import date, datetime
from typing import Literal

import jsonschema
import pytest
from pydantic import BaseModel, Field
from strands import Agent, tool
from strands.models.model import Model
from strands.multiagent import GraphBuilder, Swarm

from strands_testkit import Offline, OfflineError, OfflineModel, call
from strands_testkit.fixture.takeover import takeover
from strands_testkit.model.schemas import example
from strands_testkit.traces.volatile import renamed


@tool
def mail(to: str, copies: int = 1) -> str:
    """Send mail."""
    raise SystemExit("The real tool ran.")


def agent(name=None, **options):
    return Agent(name=name, callback_handler=None, **options)


def results(kit):
    return [(use.ok, use.result) for made in kit.trace.calls for use in made.tool_uses]


def test_a_step_answers_or_raises_in_place_of_its_tool(offline):
    steps = call("mail", to="a").returns({"id": 7}), call("mail", to="b").raises(OSError("full"))
    offline.script("solo", list(steps), "Done.")
    agent("solo", tools=[mail])("Go")
    (ok, sent), (also_ok, error) = results(offline)
    assert ok and "7" in sent and not also_ok and "full" in error


def test_a_stub_covers_a_whole_tool_and_direct_calls(offline):
    sent = offline.stub("mail", lambda to: f"Sent to {to}.")
    offline.script("solo", call("mail", to="a"), "Done.")
    (solo := agent("solo", tools=[mail]))("Go")
    assert solo.tool.mail(to="b")["content"] == [{"text": "Sent to b."}]
    assert sent == [{"to": "a"}, {"to": "b"}]


def test_a_stub_refuses_the_arguments_that_its_tool_would(offline):
    sent = offline.stub("mail", returns="Sent.")
    offline.script("solo", call("mail", copies=2).fails(), "Sorry.")
    agent("solo", tools=[mail])("Go")
    assert sent == [] and "to" in results(offline)[0][1]


def test_without_the_fixture_a_stub_is_refused_and_the_real_tool_does_not_run(monkeypatch):
    monkeypatch.setattr("strands_testkit.fixture.takeover._active", [])
    (kit := Offline()).script("solo", call("mail", to="a").returns("Sent."))
    for mistake in (
        lambda: kit.stub("mail"),
        kit.auto,
        lambda: agent(model=kit.model("solo"), tools=[mail])("Go"),
    ):
        with pytest.raises(OfflineError, match="Only the `offline` fixture"):
            mistake()


def test_a_nameless_agent_answers_to_its_node_or_its_tool_or_as_unnamed(offline):
    @tool
    def ask_clerk() -> str:
        """Ask the clerk."""
        return str(agent()("Where?"))

    builder = GraphBuilder()
    builder.add_node(agent(tools=[ask_clerk]), "first")
    builder.add_node(agent(), "second")
    builder.add_edge("first", "second")
    offline.script("first", call("ask_clerk"), "Shipped.")
    offline.script("ask_clerk", "It left.")
    offline.script("unnamed", "Good.")
    builder.build()("Go")
    assert offline.trace.agents == ["first", "ask_clerk", "unnamed"]


APP = '''
from pydantic import BaseModel
from strands import Agent, tool
from strands_testkit import *

class Answer(BaseModel):
    sent: bool

@tool
def mail(to: str) -> str:
    """Send mail."""
    raise SystemExit("The real tool ran.")

def test_it(offline):
    offline.auto()
    Agent(name="solo", tools=[mail], callback_handler=None)("Go", structured_output_model=Answer)
    offline.trace.assert_tools_ran("solo", "mail")
'''


def test_a_first_test_needs_no_script_and_prints_one_that_passes(pytester):
    pytester.makepyfile(test_auto=APP)
    (result := pytester.runpytest()).assert_outcomes(passed=1)
    start = result.outlines.index("offline.script(")
    script = "\n    ".join(result.outlines[start : result.outlines.index(")", start) + 1])
    pytester.makepyfile(test_pasted=APP.replace("offline.auto()", script))
    pytester.runpytest("test_pasted.py").assert_outcomes(passed=1)


def test_with_no_script_each_member_of_a_swarm_runs_once(unverified):
    (offline := unverified).auto()
    Swarm([agent("a", tools=[mail]), agent("b"), agent("c")])("Go")
    offline.trace.assert_path("a", "b", "c")
    assert "handoff('b', " in offline._script_to_paste()


def test_with_no_script_a_test_in_which_no_agent_ran_fails(unverified):
    unverified.auto()
    with pytest.raises(OfflineError, match="No agent ran"):
        unverified.verify()


def test_made_up_arguments_fit_their_schema():
    class Part(BaseModel):
        name: str = Field(min_length=12)
        inside: "Part | None"

    class Everything(BaseModel):
        kind: Literal["a", "b"]
        only: Literal[3]
        count: int = Field(gt=4, le=9)
        below: float = Field(lt=-2)
        day: date
        flag: bool
        parts: list[Part] = Field(min_length=2)
        pair: tuple[int, str]
        labels: dict[str, int]

    made = example(schema := Everything.model_json_schema())
    jsonschema.validate(made, schema)
    assert len(Everything(**made).parts) == 2


class Provider(Model):
    """Opens a ticket, and then quotes it."""

    update_config = structured_output = None
    asked = 0

    def get_config(self):
        return {"model_id": "theirs"}

    def stream(self, *args, **kwargs):
        def policy(request):
            return request.results()[0].result if request.results() else call("ticket")

        self.asked += 1
        return OfflineModel(policy).stream(*args, **kwargs)


def test_the_first_run_records_each_agents_own_model_and_fresh_values_replay(tmp_path):
    file, made = tmp_path / "new" / "run.json", []

    @tool
    def ticket() -> str:
        """Open a ticket."""
        made.append(f"{uuid.uuid4()} at {datetime.now().isoformat()}")
        return made[-1]

    for asked in (2, 0):
        with takeover(kit := Offline()):
            kit.record_once(file)
            answer = agent("solo", model=(model := Provider()), tools=[ticket])("Go")
            kit.verify()
        assert (model.asked, str(answer).strip()) == (asked, made[-1])
    assert json.loads(file.read_text())["model"] == "theirs"


def test_only_values_that_are_new_in_every_run_may_differ_in_a_replay():
    one, two, three = (str(uuid.uuid4()) for _ in range(3))
    assert renamed(f"id {one}", f"id {two}", {}) == {one: two}
    assert renamed(f"{one} {one}", f"{two} {three}", {}) is None
    assert renamed("due 2001-01-01", "due 2001-01-02", {}) is None
    assert renamed("due 2001-01-01", "due 2001-99-99", {}) is None
    assert renamed("at 1000000000", f"at {int(datetime.now().timestamp())}", {})
    assert renamed("pay 10", "pay 11", {}) is None


@pytest.mark.parametrize(
    "pattern", [r"^CL-\d{4}$", r"^[A-Z]{2,3}(-[^a-z]+)?$", r"(ab|c)+\.\w*@.", r"^\S+\s[^x]$"]
)
def test_auto_makes_up_a_text_that_fits_a_pattern(offline, pattern):
    class Claim(BaseModel):
        number: str = Field(pattern=pattern, min_length=3)

    offline.auto()
    result = Agent(name="clerk", structured_output_model=Claim, callback_handler=None)("Go.")
    assert re.search(pattern, result.structured_output.number)


def test_a_pattern_that_auto_cannot_satisfy_is_reported():
    with pytest.raises(ValueError, match="no text could be made up for"):
        example({"type": "string", "pattern": r"^(?=.*\d)[a-z0-9]+$"})
