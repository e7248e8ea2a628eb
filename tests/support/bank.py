"""Plain Strands teams that pay invoices. Their model never writes the same thing twice, and their
look-up gives a fresh id each time. What they do is kept in files, so a process may be killed."""

import asyncio
import os
import re
from dataclasses import replace
from hashlib import sha256
from uuid import uuid4

from strands import Agent, tool
from strands.multiagent import GraphBuilder, Swarm
from strands.storage import LocalFileStorage

from strands_team import AskFirst, Conversation, From, NotMade, answers
from strands_testkit import OfflineModel, call, handoff, outage

SHAPES = (
    "single",
    "as_tool",
    "agent_in_a_tool",
    "agent_in_a_sync_tool",
    "graph_in_a_tool",
    "swarm",
    "graph",
)


def invoices_in(text):
    return sorted(set(re.findall(r"INV-\d+", text)))


def this_turn(request):
    """The request from its last message that is no tool result, without any earlier turns."""
    start = max(
        number
        for number, message in enumerate(request.messages)
        if message["role"] == "user" and "text" in message["content"][0]
    )
    first, *rest = request.messages[start:]
    content = [block for block in first["content"] if not block["text"].startswith("Earlier in")]
    return replace(request, messages=[{**first, "content": content}, *rest])


def policy(request):
    request, fresh = this_turn(request), uuid4().hex
    said = " ".join(block["text"] for block in request.messages[0]["content"])
    invoices, tried = invoices_in(said), {use.name for use in request.results()}
    if request.system_prompt.startswith("Pay only number"):
        invoices = invoices[int(request.system_prompt[-1]) :][:1]
    if invoices and "delegate" in request.tools and not tried:
        groups = [invoices] if request.system_prompt == "Ask once." else [[i] for i in invoices]
        return [call("delegate", input=f"Pay {' and '.join(some)}. {fresh}") for some in groups]
    failed = [use.arguments["input"] for use in request.results("delegate") if not use.ok]
    if failed and request.system_prompt.startswith("Ask once") and len(request.messages) == 3:
        return call("delegate", input=f"Pay {' and '.join(invoices_in(failed[0]))}. {fresh}")
    if invoices and "quote" in request.tools and "quote" not in tried:
        return [call("quote", invoice=invoice) for invoice in invoices]
    if invoices and "pay" in request.tools and "pay" not in tried:
        quotes = {use.arguments["invoice"]: use.result for use in request.results("quote")}
        return [call("pay", invoice=i, quote=quotes[i], reference=fresh + i[4:]) for i in invoices]
    if invoices and "handoff_to_agent" in request.tools and "pay" not in request.tools:
        return "Over to you." if tried else handoff("payer", f"Go on. {fresh}")
    return f"Done. {fresh}"


class Model(OfflineModel):
    def __init__(self, bank):
        super().__init__(policy)
        self.bank = bank

    async def reply_to(self, request, **options):
        trouble = self.bank.step("model")
        if trouble == "outage":
            return await OfflineModel(lambda _: outage()).reply_to(request, **options)
        reply = await super().reply_to(request, **options)
        if trouble == "cut off":
            return replace(reply, stop_reason="max_tokens")
        return reply

    async def stream(self, messages, tool_specs=None, system_prompt=None, **options):
        async for event in super().stream(messages, tool_specs, system_prompt, **options):
            yield event
        asked = [message["content"] for message in messages], tool_specs
        number = system_prompt if (system_prompt or "").startswith("Pay only") else ""
        self.bank.note("model calls", sha256(repr([asked, number]).encode()).hexdigest())


class Bank:
    """`trouble` strikes at step number `at`: a model call, a look-up, or either side of a payment.
    To change `shape` or `asks_first` is a deploy."""

    def __init__(self, folder, shape="single", *, asks_first=False):
        self.folder, self.shape, self.asks_first = folder, shape, asks_first
        self.storage = LocalFileStorage(str(folder / "state"))
        self.trouble, self.at, self.on_trouble = None, 0, None
        folder.mkdir(exist_ok=True)

    def note(self, name, line):
        with (self.folder / name).open("a") as file:
            print(line, file=file)

    def noted(self, name):
        return (self.folder / name).read_text().split() if (self.folder / name).exists() else []

    @property
    def paid(self):
        return sorted(self.noted("paid"))

    @property
    def repeated_model_calls(self):
        return len(finished := self.noted("model calls")) - len(set(finished))

    def step(self, kind):
        """Return the trouble, if it strikes now and the step has to act on it."""
        where = {"outage": "model", "cut off": "model", "not made": "pay", "lost answer": "paid"}
        if where.get(self.trouble, kind) != kind:
            return None
        self.at -= 1
        if self.at != 0:
            return None
        if self.trouble == "kill":
            os._exit(9)
        if self.on_trouble:
            self.on_trouble()
        return self.trouble

    def conversation(self):
        rules = [From("pay", "quote", source="quote", like=r"Q-\w+")]
        team = getattr(self, self.shape)
        return Conversation(team, rules=rules, effects=["pay"], storage=self.storage)

    def send(self, message, message_id=None):
        return asyncio.run(self.conversation().send(message, message_id=message_id))

    def agent(self, name, *tools, prompt=""):
        hooks = [AskFirst("pay")] if self.asks_first else []
        options = {"hooks": hooks, "system_prompt": prompt, "callback_handler": None}
        return Agent(Model(self), name=name, tools=list(tools), **options)

    def payer(self, prompt=""):
        @tool
        async def quote(invoice: str) -> str:
            """Get a quote for an invoice."""
            self.step("quote")
            return f"Q-{uuid4().hex}"

        @tool
        async def pay(invoice: str, quote: str, reference: str) -> str:
            """Pay an invoice."""
            if self.step("pay") == "not made":
                self.note("failed", invoice)
                raise NotMade("The bank is closed.")
            self.note("paid", invoice)
            await asyncio.sleep(0)
            if self.step("paid") == "lost answer":
                raise ConnectionError
            return "Paid."

        return self.agent("payer", quote, pay, prompt=prompt)

    def single(self, _):
        return self.payer()

    def as_tool(self, _):
        return self.agent("lead", self.payer().as_tool(name="delegate"), prompt="Ask once.")

    def agent_in_a_tool(self, _):
        @tool
        async def delegate(input: str) -> str:
            """Have a payer do it. Its prompt differs each time."""
            return str(await self.payer(uuid4().hex).invoke_async(input))

        return self.agent("lead", delegate)

    def agent_in_a_sync_tool(self, _):
        @tool
        def delegate(input: str) -> str:
            """Have a payer do it, in a thread."""
            return str(self.payer()(input))

        return self.agent("lead", delegate)

    def graph_in_a_tool(self, _):
        @tool
        async def delegate(input: str) -> str:
            """Run the graph."""
            return str((await self.graph(_).invoke_async(input)).results["writer"].result)

        return self.agent("lead", delegate, prompt="Ask once.")

    def swarm(self, _):
        return Swarm([self.agent("clerk"), self.payer()])

    def graph(self, _):
        """Two payers of one name, with one prompt, work side by side."""
        graph = GraphBuilder()
        clerk, writer = (graph.add_node(self.agent(name), name) for name in ("clerk", "writer"))
        for number in "01":
            payer = graph.add_node(self.payer(f"Pay only number {number}"), f"payer {number}")
            graph.add_edge(clerk, payer)
            graph.add_edge(payer, writer)
        return graph.set_max_node_executions(9).build()


def answering(waiting, answer="yes"):
    return answers({interrupt.id: answer for interrupt in waiting.interrupts})


def invoices_of(calls):
    return sorted(invoice for one in calls for invoice in invoices_in(str(one.arguments)))
