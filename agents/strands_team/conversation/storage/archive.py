"""Reads and writes one conversation: its record, its pages and its open journal."""

import hashlib
import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from pydantic import TypeAdapter

from ...outcomes import Json
from ..encoding import dumps, loads
from ..entries import Entry
from ..journal import Journal, Write
from . import version_1, version_2
from .files import Files
from .record import VERSION, Page, Paged, PastTurn, Receipt, Record

PAGE_BYTES = 32_000

log = logging.getLogger(__name__)


class Archive:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.record = Record(name=files.name)
        self.is_migrated = self.exists = False
        self._entries: list[tuple[int, Entry]] = []
        self._unwritten: dict[str, bytes] = {}

    async def load(self, effects: Collection[str]) -> Journal:
        """Read the record, and return the open journal. That is empty if no message is open."""
        return await self._load(await self.files.read_record(), effects)

    async def load_without_the_lock(self, effects: Collection[str]) -> Journal:
        """Load while another message may be running.

        A message that ends meanwhile deletes its journal, so read again until the record has not
        changed during the read.
        """
        content = await self.files.read_record()
        while True:
            try:
                journal = await self._load(content, effects)
            except RuntimeError:
                if (now := await self.files.read_record()) == content:
                    raise
            else:
                if (now := await self.files.read_record()) == content:
                    return journal
            content, self.record = now, Record(name=self.files.name)

    async def _load(self, content: bytes | None, effects: Collection[str]) -> Journal:
        if content is not None:
            with _reading(self.files.key):
                self.record, self.exists = self._parsed(loads(content), effects), True
        start = self.record.migrated_journal
        self._entries = list(enumerate(start, -len(start)))
        own = await self.files.journal_parts(self.record.journal_number)
        for key, part in zip(own, await self.files.read_all(own), strict=True):
            # What follows the last line's end was cut short by a crash, so nothing relied on it.
            for line in (part or b"").split(b"\n")[:-1]:
                with _reading(key):
                    self._entries += _entries().validate_python(loads(line))
        journal = Journal(self._entries, self._writer())
        if self._entries and not journal.opened:
            with _reading(own[0]):
                raise ValueError("the start of its journal is missing")
        return journal

    def new_journal(self) -> Journal:
        return Journal((), self._writer())

    def copy_of_the_journal(self) -> Journal:
        """Return the journal as it was loaded. Nothing that is added to it is stored."""
        return Journal(self._entries, None)

    async def turns(self, first: int = 0) -> list[PastTurn]:
        items = await self._items(self.record.turns, first, self.record.turns.length)
        with _reading(self.files.key):
            return [PastTurn.model_validate(item) for item in items]

    async def receipt(self, name: str | None) -> Receipt | None:
        if name is None or (number := self.record.receipt_of.get(name)) is None:
            return None
        [item] = await self._items(self.record.receipts, number, number + 1)
        with _reading(self.files.key):
            return Receipt.model_validate(item)

    async def ledger_entries(self) -> list[Json]:
        """Return the ledger's entries. A long result stays as bytes until a rule reads it."""
        entries = await self._items(self.record.ledger, 0, self.record.ledger.length)
        if not (keys := self.record.long_results):
            return entries
        long = dict(zip(keys, await self._read_pages(keys), strict=True))
        return [e | {"result": long[e["result_in"]]} if "result_in" in e else e for e in entries]

    def add_turn(self, turn: PastTurn) -> None:
        self.record.turns.recent.append(turn.model_dump(exclude_defaults=True))

    def add_receipt(self, receipt: Receipt, names: Iterable[str]) -> None:
        if numbers := dict.fromkeys(names, self.record.receipts.length):
            self.record.receipt_of |= numbers
            self.record.receipts.recent.append(receipt.model_dump())

    def add_to_the_ledger(self, entries: Iterable[Json]) -> None:
        self.record.ledger.recent += entries

    async def save(self, *, closes_the_journal: bool = False) -> None:
        """Write any new pages and then the record, so that it never names a missing page."""
        record = self.record
        record.ledger.recent = list(map(self._with_a_short_result, record.ledger.recent))
        for paged in (record.turns, record.ledger, record.receipts):
            if paged.recent and len(content := dumps(paged.recent)) > PAGE_BYTES:
                paged.pages.append(Page(key=self._add_page(content), length=len(paged.recent)))
                paged.recent = []
        while self._unwritten:
            await self.files.write_page(*self._unwritten.popitem())
        if closes_the_journal:
            record.journal_number, record.migrated_journal = record.journal_number + 1, []
        await self.files.write_record(dumps(record))
        self.is_migrated, self.exists = False, True
        if closes_the_journal:
            await self._delete_the_parts()

    async def delete(self) -> None:
        """Delete everything. The record goes last, so that an interrupted delete can be
        repeated."""
        await self.files.delete_the_folder()
        await self.files.delete_record()

    def _writer(self) -> Write:
        return partial(self.files.append, self.record.journal_number)

    def _parsed(self, stored: Json, effects: Collection[str]) -> Record:
        if (version := stored["version"]) == VERSION:
            return Record.model_validate(stored)
        if version not in (1, 2):
            raise ValueError(
                f"it has storage format {version}, and this release reads up to {VERSION}. "
                "Upgrade strands-team"
            )
        self.is_migrated = True
        if version == 1:
            return version_2.migrated(version_1.migrated(stored, effects), effects)
        return version_2.migrated(version_2.Record.model_validate(stored), effects)

    async def _delete_the_parts(self) -> None:
        try:
            await self.files.delete_journals()
        except Exception as error:  # They are no longer read, and the next message deletes them.
            log.warning("A closed journal could not be deleted: %s", error)

    def _with_a_short_result(self, entry: Json) -> Json:
        if len(entry.get("result", "")) <= PAGE_BYTES:
            return entry
        key = self._add_page(entry["result"].encode(errors="surrogatepass"), "txt")
        if key not in self.record.long_results:
            self.record.long_results.append(key)
        return entry | {"result": "", "result_in": key}

    def _add_page(self, content: bytes, ending: str = "json") -> str:
        self._unwritten[key := f"{self.files.folder}/page-{_short_hash(content)}.{ending}"] = (
            content
        )
        return key

    async def _items(self, paged: Paged, first: int, end: int) -> list[Json]:
        """Return the items from `first` up to `end`, reading only the pages that hold them."""
        keys, start, skipped = [], 0, 0
        for page in paged.pages:
            if start + page.length <= first:
                skipped += page.length
            elif start < end:
                keys.append(page.key)
            start += page.length
        items: list[Json] = []
        for key, content in zip(keys, await self._read_pages(keys), strict=True):
            with _reading(key):
                items += loads(content)
        return [*items, *paged.recent][first - skipped : end - skipped]

    async def _read_pages(self, keys: list[str]) -> list[bytes]:
        pages = []
        for key, content in zip(keys, await self.files.read_all(keys), strict=True):
            with _reading(key):
                if content is None:
                    raise ValueError("it is missing")
            pages.append(content)
        return pages


@contextmanager
def _reading(key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise RuntimeError(f"{key} cannot be read, and has not been changed: {error}") from error


@cache
def _entries() -> TypeAdapter[Any]:
    return TypeAdapter(list[tuple[int, Entry]])


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
