"""Removes secrets from tool results before any model sees them."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from traceback import format_exception
from typing import Any

from strands.interrupt import InterruptException
from strands.middleware import ToolResultEvent

from .kinds import Rule

HIDDEN = "[hidden]"
WITHHELD = "[A part of this result is withheld. It cannot be checked for secrets.]"


class Hide(Rule):
    """A rule that replaces matching text in every tool's result with "[hidden]".

    A string is matched both literally and as a regular expression. Content that cannot be read,
    such as a picture, is withheld.
    """

    def __init__(self, pattern: str | re.Pattern[str]) -> None:
        if isinstance(pattern, re.Pattern):
            self.patterns = [pattern]
            return
        forms = pattern, json.dumps(pattern)[1:-1], json.dumps(pattern, ensure_ascii=False)[1:-1]
        self.patterns = [re.compile(re.escape(form), re.IGNORECASE) for form in set(forms)]
        with suppress(re.error):
            self.patterns.append(re.compile(pattern))

    def from_(self, text: str) -> str:
        """Return the text with every match hidden."""
        for pattern in self.patterns:
            text = pattern.sub(lambda match: match[0] and HIDDEN, text)
        return text


class HiddenError(Exception):
    """Replaces a tool's exception whose text contains a secret.

    It is not chained to `original`, because a traceback prints the whole chain.
    """

    def __init__(self, text: str, original: Exception) -> None:
        super().__init__(text)
        self.original = original


class HidingTool:
    """Wraps a tool, and removes secrets from its output.

    A hook would be too late for telemetry, because the SDK writes the tool's span first.
    """

    def __init__(self, tool: Any, hides: Sequence[Hide]) -> None:
        self._tool, self._hides = tool, hides
        self.cleaned: list[Any] | None = None
        """The content of the result that this tool returned, after cleaning."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tool, name)

    async def stream(self, use: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        try:
            async for event in self._tool.stream(use, *args, **kwargs):
                yield self._cleaned(event)
        except InterruptException:
            raise
        except Exception as error:  # The SDK would log it, and then make the same result.
            content: Any = [{"text": f"Error: {error}"}]
            result: Any = {"toolUseId": use["toolUseId"], "status": "error", "content": content}
            yield self._cleaned(ToolResultEvent(result, exception=error))

    def _cleaned(self, event: Any) -> Any:
        match event:
            case ToolResultEvent():
                error = event.exception and self._cleaned_error(event.exception)
                return ToolResultEvent(self._cleaned(event.tool_result), exception=error)
            case {"toolUseId": _, "content": list(content)}:
                self.cleaned = hidden(self._hides, content)
                return {**event, "content": self.cleaned}
            case {"tool_stream_event": {"data": str(text)} as progress}:
                progress["data"] = _without(self._hides, text)
        return event

    def _cleaned_error(self, error: Exception) -> Exception:
        printed = "".join(format_exception(error))
        if _without(self._hides, printed) == printed:
            return error
        return HiddenError(_without(self._hides, f"{type(error).__name__}: {error}"), error)


def hidden(rules: Sequence[Rule], content: Sequence[Any]) -> list[Any]:
    """Return a result's content blocks, with every `Hide` among the rules applied."""
    hides = [rule for rule in rules if isinstance(rule, Hide)]
    return [_hidden(hides, block) for block in content] if hides else list(content)


def _hidden(hides: Sequence[Hide], block: Any) -> Any:
    if (text := _read(block)) is None:
        return {"text": WITHHELD}
    shown = _without(hides, text)
    return block if shown == text else {"text": shown}


def _without(hides: Sequence[Hide], text: str) -> str:
    for hide in hides:
        text = hide.from_(text)
    return text


def text_of(content: Sequence[Any]) -> str:
    """Return the text of those content blocks that can be read as text."""
    return "\n".join(filter(None, map(_read, content)))


def _read(block: Any) -> str | None:
    """Return a block's text, or None for a picture, a PDF and the like."""
    match block:
        case {"text": str(text)}:
            return text
        case {"json": value}:
            return json.dumps(value, default=str, ensure_ascii=False)
        case {"document": {"format": "csv" | "txt" | "md" | "html", "source": source} as document}:
            with suppress(UnicodeDecodeError, KeyError):
                text = source["text"] if "text" in source else source["bytes"].decode()
                return None if "\0" in text else f"{document.get('name', '')}:\n{text}"
    return None
