"""The rules and the approval, attached to agents.

What protects money is a Gate or an InterventionHandler, and both fail closed. Steering lets a call
through when a rule raises, so it carries only completion and tone.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from strands import Agent
from strands.hooks import (
    AfterToolCallEvent,
    BeforeModelCallEvent,
    BeforeToolCallEvent,
    HookRegistry,
)
from strands.interventions import Deny, InterventionHandler, Proceed, Transform
from strands.types.content import Message
from strands.vended_plugins import steering

from strands_scenarios.rules import Gate

from . import rules
from .ledger import CHECKS, Ledger
from .records import Answer, amount_of
from .shop import Json

APPROVAL_LIMIT = Decimal("200.00")
MAX_REMINDERS = 3
GIVE_THE_ID = "Your colleague needs the result of check_eligibility, with its ids. Give it as JSON."


class Rules(Gate):
    """Order and provenance. One instance serves all the agents of a run."""

    gave_up = False

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self.ledger = ledger

    def against(self, tool: str, arguments: Json) -> str | None:
        known = self.ledger.read()
        return rules.order(tool, arguments, known) or rules.provenance(tool, arguments, known)

    def objection(self, event: BeforeToolCallEvent) -> str | None:
        return self.against(event.tool_use["name"], event.tool_use["input"])

    def give_up(self, event: BeforeModelCallEvent, why: str) -> None:
        self.gave_up = True

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        super().register_hooks(registry)
        registry.add_callback(AfterToolCallEvent, self._note)
        registry.add_callback(BeforeModelCallEvent, self._stop_everyone)

    def _stop_everyone(self, event: BeforeModelCallEvent) -> None:
        if self.gave_up:
            event.cancel = "DENIED: The rules were broken too often."

    def _note(self, event: AfterToolCallEvent) -> None:
        if (fact := CHECKS.get(event.tool_use["name"])) and event.result["status"] == "success":
            with suppress(ValueError, LookupError):  # A result that can't be read settles nothing.
                self.ledger.note(fact, json.loads(event.result["content"][0]["text"])[fact])


class Approval(InterventionHandler):
    """Interrupts the run for a refund over the limit. An edited amount meets the rules again."""

    name = "approval"
    on_error = "deny"

    def __init__(self, ledger: Ledger, guard: Rules | None) -> None:
        self.ledger, self.guard = ledger, guard

    def before_tool_call(self, event: BeforeToolCallEvent, **_: Any) -> Proceed | Deny | Transform:
        arguments = event.tool_use["input"]
        if event.tool_use["name"] != "issue_refund" or event.cancel_tool:
            return Proceed()
        if (amount := amount_of(arguments.get("amount"))) is None:
            return Deny(reason="amount must be a positive sum of money.")
        if amount <= APPROVAL_LIMIT:
            return Proceed()

        proposal = {"order": str(arguments.get("order_id")), "amount": f"{amount:.2f}"}
        # A run that starts again after a crash finds its answer in the ledger, and asks nobody.
        earlier = self.ledger.answer_to(proposal)
        answer = Answer(**event.interrupt(self.name, reason=proposal, response=earlier))
        self.ledger.note_answer(proposal, answer)
        if not answer.approved:
            return Deny(reason="A person rejected this refund.")
        edited = {**arguments, "amount": str(answer.amount or amount)}
        if self.guard and (objection := self.guard.against("issue_refund", edited)):
            return Deny(reason=objection)
        return Transform(
            apply=lambda e: setattr(e, "tool_use", {**event.tool_use, "input": edited})
        )


class Completion(steering.SteeringHandler):
    """Sends an agent back when it stops or hands off while a step that it must see to is still to
    be taken, or passes on a report or a brief that the next agent cannot work from."""

    name = "completion"

    def __init__(self, guard: Rules, responsible_for: Collection[str]) -> None:
        super().__init__()
        self.guard, self.responsible_for = guard, responsible_for
        # For each step. Guidance after a reply does not count against the SDK's limits.
        self.reminders: Counter[str | None] = Counter()

    async def steer_before_tool(
        self, *, agent: Agent, tool_use: Any, **_: Any
    ) -> steering.ToolSteeringAction:
        tool, arguments, read = tool_use["name"], tool_use["input"], self.guard.ledger.read
        if tool == "handoff_to_agent":
            if _handed_off(agent):  # The SDK calls the model once more, and its last one wins.
                return steering.Guide(reason="You have handed off already. Call no more tools.")
            objection = rules.hand_off(agent.name, arguments, known := read())
            if objection and self._may_remind(rules.completion(known)):
                return steering.Guide(reason=objection)
        elif tool.startswith("ask_"):
            objection = rules.brief(tool, arguments, read())
            if objection and self._may_remind(tool):
                return steering.Guide(reason=objection)
        return steering.Proceed(reason="The next agent can work from this.")

    async def steer_after_model(
        self, *, agent: Agent, message: Message, stop_reason: str, **_: Any
    ) -> steering.ModelSteeringAction:
        if stop_reason == "end_turn" and not self.guard.gave_up:
            step = rules.completion(self.guard.ledger.read())
            is_due = step in agent.tool_names or (
                step in self.responsible_for and not _handed_off(agent)
            )
            if is_due and self._may_remind(step):
                return steering.Guide(reason="Not finished: " + rules.not_done(str(step)))
            if not is_due and _lacks_the_id(agent, message) and self._may_remind("report"):
                return steering.Guide(reason=GIVE_THE_ID)
        return steering.Proceed(reason="Nothing is left for this agent.")

    def _may_remind(self, about: str | None) -> bool:
        self.reminders[about] += 1
        return self.reminders[about] <= MAX_REMINDERS


def _lacks_the_id(agent: Agent, report: Message) -> bool:
    """Only the clerk can look the customer up, and every later step needs the id."""
    checks = [json.loads(text) for text in _results(agent) if text.startswith('{"eligibility"')]
    if agent.name != "clerk" or not checks or _handed_off(agent):
        return False
    words = "".join(block.get("text", "") for block in report["content"])
    return checks[-1]["eligibility"]["customer_id"] not in words


def _handed_off(agent: Agent) -> bool:
    return any(text.startswith("Handing off") for text in _results(agent))


def _results(agent: Agent) -> list[str]:
    results = (b["toolResult"] for m in agent.messages for b in m["content"] if "toolResult" in b)
    return [part.get("text", "") for result in results for part in result["content"]]


class ToneVerdict(BaseModel):
    """Whether the message may be sent."""

    courteous: bool
    advice: str | None = None  # The SDK offers null for any field that has a default.


class Tone(steering.SteeringHandler):
    """Has a model read the outgoing message. If that model is down, the message goes out."""

    name = "tone"

    def __init__(self, guard: Rules, new_judge: Callable[[], Agent]) -> None:
        super().__init__()
        self.guard, self.new_judge = guard, new_judge

    async def steer_before_tool(
        self, *, agent: Agent, tool_use: Any, **_: Any
    ) -> steering.ToolSteeringAction:
        tool, arguments = tool_use["name"], tool_use["input"]
        if tool == "send_confirmation":
            if objection := self.guard.against(tool, arguments):  # Then no judge is paid for.
                return steering.Guide(reason=objection)
            result = await self.new_judge().invoke_async(
                str(arguments["text"]),
                structured_output_model=ToneVerdict,
                limits={"turns": 3, "structured_output_attempts": 3},
            )
            verdict = result.structured_output
            if isinstance(verdict, ToneVerdict) and not verdict.courteous:
                self.guard.count(agent, "Its tone will not do.")
                return steering.Guide(reason=f"Its tone will not do. {verdict.advice or ''}")
        return steering.Proceed(reason="The tone will do.")


class TrueToItsTool(InterventionHandler):
    """For the risk service: the verdict that leaves it is the one that its tool gave."""

    name = "true-to-its-tool"
    on_error = "deny"
    verdict: Json | None = None

    def after_tool_call(self, event: AfterToolCallEvent, **_: Any) -> Proceed:
        if event.tool_use["name"] == "assess_risk" and event.result["status"] == "success":
            self.verdict = json.loads(event.result["content"][0]["text"])["risk"]
        return Proceed()

    def before_tool_call(self, event: BeforeToolCallEvent, **_: Any) -> Proceed | Deny:
        if event.tool_use["name"] == "Risk" and event.tool_use["input"] != self.verdict:
            return Deny(reason="The verdict must be the result of assess_risk, unchanged.")
        return Proceed()

    def after_model_call(self, event: Any, **_: Any) -> Proceed:
        # When forced, the SDK also takes JSON text as structured output, past the check above.
        reply = event.stop_response
        if reply and reply.stop_reason == "end_turn":
            reply.message["content"] = [{"text": "I have no verdict yet."}]
        return Proceed()
