"""Strands apps that fail, and one that recovers: python endings_app.py FOLDER

Each writes its spans to NAME.jsonl.
"""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from strands import Agent, tool
from strands.hooks import BeforeToolCallEvent
from strands.multiagent import Swarm

from strands_testkit import OfflineModel, call, handoff, max_tokens, outage


@tool
async def wait() -> str:
    """Wait."""
    return await asyncio.sleep(60, "Done.")


def agent(name, *steps, tools=(wait,)):
    left = iter(steps)
    model = OfflineModel(lambda _: next(left))
    return Agent(model, name=name, tools=list(tools), callback_handler=None)


def refused():
    class Refusing(OfflineModel):
        async def reply_to(self, request, **options):
            raise LookupError("You don't have access to this model")

    Agent(Refusing(str), name="clerk", callback_handler=None)("Where?")


def cut_off():
    agent("clerk", max_tokens("The order has"))("Where?")


def hooked():
    def refuse(event):
        raise PermissionError("the log is not writable")

    (clerk := agent("clerk", call("wait"))).hooks.add_callback(BeforeToolCallEvent, refuse)
    clerk("Where?")


def at_the_limit():
    Swarm([agent("ping", handoff("pong", "Yours."), "Over."), agent("pong")], max_iterations=1)(
        "Go."
    )


def timed_out():
    members = [agent("ping", handoff("pong", "Yours."), "Over."), agent("pong", call("wait"))]
    Swarm(members, node_timeout=1.5)("Go.")


def recovered():
    clerk = agent("clerk", outage()).as_tool()
    agent("desk", call("clerk", input="Where?"), "Sorry.", tools=[clerk])("Where?")


if __name__ == "__main__":
    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(SimpleSpanProcessor(memory := InMemorySpanExporter()))
    for app in (refused, cut_off, hooked, at_the_limit, timed_out, recovered):
        with suppress(Exception):
            app()
        FileSpanExporter(str(Path(sys.argv[1], f"{app.__name__}.jsonl"))).export(
            memory.get_finished_spans()
        )
        memory.clear()
