"""What must hold of the record of any run, checked against the requests themselves."""

import html
import re

from strands_lab.analysis.sightings import Sightings
from strands_testkit.matching import readings
from strands_testkit.model.request import texts_of
from strands_testkit.traces.record.entries import GAP, Kind
from strands_testkit.traces.watching.diagram import diagram
from strands_testkit.traces.watching.lines import label, lines_of

NOT_IN_A_REQUEST = Kind.REPLY, Kind.APPROVAL


def arrows(record):
    return [entry for entry in record.entries if entry.sender != entry.receiver]


def agent_pairs(record):
    ends = ((entry.sender, entry.receiver) for entry in arrows(record))
    return {(a.name, b.name) for a, b in ends if a.role == b.role == "agent"}


def text_in(call):
    request = call.request
    blocks = (block for message in request.messages for block in message["content"])
    return "\n".join([request.system_prompt, *texts_of(list(blocks))])


def check(trace, sightings: Sightings):
    record = sightings.record
    for arrow in (entry for entry in arrows(record) if entry.kind not in NOT_IN_A_REQUEST):
        whole = text_in(arrow.call)
        assert arrow.call.agent == arrow.receiver.name and arrow.content
        parts = (line for part in arrow.text.split(GAP) for line in part.split("\n"))
        assert all(part in whole for part in parts), arrow

    covered = {}
    for entry in record.entries:
        for piece in entry.content:
            key = entry.call.agent, piece.link.texts[piece.block]
            covered.setdefault(key, set()).update(range(piece.start, piece.end))
    for call in trace.calls:  # All that an agent was shown has a source.
        for text in (t for link in call.links(call.previous) if not link.own for t in link.texts):
            own = covered.get((call.agent, text), ())
            assert all(n in own or sign.isspace() for n, sign in enumerate(text)), text

    for fact, texts in sightings.facts.items():
        lit = [entry for entry, brought in sightings.brought.items() if brought & set(texts)]
        seen = {agent for agent, cell in sightings.seen[fact].items() if cell != "no"}
        assert seen == {entry.receiver.name for entry in lit}
        assert seen == {agent for text in texts for agent in trace._seen_by(text)}, fact
        for entry in lit:
            shown = [*readings(text_in(entry.call)), *entry.call.last.first.texts]
            assert any(text.casefold() in part.casefold() for text in texts for part in shown)
        in_the_table = {(h.sender, h.receiver) for h in sightings.hops() if fact in h.carried}
        by_arrows = {(e.sender.name, e.receiver.name) for e in sightings.hand_offs if e in lit}
        to_code = {(e.sender.name, e.receiver.name) for e in sightings.hand_offs if not e.content}
        assert in_the_table - to_code == by_arrows

    in_the_table = {(hop.sender, hop.receiver) for hop in sightings.hops()}
    assert {
        pair for pair in agent_pairs(record) if not set(pair) & set(sightings.aides)
    } <= in_the_table
    assert in_the_table <= {(entry.sender.name, entry.receiver.name) for entry in arrows(record)}

    watched = [lines[0] for entry in record.entries if (lines := lines_of(entry, 200))]
    drawn = re.findall(r'<a class="(\w+)[^>]* title="([^"]*)"', diagram(record.entries))
    visible = [entry for entry in record.entries if not entry.is_routine]
    for entry, line, (way, title) in zip(visible, watched, drawn, strict=True):
        ends, _, text = html.unescape(title).partition(": ")
        assert text == label(entry, 300)
        assert way == "own" or line.startswith(f"{ends.replace(' to ', ' -> ')}: ")
