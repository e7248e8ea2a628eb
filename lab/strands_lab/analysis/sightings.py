"""Works out from the test kit's record who saw each fact, and what each hand-off passed on."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from strands_testkit.matching import Matcher, Searchable, searchable
from strands_testkit.model.request import texts_of
from strands_testkit.traces.calls import Link, ModelCall
from strands_testkit.traces.record.entries import CODE, Entry, Kind, carrying
from strands_testkit.traces.record.recorder import Record

from ..engine.run import Run

MAX_TEXTS = 50  # For each fact. More would be slow and say the same.
IF_REPEATED, NEVER = "if repeated", "never"


@dataclass(frozen=True)
class Hop:
    sender: str
    receiver: str
    carried: list[str]
    dropped: list[str]
    left_out: list[str] = field(default_factory=list)
    """Facts that the hand-off could have carried, but that the sender chose not to pass on."""
    in_the_task: list[str] = field(default_factory=list)
    """Carried facts that came only in the team's task, and not in the sender's words."""


class Sightings:
    """Which agents saw each fact in one run.

    `other` is the same run with `--hand-over everything`, if there is one. A text is matched as the
    test kit's assertions match it, unless `finders` has a matcher for it. `can_reach` says whether
    the wiring lets a fact reach an agent, or returns None if that is unknown.
    """

    def __init__(
        self,
        calls: Sequence[ModelCall],
        facts: Mapping[str, list[str]],
        *,
        aides: Collection[str] = (),
        other: "Sightings | None" = None,
        finders: Mapping[str, Matcher] | None = None,
        can_reach: Callable[[str, str], bool | None] = lambda fact, agent: None,
    ) -> None:
        self.finders, self.can_reach = finders or {}, can_reach
        self.calls, self.aides, self.other, self.labels = calls, aides, other, list(facts)
        self.facts = {label: texts[:MAX_TEXTS] for label, texts in facts.items() if texts}
        self.agents = list(dict.fromkeys(call.agent for call in calls))
        self._held: dict[Link | None, frozenset[str]] = {None: frozenset()}
        self._known: dict[ModelCall, frozenset[str]] = {}

    @classmethod
    def of(
        cls, run: Run, other: Run | None = None, find: Sequence[str] = (), turn: int | None = None
    ) -> "Sightings":
        facts = run.job.facts.texts(run.trace) | found(find)

        def calls(run: Run) -> list[ModelCall]:
            return run.trace.turn(turn).calls if turn and turn <= run.turns else run.trace.calls

        aides = run.job.aides
        finders = {t: p for t, p in run.job.facts.finders(run.trace).items() if t not in find}
        end = cls(calls(other), facts, aides=aides, finders=finders) if other else None
        can_reach = partial(run.job.facts.can_reach, pattern=run.pattern)
        return cls(calls(run), facts, aides=aides, other=end, finders=finders, can_reach=can_reach)

    @cached_property
    def record(self) -> Record:
        return Record.of(self.calls)

    @cached_property
    def matchers(self) -> dict[str, Matcher]:
        """A matcher for each text of each fact."""
        links = dict.fromkeys(piece.link for e in self.record.entries for piece in e.content)
        return {
            text: self.finders.get(text)
            or Matcher.seen(text, (block for link in links for block in link.searchable))
            for texts in self.facts.values()
            for text in texts
        }

    @cached_property
    def brought(self) -> dict[Entry, set[str]]:
        """For each entry of the record that brought any fact, the texts that it brought."""
        if not self.facts:
            return {}
        found: dict[Entry, set[str]] = {}
        for text, entries in carrying(self.record.entries, self.matchers.values()).items():
            for entry in entries:
                found.setdefault(entry, set()).add(text)
        return found

    @cached_property
    def seen(self) -> dict[str, dict[str, str]]:
        """For each fact and agent in this run: "yes", "no", or how many of its texts, as "3/8"."""
        shown: dict[str, set[str]] = {agent: set() for agent in self.agents}
        # A request that overflowed still counts, because it was sent to the provider.
        for entry, texts in self.brought.items():
            shown[entry.call.agent] |= texts

        def cell(texts: list[str], agent: str) -> str:
            count = sum(text in shown[agent] for text in texts)
            return "yes" if count == len(texts) else f"{count}/{len(texts)}" if count else "no"

        return {
            label: {agent: cell(texts, agent) for agent in self.agents}
            for label, texts in self.facts.items()
        }

    def seen_by(self) -> dict[str, list[str]]:
        rows = {label: self.seen.get(label, {}) for label in self.labels}
        return {fact: [agent for agent in row if row[agent] != "no"] for fact, row in rows.items()}

    def matrix(self) -> dict[str, dict[str, str]]:
        """Return `seen`, with each "no" refined to "if repeated" or "never" where that is known.

        The run with everything passed on can show that a fact gets through. Only the wiring can
        show that it cannot.
        """
        if not (most := self.other):
            return self.seen

        def cell(fact: str, agent: str) -> str:
            if (shown := self.seen[fact][agent]) != "no":
                return shown
            if most.seen[fact].get(agent, "no") != "no":
                return IF_REPEATED
            if not is_held[fact]:  # A rule has hidden it, or the run did not get that far.
                return "no"
            return {True: IF_REPEATED, False: NEVER, None: "no"}[self.can_reach(fact, agent)]

        is_held = {fact: set(cells.values()) != {"no"} for fact, cells in self.seen.items()}
        return {fact: {agent: cell(fact, agent) for agent in self.agents} for fact in self.facts}

    @cached_property
    def hand_offs(self) -> list[Entry]:
        """The entries that are hand-offs.

        Those are messages from one agent or code node to another, and messages from the app's other
        code that brought a fact.
        """
        return [
            entry
            for entry in self.record.entries
            if entry.sender != entry.receiver
            and entry.receiver.role in ("agent", "node")
            and (
                entry.sender.role in ("agent", "node")
                or (entry.sender is CODE and entry in self.brought)
            )
            and not {entry.sender.name, entry.receiver.name} & set(self.aides)
        ]

    def hops(self) -> list[Hop]:
        """Return what each hand-off brought, and what its sender knew that the receiver lacks."""
        groups: dict[tuple[str, str, int], tuple[set[str], set[str], set[str]]] = {}
        for entry in self.hand_offs:
            key = entry.sender.name, entry.receiver.name, entry.call.depth
            carried, lacking, said = groups.setdefault(key, (set(), set(), set()))
            if self.facts and entry.kind is Kind.REPLY:  # To a node of code, which has no request.
                carried |= (given := self._found_in([searchable(entry.text)]))
                said |= given
                lacking |= self._known_after(entry.call) - given
            elif self.facts:
                carried |= (brought := self.brought.get(entry, set()))
                words = (searchable(piece.text) for piece in entry.pieces)
                said |= (
                    self._found_in(words) & brought if brought and entry.has_the_task else brought
                )
                lacking |= self._known_to_the_sender(entry) - self._held_at(entry.call.last)
        could: dict[tuple[str, str], set[str]] = {}
        for hop in self.other.hops() if self.other else ():
            could.setdefault((hop.sender, hop.receiver), set()).update(hop.carried)
        hops: dict[str, Hop] = {}
        for (sender, receiver, _), (carried, lacking, said) in groups.items():
            facts, possible = self._facts_among(carried), could.get((sender, receiver), ())
            missing = [fact for fact in self._facts_among(lacking) if fact not in facts]
            left_out = [fact for fact in missing if fact in possible]
            dropped = [fact for fact in missing if fact not in possible]
            in_the_task = [fact for fact in facts if fact not in self._facts_among(said)]
            hop = Hop(sender, receiver, facts, dropped, left_out, in_the_task)
            hops.setdefault(repr(hop), hop)
        return list(hops.values())

    def _facts_among(self, texts: Collection[str]) -> list[str]:
        return [label for label, own in self.facts.items() if any(t in texts for t in own)]

    def _known_to_the_sender(self, entry: Entry) -> frozenset[str]:
        """Return the facts' texts in the sender's last request and reply before the hand-off."""
        calls = entry.sender.visit.calls if entry.sender.visit else ()
        last = next((call for call in reversed(calls) if call.depth < entry.call.depth), None)
        return self._known_after(last) if last else frozenset()

    def _known_after(self, last: ModelCall) -> frozenset[str]:
        if last not in self._known:
            wrote = map(searchable, texts_of(last.reply.content) if last.reply else ())
            self._known[last] = self._held_at(last.last) | self._found_in(wrote)
        return self._known[last]

    def _held_at(self, last: Link) -> frozenset[str]:
        """Return the texts in a request that ends here, the agent's own words included."""
        unread: list[Link] = []
        link: Link | None = last
        while link and link not in self._held:
            unread.append(link)
            link = link.before
        for link in reversed(unread):
            held, new = self._held[link.before], self._found_in(link.searchable)
            self._held[link] = held if new <= held else held | new
        return self._held[last]

    def _found_in(self, searchables: Iterable[Searchable]) -> frozenset[str]:
        parts = list(searchables)
        whole = Searchable("\0".join(p.cased for p in parts), "\0".join(p.folded for p in parts))
        return frozenset(
            t for t, matcher in self.matchers.items() if matcher.is_in_searchable(whole)
        )


def found(texts: Sequence[str]) -> dict[str, list[str]]:
    """Turn the texts of `--find` into facts."""
    return {f'"{text}"': [text] for text in texts}
