"""Writes a Graph's plan as source: a function for each condition, and a line for each edge."""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent

from strands_patterns.graph import conditions
from strands_patterns.graph.plan import Node, Plan

from .literals import Code, Expression, named
from .scripts import literal, source

_HELPERS = "route", "on_route", "reports", "has_finished", "has_new_input", "has_heard_back"
_WIDTH = 88


class Conditions:
    """The source of each edge condition.

    Each does what the graph pattern's `can_start` does, without the terms that are always true for
    that node.
    """

    def __init__(self, plan: Plan, identifier: Mapping[str, str]) -> None:
        self.plan, self.identifier = plan, identifier
        self.functions: list[str] = []
        self.name_for: dict[str, str] = {}
        """For each role that needs one, the name of the condition on its incoming edges."""
        awaited = {name for node in plan.nodes for name in node.waits_while}
        for node in plan.nodes:
            own, waits = identifier[node.name], list(self._waits(node))
            if node.name in awaited:
                work = self._add(f"{own}_has_work", self._has_work(node))
                # Only a parent's edge can start such a node, so it can reuse the check for work.
                if not node.can_be_first:
                    self.name_for[node.name] = (
                        self._add(f"{own}_can_start", [*waits, f"{work}(state)"]) if waits else work
                    )
                    continue
            terms = [*self._is_named(node), *waits, *self._input(node), *self._is_wanted(node)]
            if terms:
                self.name_for[node.name] = self._add(f"{own}_can_start", terms)

    @property
    def helpers(self) -> list[str]:
        """Return the source of each helper that the file calls."""
        used = {*re.findall(r"(\w+)\(", "".join(self.functions))}
        used |= {"route", "on_route"} if self.plan.routes else set()
        used |= {"reports"} if any(node.role.each for node in self.plan.nodes) else set()
        used |= {"has_new_input"} if "has_heard_back" in used else set()
        found = (getattr(conditions, name) for name in _HELPERS if name in used)
        return [inspect.getsource(function).rstrip() for function in found]

    def _is_named(self, node: Node) -> Iterator[str]:
        if self.plan.routes:
            yield f"{literal(node.name)} in route(state)"

    def _waits(self, node: Node) -> Iterator[str]:
        if node.waits_for:
            yield f"has_finished(state, {self._if_named(node.waits_for)})"
        yield from (f"not {self.identifier[name]}_has_work(state)" for name in node.waits_while)

    def _input(self, node: Node) -> Iterator[str]:
        if node.checks_for_input and self.plan.routes:
            is_first = f"not on_route(state, {_listed(node.parents)})"
            yield f"(\n    {_has_input(node)}\n    or {is_first}\n)"
        elif node.checks_for_input:
            yield _has_input(node)

    def _has_work(self, node: Node) -> list[str]:
        return [*self._is_named(node), _has_input(node), *self._is_wanted(node)]

    def _is_wanted(self, node: Node) -> Iterator[str]:
        name = literal(node.name)
        if node.checked_by:
            yield f"has_heard_back(state, {name}, {self._if_named(node.checked_by)})"
        if node.role.when:
            names = "route(state)" if self.plan.routes else "ROLE"
            yield f"bool(ROLE[{name}].when(reports(state, {names})))"

    def _if_named(self, names: Sequence[str]) -> str:
        return f"*on_route(state, {_listed(names)})" if self.plan.routes else _listed(names)

    def _add(self, name: str, terms: Sequence[str]) -> str:
        body = f"return {' and '.join(terms)}"
        if terms[1:] and (len(body) > _WIDTH or "\n" in body):
            body = "return (\n" + indent("\nand ".join(terms), "    ") + "\n)"
        self.functions.append(f"def {name}(state: GraphState) -> bool:\n{indent(body, '    ')}")
        return name


def graph_lines(plan: Plan, condition_for: Mapping[str, str]) -> Iterator[str]:
    """Yield the statements that add the nodes, the edges and the entry points."""
    if plan.routes:
        yield 'builder.add_node(router(model_for), "router")'
    elif plan.opening:
        yield "# Only an edge can have a condition, so the Graph starts at an empty node."
        yield _call("builder.add_node", Code("Empty()"), plan.opening)
    for node in plan.nodes:
        if node.woken_by:
            yield f"# This empty node lets {node.name} wait for roles that it does not need,"
            yield "# without being shown their reports."
            yield _call("builder.add_node", Code("Empty()"), node.waker)
        yield _call("builder.add_node", _worker(plan, node), node.name)
    for node in plan.nodes:
        name = condition_for.get(node.name)
        condition = [named("condition=", Code(name))] if name else []
        yield from (_call("builder.add_edge", *edge, *condition) for edge in plan.edges_into(node))
    yield from (_call("builder.set_entry_point", name) for name in plan.entry_points)


def requirements(plan: Plan) -> Iterator[str]:
    for one in plan.requirements:
        after = [named("after=", list(one.after))] if one.after else []
        yield _call("require", Code("roles"), one.name, named("one_of=", one.one_of), *after)


def _worker(plan: Plan, node: Node) -> Expression:
    answers = not node.reports_to and node.name not in plan.checkers
    given = [node.name, *(node.reports_to if plan.routes else [Code("answers=True")] * answers)]
    if not node.role.each:
        return Expression("agent(", given)
    new_agent = Expression("partial(", [Code("agent"), *given])
    return Expression("ForEach(", [new_agent, Expression("partial(", [Code("items"), node.name])])


def _has_input(node: Node) -> str:
    return f"has_new_input(state, {_listed([node.name, *node.role.needs])})"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(literal, names))


def _call(function: str, *arguments: object) -> str:
    return source(Expression(f"{function}(", list(arguments)))
