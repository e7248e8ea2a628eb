"""The rules of the refunds task, which check each tool call before it runs.

A rule's message tells the agent what is missing. A rule never supplies a value or takes a step for
the agent.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

from strands_team import After, Check, From, Ledger, Rule, Then

from .records import RefundRequest, amount_of
from .shop import Json, Shop

APPROVAL_LIMIT = Decimal("200.00")
TOOLS = {
    "clerk": ("lookup_order", "lookup_customer", "check_eligibility"),
    "risk": ("assess_risk",),
    "cashier": ("issue_refund", "decline_refund"),
    "writer": ("send_confirmation",),
}
"""Each role's tools, in the order in which they are used."""
NEEDS = {"clerk": (), "risk": ("clerk",), "cashier": ("clerk", "risk"), "writer": ("cashier",)}

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_PAYS = re.compile(
    r"\b(refunded|reimbursed|credited|paid|issued|processed|approved|on its way|will receive)\b"
)
_BUT = re.compile(r"\b(not|no|cannot|unable|already|before|earlier|previously|if|you paid)\b|n.t\b")
_REFUSES = re.compile(r"\b(declined|rejected|refused|(cannot|can.t|unable to|not be) refund)")

Test = Callable[[Json, Ledger], Any]


def needs_approval(arguments: Json) -> bool:
    amount = amount_of(arguments["amount"])
    return not (amount and amount <= APPROVAL_LIMIT)


def found(ledger: Ledger, tool: str) -> Json:
    """Return the latest result of one of the shop's read-only tools, or {} if there is none."""
    with suppress(ValueError, LookupError, AttributeError):
        [finding] = json.loads(ledger.calls(tool)[-1].result).values()
        return dict(finding)
    return {}


class Rules:
    """Builds the rules for one request.

    The rules read what has been paid or sent from the shop's database, because that includes what
    happened before a crash.
    """

    def __init__(self, shop: Shop, request: RefundRequest) -> None:
        self.shop, self.request = shop, request

    def minimum(self) -> list[Rule]:
        """Return the one rule that applies even with --no-rules: an amount must be valid.

        Without it, a person could be asked to approve something that is not an amount of money.
        """
        why = "amount must be a positive sum of money."
        return [Check("issue_refund", lambda given, _: amount_of(given["amount"]), why)]

    def all(self) -> list[Rule]:
        return [*self._order(), *self._provenance(), *self._completion(), *self._sub_agent_inputs()]

    def _order(self) -> list[Rule]:
        """Return rules for the order: the checks, a decision that agrees, then the message."""
        rules: list[Rule] = []
        for tool in TOOLS["cashier"]:
            is_open, is_due = partial(self._is_open, tool), partial(self._is_due, tool)
            rules += [
                Check(tool, lambda *_: self._is_a_refund, "The customer did not ask for a refund."),
                Check(tool, lambda _, ledger: self._is_checked(ledger), _CHECKS_FIRST),
                Check(tool, is_open, "A decision has been carried out already."),
                Check(tool, is_due, "The checks do not allow that decision. Read them again."),
            ]
        return [
            Check("issue_refund", lambda _, led: not _is_rejected(led), "A person rejected it."),
            *rules,
            After("send_confirmation", *TOOLS["clerk"]),
            Check("send_confirmation", self._is_decided, "The decision comes first."),
        ]

    def _provenance(self) -> list[Rule]:
        """Return rules that ids, amounts and addresses come from the form or from earlier results.

        Most use `Check`, because `From` would also accept a value from the customer's own message.
        """

        def same(tool: str, name: str, source: str, value: Callable[[Ledger], object]) -> Rule:
            def test(given: Json, ledger: Ledger) -> bool:
                return value(ledger) is not None and given.get(name) == value(ledger)

            return Check(tool, test, f"{name} must come from {source}.")

        def order(ledger: Ledger) -> object:
            return found(ledger, "lookup_order").get("order_id")

        # Use the sender's id, as the sender may not be the order's owner.
        def customer(ledger: Ledger) -> object:
            return found(ledger, "lookup_customer").get("customer_id")

        with_both = "check_eligibility", "assess_risk", "issue_refund"
        form, tell = self.request, "send_confirmation"
        return [
            same("lookup_order", "order_id", "the form", lambda _: form.order),
            same("lookup_customer", "email", "the form", lambda _: form.sender),
            *(same(t, "order_id", "lookup_order", order) for t in (*with_both, "decline_refund")),
            *(same(t, "customer_id", "lookup_customer", customer) for t in with_both),
            From("issue_refund", "customer_id", source="lookup_customer", like=r"C-\d+"),
            Check("issue_refund", _is_the_amount, "amount must come from check_eligibility."),
            same(tell, "to", "the form", lambda _: form.sender),
            same(tell, "outcome", "what was done", lambda _: self.shop.done().outcome),
            Check(tell, self._has_no_other_figure, _NO_OTHER_FIGURE),
            Check(tell, self._states_the_amount, "The text must state the amount that was paid."),
            Check(tell, self._is_true, "The text must not say the opposite of what was decided."),
        ]

    def _completion(self) -> list[Rule]:
        """Return rules that the agents carry out a decision and confirm it before they stop."""

        def is_to_decide(ledger: Ledger) -> bool:
            return self._is_a_refund and self._is_checked(ledger) and self._is_undecided

        def is_to_tell(ledger: Ledger) -> bool:
            return bool(ledger.calls("check_eligibility")) and self._is_decided({}, ledger)

        return [
            *(Then("user", tool) for tool in TOOLS["clerk"]),
            Then("user", "assess_risk", when=self._awaits_the_risk),
            Then("user", *TOOLS["cashier"], when=is_to_decide),
            Then("user", "send_confirmation", when=is_to_tell),
        ]

    def _sub_agent_inputs(self) -> list[Rule]:
        """Return rules that each agent is passed the values that it needs and cannot look up."""

        def has(*names: str) -> Test:
            def test(given: Json, ledger: Ledger) -> bool:
                facts = found(ledger, "check_eligibility") | {
                    "sender": self.request.sender,
                    "paid": self.shop.done().paid or "",
                }
                values = (facts.get(name, "") for name in names)
                return all(v in str(given) or amount_of(v) in _numbers(given) for v in values)

            return test

        def is_in_shared_context(given: Json, ledger: Ledger) -> bool:
            """Check `context`, as only that reaches every later agent in a Swarm."""
            return not self._awaits_the_risk(ledger) or to_pay({"": given.get("context")}, ledger)

        to_pay, all_three = has("order_id", "customer_id", "amount"), "both ids and the amount"
        return [
            Check("ask_risk", has("order_id", "customer_id"), "Add both ids to its input."),
            Check("ask_cashier", to_pay, f"Add {all_three} to its input."),
            Check("ask_writer", has("sender", "paid"), "Add the sender and any amount paid."),
            Check("handoff_to_agent", is_in_shared_context, f"Put {all_three} in its `context`."),
        ]

    @property
    def _is_a_refund(self) -> bool:
        return self.request.topic == "refund"

    @property
    def _is_undecided(self) -> bool:
        return not self.shop.done().is_decided

    def _is_decided(self, _: Json, ledger: Ledger) -> bool:
        return not (self._is_a_refund and self._is_undecided)

    def _awaits_the_risk(self, ledger: Ledger) -> bool:
        is_eligible = found(ledger, "check_eligibility").get("eligible")
        return bool(self._is_a_refund and is_eligible and not _risk(ledger))

    def _is_checked(self, ledger: Ledger) -> bool:
        return bool(found(ledger, "check_eligibility")) and not self._awaits_the_risk(ledger)

    def _is_open(self, tool: str, _: Json, ledger: Ledger) -> bool:
        """Return whether the opposite decision has not been made. Repeating one is harmless."""
        done = self.shop.done()
        return not (done.declined if tool == "issue_refund" else done.paid)

    def _is_due(self, tool: str, _: Json, ledger: Ledger) -> bool:
        done, check = self.shop.done(), found(ledger, "check_eligibility")
        is_allowed = check["eligible"] and _risk(ledger).get("acceptable") is True
        pays = done.paid or (is_allowed and not _is_rejected(ledger) and not done.declined)
        return tool == ("issue_refund" if pays else "decline_refund")

    def _has_no_other_figure(self, given: Json, ledger: Ledger) -> bool:
        findings = [found(ledger, tool) for tool in ("lookup_order", "check_eligibility")]
        known = [self.request.order, self.request.message, self.shop.done().paid, *findings]
        return _numbers(given["text"]) <= set().union(*map(_numbers, known))

    def _states_the_amount(self, given: Json, ledger: Ledger) -> bool:
        paid = self.shop.done().paid
        return not paid or Decimal(paid) in _numbers(given["text"])

    def _is_true(self, given: Json, ledger: Ledger) -> bool:
        """Return whether the text agrees with the decision. This catches only common wordings."""
        sentences = re.split(r"[.!?;]\s", re.sub(r'"[^"]*"', "", given["text"].lower()))
        if self.shop.done().paid:
            return not any(map(_REFUSES.search, sentences))
        return not any(_PAYS.search(s) and not _BUT.search(s) for s in sentences)


_CHECKS_FIRST = "check_eligibility comes first, and for an eligible order assess_risk too."
_NO_OTHER_FIGURE = "Every number in the text must come from the form or from a tool's result."


def _risk(ledger: Ledger) -> Json:
    """Return the risk verdict, or {} if it is for other ids, as a remote service's could be."""
    risk, check = found(ledger, "assess_risk"), found(ledger, "check_eligibility")
    return risk if all(risk.get(key) == check[key] for key in ("order_id", "customer_id")) else {}


def _is_rejected(ledger: Ledger) -> bool:
    return any(not answer.approved for answer in ledger.approvals)


def _is_the_amount(given: Json, ledger: Ledger) -> bool:
    """Return whether the amount is the full amount due, or a lower one that a person approved."""
    amount, due = (
        amount_of(given["amount"]),
        amount_of(found(ledger, "check_eligibility")["amount"]),
    )
    approved = [amount_of(answer.arguments["amount"]) for answer in ledger.approvals]
    return bool(amount and due and amount in (due, *approved) and amount <= due)


def _numbers(value: object) -> set[Decimal]:
    return set(map(Decimal, _NUMBER.findall(str(value))))
