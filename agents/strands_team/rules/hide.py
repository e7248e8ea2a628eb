"""Takes a secret out of tools' results before any model sees it."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .kinds import Rule

HIDDEN = "[hidden]"
WITHHELD = "[A part of this result is withheld. It cannot be checked for secrets.]"


class Hide(Rule):
    """Takes this out of every tool's result. A text is hidden as it stands, and as a pattern."""

    def __init__(self, pattern: str | re.Pattern[str]) -> None:
        if isinstance(pattern, re.Pattern):
            self.patterns = [pattern]
            return
        forms = pattern, json.dumps(pattern)[1:-1], json.dumps(pattern, ensure_ascii=False)[1:-1]
        self.patterns = [re.compile(re.escape(form), re.IGNORECASE) for form in set(forms)]
        with suppress(re.error):
            self.patterns.append(re.compile(pattern))

    def from_(self, text: str) -> str:
        for pattern in self.patterns:
            text = pattern.sub(lambda match: match[0] and HIDDEN, text)
        return text


def hidden(rules: Sequence[Rule], content: Sequence[Any]) -> list[Any]:
    """A result's blocks, less all that those of the rules which are a `Hide` take out."""
    hides = [rule for rule in rules if isinstance(rule, Hide)]
    return [_hidden(hides, block) for block in content] if hides else list(content)


def _hidden(hides: Sequence[Hide], block: Any) -> Any:
    if (text := _read(block)) is None:
        return {"text": WITHHELD}
    shown = text
    for hide in hides:
        shown = hide.from_(shown)
    return block if shown == text else {"text": shown}


def text_of(content: Sequence[Any]) -> str:
    """Those of a result's blocks that are text."""
    return "\n".join(filter(None, map(_read, content)))


def _read(block: Any) -> str | None:
    """None for a picture, a PDF and the like."""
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
