"""Makes an example larger for the `choose` command: longer results, more items or more turns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import Any

from strands_testkit.model.request import CHARACTERS_PER_TOKEN

from ..engine.job import Growth, Job
from .reading.example import Example
from .reading.steps import Call, ResolvedTurn, Said, Step
from .reading.values import swapped

_FILLER = " and so on"


def growths_of(
    example: Example, window: int, job_of: Callable[[Sequence[ResolvedTurn]], Job]
) -> dict[str, Growth]:
    """Return the ways in which this example can grow, by the name that `--grow` takes."""
    resolved, turns = example.resolved, len(example.resolved)

    def at(grow: Callable[[int], Sequence[ResolvedTurn]]) -> Callable[..., Job]:
        return lambda size, folder: job_of(grow(size))

    def filling(texts: Sequence[str], most: int) -> int:
        return min(window * CHARACTERS_PER_TOKEN // max(1, sum(map(len, texts))) + 2, most)

    found = {}
    if large := large_calls(resolved):
        most = max(filling([call.text for call in large], 10_000), 2)
        job_at = at(partial(with_payloads, resolved))
        found["payloads"] = Growth("times the payloads", job_at, 1, (2, 9), most)
    if count := len(items := items_of(example)):
        most = max(filling([step.call.text for step in items[:1] if step.call], 200), 3 * count)
        job_at = at(partial(with_items, example))
        found["items"] = Growth("items", job_at, count, (count + 16,), most, least=count)
    probes = 2 * turns, 4 * turns if turns < 10 else 3 * turns
    job_at, most = at(partial(with_turns, resolved)), max(100, probes[1])
    return found | {"turns": Growth("turns", job_at, turns, probes, most, turns, is_curved=True)}


def large_calls(resolved: Sequence[ResolvedTurn]) -> list[Call]:
    """Return the calls whose results have 200 characters or more, or else the longest one."""
    calls = [call for turn in resolved for call in turn.calls]
    return [call for call in calls if len(call.text) >= 200] or sorted(
        calls, key=lambda c: len(c.text)
    )[-1:]


def with_payloads(resolved: Sequence[ResolvedTurn], times: int) -> list[ResolvedTurn]:
    """Return the turns with each large result made `times` as long."""
    large = set(map(id, large_calls(resolved)))

    def grown(call: Call | Said) -> Call | Said:
        if isinstance(call, Said):
            return call
        size = len(call.text) * (times - 1) if id(call) in large else 0
        return _saying(call, call.text + (_FILLER * size)[:size]) if size else call

    return [
        replace(turn, batches=[list(map(grown, batch)) for batch in turn.batches])
        for turn in resolved
    ]


def with_turns(resolved: Sequence[ResolvedTurn], count: int) -> list[ResolvedTurn]:
    """Return `count` turns, by repeating the example's."""
    return list(islice(cycle(resolved), count))


def items_of(example: Example) -> list[Step]:
    """Return the largest group of parallel calls of one tool."""
    sets: dict[tuple[int, int, str], list[Step]] = {}
    for step in example.steps:
        if step.is_item and step.call and not step.report:
            sets.setdefault((step.turn, step.batch, step.call.tool), []).append(step)
    return max(sets.values(), key=len, default=[])


def with_items(example: Example, count: int) -> list[ResolvedTurn]:
    """Return the turns with the items copied until there are `count` of them.

    Each copy gets new ids, which are added to the message or result that listed the original's.
    """
    items = items_of(example)
    shared = set.intersection(*({use.text for use in item.uses} for item in items))
    copies: list[Call] = []
    said: list[str] = []
    found: dict[int, list[str]] = {}
    for number, item in zip(range(count - len(items)), cycle(items)):
        assert item.call
        names = {}
        for use in (use for use in item.uses if use.text not in shared):
            names[use.text] = name = f"{use.text}{number:04}"
            listing = said if use.is_from_user else found.setdefault(id(use.sources[0].call), [])
            listing.append(name)
        copy = replace(item.call, arguments=_renamed(item.call.arguments, names))
        copies.append(_saying(copy, swapped(copy.text, names)))

    def grown(batch: Sequence[Call | Said]) -> Sequence[Call | Said]:
        calls = [
            _saying(c, " ".join([c.text, *found[id(c)]]))
            if isinstance(c, Call) and id(c) in found
            else c
            for c in batch
        ]
        return [*calls, *copies] if any(call is items[0].call for call in batch) else calls

    turns = [replace(turn, batches=list(map(grown, turn.batches))) for turn in example.resolved]
    turn = turns[items[0].turn]
    turns[items[0].turn] = replace(turn, message=" ".join([turn.message, *said]))
    return turns


def _saying(call: Call, text: str) -> Call:
    return replace(call, result={**call.result, "content": [{"text": text}]})


def _renamed(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(inner, names) for key, inner in value.items()}
    if isinstance(value, list):
        return [_renamed(inner, names) for inner in value]
    return type(value)(swapped(str(value), names)) if type(value) in (str, int, float) else value
