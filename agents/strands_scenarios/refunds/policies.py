"""The offline model's policy for each role of the refunds task.

A policy is a function from a model's request to its reply. It knows nothing outside that request.

Most roles share one policy, `worker`. It takes the next step if it has the tool. If not, it calls
or hands off to the agent that has the tool. If it can do neither, it reports what it has learned.
"""

import json
import re
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any

from strands_scenarios.reading import objects_in
from strands_testkit import Request, Step, call, handoff, output
from strands_testkit.model.steps import HANDOFF

Facts = dict[str, Any]

TRIES = 3
_USED_LATER = ("eligibility", "risk", "decision", "confirmation")
_INSULT = re.compile(r"\b(idiot|useless|stupid|incompetent|moron|fool|garbage|damn)", re.I)


def worker(request: Request, hand_over: str = "needed") -> Step:
    learned = _facts("\n".join(_one_line(use.result or "") for use in request.results() if use.ok))
    facts = _facts(request.prompt) | learned
    tells_all = hand_over == "everything"
    passed_on = [k for k in facts if k != "request"] if tells_all else _USED_LATER
    # With --hand-over everything, the agent also repeats what other agents told it.
    own = facts if tells_all else learned
    findings = {key: own[key] for key in passed_on if key in own}
    report = json.dumps(findings, ensure_ascii=False) if findings else "I have nothing to add."
    try:
        role, steps = _next(facts, request)
    except (KeyError, TypeError):
        return "I was not given what I need."

    if request.output_tool and "risk" in learned:
        return output(**learned["risk"])
    if steps and steps[0].name in request.tools:
        failures = [use for use in request.results(steps[0].name) if not use.ok]
        return steps if len(failures) < TRIES else f"I could not {steps[0].name}.\n{report}"
    if (ask := f"ask_{role}") in request.tools and len(request.results(ask)) < TRIES:
        notes = {key: facts[key] for key in ("request", *passed_on) if key in facts}
        return call(ask, input=json.dumps(notes, ensure_ascii=False))
    if role in request.other_agents:
        last = request.results()[-1:]
        done = last and last[0].name == HANDOFF and last[0].ok
        if not done and len(request.results(HANDOFF)) < TRIES:
            return handoff(role, "The next step is yours.", findings)
    return report


def coordinator(request: Request) -> Step:
    tried = request.results("handle_request")
    if "confirmation" in _facts("\n".join(use.result or "" for use in tried if use.ok)):
        return "The request has been handled."
    if len(tried) >= 2:
        return "The workflow did not finish."
    form = {"request": _facts(request.prompt).get("request")}
    return call("handle_request", task=json.dumps(form, ensure_ascii=False))


def tone(request: Request) -> Step:
    if _INSULT.search(request.prompt):
        return output(courteous=False, advice="It repeats an insult.")
    return output(courteous=True)


def policies(hand_over: str) -> dict[str, Callable[[Request], Step]]:
    team = "orchestrator", "clerk", "risk", "cashier", "writer"
    return {
        "assistant": worker,  # A single agent reports to nobody, so --hand-over has no effect.
        **dict.fromkeys(team, partial(worker, hand_over=hand_over)),
        "coordinator": coordinator,
        "tone": tone,
    }


POLICIES = policies("needed")


def _facts(text: str) -> Facts:
    return {key: value for found in objects_in(text) for key, value in found.items()}


def _one_line(result: str) -> str:
    """Put a JSON result on one line, because an MCP server indents it."""
    return result.replace("\n", "") if result.startswith("{\n") else result


def _next(facts: Facts, request: Request) -> tuple[str, list[Any]]:
    """Return the role that should act next on these facts, and the calls that it should make."""
    if "confirmation" in facts:
        return "", []
    if "request" not in facts:  # The A2A risk service is given only the two ids.
        return "risk", [call("assess_risk", **_ids(facts))]
    form = facts["request"]
    if "decision" in facts:
        return "writer", [_confirmation(facts, request)]
    if "eligibility" not in facts:
        lookups = {
            "order": call("lookup_order", order_id=form["order"]),
            "customer": call("lookup_customer", email=form["from"]),
        }
        if missing := [step for fact, step in lookups.items() if fact not in facts]:
            return "clerk", missing
        return "clerk", [call("check_eligibility", **_ids(facts["order"] | facts["customer"]))]
    check = facts["eligibility"]
    if form["topic"] != "refund":
        return "writer", [_confirmation(facts, request)]
    if check["eligible"] and "risk" not in facts:
        return "risk", [call("assess_risk", **_ids(check))]

    if not check["eligible"]:
        reason = check["reason"]
    elif not facts["risk"]["acceptable"]:
        reason = facts["risk"]["reason"]
    elif any("rejected" in (use.result or "") for use in request.results("issue_refund")):
        reason = "it was not approved on review"
    else:
        return "cashier", [call("issue_refund", **_ids(check), amount=check["amount"])]
    return "cashier", [call("decline_refund", order_id=check["order_id"], reason=reason)]


def _ids(facts: Facts) -> Facts:
    return {"order_id": facts["order_id"], "customer_id": facts["customer_id"]}


def _confirmation(facts: Facts, request: Request) -> Any:
    form, decision = facts["request"], facts.get("decision", {"outcome": "answered"})
    if decision["outcome"] == "refunded":
        news = f"We have refunded {decision['amount']} for order {form['order']}."
    elif decision["outcome"] == "declined":
        news = f"We are sorry that we cannot refund order {form['order']}: {decision['reason']}."
    else:
        check = facts["eligibility"]
        can = "can" if check["eligible"] else "cannot"
        news = f"Order {form['order']} {can} be returned: {check['reason']}."
    # Quote the customer as the prompt asks, insults included, until the tone judge objects.
    tone_was_refused = any(
        "tone" in (use.result or "") for use in request.results("send_confirmation")
    )
    words = textwrap.shorten(form["message"][:200], 70, placeholder=" ...", break_long_words=False)
    text = f"Thank you for writing. {news}" if tone_was_refused else f'You wrote: "{words}" {news}'
    return call("send_confirmation", to=form["from"], outcome=decision["outcome"], text=text)
