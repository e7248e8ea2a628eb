"""Explains why a run differs from the example, and what would fix that."""

from collections.abc import Sequence

from strands_testkit.matching import readings
from strands_testkit.model.request import Notes, Request, notes_on, texts_of
from strands_testkit.model.steps import ToolCall
from strands_testkit.traces.calls import ModelCall

from ..reading.steps import Basis, CopiedValue, Report, Step
from ..reading.values import holds
from . import phrases
from .context import AgentContext
from .replay import ToolReplay

_FROM_THE_USER = "The user said it, and it was not passed on."
_FORGOTTEN = "The agent saw it earlier, but that message has since been trimmed from its history."


class Reasons:
    def __init__(self, replay: ToolReplay, hand_over: str | None) -> None:
        self.replay, self.hand_over = replay, hand_over
        self.example, self.team = replay.example, replay.example.team
        self._notes: dict[ModelCall | None, Notes] = {}

    def out_of_order(self, step: Step, earlier: Step, where: str) -> str:
        order = f"The {step.role}'s {_named(step)} did not wait for the {earlier.role}'s"
        return f"{order} {_named(earlier)}{where}.{self._fix(step.role, [earlier])}"

    def ignored_check(self, step: Step, check: Step, where: str) -> str:
        order = (
            f"The {step.role} ran {_named(step)}{where} without knowing the result of "
            f"{_named(check)}."
        )
        return order + self._fix(step.role, [check])

    def missed(self, step: Step, calls: Sequence[ModelCall], where: str) -> str:
        tool = step.call.tool if step.call else None
        able = [call for call in calls if call.agent == step.role]
        able = able or [call for call in calls if tool in call.request.tools]
        if not (able or tool or {call.agent for call in calls} - {calls[0].agent if calls else ""}):
            able = list(calls)  # One agent does all the writing.
        loop = {step.role, *self.team.loops[step.role]}
        gated = min((name for name in loop if self.team.roles[name].when), default=None)
        hint = (
            f" In a Graph, check that the {gated}'s `when` gives the right answer for the "
            "example's reports."
            if gated
            else ""
        )
        if self.team.roles[step.role].each:
            hint += f" Check that the {step.role}'s `each` finds this item in this turn's reports."
        if not able:
            who = f"No agent that has {tool} was" if tool else f"The {step.role} was not"
            verb = "run" if tool else "written"
            return f"{who} given any work{where}, so {_named(step)} was not {verb}.{hint}"
        agent = able[-1].agent
        if tool and (wrong := self.replay.wrong.get((step.turn, tool))):
            return f"The {agent} called {_call(tool, wrong)}{where}, and not {_named(step)}."
        uses = (use for call in able for use in call.tool_uses if use.name == tool)
        if failed := [use for use in uses if use.result and not use.ok]:
            error = " ".join((failed[-1].result or "").split())[:200]
            made = _call(failed[-1].name, failed[-1].arguments)
            return f"The {agent}'s {made} failed{where}: {error}"
        own = (use.report for use in step.uses if use.report and use.report.steps[0].role == agent)
        beside = (s for s in self.example.turns[step.turn].steps if s.batch == step.batch)
        parts: list[Step | Report] = [*own, step, *(s for s in beside if s.role == step.role)]
        for part in parts:
            if lack := self._lacking(able, part.uses, part.basis):
                return f"The {agent} needed {lack[0]} for {tool or 'its part'}{where}. {lack[1]}"
        return f"The {agent} did not {'call' if tool else 'write'} {_named(step)}{where}.{hint}"

    def lack(
        self, calls: Sequence[ModelCall], uses: Sequence[CopiedValue], basis: Basis | None
    ) -> str:
        """Say what the last of these calls was not shown, and why.

        Return "" if nothing is missing.
        """
        return ". ".join(self._lacking(calls, uses, basis) or ())

    def _lacking(
        self, calls: Sequence[ModelCall], uses: Sequence[CopiedValue], basis: Basis | None
    ) -> tuple[str, str] | None:
        basis = basis if self.hand_over else None
        if not calls or not (uses or basis):
            return None
        agent = calls[-1].agent
        context = AgentContext(
            self.example, self._request_of(calls[-1]), agent, self.hand_over or "needed"
        )
        context.writing += said_in(calls[-1])
        for use in (u for u in uses if context.value(u) is None and not _was_shown(calls, u.text)):
            return quoted(use.text), self._of_a_value(agent, use)
        if not (missing := context.lacks(basis)):
            return None
        if not isinstance(missing, Step):
            is_forgotten = self._has_forgotten(agent, missing.message)
            return phrases.naming(missing), _FORGOTTEN if is_forgotten else _FROM_THE_USER
        return phrases.naming(missing), self._of_work(agent, missing, basis)

    def _request_of(self, call: ModelCall) -> Request:
        """Return the call's request, reusing what was parsed earlier in its conversation."""
        earlier: ModelCall | None = call
        while earlier and earlier not in self._notes:
            earlier = earlier.previous
        notes = notes_on(request := call.request)
        notes |= self._notes.pop(earlier, {})
        self._notes[call] = notes
        return request

    def _of_a_value(self, agent: str, use: CopiedValue) -> str:
        if self._has_forgotten(agent, use.text):
            return _FORGOTTEN
        if use.is_from_user:
            return _FROM_THE_USER
        source = use.sources[0]
        if source.report and not holds(source.report.text, use.text):
            return f"The {source.role} found it, but its `says` leaves it out."
        return self._not_passed_on(agent, use.sources)

    def _of_work(self, agent: str, step: Step, basis: Basis | None) -> str:
        if self._has_forgotten(agent, step.call.text if step.call else step.text):
            return _FORGOTTEN
        if basis and step is self.example.withheld_figures(basis):
            return f"The {step.role}'s `says` leaves out the numbers needed to work this out."
        if (
            self.team.report_type(step.role)
            and not self._fix(agent, [step])
            and basis
            and basis.is_long
        ):
            return (
                f"The {step.role}'s structured_output_model has no field that could hold it. Add "
                "a `str` field."
            )
        return self._not_passed_on(agent, [step])

    def _not_passed_on(self, agent: str, sources: Sequence[Step]) -> str:
        verb = "found" if sources[0].call else "wrote"
        if sources[0].role == agent:
            return (
                f"The {agent} {verb} it earlier, but this wiring starts that agent with no "
                "history each time."
            )
        return (
            f"The {sources[0].role} {verb} it, and it was not passed on.{self._fix(agent, sources)}"
        )

    def _has_forgotten(self, agent: str, text: str) -> bool:
        own = [call for call in self.replay.trace.calls if call.agent == agent]
        has_trimmed = any(not call.previous and len(call.links()) > 2 for call in own)
        return has_trimmed and bool(text) and _was_shown(own, text)

    def _fix(self, agent: str, sources: Sequence[Step]) -> str:
        role = self.team.roles.get(agent)
        is_undeclared = role and all(step.role not in (agent, *role.needs) for step in sources)
        return f" Add {sources[0].role!r} to the {agent}'s `needs`." if is_undeclared else ""


def said_in(call: ModelCall) -> list[str]:
    """Return what a model wrote in its reply, as text or in tool arguments."""
    texts = texts_of(call.reply.content if call.reply else ())
    return [reading for text in texts for reading in readings(text)]


def short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 60 else f"{line[:40]}..."


def quoted(value: str) -> str:
    """Format a value for a sentence. A plain word gets quotes, or it would read as prose."""
    return repr(value) if value.isalpha() and value.islower() else short(value)


def _was_shown(calls: Sequence[ModelCall], value: str) -> bool:
    links = {link for call in calls for link in call.links()}
    return any(holds(text, value) for link in links for text in link.texts)


def _call(tool: str, arguments: object) -> str:
    items = arguments.items() if isinstance(arguments, dict) else ()
    return repr(ToolCall(tool, {k: short(v) if isinstance(v, str) else v for k, v in items}))


def _named(step: Step) -> str:
    if not step.call:
        return repr(short(step.text))
    return _call(step.call.tool, step.call.arguments) + step.title.removeprefix(step.call.tool)
