"""A seeded mix of all that goes wrong in a conversation, and what must hold after it."""

import asyncio
import os
import random
from collections import Counter

import pytest
from strands.storage import LocalFileStorage

from strands_team import NothingWaits, Reply, Waiting, answers
from support.bank import SHAPES, Bank, invoices_of
from support.cash_desk import FailsOnce

TROUBLES = "kill", "outage", "cut off", "cancel", "lost answer", "not made", "failed write"
BETWEEN_TRIES = "nothing", "nothing", "new shape", "approval on or off", "another message"

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="A process is killed in a fork.")


class Simulation:
    """A user who sends each message again until it has an outcome."""

    def __init__(self, shape, folder, seed):
        self.rng = random.Random(seed)
        self.bank = Bank(folder, shape, asks_first=self.rng.random() < 0.5)
        self.replies, self.refused, self.asked_for = [], set(), []
        self.restarted = set()
        """The invoices of messages whose work started again, so that a call may be blocked."""

    async def attempt(self, message, name):
        sending = asyncio.create_task(self.bank.conversation().send(message, message_id=name))
        loop = asyncio.get_running_loop()
        if self.bank.trouble == "cancel":
            self.bank.on_trouble = lambda: loop.call_soon_threadsafe(sending.cancel)
        [outcome] = await asyncio.gather(sending, return_exceptions=True)
        return outcome

    def under(self, trouble, message, name):
        bank, folder = self.bank, self.bank.folder / "state"
        bank.trouble, bank.on_trouble = trouble, None
        bank.at = self.rng.randint(1, 2 if trouble in ("lost answer", "not made") else 9)
        failing = FailsOnce(folder, self.rng.randrange(9))
        bank.storage = failing if trouble == "failed write" else LocalFileStorage(str(folder))
        print(f"  {name}, {bank.shape}, asks={bank.asks_first}: {trouble} at {bank.at}")
        if trouble in ("outage", "cut off") and bank.shape in ("as_tool", "graph_in_a_tool"):
            self.restarted.update(self.asked_for[-2:])  # The lead may ask a fresh sub-agent.
        if trouble in ("outage", "cut off") and bank.shape == "agent_in_a_sync_tool":
            # A thread may start only after its sibling has paid and failed, and so count as fresh.
            self.restarted.update(self.asked_for[-2:])
        return self.send(message, name)

    def send(self, message, name):
        if self.bank.trouble != "kill":
            return asyncio.run(self.attempt(message, name))
        if not (child := os.fork()):
            asyncio.run(self.attempt(message, name))
            os._exit(0)
        return os.waitpid(child, 0)  # Even if it finished, the user has not seen its reply.

    def between_tries(self, invoices):
        change, bank = self.rng.choice(BETWEEN_TRIES), self.bank
        print(f"  {change}")
        if change == "new shape":
            bank.shape = self.rng.choice(SHAPES)
        elif change == "approval on or off":
            bank.asks_first = not bank.asks_first
        elif change == "another message":
            outcome = self.under(None, "Hello?", f"hello {self.rng.random()}")
            assert isinstance(outcome, Reply) or not outcome.is_taken
            self.replies += [outcome] if isinstance(outcome, Reply) else []
        if change != "nothing":
            self.restarted.update(invoices)

    def outcome_of(self, message, name, invoices):
        for trouble in [*self.rng.choices(TROUBLES, k=self.rng.randrange(4)), None]:
            outcome = self.under(trouble, message, name)
            if isinstance(outcome, Reply | Waiting):
                return outcome
            if isinstance(outcome, NothingWaits):  # It cannot be: the questions stay open.
                raise outcome
            self.between_tries(invoices)
        raise AssertionError(f"The conversation is stuck: {outcome!r}") from outcome

    def pay(self, *invoices):
        self.asked_for += invoices
        says_no = {invoice for invoice in invoices if self.rng.random() < 0.3}
        outcome = self.outcome_of(f"Pay {' and '.join(invoices)}.", invoices[0], invoices)
        for number in range(12):
            if not outcome.interrupts:
                return self.replies.append(outcome)
            about = {one.id: one.reason["arguments"]["invoice"] for one in outcome.interrupts}
            self.refused |= says_no & {*about.values()} - {*self.bank.paid}
            said = answers({i: "no" if it in says_no else "yes" for i, it in about.items()})
            self.between_tries(invoices)
            outcome = self.outcome_of(said, f"answer {number} to {invoices[0]}", invoices)
        raise AssertionError("It keeps asking.")

    def run(self):
        self.pay("INV-1", "INV-2")
        self.pay("INV-3", "INV-4")
        self.bank.asks_first = False
        self.replies.append(last := self.under(None, "Pay INV-9.", "last"))
        paid = self.bank.paid
        made, unknown, not_made = (
            invoices_of(one for reply in self.replies for one in getattr(reply, name))
            for name in ("made", "unknown", "not_made")
        )
        assert "INV-9" in invoices_of(last.made), "Every conversation can go on."
        assert set(Counter(paid).values()) == {1}, "No effect runs twice."
        assert self.refused.isdisjoint(paid), "A refused call never runs."
        assert set(made) <= set(paid) <= {*made, *unknown}, "Each effect is reported."
        assert set(Counter([*made, *unknown]).values()) == {1}, "None is reported twice."
        for invoice in set(self.asked_for) - {*made, *unknown}:
            assert invoice in not_made, f"{invoice} was dropped."
            assert self.has_a_cause(invoice, made, unknown), f"{invoice} was blocked for no cause."

    def has_a_cause(self, invoice, made, unknown):
        pair = {"INV-1", "INV-2"} if invoice < "INV-3" else {"INV-3", "INV-4"}
        is_in_doubt = invoice in self.restarted and pair & {*made, *self.refused}
        return (
            invoice in {*self.refused, *self.bank.noted("failed")}
            or pair & {*unknown}
            or is_in_doubt
        )
