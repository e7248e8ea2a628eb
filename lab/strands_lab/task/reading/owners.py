"""Decides which role takes each step of a turn."""

from collections.abc import Sequence

from .steps import Call, ResolvedTurn, Said, are_parallel
from .team import Team

Owned = tuple[str, Call | Said | None]
"""A role and its step. None means implicit work, which the file does not show."""


def with_owners(team: Team, turn: ResolvedTurn) -> list[list[Owned]]:
    """Return the turn's batches, with each step paired with its role."""
    parts = [part for batch in turn.batches for part in batch]
    able = [_able(team, part) for part in parts]
    sure = [names[0] if len(names) == 1 else None for names in able]
    batches: list[list[Owned]] = []
    chosen: list[str] = []
    for batch, following in zip(turn.batches, [*turn.batches[1:], ()], strict=False):
        batches.append([])
        for part in batch:
            names = able[n := len(chosen)]
            if names[1:]:
                near = (p for p in following if not are_parallel(p.lane, part.lane))
                speakers = [p.role for p in near if isinstance(p, Said)] or _speaker(parts, able, n)
                names = [min(names, key=_preference(team, speakers, chosen, sure, n).index)]
            chosen.append(names[0])
            batches[-1].append((names[0], part))
    for name in team.implicit_roles:
        if (at := _index_of(team, name, [{role for role, _ in b} for b in batches])) is not None:
            batches.insert(at, [(name, None)])
    return batches


def _speaker(parts: Sequence[Call | Said], able: Sequence[list[str]], n: int) -> list[str]:
    """Return the role of the next `says`, if it can make all the calls since the previous one."""
    own = [m for m, part in enumerate(parts) if not are_parallel(part.lane, parts[n].lane)]
    said = [m for m in own if isinstance(parts[m], Said)]
    start, end = max((m for m in said if m < n), default=-1), next((m for m in said if m > n), n)
    return [r for r in able[end] if end > n and all(r in able[m] for m in own if start < m < end)]


def _able(team: Team, part: Call | Said) -> list[str]:
    """Return the roles that could take a step, preferring those that KEEP_FROM allows."""
    if isinstance(part, Said):
        return [part.role]
    owners = [name for name, tools in team.tools_of.items() if part.tool in tools]
    if len(owners) == 1:
        return owners
    shown = f"{part.key}\n{part.text}"
    return [n for n in owners if not any(f.is_in(shown) for f in team.kept_from(n))] or owners


def _preference(
    team: Team, speakers: list[str], chosen: list[str], sure: Sequence[str | None], n: int
) -> list[str]:
    """Rank the roles for a call of a shared tool.

    First comes the role that reports on the call, then the role of the previous step, then an
    otherwise idle role that the next role needs, and then the next role.
    """
    coming = next((name for name in sure[n:] if name), None)
    needed = team.roles[coming].needs if coming else ()
    idle = [name for name in team.roles if name in needed and name not in (*sure, *chosen)]
    return [*speakers, *chosen[-1:], *idle, *filter(None, [coming]), *team.roles]


def _index_of(team: Team, name: str, working: list[set[str]]) -> int | None:
    """Return where a role's implicit work goes: after its `needs`, and before its readers."""
    needs = set(team.roles[name].needs)
    readers = [
        n for n, roles in enumerate(working) if any(name in team.roles[r].needs for r in roles)
    ]
    givers = [n + 1 for n, roles in enumerate(working) if roles & needs]
    if givers:
        return min(givers[-1], next((n for n in readers if n >= givers[0]), givers[-1]))
    if needs:
        return None
    is_needed = any(name in role.needs for role in team.listed)
    return readers[0] if readers else None if is_needed else len(working)
