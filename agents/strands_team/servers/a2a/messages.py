"""Checks an A2A message, and puts it in a conversation's terms."""

import json
from typing import Any

from a2a import types
from a2a.utils import get_data_parts, get_text_parts
from a2a.utils.errors import ServerError

from ...outcomes import MAX_CHARACTERS, Message

MAX_ID = 1_000
"""In characters. A task's id holds its context's and its message's."""


def invalid(problem: str) -> ServerError:
    return ServerError(types.InvalidParamsError(message=problem))


def message_in(message: types.Message) -> Message:
    """Answers to interrupts if it has any. Otherwise its text, with any data as JSON."""
    if not message.message_id.strip():
        raise invalid("Give each message its own messageId.")
    if max(len(message.message_id), len(message.context_id or "")) > MAX_ID:
        raise invalid(f"A messageId or a contextId has {MAX_ID:,} characters at most.")
    if any(isinstance(part.root, types.FilePart) for part in message.parts):
        raise ServerError(types.ContentTypeNotSupportedError(message="Send text or data."))
    data: list[Any] = get_data_parts(message.parts)
    if given := [part for part in data if "interruptResponse" in part]:
        return given
    texts = [*get_text_parts(message.parts), *(json.dumps(d, ensure_ascii=False) for d in data)]
    if not (text := "\n".join(texts).strip()):
        raise invalid("The message is empty.")
    if len(text) > MAX_CHARACTERS:  # Here, so that no task keeps it.
        raise invalid(f"A message has {MAX_CHARACTERS:,} characters at most.")
    return text
