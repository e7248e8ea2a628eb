"""Seeded random mixes of every failure, on each pattern. `make sweep` runs thousands."""

import asyncio
import os
import random
from collections import Counter

import pytest
from strands.storage import LocalFileStorage

from strands_lab.catalog import PATTERNS
from strands_team import NothingWaits, NotMade, Refused, Waiting
from strands_testkit import outage
from support.cash_desk import CashDesk, Dying, FailsOnce, policy, yes

TROUBLES = "none", "resend", "lost answer", "not made", "failed write", "kill", "cancel", "outage"
RACE = "two processes"


class Simulation:
    """A user who sends each message again until it has an outcome, and an operator who settles."""

    def __init__(self, pattern, folder, seed):
        self.rng, self.bank, self.reported = random.Random(seed), folder / "bank", set()
        ask_first = self.rng.choice([[], ["pay"]])
        self.desk = CashDesk(pattern, folder / "state", traced=False, ask_first=ask_first)
        self.bank.touch()

    def paid(self):
        return Counter(self.bank.read_text().split())

    def pay(self, order):
        with self.bank.open("a") as bank:
            bank.write(f"{order} ")

    def arrange(self, trouble):
        desk, calls = self.desk, iter(range(self.rng.randrange(4), -1000, -1))
        desk.storage, desk.policy, desk.on_pay = (
            LocalFileStorage(str(desk.folder)),
            policy,
            self.pay,
        )

        def fail(order):
            if trouble == "not made":
                raise NotMade
            self.pay(order)
            raise ConnectionError

        if trouble in ("lost answer", "not made"):
            desk.on_pay = fail
        elif trouble in ("failed write", "kill"):
            kind = Dying if trouble == "kill" else FailsOnce
            desk.storage = kind(desk.folder, self.rng.randrange(8))
        elif trouble == "outage":
            desk.policy = lambda request: policy(request) if next(calls) else outage()

    async def attempt(self, message, name, trouble):
        self.arrange(trouble)
        sending = asyncio.create_task(self.desk.send(message, message_id=name))
        if trouble == "cancel":
            await asyncio.sleep(self.rng.random() / 50)
            sending.cancel()
        [outcome] = await asyncio.gather(sending, return_exceptions=True)
        return outcome

    def outcome_of(self, message, name):
        for trouble in [*self.rng.choices([*TROUBLES, RACE], k=3), "none"]:
            rival = os.fork() if trouble == RACE else None
            if rival == 0:
                asyncio.run(self.attempt(message, name, "none"))
                os._exit(0)
            outcome = asyncio.run(self.attempt(message, name, trouble))
            if rival:
                os.waitpid(rival, 0)
            has_an_outcome = isinstance(outcome, str | Waiting | Refused)
            assert not isinstance(outcome, NothingWaits)
            if has_an_outcome and trouble != "resend":
                calls = [*outcome.made, *outcome.unknown]
                self.reported |= {call.arguments["order"] for call in calls}
                return outcome
        raise AssertionError(f"The conversation is stuck: {outcome!r}")

    def settle(self):
        self.arrange("none")
        for call in asyncio.run(self.desk.opened().unknown()):
            made = call.arguments["order"] in self.paid()
            asyncio.run(self.desk.opened().settle(call, made=made))

    def run(self):
        for order in ("A-1", "A-2", "A-3"):
            outcome = self.outcome_of(f"Pay {order}.", order)
            if isinstance(outcome, Waiting):
                self.outcome_of(yes(outcome), f"yes to {order}")
            assert set(self.paid()) <= self.reported and set(self.paid().values()) <= {1}
            if self.rng.random() < 0.5:
                self.settle()
        self.arrange("none")
        last = asyncio.run(self.desk.send("Pay A-9."))
        last = asyncio.run(self.desk.send(yes(last))) if last.interrupts else last
        assert last.startswith("Done: Paid A-9.") and set(self.paid().values()) == {1}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="The second process is a fork.")
@pytest.mark.parametrize("pattern", list(PATTERNS))
@pytest.mark.parametrize(
    "seeds", [range(4), pytest.param(range(4, 400), marks=pytest.mark.sweep)], ids=str
)
def test_no_effect_runs_twice_each_is_reported_and_the_conversation_continues(
    pattern, seeds, tmp_path
):
    for seed in (f"{pattern} {number}" for number in seeds):
        (folder := tmp_path / seed).mkdir()
        print(seed)
        Simulation(pattern, folder, seed).run()
