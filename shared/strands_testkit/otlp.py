"""Reads files of OTLP JSON, and gives the spans one trace at a time."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from .request import Json

MOST_MB = 50
"""Of one trace, and of one JSON value: a line of JSON Lines, or the whole of any other file."""

_MOST = MOST_MB * 10**6
_PARENT_FLAGS, _PARENT_IS_LOCAL = 0x300, 0x100


@dataclass(eq=False)
class Span:
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: Json
    events: list[tuple[str, Json]]
    has_local_parent: bool
    is_cut: bool
    """Its exporter says that it dropped events or attributes."""
    has_failed: bool
    children: list["Span"] = field(default_factory=list)


def documents(path: Path) -> Iterator[Any]:
    """Each line of JSON Lines, or else the whole file."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    number = 0
    try:
        with path.open(encoding=encoding) as file:
            lines = iter(partial(file.readline, _MOST + 1), "")
            for number, line in enumerate(lines, 1):  # noqa: B007 (An error names it.)
                if line.strip() == "{" or (line.startswith("{") and line.rstrip()[-1] in "[{,"):
                    line += file.read(_MOST + 1)
                if len(line) > _MOST:
                    raise ValueError(
                        f"{path} has over {MOST_MB} MB in one JSON value. Write JSON Lines, "
                        "in smaller batches."
                    )
                if line.strip():
                    yield json.loads(line)
    except UnicodeError:
        raise ValueError(f"{path} is not text. Export JSON, and do not compress it.") from None
    except RecursionError:
        raise ValueError(f"{path}, line {number}, is nested too deeply to be a trace.") from None
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(error.doc.rstrip()) - 5 or error.msg.startswith("Unterminated")
        cause = "is cut short" if is_cut and error.pos else f"is not JSON ({error.msg})"
        raise ValueError(f"{path}, line {number + error.lineno - 1}, {cause}.") from None


class Spool:
    """A trace's spans may be anywhere in the files, so they wait on disk and not in memory."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # A temporary file, which goes when it is closed.
        self._db.execute("CREATE TABLE spans (trace, id, start, size, body, UNIQUE (trace, id))")

    def add(self, path: Path, document: Any) -> None:
        if not isinstance(document, dict) or not any(k.startswith("resource") for k in document):
            raise ValueError(f"{path} is neither OTLP JSON (with resourceSpans) nor a recording.")
        try:
            if "resourceSpans" not in document and "resource" in document:
                raise ValueError("it is a console exporter's output")
            for resource in document.get("resourceSpans", ()):
                for scope in resource.get("scopeSpans", ()):
                    for raw in scope.get("spans", ()):
                        span, body = _span(raw), json.dumps(raw)
                        row = str(raw["traceId"]), span.id, float(span.start), len(body), body
                        self._db.execute("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?, ?)", row)
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            reason = f"a span has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is not OTLP JSON: {reason}.") from None

    def traces(self) -> Iterator[tuple[str, list[Span]]]:
        """The oldest first. It can be read once."""
        with closing(self._db) as db:
            sizes = "SELECT trace, sum(size) FROM spans GROUP BY trace ORDER BY min(start)"
            for trace, size in db.execute(sizes):
                if size > _MOST:
                    raise ValueError(f"The trace {trace} is over the limit of {MOST_MB} MB.")
                rows = db.execute("SELECT body FROM spans WHERE trace = ? ORDER BY start", [trace])
                yield trace, [_span(json.loads(body)) for (body,) in rows]


def _span(raw: Json) -> Span:
    events = raw.get("events", ())
    counts = [
        raw.get("droppedEventsCount"),
        *(p.get("droppedAttributesCount") for p in (raw, *events)),
    ]
    return Span(
        id=str(raw["spanId"]),
        parent=str(raw.get("parentSpanId") or ""),
        name=str(raw["name"]),
        start=int(raw["startTimeUnixNano"]),
        end=int(raw.get("endTimeUnixNano", 0)),
        attributes=_attributes(raw),
        events=[(str(event["name"]), _attributes(event)) for event in events],
        has_local_parent=int(raw.get("flags", 0)) & _PARENT_FLAGS == _PARENT_IS_LOCAL,
        is_cut=any(int(count or 0) for count in counts),
        has_failed=raw.get("status", {}).get("code") in (2, "STATUS_CODE_ERROR"),
    )


def _attributes(holder: Json) -> Json:
    """Strands writes only texts and numbers where the kit reads."""
    pairs = holder.get("attributes", ())
    return {pair["key"]: str(next(iter(pair.get("value", {}).values()), "")) for pair in pairs}
