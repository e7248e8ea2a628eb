"""Reads the spans that `StrandsTelemetry().setup_console_exporter()` prints."""

from collections.abc import Iterator
from datetime import datetime

from ...model.request import Json
from .span import Span, as_texts


def is_console(document: Json) -> bool:
    return isinstance(document.get("context"), dict) and "start_time" in document


def read_console(raw: Json) -> Iterator[Span]:
    ids = raw["context"]["trace_id"], raw["context"]["span_id"], raw.get("parent_id") or ""
    trace, span, parent = (name.removeprefix("0x") for name in ids)
    events = [(str(event["name"]), as_texts(event["attributes"])) for event in raw["events"]]
    yield Span(
        *(trace, span, parent, str(raw["name"])),
        start=_nanoseconds(raw["start_time"]),
        end=_nanoseconds(raw["end_time"]),
        attributes=as_texts(raw["attributes"]),
        events=events,
        # The exporter keeps at most 128 events, and does not say if it drops any.
        is_cut=len(events) == 128,
        has_failed=raw["status"]["status_code"] == "ERROR",
        status_message=str(raw["status"].get("description") or ""),
    )


def _nanoseconds(time: str) -> int:
    return round(datetime.fromisoformat(time.replace("Z", "+00:00")).timestamp() * 10**6) * 1000
