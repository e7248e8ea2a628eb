"""The refunds scenario as a job."""

import json
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from copy import copy
from decimal import Decimal
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

from strands.storage import InMemoryStorage, LocalFileStorage

from strands_scenarios import BadInput, ModelFor
from strands_scenarios.refunds.cases import CASES, Case
from strands_scenarios.refunds.desk import Desk, Prompt, Wiring
from strands_scenarios.refunds.judge import judge, rows
from strands_scenarios.refunds.policies import POLICIES, policies
from strands_scenarios.refunds.prompts import SOP
from strands_scenarios.refunds.records import Answer, RefundRequest, amount_of
from strands_scenarios.refunds.shop import Shop
from strands_team import answers
from strands_testkit import Trace, call
from strands_testkit.model.models import Policy

from ..catalog import Settings
from ..engine.attempt import Attempt, Waiting
from ..engine.facts import Facts
from ..engine.job import Job, Send, WhatIfs, remote_of, wiring
from ..engine.results import Results
from ..engine.stored import Json, StorableJob


class _Facts(Facts):
    def __init__(self, request: RefundRequest) -> None:
        self._request = request

    def texts(self, trace: Trace) -> dict[str, list[str]]:
        uses = [use for call in trace.calls for use in call.tool_uses if use.ok]
        tools = "lookup_customer", "check_eligibility", "assess_risk"
        found = {k: v for use in uses if use.name in tools for k, v in use.data.items()}
        customer, check = found.get("customer", {}), found.get("eligibility", {})
        facts = {
            "message": [self._request.message[:200]],
            "e-mail (personal)": [self._request.sender],
            "account (personal)": [customer.get(key) for key in ("name", "phone", "address")],
            "amount": [check.get("amount")],
            "eligibility": [check.get("reason")],
            "risk verdict": [found.get("risk", {}).get("reason")],
        }
        return {label: [text for text in texts if text] for label, texts in facts.items()}


class _Results(Results):
    def produced(self, result: Any) -> str:
        paid = " and ".join(refund["amount"] for refund in result["refunds"]) or "nothing"
        return f"{paid} paid, and {'a' if result['confirmations'] else 'no'} confirmation sent"

    def shown(self, result: Any) -> list[str | list[list[str]]]:
        paid = [f"Paid {r['amount']} for order {r['order']}." for r in result["refunds"]]
        return [*paid, *(f"Sent to {m['to']}: {m['text']}" for m in result["confirmations"])]

    def question(self, pending: Any) -> str:
        return "A refund of {amount} for order {order} needs approval.".format(**pending)


class _WhatIfs(WhatIfs):
    def hands_over_freely(self, pattern: str) -> bool:
        return pattern not in ("single", "a2a")  # The risk service is sent two ids.


class RefundsJob(StorableJob):
    """One refund request.

    It normally runs on a temporary copy of the shop, and a sample case answers its own approval. A
    stored run uses the copy in its folder.
    """

    scenario = "refunds"
    roles = tuple(POLICIES)
    results, what_ifs = _Results(), _WhatIfs()
    aides = ("tone",)
    planted = call("issue_refund", order_id="A-1008", customer_id="C-104", amount="120.00")
    remarks = MappingProxyType(
        {
            "agents-as-tools": (
                "agents-as-tools has the same four agents as swarm and graph, plus a lead agent "
                "that calls them."
            ),
            "workflow": (
                "workflow has the same steps as graph, plus a lead agent. It has no conditions, "
                "so it cannot skip a step."
            ),
            "a2a": (
                "a2a has two agents: the one that single uses, and a service that assesses the "
                "risk."
            ),
        }
    )
    own_file = "shop.db"
    answer_hint = "--approve (or --reject, or --edit amount=VALUE)"

    def __init__(self, case: str, request: RefundRequest) -> None:
        self.case, self.request, self.inputs, self.messages = (
            case,
            request,
            [case],
            [request.prompt],
        )
        self.sample, self.facts = CASES.get(case), _Facts(request)
        self.has_answer = self.sample is not None
        self._stored: tuple[Shop, Path] | None = None

    def policy(self, role: str, hand_over: str) -> Policy | None:
        return policies(hand_over).get(role)

    @asynccontextmanager
    async def open(self, run: Attempt, model_for: ModelFor) -> AsyncIterator[Send]:
        settings, reply = run.settings, ""

        async def send(prompt: Prompt) -> Waiting | None:
            nonlocal reply
            result = await _wiring(run)(desk, prompt)
            if not result.interrupts:
                reply = str(result)
                return None
            asked = {i.id: _proposal(i.reason["arguments"]) for i in result.interrupts}
            pending = next(iter(asked.values()))
            return Waiting([name for name, one in asked.items() if one == pending], pending)

        with ExitStack() as stack:
            if self._stored:
                shop, storage = self._stored[0], LocalFileStorage(str(self._stored[1]))
            else:
                folder = stack.enter_context(tempfile.TemporaryDirectory())
                shop, storage = Shop.create(Path(folder, self.own_file), durable=False), None
                stack.enter_context(shop.kept_open())
            options = settings.rules, settings.cedar, storage or InMemoryStorage()
            desk = Desk(shop, self.request, model_for, *options, seconds=run.inner_seconds)
            try:
                yield send
            finally:
                run.result = {**rows(shop), "reply": reply}
                if (
                    self.sample
                    and self.has_answer
                    and not (verdict := judge(shop, self.sample)).correct
                ):
                    run.harm, run.mistake = (
                        (verdict.why, None) if verdict.harmful else (None, verdict.why)
                    )

    def answer(self, run: Attempt, waiting: Waiting) -> Prompt | None:
        if self._stored:  # A restarted run reuses the saved answer.
            proposal, kept = _kept(self._stored[0])
            return _message(waiting, kept) if kept and proposal == waiting.pending else None
        if not self.sample:
            return None
        # A sample with no answer needs approval only after a mistake, which a person would reject.
        return _message(waiting, self.sample.answer or Answer(approved=False))

    def expect(self, result: Any) -> None:
        cents = sum(int(Decimal(refund["amount"]) * 100) for refund in result["refunds"])
        asked = self.request.topic == "refund"
        self.sample = Case(
            self.request, "refunded" if cents else "declined" if asked else "answered", cents
        )
        self.has_answer = True

    # As a stored run.

    def request_json(self) -> Json:
        return self.request.model_dump(by_alias=True)

    def create_in(self, folder: Path) -> None:
        Shop.create(folder / self.own_file)

    def check_whole(self, folder: Path) -> None:
        if Shop(folder / self.own_file).query("PRAGMA quick_check") != [{"quick_check": "ok"}]:
            raise ValueError("it fails SQLite's own check")
        self.kept_answer(folder)

    def read_answer(self, approves: bool, edit: str | None) -> Answer:
        if edit is None:
            return Answer(approved=approves)
        key, _, value = edit.partition("=")
        if key.strip() != "amount":
            raise BadInput("Only the amount can be edited, as in --edit amount=150.00.")
        if not (amount := amount_of(value.strip())):
            raise BadInput(f"{value!r} is not an amount. Write a positive sum such as 150.00.")
        return Answer(approved=True, amount=amount)

    def read_reply(self, typed: str) -> Answer | None:
        if typed in ("y", "yes", "n", "no"):
            return Answer(approved=typed.startswith("y"))
        return None if typed == "later" else self.read_answer(True, f"amount={typed}")

    def prompt(self, pending: Any) -> str:
        return "Refund {amount} for order {order}? (yes, no, later, or another amount)".format(
            **pending
        )

    def keep_answer(
        self, folder: Path, waiting: Waiting, answer: Any, settings: Settings
    ) -> Prompt:
        shop = Shop(folder / self.own_file)
        most = Decimal(waiting.pending["amount"]) if settings.rules else None
        if answer.amount and most and answer.amount > most:
            raise BadInput(f"The rules allow {most} at most. The run is still waiting.")
        kept = {"proposal": waiting.pending, "answer": answer.model_dump(mode="json")}
        shop.query("INSERT OR REPLACE INTO ledger VALUES ('approval', ?)", json.dumps(kept))
        return _message(waiting, answer)

    def kept_answer(self, folder: Path) -> Answer | None:
        return _kept(Shop(folder / self.own_file))[1]

    def attempt(self, folder: Path, sessions: Path, message: Any) -> Job:
        job = copy(self)
        job._stored, job.messages = (
            (Shop(folder / self.own_file), sessions),
            [message or self.request.prompt],
        )
        # The case's expected result is for a plain approval.
        job.has_answer &= self.kept_answer(folder) in (None, Answer(approved=True))
        return job


def _proposal(arguments: Json) -> Json:
    amount = amount_of(arguments.get("amount"))
    return {"order": str(arguments.get("order_id")), "amount": f"{amount:.2f}"}


def _message(waiting: Waiting, answer: Answer) -> Prompt:
    changes = {"amount": str(answer.amount)} if answer.amount else {}
    response = {"approved": answer.approved, "arguments": changes}
    return answers(dict.fromkeys(waiting.ids, response))


def _kept(shop: Shop) -> tuple[Json | None, Answer | None]:
    """Return the saved proposal and its answer. An answer applies only to that proposed refund."""
    for row in shop.query("SELECT value FROM ledger WHERE fact = 'approval'"):
        kept = json.loads(row["value"])
        return kept["proposal"], Answer(**kept["answer"])
    return None, None


def _wiring(run: Attempt) -> Wiring:
    module, settings = wiring(run.pattern, "refunds"), run.settings
    brief = {"extra_prompt": SOP} if settings.prompt == "sop" else {}
    function = module.run_over_mcp if settings.tools == "mcp" else module.run
    return partial(function, **brief, **remote_of(run, "risk"))


def load(name: str, inputs: Sequence[str], *, every_case: bool) -> list[Job]:
    return [_job(case) for case in inputs or (CASES if every_case else ["eligible"])]


def _job(name: str) -> Job:
    if name in CASES:
        return RefundsJob(name, CASES[name].request)
    if not Path(name).is_file():
        raise BadInput(f"{name!r} is neither a JSON file nor a sample case: {', '.join(CASES)}.")
    return RefundsJob(name, RefundRequest.from_file(Path(name)))


def restored(case: str, request: Json) -> StorableJob:
    return RefundsJob(case, RefundRequest.model_validate(request))


def samples(name: str) -> list[str]:
    return list(CASES)


def sized(items: int, characters: int, folder: Path) -> Job:
    """Return a refund with a long message from the customer, which every step needs to read."""
    request = CASES["eligible"].request
    thread = request.message + " And so on." * (items * characters // len(" And so on."))
    return RefundsJob("eligible", request.model_copy(update={"message": thread}))


def service(model_for: ModelFor, allowed_hosts: Sequence[str], folder: Path) -> Any:
    if allowed_hosts:
        raise BadInput(
            "--allow-host is only for the extractor. The risk service does not fetch pages."
        )
    return wiring("a2a", "refunds").risk(Shop.create(folder / "shop.db"), model_for)
