"""Extracts a page's readable text, and its schema.org events from JSON-LD and microdata."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any

import json_repair
from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString

from .dates import ends_before, to_iso
from .schedule import listed_dates, occurrences

MAX_DEPTH = 100
MAX_SCHEDULED = 10_000

Node = dict[str, Any]

# Most subtypes of Event end in "Event". These are the rest.
_EVENT_TYPE = re.compile(r"\w*Event|\w*Festival|CourseInstance|EventSeries|Hackathon", re.I)
# Videos and recipes carry these to say when they were published. With no name, they are not events.
_NOT_LISTED_ALONE = {"PublicationEvent", "BroadcastEvent", "OnDemandEvent"}
_ESCAPE = re.compile(r"""(\\["\\/bfnrtu])|\\""")  # A valid JSON escape, or a stray backslash.
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_NEW_LINE = _HEADINGS | {"br", "p", "div", "li", "dd", "dt", "td", "th", "address"}


@dataclass(frozen=True)
class MarkedEvent:
    """An event as the markup states it. `start` is None if the date is missing or ambiguous."""

    title: str | None
    start: str | None
    end: str | None
    venue: str | None
    status: str | None = None
    id: str | None = None
    address: str | None = None

    def as_json(self) -> Node:
        return {k: v for k, v in asdict(self).items() if v or k not in ("status", "id", "address")}


def read_page(page: str) -> tuple[str, list[MarkedEvent], list[str]]:
    """Return the page's text, its events, and notes on any markup that could not be read."""
    left_out: list[str] = []
    # The comment stops BeautifulSoup from mistaking a short page for a URL.
    soup = BeautifulSoup(f"<!-- -->{page}", "lxml")
    scripts = soup.find_all("script", type=re.compile(r"ld\+json", re.I))
    linked = _events([_json_ld(script.string or "", left_out) for script in scripts], left_out)
    scopes = soup.find_all(itemtype=True)
    tags = {str(tag["id"]): tag for tag in soup.find_all(id=True)[::-1]} if scopes else {}
    inline = _events(
        [_microdata(s, tags, left_out) for s in scopes if not _is_property(s)], left_out
    )
    for hidden in soup(["script", "style", "noscript", "template", "svg"]):
        hidden.extract()
    return (
        " ".join(soup.get_text(" ").split()),
        _unite(linked, inline),
        list(dict.fromkeys(left_out)),
    )


def _json_ld(block: str, left_out: list[str]) -> Any:
    start = re.search(r"\{|\[\s*\{", block)  # Skip any CDATA or comment wrapper.
    if start and re.search("event|festival|instance|hackathon|@id", block, re.I):
        block = block[start.start() : max(block.rfind("}"), block.rfind("]")) + 1]
        block = html.unescape(block) if '"' not in block else block
        block = _ESCAPE.sub(lambda match: match[1] or "", block)
        try:
            with suppress(ValueError):
                return json.loads(block, strict=False)
            repaired = json_repair.loads(block)
        except (ValueError, RecursionError):
            left_out.append("a JSON-LD block is nested too deeply to read")
            return None
        dated = sum("startdate" in node for node, _ in _nodes(repaired))
        if dated < block.lower().count('startdate"'):
            left_out.append("a JSON-LD block is broken, and not all of it could be mended")
        return repaired
    return None


def _is_property(scope: Tag) -> bool:
    return scope.has_attr("itemprop") and scope.find_parent(itemtype=True) is not None


def _microdata(scope: Tag, tags: dict[str, Tag], left_out: list[str], depth: int = 0) -> Node:
    """Return a microdata item in the shape of JSON-LD. `tags` maps ids to tags, for itemref."""
    item: Node = {"@type": str(scope.get("itemtype", "")).split(), "@id": scope.get("itemid")}
    referenced = [tags.get(name) for name in dict.fromkeys(str(scope.get("itemref", "")).split())]
    tags = {} if referenced else tags  # One hop only, because references can form a cycle.
    pending = [*scope.children, *referenced][::-1]
    while pending:
        if not isinstance(tag := pending.pop(), Tag):
            continue
        nested = tag.has_attr("itemscope") or tag.has_attr("itemtype")
        if names := str(tag.get("itemprop", "")).split():
            is_link = tag.name == "link" or names == ["url"]
            value: Any = (
                tag.get("content") or tag.get("datetime") or tag.get("href" if is_link else "value")
            )
            if nested and depth >= MAX_DEPTH:
                left_out.append(f"its microdata is nested more than {MAX_DEPTH} deep")
            elif nested:
                value = {"@value": value or tag, **_microdata(tag, tags, left_out, depth + 1)}
            # Keep the tag in place of its text, which is slow to extract and seldom needed.
            for name in names:
                item.setdefault(name, []).append(value or tag)
        if not nested:
            pending += [*tag.children][::-1]
    return item


def _visible_text(tag: Tag) -> str:
    """Return a tag's text, with a space wherever a browser would start a new line."""
    parts = []
    for node in tag.descendants:
        for edge in node, node.previous_sibling:
            if isinstance(edge, Tag) and edge.name in _NEW_LINE:
                parts.append(" ")
        if type(node) is NavigableString:  # Comments and scripts are subclasses.
            parts.append(node)
    return "".join(parts)


def _nodes(document: Any) -> Iterator[tuple[Node, Node]]:
    """Yield every object at any depth, with its parent. Prefixes are dropped from the keys."""
    pending: list[tuple[Any, Node]] = [(document, {})]
    seen: set[int] = set()  # A microdata item can be the value of several properties.
    while pending:
        value, holder = pending.pop()
        if isinstance(value, list):
            pending += [(item, holder) for item in value[::-1]]
        elif isinstance(value, dict) and id(value) not in seen:
            seen.add(id(value))
            yield (node := _plain_keys(value)), holder
            pending += [(item, node) for key, item in value.items() if key != "@context"][::-1]


def _plain_keys(node: Node) -> Node:
    return {_term(key).lower(): value for key, value in node.items()}


def _term(name: object) -> str:
    return re.split("[/:#]", str(name).strip().rstrip("/"))[-1]


def _events(document: Any, left_out: list[str]) -> list[MarkedEvent]:
    nodes = list(_nodes(document))
    by_id: dict[str, Node] = {}
    reused: set[str] = set()  # Some sites give every event on a page the page's own id.
    for node, _ in nodes:
        if isinstance(name := node.get("@id"), str) and name:
            by_id[name] = node | by_id.get(name, {})
            if any(node[key] != by_id[name][key] for key in ("name", "startdate") if key in node):
                reused.add(name)

    def text(value: Any, depth: int = 0) -> str | None:
        """Return a value's first text: the value itself, or the name of the thing it describes."""
        for item in _as_list(value) if depth < 4 else ():
            if type(item) in (str, int, Tag):
                written = _visible_text(item) if isinstance(item, Tag) else str(item)
                plain = _CONTROL.sub("", _unescape(_unescape(written)))
                found: str | None = " ".join(plain.split())
            elif isinstance(item, dict):
                own = _plain_keys(item)
                thing = by_id.get(str(own.get("@id")), {}) | own
                keys = "name", "streetaddress", "address", "addresslocality", "@value"
                found = text(_values(thing, *keys), depth + 1)
            else:
                continue
            if found:
                return found
        return None

    def venue(node: Node) -> str | None:
        """Return the name of the event's physical place, or else the URL of an online event."""
        given = _values(node, "location")
        places = [by_id.get(p, p) if isinstance(p, str) else p for p in given]
        online = [p for p in places if isinstance(p, dict) and "VirtualLocation" in _types(p)]
        physical = [place for place in places if not any(place is other for other in online)]
        return text(physical) or text([place.get("url") for place in online]) or text(online)

    def address(node: Node) -> str | None:
        """Return the address of the first place that has both a name and an address."""
        for given in _values(node, "location"):
            place = by_id.get(given, given) if isinstance(given, str) else given
            if isinstance(place, dict):
                place = by_id.get(str(place.get("@id")), {}) | _plain_keys(place)
                where = next(iter(_values(place, "address")), None)
                keys = "streetaddress", "addresslocality"
                parts = map(_plain_keys(where).get, keys) if isinstance(where, dict) else [where]
                if text(place.get("name")) and (found := list(filter(None, map(text, parts)))):
                    return ", ".join(found)
        return None

    def times(node: Node) -> list[tuple[str | None, str | None]]:
        found: list[tuple[str | None, str | None]] = []
        is_all_excepted = False  # True if a schedule's dates are all listed as exceptions.
        for schedule in _values(node, "eventschedule"):
            if len(events) + len(found) > MAX_SCHEDULED:
                left_out.append(f"schedules past the first {MAX_SCHEDULED:,} dates are not listed")
            elif isinstance(schedule, dict):
                own = by_id.get(str(schedule.get("@id")), {}) | _plain_keys(schedule)
                # The schedule stops at the event's own end, unless that is just the end of day one.
                first, last = (
                    to_iso(text(node.get(k)) or "") or "" for k in ("startdate", "enddate")
                )
                is_bound = _spans_days(first, last) and not own.keys() & {
                    "startdate",
                    "repeatcount",
                }
                bound = {"enddate": last} if is_bound else {}
                own = {"startdate": node.get("startdate"), **bound} | own
                fields = {k: list(filter(None, map(text, _as_list(v)))) for k, v in own.items()}
                try:
                    dates, note = occurrences(fields)
                except (ValueError, LookupError, OverflowError, OSError):
                    dates, note = [], "a schedule could not be read"
                found += dates
                is_all_excepted |= not dates and not note and "exceptdate" in own
                left_out.extend([note] if note else [])
            elif schedule:
                left_out.append("a schedule could not be read")
        if found or is_all_excepted:
            return found
        starts, ends = (
            [*filter(None, map(text, _values(node, k)))] for k in ("startdate", "enddate")
        )
        listed = listed_dates(starts, ends, left_out.append)
        has_parts = any(isinstance(part, dict) for part in _values(node, "subevent", "subevents"))
        return listed or ([] if has_parts else [(None, to_iso("".join(ends[:1])))])

    events: list[MarkedEvent] = []
    for node, holder in nodes:
        if (name := str(node.get("@id"))) not in reused:
            node = by_id.get(name, {}) | node
        if not _is_event(node):
            continue
        whole = holder if _is_event(holder) and "superevent" not in holder else {}
        title = text(_values(node, "name", "summary", "headline"))
        if not title and _types(node) <= _NOT_LISTED_ALONE:
            continue
        if not title and _types(node) & {"CourseInstance", "ScreeningEvent"}:
            title = text(node.get("workpresented")) or text(holder.get("name"))
        title = title or text(whole.get("name"))  # One date of a series may give only its date.
        stated = _term(text(node.get("eventstatus") or whole.get("eventstatus"))).lower()
        status = next((word for word in ("cancelled", "postponed") if word[:6] in stated), None)
        is_own = name not in reused and re.fullmatch(r"(https?|urn|tag):[!-~]{1,300}", name)
        place = venue(node) or venue(whole)
        for start, end in times(node):
            if start and end and ends_before(start, end):
                end = None
                left_out.append("an event's end is before its start, so it is left out")
            where = address(node if venue(node) else whole)
            events.append(
                MarkedEvent(title, start, end, place, status, name if is_own else None, where)
            )
    return list(dict.fromkeys(events))


def _types(node: Node) -> set[str]:
    """Return a node's types, without extensions like the /Workshop in EducationEvent/Workshop."""
    names = map(str, _as_list(node.get("@type") or node.get("type")))
    return {_term(re.sub(r"(^|schema\.org/)([A-Z]\w+)/.*", r"\2", name)) for name in names}


def _spans_days(start: str, end: str) -> bool:
    """Return whether the end is later than the day after the start."""
    return (
        bool(start and end)
        and (date.fromisoformat(end[:10]) - date.fromisoformat(start[:10])).days > 1
    )


def _is_event(node: Node) -> bool:
    return any(map(_EVENT_TYPE.fullmatch, _types(node)))


def _unescape(text: str) -> str:
    """Decode only HTML entities that end in a semicolon, so that "Wine&notes" is left alone."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)


def _values(node: Node, *keys: str) -> list[Any]:
    return [value for key in keys for value in _as_list(node.get(key))]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _unite(linked: list[MarkedEvent], inline: list[MarkedEvent]) -> list[MarkedEvent]:
    """Merge JSON-LD and microdata events. One that is in both keeps the more precise start."""
    events = list(linked)
    places: dict[str | None, list[int]] = {}
    for index, event in enumerate(linked):
        places.setdefault(event.title, []).append(index)
    for event in inline:
        for index in places.get(event.title, ()):
            other = events[index]
            rough, exact = sorted((event, other), key=lambda e: len(e.start or ""))
            if (exact.start or "").startswith(rough.start or ""):
                events[index] = replace(
                    exact,
                    end=exact.end or rough.end,
                    venue=other.venue or event.venue,
                    status=other.status or event.status,
                    id=other.id or event.id,
                    address=other.address or event.address,
                )
                break
        else:
            events.append(event)
    return events
