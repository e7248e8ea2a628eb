"""Divides a model call's cost among the parts of its request and its reply."""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from strands_testkit.model.request import CHARACTERS_PER_TOKEN, tokens_in
from strands_testkit.traces.calls import Link

from ..billing.tariffs import Tariff

# The change for `large-result` cuts a result of over LARGE_RESULT tokens down to PREVIEW.
LARGE_RESULT, PREVIEW = 1500, 750
_PLACEHOLDER = 50
"""The tokens of the SDK's note on a result that it has cut."""


class Part(Enum):
    SYSTEM_PROMPTS = "system_prompts"
    TOOL_DESCRIPTIONS = "tool_descriptions"
    TOOL_RESULTS = "tool_results"
    HISTORY = "history"
    """Every other message: the user's, other agents' and the agent's own earlier replies."""
    OUTPUT = "output"
    NOT_RECORDED = "not_recorded"
    """Input that was billed, but is missing from the file."""


Breakdown = dict[Part, float]


class Contents(NamedTuple):
    """What a request holds, in tokens of four characters."""

    system_prompt: int = 0
    tools: int = 0
    results: int = 0
    history: int = 0
    messages: int = 0
    """The number of messages."""
    old_excess: int = 0
    """The tokens that shortening large results would remove, apart from the newest results."""
    new_excess: int = 0
    """The tokens that it would remove from the newest results, once newer ones arrive."""

    @property
    def setup(self) -> int:
        return self.system_prompt + self.tools

    @property
    def conversation(self) -> int:
        return self.results + self.history


class Measurer:
    """Measures each message once, however many requests hold it."""

    def __init__(self) -> None:
        self._known: dict[Link, Contents] = {}

    def contents(self, last: Link) -> Contents:
        """Return the contents of the request that ends with `last`."""
        unread: list[Link] = []
        link: Link | None = last
        while link and link not in self._known:
            unread.append(link)
            link = link.before
        for link in reversed(unread):
            self._known[link] = self._measured(link)
        return self._known[last]

    def _measured(self, link: Link) -> Contents:
        if not link.before:
            prompt = len(link.value["system_prompt"]) // CHARACTERS_PER_TOKEN
            return Contents(prompt, link.tokens - prompt)
        prompt, tools, results, history, messages, old, new = self._known[link.before]
        size, blocks = link.tokens - link.before.tokens, link.value["content"]
        if not (returned := [block for block in blocks if "toolResult" in block]):
            return Contents(prompt, tools, results, history + size, messages + 1, old, new)
        own = size if len(returned) == len(blocks) else tokens_in(returned)
        sizes = (tokens_in([block]) for block in returned if own > LARGE_RESULT)
        excess = sum(one - PREVIEW - _PLACEHOLDER for one in sizes if one > LARGE_RESULT)
        history += size - own
        return Contents(prompt, tools, results + own, history, messages + 1, old + new, excess)


def costs_by_part(
    contents: Contents,
    size: int,
    read: int,
    written: int,
    missing: int,
    output: int,
    tariff: Tariff,
    in_dollars: bool,
) -> tuple[float, ...]:
    """Return what each part of a call costs, in the order of `Part`.

    `size` is the request as it was billed, and `missing` is how much of that the file lacks.
    A cached prefix starts with the tools and the system prompt, so those are read first.
    """
    prompt, tools, results, history = contents[:4]
    input_rate, output_rate = tariff.rates(in_dollars)
    scale = (size - missing) / (prompt + tools + results + history or 1)
    setup_rate = message_rate = input_rate
    if read or written:
        setup = (prompt + tools) * scale + missing
        read_of_setup = min(read, setup)
        of_setup = tariff.weighted(setup, read_of_setup, min(written, setup - read_of_setup))
        setup_rate *= of_setup / (setup or 1)
        message_rate *= (tariff.weighted(size, read, written) - of_setup) / (size - setup or 1)
    return (
        prompt * scale * setup_rate,
        tools * scale * setup_rate,
        results * scale * message_rate,
        history * scale * message_rate,
        output * output_rate,
        missing * setup_rate,
    )


def summed(calls: Iterable[Sequence[float]]) -> Breakdown:
    """Add up what `costs_by_part` gives."""
    totals = map(sum, zip(*calls, strict=True))
    return dict.fromkeys(Part, 0.0) | dict(zip(Part, totals, strict=False))
