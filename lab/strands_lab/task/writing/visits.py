"""Describes each visit in a recorded run for `draft`: the agent, its input and its output."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from strands_testkit import Request, Trace
from strands_testkit.model.request import Json, ToolUse
from strands_testkit.traces.calls import ModelCall
from strands_testkit.traces.record import entries
from strands_testkit.traces.record.completion import failure_of
from strands_testkit.traces.record.entries import Kind, reply_text
from strands_testkit.traces.record.quotes import Quotes
from strands_testkit.traces.record.recorder import Record
from strands_testkit.traces.record.sources import given_to, hand_off_text


@dataclass(eq=False)
class Visit:
    """One invocation of an agent, from the message that it got to its answer or hand-off."""

    trace: Trace
    recorded: entries.Visit
    calls: list[ModelCall]
    """The visit's model calls that got a reply."""
    caller: "Visit | None" = None
    """The visit that ran this one inside a tool."""
    delegating: set[str] = field(default_factory=set)
    """The names of this visit's tools that ran other agents."""
    sources: "set[Visit]" = field(default_factory=set)
    """The visits in the same run whose output this one received, directly or passed on."""

    @cached_property
    def setup(self) -> Request:
        return self.calls[0].setup

    @property
    def history(self) -> list[Json]:
        """Return the last two messages before the one that started this visit."""
        before = self.calls[0].last.before
        links = (before.before, before) if before else ()
        return [link.value for link in links if link and link.before]

    @cached_property
    def who(self) -> tuple[str, str]:
        return entries.identity_of(self.calls[0])

    @cached_property
    def asked(self) -> str:
        first = self.calls[0]
        latest = [first.last.value] if first.last.before else []
        return Request("", latest).prompt or first.request.prompt

    @property
    def message(self) -> str:
        """Return the agent's input, without the text that a Swarm or a Graph puts around it."""
        messages = [entry for entry in self.recorded.opening if entry.kind is Kind.MESSAGE]
        is_framed = len(messages) == 1 and messages[0].along
        return messages[0].text if is_framed else self.asked

    @property
    def uses(self) -> list[ToolUse]:
        return [use for call in self.calls for use in call.tool_uses]

    @cached_property
    def words(self) -> str:
        """Return the visit's final text: a hand-off, structured output, or an answer."""
        if use := self.recorded.hand_off:
            call = next(call for call in self.calls if any(one is use for one in call.tool_uses))
            return "\n".join(filter(None, [reply_text(call), hand_off_text(self.recorded)]))
        last = self.calls[-1]
        return "" if entries.calls_a_tool(last) else entries.words_of(last)

    def quotes(self, other: "Visit", *, in_part: bool = True) -> bool:
        """Return whether this visit was given another agent's output."""
        if other.who == self.who:
            return False
        if other.trace is self.trace:
            return other in self.sources
        # Agents that code calls in sequence, with no parent span, each get a separate trace.
        return self.asked.strip() == other.words or other.is_quoted_in(self.asked, in_part=in_part)

    def is_quoted_in(self, text: str, *, in_part: bool = True) -> bool:
        return any(self._quotes.find(text, accepts=lambda _, is_whole: is_whole or in_part))

    @cached_property
    def _quotes(self) -> Quotes[None]:
        quotes: Quotes[None] = Quotes()
        quotes.add_answer(self.words, None, given_to(self.recorded))
        return quotes


def visits_in(trace: Trace, record: Record) -> list[Visit]:
    """Return the run's visits. A last turn that failed is left out, as it is not a good example."""
    failed = record.visits[-1].turn if record.failure else None
    visits: dict[entries.Visit | None, Visit] = {
        one: Visit(trace, one, answered)
        for one in record.visits
        if one.turn != failed and (answered := [call for call in one.calls if call.reply])
    }
    for one in record.visits:
        if (caller := visits.get(one.caller)) and one.use:
            caller.delegating.add(one.use.name)
        if visit := visits.get(one):
            visit.caller = caller
            senders = [v for entry in one.opening for v in (entry.sender.visit, *entry.relays)]
            visit.sources = {visits[sender] for sender in senders if sender in visits} - {visit}
    return list(visits.values())


def omissions(record: Record) -> Iterator[str]:
    """Yield each part of a run that a task file cannot represent."""
    for visit in record.visits if not record.failure else ():
        if failure_of(visit):
            yield f"that the {visit.agent} failed. The draft has only what it had done by then"
        for node in (entry.sender.name for entry in visit.opening if entry.sender.role == "node"):
            yield (
                f"what the node {node} wrote for the {visit.agent}. A task file cannot hold a "
                "node that is plain code, so rewrite the node as a tool or a rule before you "
                "trust the advice about graph or workflow"
            )
