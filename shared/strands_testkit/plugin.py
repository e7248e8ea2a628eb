"""The pytest plugin. It imports Strands only when the fixture or the guard is used."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

from .errors import OfflineError, TooManyCalls

if TYPE_CHECKING:
    from .fixture.offline import Offline
    from .fixture.takeover import Blocked

__tracebackhide__ = True

_OFFLINE = pytest.StashKey["Offline"]()
_BLOCKED: "pytest.StashKey[Blocked]" = pytest.StashKey()
_SCRIPT = "offline script"


def pytest_addoption(parser: pytest.Parser) -> None:
    for name, text in {
        "offline_guard": "Block real model providers during collection and in every test.",
        "offline_strict": "Fail the tests of the offline fixture that could pass by accident.",
    }.items():
        parser.addini(name, text, type="bool", default=False)
    text = "Write the file of each passing test that calls offline.baseline()."
    parser.addoption("--offline-update", action="store_true", help=text)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # This early, because a conftest.py may import an application that builds its agents.
    if early_config.getini("offline_guard"):
        from .fixture.takeover import Blocked, guard

        early_config.stash[_BLOCKED] = Blocked()
        stack = ExitStack()
        early_config.add_cleanup(stack.close)
        stack.enter_context(guard(early_config.stash[_BLOCKED]))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "real_model: let this test past offline_guard")


@pytest.fixture
def offline(request: pytest.FixtureRequest) -> Iterator["Offline"]:
    """Answers for every Strands agent in the test, from scripts and policies."""
    from .fixture.baseline import path_for
    from .fixture.offline import Offline
    from .fixture.takeover import takeover

    request.node.stash[_OFFLINE] = kit = Offline(strict=request.config.getini("offline_strict"))
    classes = [node.name for node in request.node.listchain() if isinstance(node, pytest.Class)]
    kit._baseline_file = path_for(request.path, [*classes, request.node.name])
    kit._updates = request.config.getoption("offline_update")
    with takeover(kit):
        yield kit
    del request.node.stash[_OFFLINE]
    if kit._problems.all():  # From another fixture's set-up or teardown.
        kit._verify(at_end=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    if not item.get_closest_marker("real_model"):
        return (yield)
    from .fixture.takeover import guard

    with guard(None):
        return (yield)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    for report in terminalreporter.getreports("passed"):
        for title, script in report.sections:
            if _SCRIPT in title:
                terminalreporter.section(f"to paste into {report.nodeid}")
                terminalreporter.line(script)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Verify as part of the test, so that a mistake is a failure and not a teardown error."""
    blocked = item.config.stash.get(_BLOCKED, None)
    earlier = len(blocked.attempts) if blocked else 0
    try:
        yield
    except (Exception, pytest.fail.Exception, TooManyCalls):
        if kit := item.stash.get(_OFFLINE, None):
            item.add_report_section("call", "offline trace", str(kit.trace))
            if kit._problems.all():  # These are the cause of whatever the test raised.
                kit._verify(at_end=False)
        raise
    if blocked and blocked.attempts[earlier:]:
        raise blocked.attempts[-1].with_traceback(None)
    if kit := item.stash.get(_OFFLINE, None):
        if script := kit._script_to_paste():
            item.add_report_section("call", _SCRIPT, script)
        try:
            kit.verify()
        except OfflineError:
            item.add_report_section("call", "offline trace", str(kit.trace))
            raise
