import pytest

from strands_scenarios.events import policies as events
from strands_scenarios.refunds import policies as refunds


@pytest.fixture
def events_model(offline, erring):
    for role, policy in events.POLICIES.items():
        offline.policy(role, policy)
    return offline.model


@pytest.fixture
def refunds_model(offline, erring):
    for role, policy in refunds.POLICIES.items():
        offline.policy(role, policy)
    return offline.model
