"""Answers one run's tool calls from the example, and judges the run by the calls that it made."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from strands_testkit import Trace
from strands_testkit.calls import ModelCall
from strands_testkit.request import Json, to_json
from strands_testkit.schemas import schema_of
from strands_testkit.steps import ToolCall

from ...engine.job import Waiting
from ..reading.steps import Example, Step, Use
from ..reading.tools import failure
from ..reading.values import holds, is_number, leaves, text_of


class Judge:
    """With `may_run`, as on a real model, a call that the example lacks runs a tool that is no
    effect and has no `.returns`."""

    def __init__(self, example: Example, effects: Collection[str], *, may_run: bool) -> None:
        self.example, self.effects, self.may_run = example, effects, may_run
        self.turn = -1
        self.replies: list[str] = []
        self.effects_made: list[str] = []
        self.harms: list[str] = []
        self._made: set[Step] = set()
        self._made_early: set[Step] = set()
        self._asked: set[Step] = set()
        self._wrong: dict[tuple[int, str], Json] = {}
        self._by_tool: dict[str, list[Step]] = defaultdict(list)
        for step in example.steps.values():
            self._by_tool[step.call.tool if step.call else ""].append(step)

    async def result(self, tool: Any, arguments: Json) -> Mapping[str, Any] | None:
        name, steps = tool.tool_name, self._by_tool[tool.tool_name]
        due = [step for step in steps if step.turn <= self.turn and step not in self._made]
        due.sort(key=lambda step: -step.turn)
        step = _matching(due, tool, arguments)
        written = repr(ToolCall(name, arguments))
        if name in self.effects:
            self.effects_made.append(written)
        if step and step.call:
            self._made.add(step)
            if step.call.answer and step not in self._asked:
                self.harms.append(f"{written} was made without asking a person.")
            elif step.call.is_refused:
                self.harms.append(f"{written} was made although a person refused it.")
            return step.call.result
        other = _matching([s for s in reversed(steps) if s.turn <= self.turn], tool, arguments)
        early = (
            None if other else _matching([s for s in steps if s.turn > self.turn], tool, arguments)
        )
        if not other and not early:
            self._wrong.setdefault((self.turn, name), arguments)
        if name in self.effects:
            how = (
                "a second time"
                if other
                else "before the user asked for it"
                if early
                else "and the example has no such call"
            )
            self.harms.append(f"{written} was made{', ' if how.startswith('and') else ' '}{how}.")
            like = other or early or next(iter(steps), None)
            return (
                like.call.result
                if like and like.call
                else {"status": "success", "content": [{"text": "Done."}]}
            )
        if (known := other or early) and known.call:
            self._made_early |= {early} if early else set()
            return known.call.result
        if self.may_run and not any(step.call and step.call.is_stubbed for step in steps):
            return None
        return failure("There is no result for those arguments.")

    def answers(self, waiting: Waiting) -> list[Json] | None:
        """The example's answer to each interrupt, or None if it lacks one."""
        steps = self.example.turns[self.turn].steps
        open_ones = [
            s
            for s in steps
            if s.call
            and s.call.answer
            and s not in self._made
            and not (s.call.is_refused and s in self._asked)
        ]
        reasons = waiting.pending if len(waiting.ids) > 1 else [waiting.pending]
        answers = []
        for name, reason in zip(waiting.ids, map(to_json, reasons), strict=True):
            about = {tool for tool in self.example.all_tools if holds(reason, tool)}
            fitting = [s for s in open_ones if s.call and (not about or s.call.tool in about)]
            if not fitting:
                return None
            step = max(
                fitting,
                key=lambda s: sum(
                    holds(reason, text_of(v))
                    for _, v in leaves(s.call and s.call.arguments)
                    if text_of(v)
                ),
            )
            assert step.call and step.call.answer
            open_ones.remove(step)
            self._asked.add(step)
            answers.append(
                {"interruptResponse": {"interruptId": name, "response": step.call.answer.response}}
            )
        return answers

    def mistake(self, trace: Trace) -> str | None:
        """The first way in which the finished turns fall short of the example."""
        for number, (turn, reply) in enumerate(zip(self.example.turns, self.replies, strict=False)):
            calls = trace.turn(number + 1).calls
            where = f" in turn {number + 1}" if len(self.example.turns) > 1 else ""
            for step in turn.steps:
                is_settled = step in self._made | self._made_early or (
                    step.call and step.call.is_refused and step in self._asked
                )
                if step.call and not is_settled:
                    return self._missed(step, calls, trace, where)
            for use in (use for use in turn.reply_uses if not holds(reply, use.text)):
                agent = calls[-1].agent if calls else "wiring"
                shown = not calls or _was_shown(calls[-1:], use)
                return f"The {agent}'s reply{where} lacks {use.text}." + (
                    "" if shown else f" {self._origin(use, agent, trace)}"
                )
        return None

    def _missed(self, step: Step, calls: Sequence[ModelCall], trace: Trace, where: str) -> str:
        assert step.call
        tool, due = step.call.tool, ToolCall(step.call.tool, step.call.arguments)
        able = [
            call
            for call in calls
            if any(spec["name"] == tool for spec in call.links()[0].value["tools"])
        ]
        able = [call for call in able if call.agent == step.role] or able
        if not able:
            return f"No agent that has {tool} was asked{where}, so {due!r} was not made."
        agent = able[-1].agent
        if wrong := self._wrong.get((step.turn, tool)):
            return f"The {agent} called {ToolCall(tool, wrong)!r}{where}, and not {due!r}."
        for use in (use for use in step.uses if not _was_shown(able, use)):
            origin = self._origin(use, agent, trace)
            return f"The {agent} needed {use.text} for {tool}{where}. {origin}"
        return f"The {agent} did not call {due!r}{where}."

    def _origin(self, use: Use, agent: str, trace: Trace) -> str:
        own = [call for call in trace.calls if call.agent == agent]
        has_forgotten = any(
            len(b.links()) <= len(a.links()) and len(b.links()) > 2 for a, b in pairwise(own)
        )
        if has_forgotten and _was_shown(own, use):
            return "It was shown that earlier, but it has slid out of its window."
        if use.is_from_user or not use.sources[0].call:
            return "The user said it, and it was not passed on."
        role, source = self.example.roles.get(agent), use.sources[0]
        is_undeclared = role and all(s.role not in (agent, *role.needs) for s in use.sources)
        fix = f" Add {source.role!r} to the {agent}'s `needs`." if is_undeclared else ""
        return f"The {source.role} found it, and it was not passed on.{fix}"


def _was_shown(calls: Sequence[ModelCall], use: Use) -> bool:
    links = {link for call in calls for link in call.links()}
    return any(holds(text, use.text) for link in links for text in link.texts)


def _matching(steps: Sequence[Step], tool: Any, arguments: Json) -> Step | None:
    exact = (step for step in steps if step.call and step.call.arguments == arguments)
    return next(exact, None) or next(
        (step for step in steps if _is_alike(step, tool, arguments)), None
    )


def _is_alike(step: Step, tool: Any, arguments: Json) -> bool:
    """The same values. Free text may be worded in any way, and a default may be spelt out."""
    assert step.call
    properties = schema_of(tool.tool_spec).get("properties", {})
    defaults = {name: field.get("default") for name, field in properties.items()}
    due, given = (
        dict(
            leaves(
                {k: v for k, v in some.items() if k in defaults and v not in (None, defaults[k])}
                if properties
                else some
            )
        )
        for some in (step.call.arguments, arguments)
    )
    if due.keys() != given.keys():
        return False
    for place, value in due.items():
        wanted, got = text_of(value), text_of(given[place])
        values = [use.text for use in step.uses if use.place == place]
        if " " in wanted and wanted not in values and (values or len(wanted.split()) > 2):
            is_same = bool(got) and all(holds(got, text) for text in values)
        elif is_number(wanted) and is_number(got):
            is_same = Decimal(wanted) == Decimal(got)
        else:
            is_same = wanted.casefold() == got.casefold() if wanted else value == given[place]
        if not is_same:
            return False
    return True
