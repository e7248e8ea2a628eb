"""Validates an A2A message, and converts it to a message for a conversation."""

import json
from typing import Any

from a2a import types
from a2a.utils import get_data_parts, get_text_parts
from a2a.utils.errors import ServerError

from ...outcomes import MAX_CHARACTERS, Message

MAX_ID = 1_000
"""The longest id, in characters. A task's id contains its context's id and its message's id."""


def invalid(problem: str) -> ServerError:
    return ServerError(types.InvalidParamsError(message=problem))


def message_in(message: types.Message) -> Message:
    """Return the message's answers to interrupts, or else its text with any data as JSON."""
    if not message.message_id.strip():
        raise invalid("Give each message its own messageId.")
    if max(len(message.message_id), len(message.context_id or "")) > MAX_ID:
        raise invalid(
            f"The messageId or contextId is too long. The limit is {MAX_ID:,} characters."
        )
    if any(isinstance(part.root, types.FilePart) for part in message.parts):
        raise ServerError(
            types.ContentTypeNotSupportedError(
                message="This agent accepts no files. Send text or data."
            )
        )
    data: list[Any] = get_data_parts(message.parts)
    if given := [part for part in data if "interruptResponse" in part]:
        return given
    texts = [*get_text_parts(message.parts), *(json.dumps(d, ensure_ascii=False) for d in data)]
    if not (text := "\n".join(texts).strip()):
        raise invalid("The message is empty.")
    if len(text) > MAX_CHARACTERS:  # Check here, so that no task stores it.
        raise invalid(f"The message is too long. The limit is {MAX_CHARACTERS:,} characters.")
    return text
