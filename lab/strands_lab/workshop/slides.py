"""Renders the workshop's slides and handout, each as one HTML page that needs no network."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Template
from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from strands_testkit import Trace

from .course import SHIPPED

_ROOT = SHIPPED if (SHIPPED / "docs").is_dir() else SHIPPED.parent
"""The clone, or the folder in which the wheel keeps its copies of the guide and its picture."""


def slides() -> str:
    """Render SLIDES.md, in which a line of three dashes starts a new slide."""
    markdown = _markdown()
    markdown.add_render_rule("hr", lambda *_: "</section>\n<section>")
    return _page("slides", markdown, SHIPPED / "SLIDES.md")


def handout() -> str:
    """Render the guide to choosing a pattern."""
    return _page("handout", _markdown(), _ROOT / "patterns/README.md")


def run_of_the_sample(pattern: str) -> Trace:
    """Run a pattern's minimal.py on its own question."""
    sample: Any = import_module(f"strands_patterns.{pattern.replace('-', '_')}.minimal")
    trace = sample.trace = Trace()
    with trace.tracking():
        if pattern == "single":  # Its lesson is that the second turn is sent the first.
            assistant = sample.build_assistant()
            sample.answer(sample.QUESTION, assistant)
            answer = sample.answer(sample.FOLLOW_UP, assistant)
        else:
            answer = sample.answer(sample.QUESTION)
    trace._end_turn(reply=answer)  # The sample's code may have chosen the reply.
    return trace


def _markdown() -> MarkdownIt:
    markdown = MarkdownIt().enable("table")
    for rule in ("link_open", "link_close"):  # Links lead into the clone, so they become text.
        markdown.add_render_rule(rule, lambda *_: "")
    markdown.add_render_rule("fence", _fence)
    markdown.add_render_rule("image", _image)
    return markdown


def _fence(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """Render a block of code. A block that opens with "mermaid PATTERN" is drawn by GitHub, but
    would need a script from the network here, so the sample is run and its trace is drawn."""
    language, _space, pattern = tokens[index].info.partition(" ")
    if language == "mermaid" and pattern:
        return f'<figure class="{pattern}">{run_of_the_sample(pattern)._repr_html_()}</figure>'
    lexer = get_lexer_by_name(language or "text")
    formatter = HtmlFormatter(noclasses=True, nobackground=True)
    return str(highlight(tokens[index].content, lexer, formatter))


def _image(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """Put an SVG picture from the docs into the page itself."""
    file = _ROOT / str(tokens[index].attrs["src"]).removeprefix("../")
    data = b64encode(file.read_bytes()).decode()
    return f'<img alt="{escape(tokens[index].content)}" src="data:image/svg+xml;base64,{data}">'


def _page(kind: str, markdown: MarkdownIt, source: Path) -> str:
    template = Template(files(__package__).joinpath("page.html").read_text("utf-8"))
    return str(template.render(kind=kind, body=markdown.render(source.read_text("utf-8"))))
