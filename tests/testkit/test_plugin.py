import pytest

LEAKY = """
import pytest
from strands import Agent
from strands_testkit import OfflineModel

SHARED = Agent(OfflineModel(lambda request: "Its own."), name="shared", callback_handler=None)

@pytest.mark.parametrize("number", range(6))
def test_scripted(offline, number):
    offline.script("shared", f"Reply {number}.")
    assert str(SHARED("Hi")) == f"Reply {number}.\\n"
    assert len(offline.trace.calls) == 1

def test_unpatched():
    assert str(SHARED("Hi")) == "Its own.\\n"
"""

NO_CREDENTIALS = """
import botocore.credentials

def refuse(*_):
    raise SystemError("looked for credentials")

botocore.credentials.CredentialResolver.load_credentials = refuse
"""

PROVIDER = """
import contextlib, pytest, socket
from strands import Agent
from strands.models.model import Model
from strands_testkit import OfflineModel

class Provider(Model):
    get_config = lambda self: {}
    update_config = structured_output = None
    def stream(self, *args, **kwargs):
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()).close()
        return OfflineModel(lambda request: "Reached.").stream(*args, **kwargs)
"""


@pytest.fixture
def as_installed(pytester, monkeypatch):
    """Pytest finds its plugins by itself, as it does for a user."""
    for name in ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_PLUGINS"):
        monkeypatch.delenv(name, raising=False)


def test_nothing_leaks_between_tests(pytester):
    pytester.makepyfile(LEAKY)
    pytester.runpytest().assert_outcomes(passed=7)


@pytest.mark.slow
def test_nothing_leaks_under_xdist(pytester, as_installed):
    pytester.makepyfile(LEAKY)
    pytester.runpytest_subprocess("-n", "2").assert_outcomes(passed=7)


def test_a_run_without_the_fixture_does_not_import_strands(pytester, as_installed):
    pytester.makepyfile("""
        import sys

        def test_it(request):
            assert request.config.pluginmanager.has_plugin("strands_testkit")
            assert "strands" not in sys.modules
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_the_guard_covers_a_conftest_that_builds_a_default_agent(pytester, as_installed):
    pytester.makeini("[pytest]\noffline_guard = true")
    pytester.makeconftest(f"{NO_CREDENTIALS}\nfrom strands import Agent\nAgent()")
    pytester.makepyfile("""
        from strands import Agent

        EARLY = Agent(name="early")

        def test_it(offline):
            offline.script("early", "Hello.")
            assert str(EARLY("Hi")) == "Hello.\\n"
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_the_guard_fails_a_test_that_swallows_a_providers_error(pytester):
    pytester.makeini("[pytest]\noffline_guard = true")
    pytester.makepyfile(f"""{PROVIDER}
def test_swallows():
    with contextlib.suppress(Exception):
        Agent(Provider())("Hi")

def test_has_no_agent():
    pass
""")
    result = pytester.runpytest()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*A real model was called in a suite that uses the test kit*"])


@pytest.mark.real_model  # Lifts this suite's own guard.
def test_a_marked_test_gets_past_the_guard_and_the_next_does_not(pytester):
    pytester.makeini("[pytest]\noffline_guard = true")
    pytester.makepyfile(f"""{PROVIDER}
@pytest.mark.real_model
def test_marked():
    assert str(Agent(Provider())("Hi")) == "Reached.\\n"

def test_next():
    Agent(Provider())("Hi")
""")
    result = pytester.runpytest()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["FAILED*test_next*"])
