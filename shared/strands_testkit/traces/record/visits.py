"""Groups model calls into visits, and nests each visit inside the one that called it.

The recorded invocations say where a call belongs. Older recordings and untracked runs have none, so
for those the order of the calls and the ids of the tool calls are used.
"""

from collections.abc import Iterator

from ...model.causality import Point
from ...model.request import ToolUse, texts_of, to_json
from ..calls import UNNAMED, ModelCall
from ..invocations import Invocation
from .entries import Visit, calls_a_tool, identity_of, is_a_tool
from .quotes import SHORTEST_PHRASE, Quotes, values_in


class Visits:
    def __init__(self) -> None:
        self.all: list[Visit] = []
        self.of_call: dict[ModelCall, Visit] = {}
        self.of_invocation: dict[Invocation, Visit] = {}
        self._at: dict[Point, ModelCall] = {}
        self._passed: set[Point] = set()
        self._unfinished: list[ModelCall] = []
        """Calls that were still running when a later one began."""
        self._asked: dict[str, Visit] = {}
        """By the id of a tool call: the latest visit to have made it."""
        self._failed: dict[tuple[str, int], Visit] = {}
        self._replied: dict[tuple[object, ...], Visit] = {}
        self._arguments: dict[ModelCall, Quotes[ToolUse]] = {}

    def newly_finished(self, call: ModelCall) -> list[ModelCall]:
        """Return the earlier calls that are newly known to have finished before this one.

        Call this before any other method for the same call.
        """
        found, pending = self._unfinished, list(call.point.after)
        while pending:
            if (point := pending.pop()) not in self._passed:
                self._passed.add(point)
                found += [self._at[point]] if point in self._at else []
                pending += point.after
        self._unfinished = [one for one in found if not (one.reply or one.error)]
        finished = sorted(
            (c for c in found if c.reply or c.error), key=lambda c: (c.depth, c.place)
        )
        for one in finished:
            visit = self.of_call[one]
            self._asked |= dict.fromkeys(one.uses_by_id, visit)
            if one.reply:
                self._replied[(one.agent, id(one.last.value), *texts_of(one.reply.content))] = visit
            else:
                self._failed[one.agent, id(one.last.value)] = visit
        return finished

    def continued_by(self, call: ModelCall, *, is_mid_turn: bool) -> Visit | None:
        """Return the visit that this call continues, or None if it begins a new one."""
        visit = self.of_invocation.get(call.invocation) if call.invocation else None
        if visit and visit.agent == call.agent:
            return visit
        own = self.with_the_history_of(call)
        for block in call.last.value.get("content", ()):  # As after an approval.
            use_id = block.get("toolResult", {}).get("toolUseId")
            for visit in (own, self._asked.get(use_id)):
                if visit and visit.agent == call.agent and use_id in visit.calls[-1].uses_by_id:
                    return visit
        retried = self._failed.pop((call.agent, id(call.last.value)), None)
        if retried and retried.calls[-1].error and not (retried.is_closed or call.opens_turn):
            return retried
        if not own or own.is_closed or call.invocation:
            return None
        # The SDK asks again for structured output, and a rule asks again within a turn.
        is_asked_again = call.tool_choice or (
            is_mid_turn and self._nearest(call) == [own.calls[-1]]
        )
        return own if is_asked_again else None

    def with_the_history_of(self, call: ModelCall) -> Visit | None:
        """Return the visit whose last request and reply are this request's history."""
        if call.previous in self.of_call:
            return self.of_call[call.previous]
        # The system prompt or the tools have changed, as they do when the SDK forces a tool.
        reply = call.last.before
        if not (reply and reply.own and reply.before):
            return None
        return self._replied.get((call.agent, id(reply.before.value), *reply.texts))

    def extend(self, visit: Visit, call: ModelCall) -> None:
        self._arguments.pop(visit.calls[-1], None)
        visit.calls.append(call)
        visit.is_closed = False
        self._note(visit, call)

    def begin(self, call: ModelCall) -> Visit:
        visit = Visit([call], call.invocation)
        if call.invocation:
            visit.caller, visit.use = self._recorded_caller(visit)
        if not (call.opens_turn or visit.is_called_by_code):
            visit.caller, visit.use = self._inferred_caller(call)
        if visit.caller:
            visit.caller.inner.append(visit)
        self.all.append(visit)
        self._note(visit, call)
        return visit

    def arguments_of(self, call: ModelCall, use: ToolUse | None = None) -> Quotes[ToolUse]:
        """Return an index of the arguments of one tool call in a reply, or of all of them."""
        if use is None and call in self._arguments:
            return self._arguments[call]
        quotes: Quotes[ToolUse] = Quotes()
        for one in [use] if use else reversed(call.tool_uses):
            for text in {to_json(one.arguments), *values_in(one.arguments)}:
                quotes.add(text, one)
        if use is None:
            self._arguments[call] = quotes
        return quotes

    def feeding(self, node: Invocation) -> list[Visit]:
        """Return the visits whose answers a node of code was given, directly or through others."""
        found, seen, pending = [], {node}, [node]
        while pending:
            for parent in pending.pop().inputs.values():
                if visit := self.of_invocation.get(parent):
                    found.append(visit)
                elif parent not in seen:
                    seen.add(parent)
                    pending.append(parent)
        return found

    def _note(self, visit: Visit, call: ModelCall) -> None:
        self.of_call[call], self._at[call.point] = visit, call
        visit.place = call.invocation
        if invocation := visit.invocation:
            self.of_invocation.setdefault(invocation, visit)
        # A caller that is replayed from a journal has a new invocation, and may make no call in it.
        caller, outer = visit.caller, invocation.parent if invocation else None
        for agent in (one for one in outer.outwards() if one.kind == "agent") if outer else ():
            if caller and self.of_invocation.setdefault(agent, caller) is caller:
                caller.place, caller = agent, caller.caller

    def _recorded_caller(self, visit: Visit) -> tuple[Visit | None, ToolUse | None]:
        first, use_id = visit.calls[0].invocation, ""
        for invocation in first.outwards() if first else ():
            if invocation.kind == "tool":
                use_id = invocation.name
            # An agent that was replayed from a journal made its call in an earlier invocation.
            caller = self.of_invocation.get(invocation) or self._asked.get(use_id)
            if caller and invocation.kind == "agent":
                return caller, caller.calls[-1].uses_by_id.get(use_id)
        return None, None

    def _inferred_caller(self, call: ModelCall) -> tuple[Visit | None, ToolUse | None]:
        """Return the earlier visit that is waiting for a tool, and the tool call that led here.

        An agent behind HTTP or a queue is recorded with no caller, just as the user's own agent is.
        So a recorded agent counts as called only if its message contains a whole argument of the
        tool call.
        """
        waiting: dict[Visit, ToolUse | None] = {}
        for visit, use in self._waiting_before(call):
            waiting.setdefault(visit, use)
        for visit in waiting:
            arguments, last = self.arguments_of(visit.calls[-1]), visit.calls[-1]
            quotes = [quote for text in call.last.texts for quote in arguments.find(text)]
            if call.invocation:
                least = min(SHORTEST_PHRASE, len("".join(call.last.texts).strip()))
                quotes = [q for q in quotes if q.end - q.start >= least and not q.owner.waited]
            if quotes := [quote for quote in quotes if is_a_tool(quote.owner, last)]:
                longest = max(quotes, key=lambda quote: quote.end - quote.start).owner
                return visit, _best_identical_call(longest, visit, call)
        for visit, last_used in waiting.items() if not call.invocation else ():
            uses = [use for use in visit.calls[-1].tool_uses if is_a_tool(use, visit.calls[-1])]
            if named := [use for use in uses if use.name == call.agent]:
                return visit, _best_identical_call(named[0], visit, call)
            return visit, last_used or uses[0]
        return None, None

    def _waiting_before(self, call: ModelCall) -> Iterator[tuple[Visit, ToolUse | None]]:
        """Yield each visit that awaits a tool, with the tool call in which the previous agent
        ran."""
        for earlier in self._nearest(call):
            visit: Visit | None = self.of_call[earlier]
            use = None
            while visit:
                last = visit.calls[-1]
                is_another = identity_of(last) != identity_of(call)
                is_another |= call.agent == UNNAMED and last.last.first is not call.last.first
                if is_another and calls_a_tool(last) and not visit.is_closed:
                    yield visit, use
                use = visit.use
                visit = visit.caller

    def _nearest(self, call: ModelCall) -> list[ModelCall]:
        """Return the calls that it directly waited for, the latest first."""
        found = [self._at[point] for point in call.point.nearest(self._at)]
        return sorted(found, key=lambda one: -one.depth)


def _best_identical_call(use: ToolUse, caller: Visit, call: ModelCall) -> ToolUse:
    """Choose between tool calls that have the same arguments.

    Prefer one whose name contains the agent's, and then one that no other visit has been given.
    """
    twins = [other for other in caller.calls[-1].tool_uses if other.arguments == use.arguments]
    taken = (
        {id(visit.use) for visit in caller.inner if visit.agent == call.agent} if twins[1:] else ()
    )
    return max(twins, key=lambda twin: (call.agent in twin.name, id(twin) not in taken))
