"""What one agent's calls cost, as they ran or after some changes."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .breakdown import costs_by_part
from .calls import BilledCall, Turn
from .changes import Change, Drift, Kind

_RETRIEVAL_TOOL = 360
"""The tokens of the tool that a ContextManager adds, with which a model gets a cut result back."""


class Priced(NamedTuple):
    call: BilledCall
    size: int
    read: int
    written: int

    def cost(self, in_dollars: bool) -> float:
        sent = self.call.tariff.weighted(self.size, self.read, self.written)
        input_rate, output_rate = self.call.tariff.rates(in_dollars)
        return sent * input_rate + self.call.output * output_rate

    def by_part(self, in_dollars: bool) -> tuple[float, ...]:
        call = self.call
        sent = self.size, self.read, self.written, call.missing
        return costs_by_part(call.contents, *sent, call.output, call.tariff, in_dollars)


class _Conversation(NamedTuple):
    """The state of a conversation after a call."""

    growth: int = 0
    """How much larger the changes have made its requests."""
    stored: int = 0
    """The size of its latest request, which a cache holds."""
    stored_before_a_cut: int = 0
    """The size of its latest request that had no large result still to be cut."""


def changes_of_settings(agent: str) -> list[Change]:
    """Return the changes that `priced` applies to all of an agent's calls."""
    fixes = (Change(Kind.CACHE_DEFEATED, agent, drift=drift) for drift in Drift)
    return [Change(Kind.CACHING_OFF, agent), Change(Kind.LARGE_RESULT, agent), *fixes]


def is_caching(calls: Sequence[BilledCall]) -> bool:
    return any(c.read or c.written or c.asks_for_caching or c.tariff.always_caches for c in calls)


def priced(
    calls: Sequence[BilledCall], changes: Collection[Change] = (), *, pauses: bool = False
) -> Iterator[Priced]:
    """Yield each call that would still be made. With `pauses`, a cache lasts for one turn.

    Where a provider reported what it read from its cache, and the changes leave a request as it
    was, that report is used. Elsewhere the cache is simulated.
    """
    agent = calls[0].agent
    cuts = Change(Kind.LARGE_RESULT, agent) in changes
    fixed = {drift for drift in Drift if Change(Kind.CACHE_DEFEATED, agent, (), drift) in changes}
    fixed |= {Drift.SLIDING_WINDOW} if cuts else set()  # A ContextManager replaces the window.
    caches = Change(Kind.CACHING_OFF, agent) in changes or is_caching(calls)
    is_reported = not pauses and any(call.read or call.written for call in calls)
    if not (changes or (caches and not is_reported)):
        yield from (Priced(call, call.input, call.read, call.written) for call in calls)
        return
    states: dict[BilledCall | None, _Conversation] = {}
    start = _Conversation()
    for call in calls:
        before, drift = call.before, call.drift
        growth, stored, stored_before_a_cut = states.get(before, start)
        if drift and drift not in fixed:
            stored = stored_before_a_cut = 0
        keeps_its_history = bool(call.dropped_by_window) and Drift.SLIDING_WINDOW in fixed
        if keeps_its_history:
            growth += call.dropped_by_window
        elif call.dropped_by_window:
            growth = stored = stored_before_a_cut = 0
        moved = call.changing if Drift.SYSTEM_PROMPT in fixed else 0
        is_fixed = keeps_its_history or drift in fixed or moved
        if before and before.shortened_by in changes:
            growth -= before.saved_in_later_requests
        if call.avoided_by in changes:
            states[call] = _Conversation(growth, stored, stored_before_a_cut)
            continue

        size, setup = call.input + growth, call.setup
        if cuts:
            if before and call.dropped_by_window:
                growth -= (lost := _excess_dropped_by_window(call, before))
                size -= lost
            size += _RETRIEVAL_TOOL - round(call.contents.old_excess * call.scale)
            setup += _RETRIEVAL_TOOL
            if before and call.contents.old_excess > before.contents.old_excess:
                stored = stored_before_a_cut
        size = max(size, 0)
        has_more_to_cut = cuts and call.contents.new_excess
        states[call] = _Conversation(
            growth, size - moved, stored_before_a_cut if has_more_to_cut else size - moved
        )

        is_as_it_ran = size == call.input and not is_fixed
        if not caches:
            yield Priced(call, size, 0, 0)
        elif is_reported and is_as_it_ran and not (before and before.avoided_by in changes):
            yield Priced(call, size, call.read, call.written)
        else:
            if before and not _is_warm(call, before.turn, pauses):
                stored = 0
            written_in = call.similar_setup_stored_in if drift in fixed else call.setup_stored_in
            if written_in and _is_warm(call, written_in, pauses):
                stored = max(stored, setup - moved)
            if is_reported and not is_fixed:
                # The provider's cache may have expired, or been filled by another conversation.
                stored = max(stored, min(call.read, setup)) if call.read else 0
            yield Priced(call, size, *call.tariff.cached(size - moved, stored, setup - moved))


def _is_warm(call: BilledCall, written_in: Turn, pauses: bool) -> bool:
    if written_in == call.turn:
        return True
    return not pauses and call.turn[0].can_read(written_in[0])


def _excess_dropped_by_window(call: BilledCall, before: BilledCall) -> int:
    """Return the tokens saved because the large results that were dropped return as previews."""
    had = before.contents.old_excess + before.contents.new_excess
    return round(max(had - call.contents.old_excess - call.contents.new_excess, 0) * call.scale)
