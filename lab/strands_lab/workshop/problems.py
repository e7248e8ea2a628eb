"""Tells an attendee why a test failed, in a few lines and with no traceback."""

import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from traceback import FrameSummary

from strands_testkit.errors import ArgumentNotTaken, UnscriptedAgent

# The kit's own advice for these is to change the test, which an attendee should not do.
_WRONG_NAMES: dict[type, str] = {
    UnscriptedAgent: "An agent ran that the tests do not know. Make only the agents that the "
    "exercise asks for, and give each exactly the `name` that it says.",
    ArgumentNotTaken: "The model called a tool with an argument that the tool does not have. Name "
    "the tool's parameters exactly as the exercise does.",
}


def explain(error: BaseException, reported: Sequence[BaseException], folder: Path) -> str:
    """Describe a test's `error`. `reported` has what the test kit saw go wrong during the test.

    A crash or a wrong name comes before a failed assertion, because Strands turns an exception in a
    tool into a tool result, and the test then fails on a symptom.
    """
    chain = [cause for one in (*reported, error) for cause in _with_causes(one)]
    for cause in chain:
        if not isinstance(cause, AssertionError) and (place := _place_of(cause, folder)):
            text = cause.msg if isinstance(cause, SyntaxError) else cause
            return f"{type(cause).__name__}: {text}\n{place}"
    for cause in chain:
        if advice := _WRONG_NAMES.get(type(cause)):
            return advice
    return str(error) or f"{type(error).__name__}\n{_place_of(error, folder)}"


def explain_import(error: BaseException, folder: Path) -> str:
    """Describe why an exercise could not be imported."""
    cause = next(_with_causes(error))
    if _place_of(cause, folder):
        return explain(cause, [], folder)
    problem = f"Python cannot read this file ({cause})."
    if isinstance(cause, SyntaxError | ValueError):  # A file in UTF-16 raises one of these.
        return f"{problem} Save it as UTF-8."
    return problem


def explain_hang(seconds: float, folder: Path) -> str:
    """Say where the attendee's code is now, in whichever thread runs it."""
    stacks = [traceback.extract_stack(frame) for frame in sys._current_frames().values()]
    frames = [frame for stack in stacks for frame in stack]
    frames.sort(key=lambda frame: not _is_a_test(frame))
    return (
        f"The test was stopped after {seconds:g} seconds. Look for a loop or a wait that never "
        f"ends.\n{_last_place(frames, folder)}"
    )


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    """Yield the error that started it all first, and `error` last."""
    if error.__cause__:
        yield from _with_causes(error.__cause__)
    yield error


def _place_of(error: BaseException, folder: Path) -> str:
    frames = list(traceback.extract_tb(error.__traceback__))
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(FrameSummary(error.filename, error.lineno, "", line=error.text))
    return _last_place(frames, folder)


def _last_place(frames: Iterable[FrameSummary], folder: Path) -> str:
    """Return the last of these lines that is in the attendee's folder, or "" if none is."""
    own = [frame for frame in frames if Path(frame.filename).parent == folder]
    if not own:
        return ""
    where = f"{Path(own[-1].filename).name}, line {own[-1].lineno}"
    if _is_a_test(own[-1]):
        return f"This happened when the test ran what your code had built, at {where}."
    return f"in {where}: {(own[-1].line or '').strip()}"


def _is_a_test(frame: FrameSummary) -> bool:
    return frame.name.startswith("test_")
