"""Finds the model calls in a run's record that a change to the wiring would avoid."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from strands_testkit.model.request import CHARACTERS_PER_TOKEN, ToolUse, to_json
from strands_testkit.model.steps import HANDOFF
from strands_testkit.traces.calls import Link, ModelCall
from strands_testkit.traces.record.entries import Visit, is_a_tool, reply_text

from .breakdown import LARGE_RESULT
from .calls import BilledCall
from .changes import Change, Kind
from .joins import Joins

Billed = Mapping[ModelCall, BilledCall]

_MIN_DATA = 200
"""In characters."""


class WasteFinder:
    """Marks calls with the change that avoids them, and keeps what the findings will name."""

    def __init__(self) -> None:
        self.seen: Counter[Change] = Counter()
        """For each change, how many model calls it would avoid or shorten."""
        self.tools: dict[Change, dict[str, int]] = {}
        """For each change, the tools that it concerns, with the size of their largest result."""
        self._is_used: dict[str, dict[str, bool]] = {}
        """By agent, each tool that it was offered."""
        self._sure_parents: dict[tuple[str, str], set[str]] = {}
        """By node and agent, the parents that ran whenever it did."""
        self._needs_the_lead: set[tuple[str, str]] = set()
        """Each lead and tool where the lead did more with a result than repeat it."""

    @property
    def changes(self) -> list[Change]:
        return list(filter(self._suits_every_run, self.seen))

    def _suits_every_run(self, change: Change) -> bool:
        """Return whether the change is safe in every run that was seen.

        `delegate=True` ends the lead's turn at every call of its tool. A node that waits for a
        parent that does not run never starts.
        """
        if join := change.join:
            return self._sure_parents[join.node, join.agent].issuperset(join.parents)
        is_a_repeat = change.kind is Kind.LEAD_REPEATS
        return not (is_a_repeat and (change.agent, change.names[0]) in self._needs_the_lead)

    @property
    def unused_tools(self) -> dict[str, list[str]]:
        """Each agent's unused tools. They are not a finding, as other requests may need them."""
        return {
            agent: [name for name, is_used in tools.items() if not is_used and name != HANDOFF]
            for agent, tools in self._is_used.items()
        }

    def look_at(self, visits: Sequence[Visit], billed: Billed) -> None:
        inner: dict[int, list[Visit]] = {}
        for visit in visits:
            if visit.use:
                inner.setdefault(id(visit.use), []).append(visit)
        setups: set[Link] = set()
        for visit in visits:
            calls = [call for call in visit.calls if call in billed]
            is_used, setup = self._is_used.setdefault(visit.agent, {}), visit.calls[0].last.first
            for spec in setup.value["tools"] if setup not in setups else ():
                is_used.setdefault(spec["name"], False)
            setups.add(setup)
            if used := {use.name: True for call in calls for use in call.tool_uses}:
                is_used |= used
                self._after_a_hand_off(visit, calls, billed)
                self._repeated_answer(visit, calls, inner, billed)
                self._repeated_calls(visit, calls, billed)
                self._large_results(visit, calls)
        if any(visit.follows_a_member and not visit.is_in_a_swarm for visit in visits):
            self._early_joins(Joins(visits), billed)

    def _avoid(self, call: BilledCall, change: Change) -> None:
        if not call.avoided_by:
            call.avoided_by = change
            self.seen[change] += 1

    def _after_a_hand_off(self, visit: Visit, calls: list[ModelCall], billed: Billed) -> None:
        """Mark a Swarm agent's call after its hand-off, unless the agent went on to use a tool."""
        if not (visit.is_in_a_swarm and calls[1:]) or calls[-1].tool_uses:
            return
        hand_off = visit.hand_off
        if any(use is hand_off for use in calls[-2].tool_uses):
            self._avoid(billed[calls[-1]], Change(Kind.CALL_AFTER_HANDOFF, visit.agent))

    def _repeated_answer(
        self, visit: Visit, calls: list[ModelCall], inner: Mapping[int, list[Visit]], billed: Billed
    ) -> None:
        for call, following in pairwise(calls) if inner else ():
            for use in call.tool_uses:
                if not (use.ok and (agents := inner.get(id(use)))):
                    continue
                is_last_step = len(call.tool_uses) == 1 and not following.tool_uses
                words = reply_text(following).split()
                if is_last_step and len(agents) == 1 and words == agents[0].answer.split() != []:
                    names = use.name, agents[0].agent
                    self._avoid(billed[following], Change(Kind.LEAD_REPEATS, visit.agent, names))
                else:
                    self._needs_the_lead.add((visit.agent, use.name))

    def _repeated_calls(self, visit: Visit, calls: list[ModelCall], billed: Billed) -> None:
        names = [use.name for call in calls for use in call.tool_uses]
        if len(set(names)) == len(names):
            return
        uses = [use for call in calls for use in call.tool_uses if is_a_tool(use, call)]
        repeats, change = (
            set(map(id, _repeats_among(uses))),
            Change(Kind.REPEATED_CALL, visit.agent),
        )
        for call, following in pairwise(calls) if repeats else ():
            if not (own := [use for use in call.tool_uses if id(use) in repeats]):
                continue
            one, added = billed[call], billed[following].input - billed[call].input
            one.shortened_by = change
            one.saved_in_later_requests = max(added, 0) * len(own) // len(call.tool_uses)
            if len(own) == len(call.tool_uses):
                one.avoided_by = change
            self.seen[change] += len(own)
            self.tools.setdefault(change, {}).update(dict.fromkeys((use.name for use in own), 0))

    def _large_results(self, visit: Visit, calls: list[ModelCall]) -> None:
        for use in (use for call in calls for use in call.tool_uses):
            if (size := len(use.result or "") // CHARACTERS_PER_TOKEN) > LARGE_RESULT:
                sizes = self.tools.setdefault(Change(Kind.LARGE_RESULT, visit.agent), {})
                sizes[use.name] = max(size, sizes.get(use.name, 0))

    def _early_joins(self, joins: Joins, billed: Billed) -> None:
        for node, parents in joins.parents_at_the_end():
            self._sure_parents.setdefault(node, parents).intersection_update(parents)
        for early, change in joins.early_runs().items():
            calls = [billed[call] for call in early.calls if call in billed]
            for call in calls:
                call.avoided_by = change
                self.seen[change] += 1
            if calls:  # A node keeps its messages from one run to the next.
                first, last = calls[0], calls[-1]
                start = first.before.input + first.before.output if first.before else first.setup
                last.shortened_by, last.saved_in_later_requests = (
                    change,
                    last.input + last.output - start,
                )


def _repeats_among(uses: Sequence[ToolUse]) -> Iterator[ToolUse]:
    """Yield the calls that had been made before, with the same result.

    If a call's result ever changes, the agent is polling or checking its work. After another tool
    has run, only a call that fetches data again counts. One that has no arguments or a short result
    more likely checks some state or sets it.
    """
    names = Counter(use.name for use in uses)
    changes_tool = (one.name != other.name for one, other in pairwise(uses))
    stretches = list(accumulate(changes_tool, initial=0))
    by_key: dict[tuple[str, str], list[int]] = {}
    for number, use in enumerate(uses):
        if names[use.name] > 1 and use.ok:
            by_key.setdefault((use.name, to_json(use.arguments)), []).append(number)
    for numbers in by_key.values():
        if len({uses[number].result for number in numbers}) == 1:
            for earlier, number in pairwise(numbers):
                use = uses[number]
                fetches_data = use.arguments and len(use.result or "") >= _MIN_DATA
                if fetches_data or stretches[earlier] == stretches[number]:
                    yield use
