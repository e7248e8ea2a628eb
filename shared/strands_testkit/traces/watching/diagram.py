"""A sequence diagram in HTML: a lane for each party, and a row for each entry of the record."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from html import escape

from ..record.entries import CODE, USER, Entry, Kind, Party
from .lines import WITH_THE_TASK, label, name_of, names

STYLE = """
.sequence { overflow: auto; font: 12px/1.3 system-ui, sans-serif; }
.sequence > div {
  min-width: calc(var(--lanes) * 6.2rem);
  background: linear-gradient(90deg, #0000 calc(50% - 1px), #8884 0 calc(50% + 1px), #0000 0)
    0 / calc(100% / var(--lanes));
}
.sequence p { display: grid; grid-template-columns: repeat(calc(2 * var(--lanes)), 1fr); }
.sequence p { margin: 0; }
.sequence p > * { min-width: 0; }
.sequence header { position: sticky; top: 0; z-index: 1; background: var(--card, Canvas); }
.sequence b {
  grid-column: span 2; margin: 0 2px 4px; padding: 4px 2px; border: 1px solid #8888;
  border-radius: 6px; align-content: center; text-align: center; overflow-wrap: anywhere;
}
.sequence b:is(.code, .node) { border-style: dashed; font-style: italic; font-weight: 400; }
.sequence a {
  position: relative; margin: 3px 0 5px; padding: 0 8px 2px; border-bottom: 1.5px solid;
  color: var(--accent, #2f6fd0); text-decoration: none; scroll-margin-top: 3rem;
}
.sequence a span {
  display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden;
  width: fit-content; margin: auto; background: var(--card, Canvas); color: var(--ink, CanvasText);
  overflow-wrap: anywhere;
}
.sequence small { display: block; font-size: 10px; text-align: center; }
.sequence :is(.right, .left)::after {
  content: ""; position: absolute; bottom: -5.5px; border: 5px solid #0000;
}
.sequence .right::after { right: -5px; border-left: 8px solid; }
.sequence .left::after { left: -5px; border-right: 8px solid; }
.sequence :is(.answer, .reply) { border-bottom-style: dashed; }
.sequence .own {
  padding: 2px 6px; border: 1px solid #8888; border-left: 4px solid; border-radius: 3px;
  justify-self: start; max-width: min(100%, 27rem); box-sizing: border-box; margin-left: -2px;
  background: color-mix(in srgb, #888 16%, var(--card, Canvas)); color: var(--soft, GrayText);
}
.sequence .own.last {
  justify-self: end; margin-inline: 0 -2px; border-left: 1px solid #8888; border-right: 4px solid;
}
.sequence .own.banner { justify-self: center; max-width: 100%; border-left-width: 1px; }
.sequence .own span { margin: 0; background: none; }
.sequence .call span { font: 11px/1.4 ui-monospace, monospace; }
.sequence [data-owner]::before { content: attr(data-owner) ": "; font-weight: 700; }
.sequence .call [data-owner]::before { content: attr(data-owner) " calls "; }
.sequence .status span { font-weight: 600; }
.sequence a:is(.approval, .blocked, .failed) {
  color: var(--bad, #c0392b); border-color: currentcolor;
}
.sequence a:is(.approval, .blocked, .failed) span { color: inherit; font-weight: 600; }
.sequence a.lit { border-color: currentcolor; color: var(--warn, #b36b00); }
.sequence a.lit:not(.own) { border-width: 3px; }
.sequence a.lit:not(.by-the-task) span, .sequence .lit.by-the-task .task { background: #f2bd6277; }
@media print {
  /* A table's header is printed again on each page. */
  .sequence > div { display: table; table-layout: fixed; width: 100%; min-width: 0; }
  .sequence header { display: table-header-group; position: static; break-inside: avoid; }
  .sequence p { break-inside: avoid; }
  .sequence a span { display: block; overflow: visible; }
}
"""

Lane = tuple[str, str]


def diagram(
    entries: Sequence[Entry], attributes: Callable[[Entry], Mapping[str, str]] | None = None
) -> str:
    """Return the entries as an HTML sequence diagram.

    `attributes` returns extra HTML attributes for a row, such as its `href`. Without it the page
    cannot highlight a text, so the hidden rows that exist only for highlighting are left out.
    """
    entries = [entry for entry in entries if attributes or not entry.is_routine]
    ends = (end for entry in entries if not _is_a_banner(entry) for end in _ends(entry))
    parties = {_lane(party): party for party in (USER, *ends)}
    lanes = {lane: place for place, lane in enumerate(parties)}
    heads = "".join(map(_head, parties.values()))
    rows = (_row(entry, lanes, attributes(entry) if attributes else {}) for entry in entries)
    return (
        f'<div class="sequence"><div style="--lanes:{len(lanes)}">'
        f'<header><p class="lanes">{heads}</p></header>{"".join(rows)}</div></div>'
    )


def _head(party: Party) -> str:
    name = escape(name_of(party))
    return f'<b class="{party.role}" title="{name}">{name.replace("_", "_<wbr>")}</b>'


def _ends(entry: Entry) -> tuple[Party, Party]:
    return entry.sender, entry.receiver


def _lane(party: Party) -> Lane:
    return party.role, party.name


def _is_a_banner(entry: Entry) -> bool:
    """Return whether the entry spans all lanes, as the status of a Swarm or a Graph does."""
    return entry.sender is entry.receiver is CODE


def _row(entry: Entry, lanes: Mapping[Lane, int], more: Mapping[str, str]) -> str:
    """Return one row's HTML. A lane is two columns wide, so arrows run from middle to middle."""
    edge = 2 * len(lanes) + 1
    if _is_a_banner(entry):
        way, first, last = "own banner", 1, edge
    else:
        start, end = (2 * lanes[_lane(party)] + 2 for party in _ends(entry))
        way = "own" if start == end else "right" if start < end else "left"
        first, last = sorted((start, end))
        if way == "own":  # A box hangs from its lane, on the side that has more room.
            way, first, last = (
                ("own", start, edge) if 2 * start <= edge + 1 else ("own last", 1, end)
            )
    is_a_call = entry.kind is Kind.TOOL or bool(entry.result)
    classes = [way, entry.kind.value, *["call"] * is_a_call, *["routine"] * entry.is_routine]
    number = max(party.number for party in _ends(entry))
    title = " to ".join(dict.fromkeys(names(entry)))
    given = {
        "class": " ".join(dict.fromkeys(classes)),
        "style": f"grid-column:{first}/{last}",
        "title": title if more else f"{title}: {label(entry, 300)}",  # Rows that link need less.
        **more,
    }
    written = " ".join(f'{key}="{escape(value)}"' for key, value in given.items())
    # The marks have a line of their own, so that a long label can't hide them.
    plain = replace(entry, has_the_task=False, is_conditional=False)
    text = f"#{number} " * (number > 1) + label(plain, 140)
    marks = "<i>conditional</i>" * entry.is_conditional
    marks += f'<i class="task">{WITH_THE_TASK}</i>' * entry.has_the_task
    is_a_box = entry.sender.name == entry.receiver.name and not _is_a_banner(entry)
    owner = f' data-owner="{escape(name_of(entry.sender))}"' * is_a_box
    marks = marks and f"<small>{marks}</small>"
    row = f"<p><a {written}><span{owner}>{escape(text)}</span>{marks}</a></p>"
    return f"<template>{row}</template>" if entry.is_routine else row
