"""What a conversation's replay relies on. A failure here means that the SDK has changed."""

import pytest
from strands import Agent, ToolContext, tool
from strands.interrupt import Interrupt, InterruptException
from strands.middleware import ExecuteToolStage, InvokeModelStage, ModelStopReason, ToolResultEvent
from strands.multiagent import GraphBuilder, Swarm

from strands_team import AskFirst
from strands_testkit import OfflineModel, call


@tool(context=True)
def ask(tool_context: ToolContext) -> str:
    """Ask a person."""
    return tool_context.interrupt("question")


def agent(*steps, **options):
    left = list(steps)
    return Agent(OfflineModel(lambda request: left.pop(0)), callback_handler=None, **options)


def test_middleware_can_answer_in_place_of_the_model():
    async def recorded(context, call_the_model):
        message = {"role": "assistant", "content": [{"text": "Recorded."}]}
        usage = {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}
        yield ModelStopReason("end_turn", message, usage, {"latencyMs": 0})

    (desk := agent()).add_middleware(InvokeModelStage, recorded)
    assert str(desk("Hi")) == "Recorded.\n"


def test_middleware_can_answer_in_place_of_a_tool():
    async def recorded(context, run):
        use = context.tool_use["toolUseId"]
        yield ToolResultEvent(
            {"toolUseId": use, "status": "success", "content": [{"text": "Yes."}]}
        )

    (desk := agent(call("ask"), "Done.", tools=[ask])).add_middleware(ExecuteToolStage, recorded)
    assert desk("Hi").stop_reason == "end_turn" and "Yes." in str(desk.messages[2])


def test_an_interrupt_that_is_raised_inside_a_tool_stops_its_agent():
    @tool
    def delegate() -> str:
        """Delegate."""
        raise InterruptException(Interrupt("inner", "waiting"))

    assert [one.id for one in agent(call("delegate"), tools=[delegate])("Hi").interrupts] == [
        "inner"
    ]


@pytest.mark.parametrize("hooks", [[], [AskFirst("ask")]], ids=["in the tool", "in a hook"])
def test_an_interrupts_id_has_the_id_of_its_tool_use(hooks):
    result = agent(call("ask"), tools=[ask], hooks=hooks)("Hi")
    assert f":{result.message['content'][0]['toolUse']['toolUseId']}:" in result.interrupts[0].id


def test_every_way_to_run_an_agent_goes_through_its_stream_async(monkeypatch):
    original, names = Agent.stream_async, []
    monkeypatch.setattr(
        Agent, "stream_async", lambda one, *a, **k: names.append(one.name) or original(one, *a, **k)
    )
    helper = agent("Done.", name="helper").as_tool()
    agent(call("helper", input="Go."), "Done.", name="lead", tools=[helper])("Hi")
    Swarm([agent("Done.", name="member")])("Hi")
    (graph := GraphBuilder()).add_node(agent("Done.", name="node"), "node")
    graph.build()("Hi")
    assert names == ["lead", "helper", "member", "node"]
