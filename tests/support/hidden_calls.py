"""Apps with a model call that their spans hide or misplace: python hidden_calls.py FOLDER"""

import sys
import warnings
from contextvars import Context
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel
from strands import Agent, tool
from strands.agent.conversation_manager import SummarizingConversationManager
from strands.multiagent import GraphBuilder, Swarm

from strands_testkit import Offline, call, handoff, output, overflow
from strands_testkit.fixture.takeover import takeover

SECRET = "pw-5521"


class Gist(BaseModel):
    words: str


@tool
def look() -> str:
    """Read the record."""
    return f"The login is {SECRET}."


def agent(name, *steps, **options):
    KIT.script(name, *steps)
    return Agent(KIT.model(name), name=name, callback_handler=None, **options)


def clerk_with(work):
    @tool
    def pass_on() -> str:
        """Have the writer go over it."""
        work()
        return "Done."

    agent("clerk", call("look"), call("pass_on"), "Done.", tools=[look, pass_on])("Go.")


def typed():
    clerk_with(lambda: agent("writer", output(words="Hm.")).structured_output(Gist, SECRET))


def orphaned():
    clerk_with(lambda: Context().run(agent("writer", "Hm."), SECRET))


def summarised():
    KIT.script("no-agent", "A record was read.")
    manager = SummarizingConversationManager(summary_ratio=0.8, preserve_recent_messages=2)
    steps = call("look"), call("look"), overflow(), "Done."
    KIT.script("clerk", *steps)
    Agent(name="clerk", tools=[look], conversation_manager=manager, callback_handler=None)("Go.")


def nested():
    builder = GraphBuilder()
    pair = Swarm([agent("poet", handoff("critic", "Yours."), "Over."), agent("critic", "Fine.")])
    builder.add_node(agent("sorter", "A poem."), "sorter")
    builder.add_node(pair, "pair")
    builder.add_edge("sorter", "pair")
    builder.build()("Go.")
    KIT.trace.assert_path("sorter", "pair", "poet", "critic")
    Path(sys.argv[1], "nested.path").write_text(" ".join(KIT.trace.path))


def side_by_side():
    team = [agent(name, call("look"), f"It is {SECRET}.", tools=[look]) for name in ("ann", "bob")]
    asks = [call(member.name, input="Ticket T-9.") for member in team]
    agent("lead", asks, "Done.", tools=[member.as_tool() for member in team])("Ticket T-9.")


def loop():
    builder = GraphBuilder()
    builder.add_node(agent("writer", "Draft D-1.", "Draft D-2."), "writer")
    builder.add_node(agent("critic", "Again.", "Good."), "critic")
    builder.add_edge("writer", "critic")
    builder.add_edge("critic", "writer", lambda state: "Again" in str(state.results["critic"]))
    builder.set_entry_point("writer").set_max_node_executions(6).build()("Ticket T-9.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(SimpleSpanProcessor(memory := InMemorySpanExporter()))
    for app in (typed, orphaned, summarised, nested, side_by_side, loop):
        with takeover(KIT := Offline()):
            app()
        KIT.verify()
        stem = Path(sys.argv[1], app.__name__)
        FileSpanExporter(f"{stem}.jsonl").export(memory.get_finished_spans())
        memory.clear()
        KIT.trace.save(f"{stem}.recording")
