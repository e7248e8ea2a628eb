"""The hook that enforces the rules. It connects the SDK's events to four parts:

checks      blocks calls that break a rule
reminders   asks an agent to retry when it stops with work undone
made_up     checks the ids in what an agent says
tries       stops an agent that keeps breaking a rule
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
from .reminders import Reminders
from .spelling import check_rules
from .tries import MAX_TRIES, Tries
from .words import values_in


class Guard:
    """A Strands hook that enforces rules on all the agents of one conversation.

    Create one for each conversation, give it to every agent in `hooks=`, and wrap the work on each
    message in `with guard.turn(message):`.

    Args:
        rules: The rules to enforce.
        roles: The agents' roles, if you use them. A blocked agent is then told which role has the
            tool that it needs.
        ledger: The record of the conversation that the rules read. By default it is in memory.
        effects: The names of the tools that have side effects. If a call of one fails or a person
            refuses it, that call is listed in `not_made` too.
        tries: An agent is stopped after this many model replies are blocked for the same reason, or
            after three times as many for any reasons.
        sub_agents: The names of your own tools that pass a task to other agents.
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
        self.rules, self.roles, self.effects, self._max_tries = rules, roles, effects, tries
        self.ledger, self.replay, self.sub_agents = ledger or Ledger(), Replay(), sub_agents
        self.reach: WeakKeyDictionary[Any, Collection[str]] = WeakKeyDictionary()
        """For each member of a Swarm that is nested in the team, the tools of that whole Swarm."""
        self._lock = threading.RLock()  # A tool may run an agent in a thread.
        self._wrapped: WeakSet[Any] = WeakSet()
        self._begin_turn()

    @property
    def not_made(self) -> list[Call]:
        """The latest message's blocked calls. Each has the reason as its `result`."""
        return [one.call for one in self.blocked.all]

    @property
    def made_instead(self) -> list[Call]:
        """The latest message's successful calls that replaced a blocked call with other
        arguments."""
        return list(self.blocked.replacements)

    @contextmanager
    def turn(self, message: object, user: str | None = None) -> Iterator[None]:
        """Wrap the work on one message, or on a person's answers to interrupts.

        Raises `Refused` at the end if a recoverable violation was never corrected.
        """
        blocks = message if isinstance(message, list) else [{"text": message}]
        if not any("interruptResponse" in block for block in blocks):
            said = "\n".join(str(block.get("text", "")) for block in blocks)
            self.ledger.note(said=said, user=user)
        self._begin_turn()
        try:
            yield
            if self.reminders.is_waiting:
                self.ledger.note(blocked=self.blocked.saved())
            elif undone := self.reminders.undone():
                raise Refused(undone)
        except Exception as error:
            refusal = error.__cause__ or error  # The SDK wraps what a hook raises.
            if not isinstance(refusal, Refused):
                raise
            refusal.not_made = self.not_made
            raise refusal from None

    def objection(self, call: Attempt) -> Objection | None:
        """Return the first objection that a rule has to this call, or None."""
        return self.checks.objection(call)

    def count(self, agent: Any, why: str) -> None:
        """Count a call that another hook has blocked as one of the agent's tries."""
        self.tries.count(agent, Objection(why))

    def register_hooks(self, registry: hooks.HookRegistry, **_: Any) -> None:
        registry.add_callback(hooks.BeforeToolCallEvent, self._add_middleware, order=-99)
        self.register_callbacks(registry)

    def register_callbacks(self, registry: Any) -> None:
        """Register the hooks only, for a caller that adds `around_tool` as middleware itself."""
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
        self.blocked, self.tries = BlockedCalls(ledger.blocked), Tries(self._max_tries)
        self.made_up = MadeUpIds(ledger, ids, {*self.effects, *(rule.tool for rule in self.rules)})
        for role in self.roles:
            self.made_up.know(role.prompt)
        self.reminders = Reminders(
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
            reminders=self.reminders,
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
            self.reminders.pass_on(event)
            self.made_up.pass_on(event)

    def _stop(self, event: hooks.AfterInvocationEvent) -> None:
        with self._lock:
            if self.made_up.is_on and not self.blocked.to_fix():
                self.made_up.ask_to_correct(event)
            self.reminders.stop(event)
            self.made_up.mask(event)
