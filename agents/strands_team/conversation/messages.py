"""Checks what `send` is given."""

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
    content: Any
    user: str | None
    message_id: str | None
    invocation_state: Json

    def __post_init__(self) -> None:
        if not isinstance(self.user, str | None) or not isinstance(self.message_id, str | None):
            raise BadMessage("Give `user` and `message_id` as text.")
        if "user" in self.invocation_state:
            raise BadMessage('Give the user as `user=`. Tools get it as invocation_state["user"].')
        if not self.answers:
            _check(self.content)

    @cached_property
    def answers(self) -> Json:
        """Each interrupt's id and its response. Empty unless the message is a list of those."""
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
    """Return all that a rule can read of a message, which includes documents that are text."""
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
            "A message is text, a list of content blocks (text, image, document, video or audio), "
            "or a list of interrupt responses."
        )
    text = text_in(content)
    if len(text) > MAX_CHARACTERS:
        raise BadMessage(f"A message has {MAX_CHARACTERS:,} characters at most.")
    if not text.strip() or re.search("[\ud800-\udfff]", text):
        raise BadMessage("The message is empty, or is not valid Unicode.")
    attached = (block[kind]["source"] for block in blocks for kind in _ATTACHMENTS if kind in block)
    if sum(len(source.get("bytes", b"")) for source in attached) > MAX_BYTES:
        raise BadMessage(f"A message's attachments have {MAX_BYTES // 10**6} MB at most.")


def _is_a_block(block: Any) -> bool:
    match list(block.items()) if isinstance(block, dict) else None:
        case [("text", str()) | ("cachePoint", dict())]:
            return True
        case [(kind, {"source": dict(source)})]:
            return kind in _ATTACHMENTS and isinstance(source.get("bytes", b""), bytes)
    return False
