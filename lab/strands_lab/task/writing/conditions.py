"""Guesses each role's `when` for a draft, from the reports after which the role ran."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from strands_team import Role
from strands_team.order import loops

from .conversations import UserTurn
from .roster import Roster

_LEAST = 20


def conditions(turns: Sequence[UserTurn], roster: Roster) -> dict[str, str]:
    """Return the source of each role's `when`.

    It fits only these runs, so users must rewrite it.
    """
    said = [
        [
            (roster.names[visit.who], visit.words)
            for visit in turn.visits
            if visit.who not in roster.leads
        ]
        for turn in turns
    ]
    by_name = {
        role.name: Role(role.name, "", needs=[*role.needs]) for role in roster.roles.values()
    }
    roles = [by_name[name] for name in dict.fromkeys(name for turn in said for name, _ in turn)]
    loop_of, found = loops(list(by_name.values())), dict[str, str]()
    for role in roles:
        loop = loop_of[role.name]
        if loop and loop.isdisjoint(found):  # The loop's first role. Its last role is the reviewer.
            last = [other.name for other in roles if other.name in loop][-1]
            again, ends = _words_before(role.name, last, said)
            if openings := _openings(ends, again):
                found[role.name] = f"lambda r: not r[{last!r}].startswith({openings})"
        elif not loop and role.needs:
            before, other = _words_before(role.name, role.needs[-1], said, is_once=True)
            if other and (openings := _openings(before, other)):
                found[role.name] = f"lambda r: r[{role.needs[-1]!r}].startswith({openings})"
    return found


def _words_before(
    role: str, parent: str, turns: Sequence[list[tuple[str, str]]], *, is_once: bool = False
) -> tuple[list[str], list[str]]:
    """Return the parent's reports after which the role worked, and those after which it did not."""
    before: list[str] = []
    other: list[str] = []
    for said in turns:
        places = [n for n, (name, _) in enumerate(said) if name == parent]
        for start, end in list(pairwise([*places, len(said)]))[-1 if is_once else 0 :]:
            has_worked = any(name == role for name, _ in said[start + 1 : end])
            (before if has_worked else other).append(said[start][1])
    return before, other


def _openings(texts: Sequence[str], others: Sequence[str]) -> str | None:
    """Return a `startswith` argument that matches `texts` and none of `others`, or else None."""

    def each() -> Iterator[str]:
        for text in texts:
            starts = (text[:end] for end in range(_LEAST, len(text), _LEAST))
            yield next((s for s in starts if not any(o.startswith(s) for o in others)), text)

    openings = tuple(dict.fromkeys(each()))
    if not openings or not all(openings) or any(other.startswith(openings) for other in others):
        return None
    return repr(openings if openings[1:] else openings[0])
