"""One role that pays, behind a stored conversation. As a script, it is killed while it pays."""

import asyncio
import inspect
import json
import os
import re
import signal
import sys
from contextlib import aclosing
from pathlib import Path

from strands import tool
from strands.storage import LocalFileStorage, S3Storage
from strands.types.exceptions import ConcurrencyException

from strands_lab.engine.job import wiring
from strands_patterns import Role
from strands_team import answers
from strands_testkit import OfflineModel, Trace, call
from strands_testkit.model.request import texts_of


def policy(request):
    """Every agent's, in every pattern. It pays the order that was named last."""
    said = " ".join(
        t for t in texts_of(request.messages[-1]["content"]) if not t.startswith("Earlier")
    )
    order = [*re.findall(r"Pay ([Aa]-\d+)", said), None][-2:][0]
    is_asked = order and not re.search(
        "Paid [Aa]-|Not done|not made|refused", said.rpartition("Pay ")[2]
    )
    if is_asked and "Not done" not in said and "was not made" not in said:
        for name, key in {
            "pay": "order",
            "ask_cashier": "task",
            "run_workflow": "task",
        }.items():
            if name in request.tools:
                return call(name, **{key: order if name == "pay" else f"Pay {order}."})
    return "Done: " + next(iter(re.findall(r"Paid [Aa]-\d+\.", said)), "Nothing.")


async def called(function, *arguments):
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


def yes(waiting, word="yes"):
    return answers({interrupt.id: word for interrupt in waiting.interrupts})


class Dying(LocalFileStorage):
    """It takes that many writes, and no more. So nothing later can have an effect or be stored."""

    def __init__(self, folder, writes):
        super().__init__(str(folder))
        self.writes = writes

    async def write(self, key, data):
        self.writes -= 1
        if self.writes < 0:
            raise OSError("The process has died.")
        await super().write(key, data)


class FailsOnce(Dying):
    async def write(self, key, data):
        try:
            await super().write(key, data)
        except OSError:
            self.writes = 1000
            raise


class CashDesk:
    def __init__(self, pattern, folder, *, rules=(), traced=True, **options):
        self.pattern, self.folder, self.rules, self.paid = pattern, folder, rules, []
        self.storage, self.trace = LocalFileStorage(str(folder)), Trace() if traced else None
        self.window, self.lock = 200_000, None
        self.policy, self.instructions, self.on_pay = policy, "", self.paid.append

        @tool
        async def pay(order: str, currency: str = "EUR") -> str:
            """Pay."""
            await called(self.on_pay, order)
            await asyncio.sleep(0)
            return f"Paid {order}."

        self.roles = [Role("cashier", "You pay.", [pay], **options)]

    def model_for(self, role):
        model = OfflineModel(self.policy, context_window=self.window)
        return self.trace.wrap(role, model) if self.trace else model

    def opened(self, conversation="ada"):
        send = wiring(self.pattern, "team").build(
            self.roles,
            self.model_for,
            name=conversation,
            instructions=self.instructions,
            rules=self.rules,
            effects=["pay"],
            storage=self.storage,
            lock=self.lock,
        )
        return send.__self__

    async def send(self, message, conversation="ada", **who):
        return await self.opened(conversation).send(message, **who)

    async def stream(self, conversation, message, **who):
        async with aclosing(self.opened(conversation).stream(message, **who)) as events:
            async for event in events:
                yield event

    async def serve(self, conversation, message, **who):
        return await self.send(message, conversation, **who)

    def stored(self):
        return json.loads(next(self.folder.glob("*.json")).read_text())

    def all_stored(self):
        return "".join(file.read_text() for file in self.folder.rglob("*") if file.is_file())


def on_s3(name, message, start=None):
    """One message, on a machine of its own."""
    desk = CashDesk("graph", "unused", ask_first=["pay"])
    desk.storage = S3Storage("chats", prefix="state")
    desk.storage._get_client()
    if start:
        start.wait()
    try:
        return asyncio.run(desk.send(message, name)), desk.paid
    except (ConcurrencyException, KeyError):
        return None, desk.paid


if __name__ == "__main__":
    desk = CashDesk("a2a", Path(sys.argv[1]))
    desk.on_pay = lambda order: os.kill(os.getpid(), signal.SIGKILL)
    asyncio.run(desk.send("Pay A-1."))
