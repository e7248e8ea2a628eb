import gc
import os
import sys
from dataclasses import dataclass

import pytest
from click.testing import CliRunner
from hypothesis import settings
from pydantic_core import from_json

from strands_lab.cli import main

pytest.register_assert_rewrite("support")

gc.set_threshold(20_000)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"] = "false"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Or each full collection goes through all that the tests have imported.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skip((yield))


def _no_skip(report):
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"NO_SKIPS is set: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def own_environment(request, monkeypatch, tmp_path):
    """No test sees the developer's keys, services or stored runs."""
    prefixes = ("OPENAI_", "ANTHROPIC_", "OTEL_EXPORTER", "STRANDS_PATTERNS_", "TEMPORAL_ADDRESS")
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state-home"))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys, "path", list(sys.path))  # A task file's folder is added to it.
    if not request.node.get_closest_marker("slow"):
        # These use no HTTPS, and each HTTP client would take a while to load the certificates.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


@pytest.fixture
def pytester(request, monkeypatch, tmp_path_factory):
    """Pytester unloads all that a run imported, after which httpx no longer knows httpcore's
    exceptions. This one unloads only the run's own files."""

    before, folder = set(sys.modules), str(tmp_path_factory.getbasetemp())

    def unload(_):
        for name in sys.modules.keys() - before:
            if str(vars(sys.modules[name]).get("__file__")).startswith(folder):
                del sys.modules[name]

    monkeypatch.setattr("_pytest.pytester.SysModulesSnapshot.restore", unload)
    pytester = request.getfixturevalue("pytester")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-o asyncio_default_fixture_loop_scope=function")
    # To look through every installed package for plugins takes longer than most of these runs.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "strands_testkit.plugin,pytest_asyncio.plugin")
    return pytester


@pytest.fixture
def erring(offline, monkeypatch):
    """For tests whose policies make mistakes on purpose, and of which each run needs only some."""
    monkeypatch.setattr("strands_testkit.fixture.hooks.Watcher._is_meant", lambda *_: True)
    monkeypatch.setattr("strands_testkit.fixture.checked._check_arguments", lambda *_: None)
    monkeypatch.setattr(offline, "_unused", list)
    return offline


@dataclass
class Printed:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return from_json(self.out)


@pytest.fixture
def cli():
    """Runs the command line in this process, and checks its exit status."""

    def run(*words, code=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert code in (None, result.exit_code), result.output
        return Printed(result.exit_code, result.stdout, result.stderr)

    return run
