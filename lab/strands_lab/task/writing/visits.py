"""The record's visits as a draft needs them: who each agent is, what it was asked and said."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from strands_testkit import Request, Trace
from strands_testkit.model.request import Json, ToolUse
from strands_testkit.traces.calls import ModelCall
from strands_testkit.traces.record import entries
from strands_testkit.traces.record.endings import failure_of
from strands_testkit.traces.record.entries import Kind, reply_text
from strands_testkit.traces.record.quotes import Quotes
from strands_testkit.traces.record.recorder import Record
from strands_testkit.traces.record.said import given_to, hand_off_text


@dataclass(eq=False)
class Visit:
    trace: Trace
    recorded: entries.Visit
    calls: list[ModelCall]
    """Those that were answered."""
    caller: "Visit | None" = None
    """The visit in one of whose tools it ran."""
    delegating: set[str] = field(default_factory=set)
    """Its tools in which agents ran."""
    sources: "set[Visit]" = field(default_factory=set)
    """The visits of its own run whose words it was given, directly or passed on."""

    @cached_property
    def setup(self) -> Request:
        return self.calls[0].setup

    @property
    def history(self) -> list[Json]:
        """The last two messages before the one that it was asked with."""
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
        """What it was asked, without the words that a Swarm or a Graph puts around that."""
        messages = [entry for entry in self.recorded.opening if entry.kind is Kind.MESSAGE]
        is_framed = len(messages) == 1 and messages[0].along
        return messages[0].text if is_framed else self.asked

    @property
    def uses(self) -> list[ToolUse]:
        return [use for call in self.calls for use in call.tool_uses]

    @cached_property
    def words(self) -> str:
        """What it ended with: a hand-off, structured output, or text."""
        if use := self.recorded.hand_off:
            call = next(call for call in self.calls if any(one is use for one in call.tool_uses))
            return "\n".join(filter(None, [reply_text(call), hand_off_text(self.recorded)]))
        last = self.calls[-1]
        return "" if entries.calls_a_tool(last) else entries.words_of(last)

    def quotes(self, other: "Visit", *, in_part: bool = True) -> bool:
        """Return whether it was given another agent's words."""
        if other.who == self.who:
            return False
        if other.trace is self.trace:
            return other in self.sources
        # With no span around them, agents that code calls in a row each have a run of their own.
        return self.asked.strip() == other.words or other.is_quoted_in(self.asked, in_part=in_part)

    def is_quoted_in(self, text: str, *, in_part: bool = True) -> bool:
        return any(self._quotes.find(text, accepts=lambda _, is_whole: is_whole or in_part))

    @cached_property
    def _quotes(self) -> Quotes[None]:
        quotes: Quotes[None] = Quotes()
        quotes.add_answer(self.words, None, given_to(self.recorded))
        return quotes


def visits_in(trace: Trace, record: Record) -> list[Visit]:
    """A turn that failed is no example to follow, so it is left out."""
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
    """Yield what a run had that a task file has no place for."""
    for visit in record.visits if not record.failure else ():
        if failure_of(visit):
            yield f"that the {visit.agent} failed. The draft has only what it had done by then"
        for node in (entry.sender.name for entry in visit.opening if entry.sender.role == "node"):
            yield (
                f"what the node {node} wrote for the {visit.agent}. A task file cannot hold a "
                "node that is plain code, so rewrite the node as a tool or a rule before you "
                "trust the advice about graph or workflow"
            )
