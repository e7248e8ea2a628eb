"""The order of roles, from their `needs`."""

from collections.abc import Sequence

from .roles import Role


def in_order(roles: Sequence[Role]) -> list[Role]:
    """Each role after those that it needs, and otherwise by name. A loop starts where the work
    comes in, and failing that at the role whose `when` sends the work round again."""
    before, loop_of = upstream(roles), loops(roles)
    left, done = sorted(roles, key=lambda role: role.name), set[str]()

    def distance(role: Role) -> tuple[int, int, bool, bool]:
        outside = before[role.name] - loop_of[role.name] - done
        return len(outside), len(set(role.needs) - done), done.isdisjoint(role.needs), not role.when

    ordered = []
    while left:
        ordered.append(first := min(left, key=distance))
        left.remove(first)
        done.add(first.name)
    return ordered


def upstream(roles: Sequence[Role]) -> dict[str, set[str]]:
    """For each role, those that it needs, those that they need, and so on."""
    needs = {role.name: set(role.needs) for role in roles}
    for name, its_own in needs.items():
        for found in needs.values():
            if name in found:
                found |= its_own
    return needs


def loops(roles: Sequence[Role]) -> dict[str, set[str]]:
    """For each role, all the roles of the loop that it is in. Empty if it is in none."""
    needs = upstream(roles)
    return {n: {m for m in found if n in needs.get(m, ())} for n, found in needs.items()}


def earlier(roles: Sequence[Role]) -> dict[str, set[str]]:
    """For each role, those whose work comes before its own: `upstream`, less the way back round
    its loop."""
    before, loop_of = upstream(roles), loops(roles)
    placed: set[str] = set()
    for role in in_order(roles):
        before[role.name] -= loop_of[role.name] - placed
        placed.add(role.name)
    return before
