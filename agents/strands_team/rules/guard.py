"""The hook that holds each call to the rules, and writes it in the ledger."""

import threading
import warnings
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from strands import hooks
from strands.middleware import ExecuteToolContext, ExecuteToolStage, ToolResultEvent

from ..outcomes import Call, Refused
from ..roles import Role, names_of
from .calls import attempt_of, fields_of, identity, is_a_colleague, last_uses
from .hide import hidden, text_of
from .kinds import TOOLS, Attempt, Objection, Rule
from .ledger import Ledger
from .made_up import MadeUpIds
from .send_backs import SendBacks
from .unmade import Unmade, UnmadeCalls
from .words import ids_in

MAX_TRIES = 6

_running: ContextVar[str] = ContextVar("running", default="")


class Guard:
    """Holds all the agents of one conversation to the rules. Give it to each, as a hook.

    With `roles`, it can name the colleague who has what is missing. `effects` are the tools that
    change something: a call of one that fails, or that a person refuses, is in `not_made` too.
    An agent may meet one objection in `tries` replies, and objections in three times as many.
    """

    def __init__(
        self,
        rules: Sequence[Rule],
        roles: Sequence[Role] = (),
        ledger: Ledger | None = None,
        effects: Collection[str] = (),
        tries: int = MAX_TRIES,
    ) -> None:
        self.rules, self.roles, self.effects, self.tries = rules, roles, effects, tries
        self.ledger = ledger or Ledger()
        self.reach: WeakKeyDictionary[Any, Collection[str]] = WeakKeyDictionary()
        """For a member of a Swarm that is only a part of the team: all that Swarm's tools."""
        self.checks_ids = bool(rules)
        self._lock = threading.RLock()  # A tool may run an agent in a thread.
        self._wrapped: WeakSet[Any] = WeakSet()
        self._delegations: set[str] = set()
        self._begin_turn()

    @property
    def not_made(self) -> list[Call]:
        """Of the latest message. Each has the reason as its `result`."""
        return [one.call for one in self.unmade.all]

    @contextmanager
    def turn(self, message: object, user: str | None = None) -> Iterator[None]:
        """Around the work on one message from the user, or on a person's answers to interrupts."""
        blocks = message if isinstance(message, list) else [{"text": message}]
        if not any("interruptResponse" in block for block in blocks):
            said = "\n".join(str(block.get("text", "")) for block in blocks)
            self.ledger.note(said=said, user=user)
        self._begin_turn()
        try:
            yield
            if self.send_backs.is_waiting:
                self.ledger.note(blocked=self.unmade.saved())
            elif undone := self.send_backs.undone():
                raise Refused(undone)
        except Exception as error:
            refusal = error.__cause__ or error  # The SDK wraps what a hook raises.
            if not isinstance(refusal, Refused):
                raise
            refusal.not_made = self.not_made
            raise refusal from None

    def objection(self, call: Attempt) -> Objection | None:
        for rule in (rule for rule in self.rules if rule.tool == call.tool):
            try:
                objection = rule.objection(call, self.ledger)
            except Exception:  # In doubt, no.
                objection = Objection("These arguments could not be checked.", is_a_slip=True)
            if objection:
                return replace(objection, why=" ".join([objection.why, *self._who_can_help(rule)]))
        return None

    def count(self, agent: Any, why: str) -> None:
        """Note that one of the calls in the agent's latest reply was blocked."""
        self._latest[identity(agent)] = why

    def register_hooks(self, registry: hooks.HookRegistry, **_: Any) -> None:
        registry.add_callback(hooks.BeforeInvocationEvent, self._start)
        registry.add_callback(hooks.BeforeModelCallEvent, self._stop_if_stubborn)
        # First, so that nobody is asked to approve a blocked call.
        registry.add_callback(hooks.BeforeToolCallEvent, self._check, order=-99)
        registry.add_callback(hooks.BeforeToolCallEvent, self._pass_on, order=99)
        registry.add_callback(hooks.AfterToolCallEvent, self._end, order=-99)
        registry.add_callback(hooks.AfterInvocationEvent, self._stop, order=99)

    def wrap(self, agent: Any) -> None:
        """Puts the rules around the agent's tools, and so outside any middleware added later."""
        if agent not in self._wrapped:
            self._wrapped.add(agent)
            agent.add_middleware(ExecuteToolStage, self._run)

    def _begin_turn(self) -> None:
        self.unmade = UnmadeCalls(self.ledger)
        effects = {*self.effects, *(rule.tool for rule in self.rules)}
        self.made_up = MadeUpIds(self.ledger, effects, self.checks_ids)
        for role in self.roles:
            self.made_up.know(role.prompt)
        self.send_backs = SendBacks(self.rules, self.roles, self.ledger, self.unmade, self.reach)
        self._latest: dict[str, str] = {}
        self._tries: dict[str, Counter[str]] = defaultdict(Counter)
        self._blocked: set[str] = set()

    def _start(self, event: hooks.BeforeInvocationEvent) -> None:
        if not self.roles:
            _check_spelling(self.rules, event.agent)
        with self._lock:
            if _running.get() in self.ledger.under_way:  # This agent runs inside that call.
                self._delegations.add(_running.get())
            self.send_backs.start(event)
            if self.made_up.is_on:
                tools = event.agent.tool_registry.registry.values()
                self.made_up.know(event.agent.system_prompt or "")
                self.made_up.know(" ".join(str(tool.tool_spec) for tool in tools))

    def _pass_on(self, event: hooks.BeforeToolCallEvent) -> None:
        with self._lock:
            self.send_backs.pass_on(event)
            self.made_up.pass_on(event)

    def _stop(self, event: hooks.AfterInvocationEvent) -> None:
        with self._lock:
            if not self.unmade.slips():
                self.made_up.send_back(event)
            self.send_backs.stop(event)
            self.made_up.mask(event)

    def _check(self, event: hooks.BeforeToolCallEvent) -> None:
        self.wrap(event.agent)
        if not event.cancel_tool:
            event.cancel_tool = self._block(event.agent, event.tool_use, event.selected_tool)

    async def _run(self, context: ExecuteToolContext, run: Any) -> AsyncIterator[Any]:
        """Only a call that really runs gets here. It is checked again, as a hook or a person may
        have changed it, and a parallel call may have begun."""
        use, name = context.tool_use, identity(context.agent) + context.tool_use["toolUseId"]
        with self._lock:
            if not (why := self._block(context.agent, use, context.tool)):
                call = attempt_of(context.agent, use, context.tool)
                self.ledger.note(began=name, tool=call.tool, arguments=call.arguments)
        if why:
            content: Any = [{"text": why}]
            yield ToolResultEvent(
                {"toolUseId": use["toolUseId"], "status": "error", "content": content}
            )
            return
        _running.set(name)
        async for event in run(context):
            if "tool_interrupt_event" in event:  # It is begun again once it has its answer.
                self.ledger.note(ended=name)
            yield event

    def _block(self, agent: Any, use: Any, tool: Any) -> str:
        """What the agent is told in place of a result. Empty if the call may run."""
        with self._lock:
            if not (objection := self.objection(attempt_of(agent, use, tool))):
                return ""
            self._blocked.add(identity(agent) + use["toolUseId"])
            self.count(agent, objection.why)
            if not objection.is_done:
                self._note_unmade(agent, use, objection, is_final=not objection.is_a_slip)
            return f"Not done: {objection.why}"

    def _end(self, event: hooks.AfterToolCallEvent) -> None:
        agent, use, result = event.agent, event.tool_use, event.result
        name = identity(agent) + use["toolUseId"]
        result["content"] = hidden(self.rules, result["content"])
        text = text_of(result["content"])
        with self._lock:
            if name in self._blocked:
                self._blocked.remove(name)
            elif result["status"] == "success":
                is_an_agents = is_a_colleague(event.selected_tool) or name in self._delegations
                self.ledger.note(ended=name, result=text, is_an_agents=is_an_agents)
                self._replace(agent, use, is_made=True)
                self.send_backs.found(agent, use, text)
            else:
                self.ledger.note(ended=name)
                self.made_up.know("" if event.cancel_message else text, use["input"])
                if use["name"] in self.effects or event.cancel_message:
                    self._note_failure(event)

    def _note_failure(self, event: hooks.AfterToolCallEvent) -> None:
        """A person's "no" also ends the slips that led up to it."""
        if event.tool_use["name"] in self.effects:
            said = Objection(event.cancel_message or "It failed.")
            self._note_unmade(event.agent, event.tool_use, said, bool(event.cancel_message))
        else:
            self._replace(event.agent, event.tool_use)

    def _note_unmade(self, agent: Any, use: Any, objection: Objection, is_final: bool) -> None:
        self._replace(agent, use)
        given = use["input"] if isinstance(use["input"], dict) else {}
        ids = ids_in({name: value for name, value in given.items() if name != objection.argument})
        about = sorted(word for word in ids if self.ledger.sources_of(word))
        is_final = is_final and use["name"] in self.effects
        why, is_a_slip = objection.why, objection.is_a_slip
        unmade = Unmade(identity(agent), agent.name, use, why, about, None, is_a_slip, is_final)
        unmade.argument, unmade.calls_before = objection.argument, len(self.ledger.this_turn)
        self.unmade.all.append(unmade)

    def _replace(self, agent: Any, use: Any, *, is_made: bool = False) -> None:
        started = self.send_backs.started(agent)
        self.unmade.replace(use, identity(agent), started, last_uses(agent), is_made=is_made)

    def _stop_if_stubborn(self, event: hooks.BeforeModelCallEvent) -> None:
        if why := self._latest.pop(agent := identity(event.agent), None):
            tries = self._tries[agent]
            tries[why] += 1
            if tries[why] >= self.tries or tries.total() >= 3 * self.tries:
                raise Refused(f"The {event.agent.name} kept breaking a rule. {why}")

    def _who_can_help(self, rule: Rule) -> Iterator[str]:
        owners = [role for role in self.roles if rule.tool in names_of(role.tools)]
        needed = {name for owner in owners for name in owner.needs}
        for role in self.roles:
            tools = names_of(role.tools)
            may_have_it = TOOLS in rule.wants() and role.name in needed and tools
            if role not in owners and (may_have_it or set(tools) & set(rule.wants())):
                yield f"The {role.name} has {', '.join(tools)}."


def _check_spelling(rules: Sequence[Rule], agent: Any) -> None:
    """A misspelt rule would guard nothing. A tool that this agent lacks may be a colleague's, so
    only a slip of a letter or two gets a warning."""
    tools = agent.tool_registry.registry
    for rule in rules:
        if rule.tool in tools:
            takes = fields_of(tools[rule.tool])
            for name in {*getattr(rule, "arguments", ()), *getattr(rule, "per", ())} - takes.keys():
                raise ValueError(f"A rule names {name!r}, which {rule.tool} does not take.")
            continue
        for name in tools.keys() - {other.tool for other in rules}:
            if _is_a_typo(rule.tool, name):
                warnings.warn(f"A rule is for {rule.tool}. Did you mean {name}?", stacklevel=1)


def _is_a_typo(one: str, other: str) -> bool:
    """One letter more, less or other, or two that have changed places."""
    while one[:1] == other[:1] != "":
        one, other = one[1:], other[1:]
    while one[-1:] == other[-1:] != "":
        one, other = one[:-1], other[:-1]
    return max(len(one), len(other)) == 1 or (len(one) == 2 and one == other[::-1])
