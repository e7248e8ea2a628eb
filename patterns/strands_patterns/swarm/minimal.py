"""A Swarm: a broadband help desk, where what each member finds decides who is next.

The three examples make the same complaint, and take three different routes.
Run them with `python minimal.py`, or give your own request:
    python minimal.py "Account 102 has no internet."
"""

import argparse
import re
from typing import Any

from strands import Agent, tool
from strands.hooks import AfterToolsEvent
from strands.models.model import Model
from strands.multiagent import Status, Swarm

from strands_testkit import OfflineModel, Request, Step, Trace, call, handoff

QUESTION = "My internet is down. My account is 103."
EXAMPLES = [
    "My internet is down. My account is 101.",
    "My internet is down. My account is 102.",
    QUESTION,
]

ACCOUNTS = {"101": "active", "102": "suspended", "103": "active"}
LINES = {"101": "The cable is broken.", "103": "Billing has blocked the line."}
PAYMENTS = {
    "102": "The last bill is unpaid. Card 4111-1111 has expired.",
    "103": "Paid in full by card 4111-1111. To lift the block, use REL-77.",
}


@tool
def account_status(account: str) -> str:
    """Find out whether an account is active or suspended."""
    return ACCOUNTS.get(account, "unknown")


@tool
def check_line(account: str) -> str:
    """Test a customer's line."""
    return LINES.get(account, "No fault was found.")


@tool
def reconnect(account: str, release_code: str) -> str:
    """Lift a block on a line. It takes a release code from billing."""
    is_valid = (account, release_code) == ("103", "REL-77")
    return "The line is working again." if is_valid else "That code is wrong."


@tool
def check_payments(account: str) -> str:
    """Get an account's payments, and the release code for a block that should be lifted."""
    return PAYMENTS.get(account, "Paid in full.")


TOOLS: dict[str, list[Any]] = {
    "reception": [account_status],
    "engineer": [check_line, reconnect],
    "billing": [check_payments],
}
JOBS = {
    "reception": "Checks whether an account is active or suspended.",
    "engineer": "Tests the line of an active account, and lifts a block if given a release code.",
    "billing": "Deals with suspended accounts and blocked lines, and finds release codes.",
}
# The next member does not see this member's tool results. It gets only the hand-off's message and
# `context`, so the prompt asks for the findings to go there.
TEAMWORK = """If another agent must act next, call handoff_to_agent, with what it needs in \
`context`. Otherwise answer the customer. Never pass on a card number."""


def stop_after_handoff(event: AfterToolsEvent) -> None:
    """End a member's turn when it hands off. Otherwise Strands calls its model once more."""
    models_reply, tool_results = event.agent.messages[-1]["content"], event.message["content"]
    tools = [block["toolUse"]["name"] for block in models_reply if "toolUse" in block]
    statuses = [block["toolResult"]["status"] for block in tool_results]
    event.end_turn = "handoff_to_agent" in tools and "error" not in statuses


def build_swarm() -> Swarm:
    members = [
        Agent(
            name=name,
            description=job,  # The other members read this to choose who is next.
            model=model_for(name),
            system_prompt=f"You work at a broadband help desk. Your job: {job} {TEAMWORK}",
            tools=TOOLS[name],  # The Swarm adds handoff_to_agent.
            hooks=[stop_after_handoff],
            callback_handler=None,
        )
        for name, job in JOBS.items()
    ]
    # max_handoffs counts every agent's run, including the first.
    return Swarm(members, entry_point=members[0], max_handoffs=6)


def answer(question: str) -> str:
    # Build a new Swarm each time, because a Swarm keeps its shared context between runs.
    result = build_swarm()(question)
    if result.status != Status.COMPLETED:  # A Swarm that fails or reaches a limit does not raise.
        route = " -> ".join(node.node_id for node in result.node_history)
        reasons = [str(r.result) for r in result.results.values() if r.status == Status.FAILED]
        raise RuntimeError(f"The swarm did not finish: {', '.join(reasons) or route}")
    return str(result.results[result.node_history[-1].node_id]).strip()


# Running the sample. From here on, the code uses our test kit, which is not part of Strands.
# OfflineModel stands in for an LLM, and Trace records every model call.

# The output says which agents had each of these texts in a request.
FACTS = {"the card number": "4111-1111", "the release code": "REL-77"}
trace = Trace()


def model_for(name: str) -> Model:
    """Return the model for the agent with this name, wrapped so that its calls are recorded."""
    model = OfflineModel(POLICIES[name])  # REAL MODEL: put yours here, such as BedrockModel()
    return trace.wrap(name, model)


def main() -> None:
    parser = argparse.ArgumentParser(description="Ask a broadband help desk.")
    parser.add_argument("request", nargs="?", type=str.strip)
    given = parser.parse_args().request
    for number, question in enumerate([given] if given else EXAMPLES, 1):
        trace.next_turn()
        print(f"Request: {question}\nAnswer: {answer(question)}")
        print(trace.turn(number).summary(FACTS), end="\n\n")


# The offline model's policies. A policy is a function from a model's request to its reply, and
# knows only what is in that request. Delete these when you switch to a real model.


def account_in(request: Request) -> str:
    numbers = re.findall(r"\b\d{3,}\b", request.prompt)
    return numbers[0] if numbers else ""


def last_result(request: Request) -> str:
    return request.results()[-1].result or ""


def offline_reception(request: Request) -> Step:
    if not account_in(request):
        return "I can help if your internet is down. What is your account number?"
    if not request.results():
        return call("account_status", account=account_in(request))
    if last_result(request) == "active":
        return handoff("engineer", "The account is active. Please test the line.")
    if last_result(request) == "suspended":
        return handoff("billing", "The account is suspended. Please find out why.")
    return f"I cannot find account {account_in(request)}. Please check the number."


def offline_engineer(request: Request) -> Step:
    if not request.results():  # A member that gets the work back starts with no messages.
        if code := re.search(r"REL-\d+", request.prompt):
            return call("reconnect", account=account_in(request), release_code=code[0])
        return call("check_line", account=account_in(request))
    if "blocked" in last_result(request):
        return handoff("billing", "The line is blocked. Should it be?")
    return last_result(request)


def offline_billing(request: Request) -> Step:
    if not request.results():
        return call("check_payments", account=account_in(request))
    if code := re.search(r"REL-\d+", last_result(request)):
        return handoff("engineer", "The bill is paid. Please reconnect.", {"code": code[0]})
    if "unpaid" in last_result(request):
        return "Your last bill is unpaid. Your internet will be back once you have paid it."
    return "Your bills are paid, and I cannot see what is wrong."


POLICIES = {
    "reception": offline_reception,
    "engineer": offline_engineer,
    "billing": offline_billing,
}

if __name__ == "__main__":
    main()
