"""Who saw which fact, and what each hop carried or dropped, from the recorded requests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from strands_testkit.calls import Link, ModelCall, readings

from .runner import Run

MAX_TEXTS = 50  # For each fact. More would be slow and say the same.


@dataclass(frozen=True)
class Hop:
    sender: str
    receiver: str
    carried: list[str]
    dropped: list[str]


class Sightings:
    def __init__(self, run: Run, find: Sequence[str] = ()) -> None:
        facts = run.job.facts(run.trace) | {f'"{text}"': [text] for text in find}
        self.facts = {label: texts[:MAX_TEXTS] for label, texts in facts.items() if texts}
        self.calls, self.agents = run.trace.calls, run.trace.agents

    def matrix(self) -> dict[str, dict[str, str]]:
        """For each fact and agent: "yes", "no", or how many of its texts, as in "3/8"."""
        shown = {a: _text(_new_in(c for c in self.calls if c.agent == a)) for a in self.agents}

        def cell(texts: list[str], agent: str) -> str:
            seen = sum(text in shown[agent] for text in texts)
            return "yes" if seen == len(texts) else f"{seen}/{len(texts)}" if seen else "no"

        return {
            label: {agent: cell(texts, agent) for agent in self.agents}
            for label, texts in self.facts.items()
        }

    def hops(self) -> list[Hop]:
        """Where one agent's call follows another's: what the first knew and the next was told."""
        levels: dict[int, dict[str, list[ModelCall]]] = {}
        for call in self.calls:
            levels.setdefault(call.depth, {}).setdefault(call.agent, []).append(call)
        hops = []
        for depth, receivers in levels.items():
            for sender, sent in levels.get(depth - 1, {}).items():
                for receiver in (name for name in receivers if name != sender):
                    known = self._facts_in(link for call in sent for link in call.links())
                    told = self._facts_in(_new_in(receivers[receiver]))
                    carried = [fact for fact in known if fact in told]
                    hops.append(Hop(sender, receiver, carried, [f for f in known if f not in told]))
        return hops

    def _facts_in(self, links: Iterable[Link]) -> list[str]:
        shown = _text(links)
        return [label for label, texts in self.facts.items() if any(t in shown for t in texts)]


def _new_in(calls: Iterable[ModelCall]) -> list[Link]:
    return [link for call in calls for link in call.links(since=call.previous)]


def _text(links: Iterable[Link]) -> str:
    texts = (text for link in dict.fromkeys(links) if not link.own for text in link.texts)
    return "\n".join(reading for text in texts for reading in readings(text))
