"""Builds the record from a run's model calls, one at a time, so that it can be watched live.

A call's outcome is known only when a later call starts, so its entries are produced then.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ..calls import Link, ModelCall
from ..invocations import TurnEnd
from . import results
from .completion import CompletionTracker, failure_of
from .entries import CODE, USER, Entry, Kind, Piece, Visit, text_of
from .openings import Opening
from .sources import TextSources
from .visits import Visits


@dataclass(frozen=True)
class Record:
    """Who told whom in one run, as a list of entries in time order."""

    entries: list[Entry]
    visits: list[Visit]
    failure: str
    """Why the run's last turn gave the user no answer."""

    @classmethod
    def of(cls, calls: Iterable[ModelCall]) -> "Record":
        recorder = Recorder()
        entries = [entry for call in calls for entry in recorder.add(call)]
        entries += recorder.end_turn()
        return cls(entries, recorder.visits.all, recorder.completion.failure)


@dataclass
class _Turn:
    number: int = 0
    calls: list[ModelCall] = field(default_factory=list)
    outermost: list[Visit] = field(default_factory=list)
    first_depth: int = 0
    """The depth of the first call that could have received the user's message."""
    messages: list[str] = field(default_factory=list)
    """The user's messages."""
    agents: Counter[str] = field(default_factory=Counter)
    members: dict[tuple[object, str], int] = field(default_factory=dict)
    """Each agent's number, by team and name, so that it is kept when a Swarm returns to it."""


class Recorder:
    def __init__(self) -> None:
        self.visits, self._said = Visits(), TextSources()
        self.completion = CompletionTracker(self.visits)
        self._turn, self._turn_before = _Turn(), _Turn()
        self._turns_are_declared = False
        self._shown: dict[str, set[str]] = defaultdict(set)
        """By agent, the text of every block that has arrived."""
        self._result_of: dict[str, Visit] = {}
        """By the id of a tool call, the visit that got its result."""

    def add(self, call: ModelCall) -> list[Entry]:
        """Add the next call as it starts, and return the entries that are now known."""
        for earlier in self.visits.newly_finished(call):
            self._said.add_reply(earlier, self.visits.of_call[earlier])
        self._turns_are_declared |= call.opens_turn
        is_mid_turn = self._turns_are_declared and not call.opens_turn
        visit = self.visits.continued_by(call, is_mid_turn=is_mid_turn)
        entries = list(self._extend(visit, call) if visit else self._begin(call))
        self._turn.calls.append(call)
        return entries

    def end_turn(self) -> list[Entry]:
        turn = self._turn
        if not turn.outermost:
            return []
        self._turn, self._turn_before = _Turn(turn.number + 1), turn
        ends = [call for call in turn.calls if call.turn_end]
        declared: TurnEnd | None = ends[-1].turn_end if ends else None
        if ends and any(visit.calls[0].depth > ends[-1].depth for visit in turn.outermost):
            declared = None  # The app went on after it.
        return list(self.completion.of_turn(turn.outermost, declared))

    def _begin(self, call: ModelCall) -> Iterator[Entry]:
        visit = self.visits.begin(call)
        opening = Opening(visit, call, self.visits, self._said)
        if call.opens_turn or self._is_a_new_turn(visit, opening):
            yield from self.end_turn()
        if call.opens_turn:
            self._said.forget()
        for before in self._turn.outermost[-1:] if not visit.caller else ():
            has_failed = before.invocation and before.invocation.error
            if has_failed and before.calls[-1].depth < call.depth:  # As before a fallback.
                yield from self.completion.close(before)
        self._join_the_turn(visit, opening)

        is_first = not (visit.is_called_by_code or opening.is_handed_off)
        if is_first:
            self._turn.first_depth = self._turn.first_depth or call.depth
            is_first = call.depth <= self._turn.first_depth
        earlier = self._turn_before.messages
        message = opening.entries(is_the_users=is_first, earlier_messages=earlier)
        self._shown[call.agent].update(piece.text for piece in opening.pieces)
        older = self._unseen(call.agent, self._new_links(call))
        visit.opening = [*self._background(visit, older, opening), *message]

        heard = [entry.sender.visit for entry in visit.opening]
        for node in opening.fed_by:
            yield from self.completion.into(node, heard)
        yield from self._after_their_senders(visit.opening, visit)
        for entry in message if is_first else ():
            if entry.sender is USER and entry.pieces:
                self._turn.messages.append(entry.pieces[-1].text.strip())
                self._said.add_message(self._turn.messages[-1])

    def _join_the_turn(self, visit: Visit, opening: Opening) -> None:
        call, turn = visit.calls[0], self._turn
        visit.turn = turn.number
        visit.is_in_a_swarm = bool(opening.swarm)
        visit.follows_a_member = opening.follows_a_member
        member = next(visit.around(), visit.caller), call.agent
        if earlier := self.visits.with_the_history_of(call):
            visit.number = earlier.number
        elif opening.swarm and member in turn.members:
            visit.number = turn.members[member]
        else:
            turn.agents[call.agent] += 1
            visit.number = turn.members[member] = turn.agents[call.agent]
        if not visit.caller:
            turn.outermost.append(visit)

    def _is_a_new_turn(self, visit: Visit, opening: Opening) -> bool:
        """Return whether this visit starts a turn, in a run that does not mark its turns.

        It does if the first agent is given a new message that is not another agent's answer.
        """
        if self._turns_are_declared or visit.caller or not self._turn.outermost:
            return False
        first, call = self._turn.outermost[0], visit.calls[0]
        if first.agent != call.agent or call.depth <= first.calls[-1].depth:
            return False
        teams = set(first.around())
        if opening.follows_a_member or not teams.isdisjoint(visit.around()):
            return False
        if not any(map(opening.is_by_another, self._turn.outermost)):
            return True

        def is_of_this_turn(owner: Visit | None, is_whole: bool) -> bool:
            if not owner or not is_whole or owner.turn != first.turn or owner.caller:
                return False
            is_another = opening.is_by_another(owner)
            return is_another and not owner.was_received and not (teams or owner.follows_a_member)

        return not any(any(self._said.find_in(p, is_of_this_turn)) for p in opening.pieces)

    def _extend(self, visit: Visit, call: ModelCall) -> Iterator[Entry]:
        asked, inner, party = visit.calls[-1], visit.inner, visit.party
        if asked.error:
            yield Entry(Kind.FAILED, party, party, failure_of(visit), asked)
        self.visits.extend(visit, call)
        visit.inner, unanswered = [], dict(asked.uses_by_id)
        by_use: dict[int, list[Visit]] = defaultdict(list)
        for one in inner:
            by_use[id(one.use)].append(one)

        arrivals: list[Entry] = []
        older: list[Piece] = []
        added: list[Piece] = []
        # A retry, or a summary of the history, moves a message that has arrived already.
        is_a_retry = any(call.last.value is one.last.value for one in (asked, visit.calls[0]))
        for link in self._new_links(call):
            if link.own or not link.before:
                older += self._unseen(call.agent, [link])
                continue
            for number, block in enumerate(link.value["content"]):
                piece = Piece.whole(link, number)
                if use := unanswered.pop(block.get("toolResult", {}).get("toolUseId"), None):
                    self._result_of[block["toolResult"]["toolUseId"]] = visit
                    ran = [*by_use[id(use)], *by_use[id(None)]]
                    arrivals += results.arrived(visit, use, asked, piece, ran)
                elif link is call.last and "toolResult" not in block and not is_a_retry:
                    added += [piece] if piece.text.strip() else []
                elif piece.text not in self._shown[call.agent]:
                    older.append(piece)
                self._shown[call.agent].add(piece.text)
        if older:
            arrivals[:0] = self._background(
                visit, older, Opening(visit, call, self.visits, self._said)
            )
        for entry in arrivals:
            if entry.sender.visit and entry.sender.visit is not visit:
                entry.sender.visit.was_received = True
        yield from self.completion.of_inner(inner)
        yield from arrivals
        for use in unanswered.values():
            yield from results.never_arrived(visit, use, asked)
        if added:
            yield Entry(Kind.REMINDER, CODE, party, text_of(added), call, tuple(added))

    def _new_links(self, call: ModelCall) -> list[Link]:
        return call.links(since=call.previous if call.previous in self.visits.of_call else None)

    def _unseen(self, agent: str, links: Iterable[Link]) -> list[Piece]:
        """Return the blocks that the agent has not been shown before."""
        found, shown = [], self._shown[agent]
        for link in (link for link in links if not link.own):
            for block, text in enumerate(link.texts):
                if text not in shown and text.strip():
                    shown.add(text)
                    found.append(Piece.whole(link, block))
        return found

    def _background(self, visit: Visit, pieces: list[Piece], opening: Opening) -> Iterator[Entry]:
        """Yield the entries for the system prompt, the tools and the history.

        An app may have put another agent's words in any of those.
        """
        setup = [piece for piece in pieces if not piece.link.before]
        history = [piece for piece in pieces if piece.link.before]
        for kind, rest in ((Kind.SETUP, setup), (Kind.HISTORY, history)):
            if kind is Kind.HISTORY:
                copied, rest = opening.copied_results(rest, self._result_of)
                yield from copied
            tools = [piece for piece in rest if kind is Kind.SETUP and piece.block]
            quoted, left = opening.quoted_in(rest[: len(rest) - len(tools)], kind)
            rest = [*left, *tools]
            yield from quoted
            if rest:
                entry = Entry(kind, visit.party, visit.party, "", visit.calls[-1], tuple(rest))
                yield replace(entry, is_routine=True)

    def _after_their_senders(self, entries: list[Entry], visit: Visit) -> Iterator[Entry]:
        """Yield the senders' last steps first, so that the arrows into a request stay together."""
        callers, caller = set(), visit.caller
        while caller:
            callers.add(caller)
            caller = caller.caller
        for entry in entries:
            passed_on = entry.relays if entry.sender.role == "node" else ()
            for sender in (entry.sender.visit, *passed_on):
                if sender and sender is not visit and sender not in callers:
                    sender.was_received |= entry.kind is not Kind.SHARED
                    yield from self.completion.close(sender)
        yield from entries
