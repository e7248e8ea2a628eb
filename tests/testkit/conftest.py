"""These tests also run with the kit alone, on older SDKs: see tests/test_installed.py."""

from importlib.metadata import version

import pytest
from packaging.version import Version

from strands_testkit import Offline
from strands_testkit.fixture.takeover import takeover


def pytest_collection_modifyitems(config, items):
    """A test that is marked `since` uses a part of Strands that older versions do not have."""
    installed = Version(version("strands-agents"))
    marks = {item: item.get_closest_marker("since") for item in items}
    items[:] = [i for i, mark in marks.items() if not mark or installed >= Version(mark.args[0])]


@pytest.fixture
def unverified():
    """As `offline`, for tests that make a mistake on purpose and call `verify()` themselves."""
    with takeover(kit := Offline()):
        yield kit
