"""The test kit's cost on orchestrator -> sub-agent -> one tool, which is four model calls.

The peer is the OpenAI Agents SDK's ScriptedModel. The stub is the least model that drives Strands.
"""

import asyncio
import gc
import json
import time
import tracemalloc
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

import agents
from agents.testing import ScriptedModel, assistant_message, function_call
from strands import Agent, tool
from strands.models.model import Model
from targets import figure, finish, interleaved, target

from strands_testkit import Offline, call
from strands_testkit.fixture.takeover import takeover

JOBS = 10


def lookup(order: str) -> str:
    """Get an order's record."""
    return f"{order}: TRACKING-42. " + "Left the depot. " * 60


strands_lookup, peer_lookup = tool(lookup), agents.function_tool(lookup)
agents.set_tracing_disabled(True)


class Stub(Model):
    """The least that drives the SDK: one tool call, then text. It records nothing."""

    def __init__(self, name: str, **arguments: str) -> None:
        self.name, self.arguments = name, json.dumps(arguments)

    async def stream(self, messages: Any, *_: Any, **__: Any) -> AsyncIterator[Any]:
        first = len(messages) == 1
        yield {"messageStart": {"role": "assistant"}}
        if first:
            use = {"toolUseId": "1", "name": self.name}
            yield {"contentBlockStart": {"start": {"toolUse": use}}}
        delta = {"toolUse": {"input": self.arguments}} if first else {"text": "Shipped."}
        yield {"contentBlockDelta": {"delta": delta}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if first else "end_turn"}}
        usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
        yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 0}}}

    def get_config(self) -> dict[str, Any]:
        return {}

    update_config = structured_output = None


async def on_stub() -> None:
    clerk = Agent(
        Stub("lookup", order="A7"), name="clerk", tools=[strands_lookup], callback_handler=None
    )
    lead = Agent(
        Stub("clerk", input="Where?"), name="lead", tools=[clerk.as_tool()], callback_handler=None
    )
    assert str(await lead.invoke_async("Where is A7?")) == "Shipped.\n"


async def under_fixture() -> None:
    """All that the fixture does for a test: patch, record, verify, and undo the patches."""
    with takeover(offline := Offline()):
        offline.script("lead", call("clerk", input="Where?"), "Shipped.")
        offline.script("clerk", call("lookup", order="A7"), "Shipped.")
        await on_stub()
        offline.verify()


async def on_peer() -> None:
    def model(name: str, **arguments: str) -> ScriptedModel:
        asking = function_call(name, arguments, call_id=name)
        return ScriptedModel([[asking], [assistant_message("Shipped.")]])

    clerk = agents.Agent("clerk", model=model("lookup", order="A7"), tools=[peer_lookup])
    ask_clerk = clerk.as_tool("clerk", "Ask the clerk.")
    lead = agents.Agent("lead", model=model("clerk", input="Where?"), tools=[ask_clerk])
    assert (await agents.Runner.run(lead, "Where is A7?")).final_output == "Shipped."


def milliseconds(job: Callable[[], Awaitable[None]]) -> float:
    async def many() -> None:
        for _ in range(JOBS):
            await job()

    gc.collect()
    start = time.process_time()
    asyncio.run(many())
    return (time.process_time() - start) * 1000 / JOBS


def trace_bytes(turns: int) -> int:
    offline = Offline()
    offline.script("clerk", *(call("lookup", order=f"A{n}") for n in range(turns)), "Done.")
    tracemalloc.start()
    Agent(offline.model("clerk"), tools=[strands_lookup], callback_handler=None)("Go")
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held


jobs = {"stub": on_stub, "fixture": under_fixture, "peer": on_peer}
cpu = interleaved(101, **{name: partial(milliseconds, job) for name, job in jobs.items()})
print(", ".join(f"{name} {took:.1f} ms" for name, took in cpu.items()))
figure("CPU, fixture / stub", cpu["fixture"] / cpu["stub"])
target("CPU, fixture / ScriptedModel", cpu["fixture"] / cpu["peer"], at_most=1)
trace_bytes(5)
target("trace memory, 100 turns / 25 turns", trace_bytes(100) / trace_bytes(25), at_most=5)
finish()
