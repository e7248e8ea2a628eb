"""A Workflow: a buyer's assistant vets a supplier with fixed steps, which it calls as one tool.

    registry --> credit -----> report
        '------> sanctions -----^

Run it with `python minimal.py`, or give your own request:
    python minimal.py "Can we buy from Globex?"
"""

import argparse
import re
from collections.abc import Callable
from typing import Any

from strands import Agent, tool
from strands.models.model import Model
from strands.multiagent import GraphBuilder
from strands.multiagent.graph import Graph, GraphState

from strands_testkit import OfflineModel, Request, Step, Trace, call

QUESTION = "Can we buy from Acme?"

COMPANIES = {
    "Acme": "Company 0451 is owned by Ida Marsh.",
    "Globex": "Company 0982 is owned by Rex Vane.",
}
RATINGS = {"0451": "good", "0982": "good"}
SANCTIONS = {"Ida Marsh": "clear", "Rex Vane": "listed"}


@tool
def find_company(name: str) -> str:
    """Get a company's number and its owner from the public register."""
    return COMPANIES.get(name.title(), "It is not in the register.")


@tool
def credit_rating(company_number: str) -> str:
    """Get a company's credit rating."""
    return RATINGS.get(company_number, "unknown")


@tool
def sanctions_status(person: str) -> str:
    """Look for a person on the sanctions list."""
    return SANCTIONS.get(person, "unknown")  # A misspelt name must never count as clear.


# Each step, and the steps whose output it needs. They form a DAG (directed acyclic graph).
NEEDS = {
    "registry": [],
    "credit": ["registry"],
    "sanctions": ["registry"],
    "report": ["credit", "sanctions"],
}
PROMPTS = {
    "registry": "Find the supplier's company number and its owner.",
    "credit": "Report the company's credit rating, or that it is unknown.",
    "sanctions": "Report whether the owner is listed, clear or unknown. Do not name the owner.",
    "report": "Approve the supplier only if its credit is good and its owner is clear. Say why.",
}
TOOLS: dict[str, list[Any]] = {
    "registry": [find_company],
    "credit": [credit_rating],
    "sanctions": [sanctions_status],
    "report": [],
}


def build_step(name: str) -> Agent:
    return Agent(
        name=name,
        model=model_for(name),
        system_prompt=PROMPTS[name],
        tools=TOOLS[name],
        callback_handler=None,
    )


def all_done(steps: list[str]) -> Callable[[GraphState], bool]:
    """Return an edge condition that is true once all these steps have finished."""
    return lambda state: all(step in state.results for step in steps)


def build_dag() -> Graph:
    builder = GraphBuilder()
    for name in NEEDS:
        builder.add_node(build_step(name), name)
    for name, needs in NEEDS.items():
        for need in needs:
            # A node runs when any parent finishes. The condition makes it wait for them all.
            builder.add_edge(need, name, condition=all_done(needs))
    return builder.set_max_node_executions(len(NEEDS)).build()


@tool
async def vet_supplier(name: str) -> str:
    """Run all the checks on a supplier, and return the report."""
    # Build a new Graph for each call, because its nodes remember their last run.
    result = await build_dag().invoke_async(f"Vet the supplier {name}.")
    return str(result.results["report"])


def answer(question: str) -> str:
    assistant = Agent(
        name="assistant",
        model=model_for("assistant"),
        # A step's exception only becomes a tool result, so tell the assistant to report it.
        system_prompt="You help a buyer. Vet a supplier before you recommend it. "
        "If the vetting fails, say so.",
        tools=[vet_supplier],
        callback_handler=None,
    )
    return str(assistant(question)).strip()


# Running the sample. From here on, the code uses our test kit, which is not part of Strands.
# OfflineModel stands in for an LLM, and Trace records every model call.

# The output says which agents had each of these texts in a request.
FACTS = {"the name of Acme's owner": "Ida Marsh", "the name of Globex's owner": "Rex Vane"}
trace = Trace()


def model_for(name: str) -> Model:
    """Return the model for the agent with this name, wrapped so that its calls are recorded."""
    model = OfflineModel(POLICIES[name])  # REAL MODEL: put yours here, such as BedrockModel()
    return trace.wrap(name, model)


def main() -> None:
    parser = argparse.ArgumentParser(description="Ask a buyer's assistant about a supplier.")
    parser.add_argument("request", nargs="?", default=QUESTION)
    question = parser.parse_args().request.strip() or QUESTION
    with trace.tracking():  # This lets the trace tell which calls ran in parallel.
        print(f"Request: {question}\nAnswer: {answer(question)}")
    print(trace.summary(FACTS))


# The offline model's policies. A policy is a function from a model's request to its reply, and
# knows only what is in that request. Delete these when you switch to a real model.


def find(pattern: str, request: Request) -> str:
    match = re.search(pattern, request.prompt, re.IGNORECASE)
    return match[1] if match else ""


def offline_assistant(request: Request) -> Step:
    if results := request.results():
        return str(results[0].result) if results[0].ok else "The vetting failed, so I cannot say."
    if supplier := find(r"\b(?:buy from|vet) (\w+)", request):
        return call("vet_supplier", name=supplier)
    return 'I can vet a supplier. Ask, for example, "Can we buy from Acme?"'


def offline_registry(request: Request) -> Step:
    if results := request.results():
        return str(results[0].result)
    return call("find_company", name=find(r"the supplier (\w+)", request))


def offline_credit(request: Request) -> Step:
    if results := request.results():
        return f"Credit: {results[0].result}."
    number = find(r"Company (\d+)", request)
    return call("credit_rating", company_number=number) if number else "Credit: unknown."


def offline_sanctions(request: Request) -> Step:
    if results := request.results():
        return f"Sanctions: {results[0].result}."
    owner = find(r"owned by ([\w ]+)", request)
    return call("sanctions_status", person=owner) if owner else "Sanctions: unknown."


def offline_report(request: Request) -> Step:
    credit = find(r"Credit: (\w+)", request) or "unknown"
    owner = find(r"Sanctions: (\w+)", request) or "unknown"
    verdict = "Approved" if (credit, owner) == ("good", "clear") else "Not approved"
    return f"{verdict}. Its credit is {credit}, and its owner's sanctions status is {owner}."


POLICIES = {
    "assistant": offline_assistant,
    "registry": offline_registry,
    "credit": offline_credit,
    "sanctions": offline_sanctions,
    "report": offline_report,
}

if __name__ == "__main__":
    main()
