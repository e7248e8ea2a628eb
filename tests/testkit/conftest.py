import pytest

from strands_testkit import Offline
from strands_testkit.takeover import takeover


@pytest.fixture
def unverified():
    """As `offline`, for tests that make a mistake on purpose and call `verify()` themselves."""
    with takeover(kit := Offline()):
        yield kit
