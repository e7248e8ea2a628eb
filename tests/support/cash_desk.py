"""One role that pays, behind a stored conversation. As a script, it is killed while it pays."""

import asyncio
import json
import os
import re
import signal
import sys
from pathlib import Path

from strands import tool
from strands.storage import LocalFileStorage

from strands_patterns import Role
from strands_patterns.lab.engine.job import wiring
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
    done = "Done: " + next(iter(re.findall(r"Paid [Aa]-\d+\.", said)), "Nothing.")
    if "reply_to_user" in request.tools:
        return call("reply_to_user", reply=done)
    return done


class CashDesk:
    def __init__(self, pattern, folder, *, rules=(), traced=True, **options):
        self.pattern, self.folder, self.rules, self.paid = pattern, folder, rules, []
        self.storage, self.trace = LocalFileStorage(str(folder)), Trace() if traced else None
        self.policy, self.instructions, self.on_pay = policy, "", self.paid.append

        @tool
        async def pay(order: str, currency: str = "EUR") -> str:
            """Pay."""
            self.on_pay(order)
            await asyncio.sleep(0)
            return f"Paid {order}."

        self.roles = [Role("cashier", "You pay.", [pay], **options)]

    def model_for(self, role):
        model = OfflineModel(self.policy)
        return self.trace.wrap(role, model) if self.trace else model

    async def send(self, message, conversation="ada", **who):
        send = wiring(self.pattern, "team").build(
            self.roles,
            self.model_for,
            name=conversation,
            instructions=self.instructions,
            rules=self.rules,
            effects=["pay"],
            storage=self.storage,
        )
        return await send(message, **who)

    async def serve(self, conversation, message, **who):
        return await self.send(message, conversation, **who)

    def stored(self):
        return json.loads(next(self.folder.glob("*.json")).read_text())


if __name__ == "__main__":
    desk = CashDesk("a2a", Path(sys.argv[1]))
    desk.on_pay = lambda order: os.kill(os.getpid(), signal.SIGKILL)
    asyncio.run(desk.send("Pay A-1."))
