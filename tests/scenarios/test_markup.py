import json
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strands_scenarios.events.dates import to_iso
from strands_scenarios.events.markup import read_page
from strands_scenarios.events.tools import Pages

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
    "both syntaxes": script(EVENT) + MICRODATA,
    "twice": script(EVENT) * 2,
}


def events_in(page):
    return [astuple(event) for event in read_page(page)[1] if event.title]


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
    text, [event] = read_page(script(EVENT | {"name": "Q&amp;amp;A &#8211; live"}) + "<p>Hi</p>")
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
def test_markup_of_any_shape_never_costs_another_block(noise):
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
