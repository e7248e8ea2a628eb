"""The hook that holds agents to the rules. It connects the SDK's events to four parts:

`checks` blocks calls, `send_backs` asks an agent to finish its work, `made_up` checks the ids in
what it says, and `tries` stops one that keeps breaking a rule.
"""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from strands import hooks
from strands.middleware import ExecuteToolContext, ExecuteToolStage

from ..outcomes import Call, Refused
from ..roles import Role
from .blocked import BlockedCalls
from .calls import identity
from .checks import CallChecks, Replay
from .ids import Ids
from .kinds import Attempt, Objection, Rule
from .ledger import Ledger
from .made_up import MadeUpIds
from .send_backs import SendBacks
from .spelling import check_rules
from .tries import MAX_TRIES, Tries
from .words import values_in


class Guard:
    """Holds all the agents of one conversation to the rules. Give it to each, as a hook.

    With `roles`, it can name the agent that has what is missing. `effects` are the tools that
    change something: a call of one that fails, or that a person refuses, is in `not_made` too.
    An agent may meet one objection in `tries` replies, and objections in three times as many.
    `sub_agents` are the names of your own tools that pass a task to other agents.
    """

    def __init__(
        self,
        rules: Sequence[Rule],
        roles: Sequence[Role] = (),
        ledger: Ledger | None = None,
        effects: Collection[str] = (),
        tries: int = MAX_TRIES,
        sub_agents: Collection[str] = (),
    ) -> None:
        self.rules, self.roles, self.effects, self._most_tries = rules, roles, effects, tries
        self.ledger, self.replay, self.sub_agents = ledger or Ledger(), Replay(), sub_agents
        self.reach: WeakKeyDictionary[Any, Collection[str]] = WeakKeyDictionary()
        """For a member of a Swarm that is only a part of the team: all that Swarm's tools."""
        self._lock = threading.RLock()  # A tool may run an agent in a thread.
        self._wrapped: WeakSet[Any] = WeakSet()
        self._begin_turn()

    @property
    def not_made(self) -> list[Call]:
        """The latest message's blocked calls. Each has the reason as its `result`."""
        return [one.call for one in self.blocked.all]

    @property
    def made_instead(self) -> list[Call]:
        """The latest message's calls that replaced a blocked call with other arguments."""
        return list(self.blocked.replacements)

    @contextmanager
    def turn(self, message: object, user: str | None = None) -> Iterator[None]:
        """Put this around the work on one message, or on a person's answers to interrupts."""
        blocks = message if isinstance(message, list) else [{"text": message}]
        if not any("interruptResponse" in block for block in blocks):
            said = "\n".join(str(block.get("text", "")) for block in blocks)
            self.ledger.note(said=said, user=user)
        self._begin_turn()
        try:
            yield
            if self.send_backs.is_waiting:
                self.ledger.note(blocked=self.blocked.saved())
            elif undone := self.send_backs.undone():
                raise Refused(undone)
        except Exception as error:
            refusal = error.__cause__ or error  # The SDK wraps what a hook raises.
            if not isinstance(refusal, Refused):
                raise
            refusal.not_made = self.not_made
            raise refusal from None

    def objection(self, call: Attempt) -> Objection | None:
        return self.checks.objection(call)

    def count(self, agent: Any, why: str) -> None:
        """Count a call that another hook has blocked as one of the agent's tries."""
        self.tries.count(agent, Objection(why))

    def register_hooks(self, registry: hooks.HookRegistry, **_: Any) -> None:
        registry.add_callback(hooks.BeforeToolCallEvent, self._add_middleware, order=-99)
        self.register_callbacks(registry)

    def register_callbacks(self, registry: Any) -> None:
        """For a caller that adds `around_tool` as middleware itself."""
        registry.add_callback(hooks.BeforeInvocationEvent, self._start)
        registry.add_callback(hooks.BeforeModelCallEvent, lambda event: self.tries.check(event))
        registry.add_callback(hooks.BeforeToolsEvent, lambda event: self.checks.note_reply(event))
        # First, so that nobody is asked to approve a blocked call.
        registry.add_callback(hooks.BeforeToolCallEvent, lambda e: self.checks.before(e), order=-99)
        registry.add_callback(hooks.BeforeToolCallEvent, self._pass_on, order=99)
        registry.add_callback(hooks.AfterToolCallEvent, lambda e: self.checks.after(e), order=-99)
        registry.add_callback(hooks.AfterInvocationEvent, self._stop, order=99)

    def around_tool(self, context: ExecuteToolContext, run: Any) -> Any:
        return self.checks.around(context, run)

    def _begin_turn(self) -> None:
        ids, ledger = Ids(self.rules), self.ledger
        self.blocked, self.tries = BlockedCalls(ledger.blocked), Tries(self._most_tries)
        self.made_up = MadeUpIds(ledger, ids, {*self.effects, *(rule.tool for rule in self.rules)})
        for role in self.roles:
            self.made_up.know(role.prompt)
        self.send_backs = SendBacks(
            self.rules, self.roles, ledger, self.blocked, self.reach, self.sub_agents
        )
        self.checks = CallChecks(
            rules=self.rules,
            roles=self.roles,
            effects=self.effects,
            sub_agents=self.sub_agents,
            ledger=ledger,
            blocked=self.blocked,
            tries=self.tries,
            made_up=self.made_up,
            send_backs=self.send_backs,
            replay=self.replay,
            lock=self._lock,
        )

    def _add_middleware(self, event: hooks.BeforeToolCallEvent) -> None:
        if event.agent not in self._wrapped:
            self._wrapped.add(event.agent)
            event.agent.add_middleware(ExecuteToolStage, self.around_tool)

    def _start(self, event: hooks.BeforeInvocationEvent) -> None:
        if not self.roles:
            check_rules(self.rules, event.agent)
        with self._lock:
            self.blocked.note_start(identity(event.agent), self.checks.task_of_a_new_agent())
            if self.made_up.is_on:
                tools = event.agent.tool_registry.registry.values()
                self.made_up.know(event.agent.system_prompt or "")
                self.made_up.know("\n".join(values_in([tool.tool_spec for tool in tools])))

    def _pass_on(self, event: hooks.BeforeToolCallEvent) -> None:
        with self._lock:
            self.send_backs.pass_on(event)
            self.made_up.pass_on(event)

    def _stop(self, event: hooks.AfterInvocationEvent) -> None:
        with self._lock:
            if self.made_up.is_on and not self.blocked.to_fix():
                self.made_up.send_back(event)
            self.send_backs.stop(event)
            self.made_up.mask(event)
