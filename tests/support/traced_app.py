"""Small Strands apps that export their spans: python traced_app.py FOLDER

Each writes NAME.jsonl through OpenTelemetry's own file exporter, and NAME.recording.
"""

import sys
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel
from strands import Agent, ModelRetryStrategy, tool
from strands.multiagent import GraphBuilder, Swarm

from strands_testkit import Offline, Recording, call, handoff, output, throttle

AWKWARD = 'Zo\u00eb said """\\\'); raise SystemExit #\n\x1b[31m</script>'
LOOK, MAIL = call("lookup", order="A7"), call("mail", text="Your parcel is TRACKING-42.")


@tool
def lookup(order: str) -> str:
    """Get an order's record."""
    if order != "A7":
        raise LookupError("no such order")
    return f"A7: TRACKING-42, paid by card 4242-9911. {AWKWARD}"


@tool
def mail(text: str, copies: int = 1) -> str:
    """Write to the customer."""
    return "Sent."


@tool
def cancel(order: str) -> str:
    """Cancel an order."""
    return "Cancelled."


class Sent(BaseModel):
    tracking: str


def agent(name, *steps, named=True, **options):
    KIT.script(name, *steps)
    options |= {"name": name} if named else {}
    prompt = f"You are the {name}. {AWKWARD}"
    return Agent(KIT.model(name), system_prompt=prompt, callback_handler=None, **options)


def chat():
    lost, twice = call("lookup", order="B9"), call("mail", text="TRACKING-42", copies="2")
    steps = [LOOK, lost], "It is TRACKING-42.", call("mail"), twice, "Sent.", "Goodbye."
    desk = agent("assistant", *steps, tools=[lookup, mail, cancel])
    for message in (f"Where are A7 and B9? {AWKWARD}", "Tell the customer.", "Thanks."):
        desk(message)


def delegating():
    @tool
    def ask_clerk(question: str) -> str:
        """Ask the clerk."""
        return str(
            agent("clerk", LOOK, "It is TRACKING-42.", tools=[lookup], named=False)(question)
        )

    writer = agent("writer", MAIL, "The mail has gone.", tools=[mail]).as_tool()
    asks = call("ask_clerk", question="Where is A7?"), call("writer", input="Say TRACKING-42.")
    lead = agent("lead", *asks, output(tracking="TRACKING-42"), tools=[ask_clerk, writer])
    lead("Tell the customer where A7 is.", structured_output_model=Sent)


def swarm():
    clerk = agent("clerk", LOOK, handoff("writer", "Say TRACKING-42."), "Over.", tools=[lookup])
    Swarm([clerk, agent("writer", MAIL, "Sent.", tools=[mail])])("Tell the customer where A7 is.")


def graph():
    builder = GraphBuilder()
    builder.add_node(agent("clerk", LOOK, "It is TRACKING-42.", tools=[lookup]), "clerk")
    builder.add_node(agent("writer", MAIL, "Sent.", tools=[mail]), "writer")
    builder.add_node(agent("auditor", "Fine."), "auditor")
    builder.add_edge("clerk", "writer")
    builder.add_edge("clerk", "auditor")
    with trace.get_tracer("web").start_as_current_span("POST /ask"):
        builder.build()("Tell the customer where A7 is.")


def throttled():
    agent("solo", throttle(), "Hello.", retry_strategy=ModelRetryStrategy(initial_delay=0))("Hi")


if __name__ == "__main__":
    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(SimpleSpanProcessor(memory := InMemorySpanExporter()))
    for app in (chat, delegating, swarm, graph, throttled):
        KIT, stem = Offline(), Path(sys.argv[1], app.__name__)
        app()
        KIT.verify()
        exporter = FileSpanExporter(f"{stem}.jsonl")
        for span in memory.get_finished_spans():
            exporter.export([span])
        memory.clear()
        Recording.save(f"{stem}.recording", KIT.trace, model_name="offline")
