"""The pytest plugin: the `offline` fixture, its options, and the guard against real providers.

It imports Strands only when the fixture or the guard is used.
"""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .errors import OfflineError, RealProviderBlocked, TooManyCalls
from .suite import uses_the_kit

if TYPE_CHECKING:
    from .fixture.blocking import Guard
    from .fixture.offline import Offline

__tracebackhide__ = True

_OFFLINE = pytest.StashKey["Offline"]()
_GUARD: "pytest.StashKey[Guard]" = pytest.StashKey()
_SCRIPT, _WATCH = "offline script", "offline watch"


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "Block calls to real model providers. Default: true if a test file uses strands_testkit."
    parser.addini("offline_guard", text, type="bool", default=None)
    text = "Print what the agents did in each test that uses the `offline` fixture, in time order."
    parser.addoption("--offline-watch", action="store_true", help=text)
    text = "Create or update the baseline file of each passing test that calls offline.baseline()."
    parser.addoption("--offline-update", action="store_true", help=text)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # The guard starts this early because conftest.py may import an app that builds agents.
    named = (word.partition("::")[0] for word in early_config.known_args_namespace.file_or_dir)
    usual = (early_config.rootpath / path for path in early_config.getini("testpaths"))
    places = [*map(Path, named), *usual] or [Path()]
    is_wanted = early_config.getini("offline_guard")
    if is_wanted or (is_wanted is not False and uses_the_kit(places)):
        from .fixture.blocking import Guard
        from .fixture.takeover import guard

        early_config.stash[_GUARD] = Guard()
        stack = ExitStack()
        early_config.add_cleanup(stack.close)
        stack.enter_context(guard(early_config.stash[_GUARD]))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "real_model: let this test call a real model")


@pytest.fixture
def offline(request: pytest.FixtureRequest) -> Iterator["Offline"]:
    """Answer every Strands agent's model calls from scripts and policies, and trace the run."""
    from .fixture.baseline import path_for
    from .fixture.offline import Offline
    from .fixture.takeover import takeover

    request.node.stash[_OFFLINE] = kit = Offline()
    classes = [node.name for node in request.node.listchain() if isinstance(node, pytest.Class)]
    kit._baseline_file = path_for(request.path, [*classes, request.node.name])
    kit._updates = request.config.getoption("offline_update")
    with takeover(kit):
        yield kit
    del request.node.stash[_OFFLINE]
    if request.config.getoption("offline_watch") and kit.trace.calls:
        request.node.add_report_section("teardown", _WATCH, kit.trace.story())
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
                terminalreporter.section(f"scripts to paste into {report.nodeid}")
                terminalreporter.line(script)
    for report in terminalreporter.getreports(""):  # Set-up and teardown reports.
        for story in (text for title, text in report.sections if _WATCH in title):
            terminalreporter.section(f"the run of {report.nodeid}", sep="-")
            terminalreporter.line(story)


@contextmanager
def _showing_a_blocked_call(item: pytest.Item) -> Iterator[None]:
    """Fail with the guard's error if the guard blocked a call inside this block.

    The application may catch that error, and the test would then pass or fail for another reason.
    """
    attempts = guard.attempts if (guard := item.config.stash.get(_GUARD, None)) else []
    earlier = len(attempts)
    try:
        yield
    except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
        if attempts[earlier:] and error is not attempts[earlier]:
            raise RealProviderBlocked(str(attempts[earlier])) from error
        raise
    if attempts[earlier:]:
        raise attempts[earlier]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    with _showing_a_blocked_call(item):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    with _showing_a_blocked_call(item):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Verify as part of the test, so that a mistake is a failure and not a teardown error."""
    try:
        with _showing_a_blocked_call(item):
            yield
    except (Exception, pytest.fail.Exception, TooManyCalls):
        if kit := item.stash.get(_OFFLINE, None):
            item.add_report_section("call", "offline trace", str(kit.trace))
            if kit._problems.all():  # These are the cause of whatever the test raised.
                kit._verify(at_end=False)
        raise
    if kit := item.stash.get(_OFFLINE, None):
        if script := kit._script_to_paste():
            item.add_report_section("call", _SCRIPT, script)
        try:
            kit.verify()
        except OfflineError:
            item.add_report_section("call", "offline trace", str(kit.trace))
            raise
