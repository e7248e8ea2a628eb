"""A router starts the roles that have work, and a Graph runs them in the order of their `needs`.

    router -> one lap of the Graph -> router, which replies or starts another lap

A role's `when` is the condition on the edges that lead to it. So code, and not the router, takes
that branch, and runs a loop until it ends.
"""

import asyncio
from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel, Field
from strands import Agent
from strands.multiagent import GraphBuilder, Status
from strands.multiagent.graph import Graph, GraphState
from strands.storage import Storage

from strands_scenarios.messages import (
    Json,
    Message,
    Outcome,
    Send,
    as_send,
    restore,
    session,
    snapshot,
)
from strands_scenarios.rules import Guard, Ledger, Rule
from strands_scenarios.task import Role
from strands_scenarios.teamwork import (
    AT_ONCE,
    ModelFor,
    Reports,
    in_order,
    limits,
    loops,
    node,
    prompt_of,
    specialist,
)

MAX_LAPS = 20
LEAD = """\
You answer the user with the help of specialists. Give a task to each that has work to do, or one \
for each of several like items. A specialist sees the user's last message, its brief, and the \
findings that it uses from the work on that message. Once you have their reports, give the reply."""
BY_CODE = "These start by themselves when they are due, once you have started the work before them:"


class Task(BaseModel):
    role: str
    brief: str = Field(description="What to do, with the values from earlier that it needs")


class Route(BaseModel):
    """Either tasks and an empty reply, or no tasks and the reply to the user."""

    tasks: list[Task]
    reply: str


def loops_in_code(roles: Sequence[Role]) -> dict[str, set[str]]:
    """The loops that a `when` can end. The router has to lead any other, one lap at a time."""
    gated = {role.name for role in roles if role.when}
    return {name: loop if loop & gated else set() for name, loop in loops(roles).items()}


def with_followers(chosen: list[tuple[Role, str]], roles: Sequence[Role]) -> list[tuple[Role, str]]:
    """Adds the roles that code starts. It is the router that picks the way into a loop."""
    work, loop_of = list(chosen), loops_in_code(roles)
    names = {role.name for role, _ in work}
    for role in in_order([role for role in roles if role.name not in names], after=names):
        if names & (loop_of[role.name] or set(role.needs if role.when else ())):
            work.append((role, ""))
            names.add(role.name)
    return work


class Lap:
    """One run of a Graph, with a node for each role and brief."""

    def __init__(self, work: list[tuple[Role, str]], roles: Sequence[Role], earlier: Reports):
        self.roles = {f"{role.name}_{n}": role for n, (role, _) in enumerate(work, 1)}
        self.briefs = {name: brief for name, (_, brief) in zip(self.roles, work, strict=True)}
        self.earlier, self.loop_of = earlier, loops_in_code(roles)
        any_loop_of, place = loops(roles), {name: n for n, name in enumerate(self.roles)}
        self.parents: dict[str, set[str]] = {}
        """Those that a node waits for the first time."""
        self.loop_parents: dict[str, set[str]] = {}
        """Those that it waits for each time after that."""
        for name, role in self.roles.items():
            needed = {p: r.name for p, r in self.roles.items() if r.name in role.needs}
            ahead = {p for p in needed if place[p] >= place[name]}
            self.parents[name] = needed.keys() - {
                p for p in ahead if needed[p] in any_loop_of[role.name]
            }
            self.loop_parents[name] = {p for p in needed if needed[p] in self.loop_of[role.name]}

    def graph(self, model_for: ModelFor, found: list[tuple[str, str]]) -> Graph | None:
        """`found` is each report of the earlier laps. None if every `when` is against a start."""
        builder, slots = GraphBuilder(), asyncio.Semaphore(AT_ONCE)
        for name, role in self.roles.items():
            told = [f"From {who}: {text}" for who, text in found if who in (role.name, *role.needs)]
            builder.add_node(
                node(specialist(role, model_for), [*told, self.briefs[name]], slots), name
            )
        for name in self.roles:
            for parent in self.parents[name] | self.loop_parents[name]:
                builder.add_edge(parent, name, condition=partial(self.leads_to, parent, name))
            if not self.parents[name] and self.allows(name, GraphState()):
                builder.set_entry_point(name)
        most = sum(MAX_LAPS if again else 1 for again in self.loop_parents.values())
        return builder.set_max_node_executions(most).build() if builder.entry_points else None

    def leads_to(self, parent: str, name: str, state: GraphState) -> bool:
        """The condition on an edge. It also decides whose output a node is shown."""
        if name in state.results:
            return parent in self.loop_parents[name] and self.is_due(name, state)
        before = {role for p in self.parents[name] for role in self.loop_of[self.roles[p].name]}
        before -= self.loop_of[self.roles[name].name]  # What follows a loop waits for its end.
        looping = (other for other, role in self.roles.items() if role.name in before)
        return self.is_due(name, state) and not any(self.is_due(n, state) for n in looping)

    def is_due(self, name: str, state: GraphState) -> bool:
        """A Graph runs a node when any parent finishes. This waits for all that will."""
        ended = {done.node_id: n for n, done in enumerate(state.execution_order)}
        awaited = self.loop_parents[name] if name in ended else self.parents[name]
        pending = {p for p in awaited if ended.get(p, -1) < ended.get(name, 0)}
        is_ready = all(self.is_passed_over(parent, state) for parent in pending)
        return is_ready and pending != awaited and self.allows(name, state)

    def is_passed_over(self, name: str, state: GraphState) -> bool:
        """Its `when` is against it, or none of its parents will run."""
        left = self.parents[name] - state.results.keys()
        is_decided = all(self.is_passed_over(parent, state) for parent in left)
        is_cut_off = bool(left) and left == self.parents[name]
        return is_decided and (is_cut_off or not self.allows(name, state))

    def allows(self, name: str, state: GraphState) -> bool:
        role = self.roles[name]
        try:
            return not role.when or bool(role.when(Reports(self.earlier | self.reports(state))))
        except Exception as error:
            hint = 'A role that has not reported yet gives "".'
            raise RuntimeError(f"The {role.name}'s `when` failed. {hint} {error}") from error

    def reports(self, state: GraphState) -> dict[str, str]:
        """The latest of each role. Those of several like items are joined."""
        texts: dict[str, list[str]] = {}
        for name in (name for name in self.roles if name in state.results):
            texts.setdefault(self.roles[name].name, []).append(str(state.results[name]).strip())
        return {role: "\n".join(parts) for role, parts in texts.items()}


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    ledger: Ledger | None = None,
    storage: Storage | None = None,
) -> Send:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses. With `storage`, a team that is
    built later goes on with the same conversation."""
    guard = Guard(rules, roles, ledger)
    roles = in_order(guard.roles)
    named, loop_of = {role.name: role for role in roles}, loops_in_code(roles)
    roster = [f"{role.name}: {role.description}" for role in roles]
    if by_code := [role.name for role in roles if role.when or loop_of[role.name]]:
        roster.append(f"{BY_CODE} {', '.join(by_code)}. To start a loop, task its first role.")
    router = Agent(
        name="router",
        model=model_for("router"),
        system_prompt=prompt_of(instructions, LEAD, *roster),
        structured_output_model=Route,
        structured_output_prompt="Give that answer by calling Route. Write nothing else.",
        context_manager=False,  # By default it forgets all but its last 40 messages.
        session_manager=session(storage),
        callback_handler=None,
    )

    async def answer(message: Message, notes: Json) -> Outcome:
        if isinstance(message, str):
            notes.update(task=message, found=[], paused=None)
        latest, found = notes.setdefault("latest", {}), notes["found"]
        for _ in range(MAX_LAPS + len(roles)):
            if isinstance(message, str):
                routing = await router.invoke_async(message, limits=limits(turns=5))
                if not isinstance(route := routing.structured_output, Route):
                    raise RuntimeError("The router gave no route.")
                if not route.tasks:
                    if not (reminder := guard.reminder()):
                        return route.reply
                    message = reminder
                    continue
                if unknown := {chosen.role for chosen in route.tasks} - named.keys():
                    names = ", ".join(named)
                    message = f"There is no role {min(unknown)}. Spell it as one of: {names}."
                    continue
                notes["tasks"], message = [(t.role, t.brief) for t in route.tasks], notes["task"]
            work = with_followers([(named[name], brief) for name, brief in notes["tasks"]], roles)
            for name in {n for role, _ in work for n in loop_of[role.name]} - dict(found).keys():
                latest.pop(name, None)  # The last message's verdict must not end this loop.
            lap = Lap(work, roles, Reports(latest))
            if graph := lap.graph(model_for, found):
                restore(graph, notes.pop("paused", None))
                most = limits(graph.max_node_executions or 1)
                result = await graph.invoke_async(message, limits=most)
                if result.interrupts:
                    notes["paused"] = snapshot(graph)
                    return result
                if result.status != Status.COMPLETED:  # At a limit, a Graph does not raise.
                    last = result.execution_order[-1]
                    why = last.result if result.failed_nodes else "no `when` ended its loop"
                    raise RuntimeError(f"The graph stopped at {last.node_id}: {why}")
            reports = lap.reports(graph.state) if graph else {}
            latest.update(reports)
            found += reports.items()
            lines = [f"{name}: {text}" for name, text in reports.items()]
            idle = dict.fromkeys(r.name for r in lap.roles.values() if r.name not in reports)
            message = prompt_of("The reports:", *lines, *(f"{name} was not due." for name in idle))
        raise RuntimeError(f"The router gave no reply in {MAX_LAPS + len(roles)} laps.")

    return as_send(answer, guard, storage)
