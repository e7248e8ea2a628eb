"""Indexes the texts and tool results of a conversation, reading each message only once."""

from collections import defaultdict

from strands_testkit.model.request import Json, Request, ToolUse, answered_by, unread

from ..reading.example import Example
from ..reading.steps import key_of
from . import phrases


class ReceivedTexts:
    """Texts from others, the oldest first, and the values and quotations in them."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.entries: dict[str, None] = {}
        self.quotes: dict[str, str] = {}

    def add(self, text: str) -> None:
        parsed = phrases.parse(text)
        self.texts.append(text)
        self.entries |= dict.fromkeys(parsed.entries)
        self.quotes |= parsed.quotes


class Transcript:
    def __init__(self, example: Example) -> None:
        self.example = example
        self.inputs = ReceivedTexts()
        """What the user and the wiring have said."""
        self.answers = ReceivedTexts()
        """The results of tools that belong to no role, such as sub-agents."""
        self.results: dict[str, list[str]] = defaultdict(list)
        """The results of the roles' tools, both by the call's key and by the tool's name."""
        self._waiting: dict[str, ToolUse] = {}

    @staticmethod
    def of(example: Example, request: Request) -> "Transcript":
        transcript, new = unread(request, Transcript, example)
        for _, message in new:
            transcript._add(message)
        return transcript

    def _add(self, message: Json) -> None:
        for block in message["content"]:
            if "text" in block and message["role"] == "user":
                self.inputs.add(block["text"])
        for use in answered_by(message, self._waiting):
            key, result = key_of(use.name, use.arguments), use.result or ""
            if use.name not in self.example.team.tools:
                self.answers.add(result)
            elif use.ok or result in self.example.results_of.get(key, ()) or "refused" in result:
                self.results[key].append(result)
                self.results[use.name].append(result)
