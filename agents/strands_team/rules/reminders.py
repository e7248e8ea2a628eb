"""Asks an agent to retry, a limited number of times, when it stops with work undone.

Blocking a call is not enough. The payment would be stopped, but the model could still say "Paid".
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from strands import hooks

from ..outcomes import Refused
from ..roles import Role, names_of
from .blocked import BlockedCalls, notice
from .calls import HANDOFF, identity, is_a_sub_agent
from .ids import Ids
from .kinds import TOOLS, Rule, Then
from .ledger import Ledger
from .words import values_in

MAX_REMINDERS = 2
WITH_THE_IDS = "Your colleagues need the ids that your tools found. Report again, with those."
ASK_TO_FIX = "Put that right if you can. If not, say so."


class Reminders:
    """Tracks undone work, and the reminders that each agent has had, during one turn."""

    def __init__(
        self,
        rules: Sequence[Rule],
        roles: Sequence[Role],
        ledger: Ledger,
        blocked: BlockedCalls,
        reach: Mapping[Any, Collection[str]],
        sub_agents: Collection[str],
    ) -> None:
        self.reach, self.sub_agents = reach, sub_agents
        self.rules, self.roles, self.ledger, self.blocked = rules, roles, ledger, blocked
        self.is_waiting = False
        """An agent has stopped to ask a person."""
        self._counts: Counter[tuple[str, str]] = Counter()
        self._ids: dict[str, set[str]] = defaultdict(set)
        self._first_reports: dict[str, str] = {}
        self._has_handed_off: set[str] = set()

    def undone(self) -> str:
        """Describe what the whole team still has to do. Return "" if there is nothing."""
        return " ".join(filter(None, [notice(self.blocked.to_fix()), *map(str, self._owed())]))

    def found(self, agent: Any, use: Any, result: str) -> None:
        """Note a call that has succeeded."""
        if use["name"] == HANDOFF:
            self._has_handed_off.add(identity(agent))
        elif identity(agent) not in self._first_reports:
            ids = self._wanted_ids(agent.name, use["name"])
            given = ids.in_("\n".join(values_in(use["input"])))
            self._ids[identity(agent)] |= {*ids.in_(result)} - {*given}

    def pass_on(self, event: hooks.BeforeToolCallEvent) -> None:
        """Check a hand-off, which is how a member of a Swarm stops."""
        agent, use = event.agent, event.tool_use
        if event.cancel_tool or use["name"] != HANDOFF:
            return
        if violations := self.blocked.to_fix(identity(agent)):
            self.blocked.note_stop(identity(agent))
            told = {"message": notice(violations), "context": None}
            event.tool_use = {**use, "input": use["input"] | told}
        else:
            report = "\n".join(values_in(use["input"]))
            reminder = self._reminder(agent, self._own_undone(agent, agent.tool_registry.registry))
            event.cancel_tool = reminder or self._ask_for_the_ids(agent, report)

    def stop(self, event: hooks.AfterInvocationEvent) -> None:
        """Remind an agent that is stopping with work undone, or else correct its report."""
        agent, result = event.agent, event.result
        self.is_waiting |= bool(result and result.interrupts)
        if not result:
            self.blocked.note_stop(identity(agent))
        if not result or result.interrupts or event.resume:
            return
        if identity(agent) in self._has_handed_off:
            self.blocked.note_stop(identity(agent))
            return
        if self._can_delegate(agent):
            undone = self.undone()
        else:
            undone = self._own_undone(agent, self.reach.get(agent, agent.tool_registry.registry))
        has_ended = result.stop_reason == "end_turn" or result.structured_output
        if has_ended and (reminder := self._reminder(agent, undone)):
            event.resume = reminder
        elif violations := self.blocked.to_fix(identity(agent)):
            if result.structured_output:  # A hook cannot replace structured output.
                raise Refused(notice(violations))
            # Other agents read this in place of whatever the agent has claimed.
            result.message["content"] = [{"text": notice(violations)}]
        elif (
            has_ended
            and not result.structured_output
            and HANDOFF not in agent.tool_registry.registry
        ):
            self._require_the_ids(event, result)
        if not event.resume:
            self.blocked.note_stop(identity(agent))

    def _can_delegate(self, agent: Any) -> bool:
        """Return whether the agent can get others to do work, as a lead or a Swarm's member can."""
        tools = agent.tool_registry.registry
        is_a_member = HANDOFF in tools and agent not in self.reach
        return is_a_member or any(is_a_sub_agent(t, self.sub_agents) for t in tools.values())

    def _own_undone(self, agent: Any, tools: Collection[str]) -> str:
        owed = (rule for rule in self._owed() if set(rule.one_of) & set(tools))
        violations = notice(self.blocked.to_fix(identity(agent)))
        return " ".join(filter(None, [violations, *map(str, owed)]))

    def _owed(self) -> list[Then]:
        return [rule for rule in self.rules if isinstance(rule, Then) and rule.is_owed(self.ledger)]

    def _reminder(self, agent: Any, undone: str) -> str:
        """Return a reminder of undone work, or "" if there is none or it has been sent enough.

        The count of reminders starts again when a required step has been taken.
        """
        if not undone:
            return ""
        key = identity(agent), " ".join(map(str, self._owed()))
        self._counts[key] += 1
        return f"{undone} {ASK_TO_FIX}" if self._counts[key] <= MAX_REMINDERS else ""

    def _require_the_ids(self, event: hooks.AfterInvocationEvent, result: Any) -> None:
        first = self._first_reports.get(identity(event.agent), "")
        if first not in str(result):
            result.message["content"].append({"text": first})  # Keep its first report too.
        if asking := self._ask_for_the_ids(event.agent, str(result).strip()):
            event.resume = asking

    def _ask_for_the_ids(self, agent: Any, report: str) -> str:
        """Ask for the ids that a report left out. Ask only once, as they may not be needed."""
        ids = self._ids.pop(identity(agent), None)
        if not ids or not ids.isdisjoint(Ids(self.rules).in_(report)):
            return ""
        self._first_reports[identity(agent)] = report
        return WITH_THE_IDS

    def _wanted_ids(self, role: str, tool: str) -> Ids:
        """Return the kinds of id that a later agent's call must copy from this tool."""
        later = {name for r in self.roles if role in r.needs for name in names_of(r.tools)}
        rules = (rule for rule in self.rules if rule.tool in later)
        return Ids(rule for rule in rules if {tool, TOOLS} & set(rule.wants()))
