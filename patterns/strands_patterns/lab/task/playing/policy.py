"""The offline model of a task: it follows the example as far as its request lets it.

It knows the procedure. It uses a value from an earlier message or result only if its request holds
it. What it does with a step depends on the tools that it is offered, and never on the pattern.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from strands_testkit import Request, call, handoff, output
from strands_testkit import Step as Move
from strands_testkit.request import Json, to_json
from strands_testkit.schemas import example as made_up
from strands_testkit.schemas import schema_of
from strands_testkit.steps import HANDOFF, ToolCall

from ..reading.steps import Step
from . import memory
from .knowledge import Reading, Script
from .notes import Notes

TRIES = 3


def follow(script: Script, agent: str, hand_over: str, request: Request) -> Move:
    reading = Reading(script, request)
    if summary := memory.summary(reading):
        return summary
    return _Agent(reading, agent, hand_over).move()


class _Agent:
    def __init__(self, reading: Reading, name: str, hand_over: str) -> None:
        self.reading, self.name = reading, name
        self.example, self.request = reading.example, reading.request
        self.notes = Notes(reading, name, passes_everything=hand_over == "everything")
        self.schemas = {spec["name"]: schema_of(spec) for spec in self.request.tool_specs}
        self.fields: Json = self.schemas.get(self.request.output_tool or "", {}).get(
            "properties", {}
        )
        apart = {
            *self.example.all_tools,
            HANDOFF,
            self.request.output_tool,
            *memory.TOOLS,
        }
        self.colleagues = [spec for spec in self.request.tool_specs if spec["name"] not in apart]
        self.left = [step for step in reading.asked_for if step not in reading.done]

    def move(self) -> Move:
        reading = self.reading
        if reading.number is None:
            return self._say("I was not told what to do.")
        if any(use.name == HANDOFF and use.ok for use in reading.recent):
            return self._say("" if "reply" in self.fields else "Handed over.")
        if reading.gave_up and not reading.brief:
            return self._stop(reading.gave_up[0])
        for index, step in enumerate(self.left):
            if self._is_mine(step) and step.call:
                return self._take(
                    [s for s in self.left[index:] if s.batch == step.batch and self._is_mine(s)]
                )
            if self._is_mine(step):
                self.notes.thought.append(step)
            elif "tasks" in self.fields:
                return self._route(self.left[index:])
            elif self._colleague_for(step):
                return self._delegate(self.left[index:])
            elif HANDOFF in self.schemas and f"Agent name: {step.role}." in self.request.prompt:
                if sum(use.name == HANDOFF for use in reading.recent) >= TRIES:
                    return self._stop(f"a way to reach the {step.role}")
                return handoff(
                    step.role, "The next step is yours.", self.notes.report(is_shared=True)
                )
        return self._finish()

    def _is_mine(self, step: Step) -> bool:
        if not step.call:
            return step.role == self.name
        is_anothers = step.role != self.name and step.call.tool in self.example.tools.get(
            self.name, ()
        )
        return step.call.tool in self.schemas and not is_anothers

    def _take(self, steps: Sequence[Step]) -> Move:
        calls = []
        for step in steps:
            assert step.call
            arguments, lacking = self.reading.filled(step.call.arguments, step.uses)
            if lacking:
                return memory.look_up(self.reading, step.uses) or self._stop(
                    f"the {lacking[0]} for {step.call.tool}"
                )
            if self.reading.own[1][to_json([step.call.tool, arguments])] >= TRIES:
                return self._stop(f"a working {step.call.tool}")
            calls.append(call(step.call.tool, **arguments))
        return calls

    def _colleague_for(self, step: Step) -> Json | None:
        """A tool that is named after the step's role, or else one that may do anything."""

        def role_of(spec: Json) -> str | None:
            named = (
                r
                for r in self.example.roles
                if re.search(rf"(^|[_-]){re.escape(r)}($|[_-])", spec["name"])
            )
            return max(named, key=len, default=None)

        general = [spec for spec in self.colleagues if not role_of(spec)]
        fitting = [
            spec
            for spec in general
            if (step.call.tool if step.call else step.role) in spec["description"]
        ]
        named = [spec for spec in self.colleagues if role_of(spec) == step.role]
        return next(iter([*named, *fitting, *(general if step.call else ())]), None)

    def _delegate(self, steps: Sequence[Step]) -> Move:
        first = self._colleague_for(steps[0])
        assert first
        if sum(not use.ok for use in self.reading.recent if use.name == first["name"]) >= (
            TRIES - 1
        ) * _width(steps):
            return self._stop(f"an answer from {first['name']}")
        run = list(takewhile(lambda step: self._colleague_for(step) is first, steps))
        if len({step.role for step in run}) > 1 or "items" in self.schemas[first["name"]].get(
            "properties", {}
        ):
            return self._ask(first, run)  # A whole team behind one tool.
        asked = [(self._colleague_for(task[0]), task) for task in next(_waves(steps))]
        return [self._ask(spec, task) for spec, task in asked if spec]

    def _ask(self, spec: Json, steps: Sequence[Step]) -> ToolCall:
        schema = self.schemas[spec["name"]]
        properties, arguments = schema.get("properties", {}), made_up({**schema, "type": "object"})
        if "items" in properties:  # Only a role whose whole work is items that are known by now.
            for role in dict.fromkeys(step.role for step in steps):
                own = [step for step in steps if step.role == role]
                if all(s.is_item and s.batch == own[0].batch and self._knows_item(s) for s in own):
                    arguments.setdefault("items", {})[role] = [
                        self.notes.brief([step]) for step in own
                    ]
            steps = [step for step in steps if step.role not in arguments.get("items", ())]
        texts = [
            name for name in [*arguments, *properties] if properties[name].get("type") == "string"
        ]
        return call(
            spec["name"], **arguments | {name: self.notes.brief(steps) for name in texts[:1]}
        )

    def _knows_item(self, step: Step) -> bool:
        return all(self.reading.value(use.label, use.text) is not None for use in step.uses)

    def _route(self, steps: Sequence[Step]) -> Move:
        """As many tasks as can go together. A role that works again must wait for the next lap."""
        tasks: list[list[Step]] = []
        for wave in _waves(steps):
            roles, planned = {task[0].role for task in wave}, {task[0].role for task in tasks}
            comes_first = planned | {
                need for role in planned for need in self.example.roles[role].needs
            }
            unknown = any(task[0].is_item and not self._knows_item(task[0]) for task in wave)
            if tasks and (roles & comes_first or unknown):
                break
            tasks += wave
        return output(
            tasks=[{"role": task[0].role, "brief": self.notes.brief(task)} for task in tasks],
            reply="",
        )

    def _finish(self) -> Move:
        reading, example = self.reading, self.example
        assert reading.number is not None
        turn = example.turns[reading.number]
        if reading.brief:
            return self._say("", self.notes.report())
        if saving := memory.save(reading):
            return saving
        reply, lacking = reading.filled(turn.reply, turn.reply_uses)
        is_lead = (
            self.colleagues or "reply" in self.fields or example.all_tools <= set(self.schemas)
        )
        if not is_lead:  # It cannot know whether a colleague or the user reads this.
            return self._say("" if lacking else reply, self.notes.report())
        if lacking:
            return memory.look_up(reading, turn.reply_uses) or self._stop(
                f"the {lacking[0]} for the reply"
            )
        return self._say(
            reply or "Done.", self.notes.for_later_turns() if "notes" in self.fields else None
        )

    def _stop(self, lack: str) -> Move:
        is_read_by_colleagues = self.reading.brief or (
            self.name in self.example.roles and "reply" not in self.fields
        )
        return self._say(
            f"I lack {lack}.",
            self.notes.report() | {"lacks": lack} if is_read_by_colleagues else None,
        )

    def _say(self, words: str, note: Json | None = None) -> Move:
        line = to_json(note) if note else ""
        if not self.request.output_tool:
            return "\n".join(filter(None, (words, line)))
        filled = made_up(self.schemas[self.request.output_tool])
        if "reply" in self.fields:
            return output(
                **filled
                | {"reply": words}
                | {k: v for k, v in {"tasks": [], "notes": line}.items() if k in self.fields}
            )
        return output(**filled | self.notes.typed(self.fields, words))


def _waves(steps: Sequence[Step]) -> Iterator[list[list[Step]]]:
    """The steps as pieces of work for one agent each. Those of a wave are parallel."""
    waves: list[list[list[Step]]] = []
    for _, batch in groupby(steps, key=lambda step: step.batch):
        tasks: dict[object, list[Step]] = {}
        for step in batch:
            tasks.setdefault(step if step.is_item else step.role, []).append(step)
        wave = list(tasks.values())
        last = waves[-1][0] if waves and len(waves[-1]) == len(wave) == 1 else None
        if last and last[0].role == wave[0][0].role and not (last[0].is_item or wave[0][0].is_item):
            last += wave[0]
        else:
            waves.append(wave)
    return iter(waves)


def _width(steps: Sequence[Step]) -> int:
    return sum(step.batch == steps[0].batch for step in steps)
