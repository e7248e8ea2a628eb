"""What a retry costs, and whether a message gets slower as its conversation grows.

Every conversation here has rules and is stored on disk. A message looks up 1 KB and pays. The
context window holds about ten such turns of one agent, so it is full long before turn 20.
"""

import asyncio
import logging
import os
import shutil
import tempfile
import time
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from strands import Agent, tool
from strands.multiagent import GraphBuilder
from strands.storage import LocalFileStorage
from targets import finish, interleaved, target

from strands_team import Conversation, From, Once
from strands_testkit import OfflineModel, call
from support.bank import SHAPES, Bank

WINDOW, BOTH = 4000, "Pay INV-1 and INV-2."
steps: list[Any] = []
invoices = (f"INV-{number}" for number in count(1))


@tool
def look_up(invoice: str) -> str:
    """Look an invoice up."""
    return f"{invoice} is open. " + "Line item, quantity and price. " * 33


@tool
def export() -> str:
    """Export all the rows."""
    return "".join(f"row {n} of the export, amount {n * 7}\n" for n in range(130_000))


@tool
def pay(invoice: str) -> str:
    """Pay an invoice."""
    return "Paid."


def single(_: Any) -> Any:
    model = OfflineModel(lambda request: steps.pop(0), context_window=WINDOW)
    return Agent(model, name="cashier", tools=[look_up, export, pay], callback_handler=None)


def graph(_: Any) -> Any:
    (builder := GraphBuilder()).add_node(single(_), "cashier")
    return builder.set_max_node_executions(1).build()


async def send(team: Any, folder: Path, message: str, *script: Any) -> None:
    steps[:] = script
    rules = [From("pay", "invoice", like=r"INV-\d+"), Once("pay", per="invoice")]
    storage = LocalFileStorage(str(folder))
    await Conversation(team, rules=rules, effects=[pay], storage=storage).send(
        message, message_id=message
    )


def cpu_of(messages: int, team: Any, folder: Path) -> float:
    async def talk() -> None:
        for _ in range(messages):
            invoice = next(invoices)
            calls = [call(name, invoice=invoice) for name in ("look_up", "pay")]
            await send(team, folder, f"Pay {invoice}.", *calls, f"{invoice} is paid.")

    start = time.process_time()
    asyncio.run(talk())
    return time.process_time() - start


def later(team: Any, folder: Path) -> float:
    """Five more messages, on a copy."""
    with tempfile.TemporaryDirectory() as copy:
        return cpu_of(5, team, Path(shutil.copytree(folder, Path(copy, "state"))))


def growth(team: Any, root: Path) -> None:
    short, long, large = (root / f"{team.__name__} {name}" for name in ("short", "long", "large"))
    cpu_of(20, team, short)
    cpu_of(1000, team, long)
    shutil.copytree(short, large)
    asyncio.run(send(team, large, "Export it.", call("export"), "It is exported."))
    assert sum(file.stat().st_size for file in large.rglob("*")) > 4_900_000
    cpu_of(1, team, large)
    took = interleaved(
        9, **{f.name.split()[1]: partial(later, team, f) for f in (short, long, large)}
    )
    name = team.__name__
    target(f"{name}, CPU at turn 1,000 / turn 20", took["long"] / took["short"], at_most=5)
    target(f"{name}, CPU after a 5 MB result / without", took["large"] / took["short"], at_most=2)


def repeats(shape: str, trouble: str, at: int, folder: Path) -> tuple[int, int]:
    """Return how many of the first try's finished model calls the retry makes again, and of how
    many. The trouble strikes at step `at`."""
    bank = Bank(folder, shape)
    if not (child := os.fork()):
        bank.trouble, bank.at = trouble, at
        with suppress(Exception):
            bank.send(BOTH, "m")
            os._exit(0)
        os._exit(1)
    if not os.waitpid(child, 0)[1]:
        return 0, 0
    finished = len(bank.noted("model calls"))
    bank.send(BOTH, "m")
    return bank.repeated_model_calls, finished


def retries(trouble: str, root: Path) -> None:
    tries = [
        repeats(shape, trouble, at, root / f"{shape} {trouble} {at}")
        for shape in SHAPES
        for at in range(1, 18)
    ]
    repeated, finished = map(sum, zip(*tries, strict=True))
    what = f"{trouble} at each step, model calls repeated / {finished} finished"
    target(what, repeated / finished, at_most=0)


logging.disable(logging.CRITICAL)
with tempfile.TemporaryDirectory() as temporary:
    for kind in ("kill", "outage"):
        retries(kind, Path(temporary))
    for one in (single, graph):
        growth(one, Path(temporary))
finish()
