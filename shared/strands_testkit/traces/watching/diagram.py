"""A sequence diagram in HTML: a lane for each agent, and a row for each thing that happens."""

from collections.abc import Callable, Mapping, Sequence
from html import escape

from .lines import label, names
from .story import USER, Happening

STYLE = """
.sequence { max-height: 36rem; overflow: auto; font: 12px/1.3 system-ui, sans-serif; }
.sequence > div {
  min-width: calc(var(--lanes) * 6.2rem);
  background: linear-gradient(90deg, #0000 calc(50% - 1px), #8886 0 50%, #0000 0)
    0 / calc(100% / var(--lanes));
}
.sequence p { display: grid; grid-template-columns: repeat(calc(2 * var(--lanes)), 1fr); }
.sequence p { margin: 0; }
.sequence p > * { min-width: 0; }
.sequence .lanes { position: sticky; top: 0; z-index: 1; background: var(--card, Canvas); }
.sequence b {
  grid-column: span 2; margin: 0 2px 4px; padding: 4px 2px; border: 1px solid #8888;
  border-radius: 6px; text-align: center;
  overflow: hidden; text-overflow: ellipsis; white-space: nowrap;
}
.sequence a {
  position: relative; margin: 3px 0 5px; padding: 0 8px 2px; border-bottom: 1.5px solid;
  color: var(--accent, #2f6fd0); text-decoration: none; scroll-margin-top: 3rem;
}
.sequence a span {
  display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden;
  width: fit-content; margin: auto; background: var(--card, Canvas); color: var(--ink, CanvasText);
  overflow-wrap: break-word;
}
.sequence :is(.right, .left)::after {
  content: ""; position: absolute; bottom: -5.5px; border: 5px solid #0000;
}
.sequence .right::after { right: -5px; border-left: 8px solid; }
.sequence .left::after { left: -5px; border-right: 8px solid; }
.sequence .answers { border-bottom-style: dashed; }
.sequence .own { padding: 1px 4px; border: 1px solid #8888; border-radius: 4px; }
.sequence .own { background: var(--card, Canvas); }
.sequence .own span {
  display: block; max-width: 100%; text-overflow: ellipsis; white-space: nowrap;
}
.sequence :is(.approval, .blocked, .failed) {
  color: var(--bad, #c0392b); border-color: currentcolor;
}
.sequence :is(.approval, .blocked, .failed) span { color: inherit; font-weight: 600; }
.sequence .lit { border-width: 3px; border-color: currentcolor; color: var(--warn, #b36b00); }
.sequence .lit span { background: #f2bd6255; }
"""


def diagram(
    told: Sequence[Happening], attributes: Callable[[Happening], Mapping[str, str]] = lambda _: {}
) -> str:
    """`attributes` gives more of them for an arrow, such as its `href`."""
    ends = (name for one in told for name in (one.sender, one.receiver))
    lanes = {name: place for place, name in enumerate(dict.fromkeys([USER, *ends]))}
    heads = "".join(f'<b title="{escape(name)}">{escape(name)}</b>' for name in lanes)
    rows = (_row(one, lanes, attributes(one)) for one in told)
    return (
        f'<div class="sequence"><div style="--lanes:{len(lanes)}">'
        f'<p class="lanes">{heads}</p>{"".join(rows)}</div></div>'
    )


def _row(one: Happening, lanes: Mapping[str, int], more: Mapping[str, str]) -> str:
    """Each lane is two columns, so that an arrow runs from middle to middle."""
    start, end = (2 * lanes[name] + 2 for name in (one.sender, one.receiver))
    way = "own" if start == end else "right" if start < end else "left"
    first, last = sorted((start, end))
    if way == "own":
        first, last = start - 2, min(end + 2, 2 * len(lanes) + 1)
    number = f"#{max(one.numbers)} " if max(one.numbers) > 1 else ""
    given = {
        "class": f"{way} {one.kind.replace(' ', '-')}",
        "style": f"grid-column:{first}/{last}",
        "title": f"{' to '.join(dict.fromkeys(names(one)))}: {label(one, 300)}",
        **more,
    }
    written = " ".join(f'{key}="{escape(value)}"' for key, value in given.items())
    return f"<p><a {written}><span>{number}{escape(label(one, 120))}</span></a></p>"
