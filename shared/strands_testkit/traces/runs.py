"""Applies the kit's assertions to many saved runs, such as traces from production."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import CannotTell
from .readers.formats import runs_at
from .trace import Trace

__tracebackhide__ = True

_MOST_EXAMPLES = 5


@dataclass
class Tally:
    """The number of runs in which a check passed, failed, or lacked the data to decide."""

    held: int = 0
    failed: int = 0
    refused: int = 0
    examples: list[str] = field(default_factory=list)
    """The first few runs in which the check did not pass, each with the reason."""

    def __bool__(self) -> bool:
        return self.held > 0 and not (self.failed or self.refused)

    def __str__(self) -> str:
        total = self.held + self.failed + self.refused
        counts = f"The check holds in {self.held:,} of {total:,} runs"
        return "\n".join(
            [f"{counts} ({self.failed:,} fail, {self.refused:,} lack data).", *self.examples]
        )


class Runs:
    """The runs in a file or a folder of spans, recordings, sessions, messages or chat logs.

    Iterating gives a `Trace` for each run, and holds only one in memory. It raises ValueError if a
    file is in none of those formats, or if there is no run at all. `note` is called with a message
    about anything that is skipped, and by default issues a warning.
    """

    def __init__(self, path: str | Path, *, note: Callable[[str], None] = warnings.warn) -> None:
        self.path, self._note = Path(path), note

    def __iter__(self) -> Iterator[Trace]:
        try:
            yield from map(Trace._of, runs_at(self.path, self._note))
        except RecursionError:
            raise ValueError(f"{self.path} is nested too deeply to be a trace.") from None
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{self.path} has a damaged message ({error!r}).") from None

    def tally(self, check: Callable[[Trace], object]) -> Tally:
        """Call `check` on each run, and count the outcomes. It fails by asserting or returning
        False."""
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
        """Assert that `check` passes in every run. The failure says in how many runs it passed."""
        if not (tally := self.tally(check)):
            raise AssertionError(str(tally))


def _refuse(result: object) -> None:
    if result is False:
        raise AssertionError("The check returned False.")
    raise TypeError(f"A check must assert, or return True or False. This one returned {result!r}.")
