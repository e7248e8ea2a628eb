"""Judges a run against the example: the order of its steps, and what each agent had seen."""

from collections.abc import Iterator, Sequence
from itertools import chain

from strands_testkit.model.causality import Point
from strands_testkit.traces.calls import ModelCall

from ..reading.steps import Basis, ExampleTurn, Step
from ..reading.values import holds, spellings
from . import phrases
from .assignment import item_in
from .reasons import Reasons, quoted, said_in
from .replay import Execution, ToolReplay


class Judge:
    """Finds the first mistake in a run.

    `hand_over` is None on a real model, whose prose cannot be judged. Written work then counts as
    done once its role has made a model call.
    """

    def __init__(self, replay: ToolReplay, hand_over: str | None) -> None:
        self.replay, self.hand_over = replay, hand_over
        self.example, self.team, self.trace = replay.example, replay.example.team, replay.trace
        self.executed = dict(replay.executed)
        self._reasons = Reasons(replay, hand_over)
        self._agents = set(self.trace.agents)
        self._begun = {call: n for n, call in enumerate(self.trace._calls)}

    def mistake(self) -> str | None:
        """Describe the first way in which the finished turns differ from the example, if any."""
        for turn, reply in zip(self.example.turns, self.replay.replies, strict=False):
            calls = self.trace.turn(turn.number + 1).calls
            where = f" in turn {turn.number + 1}" if self.example.turns[1:] else ""
            for step in (step for step in turn.steps if step.text):
                self._find_work(step, calls)
            found = chain(
                self._mistakes(turn, calls, where),
                self._stray_items(turn, calls, where),
                self._in_reply(turn, reply, calls, where),
            )
            if mistake := next(found, None):
                return mistake
        return None

    def _mistakes(self, turn: ExampleTurn, calls: Sequence[ModelCall], where: str) -> Iterator[str]:
        for step in filter(self._can_judge, turn.steps):
            if not (execution := self.executed.get(step)):
                yield self._reasons.missed(step, calls, where)
            elif (self.hand_over or step.call) and (early := self._too_early(step, execution)):
                yield self._reasons.out_of_order(step, early, where)
            elif self.hand_over and (check := self._ignored_check(step, execution, calls)):
                yield self._reasons.ignored_check(step, check, where)
            elif execution.by and (lack := self._reasons.lack([execution.by], (), step.basis)):
                verb = "called" if step.call else "wrote"
                what = f"The {execution.by.agent} {verb} {step.title}{where}"
                yield f"{what} without having seen {lack}"

    def _stray_items(
        self, turn: ExampleTurn, calls: Sequence[ModelCall], where: str
    ) -> Iterator[str]:
        """Yield a mistake for each item from an `each` that has no step in the example.

        The offline model does nothing for such an item, but a real model would act on it.
        """
        for call in (call for call in calls if self.hand_over and not call.previous):
            item = item_in(call.last.value, self.team, [call.agent])
            if item and not self._has_steps_for(item, call.agent, turn):
                gave = f"The {call.agent}'s `each` listed the item {quoted(item)}{where}"
                fix = "Make `each` list only the items that the message asks for."
                yield f"{gave}, but the example has no step for that item. {fix}"

    def _has_steps_for(self, item: str, role: str, turn: ExampleTurn) -> bool:
        """A role with no new work may go through an earlier turn's list again."""
        has_work = any(step.role == role for step in turn.steps)
        turns = [turn.number] if has_work else range(turn.number)
        return any(self.example.steps_of_item(number, role, item) for number in turns)

    def _in_reply(
        self, turn: ExampleTurn, reply: str, calls: Sequence[ModelCall], where: str
    ) -> Iterator[str]:
        # The reply may be an earlier role's text, which a reviewer has approved.
        is_checked = bool(calls) and calls[-1].agent in self.team.roles
        own = [c for c in calls if is_checked and reply in map(str.strip, said_in(c))]
        calls = own or calls
        agent, instructions = calls[-1].agent if calls else "wiring", self.team.instructions
        for use in (use for use in turn.reply_uses if self.hand_over or not use.is_draft):
            if not any(holds(reply, text) for text in spellings(use.text)):
                lack = self._reasons.lack(calls[-1:], [use], None)
                yield f"The {agent}'s reply{where} lacks {lack or f'{quoted(use.text)}.'}"
        if lack := self._reasons.lack(calls[-1:], (), self.example.reply_basis(turn, agent)):
            yield f"The {agent} had to reply{where} without having seen {lack}"
        for figure in (figure for figure in turn.reply_figures if not holds(reply, figure)):
            yield f"The {agent}'s reply{where} lacks {figure}."
        if self.hand_over and (lacks := phrases.parse(reply).lacks):
            yield (
                f"The {agent}'s reply{where} says that the work could not go on without {lacks[0]}."
            )
        if calls and instructions and not _was_given(calls[-1], instructions):
            yield (
                f"The {agent} answered the user without INSTRUCTIONS. Put them in its prompt, or "
                "have the wiring take `instructions=`."
            )

    def _can_judge(self, step: Step) -> bool:
        """Return whether the step can be judged.

        On a real model, a single agent's drafts and reviews cannot be told apart from its other
        text.
        """
        has_own_agent = not self._agents.isdisjoint(self.team.roles)
        return bool(step.call or (step.text and (self.hand_over or has_own_agent)))

    def _find_work(self, step: Step, calls: Sequence[ModelCall]) -> None:
        own = [
            c
            for c in calls
            if c.agent == step.role or (self.hand_over and step.role not in self._agents)
        ]
        saying = [c for c in own if not self.hand_over or any(step.text in t for t in said_in(c))]
        found = [Execution(call, (self._begun[call], -1)) for call in saying]
        in_order = (
            execution
            for execution in found
            if self.hand_over and not self._too_early(step, execution)
        )
        if execution := next(in_order, None) or next(iter(found), None):
            self.executed[step] = execution

    def _too_early(self, step: Step, execution: Execution) -> Step | None:
        """Return the first step that this one had to wait for but did not.

        Happening to run later does not count as waiting.
        """
        awaited = [s for s in self._awaited(step) if s in self.executed]
        least = min((by.depth for s in awaited if (by := self.executed[s].by)), default=0)
        behind = _behind(execution.by.point, least) if execution.by and awaited else set()
        for earlier in awaited:
            first = self.executed[earlier]
            if not (first.by and execution.by):
                has_waited = first.at < execution.at
            elif first.by is execution.by:  # In one reply, text comes before the calls.
                has_waited = not earlier.call
            else:
                has_waited = first.by.point in behind and first.at[0] <= self._begun[execution.by]
            if not has_waited:
                return earlier
        return None

    def _ignored_check(
        self, step: Step, execution: Execution, calls: Sequence[ModelCall]
    ) -> Step | None:
        """Return a check whose result reached no agent that could have stopped this side effect.

        The offline model knows how the example continues, but a real model would need that result.
        """
        if not (step.call and step.call.tool in self.team.effects and execution.by):
            return None
        upstream, end = self.team.upstream[step.role], self._begun[execution.by]
        leads = [self._begun[call] for call in calls if call.agent not in self.team.roles]
        for check in (s for s in step.after if s in self.executed and s.role not in upstream):
            is_led = any(self.executed[check].at[0] <= begun <= end for begun in leads)
            basis = Basis(step.role, step.turn, step.number, frozenset([check.role]), check.number)
            if upstream and not is_led and self._reasons.lack([execution.by], (), basis):
                return check
        return None

    def _awaited(self, step: Step) -> list[Step]:
        """Return the steps that this one waits for.

        On a real model the time of written work is unknown, so the steps that such work waits for
        are included too.
        """
        awaited, pending = dict[Step, None](), list(step.after)
        while pending:
            if (earlier := pending.pop(0)) not in awaited:
                awaited[earlier] = None
                pending += earlier.after if not (earlier.call or self.hand_over) else ()
        return list(awaited)


def _was_given(call: ModelCall, instructions: str) -> bool:
    return any(instructions in text for link in call.links() for text in link.texts)


def _behind(point: Point, least: int) -> set[Point]:
    """Return everything that a call waited for, directly or not, down to the depth `least`."""
    found, pending = set(), list(point.after)
    while pending:
        if (earlier := pending.pop()) not in found and earlier.depth >= least:
            found.add(earlier)
            pending += earlier.after
    return found
