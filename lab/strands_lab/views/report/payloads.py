"""What the page's dialog can show: every request and reply, and the runs behind a grid's cell."""

from collections.abc import Sequence
from typing import Any

from strands_testkit.model.request import texts_of, to_json
from strands_testkit.traces.calls import Link, ModelCall, readings
from strands_testkit.traces.scrubbing import scrubbed

from ...engine.sweep import Row


class Payloads:
    """Each distinct text and message is held once, so the page grows only with what is new."""

    def __init__(self) -> None:
        self._texts: dict[str, int] = {}
        self._links: dict[Link, int] = {}
        self._messages: list[tuple[int | None, list[tuple[str, int]], bool]] = []
        self._dialogs: dict[str, dict[str, Any]] = {}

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
                self._messages.append(
                    (
                        self._links.get(link.before) if link.before else None,
                        self._held(_parts(link)),
                        link.own,
                    )
                )
        parts = [("tool choice", to_json(call.tool_choice))] if call.tool_choice else []
        parts += (
            _blocks("reply", call.reply.content) if call.reply else [("failed", str(call.error))]
        )
        self._dialogs[key] = {
            "title": title,
            "agent": call.agent,
            "last": self._links[call.last],
            "parts": self._held(parts),
            "neighbours": neighbours,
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
        """`readings` has the texts whose escapes can be undone, as `--find` reads them."""
        texts = list(map(scrubbed, self._texts))
        plain = {n: list(readings(text))[1:] for n, text in enumerate(texts) if "\\" in text}
        return {
            "texts": texts,
            "readings": plain,
            "messages": self._messages,
            "dialogs": self._dialogs,
        }

    def _held(self, parts: Sequence[tuple[str, str]]) -> list[tuple[str, int]]:
        return [(label, self._texts.setdefault(text, len(self._texts))) for label, text in parts]


def _parts(link: Link) -> list[tuple[str, str]]:
    if link.before:
        return _blocks(link.value["role"], link.value["content"])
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
