"""A pytest plugin that writes a `Result` for each test, as a line of JSON.

`strands-patterns workshop` loads it into the pytest process that checks the exercises.
"""

import json
import traceback
from collections.abc import Generator, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest
from strands.handlers.callback_handler import PrintingCallbackHandler

from .results import Result

_OWN_ERROR = pytest.StashKey[BaseException]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--workshop-results", type=Path, help="The file to write the results to.")


@pytest.fixture(autouse=True)
def _quiet_agents(monkeypatch: pytest.MonkeyPatch) -> None:
    """By default an Agent prints its replies, which would bury what the attendee prints."""
    monkeypatch.setattr(PrintingCallbackHandler, "__call__", lambda self, **event: None)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Keep the test's own error. The kit may replace it with one about the test's script."""
    try:
        yield
    except BaseException as error:
        item.stash[_OWN_ERROR] = error
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Function, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.when != "call" and not call.excinfo:
        return report
    problem = ""
    if call.excinfo:
        own = item.stash.get(_OWN_ERROR, call.excinfo.value)
        problem = explain([call.excinfo.value, own], item.path.parent)
    offline: Any = (item.funcargs or {}).get("offline")
    run, requests = (offline.trace.story(), str(offline.trace)) if offline else ("", "")
    _write(item.config, Result(item.path.name, problem, run, requests, report.capstdout))
    if problem:  # With -x, a later file that cannot be imported would stop the earlier tests.
        item.session.shouldfail = "An exercise is not done."
    return report


def pytest_exception_interact(node: pytest.Item | pytest.Collector, call: Any) -> None:
    """Report a file that cannot be imported."""
    if isinstance(node, pytest.Collector):
        _write(node.config, Result(node.path.name, explain([call.excinfo.value], node.path.parent)))


def _write(config: pytest.Config, result: Result) -> None:
    with config.getoption("workshop_results").open("a", encoding="utf-8") as file:
        file.write(json.dumps(asdict(result)) + "\n")


def explain(errors: list[BaseException], folder: Path) -> str:
    """Describe a failure in a few lines. The last of `errors` is the one that the test raised.

    A crash comes before a failed assertion, because Strands turns a tool's exception into a tool
    result, and the test then fails on a symptom.
    """
    chain = [cause for error in errors for cause in _with_causes(error)]
    for error in chain:
        if not isinstance(error, AssertionError) and (place := _place_of(error, folder)):
            text = error.msg if isinstance(error, SyntaxError) else error
            return f"{type(error).__name__}: {text}\n{place}"
    return str(errors[-1]) or f"{type(errors[-1]).__name__}\n{_place_of(errors[-1], folder)}"


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    """Yield the error that started it all first, and `error` last."""
    if error.__cause__:
        yield from _with_causes(error.__cause__)
    yield error


def _place_of(error: BaseException, folder: Path) -> str:
    """Return the last line in the attendee's folder that the error passed through, if any."""
    frames = [(f.filename, f.lineno, f.line) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno, error.text))
    for file, number, line in reversed(frames):
        if Path(file).parent == folder:
            return f"in {Path(file).name}, line {number}: {(line or '').strip()}"
    return ""
