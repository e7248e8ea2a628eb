"""A Graph: an insurance claim, with a branch, a join and a loop that code controls.

       .-----small--> assessor ----------v
    intake ---(once one has decided)---> writer <--> reviewer
       '-----large--> investigator ------^

Run three examples with `python minimal.py`, or give your own request:
    python minimal.py "Please decide claim C2."
"""

import argparse
import json
import re
from typing import Any

from pydantic import BaseModel, Field
from strands import Agent, tool
from strands.models.model import Model
from strands.multiagent import GraphBuilder, Status
from strands.multiagent.graph import Graph, GraphState

from strands_testkit import OfflineModel, Request, Step, Trace, call, output

QUESTION = "Please decide claim C2."
EXAMPLES = ["Please decide claim C1.", QUESTION, "Please decide claim C3."]

LARGE = 1000  # In whole pounds. A claim for more than this is investigated.
MAX_DRAFTS = 3

CLAIMS = {
    "C1": {"holder": "Ms Okafor", "pounds": 300, "bank_account": "GB29-0001"},
    "C2": {"holder": "Mr Lindqvist", "pounds": 8000, "bank_account": "GB29-0002"},
    "C3": {"holder": "Dr Rao", "pounds": 5000, "bank_account": "GB29-0003"},
}
FINDINGS = {"C2": "Refuse, because the car was not insured on that day.", "C3": "Refuse."}


class Claim(BaseModel):
    """What the next steps need to know. All is null if there is no such claim."""

    number: str | None
    holder: str | None
    pounds: int | None


class Review(BaseModel):
    """Whether a letter may be sent."""

    approved: bool
    fix: str = Field(description="What the writer must add or change, if it is not approved.")


@tool
def find_claim(claim: str) -> dict[str, Any]:
    """Get a claim's record by its number, such as C1."""
    return CLAIMS.get(claim, {"error": "There is no such claim."})


@tool
def investigate(claim: str) -> str:
    """Get the fraud team's finding on a claim."""
    return FINDINGS.get(claim, "Pay in full.")


def build_agents() -> list[Agent]:
    def agent(name: str, prompt: str, **options: Any) -> Agent:
        model = model_for(name)
        return Agent(model, name=name, system_prompt=prompt, callback_handler=None, **options)

    checklist = (
        "Approve the letter, unless it is a refusal that lacks a reason or this sentence: "
        "You may appeal within 30 days."
    )
    return [
        agent("intake", "Look up the claim.", tools=[find_claim], structured_output_model=Claim),
        agent("assessor", "Say what to pay: the amount claimed, less an excess of 50 pounds."),
        agent("investigator", "Report the fraud team's finding.", tools=[investigate]),
        agent("writer", "Put the decision in a short letter. Follow reviews, but invent nothing."),
        agent("reviewer", checklist, structured_output_model=Review),
    ]


def typed_output(state: GraphState, node: str) -> Any:
    """Return the pydantic object that a node gave as its structured output."""
    return state.results[node].get_agent_results()[0].structured_output


def claim_on_file(state: GraphState) -> dict[str, Any] | None:
    """Look up the claim's record. The branch uses this, as a model can copy an amount wrongly."""
    return CLAIMS.get(typed_output(state, "intake").number)


# The conditions for the edges. Strands may call a condition several times for one step, so a
# condition must not change anything.


def is_small(state: GraphState) -> bool:
    claim = claim_on_file(state)
    return claim is not None and claim["pounds"] <= LARGE


def is_large(state: GraphState) -> bool:
    claim = claim_on_file(state)
    return claim is not None and claim["pounds"] > LARGE


def is_decided(state: GraphState) -> bool:
    return "assessor" in state.results or "investigator" in state.results


def needs_redraft(state: GraphState) -> bool:
    drafts = [node for node in state.execution_order if node.node_id == "writer"]
    is_rejected = "reviewer" in state.results and not typed_output(state, "reviewer").approved
    return is_rejected and len(drafts) < MAX_DRAFTS


def build_graph() -> Graph:
    builder = GraphBuilder()
    for agent in build_agents():
        builder.add_node(agent, agent.name)
    builder.add_edge("intake", "assessor", condition=is_small)  # The branch.
    builder.add_edge("intake", "investigator", condition=is_large)
    builder.add_edge("assessor", "writer")
    builder.add_edge("investigator", "writer")
    # The join. Without its condition, this edge would start the writer before the decision.
    # By the time the writer starts the condition is true, so the writer gets intake's output too.
    builder.add_edge("intake", "writer", condition=is_decided)
    builder.add_edge("writer", "reviewer")
    builder.add_edge("reviewer", "writer", condition=needs_redraft)  # The loop.
    # Two nodes run to decide the claim, and two more for each draft.
    builder.set_max_node_executions(2 + 2 * MAX_DRAFTS)
    return builder.build()


def answer(question: str) -> str:
    graph = build_graph()  # Build a new Graph each time, as its nodes remember their last run.
    # Without a limit, Strands retries invalid structured output for ever.
    result = graph(question, limits={"turns": 20})
    if result.status != Status.COMPLETED:  # A Graph that reaches a limit does not raise.
        raise RuntimeError("The graph reached a limit before it had finished.")
    # A Graph also ends COMPLETED when it has no edge left to take, so check how far it got.
    if "reviewer" not in result.results:
        return "I cannot find that claim. Please give its number, such as C1."
    if not (review := typed_output(graph.state, "reviewer")).approved:
        return f"No letter passed review in {MAX_DRAFTS} drafts. The reviewer says: {review.fix}"
    return str(result.results["writer"]).strip()


# Running the sample. From here on, the code uses our test kit, which is not part of Strands.
# OfflineModel stands in for an LLM, and Trace records every model call.

# The output says which agents had each of these texts in a request.
FACTS = {"the bank account": "GB29"}
trace = Trace()


def model_for(name: str) -> Model:
    """Return the model for the agent with this name, wrapped so that its calls are recorded."""
    model = OfflineModel(POLICIES[name])  # REAL MODEL: put yours here, such as BedrockModel()
    return trace.wrap(name, model)


def main() -> None:
    parser = argparse.ArgumentParser(description="Have an insurance claim decided.")
    parser.add_argument("request", nargs="?", type=str.strip)
    given = parser.parse_args().request
    for number, question in enumerate([given] if given else EXAMPLES, 1):
        trace.next_turn()
        print(f"Request: {question}\nAnswer: {answer(question)}")
        print(trace.turn(number).summary(FACTS), end="\n\n")


# The offline model's policies. A policy is a function from a model's request to its reply, and
# knows only what is in that request. Delete these when you switch to a real model.


def claim_in(request: Request) -> str:
    numbers = re.findall(r"\bC\d+\b", request.prompt.upper())
    return numbers[0] if numbers else ""


def offline_intake(request: Request) -> Step:
    if claim_in(request) and not request.results():
        return call("find_claim", claim=claim_in(request))
    if not request.results() or "error" in (record := request.results()[0].data):
        return output(number=None, holder=None, pounds=None)
    return output(number=claim_in(request), holder=record["holder"], pounds=record["pounds"])


def offline_assessor(request: Request) -> Step:
    claimed = json.loads(request.inputs["intake"])["pounds"]
    return f"Pay {max(claimed - 50, 0)} pounds."


def offline_investigator(request: Request) -> Step:
    if not request.results():
        return call("investigate", claim=claim_in(request))
    return request.results()[0].result or ""


def offline_writer(request: Request) -> Step:
    holder = json.loads(request.inputs.get("intake", "{}")).get("holder", "customer")
    decision = request.inputs.get("assessor") or request.inputs.get("investigator") or "None yet."
    additions = dict.fromkeys(re.findall(r'Add: ([^"]+)', request.prompt))
    return " ".join([f"Dear {holder}, our decision is: {decision}", *additions])


def offline_reviewer(request: Request) -> Step:
    letter, sentence = request.inputs["writer"], request.system_prompt.partition(": ")[2]
    if "Refuse" in letter and sentence not in letter:
        return output(approved=False, fix=f"Add: {sentence}")
    if "Refuse" in letter and "because" not in letter:
        return output(approved=False, fix="Give the reason.")
    return output(approved=True, fix="")


POLICIES = {
    "intake": offline_intake,
    "assessor": offline_assessor,
    "investigator": offline_investigator,
    "writer": offline_writer,
    "reviewer": offline_reviewer,
}

if __name__ == "__main__":
    main()
