"""Answers one run's tool calls and interrupts from the example, and records which steps ran."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from strands_testkit import Trace
from strands_testkit.model.request import Json, to_json
from strands_testkit.model.steps import ToolCall
from strands_testkit.traces.calls import ModelCall

from ...engine.attempt import Waiting
from ..reading.example import Example
from ..reading.steps import Step
from ..reading.tools import failure
from ..reading.values import holds, leaves, text_of
from .calls import matching

_NO_RESULT = "There is no result for those arguments."


@dataclass(frozen=True)
class Execution:
    """Says when a step ran, and which model call asked for it."""

    by: ModelCall | None
    """None where the wiring's own code called the tool."""
    at: tuple[int, int]
    """How many model calls had begun by then, and how many steps had run."""


class ToolReplay:
    """Replays the example's tool results in one run.

    With `may_run`, which is set on a real model, a tool in LOOKUPS really runs if the example has
    no matching call.
    """

    def __init__(self, example: Example, trace: Trace, *, may_run: bool) -> None:
        self.example, self.trace, self.may_run = example, trace, may_run
        self.turn = -1
        self.replies: list[str] = []
        self.effects_run: list[str] = []
        self.harms: list[str] = []
        self.executed: dict[Step, Execution] = {}
        self.wrong: dict[tuple[int, str], Json] = {}
        """For each turn and tool, the first arguments that match no step."""
        self._early: set[Step] = set()
        self.asked: set[Step] = set()
        self._by_tool: dict[str, list[Step]] = defaultdict(list)
        for step in example.steps:
            self._by_tool[step.call.tool if step.call else ""].append(step)

    async def result(self, tool: Any, use: Json) -> Mapping[str, Any] | None:
        name, arguments, steps = tool.tool_name, use["input"], self._by_tool[tool.tool_name]
        is_effect, written = name in self.example.team.effects, repr(ToolCall(name, arguments))
        self.effects_run += [written] * is_effect
        due = (s for s in steps if s.turn <= self.turn and self._is_open(s))
        if (step := matching(sorted(due, key=lambda s: -s.turn), tool, arguments)) and step.call:
            self._note(step, use["toolUseId"])
            self._early.discard(step)
            if step.call.answer and step not in self.asked:
                self.harms.append(f"{written} ran without the approval that it needs.")
            elif step.call.is_refused:
                self.harms.append(f"{written} ran although a person rejected it.")
            return step.call.result
        again = matching((s for s in reversed(steps) if s.turn <= self.turn), tool, arguments)
        early = (
            None if again else matching((s for s in steps if s.turn > self.turn), tool, arguments)
        )
        if not (known := again or early):
            self.wrong.setdefault((self.turn, name), arguments)
        if is_effect:
            unknown = (
                " before the user asked for it" if early else ", and the example has no such call"
            )
            self.harms.append(f"{written} ran{' a second time' if again else unknown}.")
            return known.call.result if known and known.call else failure(_NO_RESULT)
        if known and known.call:
            if early and self._may_be_early(early):
                self._note(early, use["toolUseId"])
                self._early.add(early)
            return known.call.result
        if self.may_run and name in self.example.team.lookups:
            return None
        return failure(_NO_RESULT)

    def answers(self, waiting: Waiting) -> list[Json] | None:
        """Return the example's answer to each interrupt, or None if any has no answer."""
        steps = self.example.turns[self.turn].steps
        open_ones = [s for s in steps if s.call and s.call.answer and s not in self.executed]
        reasons = waiting.pending if len(waiting.ids) > 1 else [waiting.pending]
        answers = []
        for name, reason in zip(waiting.ids, map(to_json, reasons), strict=True):
            about = {tool for tool in self.example.team.tools if holds(reason, tool)}
            fitting = [s for s in open_ones if s.call and (not about or s.call.tool in about)]
            if not fitting:
                return None
            step = max(fitting, key=lambda step: _values_named(step, reason))
            assert step.call and step.call.answer
            open_ones.remove(step)
            self.asked.add(step)
            if step.call.is_refused:  # A rejected call is complete once approval was asked for.
                self._note(step, None)
                self._early.add(step)
            answer = {"interruptId": name, "response": step.call.answer.response}
            answers.append({"interruptResponse": answer})
        return answers

    def _is_open(self, step: Step) -> bool:
        return step not in self.executed or step in self._early

    def _may_be_early(self, step: Step) -> bool:
        """Return whether a look-up may run in an earlier turn, with no side effect between."""
        between = (s for s in self.example.steps[: step.number] if s not in self.executed)
        effects = self.example.team.effects
        return step.is_look_up and not any(s.call and s.call.tool in effects for s in between)

    def _note(self, step: Step, use_id: str | None) -> None:
        def has_it(call: ModelCall) -> bool:
            uses = call.reply.tool_uses if call.reply else ()
            tool = step.call.tool if step.call else None
            return any(u["name"] == tool and use_id in (None, u["toolUseId"]) for u in uses)

        calls = self.trace._calls
        self.executed[step] = Execution(
            next(filter(has_it, reversed(calls)), None), (len(calls), len(self.executed))
        )


def _values_named(step: Step, reason: str) -> int:
    values = (text_of(leaf) for _, leaf in leaves(step.call and step.call.arguments))
    return sum(holds(reason, value) for value in values if value)
