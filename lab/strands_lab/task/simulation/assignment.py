"""Works out what a request asks an offline agent to do.

The evidence is the tools on offer, the text that the SDK adds, and what other offline agents wrote.
The wording of a wiring's prompts is never used, because people edit those.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from strands_team.conversation.history import EARLIER
from strands_testkit.model.request import Json, Request
from strands_testkit.model.steps import HANDOFF
from strands_testkit.sdk.wording import GRAPH_BLOCKS, GRAPH_TASK

from ..reading.steps import ExampleTurn, Step
from ..reading.team import Team
from .offered_tools import MEMORY_TOOLS
from .position import Position
from .script import Script, written_in


class AgentKind(Enum):
    """The part that an agent has in the team."""

    LEAD = auto()
    """Gets the user's message, and does the work itself or delegates it."""
    MEMBER = auto()
    """Belongs to a Swarm, and can hand off."""
    SUB_AGENT = auto()
    """Has been given a task by another agent."""
    NODE = auto()
    """Does the work of some roles and cannot reach the others. The wiring's code calls it."""


@dataclass(frozen=True)
class Assignment:
    kind: AgentKind
    roles: set[str]
    turn: ExampleTurn | None
    asked_steps: list[Step]
    """The steps that another agent has asked for."""
    only: list[Step] | None
    """The steps of the agent's one item, or steps of an earlier turn that it must take again."""
    to_recall: list[Step]
    """Side effects of an earlier turn that the agent must report again, but not run again."""
    is_for_the_user: bool
    """Whether the agent's task says that its answer goes to the user."""
    relays: bool
    """Whether the next agent may get only this agent's output, as in a simple chain."""
    relays_the_message: bool
    start: int
    """The index of the message that gave the agent this work."""
    inputs: Sequence[tuple[int, str]]
    """The texts that the agent has been sent since then, each with its message's index."""


def assignment_of(script: Script, request: Request, roles: set[str]) -> Assignment:
    team, position = script.example.team, Position.of(script, request)
    asked_steps = script.asked_in(request.system_prompt) or position.asked_steps
    turn = _turn(script, request, asked_steps[0].turn if asked_steps else position.turn(request))
    item = item_in(request.messages[0], team, roles) if request.messages else None
    kind = _kind_of(
        team, request, roles, has_a_task=bool(asked_steps), has_an_item=item is not None
    )
    first = [block.get("text", "") for m in request.messages[:1] for block in m["content"]]
    # A Graph's first node gets no GRAPH_TASK heading, but an item also shows that this is a Graph.
    is_in_a_graph = item is not None or any(t.startswith((GRAPH_TASK, EARLIER)) for t in first)
    relays = kind is AgentKind.NODE and not is_in_a_graph
    last = _last_work(script, turn, roles, kind) if turn else []
    again = [step for step in last if _is_harmless(team, step)]
    return Assignment(
        kind=kind,
        roles=roles,
        turn=turn,
        asked_steps=asked_steps,
        only=_only(script, turn, roles, item, again) if turn else None,
        to_recall=[step for step in last if step not in again],
        is_for_the_user=position.is_for_the_user,
        relays=relays,
        relays_the_message=relays and not _adds_to_the_prompt(team, request, roles),
        start=position.start,
        inputs=position.inputs,
    )


def item_in(first_message: Json, team: Team, roles: Collection[str]) -> str | None:
    """Return the item given to a role with an `each`. It is the message's last text block."""
    if not any(team.roles[name].each for name in roles if name in team.roles):
        return None
    texts = [str(block["text"]) for block in first_message.get("content", ()) if "text" in block]
    texts = [text for text in texts if not text.startswith(EARLIER)]
    return texts[-1] if texts[1:] and not texts[-1].startswith(GRAPH_BLOCKS) else None


def _turn(script: Script, request: Request, number: int | None) -> ExampleTurn | None:
    turns = script.example.turns
    if number is not None:
        return turns[number]
    # The agent was given only another agent's text, so find the turn that has that text.
    return next((turn for turn in turns if written_in(request.prompt, turn.steps)), None)


def _kind_of(
    team: Team, request: Request, roles: set[str], *, has_a_task: bool, has_an_item: bool
) -> AgentKind:
    if HANDOFF in request.tools:
        return AgentKind.MEMBER
    if has_a_task:
        return AgentKind.SUB_AGENT
    own_tools = {*team.tools, request.output_tool, *MEMORY_TOOLS}
    can_ask = any(team.leads_to_agents(tool) for tool in request.tools if tool not in own_tools)
    is_one_of_several = 0 < len(roles) < len(team.roles) and not can_ask
    return AgentKind.NODE if is_one_of_several or has_an_item else AgentKind.LEAD


def _last_work(script: Script, turn: ExampleTurn, roles: set[str], kind: AgentKind) -> list[Step]:
    """Return the earlier steps that a role with no new work must go over again.

    A `when` or an `each` reads only the current turn's reports, so the role that it reads has to
    report again. Under a lead, only an `each` counts.
    """
    team, working = script.example.team, {step.role for step in turn.steps}
    readers: Collection[str] = ()
    if kind is AgentKind.NODE:
        readers = script.routes.of(turn) if script.shape.routes else working
    elif kind is AgentKind.SUB_AGENT:
        readers = [name for name in working if team.roles[name].each]
    if working & roles or not any(roles.intersection(team.reads[name]) for name in readers):
        return []
    before = script.example.turns[: turn.number]
    own = [step for earlier in before for step in earlier.steps if step.role in roles]
    return [step for step in own if step.visit == own[-1].visit]


def _is_harmless(team: Team, step: Step) -> bool:
    return not (step.call and (step.call.tool in team.effects or step.call.answer))


def _only(
    script: Script, turn: ExampleTurn, roles: set[str], item: str | None, again: list[Step]
) -> list[Step] | None:
    if item is None:
        return again or None
    number = again[0].turn if again else turn.number
    steps = (step for role in roles for step in script.example.steps_of_item(number, role, item))
    return [step for step in steps if not again or step in again]


def _adds_to_the_prompt(team: Team, request: Request, roles: set[str]) -> bool:
    """Return whether the wiring adds text to the role's prompt, which may describe the team."""
    rest = request.system_prompt.replace(team.instructions, "")
    for role in roles:
        rest = rest.replace(team.roles[role].prompt.strip(), "")
    return bool(rest.strip())
