"""The offline model's policy for a task file: follow the example as far as the request allows.

The policy knows all the example's steps, but takes a step only if the request contains everything
that the step depends on. How it takes the step depends on the tools on offer, never on the
pattern's name.
"""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from strands_testkit import Request, call, handoff, output
from strands_testkit import Step as Move
from strands_testkit.model.request import Json
from strands_testkit.model.schemas import example as made_up
from strands_testkit.model.steps import HANDOFF, ToolCall, parts_of

from ..reading.ordinals import ordinal
from ..reading.steps import Basis, CopiedValue, ExampleTurn, Step, key_of
from . import memory, phrases, plans
from .assignment import AgentKind, assignment_of
from .context import AgentContext
from .delegation import DelegationWriter
from .offered_tools import Form, OfferedTools, is_a
from .progress import Progress, runs_of
from .reports import Reporter
from .script import Script

TRIES = 3


def follow(script: Script, agent: str, hand_over: str, request: Request) -> Move:
    """Return the offline model's reply to one request."""
    offline_agent = _OfflineAgent(script, agent, hand_over, request)
    return memory.summary(offline_agent.delegation) or offline_agent.move()


class _OfflineAgent:
    def __init__(self, script: Script, name: str, hand_over: str, request: Request) -> None:
        self.script, self.name, self.request = script, name, request
        self.example, self.team = script.example, script.example.team
        self.context = AgentContext(self.example, request, name, hand_over)
        self.offered = OfferedTools(self.team, request, name)
        is_a_router = self.offered.plan or self.offered.route
        self.assignment = assignment_of(
            script, request, set() if is_a_router else self.context.roles
        )
        self.progress = Progress(script, request, self.assignment)
        self.reporter = Reporter(self.progress, self.context, hand_over)
        self.delegation = DelegationWriter(self.reporter)

    def move(self) -> Move:
        progress, offered = self.progress, self.offered
        if not (turn := progress.turn):
            return self._answer("I was not told what to do.")
        route = self.script.routes.of(turn) if offered.route else []
        if offered.route and route and (turn.steps or not self._can_reply(turn)):
            return self._filled(offered.route, roles=route)
        if progress.gave_up and not progress.asked_steps:
            return self._stop(progress.gave_up[0])
        for index, step in enumerate(progress.left):
            rest = progress.left[index:]
            if self._is_mine(step) and step.call:
                return self._take([s for s in rest if s.batch == step.batch and self._is_mine(s)])
            if self._is_mine(step):
                if stop := self._check(step.uses, step.basis, step.title):
                    return stop
                self.reporter.taking.append(step)
                self.context.writing += [self.context.filled(step.text, step.uses)] * bool(
                    step.text
                )
            elif offered.plan:
                return self._after_writing(self._assign(offered.plan, rest))
            elif offered.sub_agent_for(step):
                return self._after_writing(self._delegate(rest))
            elif offered.can_hand_to(step.role):
                return self._check_reports() or self._hand_off(step)
        return self._finish(turn)

    def _is_mine(self, step: Step) -> bool:
        if step.call:
            own = self.team.tools_of.get(self.name, ())
            is_anothers = step.role != self.name and step.call.tool in own
            return step.call.tool in self.offered.schemas and not is_anothers
        can_ask = self.offered.plan or self.offered.sub_agent_for(step)
        return step.role == self.name or (step.role in self.context.roles and not can_ask)

    def _check(self, uses: Sequence[CopiedValue], basis: Basis | None, purpose: str) -> Move | None:
        """Return a memory search or a stop if something needed is missing, or else None."""
        if lacking := [use for use in uses if self.context.value(use) is None]:
            what, queries = phrases.naming_a_value(lacking[0].name), [use.name for use in lacking]
        elif not (missing := self.context.lacks(basis)):
            return None
        else:
            what, queries = phrases.naming(missing), [phrases.naming(missing)]
        return memory.look_up(self.delegation, queries) or self._stop(f"{what} for {purpose}")

    def _check_reports(self) -> Move | None:
        reports = dict.fromkeys(step.report for step in self.reporter.steps if step.report)
        stops = (self._check(report.uses, report.basis, "my report") for report in reports)
        return next(filter(None, stops), None)

    def _after_writing(self, move: Move) -> Move:
        """Put any written work before the calls, as a reply with no call would end the turn."""
        text = "\n".join(self.context.writing)
        return [text, *parts_of(move)] if text else move

    def _take(self, steps: Sequence[Step]) -> Move:
        calls = []
        for step in (step for step in steps if step.call):
            assert step.call
            if stop := self._check(step.uses, step.basis, step.title):
                return stop
            arguments = self.context.filled(step.call.arguments, step.uses)
            if self.context.has_altered_input(step.basis):
                arguments = _miscalculated(arguments, step)
            if self.progress.failures[key_of(step.call.tool, arguments)] >= TRIES:
                return self._stop(f"a working {step.call.tool}")
            calls.append(call(step.call.tool, **arguments))
        return self._after_writing(calls)

    def _hand_off(self, step: Step) -> Move:
        if any(use.name == HANDOFF and use.ok for use in self.progress.recent):
            return self._close()
        if self.progress.failures[HANDOFF] >= TRIES:
            return self._stop(f"a way to reach the {step.role}")
        # A member that is visited again would otherwise write over its earlier report.
        runs = runs_of(self.example.turns[step.turn].steps)
        earlier = sum(run[0].role == self.name and run[0] not in self.progress.job for run in runs)
        key = f"{ordinal(earlier + 1)} report" if earlier else "report"
        report = "" if self.offered.is_own_type else self.reporter.report()
        return handoff(step.role, phrases.TAKE_OVER, {key: report} if report else None)

    def _close(self) -> Move:
        """Return a closing reply, for the extra model call that follows a hand-off or an answer."""
        form = self.offered.form
        if form and form.tool == self.request.output_tool:
            return self._filled(form)
        return self._typed() if self.request.output_tool else "That is all from me."

    def _delegate(self, steps: Sequence[Step]) -> Move:
        offered = self.offered
        first = offered.sub_agent_for(steps[0])
        assert first
        width = sum(step.batch == steps[0].batch for step in steps)
        if self.progress.failures[first["name"]] >= (TRIES - 1) * width:
            return self._stop(f"an answer from {first['name']}")
        run = list(takewhile(lambda step: offered.sub_agent_for(step) is first, steps))
        if self._takes_the_rest(first):
            return self._ask(first, run)
        asked = [(offered.sub_agent_for(task[0]), task) for task in plans.waves(steps)[0]]
        return [self._ask(spec, task) for spec, task in asked if spec]

    def _takes_the_rest(self, spec: Json) -> bool:
        """Return whether the tool is a whole team, or a sub-agent whose answer ends the turn."""
        described = set(re.findall(r"[\w-]+", spec["description"]))
        is_one_roles = self.offered.role_of(spec) or (
            sum(not described.isdisjoint(own) for own in self.team.tools_of.values()) == 1
            and not described >= self.team.roles.keys()
        )
        return self.offered.delegates(spec) or not is_one_roles

    def _ask(self, spec: Json, steps: Sequence[Step]) -> ToolCall:
        tool, turn = spec["name"], self.example.turns[steps[0].turn]
        fields = self.offered.fields(tool)
        arguments = made_up({**self.offered.schemas[tool], "type": "object"})
        answers = turn if self.offered.delegates(spec) else None
        task = self.delegation.task_for(steps, answers=answers, is_whole=self._takes_the_rest(spec))
        texts = [name for name in [*arguments, *fields] if is_a(fields[name], "string")]
        return call(tool, **arguments | dict.fromkeys(texts[:1], task))

    def _assign(self, plan: Form, steps: Sequence[Step]) -> Move:
        tasks = plans.waves(steps)[0]
        entries = [{plan.role: t[0].role, plan.task: self.delegation.task_for(t)} for t in tasks]
        return self._filled(plan, tasks=entries)

    def _finish(self, turn: ExampleTurn) -> Move:
        progress, offered, kind = self.progress, self.offered, self.assignment.kind
        answers = (use for use in progress.recent if offered.form and use.name == offered.form.tool)
        if kind is AgentKind.MEMBER and any(use.ok for use in answers):
            return self._close()
        if kind is not AgentKind.LEAD and (stop := self._check_reports()):
            return stop
        if kind is AgentKind.SUB_AGENT:
            is_the_end = self.assignment.is_for_the_user and self._is_last(turn)
            return self._final_reply(turn) if is_the_end else self._report()
        if saving := memory.save(self.delegation):
            return self._after_writing(saving)
        if kind is AgentKind.NODE:
            return self._finish_as_a_node(turn)
        if stop := self._check(turn.reply_uses, turn.reply_basis, "the reply"):
            return stop
        if kind is AgentKind.MEMBER and not offered.form:
            return self._final_reply(turn)
        return self._answer(self._reply(turn) or "Done.")

    def _finish_as_a_node(self, turn: ExampleTurn) -> Move:
        """Report if the roles' `needs` show that another agent will follow, or else reply."""
        if not self._is_last(turn) or self.name in self.script.shape.checkers:
            return self._report()
        running = (self.team.roles[name] for name in self.script.routes.running(turn))
        followers = (role for role in running if self.name in role.needs and not role.when)
        if not any(self.name in self.team.earlier[role.name] for role in followers):
            return self._final_reply(turn)
        # A later role with no work will write the reply, and cannot derive its numbers itself.
        is_wanted = turn.reply_figures or self.assignment.relays_the_message
        has_more = is_wanted and not self.reporter.is_all_said and self._can_reply(turn)
        return self._report(self._reply(turn) if has_more else "")

    def _is_last(self, turn: ExampleTurn) -> bool:
        """Return whether the agent took the turn's last step, or runs after the one that did."""
        if not turn.steps or turn.steps[-1] in self.reporter.steps:
            return True
        has_no_work = not any(step.turn == turn.number for step in self.reporter.steps)
        return has_no_work and turn.steps[-1].role in self.team.earlier.get(self.name, ())

    def _final_reply(self, turn: ExampleTurn) -> Move:
        if not self._can_reply(turn):
            return self._report()
        reply = self._reply(turn) or "Done."
        return self._typed(reply) if self.request.output_tool else self.reporter.around(reply)

    def _can_reply(self, turn: ExampleTurn) -> bool:
        has_values = all(self.context.value(use) is not None for use in turn.reply_uses)
        return has_values and not self.context.lacks(self.example.reply_basis(turn, self.name))

    def _reply(self, turn: ExampleTurn) -> str:
        return str(self.context.filled(turn.reply.strip(), turn.reply_uses))

    def _stop(self, what: str) -> Move:
        if self.progress.is_one_of_several:
            self.reporter.is_cut_short = True
            return self._report(phrases.lack(what))
        return self._answer(phrases.lack(what))

    def _report(self, opening: str = "") -> Move:
        if self.request.output_tool:
            return self._typed(opening)
        text = "\n".join(filter(None, [opening, self.reporter.report()]))
        turn = self.progress.turn
        if self.reporter.steps or not turn:
            return text
        number = turn.number if self.assignment.relays else None  # The next agent may not know it.
        if not text:
            return phrases.nothing_to_add(number)
        return text if number is None else f"{text}\n{phrases.as_of(number)}"

    def _typed(self, opening: str = "") -> Move:
        tool = self.request.output_tool or ""
        typed = self.reporter.typed(self.offered.fields(tool), opening)
        return output(**made_up(self.offered.schemas[tool]) | typed)

    def _answer(self, reply: str) -> Move:
        """Reply to the user. Any work that the agent has not yet written goes before the reply."""
        form, is_member = self.offered.form, self.progress.is_in_swarm
        unwritten = [text for text in self.context.writing if text != reply]
        if form and form.notes and is_member:
            notes = "" if self.offered.is_own_type else self.reporter.report()
            if notes not in ("", reply):
                return self._filled(form, reply=reply, notes=notes)
        if form:
            move = self._filled(form, reply=reply)
            return ["\n".join(unwritten), move] if unwritten else move
        if self.request.output_tool:
            return self._typed(reply)
        return "\n".join([*unwritten, reply])

    def _filled(
        self, form: Form, reply: str = "", notes: str = "", tasks: Any = (), roles: Any = ()
    ) -> ToolCall:
        given = {form.reply: reply, form.notes: notes, form.tasks: [*tasks], form.roles: [*roles]}
        arguments = made_up({**self.offered.schemas[form.tool], "type": "object"})
        arguments |= {k: v for k, v in given.items() if k and (v or k in arguments)}
        is_output = form.tool == self.request.output_tool
        return output(**arguments) if is_output else call(form.tool, **arguments)


def _miscalculated(arguments: Json, step: Step) -> Json:
    """Return the arguments with each derived number off by one, as its input was wrong."""
    sums = {path[0] for path in step.derived if len(path) == 1}
    return {k: v + 1 if k in sums and type(v) in (int, float) else v for k, v in arguments.items()}
