"""What a request asks of an offline agent, read once.

It goes by the tools on offer, the SDK's own framing and the offline agents' words. It never goes by
what a wiring's prompt says, because people edit those.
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
from .offers import MEMORY_TOOLS
from .place import Place
from .script import Script, written_in


class Seat(Enum):
    """Where the agent sits in the team."""

    LEAD = auto()
    """It has the user's message, and does the work itself or gives it out."""
    MEMBER = auto()
    """It can hand off."""
    BRIEFED = auto()
    """Another agent has told it what to do."""
    NODE = auto()
    """It plays some roles and cannot reach the rest, so the wiring's code calls each in turn."""


@dataclass(frozen=True)
class Assignment:
    seat: Seat
    roles: set[str]
    turn: ExampleTurn | None
    brief: list[Step]
    """The steps that another agent has asked for."""
    only: list[Step] | None
    """The steps of its one item, or those of an earlier turn that it must take again."""
    to_recall: list[Step]
    """The effects of an earlier turn that it must report on again, and must not repeat."""
    is_for_the_user: bool
    """Its brief says that the user reads its answer."""
    relays: bool
    """Nothing shows that the next agent gets more than this one's words."""
    relays_the_message: bool
    start: int
    """The place of the message that gave it this work."""
    inputs: Sequence[tuple[int, str]]
    """The texts that it has been sent since, each with its message's place."""


def assignment_of(script: Script, request: Request, roles: set[str]) -> Assignment:
    team, place = script.example.team, Place.of(script, request)
    brief = script.asked_in(request.system_prompt) or place.brief
    turn = _turn(script, request, brief[0].turn if brief else place.turn(request))
    item = item_in(request.messages[0], team, roles) if request.messages else None
    seat = _seat(team, request, roles, has_a_brief=bool(brief), has_an_item=item is not None)
    first = [block.get("text", "") for m in request.messages[:1] for block in m["content"]]
    relays = seat is Seat.NODE and not any(t.startswith((GRAPH_TASK, EARLIER)) for t in first)
    last = _last_work(script, turn, roles, seat) if turn else []
    again = [step for step in last if _is_harmless(team, step)]
    return Assignment(
        seat=seat,
        roles=roles,
        turn=turn,
        brief=brief,
        only=_only(script, turn, roles, item, again) if turn else None,
        to_recall=[step for step in last if step not in again],
        is_for_the_user=place.is_for_the_user,
        relays=relays,
        relays_the_message=relays and not _adds_to_the_prompt(team, request, roles),
        start=place.start,
        inputs=place.inputs,
    )


def item_in(first_message: Json, team: Team, roles: Collection[str]) -> str | None:
    """Return the item of a role with an `each`: a last block that follows the node's own input."""
    if not any(team.roles[name].each for name in roles if name in team.roles):
        return None
    texts = [str(block["text"]) for block in first_message.get("content", ()) if "text" in block]
    texts = [text for text in texts if not text.startswith(EARLIER)]
    return texts[-1] if texts[1:] and not texts[-1].startswith(GRAPH_BLOCKS) else None


def _turn(script: Script, request: Request, number: int | None) -> ExampleTurn | None:
    turns = script.example.turns
    if number is not None:
        return turns[number]
    # It was told nothing but what another agent wrote.
    return next((turn for turn in turns if written_in(request.prompt, turn.steps)), None)


def _seat(
    team: Team, request: Request, roles: set[str], *, has_a_brief: bool, has_an_item: bool
) -> Seat:
    if HANDOFF in request.tools:
        return Seat.MEMBER
    if has_a_brief:
        return Seat.BRIEFED
    own_tools = {*team.tools, request.output_tool, *MEMORY_TOOLS}
    can_ask = any(team.leads_to_agents(tool) for tool in request.tools if tool not in own_tools)
    is_one_of_several = 0 < len(roles) < len(team.roles) and not can_ask
    return Seat.NODE if is_one_of_several or has_an_item else Seat.LEAD


def _last_work(script: Script, turn: ExampleTurn, roles: set[str], seat: Seat) -> list[Step]:
    """A `when` or an `each` reads only this message's reports. So a role that it reads, and that
    has no new work, goes over its last work again. Behind a lead, only an `each` counts."""
    team, working = script.example.team, {step.role for step in turn.steps}
    readers: Collection[str] = ()
    if seat is Seat.NODE:
        readers = script.routes.of(turn) if script.shape.routes else working
    elif seat is Seat.BRIEFED:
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
    """A wiring that gives a role only its own prompt has told it nothing about the other agents."""
    rest = request.system_prompt.replace(team.instructions, "")
    for role in roles:
        rest = rest.replace(team.roles[role].prompt.strip(), "")
    return bool(rest.strip())
