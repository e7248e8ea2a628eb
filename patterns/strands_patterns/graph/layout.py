"""The nodes and edges that roles give. In a project from `new` they are spelt out."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from strands_team import Role
from strands_team.order import earlier, holds_at_first, in_order, loops
from strands_team.parts.edges import ROUTER as ROUTER

START = "(start)"
MAX_LAPS = 20


@dataclass(frozen=True)
class Node:
    name: str
    followers: list[str]
    """The roles that need it."""
    may_answer: bool
    has_items: bool


@dataclass(frozen=True)
class Edge:
    source: str
    to: str
    is_plain: bool = False
    """It needs no condition."""
    passes_on: bool = True


class Layout:
    def __init__(
        self, roles: Sequence[Role], routes: bool | None = None, checkers: Collection[str] = ()
    ) -> None:
        if loop := endless_loop(roles):
            raise ValueError(f"Nothing ends the loop of {', '.join(loop)}. Give one a `when`.")
        self.roles, self._checkers = in_order(roles), checkers
        self._loops, self._earlier = loops(roles), earlier(roles)
        are_apart = len(roles) > 1 and not any(role.needs for role in roles)
        self._routes = are_apart if routes is None else routes
        first = [role for role in self.roles if not self._earlier[role.name]]
        if self._routes:
            self._opening = {ROUTER: self.roles}
        else:
            self._opening = {START: first} if any(map(self._may_not_start, first)) else {}
        self.entry_points = list(self._opening) or [role.name for role in first]
        self.nodes = [self._node(role) for role in self.roles]
        self.edges = [edge for role in self.roles for edge in self._edges_into(role)]
        runs = (MAX_LAPS if self._loops[role.name] else 1 for role in roles)
        self.most_runs = len(self._opening) + sum(runs)

    def _followers(self, name: str) -> list[Role]:
        return [role for role in self.roles if name in role.needs]

    def _node(self, role: Role) -> Node:
        may_answer = role.name not in self._checkers and (self._routes or self._may_be_last(role))
        followers = [follower.name for follower in self._followers(role.name)]
        return Node(role.name, followers, may_answer, bool(role.each))

    def _may_be_last(self, role: Role) -> bool:
        """Last but for a checker."""
        return all(
            follower.when or (follower.name in self._checkers and self._may_be_last(follower))
            for follower in self._followers(role.name)
        )

    def _may_not_start(self, role: Role) -> bool:
        return bool(role.when) and not holds_at_first(role, self._loops[role.name])

    def _edges_into(self, role: Role) -> Iterator[Edge]:
        name, own_loop = role.name, self._loops[role.name]
        for source in (source for source, roles in self._opening.items() if role in roles):
            yield Edge(source, name, passes_on=False)
        may_wait = self._routes or len(role.needs) > 1
        may_wait = may_wait or any(self._loops[need] - own_loop for need in role.needs)
        for need in role.needs:
            yield Edge(need, name, is_plain=not (may_wait or role.when))
        # A Graph looks only at the edges from the nodes that have just run. So if the roles in
        # between may be passed over, it takes an edge from the one before them.
        for other in (other.name for other in self.roles if may_wait):
            between = (r for r in self._followers(other) if r.name in self._earlier[name])
            is_sure = not self._routes and any(not r.when for r in between)
            if other in self._earlier[name] and other not in role.needs and not is_sure:
                yield Edge(other, name, passes_on=False)


def endless_loop(roles: Sequence[Role]) -> list[str]:
    """The roles of a loop in which none has a `when`."""
    free = [role for role in roles if not role.when]
    return sorted(next(filter(None, loops(free).values()), ()))
