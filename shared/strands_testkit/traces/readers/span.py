"""A span, and a log record that holds a span's content, whichever exporter wrote them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...model.request import Json


@dataclass(eq=False)
class Span:
    trace: str
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: dict[str, str]
    events: list[tuple[str, dict[str, str]]]
    has_local_parent: bool = False
    is_cut: bool = False
    """Its exporter says that it dropped events or attributes."""
    has_failed: bool = False
    status_message: str = ""
    keeps_only_the_last: bool = False
    """Whether its content has only the last message of each kind, as in CloudWatch."""
    stray: str = ""
    """The name of a span with no parent that started and ended during this one."""
    children: list["Span"] = field(default_factory=list)


@dataclass
class Log:
    trace: str
    span: str
    name: str
    time: int
    attributes: Json
    body: Any


def as_texts(attributes: Mapping[str, Any] | None) -> dict[str, str]:
    """Return the attributes with every value as a string. A trace store may have parsed some."""
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in (attributes or {}).items()}
