"""Turns a result of `fetch_page` into a calendar of exactly the events in the page's markup."""

from typing import Any

from .calendar import INCOMPLETE, PARTLY_READ, Calendar, Event, Skipped


def from_markup(page: dict[str, Any]) -> Calendar:
    source, marked = page["source"], page.get("markup", [])
    events = [Event(**e, source=source) for e in marked if e["title"] and e["start"]]
    reasons = [f"{PARTLY_READ}: {page['left_out']}"] if "left_out" in page else []
    if incomplete := [e for e in marked if not (e["title"] and e["start"])]:
        lack = "clear start date" if incomplete[0]["title"] else "title"
        count = f" ({len(incomplete):,} of {len(marked):,} left out)" if events else ""
        reasons.append(f"{INCOMPLETE}: no {lack}{count}")
    if not events and not reasons:
        reasons = [page.get("error", "no event markup")]
    skipped = [Skipped(source=source, reason="; ".join(reasons))] if reasons else []
    return Calendar(events=events, skipped=skipped)
