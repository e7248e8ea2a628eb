"""Validates the message that `send` is given, and reads its text."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..outcomes import MAX_CHARACTERS, BadMessage, Json
from ..rules.hide import text_of
from .encoding import copied, digest

MAX_BYTES = 25_000_000
_ATTACHMENTS = "image", "document", "video", "audio"


@dataclass(frozen=True)
class Incoming:
    """A validated message, with the other arguments of `send`."""

    content: Any
    user: str | None
    message_id: str | None
    invocation_state: Json

    def __post_init__(self) -> None:
        if not isinstance(self.user, str | None) or not isinstance(self.message_id, str | None):
            raise BadMessage("`user` and `message_id` must be strings.")
        if "user" in self.invocation_state:
            raise BadMessage(
                'invocation_state must not have the key "user". Pass `user=` instead, and tools '
                'will find it in invocation_state["user"].'
            )
        if not self.answers:
            _check(self.content)

    @cached_property
    def answers(self) -> Json:
        """The answer to each interrupt, by its id. Empty if the message is not a list of
        answers."""
        found = {}
        for part in self.content if isinstance(self.content, list) else ():
            match part:
                case {"interruptResponse": {"interruptId": str(name), "response": response}} if (
                    response is not None and len(part) == 1
                ):
                    found[name] = copied(response)
                case _:
                    return {}
        return found

    @cached_property
    def digest(self) -> str:
        return digest(self.user, self.content)


def text_in(content: Any) -> str:
    """Return a message as text, with the name of each attachment."""
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, map(_as_text, content)))


def readable(content: Any) -> str:
    """Return all the text that a rule can read in a message, including attached text documents."""
    return content if isinstance(content, str) else text_of(content)


def _as_text(block: Json) -> str:
    [(kind, value)] = block.items()
    if kind in _ATTACHMENTS:
        return f"[{kind}: {value['name']}]" if "name" in value else f"[{kind}]"
    return value if kind == "text" else ""


def _check(content: Any) -> None:
    blocks = [{"text": content}] if isinstance(content, str) else content
    if not (isinstance(blocks, list) and blocks and all(map(_is_a_block, blocks))):
        raise BadMessage(
            "A message must be text, a list of content blocks (text, image, document, video or "
            "audio), or a list of interrupt responses."
        )
    text = text_in(content)
    if len(text) > MAX_CHARACTERS:
        raise BadMessage(f"The message is too long. The limit is {MAX_CHARACTERS:,} characters.")
    if not text.strip() or re.search("[\ud800-\udfff]", text):
        raise BadMessage("The message is empty, or is not valid Unicode.")
    attached = (block[kind]["source"] for block in blocks for kind in _ATTACHMENTS if kind in block)
    if sum(len(source.get("bytes", b"")) for source in attached) > MAX_BYTES:
        raise BadMessage(f"The attachments are too large. The limit is {MAX_BYTES // 10**6} MB.")


def _is_a_block(block: Any) -> bool:
    match list(block.items()) if isinstance(block, dict) else None:
        case [("text", str()) | ("cachePoint", dict())]:
            return True
        case [(kind, {"source": dict(source)})]:
            return kind in _ATTACHMENTS and isinstance(source.get("bytes", b""), bytes)
    return False
