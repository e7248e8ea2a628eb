"""What all of a task's turns together say about how to wire it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .owners import Owned, with_owners
from .steps import Call, Played, Said
from .team import Team

Opening = frozenset[tuple[str, str]]
"""The first steps of a turn, each as its role and its tool. The message alone decides them."""


@dataclass(frozen=True)
class Shape:
    routes: bool
    """Its turns start at different roles."""
    delegates: bool
    """Each turn is the work of one agent."""
    checkers: frozenset[str]
    """The roles that end a turn with a verdict, where the reply is the work that they passed."""
    roles_after: Mapping[Opening, frozenset[str]]
    """All that work in any turn with that opening. Which of them do may hang on what is found."""


def shape_of(team: Team, turns: Sequence[Played]) -> Shape:
    outlines = [with_owners(team, turn) for turn in turns]
    roles_after: dict[Opening, frozenset[str]] = {}
    for outline in filter(None, outlines):
        opening = frozenset((role, getattr(part, "tool", "")) for role, part in outline[0])
        roles_after[opening] = roles_after.get(opening, frozenset()) | _working(outline)
    endings = [_ending(team, *pair) for pair in zip(outlines, turns, strict=True) if pair[0]]
    return Shape(
        routes=len(team.roles) > 1 and not all(_starts_as_a_graph(team, o) for o in outlines),
        delegates=any(outlines) and all(_is_one_agents(team, outline) for outline in outlines),
        checkers=frozenset(
            role for role, is_verdict in endings if is_verdict and (role, False) not in endings
        ),
        roles_after=roles_after,
    )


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


def _ending(team: Team, outline: list[list[Owned]], turn: Played) -> tuple[str, bool]:
    """The last role, and whether the reply is an earlier role's words in place of its own."""
    role, part = outline[-1][-1]
    reply = turn.reply.strip()
    is_own = not isinstance(part, Said) or part.text.strip() == reply
    return role, not is_own and reply in _last_words(outline, team.roles[role].needs)


def _last_words(outline: list[list[Owned]], roles: Sequence[str]) -> Iterator[str]:
    last = {role: part for batch in outline for role, part in batch if role in roles}
    return (part.text.strip() for part in last.values() if isinstance(part, Said))
