"""Gives the JSON values in a file one at a time, so that JSON Lines may be of any size."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

MOST_MB = 50
"""The size limit for one trace, and for one JSON value."""
MOST = MOST_MB * 10**6

Note = Callable[[str], None]
"""Tells the user of something that was not read."""

_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\S+\s+(?=\{)")  # CloudWatch puts one before an exported line.
_NO_LINE = 0, ""


def documents(path: Path, note: Note) -> Iterator[Any]:
    """Yield the JSON values in a file. Other lines, such as an app's own output, are skipped."""
    opener: Any = gzip.open if ".gz" in path.suffixes else open
    try:
        with opener(path, "rb") as file:
            encoding = json.detect_encoding(file.read(4))
        with opener(path, "rt", encoding=encoding) as file:
            yield from _Values(path, note).of(iter(partial(file.readline, MOST + 1), ""))
    except UnicodeError:
        raise ValueError(
            f"{path} is not text. Export JSON. If it is gzipped, end its name in .gz."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} cannot be unzipped: {error}.") from None


class _Values:
    def __init__(self, path: Path, note: Note) -> None:
        self.path, self.note = path, note
        self.count = 0
        self.lines: list[str] = []
        """The lines of a value that is not yet complete."""
        self.start = self.size = self.tried = 0
        self.other: list[int] = []
        """The first few lines that are not JSON."""

    def of(self, lines: Iterable[str]) -> Iterator[Any]:
        for number, line, second, third in _with_the_next_two(lines):
            is_a_span = third.startswith('    "context"') and second.startswith('    "name": ')
            if is_a_span and line.rstrip().endswith("{"):
                # The console exporter starts on the line where the agent's own output left off.
                self.lines, line = [], "{\n"
            if not self.lines:
                line = _STAMP.sub("", line, count=1) if line[0].isdigit() else line
                if not re.match(r'\s*(\{\s*("|\}|$)|\[\s*([\[\]{"]|$))', line):
                    self.other += [number] if line.strip() and len(self.other) < 3 else []
                    continue
                self.start, self.size, self.tried = number, 0, 0
            self.lines.append(line)
            self.size += len(line)
            if self.size > MOST:
                raise ValueError(
                    f"{self.path} has over {MOST_MB} MB in one JSON value. Write JSON Lines, "
                    "in smaller batches."
                )
            may_end = len(self.lines) == 1 or (line[0] in "}]" and self.size > 2 * self.tried)
            if may_end or not second:
                yield from self._whole(is_last=not second)
        yield from self._whole(is_last=True) if self.lines else ()
        if self.other and not self.count:
            raise ValueError(f"{self.path}, line {self.other[0]}, is not JSON.")
        if self.other:
            self.note(
                f"{self.path} also has lines that are not JSON, from line {self.other[0]}. "
                "They were skipped, as they are probably the app's own output."
            )

    def _whole(self, *, is_last: bool) -> Iterator[Any]:
        try:
            value = json.loads("".join(self.lines))
        except RecursionError:
            raise ValueError(f"{self.path}, line {self.start}, is nested too deeply.") from None
        except json.JSONDecodeError as error:
            is_cut = error.pos >= len(error.doc.rstrip()) - 5 or error.msg.startswith("Unterm")
            is_cut = is_cut and error.doc[error.pos : error.pos + 1] not in ("]", "}")
            has_a_comma = re.search(r",\s*[\]}]", error.doc[max(error.pos - 80, 0) : error.pos + 2])
            is_cut = is_cut or (error.msg.startswith("Invalid control") and not self.lines[1:])
            goes_on = self.lines[1:] or self.lines[0].rstrip()[-1] in "[{,"
            if is_cut and goes_on and not is_last:
                self.tried = self.size if self.lines[1:] else 0
                return
            where = f"{self.path}, line {self.start + error.lineno - 1},"
            if not (is_cut and is_last and self.count):
                why = "it has a trailing comma" if has_a_comma else error.msg
                cause = "is cut short" if is_cut else f"is not JSON ({why})"
                raise ValueError(f"{where} {cause}.") from None
            self.note(
                f"{where} is cut short, as if it were still being written. The rest was read."
            )
        else:
            self.count += 1
            yield value
        self.lines = []


def _with_the_next_two(lines: Iterable[str]) -> Iterator[tuple[int, str, str, str]]:
    """Yield each line that is not blank, with its number and the next two such lines."""
    numbered = (pair for pair in enumerate(lines, 1) if not pair[1].isspace())
    first, second = next(numbered, _NO_LINE), next(numbered, _NO_LINE)
    while first is not _NO_LINE:
        third = next(numbered, _NO_LINE)
        yield first[0], first[1], second[1], third[1]
        first, second = second, third
