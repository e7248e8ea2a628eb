"""Reduces runs to the figures of each model call, and links each call to what a cache would hold.

Spans make each turn a run of its own, so the links reach from one run into an earlier one.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from strands_testkit import Trace
from strands_testkit.model.request import CHARACTERS_PER_TOKEN, Json, texts_of, tokens_in
from strands_testkit.traces.calls import Link, ModelCall
from strands_testkit.traces.record.entries import Visit

from ..billing.caching import LIFETIME
from ..billing.tariffs import Tariff
from .breakdown import Contents, Measurer
from .changes import Change, Drift

TariffFor = Callable[[str, str], Tariff]
"""Takes an agent's name and its model's id."""

_MAX_CHANGED = 0.2
"""If more than this share of a system prompt changes, it counts as a different prompt."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


@dataclass(eq=False, slots=True)
class Run:
    period: tuple[float, float] | None
    conversation: object

    def can_read(self, earlier: "Run") -> bool:
        """Return whether a cache would still hold what the earlier run wrote."""
        if self.period and earlier.period:
            return max(self.period[0] - earlier.period[1], earlier.period[0] - self.period[1]) < (
                LIFETIME
            )
        return self.conversation == earlier.conversation


Turn = tuple[Run, int]


@dataclass(eq=False, slots=True)
class BilledCall:
    agent: str
    tariff: Tariff
    turn: Turn
    depth: int
    contents: Contents
    input: int
    output: int
    read: int
    written: int
    """`read` and `written` are the cache tokens that the provider reported."""
    missing: int
    """The input that was billed, and that the file lacks."""
    asks_for_caching: bool
    setup_key: int
    before: "BilledCall | None" = None
    """The previous call in the same conversation."""
    is_continued: bool = False
    drift: Drift | None = None
    """How the request's prefix changed, unless a sliding window was the cause."""
    changing: int = 0
    """The tokens of the system prompt that drift. Wherever they go, they cannot be cached."""
    dropped_by_window: int = 0
    """The input that a sliding window has dropped since the call before."""
    setup_stored_in: Turn | None = None
    """The turn in which this exact system prompt and these tools were last cached."""
    similar_setup_stored_in: Turn | None = None
    """The same, for a prompt and tools that match apart from the part that changes."""
    avoided_by: Change | None = None
    """The change after which this call would not be made."""
    shortened_by: Change | None = None
    saved_in_later_requests: int = 0
    """The tokens that later requests would lose by that change."""

    @property
    def scale(self) -> float:
        """The tokens that were billed for each four characters."""
        return (self.input - self.missing) / (self.contents.setup + self.contents.conversation or 1)

    @property
    def setup(self) -> int:
        return round(self.contents.setup * self.scale) + self.missing


@dataclass
class _Setup:
    """An agent's latest system prompt and tools."""

    value: tuple[str, Json]
    """The model's id, with the prompt and the tools as the request has them."""
    texts: Sequence[str]
    key: int
    family: int
    """The key of the earliest setup that differs from this one only by a `Drift`."""
    drift: Drift | None = None
    changing: int = 0


class CallReader:
    def __init__(self, tariff_for: TariffFor) -> None:
        self._tariff_for = tariff_for
        self.examples: dict[str, str] = {}
        """By agent, a sentence of its system prompt that changed."""
        self._latest_setup: dict[str, _Setup] = {}
        self._stored: dict[object, tuple[BilledCall, Turn | None]] = {}
        """For each setup: the first call to use it in its latest turn, and when it was cached
        before.
        """
        self._ends: dict[object, BilledCall] = {}
        """The calls that a later request may continue, keyed by their last message and reply."""

    def read(self, trace: Trace, visits: Sequence[Visit]) -> dict[ModelCall, BilledCall]:
        """Return the figures for each call. A call that failed is not billed, and is left out."""
        turns = {call: visit.turn for visit in visits for call in visit.calls if call.reply}
        direct = set(filter(_continues_the_previous_request, turns))
        continued = {call.previous for call in direct}
        run = Run(trace._found.period, trace._found.session or object())
        measurer, found = Measurer(), dict[ModelCall, BilledCall]()
        for call in sorted(turns, key=lambda call: (call.depth, call.place)):
            is_incomplete = call.agent in trace._unseen
            setup = self._setup_of(call)
            billed = found[call] = self._billed(
                call, (run, turns[call]), measurer.contents(call.last), setup.key, is_incomplete
            )
            billed.before = found.get(call.previous) if call.previous else None
            if not (billed.before and call in direct):
                self._find_the_call_before(billed, call, measurer)
            if billed.before:
                billed.before.is_continued = True
                if len(found) == 1:
                    run.conversation = billed.before.turn[0].conversation
            self._link_the_setup(billed, setup)
            if call.reply and call not in continued:
                ending = call.agent, _digest(call.last), hash(tuple(texts_of(call.reply.content)))
                self._ends[ending] = self._ends[ending, billed.contents.conversation] = billed
        return found

    def _billed(
        self, call: ModelCall, turn: Turn, contents: Contents, setup_key: int, is_incomplete: bool
    ) -> BilledCall:
        assert call.reply
        reply, size = call.reply, call.size
        return BilledCall(
            call.agent,
            self._tariff_for(call.agent, call.model_id),
            turn,
            call.depth,
            contents,
            size,
            reply.output_tokens or tokens_in(reply.content),
            read := min(reply.cache_read_tokens, size),
            min(reply.cache_write_tokens, size - read),
            max(size - call.last.tokens, 0) if is_incomplete else 0,
            call.asks_for_caching,
            setup_key,
        )

    def _find_the_call_before(
        self, billed: BilledCall, call: ModelCall, measurer: Measurer
    ) -> None:
        """Look for the call that gave the last reply in this request."""
        reply = _last_reply_in(call.last)
        if not (reply and reply.before and reply.before.before):  # A greeting answers no request.
            return
        ending = call.agent, _digest(reply.before), hash(tuple(texts_of(reply.value["content"])))
        kept = measurer.contents(reply.before)
        ends = self._ends.get((ending, kept.conversation)), self._ends.get(ending)
        if not (before := next((end for end in ends if end and not end.is_continued), None)):
            return
        billed.before, lost = before, before.contents.conversation - kept.conversation
        if lost > 0 and kept.messages < before.contents.messages:
            billed.dropped_by_window = round(lost * before.scale)
        elif lost or call.tool_choice:
            billed.drift = Drift.OTHER

    def _setup_of(self, call: ModelCall) -> _Setup:
        first, latest = call.last.first, self._latest_setup.get(call.agent)
        value = call.model_id, first.value
        if latest and latest.value == value:
            latest.value = value  # The very same object compares at once.
            return latest
        # A tool is known by its name, as spans may describe only those that a turn has called.
        texts = [first.value["system_prompt"], *(spec["name"] for spec in first.value["tools"])]
        key = hash((call.model_id, *texts))
        setup = self._latest_setup[call.agent] = _Setup(value, texts, key, key)
        if not latest or latest.texts == texts or sorted(latest.texts[1:]) != sorted(texts[1:]):
            return setup
        known = set(_SENTENCE_END.split(latest.texts[0]))
        changed = [part for part in _SENTENCE_END.split(texts[0]) if part not in known]
        if texts[0] == latest.texts[0]:
            setup.family, setup.drift = latest.family, Drift.TOOL_ORDER
        elif 0 < sum(map(len, changed)) <= _MAX_CHANGED * first.tokens * CHARACTERS_PER_TOKEN:
            setup.family, setup.drift = latest.family, Drift.SYSTEM_PROMPT
            setup.changing = sum(map(len, changed)) // CHARACTERS_PER_TOKEN
            self.examples.setdefault(call.agent, changed[0])
        return setup

    def _link_the_setup(self, billed: BilledCall, setup: _Setup) -> None:
        billed.setup_stored_in = self._store((billed.agent, setup.key), billed)
        billed.similar_setup_stored_in = self._store((billed.agent, setup.family, "like"), billed)
        billed.changing = round(setup.changing * billed.scale)
        if billed.drift:
            return
        if billed.before and billed.before.setup_key != setup.key:
            billed.drift = setup.drift or Drift.OTHER
        elif billed.similar_setup_stored_in and not billed.setup_stored_in:
            billed.drift = setup.drift

    def _store(self, key: object, billed: BilledCall) -> Turn | None:
        """Record that the call caches a prompt and tools. Return the turn that last cached them."""
        first, earlier = self._stored.get(key, (None, None))
        if first and first.turn == billed.turn:
            # Agents that start together cannot read what the others write.
            return first.turn if first.depth < billed.depth else earlier
        earlier = first.turn if first and billed.turn[0].can_read(first.turn[0]) else None
        self._stored[key] = billed, earlier
        return earlier


def _continues_the_previous_request(call: ModelCall) -> bool:
    """Return whether this request directly continues the conversation's previous request."""
    reply = _last_reply_in(call.last) if call.previous else None
    return bool(call.previous and (not reply or reply.before is call.previous.last))


def _last_reply_in(last: Link) -> Link | None:
    link: Link | None = last
    while link and link.value.get("role") != "assistant":
        link = link.before
    return link


def _digest(link: Link) -> int:
    return hash(tuple(link.texts))
