"""Works out, before a Graph runs, what each role has to wait for.

A Strands Graph starts a node as soon as any one edge into it can be taken. So a role with several
`needs` must wait for the others in its edges' condition. That is harder when a parent has a `when`,
because the parent may never run. team.py turns this plan into conditions, and `strands-patterns
new` writes them out as named functions.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from strands_patterns.graph.conditions import require
from strands_team import Role
from strands_team.order import earlier, holds_at_first, in_order, loops
from strands_team.probing import reads_of

MAX_ITERATIONS = 20
SPARE_RUNS = 10


@dataclass(frozen=True)
class Node:
    """One role, and the other roles that decide when it can start."""

    role: Role
    parents: list[str]
    """The role's `needs`, except those that come later in the same loop."""
    waits_for: list[str]
    """Roles that always run, and must finish before this one starts."""
    waits_while: list[str]
    """Roles that may or may not run. This one waits while any of them has work to do."""
    checked_by: list[str]
    """Reviewers that must all report before this role starts its loop's next iteration."""
    woken_by: list[str]
    """Roles that this one does not need, but whose result may end its wait."""
    checks_for_input: bool
    """Whether the condition must check that a parent has run, as other edges lead here too."""
    can_be_first: bool
    reports_to: list[str]
    """If any of these roles will run, this one writes a report. Otherwise it answers the user."""

    @property
    def name(self) -> str:
        return self.role.name

    @property
    def waker(self) -> str:
        """Return the name of an empty node between the `woken_by` roles and this one.

        Going through that node lets them start this role without passing it their reports.
        """
        return f"(before {self.name})"


@dataclass(frozen=True)
class Requirement:
    """A rule for the router: if it chooses the role `name`, it must also choose from `one_of`.

    If `after` is given, the rule applies only when the router also chose one of those roles.
    """

    name: str
    one_of: list[str]
    after: Sequence[str] = ()

    def is_met_by(self, route: Collection[str]) -> bool:
        try:
            require(route, self.name, self.one_of, self.after)
        except ValueError:
            return False
        return True


class Plan:
    """The nodes and edges of the Graph for a list of roles.

    Args:
        routes: Whether a router agent runs first, to choose the roles for each message. By
            default there is a router if there are several roles, and none needs another.
        answers: The roles that may answer the user when no other role is sure to follow them.
            By default, every role may.
        checkers: Maps each reviewer to the role that it reviews. The user gets that role's work,
            and not the reviewer's verdict.
    """

    def __init__(
        self,
        roles: Sequence[Role],
        routes: bool | None = None,
        answers: Collection[str] | None = None,
        checkers: Mapping[str, str] | None = None,
    ) -> None:
        if loop := endless_loop(roles):
            raise ValueError(
                f"Nothing ends the loop of {', '.join(loop)}. Give one of these roles a `when`."
            )
        self.roles = {role.name: role for role in in_order(roles)}
        are_apart = len(roles) > 1 and not any(role.needs for role in roles)
        self.routes = are_apart if routes is None else routes
        self.checkers, self._answers = dict(checkers or {}), answers
        self._loops, self._earlier = loops(roles), earlier(roles)
        self._reads = {role.name: reads_of(role, self.roles) for role in roles}
        self._is_sure = cache(self._is_sure_to_run)
        self.nodes = [self._node(role) for role in self.roles.values()]

    @cached_property
    def opening(self) -> str | None:
        """Return the name of the node that runs before the roles, if one is needed.

        That is the router, or else an empty node. A condition can only go on an edge, so a first
        role with a `when` may need an empty node to have an edge from.
        """
        if self.routes:
            return "router"
        gated = (node.role for node in self.nodes if node.can_be_first and node.role.when)
        return None if all(holds_at_first(r, self._loops[r.name]) for r in gated) else "(start)"

    @property
    def entry_points(self) -> list[str]:
        first = [node.name for node in self.nodes if node.can_be_first]
        return [self.opening] if self.opening else first

    @property
    def advice(self) -> list[str]:
        """Return the requirements as lines for the router's prompt, so that it seldom retries."""
        reads = (one for one in self.requirements if not one.after)
        return [f"If you name {one.name}, name {one.one_of[0]} too." for one in reads]

    def edges_into(self, node: Node) -> Iterator[tuple[str, str]]:
        """Yield one edge for each need, and one from the opening node if the role can be first."""
        if self.opening and node.can_be_first:
            yield self.opening, node.name
        for need in dict.fromkeys(node.role.needs):
            yield need, node.name
        if node.woken_by:
            yield from ((other, node.waker) for other in node.woken_by)
            yield node.waker, node.name

    @property
    def max_node_runs(self) -> int:
        """Return a limit that allows for every loop's iterations, and a few more nodes."""
        return SPARE_RUNS + sum(
            (MAX_ITERATIONS if self._loops[node.name] else 1) * (2 if node.woken_by else 1)
            for node in self.nodes
        )

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Return the rules that the router's choice of roles must meet.

        A `when` or `each` sees only the reports on the current message, so the roles that it reads
        must run too. And if two chosen roles are linked through a third, the link must not be
        skipped.
        """
        found = []
        for node in self.nodes:
            found += [Requirement(node.name, [read]) for read in self._reads[node.name]]
            further = [n for n in self._in_order(self._earlier[node.name]) if n not in node.parents]
            if further and node.can_be_first:
                found.append(Requirement(node.name, node.parents, further))
        return found

    def _node(self, role: Role) -> Node:
        name, parents, awaited = role.name, self._parents(role.name), self._awaited(role)
        waits_for = [other for other in awaited if self._is_sure(other)]
        # A role with no needs has finished, or been skipped, before any other edge is tested.
        waits_while = [o for o in awaited if o not in waits_for and self.roles[o].needs]
        woken_by = [other for other in awaited if self._may_wake(other, role, awaited)]
        reads = set(self._reads[name])
        can_be_first = reads.isdisjoint(parents) if self.routes else not parents
        # The edge from the router is tested before any role has run.
        is_held_back = all(
            parent in waits_for or not set(waits_for).isdisjoint(self._reads[parent])
            for parent in parents
        )
        checks_for_input = bool(woken_by) or (self.routes and can_be_first and not is_held_back)
        return Node(
            role=role,
            parents=parents,
            waits_for=waits_for,
            waits_while=waits_while,
            checked_by=self._checked_by(role),
            woken_by=woken_by,
            checks_for_input=checks_for_input,
            can_be_first=can_be_first,
            reports_to=self._reports_to(name),
        )

    def _awaited(self, role: Role) -> list[str]:
        """Return the role's parents, and the roles that decide whether those parents run."""
        name, own_loop = role.name, self._loops[role.name]
        if len(role.needs) == 1 and self._starts_straight_after(role, role.needs[0]):
            parents = self._parents(name)
            return parents if self.routes and all(map(self._is_sure, parents)) else []
        found, left = set[str](), self._parents(name)
        while left:
            if (other := left.pop()) not in found:
                found.add(other)
                left += [] if self._is_sure(other) else self._parents(other)
                left += self._loops[other] - own_loop
        return self._in_order(found)

    def _starts_straight_after(self, role: Role, need: str) -> bool:
        """Return whether the role can start when its only parent ends, with no loop to wait for."""
        loop = self._loops[need]
        is_a_ring = all(len(loop.intersection(self.roles[other].needs)) == 1 for other in loop)
        return not loop or (role.name in loop and (is_a_ring or not role.when))

    def _checked_by(self, role: Role) -> list[str]:
        back = [need for need in role.needs if need not in self._earlier[role.name]]
        always = {role.name}
        for name in self._in_order(self._loops[role.name]):
            if not self.roles[name].when and always.intersection(self._parents(name)):
                always.add(name)
        return [need for need in back if need in always] if back[1:] else []

    def _may_wake(self, other: str, role: Role, awaited: Collection[str]) -> bool:
        """Return whether `other` may be the last to finish, with no edge to the role."""
        parents = self._parents(role.name)
        if other in role.needs:
            return False
        if not self._loops[other] and all(other in self._parents(parent) for parent in parents):
            return False  # None of the role's parents has run by then.
        for follower in (self.roles[name] for name in awaited if other in self.roles[name].needs):
            is_named = parents == [follower.name] or follower.name in self._reads[role.name]
            if not follower.when and (is_named or not self.routes):
                return False
        return True

    def _is_sure_to_run(self, name: str) -> bool:
        """Return whether the role runs exactly once, unless a router leaves it out."""
        if self.roles[name].when or self._loops[name]:
            return False
        sure = [self._is_sure(parent) for parent in self._parents(name)]
        return all(sure) if self.routes else any(sure) or not sure

    def _reports_to(self, name: str) -> list[str]:
        followers = [role for role in self.roles.values() if name in role.needs]
        may_answer = self._answers is None or name in self._answers
        # The role can't know whether a follower's `when` will be true, so it writes for the user.
        if may_answer:
            followers = [f for f in followers if not f.when and f.name not in self.checkers]
        return [follower.name for follower in followers]

    def _parents(self, name: str) -> list[str]:
        return [need for need in self.roles[name].needs if need in self._earlier[name]]

    def _in_order(self, names: Collection[str]) -> list[str]:
        return [name for name in self.roles if name in names]


def endless_loop(roles: Sequence[Role]) -> list[str]:
    """Return the roles of a loop in which none has a `when`."""
    free = [role for role in roles if not role.when]
    return sorted(next(filter(None, loops(free).values()), ()))
