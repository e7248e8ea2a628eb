"""Runs from elsewhere, such as production, under the same assertions as a test's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .errors import CannotTell
from .observed import Observed, is_a_run
from .otlp import Spool, documents
from .recording import FORMAT, Recording
from .trace import Trace

__tracebackhide__ = True

_SUFFIXES = ".json", ".jsonl", ".ndjson"
_MOST_EXAMPLES = 5


@dataclass
class Tally:
    """In how many runs a check held, failed, or was refused for lack of content."""

    held: int = 0
    failed: int = 0
    refused: int = 0
    examples: list[str] = field(default_factory=list)
    """The first few runs in which it did not hold, and why."""

    def __bool__(self) -> bool:
        return self.held > 0 and not (self.failed or self.refused)

    def __str__(self) -> str:
        total = self.held + self.failed + self.refused
        counts = f"It holds in {self.held:,} of {total:,} runs"
        return "\n".join(
            [f"{counts} ({self.failed:,} fail, {self.refused:,} cannot tell).", *self.examples]
        )


class Runs:
    """The runs in a file of OTLP JSON spans or a recording, or in a folder of them.

    Iterating gives a `Trace` for each, and holds only one in memory. It raises ValueError for a
    file that is neither, and where there is no run at all.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def __iter__(self) -> Iterator[Trace]:
        empty = True
        try:
            for trace in self._read():
                empty = False
                yield trace
        except RecursionError:
            raise ValueError(f"{self.path} is nested too deeply to be a trace.") from None
        if empty:
            raise ValueError(f"{self.path} holds no run of a Strands agent.")

    def _read(self) -> Iterator[Trace]:
        inside = (file for file in sorted(self.path.rglob("*")) if file.suffix in _SUFFIXES)
        spool = Spool()
        for file in filter(Path.is_file, inside) if self.path.is_dir() else [self.path]:
            for document in documents(file):
                if not (isinstance(document, dict) and document.get("format") == FORMAT):
                    spool.add(file, document)
                    continue
                for trace in (trace for trace in Recording(file).traces() if trace.calls):
                    trace.name = file.name
                    yield trace
        yield from (Observed(name, spans) for name, spans in spool.traces() if is_a_run(spans))

    def tally(self, check: Callable[[Trace], object]) -> Tally:
        """`check` makes assertions about one run. To return False is to fail, too."""
        tally = Tally()
        for number, trace in enumerate(self, 1):
            try:
                if (result := check(trace)) is not None and result is not True:
                    _refuse(result)
                tally.held += 1
            except AssertionError as error:
                tally.refused += isinstance(error, CannotTell)
                tally.failed += not isinstance(error, CannotTell)
                if len(tally.examples) < _MOST_EXAMPLES:
                    tally.examples.append(f"Run {number} ({trace.name}): {error}")
        return tally

    def assert_all(self, check: Callable[[Trace], object]) -> None:
        """`check` holds in every run. The error says in how many it does."""
        if not (tally := self.tally(check)):
            raise AssertionError(str(tally))


def _refuse(result: object) -> None:
    if result is False:
        raise AssertionError("The check returned False.")
    raise TypeError(f"A check asserts, or returns True or False. This one returned {result!r}.")
