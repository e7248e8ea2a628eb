"""What the page's dialog can show: requests and replies, a diagram's rows, and a grid's runs."""

from collections.abc import Sequence
from typing import Any

from strands_testkit.model.request import texts_of, to_json
from strands_testkit.traces.calls import Link, ModelCall
from strands_testkit.traces.invocations import described
from strands_testkit.traces.record.entries import Entry, Kind, Piece
from strands_testkit.traces.scrubbing import scrubbed

from ...analysis.sightings import Sightings
from ...engine.sweep import Row


class Payloads:
    """Each distinct text and message is held once, so the page grows only with what is new."""

    def __init__(self) -> None:
        self._texts: dict[str, int] = {}
        self._links: dict[Link, int] = {}
        self._messages: list[tuple[int | None, list[tuple[str, int]]]] = []
        self._dialogs: dict[str, dict[str, Any]] = {}
        self._runs: dict[str, dict[str, Any]] = {}
        self._scrubbed: dict[str, str] = {}

    def add_call(
        self, key: str, title: str, call: ModelCall, neighbours: tuple[str | None, str | None]
    ) -> None:
        for link in (
            call.links(since=call.previous)
            if call.previous and call.previous.last in self._links
            else call.links()
        ):
            if link not in self._links:
                self._links[link] = len(self._messages)
                before = self._links[link.before] if link.before else None
                self._messages.append((before, self._held(_parts(link))))
        parts = [("tool choice", to_json(call.tool_choice))] if call.tool_choice else []
        parts += _blocks("reply", call.reply.content) if call.reply else []
        parts += [("failed", described(call.error))] if call.error else []
        self._dialogs[key] = {
            "title": title,
            "agent": call.agent,
            "last": self._links[call.last],
            "parts": self._held(parts),
            "neighbours": neighbours,
        }

    def add_run(self, key: str, sightings: Sightings) -> None:
        """Add a run's diagram rows, and the rows to highlight for each fact.

        Add its calls first.
        """
        numbers = {call: number for number, call in enumerate(sightings.calls, 1)}
        entries, brought = sightings.record.entries, sightings.brought
        facts = []
        for texts in map(set, sightings.facts.values()):
            rows = [n for n, entry in enumerate(entries) if texts & brought.get(entry, set())]
            # A text that no request has may be a secret that a rule hid.
            shown = sorted(texts & set().union(*(brought[entries[n]] for n in rows)))
            facts.append((rows, list(map(self._index, shown))))
        self._runs[key] = {
            "agents": sightings.agents,
            "facts": facts,
            "rows": [self._row(numbers[entry.call], entry) for entry in entries],
        }

    def add_cell(self, key: str, title: str, rows: Sequence[Row]) -> None:
        parts = []
        for row in rows:
            reached = f"It reached: {', '.join(row['reached'])}." if "reached" in row else None
            heading = "{outcome}: step {at} of {case}, by {agent}".format(**row)
            parts.append(
                (heading, "\n".join(filter(None, (row.get("why"), reached, row["rerun"]))))
            )
        self._dialogs[key] = {
            "title": title,
            "last": None,
            "parts": self._held(parts),
            "neighbours": (None, None),
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "texts": list(map(self._clean, self._texts)),
            "messages": self._messages,
            "dialogs": self._dialogs,
            "runs": self._runs,
        }

    def _row(self, call: int, entry: Entry) -> list[Any]:
        row = [call, list(map(self._piece, entry.pieces)), list(map(self._piece, entry.along))]
        return row if entry.content else [*row, *self._held([_outcome(entry)])]

    def _piece(self, piece: Piece) -> list[int]:
        """Return a piece's message, block and offsets.

        Omit the offsets if scrubbing moved the text.
        """
        text, place = piece.link.texts[piece.block], [self._links[piece.link], piece.block]
        is_whole = piece.is_whole or self._clean(text) != text
        return place if is_whole else [*place, piece.start, piece.end]

    def _clean(self, text: str) -> str:
        if text not in self._scrubbed:
            self._scrubbed[text] = scrubbed(text)
        return self._scrubbed[text]

    def _held(self, parts: Sequence[tuple[str, str]]) -> list[tuple[str, int]]:
        return [(label, self._index(text)) for label, text in parts]

    def _index(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))


def _outcome(entry: Entry) -> tuple[str, str]:
    """Return a heading and a text for a row that is in no request."""
    if entry.kind in (Kind.REPLY, Kind.UNHEARD):
        return f"what {entry.sender.name} returned", entry.text
    if entry.result:
        return "a result that no model was sent", f"{entry.text} = {entry.result}"
    return "what came of it", entry.text


def _parts(link: Link) -> list[tuple[str, str]]:
    if link.before:
        parts = _blocks(link.value["role"], link.value["content"])
        # The record's pieces are stretches of `texts`, and none is in an agent's own message.
        return parts if link.own else [(p[0], t) for p, t in zip(parts, link.texts, strict=True)]
    return [("system", link.texts[0]), *(("tool", spec) for spec in link.texts[1:])]


def _blocks(role: str, blocks: Sequence[dict[str, Any]]) -> list[tuple[str, str]]:
    parts = []
    for block in blocks:
        if use := block.get("toolUse"):
            parts.append((f"{role}: calls {use['name']}", to_json(use["input"])))
        else:
            result = block.get("toolResult")
            label = f"tool result, {result.get('status', 'success')}" if result else role
            parts.append((label, "\n".join(texts_of([block]))))
    return parts
