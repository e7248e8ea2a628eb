"""Checks each tool call against the rules, and notes how it ended."""

import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from strands import hooks
from strands.interrupt import InterruptException
from strands.middleware import ExecuteToolContext, ToolResultEvent

from ..outcomes import Call
from ..roles import Role, names_of
from .blocked import Assignment, BlockedCall, BlockedCalls, Caller
from .calls import attempt_of, caller_of, identity, is_a_sub_agent, with_defaults
from .hide import Hide, HidingTool, hidden, text_of
from .kinds import TOOLS, Attempt, Objection, Rule
from .ledger import Ledger
from .made_up import MadeUpIds
from .reminders import Reminders
from .tries import Tries

FAILED = "It failed."

_NO_TASK = Assignment()
_running: ContextVar[Assignment] = ContextVar("running", default=_NO_TASK)


class Replay:
    """Lets a `Conversation` answer for replayed calls. This base class has nothing to replay."""

    def verdict(self, ask_the_rules: Callable[[], Objection | None]) -> Objection | None:
        return ask_the_rules()

    def is_in_the_ledger(self) -> bool:
        return False


@dataclass
class CallChecks:
    """The rule checks for one turn."""

    rules: Sequence[Rule]
    roles: Sequence[Role]
    effects: Collection[str]
    sub_agents: Collection[str]
    ledger: Ledger
    blocked: BlockedCalls
    tries: Tries
    made_up: MadeUpIds
    reminders: Reminders
    replay: Replay
    lock: threading.RLock
    _just_blocked: set[str] = field(default_factory=set)
    _hiding: dict[str, HidingTool] = field(default_factory=dict)
    _replied_at: dict[str, int] = field(default_factory=dict)
    _ran_an_agent: set[str] = field(default_factory=set)

    def objection(self, call: Attempt) -> Objection | None:
        for rule in (rule for rule in self.rules if rule.tool == call.tool):
            try:
                objection = rule.objection(call, self.ledger)
            except Exception:  # Block a call that cannot be checked.
                objection = Objection("These arguments could not be checked.", is_a_slip=True)
            if objection:
                return replace(objection, why=" ".join([objection.why, *self._who_can_help(rule)]))
        return None

    def note_reply(self, event: hooks.BeforeToolsEvent) -> None:
        self._replied_at[identity(event.agent)] = self.blocked.now()

    def task_of_a_new_agent(self) -> Assignment:
        """Return the tool call that a starting agent runs in, and note that an agent answers it."""
        if (task := _running.get()).name not in self.ledger.under_way:
            return _NO_TASK
        self._ran_an_agent.add(task.name)
        return task

    def before(self, event: hooks.BeforeToolCallEvent) -> None:
        if not event.cancel_tool:
            event.cancel_tool = self._block(event.agent, event.tool_use, event.selected_tool)

    async def around(self, context: ExecuteToolContext, run: Any) -> AsyncIterator[Any]:
        """Check the call again, and then run it.

        A hook or a person may have changed it since `before`, or a parallel call may have begun.
        """
        use, name = context.tool_use, _name(context.agent, context.tool_use)
        with self.lock:
            why = self._block(context.agent, use, context.tool)
            if not why and not self.replay.is_in_the_ledger():
                arguments = with_defaults(use["input"], context.tool)
                self.ledger.note(began=name, tool=use["name"], arguments=arguments)
        if why:
            content: Any = [{"text": why}]
            yield ToolResultEvent(
                {"toolUseId": use["toolUseId"], "status": "error", "content": content}
            )
            return
        if context.tool and (hides := [rule for rule in self.rules if isinstance(rule, Hide)]):
            hiding: Any = HidingTool(context.tool, hides)
            self._hiding[name] = hiding
            context = context.replace(tool=hiding)
        _running.set(Assignment(name, self._replied_at.get(identity(context.agent), 0)))
        try:
            async for event in run(context):
                if "tool_interrupt_event" in event:  # It starts again once it has an answer.
                    self.ledger.note(ended=name)
                yield event
        except InterruptException:
            self.ledger.note(ended=name)
            raise

    def after(self, event: hooks.AfterToolCallEvent) -> None:
        agent, use, result = event.agent, event.tool_use, event.result
        name, caller = _name(agent, use), caller_of(agent)
        hiding = self._hiding.pop(name, None)
        if not hiding or hiding.cleaned is not result["content"]:  # A hook may have replaced it.
            result["content"] = hidden(self.rules, result["content"])
        text = text_of(result["content"])
        with self.lock:
            if name in self._just_blocked:
                self._just_blocked.remove(name)
            elif result["status"] == "success":
                is_an_agents = is_a_sub_agent(event.selected_tool, self.sub_agents)
                is_an_agents |= name in self._ran_an_agent
                self.ledger.note(ended=name, result=text, is_an_agents=is_an_agents)
                self.note_success(caller, Call(use["name"], use["input"]))
                self.reminders.found(agent, use, text)
            else:
                self.ledger.note(ended=name)
                self.made_up.know("" if event.cancel_message else text, use["input"])
                self.note_failure(caller, Call(use["name"], use["input"]), event.cancel_message)

    def note_success(self, caller: Caller, call: Call) -> None:
        self.blocked.note_success(caller, call, is_an_effect=call.tool in self.effects)

    def note_failure(self, caller: Caller, call: Call, refusal: str | None) -> None:
        """Note a failed call. `refusal` is what a hook or a person said, if it did not run."""
        if call.tool in self.effects:
            call = replace(call, result=refusal or FAILED)
            self.blocked.add(BlockedCall(caller, call, False, is_final=True))
        elif refusal:  # A "no" also ends the violations that led up to it.
            self.blocked.remove_earlier(caller, call)

    def note_objection(self, caller: Caller, call: Call, objection: Objection) -> None:
        if not objection.is_done:
            may_be_an_effect = call.tool in self.effects or not self.effects
            is_final = may_be_an_effect and not objection.is_a_slip
            call = replace(call, result=objection.why)
            self.blocked.add(BlockedCall(caller, call, objection.is_a_slip, is_final))

    def _block(self, agent: Any, use: Any, tool: Any) -> str:
        """Return what the agent is told in place of a result, or "" if the call may run."""
        with self.lock:
            objection = self.replay.verdict(lambda: self._objection_to(agent, use, tool))
            if not objection:
                return ""
            self._just_blocked.add(_name(agent, use))
            self.tries.count(agent, objection)
            self.note_objection(caller_of(agent), Call(use["name"], use["input"]), objection)
            return f"Not done: {objection.why}"

    def _objection_to(self, agent: Any, use: Any, tool: Any) -> Objection | None:
        has_rules = any(rule.tool == use["name"] for rule in self.rules)
        return self.objection(attempt_of(agent, use, tool)) if has_rules else None

    def _who_can_help(self, rule: Rule) -> Iterator[str]:
        """Yield a sentence for each other role whose tools could supply what the rule needs."""
        owners = [role for role in self.roles if rule.tool in names_of(role.tools)]
        needed = {name for owner in owners for name in owner.needs}
        for role in self.roles:
            tools = names_of(role.tools)
            may_have_it = TOOLS in rule.wants() and role.name in needed and tools
            if role not in owners and (may_have_it or set(tools) & set(rule.wants())):
                yield f"The {role.name} has {', '.join(tools)}."


def _name(agent: Any, use: Any) -> str:
    return identity(agent) + str(use["toolUseId"])
