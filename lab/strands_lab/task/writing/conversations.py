"""Sorts the visits of a user's recorded runs into conversations, and those into turns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from strands_scenarios import BadInput
from strands_testkit import Trace
from strands_testkit.model.request import Json, digest, texts_of
from strands_testkit.traces.record.recorder import Record
from strands_testkit.traces.watching.lines import cut

from .visits import Visit, omissions, visits_in

MOST_CASES = 50


@dataclass(eq=False)
class UserTurn:
    """One message from the user, and all the visits that it led to."""

    visits: list[Visit] = field(default_factory=list)
    top: list[Visit] = field(default_factory=list)
    """The visits that no other agent called."""
    _top_by_run: dict[Trace, set[Visit]] = field(default_factory=dict)

    def add(self, visits: Iterable[Visit]) -> None:
        for visit in visits:
            self.visits.append(visit)
            if not visit.caller:
                self.top.append(visit)
                self._top_by_run.setdefault(visit.trace, set()).add(visit)

    @property
    def message(self) -> str:
        return self.visits[0].message

    @cached_property
    def unconnected(self) -> dict[Visit, Visit]:
        """Map each visit that got no agent's output to the visit that code ran before it.

        The result is cached, so read it only once the turn is complete.
        """
        found, earlier = {}, set[tuple[str, str]]()
        for last, visit in pairwise(self.top):
            earlier.add(last.who)
            is_later = last.trace is visit.trace and last.calls[-1].depth < visit.calls[0].depth
            is_fed = visit.sources or visit.recorded.follows_a_member or visit.delegating
            if is_later and not is_fed and visit.who not in earlier:
                found[visit] = last
        return found

    def feeds(self, visit: Visit) -> bool:
        """Return whether a visit was given the output of an agent in this turn.

        One id or sentence in common is not enough to join two runs.
        """
        runs = self._top_by_run.items()
        others = (
            v for run, top in runs for v in (top & visit.sources if run is visit.trace else top)
        )
        return any(visit.quotes(other, in_part=False) for other in others)


Conversation = list[UserTurn]


def conversations(
    traces: Iterable[Trace], left_out: Callable[[str], None], most: int = MOST_CASES
) -> list[Conversation]:
    sorter, gaps, more = _Sorter(), dict[str, int](), 0
    for trace in traces:
        visits = visits_in(trace, record := Record.of(trace.calls))
        failure = record.failure and f"it failed. {cut(record.failure, 200).removesuffix('.')}"
        gap = trace._gaps.get("spans") or trace._gaps.get("content")
        if gap := gap or (None if visits else failure or "no model answered"):
            gaps[gap] = gaps.get(gap, 0) + 1
        elif len(sorter.found) < most or sorter.home_of(visits[0]):
            for visit in visits:
                sorter.add(visit)
            for what in [f"a last turn, because {failure}"] if failure else omissions(record):
                left_out(what)
        else:
            more += 1
    if not sorter.found:
        raise BadInput(f"No task can be drafted from that run, because {next(iter(gaps))}.")
    for gap, count in gaps.items():
        left_out(f"{count:,} run(s), because {gap}")
    if (more := more + len(sorter.found[most:])) and most > 1:
        left_out(
            f"{more:,} run(s) after the first {most} conversations. To draft one of those, give "
            "--run N"
        )
    return sorter.found[:most]


class _Sorter:
    def __init__(self) -> None:
        self.found: list[Conversation] = []
        self._last: Conversation = []
        self._by_ending: dict[object, Conversation] = {}
        """The conversations, by session id and by the last messages of an agent's latest visit."""

    def home_of(self, visit: Visit) -> Conversation | None:
        last = self._last
        if last and (last[-1].visits[-1].trace is visit.trace or last[-1].feeds(visit)):
            return last
        by_session = self._by_ending.get(visit.trace._found.session or None)
        return by_session or self._by_ending.get(_key(visit, visit.history))

    def add(self, visit: Visit) -> None:
        home = self.home_of(visit)
        is_new_turn = home and _opens_a_turn(visit, home[-1])
        if not home or (is_new_turn and not _remembers(visit, home[-1])):
            self.found.append(home := [UserTurn()])
        elif is_new_turn:
            home.append(UserTurn())
        # Agents that code ran in parallel have separate traces. Join them once one gets their text.
        while self.found[-1] is home and len(home) == 1 and (before := self.found[-2:-1]):
            if len(before[0]) > 1 or not before[0][0].feeds(visit) or not home[0].visits:
                break
            joined = self.found.pop(-2)[0]
            joined.add(home[0].visits)
            home[0] = joined
        home[-1].add([visit])
        self._last, last = home, visit.calls[-1]
        if last.reply and not visit.caller:
            ending = [last.last.value, {"content": last.reply.content}]
            for key in filter(None, (_key(visit, ending), visit.trace._found.session)):
                self._by_ending[key] = home


def _key(visit: Visit, messages: Sequence[Json]) -> object:
    """Return a key for a conversation's last two messages, which survives trimming of its start."""
    ending = [list(texts_of(message["content"])) for message in messages[-2:]]
    return (visit.who, digest(ending)) if messages else ()


def _opens_a_turn(visit: Visit, turn: UserTurn) -> bool:
    first, last, found = turn.visits[0], turn.visits[-1], visit.trace._found
    is_marked = any(call.opens_turn for call in visit.calls)
    if visit.caller or (turn.feeds(visit) and visit.quotes(last) and not _is_a_lead(visit, turn)):
        return False
    if last.trace is not visit.trace:
        return not turn.feeds(visit) or _is_a_lead(visit, turn)
    is_again = visit.who == first.who and visit.calls[0].depth > first.calls[-1].depth
    if found.is_request or found.team:
        return is_again and bool(visit.history) and not turn.feeds(visit)
    is_in_a_team = visit.recorded.follows_a_member
    return is_marked or (is_again and not (visit.trace._turn_starts or is_in_a_team))


def _remembers(visit: Visit, turn: UserTurn) -> bool:
    """Return whether the agent knew of the previous turn. If not, this is a new conversation."""
    has_history = visit.history or turn.message in visit.asked[:-1] or turn.feeds(visit)
    return bool(has_history or visit.trace._found.session)


def _is_a_lead(visit: Visit, turn: UserTurn) -> bool:
    """Return whether this was the only top-level agent, whose messages all come from the user."""
    return all(other.who == visit.who for other in turn.top)
