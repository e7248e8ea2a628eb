"""The events task's only tool, `fetch_page`, which fetches only the sources that the user named."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

from strands import tool
from w3lib.encoding import html_to_unicode

from strands_scenarios import AT_ONCE, BadInput

from .calendar import UNREADABLE, Calendar
from .download import Unreadable, download, read_file
from .findings import from_markup
from .markup import read_page
from .prose import Prose

MAX_SOURCES = 5000
MAX_TEXT = 100_000

_NOT_TEXT = re.compile(r"[\x00-\x1f\ud800-\udfff]")


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


class Pages:
    """The sources of one run, and the tool that fetches them.

    File names are relative to `root`, and `download` explains `private_hosts`. `found` and `prose`
    record what each page really says. No agent can read them, but with `rules` on, the agents'
    findings are checked against them.
    """

    def __init__(
        self,
        sources: Iterable[str],
        *,
        root: Path = Path(),
        private_hosts: Collection[str] | None = None,
        rules: bool = True,
    ) -> None:
        self.sources = dict.fromkeys(sources).keys()
        self.root, self.rules = root, rules
        self.found: dict[str, Calendar] = {}
        self.prose: dict[str, Prose] = {}
        self.unread: dict[str, str] = {}
        self._private_hosts = private_hosts
        self._slots = asyncio.Semaphore(AT_ONCE)

    @classmethod
    def from_inputs(cls, inputs: Iterable[str]) -> "Pages":
        """Return the pages for the URLs, HTML files and folders that a user gave."""
        sources: list[str] = []
        for given in inputs:
            if is_url(given.strip()):
                if re.match(r"\w+://[^/?#]*@", given.strip()):
                    raise BadInput("Take the password out of the URL: sources are shown to models.")
                sources.append(given.strip())
            elif Path(given).is_dir() and given:
                files = sorted(Path(given).iterdir())
                found = [f for f in files if f.suffix.lower() in (".html", ".htm", ".xhtml")]
                if not found:
                    raise BadInput(f"The folder {given} has no .html files.")
                sources += [str(file) for file in found if file.is_file()]
            elif Path(given).is_file():
                sources.append(given)
            else:
                raise BadInput(f"{given!r} is not a file, a folder or a URL that starts with http.")
        if len(sources) > MAX_SOURCES:
            raise BadInput(
                f"{len(sources):,} sources are more than the limit of {MAX_SOURCES:,}. "
                "Split them into several runs."
            )
        if odd := next(filter(_NOT_TEXT.search, sources), None):
            raise BadInput(f"Rename {odd!r}: its name has control or undecodable characters.")
        return cls(sources)

    def note(self, findings: Calendar) -> None:
        """Record findings from pages that another process read, to check later agents against."""
        parts: dict[str, Calendar] = defaultdict(Calendar)
        for event in findings.events:
            parts[event.source].events.append(event)
        for skipped in findings.skipped:
            parts[skipped.source].skipped.append(skipped)
        for source, part in parts.items():
            self.found.setdefault(source, part)

    @tool
    async def fetch_page(self, source: str) -> dict[str, Any]:
        """Get a page's readable text, and the events in its schema.org markup.

        Args:
            source: One of the sources that you were given, exactly as it was written.
        """
        if source not in self.sources:
            raise ValueError(f"{source} is not one of this run's sources, so it was not fetched.")
        try:
            async with self._slots:
                if is_url(source) or self._private_hosts is not None:
                    body, charset = await download(source, private_hosts=self._private_hosts)
                else:
                    body, charset = read_file(self.root / source), None
                read = await asyncio.to_thread(_read, body, charset)
                page = {"source": source, **deepcopy(read)}  # The cache keeps `read`.
            self.unread.pop(source, None)
        except Unreadable as reason:
            self.unread[source] = f"{UNREADABLE}: {reason}"
            page = {"source": source, "error": self.unread[source]}
        self.found[source] = from_markup(page)
        self.prose[source] = Prose(page.get("text", ""))
        return page


@lru_cache(maxsize=16)  # A comparison or a sweep reads the same few pages again and again.
def _read(body: bytes, charset: str | None) -> dict[str, Any]:
    encoding, page = html_to_unicode(f"text/html; charset={charset or ''}", body)
    if page.startswith("%PDF") or "\0" in page[:200]:
        raise Unreadable("not a web page")
    if not page.strip():
        raise Unreadable("it is empty")
    text, events, left_out = read_page(page)
    if "\ufffd" in str(events) and "\ufffd".encode() not in body:  # It would garble the calendar.
        raise Unreadable(f"its encoding is not {encoding}. Save it as UTF-8")
    if len(text) > MAX_TEXT:
        text = f"{text[:MAX_TEXT]} [cut after {MAX_TEXT:,} characters]"
        left_out.append(f"only the first {MAX_TEXT:,} characters of its text were read")
    found = {"markup": [event.as_json() for event in events], "text": text}
    return found | {"left_out": "; ".join(left_out)} if left_out else found
