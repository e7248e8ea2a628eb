"""Restores a span's events from content that was exported separately, as log records."""

import json
from typing import Any

from .conventions import DETAILS
from .span import Log, Span, as_texts


def restore(span: Span, log: Log) -> None:
    body = log.body
    if log.name == DETAILS:
        span.events.append((DETAILS, as_texts(log.attributes)))
    elif log.name.startswith("gen_ai.") and isinstance(body, dict | str):
        span.events.append(
            (log.name, as_texts(log.attributes | (body if isinstance(body, dict) else {})))
        )
    elif isinstance(body, dict):
        # AWS's OpenTelemetry distribution moves all of a span's content into one record.
        for side in ("input", "output"):
            for message in (body.get(side) or {}).get("messages", ()):
                _restore_message(span, side, message["role"], message["content"])


def _restore_message(span: Span, side: str, role: str, content: Any) -> None:
    if isinstance(content, dict):  # An event. Of those with one name, the record has only the last.
        name = "gen_ai.choice" if "message" in content else f"gen_ai.{role}.message"
        span.events.append((name, as_texts(content)))
        span.keeps_only_the_last = True
    elif role == "system":
        key = "gen_ai.system_instructions" if _has_parts(content, "type") else "system_prompt"
        span.attributes.setdefault(
            key, content if isinstance(content, str) else json.dumps(content)
        )
    elif _has_parts(content, "parts"):
        span.attributes |= as_texts({f"gen_ai.{side}.messages": content})


def _has_parts(content: Any, key: str) -> bool:
    """Return whether the content is a list of parts, as the latest conventions write it."""
    text = content if isinstance(content, str) else json.dumps(content)
    return text.startswith("[{") and f'"{key}"' in text
