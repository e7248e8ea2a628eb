"""Adds up runs, and prices each change that they suggest."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from strands_testkit import Trace
from strands_testkit.traces.calls import ModelCall
from strands_testkit.traces.record.entries import Visit
from strands_testkit.traces.record.outline import visits_of

from ..billing.caching import Caching
from ..billing.tariffs import Tariff, tariff_for_id
from ..catalog import WINDOW
from .breakdown import Breakdown, summed
from .calls import BilledCall, CallReader, TariffFor
from .changes import Change, Drift, Finding, Findings, Kind
from .pricing import Priced, changes_of_settings, is_caching, priced
from .waste import WasteFinder

# Smaller savings are not reported. The threshold is higher for a change with a cost or a risk.
MIN_SHARE, MIN_SHARE_WITH_A_RISK = 0.01, 0.05


class Profiler:
    """Takes runs one at a time, and keeps only a few figures for each model call."""

    def __init__(self, tariff_for: TariffFor = lambda agent, model: tariff_for_id(model)) -> None:
        self._reader, self._waste = CallReader(tariff_for), WasteFinder()
        self._calls: dict[str, list[BilledCall]] = {}

    def add(self, trace: Trace, visits: Sequence[Visit] = ()) -> dict[ModelCall, BilledCall]:
        """Add a run, or only the given visits of it."""
        visits = visits or visits_of(trace.calls)
        billed = self._reader.read(trace, visits)
        self._waste.look_at(visits, billed)
        for call in billed.values():
            self._calls.setdefault(call.agent, []).append(call)
        return billed

    def profile(self) -> "Profile":
        return Profile(self._calls, self._waste, self._reader.examples)


@dataclass(frozen=True)
class _Advice:
    finding: Finding
    changes: frozenset[Change]


class Profile:
    def __init__(
        self, calls: Mapping[str, list[BilledCall]], waste: WasteFinder, examples: Mapping[str, str]
    ) -> None:
        self._calls, self._waste, self._examples = calls, waste, examples
        self.in_dollars = all(call.tariff.spec for own in calls.values() for call in own)
        """False if some model's price is unknown. Costs are then in weighted tokens."""
        self._affected: dict[Change, set[str]] = {}
        """The agents with calls that each change avoids."""
        self._relevant: dict[str, set[Change]] = {}
        """By agent, the changes that could alter its cost."""
        for agent, own in calls.items():
            marks = {call.avoided_by for call in own} | {call.shortened_by for call in own}
            self._relevant[agent] = {*filter(None, marks), *changes_of_settings(agent)}
            for change in filter(None, marks):
                self._affected.setdefault(change, set()).add(agent)
        self._known: dict[object, tuple[list[Priced], float]] = {}
        self.as_it_ran = {agent: self._priced(agent, ())[0] for agent in calls}
        self._costs = {agent: self._cost([agent], ()) for agent in calls}
        self.total = sum(self._costs.values())

    @cached_property
    def breakdown(self) -> dict[str, Breakdown]:
        """Each agent's cost by part, the most expensive agent first."""
        agents = sorted(self._costs, key=lambda agent: -self._costs[agent])
        return {
            agent: summed(one.by_part(self.in_dollars) for one in self.as_it_ran[agent])
            for agent in agents
        }

    @property
    def assumes_caching(self) -> bool:
        """Return whether the cost has cache hits in it that no provider reported."""
        return any(
            any(one.read for one in own)
            and not any(c.read or c.written for c in self._calls[agent])
            for agent, own in self.as_it_ran.items()
        )

    @cached_property
    def unused_tools(self) -> dict[str, list[str]]:
        """By agent, the tools that it was offered and never called."""
        return self._waste.unused_tools

    @property
    def findings(self) -> Findings:
        changes = self.changes
        combined = self._saving(changes) / self.total if changes else 0
        calls = sum(map(len, self._calls.values()))
        return Findings(tuple(advice.finding for advice in self._advice), round(combined, 4), calls)

    @cached_property
    def changes(self) -> frozenset[Change]:
        """The changes that the findings advise, without any that add nothing to the others."""
        useful = (advice for advice in self._advice if not advice.finding.adds_nothing)
        return frozenset(change for advice in useful for change in advice.changes)

    def after_the_changes(self) -> Iterator[Priced]:
        for agent in self._calls:
            yield from self._priced(agent, self.changes)[0]

    @cached_property
    def _advice(self) -> list[_Advice]:
        if not self.total:
            return []
        found = [*self._on_caching(), *self._on_drift(), *self._on_results(), *self._on_waste()]
        found = [one for one in found if one.finding.share >= _least_share(one.finding.kind)]
        found.sort(key=lambda advice: -advice.finding.share)
        made: set[Change] = set()
        for number, advice in enumerate(found):
            agents = self._agents_of(advice.changes)
            before, new = self._cost(agents, made), advice.changes - made
            made |= new
            # For example, shortening a result can spoil a cached prefix.
            if self._cost(agents, made) >= before:
                made -= new
                found[number] = replace(advice, finding=replace(advice.finding, adds_nothing=True))
        return found

    def _on_caching(self) -> Iterator[_Advice]:
        """Yield one finding for all the agents whose requests would cost less with caching."""
        candidates = (Change(Kind.CACHING_OFF, a) for a in self._calls if self._could_cache(a))
        changes = frozenset(change for change in candidates if self._saving({change}) > 0)
        agents = [agent for agent in self._calls if Change(Kind.CACHING_OFF, agent) in changes]
        hits = [one for a in agents for one in self._priced(a, changes)[0] if one.read]
        if hits:
            finding = self._finding(Kind.CACHING_OFF, agents, changes, len(hits))
            yield _Advice(replace(finding, tokens=sum(one.read for one in hits)), changes)

    def _on_drift(self) -> Iterator[_Advice]:
        for agent, calls in self._calls.items():
            counts = Counter(call.drift for call in calls if call.drift)
            counts[Drift.SLIDING_WINDOW] = sum(call.dropped_by_window > 0 for call in calls)
            caching = {Change(Kind.CACHING_OFF, agent)} if self._could_cache(agent) else set()
            for drift, count in counts.items():
                if drift is Drift.OTHER or (drift is Drift.SLIDING_WINDOW and count < 2):
                    continue  # A history that is cut once has more likely been summarised.
                changes = frozenset({Change(Kind.CACHE_DEFEATED, agent, drift=drift), *caching})
                gain = self._saving(changes) - max(self._saving(caching), 0)
                if gain < MIN_SHARE_WITH_A_RISK * self.total or not self._fits(agent, changes):
                    continue
                finding = self._finding(Kind.CACHE_DEFEATED, [agent], changes, count)
                example = self._examples.get(agent, "") if drift is Drift.SYSTEM_PROMPT else ""
                yield _Advice(
                    replace(finding, drift=drift, example=example, needs_caching=bool(caching)),
                    changes,
                )

    def _on_results(self) -> Iterator[_Advice]:
        for agent, calls in self._calls.items():
            changes = frozenset({change := Change(Kind.LARGE_RESULT, agent)})
            count = sum(call.contents.old_excess > 0 for call in calls)
            if count and self._fits(agent, changes):
                sizes = self._waste.tools.get(change, {})
                finding = self._finding(Kind.LARGE_RESULT, [agent], changes, count, tuple(sizes))
                yield _Advice(replace(finding, tokens=max(sizes.values(), default=0)), changes)

    def _on_waste(self) -> Iterator[_Advice]:
        """Yield the findings on avoidable calls.

        A Swarm's agents share one finding, because they all take the same hook. A Graph's joins
        share one too, because a join that runs early starts the next.
        """
        groups: dict[object, list[Change]] = {}
        for change in self._waste.changes:
            is_shared = change.kind in (Kind.CALL_AFTER_HANDOFF, Kind.RAN_TWICE)
            groups.setdefault(change.kind if is_shared else change, []).append(change)
        for changes in groups.values():
            first, count = changes[0], sum(self._waste.seen[change] for change in changes)
            names = first.names or tuple(self._waste.tools.get(first, ()))
            agents, own = list(dict.fromkeys(c.agent for c in changes)), frozenset(changes)
            finding = self._finding(first.kind, agents, own, count, names)
            joins = tuple(change.join for change in changes if change.join)
            yield _Advice(replace(finding, joins=joins), own)

    def _finding(
        self,
        kind: Kind,
        agents: Sequence[str],
        changes: Collection[Change],
        calls: int,
        names: tuple[str, ...] = (),
    ) -> Finding:
        saved = round(self._saving(changes) / self.total, 4)
        finding = Finding(kind, tuple(agents), saved, calls, names)
        if kind not in (Kind.CACHING_OFF, Kind.CACHE_DEFEATED):
            return finding
        before, after = (self._cost(agents, made, pauses=True) for made in ((), changes))
        others = self.total - sum(self._costs[agent] for agent in agents)
        share = round((before - after) / (before + others), 4)
        return replace(
            finding,
            share_with_pauses=share if finding.share - share >= MIN_SHARE else None,
            model_is_unknown=any(self._calls[agent][0].tariff == Tariff() for agent in agents),
        )

    def _could_cache(self, agent: str) -> bool:
        calls = self._calls[agent]
        rules = ((call.tariff.rule, call.input) for call in calls)
        is_offered = any(
            rule.mode is Caching.ON_REQUEST and size >= rule.minimum for rule, size in rules
        )
        return is_offered and not is_caching(calls)

    def _fits(self, agent: str, changes: Collection[Change]) -> bool:
        """Return False if the agent's history would outgrow a usual window without its trimming."""
        largest = max(WINDOW, *(call.input for call in self._calls[agent]))
        return all(one.size <= largest for one in self._priced(agent, changes)[0])

    def _saving(self, changes: Collection[Change]) -> float:
        agents = self._agents_of(changes)
        return self._cost(agents, ()) - self._cost(agents, changes)

    def _agents_of(self, changes: Collection[Change]) -> list[str]:
        """Return the agents whose cost the changes can alter."""
        agents = {change.agent for change in changes}
        return sorted(agents.union(*(self._affected.get(change, ()) for change in changes)))

    def _cost(
        self, agents: Iterable[str], changes: Collection[Change], *, pauses: bool = False
    ) -> float:
        return sum(self._priced(agent, changes, pauses)[1] for agent in agents)

    def _priced(
        self, agent: str, changes: Collection[Change], pauses: bool = False
    ) -> tuple[list[Priced], float]:
        """Return an agent's calls after the changes, and their cost."""
        own = frozenset(change for change in self._relevant[agent] if change in changes)
        pauses = pauses and bool(own or is_caching(self._calls[agent]))
        if (key := (agent, own, pauses)) not in self._known:
            calls = list(priced(self._calls[agent], own, pauses=pauses))
            self._known[key] = calls, sum(call.cost(self.in_dollars) for call in calls)
        return self._known[key]


def _least_share(kind: Kind) -> float:
    return MIN_SHARE if kind.avoids_calls else MIN_SHARE_WITH_A_RISK
