"""A pytest plugin that writes a `Result` for each test, as a line of JSON.

`strands-patterns workshop` loads it into the pytest process that checks the exercises.
"""

import json
import os
import threading
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest
from strands.handlers.callback_handler import PrintingCallbackHandler

from .problems import explain, explain_hang, explain_import
from .results import Result

_PROBLEM = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--workshop-results", type=Path, help="The file to write the results to.")
    parser.addoption("--workshop-seconds", type=float, help="The time that one test may take.")


@pytest.fixture(autouse=True)
def _quiet_agents(monkeypatch: pytest.MonkeyPatch) -> None:
    """By default an Agent prints its replies, which would bury what the attendee prints."""
    monkeypatch.setattr(PrintingCallbackHandler, "__call__", lambda self, **event: None)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Explain the test's own error, before the kit replaces it with one about the test's script."""
    try:
        yield
    except BaseException as error:
        offline = _offline_of(item)
        reported = offline._problems.all() if offline else []
        item.stash[_PROBLEM] = explain(error, reported, item.path.parent)
        raise


@pytest.fixture(autouse=True)
def _time_limit(request: pytest.FixtureRequest) -> Generator[None, None, None]:
    def stop() -> None:
        problem = explain_hang(seconds, request.path.parent)
        _write(request.config, Result(request.path.name, problem))
        os._exit(1)  # Nothing gentler can end a loop in a tool's thread.

    timer = threading.Timer(seconds := request.config.getoption("workshop_seconds"), stop)
    if seconds:
        timer.start()
    yield
    timer.cancel()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Function, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.when != "call" and not call.excinfo:
        return report
    problem = ""
    if call.excinfo:
        problem = item.stash.get(_PROBLEM, "") or explain(call.excinfo.value, [], item.path.parent)
    offline = _offline_of(item)
    run, requests = (offline.trace.story(), str(offline.trace)) if offline else ("", "")
    _write(item.config, Result(item.path.name, problem, run, requests, report.capstdout))
    if problem:  # With -x, a later file that cannot be imported would stop the earlier tests.
        item.session.shouldfail = "An exercise is not done."
    return report


def pytest_exception_interact(node: pytest.Item | pytest.Collector, call: Any) -> None:
    """Report a file that cannot be imported."""
    if isinstance(node, pytest.Collector):
        problem = explain_import(call.excinfo.value, node.path.parent)
        _write(node.config, Result(node.path.name, problem))


def _offline_of(item: Any) -> Any:
    return (item.funcargs or {}).get("offline")


def _write(config: pytest.Config, result: Result) -> None:
    with config.getoption("workshop_results").open("a", encoding="utf-8") as file:
        file.write(json.dumps(asdict(result)) + "\n")
