"""Detects the format of each JSON value, and passes the value to the matching reader."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import chats, console, conversations, otlp, recorded
from .files import Note, documents
from .loaded_run import LoadedRun
from .spans import is_a_run, read_spans
from .spool import Spool

_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_KNOWN = "OpenTelemetry spans, a recording, a session, Strands messages or an OpenAI chat log"


def runs_at(path: Path, note: Note) -> Iterator[LoadedRun]:
    """Yield the runs in a file or a folder.

    In a folder, a file in no known format is skipped with a note, unless its name says it is JSON.
    """
    spool, is_empty = Spool(note), True
    inside = (
        f for f in sorted(path.rglob("*")) if f.is_file() and not conversations.is_session_file(f)
    )
    for file in inside if path.is_dir() else [path]:
        reader = _Reader(file, spool, note)
        try:
            for found in (found for found in reader.runs() if found.events):
                is_empty = False
                yield found
        except ValueError as error:
            if file == path or reader.known or _SUFFIXES & set(file.suffixes):
                raise
            note(f"Not read: {error}")
    for spans in filter(is_a_run, spool.traces()):
        is_empty = False
        yield read_spans(spans)
    if is_empty:
        raise ValueError(f"{path} holds no run of an agent.")


class _Reader:
    def __init__(self, file: Path, spool: Spool, note: Note) -> None:
        self.file, self.spool, self.note = file, spool, note
        self.known = self.unknown = 0
        self._loose: list[Any] = []
        """Single messages that have been read so far, from a log that has one on each line."""

    def runs(self) -> Iterator[LoadedRun]:
        for document in documents(self.file, self.note):
            yield from self._read(document)
        yield from self._read_loose()
        if self.unknown and not self.known:
            raise ValueError(f"{self.file} is none of these: {_KNOWN}.")
        if self.unknown:
            self.note(f"{self.file} has {self.unknown:,} record(s) that are not part of a run.")

    def _read(self, document: Any) -> Iterator[LoadedRun]:
        if isinstance(document, dict) and "role" in document:
            is_next = document["role"] == "system" and any(m["role"] == "user" for m in self._loose)
            yield from self._read_loose() if is_next else ()
            self._loose.append(document)
            return
        try:
            found = self._by_format(document) if isinstance(document, dict | list) else None
        except (LookupError, TypeError, AttributeError, OverflowError, ValueError) as error:
            if str(self.file) in str(error):
                raise
            reason = f"a record has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{self.file} cannot be read: {reason}.") from None
        if found is not None:
            self.known += 1
            yield from found
        elif (
            isinstance(document, dict | list) and (records := otlp.unwrapped(document)) is not None
        ):
            for record in records:
                yield from self._read(record)
        else:
            self.unknown += 1

    def _read_loose(self) -> Iterator[LoadedRun]:
        messages, self._loose = self._loose, []
        yield from self._read(messages) if messages else ()

    def _by_format(self, document: Any) -> list[LoadedRun] | None:
        """Return the runs in a document, or None if its format is unknown.

        Spans are stored and give no run yet, as more spans of the same trace may follow.
        """
        name = self.file.name
        messages = document.get("messages") if isinstance(document, dict) else document
        if conversations.is_messages(messages):
            return [conversations.read_messages(name, document)]
        if conversations.is_any_messages(messages):
            return [chats.read_chat(name, document)]
        if not isinstance(document, dict):
            return None
        for is_it, read in (
            (otlp.is_otlp, otlp.read_otlp),
            (otlp.is_flat, otlp.read_flat),
            (console.is_console, console.read_console),
        ):
            if is_it(document):
                for part in read(document):
                    self.spool.add(part)
                return []
        if document.get("format") == recorded.FORMAT:
            return recorded.runs_in(name, recorded.load(self.file, document))
        if conversations.is_agent_file(self.file, document):
            return [conversations.read_agent_folder(self.file, document)]
        if conversations.is_snapshot(document):
            if not (found := conversations.read_snapshot(self.file, document)):
                self.note(
                    f"Not read: {self.file} is the snapshot of a Swarm or a Graph, which has no "
                    "model requests."
                )
            return [found] if found else []
        return [chats.read_call(name, document)] if chats.is_call(document) else None
