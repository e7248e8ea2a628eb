"""Records how each visit, team and turn ended: where its answer went, or why it failed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..invocations import Invocation, TurnEnd, described
from .entries import CODE, GAP, USER, Entry, Kind, Party, Visit
from .quotes import Quotes
from .results import answerer, never_arrived
from .visits import Visits

_FINISHED = {"", "end_turn", "tool_use", "stop_sequence", "interrupt", "checkpoint"}
_FINISHED |= {"endTurn", "toolUse", "stopSequence"}  # As the TypeScript SDK writes them.


@dataclass(frozen=True)
class _Status:
    """How a Swarm or a Graph ended."""

    entry: Entry
    failure: str
    """A sentence that says why it failed. Empty if it did not."""


def failure_of(visit: Visit) -> str:
    """Return why a visit gave no answer, or "" if it finished or is waiting for approval."""
    last, invocation = visit.calls[-1], visit.invocation
    if last.error:
        return f"its model call: {described(last.error)}"
    reason = last.reply.stop_reason if last.reply else ""
    if reason in _FINISHED and invocation:
        if invocation.error.startswith(("CancelledError", "GeneratorExit")):
            # After an answer, this only means that the consumer stopped reading the stream.
            return "" if visit.answer else "it was cancelled, as at a time limit"
        if invocation.error:
            return invocation.error
        reason = invocation.status
    return "" if reason in _FINISHED else f"it stopped early, at {reason}"


class CompletionTracker:
    """Produces the record's entries for the end of a visit, a team or a turn."""

    def __init__(self, visits: Visits) -> None:
        self.visits = visits
        self.failure = ""
        """Why the latest turn gave the user no answer."""
        self._fed: set[Invocation] = set()

    def close(self, visit: Visit) -> Iterator[Entry]:
        """Yield the entries for the outcome of a visit's last call, unless that was already
        done."""
        if visit.is_closed:
            return
        visit.is_closed, last = True, visit.calls[-1]
        author = answerer(visit)
        yield from self.of_inner([one for one in visit.inner if answerer(one) is not author])
        for inner in visit.inner:
            yield from self.close(inner)
        for use in last.tool_uses:
            yield from never_arrived(visit, use, last)
        if why := failure_of(visit):
            yield Entry(Kind.FAILED, visit.party, visit.party, why, last)

    def of_inner(self, visits: Sequence[Visit]) -> Iterator[Entry]:
        """Yield the closing entries of the visits that ran inside another visit."""
        for visit in visits:
            yield from self.close(visit)
        teams = _teams_of(visits)
        yield from self._into_last_nodes(teams)
        yield from self._unheard(visits)
        yield from (status.entry for status in _statuses(teams))

    def of_turn(self, visits: Sequence[Visit], declared: TurnEnd | None) -> Iterator[Entry]:
        """Yield the closing entries of a turn's top-level visits, and the reply to the user."""
        for visit in visits:
            yield from self.close(visit)
        teams = _teams_of(visits)
        yield from self._into_last_nodes(teams)
        statuses, final = list(_statuses(teams)), _final(visits)
        self.failure, last = _failure(final, teams, statuses), final[-1].calls[-1]
        closing = [status.entry for status in statuses]

        replies: list[Entry] = []
        if declared and declared.reply:
            self.failure, replies = "", list(_declared_reply(declared.reply, visits))
        elif declared and declared.error and not self.failure:
            self.failure = declared.error
            closing.append(Entry(Kind.FAILED, CODE, CODE, declared.error, last))
        elif not self.failure and not any(map(_is_waiting, visits)):
            answered = filter(_has_an_answer, _last_of_each_node(final))
            replies = [_reply(answerer(visit), USER) for visit in answered]
        answering = {entry.sender.visit for entry in replies}
        yield from self._unheard(visit for visit in visits if answerer(visit) not in answering)
        yield from closing
        yield from replies

    def into(self, node: Invocation, heard: Iterable[Visit | None] = ()) -> Iterator[Entry]:
        """Yield the answers that a code node received, except those of the visits in `heard`."""
        skipped, pending = set(heard), [node]
        while pending:
            if (node := pending.pop()) in self._fed:
                continue
            self._fed.add(node)
            for name, parent in node.inputs.items():
                pending += [parent] if parent.kind == "node" else []
                visit = self.visits.of_invocation.get(parent)
                if visit and visit not in skipped and visit.answer:
                    yield from self.close(visit)
                    visit.was_received = True
                    entry = _reply(visit, Party(node.name, "node"))
                    yield replace(entry, is_conditional=name in node.conditional)

    def _into_last_nodes(self, teams: Iterable[Invocation]) -> Iterator[Entry]:
        for team in teams:
            for node in team.code_nodes:
                inputs = map(self.visits.of_invocation.get, node.inputs.values())
                yield from self.into(
                    node, [visit for visit in inputs if visit and visit.was_received]
                )

    def _unheard(self, visits: Iterable[Visit]) -> Iterator[Entry]:
        for visit in visits:
            author = answerer(visit)
            if author.was_received or not author.answer or visit.hand_off or failure_of(visit):
                continue
            if node := visit.code_node:
                yield _reply(author, Party(node.name, "node") if node.name else CODE)
            else:
                yield replace(_reply(author, author.party), kind=Kind.UNHEARD)


def _final(visits: Sequence[Visit]) -> list[Visit]:
    """Return the last visits, and all members of their Graph, whose result has every answer."""
    latest = max(visit.calls[0].depth for visit in visits)
    last = {visit for visit in visits if visit.calls[-1].depth >= latest}
    teams = {one for visit in last for one in visit.around() if one.kind == "graph"}
    return [visit for visit in visits if visit in last or not teams.isdisjoint(visit.around())]


def _last_of_each_node(visits: Sequence[Visit]) -> list[Visit]:
    """Leave out a Graph node's earlier runs, because the Graph's result keeps only its last."""
    latest: dict[object, Visit] = {}
    for visit in visits:
        own = visit.invocation
        is_a_node = own and own.name and own.parent and own.parent.kind == "graph"
        latest[(own.parent, own.name) if own and is_a_node else visit] = visit
    kept = set(latest.values())
    return [visit for visit in visits if visit in kept]


def _failure(final: Sequence[Visit], teams: Iterable[Invocation], statuses: list[_Status]) -> str:
    """Return why the user got no answer, or "" if the app recovered from any failures."""
    failures = [_sentence(visit) for visit in final if failure_of(visit)]
    if not (statuses and any(map(_is_in_a_team, final))):
        return failures[0] if failures and not any(map(_has_an_answer, final)) else ""
    *_, outermost = teams
    if outermost.status == "completed":
        return ""
    if outermost.status or outermost.kind == "swarm":
        return next(iter(failures), statuses[-1].failure) if statuses[-1].failure else ""
    # Spans don't say how a Graph ended, but one whose nested team has failed has failed too.
    return next(filter(None, [*failures, *(status.failure for status in statuses)]), "")


def _sentence(visit: Visit) -> str:
    if error := visit.calls[-1].error:
        return f"The {visit.agent}'s model call failed: {described(error)}"
    return f"The {visit.agent} failed: {failure_of(visit)}"


def _has_an_answer(visit: Visit) -> bool:
    """Return whether an outermost visit's answer is left for the user."""
    author = answerer(visit)
    is_taken = author.was_received or visit.hand_off or visit.is_called_by_code
    return bool(author.answer) and not (is_taken or failure_of(visit))


def _is_waiting(visit: Visit) -> bool:
    waits = any(use.waited and use.result is None for use in visit.calls[-1].tool_uses)
    return waits or any(map(_is_waiting, visit.inner))


def _is_in_a_team(visit: Visit) -> bool:
    return visit.is_in_a_swarm or any(one.kind in ("swarm", "graph") for one in visit.around())


def _reply(visit: Visit, receiver: Party) -> Entry:
    return Entry(Kind.REPLY, visit.party, receiver, visit.answer, visit.calls[-1])


def _declared_reply(text: str, visits: Sequence[Visit]) -> Iterator[Entry]:
    quotes: Quotes[Visit] = Quotes()
    for author in map(answerer, visits):
        quotes.add(author.answer, author)
    rest, at = [], 0
    for quote in quotes.find(text):
        yield _reply(quote.owner, USER)
        rest.append(text[at : quote.start].strip())
        at = quote.end
    if any(map(str.isalnum, own := GAP.join(filter(None, [*rest, text[at:].strip()])))):
        yield Entry(Kind.REPLY, CODE, USER, own, visits[-1].calls[-1])


def _teams_of(visits: Sequence[Visit]) -> dict[Invocation, list[Visit]]:
    """Return each team with its members' visits. A team comes after those that are nested in it."""
    teams: dict[Invocation, list[Visit]] = {}
    unrecorded, is_recorded = Invocation("swarm"), any(v.calls[-1].invocation for v in visits)
    for visit in visits:
        own = [one for one in visit.around() if one.kind in ("swarm", "graph")]
        for team in [unrecorded] if visit.is_in_a_swarm and not is_recorded else own:
            teams[team] = teams.pop(team, [])
            teams[team].append(visit)
    return teams


def _statuses(teams: dict[Invocation, list[Visit]]) -> Iterator[_Status]:
    for team, members in teams.items():
        is_waiting = any(map(_is_waiting, members))
        if team.status == "interrupted" and not is_waiting:
            continue  # A later invocation resumed it.
        name = team.kind.title() + f" {team.name}" * bool(team.name)
        kind, text, failure = Kind.STATUS, f"{name} completed", ""
        if is_waiting:
            text = f"{name} is interrupted, for an approval"
        elif why := _why_it_failed(team, members):
            kind, text, failure = Kind.FAILED, f"{name}: {why}", f"The {name} failed: {why}"
        elif team.kind == "graph" and not team.status:
            text = f"{name} ended. Spans don't say whether it completed or reached a limit"
        is_nested = any(outer in teams for outer in team.outwards() if outer is not team)
        if kind is Kind.FAILED or not is_nested:
            yield _Status(Entry(kind, CODE, CODE, text, members[-1].calls[-1]), failure)


def _why_it_failed(team: Invocation, members: Sequence[Visit]) -> str:
    """Return why a Swarm or a Graph failed, or "" if it did not.

    This may have to be inferred: neither raises at a limit, and their spans do not have their
    status.
    """
    if team.status == "completed":
        return ""
    last = members[-1]
    failed = next((member for member in reversed(members) if failure_of(member)), None)
    if failed and (team.status or team.error or team.kind == "swarm"):
        return f"{failed.agent} did not finish"
    if team.error:
        return team.error
    if team.kind == "swarm" and (use := last.hand_off):
        target = use.arguments.get("agent_name") if isinstance(use.arguments, dict) else None
        if last.was_received:  # By an agent whose span is missing.
            return f"{target} did not finish"
        return f"it stopped before {target} could take over, as it does at a limit"
    if stopped := next((node for node in team.code_nodes if node.status == "failed"), None):
        return f"{stopped.name} did not finish"
    return "it stopped early, as it does at a limit" if team.status == "failed" else ""
