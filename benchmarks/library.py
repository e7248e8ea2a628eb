"""What a Conversation adds to a wiring, and what `stream` adds to `send`.

The bare wiring is the same Agent or Graph with nothing around it, given the same ten messages. The
Conversation has rules, and stores itself on disk. For streaming, the model takes its time: it waits
before its first piece, and between the others. That agent has a tool, and a rule that masks ids.
"""

import asyncio
import re
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial
from typing import Any

from strands import Agent, tool
from strands.multiagent import GraphBuilder
from strands.storage import LocalFileStorage
from targets import figure, finish, interleaved, target

from strands_team import Conversation, From, Once
from strands_team.conversation.storage.local import LocalFiles
from strands_testkit import OfflineModel, Request, call

MESSAGES = [f"Pay A-{n}." for n in range(100, 110)]
DELAY, PIECES = 0.5, 200


@tool
def pay(order: str) -> str:
    """Pay an order."""
    return f"Paid {order}."


def policy(request: Request) -> Any:
    order = re.findall(r"A-\d+", request.prompt)[-1]
    is_paid = "toolResult" in request.messages[-1]["content"][0]
    return call("pay", order=order) if request.tools and not is_paid else f"It is {order}."


def single(_: Any = None) -> Any:
    return Agent(OfflineModel(policy), name="cashier", tools=[pay], callback_handler=None)


def graph(_: Any = None) -> Any:
    builder, clerk = GraphBuilder(), Agent(OfflineModel(policy), callback_handler=None)
    builder.add_edge(builder.add_node(clerk, "clerk"), builder.add_node(single(), "cashier"))
    return builder.set_max_node_executions(2).build()


async def bare(wiring: Callable[[], Any]) -> None:
    team = wiring()
    for message in MESSAGES:
        await team.invoke_async(message)


async def in_a_conversation(wiring: Callable[[Any], Any], on_disk: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rules = [From("pay", "order"), Once("pay", per="order")]
        storage = LocalFileStorage(folder) if on_disk else None
        conversation = Conversation(wiring, rules=rules, effects=["pay"], storage=storage)
        for message in MESSAGES:
            assert len((await conversation.send(message)).made) == 1


async def only_the_disk(wiring: Callable[[], Any]) -> None:
    """The least that durability takes: a lock, and a synced write before and after the work."""
    with tempfile.TemporaryDirectory() as folder:
        storage, team = LocalFileStorage(folder), wiring()
        for message in MESSAGES:
            async with (files := LocalFiles(storage, "main")).locked():
                await files.append(0, message.encode(), durable=True)
                await team.invoke_async(message)
                await files.write_record(message.encode())
                await files.delete_journals()


class Slow(OfflineModel):
    async def stream(self, *given: Any, **options: Any) -> AsyncIterator[Any]:
        await asyncio.sleep(DELAY)
        async for event in super().stream(*given, **options):
            for _ in range(PIECES if "contentBlockDelta" in event else 1):
                yield event
                await asyncio.sleep(0.001)


def writer() -> Conversation:
    def team(_: Any) -> Agent:
        return Agent(Slow(lambda _: "Word. "), tools=[pay], callback_handler=None)

    return Conversation(team, rules=[From("pay", "order", like=r"A-\d+")], effects=[pay])


async def first_piece() -> float:
    start = time.perf_counter()
    times = [time.perf_counter() async for event in writer().stream("Go.") if event.kind == "text"]
    assert len(times) == PIECES
    return times[0] - start


async def sent() -> None:
    await writer().send("Go.")


def cpu(work: Callable[..., Coroutine[Any, Any, Any]], *given: Any) -> float:
    start = time.process_time()
    asyncio.run(work(*given))
    return time.process_time() - start


for wiring in (single, graph):
    took = interleaved(
        15,
        bare=partial(cpu, bare, wiring),
        memory=partial(cpu, in_a_conversation, wiring, False),
        floor=partial(cpu, only_the_disk, wiring),
        disk=partial(cpu, in_a_conversation, wiring, True),
    )
    what = f"{wiring.__name__}, CPU in a Conversation / bare"
    figure(f"{what}, in memory", took["memory"] / took["bare"])
    figure(f"{wiring.__name__}, bare with two synced writes / bare", took["floor"] / took["bare"])
    target(f"{what}, on disk", took["disk"] / took["bare"], at_most=2)
took = interleaved(
    9,
    first=lambda: asyncio.run(first_piece()),
    stream=partial(cpu, first_piece),
    send=partial(cpu, sent),
)
target("time to the first piece / the model's own", took["first"] / DELAY, at_most=1.1)
target("CPU, stream / send", took["stream"] / took["send"], at_most=1.1)
finish()
