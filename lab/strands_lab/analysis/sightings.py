"""Who saw which fact, and what each hop carried or dropped, from the recorded requests."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from strands_testkit.model.causality import Point
from strands_testkit.model.request import texts_of
from strands_testkit.traces.calls import Link, ModelCall, readings
from strands_testkit.traces.watching.story import is_shown_to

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
    """The hop would have carried these. The sender chose not to pass them on."""


class Sightings:
    """`other` is the same run with everything passed on, where there is one.

    A text counts wherever it turns up, unless `finders` has a pattern for it. No run has
    a colleague repeat the `untried` facts, so nobody is said never to see them.
    """

    def __init__(
        self,
        calls: Sequence[ModelCall],
        facts: Mapping[str, list[str]],
        *,
        aides: Collection[str] = (),
        other: "Sightings | None" = None,
        finders: Mapping[str, re.Pattern[str]] | None = None,
        untried: Collection[str] = (),
    ) -> None:
        self.finders, self.untried = finders or {}, untried
        self.calls, self.aides, self.other, self.labels = calls, aides, other, list(facts)
        self.facts = {label: texts[:MAX_TEXTS] for label, texts in facts.items() if texts}
        self.agents = list(dict.fromkeys(call.agent for call in calls))
        self._members = set(calls)
        self._held: dict[Link, frozenset[str]] = {}
        self._known: dict[ModelCall | None, frozenset[str]] = {}

    @classmethod
    def of(
        cls, run: Run, other: Run | None = None, find: Sequence[str] = (), turn: int | None = None
    ) -> "Sightings":
        facts = run.job.facts(run.trace) | found(find)

        def calls(run: Run) -> list[ModelCall]:
            return run.trace.turn(turn).calls if turn and turn <= run.turns else run.trace.calls

        aides = run.job.aides
        finders = {t: p for t, p in run.job.finders(run.trace).items() if t not in find}
        end = cls(calls(other), facts, aides=aides, finders=finders) if other else None
        # A run that went wrong may have ended before it came to a fact.
        is_whole = other and other.status == "completed" and not other.mistake
        return cls(
            calls(run),
            facts,
            aides=aides,
            other=end,
            finders=finders,
            untried=run.job.never_repeated() if is_whole else facts,
        )

    @cached_property
    def seen(self) -> dict[str, dict[str, str]]:
        """For each fact and agent in this run: "yes", "no", or how many of its texts, as "3/8"."""
        shown: dict[str, set[str]] = {agent: set() for agent in self.agents}
        for call in self.calls:  # Even a request that overflowed has left the building.
            shown[call.agent] |= self._texts_in(self._new_in(call))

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
        """As `seen`, with "no" told apart where it was also run with more passed on."""
        if not (most := self.other):
            return self.seen

        def cell(fact: str, agent: str) -> str:
            if (shown := self.seen[fact][agent]) != "no":
                return shown
            if most.seen[fact].get(agent, "no") != "no":
                return IF_REPEATED
            return "no" if fact in self.untried else NEVER

        return {fact: {agent: cell(fact, agent) for agent in self.agents} for fact in self.facts}

    @cached_property
    def steps(self) -> list[tuple[ModelCall, ModelCall]]:
        """Each call with every call of another agent that it directly waited for."""
        team = {call.point: call for call in self.calls if call.agent not in self.aides}
        latest: dict[Point, list[ModelCall]] = {}
        shallowest = min((point.depth for point in team), default=0)

        def before(point: Point) -> list[ModelCall]:
            if point not in latest:
                earlier = [p for p in point.after if p.depth >= shallowest]
                calls = dict.fromkeys(
                    c for p in earlier for c in ([team[p]] if p in team else before(p))
                )
                # A branch waits for all that went before, and hears only from each one's end.
                passed = {c for call in calls for c in latest.get(call.point, ())}
                latest[point] = [call for call in calls if call not in passed]
            return latest[point]

        return [
            (sent, call)
            for call in team.values()
            for sent in before(call.point)
            if sent.agent != call.agent and is_shown_to(sent, call)
        ]

    def hops(self) -> list[Hop]:
        """Where one agent's call follows another's: what the first knew and the next was told."""
        groups: dict[tuple[str, str, int], tuple[set[str], set[str]]] = {}
        for sent, call in self.steps:
            known, told = groups.setdefault((sent.agent, call.agent, call.depth), (set(), set()))
            new = self._texts_in(call.links(since=call.previous))
            # What the receiver has already is not lost by not being said again.
            wrote = self._found_in(texts_of(sent.reply.content) if sent.reply else ())
            known |= (self._known_by(sent) | wrote) - (self._known_by(call) - new)
            told |= new
        generous = self.other.hops() if self.other else []
        hops: list[Hop] = []
        for (sender, receiver, _), (known, told) in groups.items():
            had, got = (
                [f for f, texts in self.facts.items() if not shown.isdisjoint(texts)]
                for shown in (known, told)
            )
            could = {
                f
                for h in generous
                if (h.sender, h.receiver) == (sender, receiver)
                for f in h.carried
            }
            missing = [fact for fact in had if fact not in got]
            lost, kept = [f for f in missing if f not in could], [f for f in missing if f in could]
            hop = Hop(sender, receiver, [fact for fact in had if fact in got], lost, kept)
            hops += [] if hop in hops else [hop]
        return hops

    def facts_in(self, text: str) -> list[str]:
        found = self._found_in([text])
        return [label for label, texts in self.facts.items() if not found.isdisjoint(texts)]

    def _new_in(self, call: ModelCall) -> list[Link]:
        return call.links(since=call.previous if call.previous in self._members else None)

    def _known_by(self, call: ModelCall) -> frozenset[str]:
        """What its request holds, its own earlier words included."""
        if call not in self._known:
            self._known[call] = frozenset().union(*map(self._held_by, call.links()))
        return self._known[call]

    def _texts_in(self, links: Iterable[Link]) -> set[str]:
        return set().union(*(self._held_by(link) for link in links if not link.own))

    def _held_by(self, link: Link) -> frozenset[str]:
        if link not in self._held:
            self._held[link] = self._found_in(link.texts)
        return self._held[link]

    def _found_in(self, parts: Iterable[str]) -> frozenset[str]:
        whole = "\n".join(reading for part in parts for reading in readings(part))
        there = (text for texts in self.facts.values() for text in texts if text in whole)
        return frozenset(t for t in there if t not in self.finders or self.finders[t].search(whole))


def found(texts: Sequence[str]) -> dict[str, list[str]]:
    """`--find`'s texts as facts."""
    return {f'"{text}"': [text] for text in texts}
