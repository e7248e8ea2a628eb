import json
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strands_scenarios.events.calendar import merge
from strands_scenarios.events.dates import to_iso
from strands_scenarios.events.findings import from_markup
from strands_scenarios.events.markup import read_page
from strands_scenarios.events.tools import MAX_TEXT, Pages

EVENT = {"@type": "Event", "name": "Gala", "startDate": "2027-03-01", "location": {"name": "Hall"}}
GALA = [("Gala", "2027-03-01", None, "Hall")]
TEXT = json.dumps(EVENT)
MICRODATA = """
<div itemscope itemtype="https://schema.org/MusicEvent">
  <p itemprop="location" itemscope itemtype="https://schema.org/Place">
    <b itemprop="name">Hall</b></p>
  <h1 itemprop="name"> Gala </h1><time itemprop="startDate" datetime="2027-03-01">Monday</time>
</div>"""


def script(content):
    text = content if isinstance(content, str) else json.dumps(content)
    return f'<script type="application/ld+json">{text}</script>'


SPELLINGS = {
    "plain": script(EVENT),
    "graph": script({"@graph": [{"@type": "WebSite", "name": "Site"}, EVENT]}),
    "item list": script({"@type": "ItemList", "itemListElement": [{"item": EVENT}]}),
    "another thing's property": script({"@type": "MusicGroup", "name": "Band", "event": [EVENT]}),
    "subtype": script(EVENT | {"@type": "Hackathon"}),
    "type as URLs": script(EVENT | {"@type": ["Thing", "http://schema.org/TheaterEvent"]}),
    "reference": script([EVENT | {"location": {"@id": "#h"}}, {"@id": "#h", "name": "Hall"}]),
    "reference across blocks": script(EVENT | {"location": {"@id": "#h"}})
    + script({"@id": "#h", "name": "Hall"}),
    "reference as text": script([EVENT | {"location": "#h"}, {"@id": "#h", "name": "Hall"}]),
    "name as id": script(EVENT | {"@id": "Gala"}),
    "location as text": script(EVENT | {"location": "Hall"}),
    "no location, then one": script(EVENT | {"location": [False, "Hall"]}),
    "itemref in a cycle": MICRODATA.replace("<div", f'<div itemref="{" ".join("abcdefghij")}"')
    + "".join(
        f'<p id={n} itemprop=about itemscope itemref="a b c d e f g h i j">' for n in "abcdefghij"
    ),
    "trailing comma": script(TEXT[:-1] + ",}"),
    "raw control character": script(TEXT.replace("Gala", "Gala\n")),
    "CDATA": script(f"//<![CDATA[\n{TEXT};\n//]]>"),
    "beside a broken block": script('{"@type": "Event" oops') + script("[" * 5000) + script(EVENT),
    "microdata": MICRODATA,
    "data value": MICRODATA.replace("time", "data").replace("datedata", "value"),
    "both syntaxes": script(EVENT) + MICRODATA,
    "twice": script(EVENT) * 2,
}


def events_in(page):
    return [astuple(event)[:4] for event in read_page(page)[1] if event.title]


@pytest.mark.parametrize("page", SPELLINGS.values(), ids=SPELLINGS)
def test_an_event_is_found_however_it_is_marked_up(page):
    assert events_in(page) == GALA


@pytest.mark.parametrize(
    "page",
    ["<p>Gala, 1 March 2027, Hall</p>", script(EVENT | {"@type": "EventVenue"}), "", "http://a.b"],
)
def test_no_event_is_invented(page):
    assert events_in(page) == []


def test_entities_are_decoded_and_scripts_are_not_text():
    text, [event], _ = read_page(script(EVENT | {"name": "Q&amp;amp;A &#8211; live"}) + "<p>Hi</p>")
    assert (text, event.title) == ("Hi", "Q&A \u2013 live")


def test_an_ampersand_that_starts_no_entity_stays():
    assert events_in(script(EVENT | {"name": "Wine&notes"}))[0][0] == "Wine&notes"


@pytest.mark.parametrize("shared", ["", "https://example.com/whats-on"])
def test_events_with_one_id_keep_their_own_fields(shared):
    fair = {"@id": shared, "@type": "Event", "name": "Fair", "startDate": "2027-04-01"}
    page = script([EVENT | {"@id": shared}, fair])
    assert events_in(page) == [*GALA, ("Fair", "2027-04-01", None, None)]


KEYS = st.sampled_from(["@type", "@id", "@graph", "name", "startDate", "location", "address"])
LEAVES = st.sampled_from(["Event", "#a", "2027-03-01", "", None, 7, True, 1.5])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)))
def test_markup_of_any_shape_never_loses_another_blocks_events(noise):
    assert GALA[0] in events_in(script(noise) + script(EVENT))


@pytest.mark.parametrize(
    ("written", "iso"),
    [
        ("2027-3-6", "2027-03-06"),
        ("20270306", "2027-03-06"),
        ("20270306T193000Z", "2027-03-06T19:30:00Z"),
        ("2027-3-6T9:30", "2027-03-06T09:30"),
        ("2027-03-06 19:30:00+0100", "2027-03-06T19:30:00+01:00"),
        ("Saturday, March 6, 2027 7:30 PM", "2027-03-06T19:30"),
        ("Sat Mar 06 2027 19:30:00 GMT+0100 (CET)", "2027-03-06T19:30:00+01:00"),
        ("6 March 2027 19:30 CST", "2027-03-06T19:30"),
        ("06.03.2027", "2027-03-06"),
        ("25/03/2027", "2027-03-25"),
        ("06.03.27", "2027-03-06"),
        ("2027-03-06/2027-03-08", "2027-03-06"),
        ("2027-03-06 19:30-21:00", "2027-03-06T19:30"),
        ("2027-03-06T19:30-05:00", "2027-03-06T19:30-05:00"),
        ("March 6, 2027 10:00 - 12:00", "2027-03-06T10:00"),
        ("2027-09-25T12:30:00:00+01:00", "2027-09-25T12:30:00+01:00"),
        ("1970-01-01T00:33:47Z", None),
        ("March 6-8, 2027", None),
        ("6-8 March 2027", None),
        ("March 6 at 7", None),
        ("0001-01-01T00:00:00+01:00", None),
        ("06/03/2027", None),
        ("March 2027", None),
        ("19:30", None),
        ("to be announced", None),
    ],
)
def test_a_date_is_exactly_as_precise_as_the_page(written, iso):
    assert to_iso(written) == iso


@pytest.mark.parametrize(
    ("encoding", "title"),
    [("utf-8-sig", "Café"), ("utf-16", "Café"), ("windows-1252", "Café €"), ("shift_jis", "祭り")],
)
async def test_a_declared_encoding_is_honoured(tmp_path, encoding, title):
    declared = "" if encoding.startswith("utf") else f'<meta charset="{encoding}">'
    (tmp_path / "a.html").write_text(declared + script(TEXT.replace("Gala", title)), encoding)
    page = await Pages(["a.html"], root=tmp_path).fetch_page("a.html")
    assert page["markup"][0]["title"] == title


@pytest.mark.parametrize(
    ("declared", "written", "title"),
    [("utf-8", "utf-8", "Café"), ("iso-8859-1", "cp1252", "5 €"), ("shift_jis", "cp932", "祭り①")],
)
async def test_a_page_is_decoded_as_a_browser_would(tmp_path, declared, written, title):
    page = f'<meta charset="{declared}">' + script(TEXT.replace("Gala", title))
    (tmp_path / "a.html").write_bytes(page.encode(written) + b"<p>A stray byte: \x81</p>")
    found = await Pages(["a.html"], root=tmp_path).fetch_page("a.html")
    assert found["markup"][0]["title"] == title


async def test_a_title_that_cannot_be_decoded_names_the_cause(tmp_path):
    page = '<meta charset="utf-8">' + script(TEXT.replace("Gala", "Café"))
    (tmp_path / "a.html").write_text(page, "cp1252")
    found = await Pages(["a.html"], root=tmp_path).fetch_page("a.html")
    assert "its encoding is not utf" in found["error"]


@pytest.mark.parametrize(
    "title",
    ["Jazz<br>Night", "<div>Jazz</div>Night", "Jazz<div>Night</div>", "<b>J</b>azz <!--x-->Night"],
)
def test_microdata_reads_as_a_browser_shows_it(title):
    page = MICRODATA.replace("h1", "div").replace("Gala", title)
    assert events_in(page) == [("Jazz Night", "2027-03-01", None, "Hall")]


async def found_in(tmp_path, page):
    (tmp_path / "a.html").write_text(page)
    return merge([from_markup(await Pages(["a.html"], root=tmp_path).fetch_page("a.html"))])


def nested(depth):
    inner = MICRODATA.replace("<div ", '<div itemprop="about" ')
    return '<div itemscope itemtype="Thing">' + '<div itemprop="about" itemscope>' * depth + inner


def scheduled(**schedule):
    return script(
        {"@type": "Event", "name": "Gala", "eventSchedule": {"startDate": "2027-03-03", **schedule}}
    )


@pytest.mark.slow
async def test_a_large_block_with_a_trailing_comma_is_read_whole(tmp_path):
    events = [EVENT | {"name": f"Concert {n}", "description": "x" * 50} for n in range(5000)]
    found = await found_in(tmp_path, script(json.dumps(events)[:-1] + ",]"))
    assert (len(found.events), found.skipped) == (5000, [])


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        (nested(200), "partly read: its microdata is nested more than 100 deep"),
        (
            script('{"a":' * 3000 + TEXT + "}" * 3000),
            "partly read: a JSON-LD block is nested too deeply",
        ),
        (
            script({"@type": "Event", "name": "Fair"}),
            "incomplete event: no clear start date (1 of 2 left out)",
        ),
        (scheduled(repeatFrequency="PT1H"), "partly read: a schedule could not be read"),
        (
            scheduled(repeatFrequency="P1W"),
            "goes on after 2028-03-02, and only its first year is listed",
        ),
    ],
    ids=["deep microdata", "deep JSON", "incomplete", "odd schedule", "endless schedule"],
)
async def test_whatever_is_left_out_gets_a_note(tmp_path, more, reason):
    found = await found_in(tmp_path, script(EVENT) + more)
    assert found.events and reason in found.skipped[0].reason


async def test_a_page_that_is_cut_short_gets_a_note_even_if_it_has_markup(tmp_path):
    prose = f"<p>{'x' * MAX_TEXT} The gala is on 1 March 2027.</p>"
    [note] = (await found_in(tmp_path, prose)).skipped
    assert note.reason == "partly read: only the first 100,000 characters of its text were read"
    assert (await found_in(tmp_path, script(EVENT) + prose)).skipped == [note]


def test_microdata_is_read_well_past_eight_levels():
    assert events_in(nested(40)) == GALA


@pytest.mark.parametrize(
    ("schedule", "starts"),
    [
        (
            {
                "repeatFrequency": "P1W",
                "byDay": "https://schema.org/Friday",
                "endDate": "2027-04-02",
            }
            | {
                "startTime": "19:00",
                "scheduleTimezone": "Europe/London",
                "exceptDate": ["2027-03-12", "2027-03-19"],
            },
            ["2027-03-05T19:00+00:00", "2027-03-26T19:00+00:00", "2027-04-02T19:00+01:00"],
        ),
        (
            {"repeatFrequency": "P1M", "byDay": "2TU", "repeatCount": 2},
            ["2027-03-09", "2027-04-13"],
        ),
        (
            {"repeatFrequency": "Monthly", "byMonthDay": [31], "repeatCount": 2},
            ["2027-03-31", "2027-05-31"],
        ),
        ({"repeatFrequency": "P2D", "endDate": "2027-03-06"}, ["2027-03-03", "2027-03-05"]),
    ],
)
def test_a_schedule_gives_each_of_its_dates(schedule, starts):
    assert [start for _, start, *_ in events_in(scheduled(**schedule))] == starts


FIELDS = st.sampled_from(
    [
        "repeatFrequency",
        "byDay",
        "byMonth",
        "byMonthDay",
        "byMonthWeek",
        "repeatCount",
        "endDate",
        "startTime",
        "endTime",
        "scheduleTimezone",
    ]
)


@given(
    st.dictionaries(
        FIELDS,
        st.sampled_from(
            [
                "P1D",
                "P7D",
                "P1M",
                "P1Y",
                "MO",
                "9MO",
                0,
                2,
                30,
                -1,
                99,
                "9999-01-01",
                "25:00",
                "../x",
                "",
            ]
        ),
    )
)
def test_no_schedule_loses_another_blocks_events(schedule):
    assert GALA[0] in events_in(scheduled(**schedule) + script(EVENT))


def test_the_dates_of_a_series_take_its_name_and_place():
    dates = [{"@type": "Event", "startDate": day} for day in ("2027-05-20", "2027-06-17")]
    series = {"@type": "Event", "name": "Chess", "location": "Hall", "subEvent": dates}
    assert [astuple(e)[:4] for e in read_page(script(series))[1]] == [
        ("Chess", d["startDate"], None, "Hall") for d in dates
    ]


def test_an_online_events_venue_is_its_address_unless_it_has_a_place():
    online = {"@type": "VirtualLocation", "url": "https://meet.test/a"}
    venues = [
        events_in(script(EVENT | {"location": at}))[0][3] for at in (online, [online, "Hall"])
    ]
    assert venues == ["https://meet.test/a", "Hall"]


def test_status_and_id_are_read_in_both_syntaxes():
    linked = script(
        EVENT | {"eventStatus": "https://schema.org/EventCancelled", "@id": "https://a.test/1"}
    )
    inline = MICRODATA.replace("<div ", '<div itemid="https://a.test/1" ').replace(
        "<h1", '<link itemprop="eventStatus" href="https://schema.org/EventCancelled"><h1'
    )
    assert [astuple(read_page(page)[1][0])[4:6] for page in (linked, inline)] == [
        ("cancelled", "https://a.test/1")
    ] * 2
    assert read_page(script(EVENT | {"@id": "#event"}))[1][0].id is None


def from_the_13th(**fields):
    return {"eventSchedule": {"startDate": "2027-03-13", **fields}}


@pytest.mark.parametrize(
    ("fields", "dates", "note"),
    [
        (from_the_13th(startTime="10:00", endTime="12:00"), ["03-13T10:00 03-13T12:00"], ""),
        (from_the_13th(endDate="2027-03-15"), ["03-13 03-15"], ""),
        (from_the_13th(endDate="2027-05-01", startTime="10:00"), ["03-13T10:00"], "how it repeats"),
        (from_the_13th(repeatCount=3), ["03-13"], "how it repeats"),
        (from_the_13th(startTime=["10:00", "14:00"]), ["03-13T10:00", "03-13T14:00"], ""),
        (
            {"eventSchedule": {"repeatFrequency": "P1W"}, "endDate": "2027-03-09"},
            ["03-01", "03-08"],
            "",
        ),
        (from_the_13th(repeatFrequency="P1W", endDate="2027-03-21"), ["03-13", "03-20"], ""),
        (
            from_the_13th(repeatFrequency="P1W", repeatCount=2) | {"endDate": "2027-03-05"},
            ["03-13", "03-20"],
            "",
        ),
        (from_the_13th(exceptDate="2027-03-13"), [], ""),
        (
            {"startDate": ["TBA", "2027-06-01"], "endDate": ["2027-05-02", "2027-06-03"]},
            ["06-01 06-03"],
            "could not be read",
        ),
        ({"eventSchedule": "Every Monday"}, ["03-01"], "could not be read"),
        (
            {"startDate": ["2027-04-03", "2027-04-10"], "endDate": ["2027-04-04", "2027-04-11"]},
            ["04-03 04-04", "04-10 04-11"],
            "",
        ),
        ({"startDate": ["2027-04-03", "2027-04-03T18:00"]}, ["04-03T18:00"], ""),
        ({"startDate": ["soon", "2027-04-03"]}, ["04-03"], "could not be read"),
        (
            {"startDate": ["2027-04-03", "2027-04-10"], "endDate": "2027-04-30"},
            ["04-03", "04-10"],
            "could not be paired",
        ),
        ({"@type": "http://schema.org/EducationEvent/Workshop"}, ["03-01"], ""),
        ({"@type": "Event/Workshop"}, ["03-01"], ""),
        ({"@type": "https://example.org/Event/Photo"}, [], ""),
    ],
)
def test_a_date_is_never_invented_and_never_dropped_without_a_note(fields, dates, note):
    _, events, left_out = read_page(script(EVENT | fields))
    assert [f"{e.start} {e.end or ''}".replace("2027-", "").strip() for e in events] == dates
    assert note in "".join(left_out) and bool(left_out) == bool(note)


async def test_a_change_to_what_was_fetched_does_not_reach_the_next_fetch(tmp_path):
    (tmp_path / "a.html").write_text(script(EVENT), "utf-8")
    pages = Pages(["a.html"], root=tmp_path)
    (await pages.fetch_page("a.html"))["markup"][0]["title"] = "Changed"
    assert (await pages.fetch_page("a.html"))["markup"][0]["title"] == EVENT["name"]


def test_an_end_before_its_start_is_left_out_with_a_note():
    _, [event], notes = read_page(script(EVENT | {"endDate": "2020-01-01T12:00"}))
    assert event.end is None and "end is before its start" in notes[0]


@pytest.mark.parametrize(
    ("other", "count"), [("1 High St, York", 2), ("1 High Street, Leeds", 1), (None, 1)]
)
def test_two_branches_of_one_cinema_are_two_events(other, count):
    def found(source, address):
        page = script(EVENT | {"location": {"name": "Picture House", "address": address}})
        return from_markup({"source": source, "markup": [e.as_json() for e in read_page(page)[1]]})

    assert len(merge([found("a", "1 High St, Leeds"), found("b", other)]).events) == count
