"""What the SDK's Swarm does. A failure here means that the SDK has changed."""

import pytest
from strands import Agent
from strands.multiagent import Status, Swarm

from strands_testkit import call, handoff, outage
from support.order_desk import lookup
from support.versions import STRANDS


def swarm(**options):
    return Swarm([Agent(name=name, tools=[lookup]) for name in "abc"], **options)


@pytest.fixture
def ping_pong(offline):
    offline.policy("a", lambda request: "Bye." if request.results() else handoff("b", "Yours."))
    offline.policy("b", lambda request: "Bye." if request.results() else handoff("a", "Yours."))


def test_only_the_task_the_last_message_and_the_contexts_cross_a_hand_off(offline):
    first = handoff("b", "OLD-MESSAGE", {"key": "CONTEXT"})
    offline.script("a", call("lookup", order="A7"), first, "FINAL-TEXT")
    offline.script("b", handoff("c", "LAST-MESSAGE"), "Bye.")
    offline.script("c", "Done.")
    swarm()("THE-TASK")
    for text in ("THE-TASK", "LAST-MESSAGE", "CONTEXT"):
        offline.trace.assert_saw("c", text)
    offline.trace.assert_only_seen_by("TRACKING-42", "a")
    offline.trace.assert_never_saw("c", "OLD-MESSAGE")
    assert offline.trace.seen_by("FINAL-TEXT") == []


def test_a_hand_off_costs_one_more_call(offline):
    offline.script("a", handoff("b", "Yours."), "One more call.")
    offline.script("b", "Done.")
    swarm()("Go")
    assert [made.agent for made in offline.trace.calls] == ["a", "a", "b"]


def test_a_second_hand_off_in_that_call_wins(offline):
    offline.script("a", handoff("b", "Yours."), handoff("c", "No, yours."), "Bye.")
    offline.script("c", "Done.")
    swarm()("Go")
    offline.trace.assert_path("a", "c")


def test_a_member_that_only_says_that_it_hands_off_ends_completed(offline):
    offline.script("a", "Over to b.")
    result = swarm()("Go")
    assert result.status == Status.COMPLETED
    assert {name: str(node.result) for name, node in result.results.items()} == {
        "a": "Over to b.\n"
    }


def test_a_hand_off_to_nobody_ends_completed(offline):
    offline.script("a", handoff("nobody", "Yours.").fails(), "Bye.")
    assert swarm()("Go").status == Status.COMPLETED


def test_max_handoffs_counts_node_runs_and_a_limit_fails_without_raising(offline, ping_pong):
    assert swarm(max_handoffs=3)("Go").status == Status.FAILED
    offline.trace.assert_path("a", "b", "a")


def test_ping_pong_is_detected_only_on_request(offline, ping_pong):
    assert len(swarm()("Go").node_history) == 20
    options = {"repetitive_handoff_detection_window": 4, "repetitive_handoff_min_unique_agents": 3}
    assert len(swarm(**options)("Go").node_history) == 4


def test_accumulated_usage_overcounts_revisits(offline, ping_pong):
    result = swarm(max_handoffs=6)("Go")
    real = sum(made.input_tokens for made in offline.trace.calls)
    assert result.accumulated_usage["inputTokens"] > real


def test_a_members_exception_fails_the_swarm_without_raising(offline):
    offline.script("a", outage())
    assert swarm()("Go").status == Status.FAILED


def test_before_1_72_a_swarm_shows_one_runs_context_to_the_next(offline):
    offline.script("a", handoff("b", "Yours.", {"customer": "Ada"}), "Bye.", "Second run.")
    offline.script("b", "Done.")
    reused = swarm()
    reused("First customer")
    reused("Second customer")
    assert ("Ada" in offline.trace.calls[-1].request.prompt) == (STRANDS < (1, 72))


def test_a_swarm_that_is_invoked_again_has_forgotten_the_last_turn(offline):
    offline.script("a", "Hello, Ada.", "I do not know.")
    reused = swarm()
    reused("I am Ada.")
    reused("Who am I?")
    assert "Ada" not in str(offline.trace.calls[-1].request.messages)
