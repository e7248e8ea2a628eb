"""Works out the order of roles from their `needs`."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from .roles import Reports, Role


def in_order(roles: Sequence[Role]) -> list[Role]:
    """Return the roles sorted so that each comes after those it needs, and otherwise by name.

    A loop starts at the role that gets input from outside the loop. Failing that, it starts at a
    role whose `when` is true until the loop is over.
    """
    before, loop_of = upstream(roles), loops(roles)
    left, done = sorted(roles, key=lambda role: role.name), set[str]()

    def distance(role: Role) -> tuple[int, ...]:
        outside, lacking = before[role.name] - loop_of[role.name] - done, set(role.needs) - done
        waits = holds_at_first(role, loop_of[role.name]) is False
        has_no_input, as_a_start = done.isdisjoint(role.needs), (waits, not role.when)
        if loop_of[role.name] and done.isdisjoint(loop_of[role.name]):
            return len(outside), True, has_no_input, *as_a_start, len(lacking)
        return len(outside), bool(lacking), has_no_input, len(lacking), *as_a_start

    ordered = []
    while left:
        ordered.append(first := min(left, key=distance))
        left.remove(first)
        done.add(first.name)
    return ordered


def holds_at_first(role: Role, loop: Collection[str]) -> bool | None:
    """Return whether the role's `when` is true before any role in its loop has reported.

    Return None if that depends on something outside the loop, or cannot be told.
    """
    if not (role.when and loop):
        return None
    reports = Reports()
    with suppress(Exception):
        holds = bool(role.when(reports))
        return holds if set(reports.read) <= set(loop) else None
    return None


def upstream(roles: Sequence[Role]) -> dict[str, set[str]]:
    """Return, for each role, all the roles that it needs directly or indirectly."""
    needs = {role.name: set(role.needs) for role in roles}
    for name, its_own in needs.items():
        for found in needs.values():
            if name in found:
                found |= its_own
    return needs


def loops(roles: Sequence[Role]) -> dict[str, set[str]]:
    """Return, for each role, all the roles in its loop. The set is empty if it is in no loop."""
    needs = upstream(roles)
    return {n: {m for m in found if n in needs.get(m, ())} for n, found in needs.items()}


def earlier(roles: Sequence[Role]) -> dict[str, set[str]]:
    """Return, for each role, the roles that first run before it.

    This is `upstream` without the roles that come later in the same loop.
    """
    before, loop_of = upstream(roles), loops(roles)
    placed: set[str] = set()
    for role in in_order(roles):
        before[role.name] -= loop_of[role.name] - placed
        placed.add(role.name)
    return before
