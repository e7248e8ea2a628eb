"""Works out from all of a task's turns how its roles should be connected."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from .owners import Owned, with_owners
from .steps import Call, ResolvedTurn, Said
from .team import Team
from .values import leaves, text_of

Opening = frozenset[tuple[str, str]]
"""The first steps of a turn, as (role, tool) pairs. They depend only on the user's message."""


@dataclass(frozen=True)
class Shape:
    """The wiring decisions that the examples imply, such as whether a Graph needs a router."""

    routes: bool
    """Whether the turns start at different roles, so that a Graph needs a router."""
    delegates: bool
    """Whether each turn is one agent's work, so that a sub-agent can answer the user directly."""
    answers: frozenset[str]
    """The roles that write the reply in at least one turn."""
    checkers: Mapping[str, str]
    """Maps a reviewer that ends a turn to the role whose work then becomes the reply."""
    roles_for: Mapping[tuple[Opening, str], frozenset[str]]
    """Maps a turn's opening and message to the roles that work in any equivalent turn."""


def shape_of(team: Team, turns: Sequence[ResolvedTurn]) -> Shape:
    outlines = [with_owners(team, turn) for turn in turns]
    with_work = [pair for pair in zip(outlines, turns, strict=True) if pair[0]]
    endings = [_ending(team, *pair, *last) for pair in with_work for last in pair[0][-1]]
    routes = len(team.roles) > 1 and not all(_starts_as_a_graph(team, o) for o in outlines)
    roles_for, answers = _roles_for(with_work), {author for _, author in endings}
    for outline, turn in with_work:
        running = roles_for[_opening(outline), turn.message.strip()] if routes else team.roles
        answers |= _with_unconditional_followers(team, {role for role, _ in outline[-1]}, running)
    checkers = {last: author for last, author in endings if (last, last) not in endings}
    return Shape(
        routes=routes,
        delegates=any(outlines) and all(_suits_one_agent(team, outline) for outline in outlines),
        answers=frozenset(answers - checkers.keys()),
        checkers=checkers,
        roles_for=roles_for,
    )


def _opening(outline: list[list[Owned]]) -> Opening:
    return frozenset((role, getattr(part, "tool", "")) for role, part in outline[0])


def _roles_for(
    turns: Sequence[tuple[list[list[Owned]], ResolvedTurn]],
) -> dict[tuple[Opening, str], frozenset[str]]:
    """Group equivalent turns, and return the roles that work in each group.

    Two turns are equivalent if they have the same opening, and their messages differ only in their
    values. Any difference after that depends on what the tools return.
    """
    working: dict[tuple[Opening, str], set[str]] = {}
    found = {}
    for outline, turn in turns:
        opening = _opening(outline)
        request = opening, _without_values(turn.message, outline[0])
        found[opening, turn.message.strip()] = working.setdefault(request, set())
        working[request] |= _working(outline)
    return {key: frozenset(roles) for key, roles in found.items()}


def _without_values(message: str, opening: list[Owned]) -> str:
    """Return the message without its numbers, or the values that the first calls copy from it."""
    calls = (part for _, part in opening if isinstance(part, Call))
    values = {text_of(leaf).casefold() for call in calls for _, leaf in leaves(call.arguments)}
    rest = message.strip().casefold()
    for value in sorted(filter(None, values), key=lambda value: (-len(value), value)):
        rest = rest.replace(value, "")
    return re.sub(r"[\d\W]+", " ", rest).strip()


def _with_unconditional_followers(
    team: Team, names: set[str], running: Collection[str]
) -> set[str]:
    """Add the roles that always follow these.

    A role with no `when` runs after its parent even if it has no work, so it may be the last to
    run.
    """
    for name, role in team.roles.items():
        if name in running and not role.when and names & {*role.needs} & team.earlier[name]:
            names.add(name)
    return names


def _working(outline: list[list[Owned]]) -> frozenset[str]:
    return frozenset(role for batch in outline for role, _ in batch)


def _starts_as_a_graph(team: Team, outline: list[list[Owned]]) -> bool:
    """Return whether the turn starts at every entry role, except those that a `when` may skip."""
    working = _working(outline)
    first = {name for name in team.roles if not team.earlier[name]}
    sure = {name for name in first if not team.roles[name].when or team.loops[name]}
    starts = {name for name in working if working.isdisjoint(team.earlier[name])}
    return bool(starts) and sure <= starts <= first


def _suits_one_agent(team: Team, outline: list[list[Owned]]) -> bool:
    """Return whether one sub-agent could do the whole turn and answer the user.

    It could not if the turn has a list of items, which get an agent each, or if the role has
    structured output.
    """
    working = _working(outline)
    calls = [[part for _, part in batch if isinstance(part, Call)] for batch in outline]
    has_items = any(len({c.tool for c in batch}) < len(batch) for batch in calls)
    has_items = has_items or any(team.roles[name].each for name in working)
    return len(working) <= 1 and not has_items and not any(map(team.report_type, working))


def _ending(
    team: Team, outline: list[list[Owned]], turn: ResolvedTurn, role: str, part: object
) -> tuple[str, str]:
    """Return the last role, and the role that wrote the reply. They differ after a review."""
    reply = turn.reply.strip()
    if not isinstance(part, Said) or part.text.strip() == reply:
        return role, role
    latest = {name: said for batch in outline for name, said in batch}
    for name in team.roles[role].needs:
        if isinstance(said := latest.get(name), Said) and said.text.strip() == reply:
            return role, name
    return role, role
