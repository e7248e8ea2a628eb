"""Strands apps in the shapes that people write: python app_shapes.py FOLDER

Each writes NAME.jsonl, which has its spans, NAME.console, and NAME.recording.
"""

import asyncio
import random
import sys
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from strands import Agent, tool
from strands.multiagent import GraphBuilder, Swarm

from strands_team import AskFirst
from strands_testkit import Offline, call, handoff
from strands_testkit.model import causality

WORDS = "tide harbour wall storm council budget repair winter boats quay stone survey cost plan"


def prose(seed, words):
    chance = random.Random(seed)
    return " ".join(chance.choices(WORDS.split(), k=words)).capitalize() + "."


@tool
def search(query: str) -> str:
    """Search the archive."""
    return f"{prose(query, 400)} See doc-{len(query)}7. The clerk's login is pw-5521."


@tool
def read(document: str) -> str:
    """Read one document."""
    return prose(document, 600)


@tool
def pay(invoice: str, amount: int) -> str:
    """Pay an invoice."""
    return f"Paid {invoice}."


def agent(name, *steps, **options):
    KIT.script(name, *steps)
    prompt = f"You are the {name}. {prose(name, 80)}"
    return Agent(KIT.model(name), name=name, system_prompt=prompt, callback_handler=None, **options)


def researcher(name, query):
    steps = call("search", query=query), call("read", document=f"doc-{len(query)}7")
    return agent(name, *steps, prose(f"on {query}", 200), tools=[search, read])


async def orchestrator():
    team = [
        researcher("historian", "harbour"),
        agent("writer", prose("piece", 300)),
        agent("spare"),
    ]
    asks = call("historian", input="Look into it."), call("writer", input=prose("on harbour", 200))
    lead = agent("editor", *asks, prose("piece", 300), tools=[a.as_tool() for a in team])
    await lead.invoke_async("Write about the harbour.")


async def parallel():
    team = [researcher("historian", "harbour"), researcher("engineer", "sea wall repair")]
    asks = [call(member.name, input="Look into your side of it.") for member in team]
    lead = agent("editor", asks, prose("summary", 150), tools=[a.as_tool() for a in team])
    await lead.invoke_async("What do we know of the harbour?")


async def pipeline():
    found = await researcher("historian", "harbour").invoke_async("Write about the harbour.")
    piece = await agent("writer", prose("piece", 300)).invoke_async(f"Write this up:\n{found}")
    await agent("trimmer", prose("short", 200)).invoke_async(f"Shorten this:\n{piece}")


async def gathered():
    team = [researcher("historian", "harbour"), researcher("engineer", "sea wall repair")]
    found = await asyncio.gather(*(a.invoke_async("What do we know of it?") for a in team))
    await agent("writer", prose("piece", 300)).invoke_async("\n".join(map(str, found)))


async def talkers():
    poet = agent("poet", handoff("critic", prose("poem", 200)), "Over to you.")
    critic = agent("critic", handoff("closer", prose("review", 150)), "Over to you.")
    await Swarm([poet, critic, agent("closer", prose("last", 200))]).invoke_async("Write a poem.")


async def critic_loop():
    writer = agent("writer", prose("first", 300), prose("second", 300))
    critic = agent("critic", prose("review", 100), "Approved.")
    with trace.get_tracer("web").start_as_current_span("POST /write"):
        text = "Write about the harbour."
        while text != "Approved.":
            text = str(await critic.invoke_async(str(await writer.invoke_async(text)))).strip()


async def branch():
    builder = GraphBuilder()
    builder.add_node(agent("sorter", "This is about history."), "sorter")
    builder.add_node(researcher("historian", "harbour"), "history")
    builder.add_node(agent("lawyer"), "law")
    builder.add_node(agent("writer", prose("piece", 300)), "writer")
    for name in ("history", "law"):
        builder.add_edge("sorter", name, lambda s, name=name: name in str(s.results["sorter"]))
        builder.add_edge(name, "writer")
    await builder.set_max_node_executions(4).build().invoke_async("Write about the harbour.")


async def approvals():
    for invoice, amount, answer in (("INV-1", 900, "yes"), ("INV-2", 7000, "no")):
        steps = call("pay", invoice=invoice, amount=amount), f"That is all for {invoice}.", "Bye."
        desk = agent("desk", *steps, tools=[pay], hooks=[AskFirst("pay")])
        [asked] = (await desk.invoke_async(f"Pay {amount} on {invoice}.")).interrupts
        reply = {"interruptId": asked.id, "response": answer}
        await desk.invoke_async([{"interruptResponse": reply}])
        await desk.invoke_async("Thanks.")


APPS = orchestrator, parallel, pipeline, gathered, talkers, critic_loop, branch, approvals


async def tracked(app):
    with causality.tracking():
        await app()


if __name__ == "__main__":
    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(SimpleSpanProcessor(memory := InMemorySpanExporter()))
    for app in APPS:
        KIT, stem = Offline(), Path(sys.argv[1], app.__name__)
        asyncio.run(tracked(app))
        FileSpanExporter(f"{stem}.jsonl").export(memory.get_finished_spans())
        with open(f"{stem}.console", "w", encoding="utf-8") as file:
            print("The app's own words.", file=file)
            ConsoleSpanExporter(out=file).export(memory.get_finished_spans())
        memory.clear()
        KIT.trace.save(f"{stem}.recording")
