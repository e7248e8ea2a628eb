from datetime import UTC, date, datetime

import icalendar
import pytest
from hypothesis import given
from hypothesis import strategies as st

from strands_scenarios import RunFailed
from strands_scenarios.events.calendar import Calendar, Event, Skipped, check, instant, merge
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
    with pytest.raises(RunFailed, match=r"lost 1 source\(s\): b"):
        check(Calendar(skipped=[Skipped(source="a", reason="no event")]), ["a", "b"])


def read_back(**fields):
    event = Event(**{"title": "Gala", "start": STARTS[0], "source": "a", **fields})
    [entry] = icalendar.Calendar.from_ical(to_ics(Calendar(events=[event]))).walk("VEVENT")
    return event, entry


# No N: icalendar itself writes a backslash and a capital N as a line break.
@given(st.text(st.sampled_from('ab;,:"\\n é祭\r\n%2C'), max_size=100))
def test_a_title_stays_text_in_a_calendar(noise):
    event, entry = read_back(title=f"{noise}\r\nEND:VEVENT")
    assert entry["summary"] == event.title


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2027-03-01", "2027-03-02", (date(2027, 3, 1), date(2027, 3, 3))),
        (STARTS[1], "2027-03-01T20:00", (datetime(2027, 3, 1, 19), datetime(2027, 3, 1, 20))),
        (STARTS[2], "2027-03-02", (datetime(2027, 3, 1, 18, tzinfo=UTC), None)),
    ],
)
def test_a_calendar_keeps_the_times(start, end, expected):
    _, entry = read_back(start=start, end=end)
    assert expected == (entry.DTSTART, entry.DTEND)
    assert entry.DTEND or end in entry["description"]
