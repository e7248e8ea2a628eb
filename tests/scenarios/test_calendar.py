from datetime import UTC, date, datetime
from uuid import NAMESPACE_URL, uuid5

import icalendar
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strands.tools.structured_output.structured_output_utils import convert_pydantic_to_tool_spec

from strands_scenarios import RunFailed
from strands_scenarios.events.calendar import (
    Calendar,
    Event,
    Skipped,
    WholeCalendar,
    check,
    instant,
    merge,
)
from strands_scenarios.events.ics import to_ics

STARTS = ["2027-03-01", "2027-03-01T19:00", "2027-03-01T19:00+01:00", "2027-03-01T18:00Z"]
EVENTS = st.builds(
    Event,
    title=st.sampled_from(["Gala", "gala", "Fair"]),
    start=st.sampled_from(STARTS),
    venue=st.sampled_from([None, "Hall", "Hall, Main Street", "Park"]),
    source=st.sampled_from("abcde"),
)


@given(st.lists(EVENTS, max_size=8), st.randoms())
def test_merging_loses_no_source_and_ignores_order(events, random):
    parts = [Calendar(events=[event]) for event in events]
    merged = merge(parts)
    random.shuffle(parts)
    assert merge(parts) == merge([merged]) == merged
    assert not merged.lacks(event.source for event in events)
    starts = [instant(event.start) for event in merged.events]
    assert starts == sorted(starts)


def test_one_moment_in_two_zones_is_a_duplicate_and_another_venue_is_not():
    def at(start, venue, source):
        return Calendar(events=[Event(title="Gala", start=start, venue=venue, source=source)])

    merged = merge(
        [at(STARTS[2], "Hall", "a"), at(STARTS[3], None, "b"), at(STARTS[3], "Park", "c")]
    )
    assert [event.source for event in merged.events] == ["a", "c"]
    assert merged.skipped == [Skipped(source="b", reason="duplicate of a")]


def test_a_run_that_loses_a_source_has_failed():
    with pytest.raises(RunFailed, match=r"lost 1 source\(s\), .* were not skipped: b"):
        check(Calendar(skipped=[Skipped(source="a", reason="no event")]), ["a", "b"])


def read_back(**fields):
    event = Event(**{"title": "Gala", "start": STARTS[0], "source": "a", **fields})
    [entry] = icalendar.Calendar.from_ical(to_ics(Calendar(events=[event]))).walk("VEVENT")
    return event, entry


@given(st.text(st.sampled_from('ab;,:"\\nN é祭\r\n%2C'), max_size=100))
def test_a_title_stays_text_in_a_calendar(noise):
    event, entry = read_back(title=f"{noise}\r\nEND:VEVENT")
    assert entry["summary"] == event.title


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2027-03-01", "2027-03-02", (date(2027, 3, 1), date(2027, 3, 3))),
        (STARTS[1], "2027-03-01T20:00", (datetime(2027, 3, 1, 19), datetime(2027, 3, 1, 20))),
        (
            "2027-08-05T00:00+02:00",
            "2027-08-07T23:59:59+02:00",
            (date(2027, 8, 5), date(2027, 8, 8)),
        ),
        ("2027-08-05T00:00", "2027-08-06T00:00", (date(2027, 8, 5), date(2027, 8, 6))),
        (STARTS[2], "2027-03-02", (datetime(2027, 3, 1, 18, tzinfo=UTC), None)),
    ],
)
def test_a_calendar_keeps_the_times(start, end, expected):
    _, entry = read_back(start=start, end=end)
    assert expected == (entry.DTSTART, entry.DTEND)
    assert entry.DTEND or end in entry["description"]


def test_a_backslash_before_a_capital_n_is_no_line_break():
    assert read_back(title=r"AC\DC \Night")[1]["summary"] == r"AC\DC \Night"


def test_a_calendar_file_keeps_to_rfc_5545():
    assert "DTEND" not in read_back(start=STARTS[1], end=STARTS[1])[1]
    empty = icalendar.Calendar.from_ical(to_ics(Calendar()))
    assert (len(empty.subcomponents), empty.events) == (1, [])


@pytest.mark.parametrize(
    ("status", "written"), [("cancelled", "CANCELLED"), ("postponed", "TENTATIVE")]
)
def test_an_event_that_is_called_off_is_marked_and_outranks_its_duplicate(status, written):
    event, entry = read_back(status=status)
    assert entry["status"] == written
    stale = event.model_copy(update={"status": None, "source": "0", "venue": "Hall"})
    assert [e.status for e in merge([Calendar(events=[stale, event])]).events] == [status]


def test_the_pages_id_keeps_a_moved_events_uid_unless_several_share_it():
    uids = [read_back(start=start, id="https://a.test/1")[1]["uid"] for start in STARTS[:2]]
    assert uids[0] == uids[1]
    assert read_back()[1]["uid"] == str(uuid5(NAMESPACE_URL, "('Gala', '2027-03-01', None)"))
    both = [
        Event(title="Gala", start=start, source="a", id="https://a.test/1") for start in STARTS[:2]
    ]
    assert (
        len({e["uid"] for e in icalendar.Calendar.from_ical(to_ics(Calendar(events=both))).events})
        == 2
    )


def test_the_schema_that_a_model_gets_is_one_that_any_grammar_takes():
    schema = convert_pydantic_to_tool_spec(WholeCalendar)["inputSchema"]["json"]
    event = schema["properties"]["events"]["items"]
    assert (schema["required"], schema["properties"]["skipped"]["type"]) == (
        ["events", "skipped"],
        "array",
    )
    assert list(event["properties"])[:3] == event["required"]
    assert "pattern" not in str(schema)


@pytest.mark.parametrize("kind", [Calendar, WholeCalendar])
def test_an_event_with_no_title_and_no_start_is_left_out_and_accounts_for_nothing(kind):
    blank = {"source": "a", "title": "", "start": ""}
    found = Calendar(**dict(kind(events=[blank], skipped=[])))
    assert found.events == [] and found.lacks(["a"]) == ["a"]
    for half in (blank | {"title": "Gala"}, blank | {"start": STARTS[0]}, {}):
        with pytest.raises(ValueError, match=r"events\.0"):
            kind(events=[half], skipped=[])


def test_null_in_quotes_is_no_end():
    assert Event(title="Gala", start=STARTS[0], source="a", end="null", venue="").end is None
