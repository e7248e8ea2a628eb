"""What all of a task's turns together say about how to wire it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from .owners import Owned, with_owners
from .steps import Call, Played, Said
from .team import Team
from .values import leaves, text_of

Opening = frozenset[tuple[str, str]]
"""The first steps of a turn, each as its role and its tool. The message alone decides them."""


@dataclass(frozen=True)
class Shape:
    routes: bool
    """Its turns start at different roles."""
    delegates: bool
    """Each turn is the work of one agent."""
    answers: frozenset[str]
    """The roles whose words are the reply in some turn."""
    checkers: Mapping[str, str]
    """The roles that end a turn with a verdict, each with the role whose work is then the reply."""
    roles_for: Mapping[tuple[Opening, str], frozenset[str]]
    """By a turn's opening and message, the roles that work in any turn with the same request."""


def shape_of(team: Team, turns: Sequence[Played]) -> Shape:
    outlines = [with_owners(team, turn) for turn in turns]
    with_work = [pair for pair in zip(outlines, turns, strict=True) if pair[0]]
    endings = [_ending(team, *pair, *last) for pair in with_work for last in pair[0][-1]]
    routes = len(team.roles) > 1 and not all(_starts_as_a_graph(team, o) for o in outlines)
    roles_for, answers = _roles_for(with_work), {author for _, author in endings}
    for outline, turn in with_work:
        running = roles_for[_opening(outline), turn.message.strip()] if routes else team.roles
        answers |= _with_sure_followers(team, {role for role, _ in outline[-1]}, running)
    checkers = {last: author for last, author in endings if (last, last) not in endings}
    return Shape(
        routes=routes,
        delegates=any(outlines) and all(_is_one_agents(team, outline) for outline in outlines),
        answers=frozenset(answers - checkers.keys()),
        checkers=checkers,
        roles_for=roles_for,
    )


def _opening(outline: list[list[Owned]]) -> Opening:
    return frozenset((role, getattr(part, "tool", "")) for role, part in outline[0])


def _roles_for(
    turns: Sequence[tuple[list[list[Owned]], Played]],
) -> dict[tuple[Opening, str], frozenset[str]]:
    """Two turns make the same request if they open alike, and their messages differ only in their
    values. What else is done then depends on what is found."""
    working: dict[tuple[Opening, str], set[str]] = {}
    found = {}
    for outline, turn in turns:
        opening = _opening(outline)
        request = opening, _without_values(turn.message, outline[0])
        found[opening, turn.message.strip()] = working.setdefault(request, set())
        working[request] |= _working(outline)
    return {key: frozenset(roles) for key, roles in found.items()}


def _without_values(message: str, opening: list[Owned]) -> str:
    """Leave out its numbers, and what the first calls copy from it."""
    calls = (part for _, part in opening if isinstance(part, Call))
    values = {text_of(leaf).casefold() for call in calls for _, leaf in leaves(call.arguments)}
    rest = message.strip().casefold()
    for value in sorted(filter(None, values), key=lambda value: (-len(value), value)):
        rest = rest.replace(value, "")
    return re.sub(r"[\d\W]+", " ", rest).strip()


def _with_sure_followers(team: Team, names: set[str], running: Collection[str]) -> set[str]:
    """A role with no `when` runs after its parent even if it has no work, and may then be last."""
    for name, role in team.roles.items():
        if name in running and not role.when and names & {*role.needs} & team.earlier[name]:
            names.add(name)
    return names


def _working(outline: list[list[Owned]]) -> frozenset[str]:
    return frozenset(role for batch in outline for role, _ in batch)


def _starts_as_a_graph(team: Team, outline: list[list[Owned]]) -> bool:
    """At each role that comes after no other, unless its `when` is against that."""
    working = _working(outline)
    first = {name for name in team.roles if not team.earlier[name]}
    sure = {name for name in first if not team.roles[name].when or team.loops[name]}
    starts = {name for name in working if working.isdisjoint(team.earlier[name])}
    return bool(starts) and sure <= starts <= first


def _is_one_agents(team: Team, outline: list[list[Owned]]) -> bool:
    """Like items are better off with an agent each, and a typed report is not for the user."""
    working = _working(outline)
    calls = [[part for _, part in batch if isinstance(part, Call)] for batch in outline]
    has_items = any(len({c.tool for c in batch}) < len(batch) for batch in calls)
    has_items = has_items or any(team.roles[name].each for name in working)
    return len(working) <= 1 and not has_items and not any(map(team.report_type, working))


def _ending(
    team: Team, outline: list[list[Owned]], turn: Played, role: str, part: object
) -> tuple[str, str]:
    """Return a last role, and the role whose words are the reply. After a verdict they differ."""
    reply = turn.reply.strip()
    if not isinstance(part, Said) or part.text.strip() == reply:
        return role, role
    latest = {name: said for batch in outline for name, said in batch}
    for name in team.roles[role].needs:
        if isinstance(said := latest.get(name), Said) and said.text.strip() == reply:
            return role, name
    return role, role
