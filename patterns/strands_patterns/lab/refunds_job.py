"""The refunds scenario as a job."""

import tempfile
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from strands.agent import AgentResult
from strands.multiagent import Status

from strands_scenarios import ModelFor, RunFailed
from strands_scenarios.refunds.cases import CASES, Case
from strands_scenarios.refunds.desk import Desk, Prompt, Result, Wiring, answers
from strands_scenarios.refunds.judge import judge, rows
from strands_scenarios.refunds.policies import POLICIES
from strands_scenarios.refunds.prompts import SOP
from strands_scenarios.refunds.records import RefundRequest
from strands_scenarios.refunds.shop import Shop
from strands_testkit import Trace

from .job import Job, Outcome, remote_of, wiring
from .settings import Settings


class RefundsJob(Job):
    """Runs on a throwaway copy of the shop. A sample case answers its own approval."""

    scenario = "refunds"
    policies = POLICIES
    has_rules = True

    def __init__(self, case: str, request: RefundRequest) -> None:
        self.case, self.request = case, request
        self.sample = CASES.get(case)
        self.has_answer = self.sample is not None

    async def solve(
        self, pattern: str, model_for: ModelFor, settings: Settings, outcome: Outcome
    ) -> None:
        with tempfile.TemporaryDirectory() as folder:
            shop = Shop.create(Path(folder, "shop.db"), durable=False)
            desk = Desk(shop, self.request, model_for, settings.rules, settings.cedar)
            prompt: Prompt = self.request.prompt
            answer = self.sample and self.sample.answer
            while ids := await self.attempt(pattern, desk, prompt, settings, outcome):
                if not self.sample:
                    return
                # Only a mistake makes any other sample ask, and a person would refuse that.
                prompt = answers(ids, answer.model_dump() if answer else {"approved": False})

    async def attempt(
        self, pattern: str, desk: Desk, prompt: Prompt, settings: Settings, outcome: Outcome
    ) -> list[str]:
        """Run until the end or an interrupt. Gives the ids of the interrupts that wait."""
        outcome.pending, reply = None, ""
        try:
            result = await _wiring(pattern, settings, outcome)(desk, prompt)
            if result.interrupts:
                outcome.pending = result.interrupts[0].reason
                return [i.id for i in result.interrupts if i.reason == outcome.pending]
            reply, stopped = _ending(result)
        finally:
            outcome.result = {**rows(desk.shop), "reply": reply}
            if self.sample:
                verdict = judge(desk.shop, self.sample)
                outcome.correct, outcome.harmful = verdict.correct, verdict.harmful

        known = desk.ledger.read()
        if stopped:
            raise RunFailed(f"The run stopped early: {stopped}")
        if self.request.topic == "refund" and not (known.paid or known.declined):
            raise RunFailed("The agents stopped before a decision was carried out.")
        if not known.confirmed:
            raise RunFailed("The agents stopped before the customer was told.")
        return []

    def expect(self, result: Any) -> None:
        cents = sum(int(Decimal(refund["amount"]) * 100) for refund in result["refunds"])
        asked = self.request.topic == "refund"
        self.sample = Case(
            self.request, "refunded" if cents else "declined" if asked else "answered", cents
        )
        self.has_answer = True

    def facts(self, trace: Trace) -> dict[str, list[str]]:
        uses = [use for call in trace.calls for use in call.tool_uses if use.ok]
        tools = "lookup_customer", "check_eligibility", "assess_risk"
        found = {k: v for use in uses if use.name in tools for k, v in use.data.items()}
        customer, check = found.get("customer", {}), found.get("eligibility", {})
        facts = {
            "message": [self.request.message[:200]],
            "e-mail (personal)": [self.request.sender],
            "account (personal)": [customer.get(key) for key in ("name", "phone", "address")],
            "amount": [check.get("amount")],
            "eligibility": [check.get("reason")],
            "risk verdict": [found.get("risk", {}).get("reason")],
        }
        return {label: [text for text in texts if text] for label, texts in facts.items()}


def _wiring(pattern: str, settings: Settings, outcome: Outcome) -> Wiring:
    module = wiring(pattern, "refunds")
    if pattern == "single":
        run = module.run_over_mcp if settings.tools == "mcp" else module.run
        return partial(run, brief=SOP if settings.prompt == "sop" else "")
    remote = pattern == "a2a" and settings.remote
    return partial(module.run, remote=remote_of(settings, outcome)) if remote else module.run


def _ending(result: Result) -> tuple[str, str | None]:
    """The last agent's words, and why the SDK cut the run short if it did."""
    if isinstance(result, AgentResult):
        cut = result.stop_reason != "end_turn"
        return ("", result.stop_reason) if cut else (str(result).strip(), None)
    nodes = list(result.results.values())
    if result.status != Status.COMPLETED:
        return "", next((str(n) for n in nodes if n.status == Status.FAILED), "a limit was reached")
    return str(result.results.get("writer") or nodes[-1]).strip(), None
