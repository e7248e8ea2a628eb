"""The roles hand the work to one another. Whoever finishes it answers the user."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from strands import Agent
from strands.hooks import AfterNodeCallEvent
from strands.multiagent import Swarm

from strands_patterns.prompts import prompt_of
from strands_patterns.swarm.handoffs import stop_after_handoff
from strands_team import Conversation, ModelFor, Role, Rule, Send, in_order

SPARE_HANDOFFS = 30  # How many hand-offs are allowed beyond one for each role.

# The next member never sees this member's tool results or final answer. It gets only the hand-off's
# `message` and `context`.
MEMBER = """\
Do only your own part of the user's request. If another agent's part is left, call \
handoff_to_agent with your report in `context`, and don't say whether that part is done. \
Otherwise answer the user, and name any ids you found."""

# By default a Strands agent prints its replies, and keeps only its last 40 messages.
DEFAULTS: dict[str, Any] = {"callback_handler": None, "context_manager": False}


def member(role: Role, model_for: ModelFor, instructions: str) -> Agent:
    agent = Agent(
        name=role.name,
        description=role.description,  # The other members read this to choose who is next.
        model=model_for(role.name),
        system_prompt=prompt_of(instructions, role.prompt, MEMBER),
        tools=role.tools,  # The Swarm adds handoff_to_agent.
        **(DEFAULTS | role.options),
    )
    if "structured_output_model" not in role.options:  # Structured output needs the extra call.
        agent.add_hook(stop_after_handoff)
    return agent


def share_only_the_typed_report(event: AfterNodeCallEvent) -> None:
    """Pass on a member's structured output, in place of the free text that a Swarm passes on."""
    swarm: Any = event.source
    node = swarm.state.results.get(event.node_id)
    for result in node.get_agent_results() if node else ():
        if report := result.structured_output:
            shared = {type(report).__name__: report.model_dump_json()}
            swarm.shared_context.context[event.node_id] = shared
            swarm.state.handoff_message = "My report is in the shared knowledge."


def team(model_for: ModelFor, roles: Sequence[Role], instructions: str = "") -> Swarm:
    """Build a new Swarm for each message, because it keeps its shared context."""
    swarm = Swarm(
        # The first member is the entry point.
        [member(role, model_for, instructions) for role in in_order(roles)],
        max_handoffs=len(roles) + SPARE_HANDOFFS,
        max_iterations=len(roles) + SPARE_HANDOFFS,
        node_timeout=math.inf,  # By default 300 s. Put your deadline around the whole call.
        execution_timeout=math.inf,
    )
    swarm.add_hook(share_only_the_typed_report)
    return swarm


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    **options: Any,
) -> Send:
    """Wrap the team in a `Conversation` and return its `send`. `options` go to `Conversation`."""
    new_team = partial(team, roles=roles, instructions=instructions)
    return Conversation(new_team, roles, model_for, rules=rules, **options).send
