"""Sends an agent back when it stops with its work undone. Each send-back has a bound.

A rule that only blocked would turn harm into a lie: the payment is stopped, and the model says
"Paid".
"""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from strands import hooks

from ..outcomes import Refused
from ..roles import Role, names_of
from .calls import HANDOFF, REPLY, identity, is_a_colleague
from .kinds import TOOLS, From, Rule, Then
from .ledger import Ledger
from .unmade import UnmadeCalls, notice
from .words import ids_in, words_in

MAX_REMINDERS = 2
WITH_THE_IDS = "Your colleagues need the ids that your tools found. Report again, with those."
PUT_RIGHT = "Put that right if you can. If not, say so."


class SendBacks:
    """For one turn."""

    def __init__(
        self,
        rules: Sequence[Rule],
        roles: Sequence[Role],
        ledger: Ledger,
        unmade: UnmadeCalls,
        reach: Mapping[Any, Collection[str]],
    ) -> None:
        self.reach = reach
        self.rules, self.roles, self.ledger, self.unmade = rules, roles, ledger, unmade
        self.is_waiting = False
        """An agent has stopped to ask a person."""
        self._started: dict[str, int] = {}
        self._reminders: Counter[tuple[str, str]] = Counter()
        self._ids: dict[str, set[str]] = defaultdict(set)
        self._first_reports: dict[str, str] = {}
        self._has_handed_off: set[str] = set()

    def undone(self) -> str:
        """What the whole team has yet to do. Empty if nothing."""
        return " ".join(filter(None, [notice(self.unmade.slips()), *map(str, self._owed())]))

    def start(self, event: hooks.BeforeInvocationEvent) -> None:
        self._started.setdefault(identity(event.agent), time.time_ns())

    def started(self, agent: Any) -> int:
        return self._started.get(identity(agent), 0)

    def found(self, agent: Any, use: Any, result: str) -> None:
        """Note a call that has succeeded."""
        if use["name"] == HANDOFF:
            self._has_handed_off.add(identity(agent))
        elif (
            self._is_wanted(agent.name, use["name"]) and identity(agent) not in self._first_reports
        ):
            self._ids[identity(agent)] |= ids_in(result) - ids_in(use["input"])

    def pass_on(self, event: hooks.BeforeToolCallEvent) -> None:
        """A member of a Swarm stops with a call."""
        agent, use = event.agent, event.tool_use
        if event.cancel_tool or use["name"] not in (HANDOFF, REPLY):
            return
        if use["name"] == REPLY:
            event.cancel_tool = self._reminder(agent, self.undone())
        elif slips := self.unmade.slips(identity(agent)):
            self.unmade.leave(identity(agent))
            told = {"message": notice(slips), "context": None}
            event.tool_use = {**use, "input": use["input"] | told}
        else:
            reminder = self._reminder(agent, self._own_undone(agent, agent.tool_names))
            event.cancel_tool = reminder or self._ask_for_the_ids(agent, str(use["input"]))

    def stop(self, event: hooks.AfterInvocationEvent) -> None:
        agent, result = event.agent, event.result
        self.is_waiting |= bool(result and result.interrupts)
        if not result:
            self.unmade.leave(identity(agent))
        if not result or result.interrupts or event.resume:
            return
        if identity(agent) in self._has_handed_off:
            return
        if self._answers_for_all(agent):
            undone = self.undone()
        else:
            undone = self._own_undone(agent, self.reach.get(agent, agent.tool_names))
        has_ended = result.stop_reason == "end_turn" or result.structured_output
        if has_ended and (reminder := self._reminder(agent, undone)):
            event.resume = reminder
        elif slips := self.unmade.slips(identity(agent)):
            if result.structured_output:  # A hook cannot take a typed report back.
                raise Refused(notice(slips))
            # Whatever it has claimed, this is what its colleagues read.
            result.message["content"] = [{"text": notice(slips)}]
        elif has_ended and not result.structured_output and HANDOFF not in agent.tool_names:
            self._hold_to_the_ids(event, result)
        if not event.resume:
            self.unmade.leave(identity(agent))

    def _answers_for_all(self, agent: Any) -> bool:
        """A lead can ask a colleague, and a member of a Swarm can hand off to one."""
        tools = agent.tool_registry.registry
        is_a_member = HANDOFF in tools and REPLY not in tools and agent not in self.reach
        return is_a_member or any(map(is_a_colleague, tools.values()))

    def _own_undone(self, agent: Any, tools: Collection[str]) -> str:
        owed = (rule for rule in self._owed() if set(rule.one_of) & set(tools))
        slips = notice(self.unmade.slips(identity(agent)))
        return " ".join(filter(None, [slips, *map(str, owed)]))

    def _owed(self) -> list[Then]:
        return [rule for rule in self.rules if isinstance(rule, Then) and rule.is_owed(self.ledger)]

    def _reminder(self, agent: Any, undone: str) -> str:
        """Empty if there is nothing to say, or if that has been said often enough. The count
        starts again when a required step has been taken."""
        if not undone:
            return ""
        key = identity(agent), " ".join(map(str, self._owed()))
        self._reminders[key] += 1
        return f"{undone} {PUT_RIGHT}" if self._reminders[key] <= MAX_REMINDERS else ""

    def _hold_to_the_ids(self, event: hooks.AfterInvocationEvent, result: Any) -> None:
        first = self._first_reports.get(identity(event.agent), "")
        if first not in str(result):
            result.message["content"].append({"text": first})  # Or it would be lost.
        if asking := self._ask_for_the_ids(event.agent, str(result).strip()):
            event.resume = asking

    def _ask_for_the_ids(self, agent: Any, report: str) -> str:
        """It is asked once, as the ids may truly be of no use."""
        ids = self._ids.pop(identity(agent), None)
        if not ids or not ids.isdisjoint(words_in(report)):
            return ""
        self._first_reports[identity(agent)] = report
        return WITH_THE_IDS

    def _is_wanted(self, role: str, tool: str) -> bool:
        """Whether a colleague's call must copy a value from this tool."""
        rules = (r for r in self.rules if isinstance(r, From) and {tool, TOOLS} & set(r.wants()))
        guarded = {rule.tool for rule in rules}
        return any(role in r.needs and guarded & set(names_of(r.tools)) for r in self.roles)
