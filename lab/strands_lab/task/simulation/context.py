"""Works out which of the example's values and results one request contains."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from itertools import chain
from typing import Any

from strands_team.rules.hide import HIDDEN
from strands_testkit.matching import LONGEST_VALUE, readings
from strands_testkit.model.request import Request, texts_of

from ..reading.example import Example
from ..reading.steps import Basis, CopiedValue, ExampleTurn, Step
from ..reading.values import holds, swapped
from . import phrases
from .transcript import Transcript


class AgentContext:
    """What an agent can see in one request."""

    def __init__(self, example: Example, request: Request, agent: str, hand_over: str) -> None:
        self.example, self.request, self.agent = example, request, agent
        self.needs_summaries = hand_over != "needed"
        self.writing: list[str] = []
        """What the agent is writing in its reply to this request."""

    @cached_property
    def roles(self) -> set[str]:
        """Return the roles whose work the agent does, going by its name, prompt or tools."""
        team, offered = self.example.team, set(self.request.tools)
        if self.agent in team.roles:
            extra = offered - team.tools_of[self.agent].keys()
            return {
                self.agent,
                *(name for name, own in team.tools_of.items() if extra & own.keys()),
            }
        if team.tools and team.tools.keys() <= offered:
            return set(team.roles)
        prompt = self.request.system_prompt
        within = {name for name, role in team.roles.items() if role.prompt.strip() in prompt}
        by_prompt = {name for name in within if team.has_prompt(name, prompt)}
        by_prompt = by_prompt or (within if len(within) == 1 else set())  # Several: just a list.
        return by_prompt or {n for n, own in team.tools_of.items() if own and own.keys() <= offered}

    def value(self, use: CopiedValue) -> str | None:
        """Return the value as the agent sees it, or None. A fault may have changed its digits."""
        if listed := self._listed(use):
            return listed
        for call in (step.call for step in use.sources if step.call and not use.is_written):
            before, found, after = call.text.partition(use.text)
            results = self._results(call.key)
            for result in results[-1:] if found and call.text not in results else ():
                if result.startswith(before) and result.endswith(after):
                    return result[len(before) : len(result) - len(after)] or None
        if self.holds(use.text):
            return use.text
        # The agent that made the calls can derive whatever a report of them would have said.
        report = use.report
        can_tell = report and all(map(self.own_result, report.steps))
        return use.text if report and can_tell and not self.lacks(report.basis) else None

    def filled(self, template: Any, uses: Sequence[CopiedValue]) -> Any:
        """Return the arguments or the text, with each value as the agent sees it."""
        holder = [deepcopy(template)]
        for use in uses:
            if (value := self.value(use)) not in (None, use.text):
                *path, last = 0, *use.path
                parent: Any = holder
                for key in path:
                    parent = parent[key]
                changed = swapped(str(parent[last]), {use.text: value or ""})
                is_figure = not isinstance(parent[last], str) and re.fullmatch(r"-?[\d.]+", changed)
                parent[last] = json.loads(changed.lstrip("0") or "0") if is_figure else changed
        return holder[0]

    def lacks(self, basis: Basis | None) -> Step | ExampleTurn | None:
        """Return the latest step, or else a message, of the basis that the agent has not seen."""
        if not basis:
            return None
        steps = (
            step for step in self.example.dependencies_of(basis)[::-1] if not self._has(step, basis)
        )
        messages = self.example.messages_in(basis) if self.needs_summaries else ()
        withheld = self.example.withheld_figures(basis)
        if withheld and not self.own_result(withheld):
            return next(steps, withheld)
        return next(steps, None) or next((t for t in messages if self.message(t) is None), None)

    def has_altered_input(self, basis: Basis | None) -> bool:
        """Return whether a fault changed a number in one of the results behind this basis."""
        for step in self.example.dependencies_of(basis) if basis else ():
            if step.call and (result := self.own_result(step)) not in (None, step.call.text):
                return re.sub(r"\d+", "0", result or "") == re.sub(r"\d+", "0", step.call.text)
        return False

    def holds(self, text: str) -> bool:
        """Return whether the request contains the text. The newest messages are searched first."""
        said = (part for m in reversed(self.request.messages) for part in texts_of(m["content"]))
        return any(holds(p, text) for p in chain(self.writing, said, [self.request.system_prompt]))

    def own_result(self, step: Step) -> str | None:
        """Return the step's result if this agent made the call, or else None.

        A hook or a fault may have changed the result. One that was cut to under half its length
        does not count.
        """
        if not (call := step.call):
            return None
        results = self._results(call.key)
        if call.text in results or call.text in self._results(call.tool):
            return call.text or " "
        changed = (result for result in results if result not in self.example.results_of[call.key])
        is_error = call.result["status"] == "error"
        return next(
            (r for r in changed if is_error or HIDDEN in r or 2 * len(r) >= len(call.text)), None
        )

    def message(self, turn: ExampleTurn) -> str | None:
        """Return the user's message in that turn, or another agent's quotation of it."""
        if turn.message in self._told or self.holds(turn.message):
            return turn.message
        same = (other for other in self.example.turns if other.message == turn.message)
        return next(
            filter(None, (self.quotes.get(phrases.message_of(t.number)) for t in same)), None
        )

    def typed_reports(self, role: str) -> list[str]:
        """Return the reports in that role's structured output type that the agent has received."""
        kind, found = self.example.team.report_type(role), dict[str, None]()
        start = f'{{"{next(iter(kind.model_fields), "")}":' if kind else None
        for text in (r for told in self._told if start for r in readings(told)):
            for match in re.finditer(re.escape(start or ""), text):
                with suppress(ValueError):
                    report, end = json.JSONDecoder().raw_decode(text, match.start())
                    if report.keys() <= kind.model_fields.keys():
                        found[text[match.start() : end]] = None
        return list(found)

    @cached_property
    def quotes(self) -> dict[str, str]:
        inputs, answers = self._transcript.inputs, self._transcript.answers
        return inputs.quotes | phrases.parse(self.request.system_prompt).quotes | answers.quotes

    def _has(self, step: Step, basis: Basis) -> bool:
        if step.text:
            following = self.example.steps[step.number + 1 : step.number + 2]
            was_for_a_call = any(later.visit == step.visit for later in following)
            return (was_for_a_call and not basis.role and not step.is_read) or self.holds(step.text)
        if self.own_result(step) or (step.is_implicit and step.role in self.roles):
            return True
        reply = self.example.reply_for(step, basis)
        is_alone = self.agent not in (every := self.example.team.roles) and self.roles == {*every}
        if reply and not is_alone and self.holds(reply):
            return True
        if step.report:
            return self.holds(step.report.text)
        if not self.needs_summaries or phrases.result_of(step) in self.quotes:
            return True
        is_passed_raw = step.call and len(step.call.text) > 20 and self.holds(step.call.text)
        # Structured output counts as a report, but is not enough to write prose from.
        return bool(is_passed_raw or (not basis.is_long and self.typed_reports(step.role)))

    @cached_property
    def _transcript(self) -> Transcript:
        return Transcript.of(self.example, self.request)

    def _results(self, key_or_tool: str) -> list[str]:
        return self._transcript.results.get(key_or_tool, [])

    @cached_property
    def _told(self) -> list[str]:
        """Return the texts from the user, the wiring and the other agents."""
        inputs, answers = self._transcript.inputs, self._transcript.answers
        return [*inputs.texts, self.request.system_prompt, *answers.texts]

    def _listed(self, use: CopiedValue) -> str | None:
        """Return the value from a list of details, or else an unknown one of the same shape."""
        if len(use.text) > LONGEST_VALUE:
            return None
        inputs, answers = self._transcript.inputs, self._transcript.answers
        lists = answers.entries, inputs.entries, self._in_the_prompt
        if any(phrases.entry(use.name, use.text) in entries for entries in lists):
            return use.text
        if not any(lists):
            return None
        alike = re.compile(re.sub(r"\d+", r"\\d+", re.escape(use.text)) + r"(?![.-]?\w)")
        entries = [*inputs.entries, *self._in_the_prompt, *answers.entries][::-1]
        found = [m[0] for m in map(alike.match, phrases.values_named(entries, use.name)) if m]
        unknown = (text for text in found if text not in self.example.values)
        return use.text if use.text in found else next(unknown, None)

    @cached_property
    def _in_the_prompt(self) -> list[str]:
        return phrases.parse(self.request.system_prompt).entries
