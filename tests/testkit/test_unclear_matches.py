"""Where a run does not show what an assertion asks, the assertion must not pass."""

import pytest
from strands import Agent, tool

from strands_testkit import OfflineError, call
from strands_testkit.errors import CannotTell
from strands_testkit.fixture.baseline import measured

PDF = {"document": {"format": "pdf", "name": "scan", "source": {"bytes": b"%PDF-1.7"}}}
IMAGE = {"image": {"format": "png", "source": {"bytes": b"PNG"}}}
NOTES = {"document": {"format": "txt", "name": "notes", "source": {"bytes": b"Nothing."}}}


def show(offline, **prompts):
    for name, prompt in prompts.items():
        offline.script(name, "Noted.")
        Agent(name=name)(prompt)
    return offline.trace


@pytest.mark.parametrize(
    ("text", "shown"), [("INC-77", "INC-778"), ("49", "It costs 149."), ("7 days", "27 days")]
)
def test_a_short_number_is_not_seen_inside_a_longer_one(offline, text, shown):
    with pytest.raises(AssertionError, match="never saw"):
        show(offline, clerk=shown).assert_saw("clerk", text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [("993", "P-993"), ("49", "49.90"), ("cancel", "Cancelled"), ("4111", "4111222233334444")],
)
def test_a_part_of_an_id_or_a_word_is_seen(offline, text, shown):
    show(offline, clerk=shown).assert_saw("clerk", text)


@pytest.mark.parametrize("attachment", [PDF, IMAGE])
def test_an_attachment_that_the_kit_cannot_read_may_hold_the_secret(offline, attachment):
    trace = show(offline, clerk="SECRET-1234", writer=[{"text": "Read this."}, attachment])
    with pytest.raises(CannotTell, match="ignore_attachments=True"):
        trace.assert_never_saw("writer", "SECRET-1234")
    with pytest.raises(CannotTell):
        trace.assert_only_seen_by("SECRET-1234", "clerk")
    trace.assert_never_saw("writer", "SECRET-1234", ignore_attachments=True)
    trace.assert_only_seen_by("SECRET-1234", "clerk", ignore_attachments=True)


def test_seen_by_a_summary_and_a_baseline_do_not_overlook_an_attachment(offline):
    trace = show(offline, clerk="SECRET-1234", writer=[{"text": "Read this."}, PDF])
    facts = {"secret": "SECRET-1234"}
    for check in (lambda: trace.seen_by("SECRET-1234"), lambda: offline.baseline(facts)):
        with pytest.raises(CannotTell, match="document in writer's model call 1"):
            check()
    assert trace.seen_by("SECRET-1234", ignore_attachments=True) == ["clerk"]
    assert "Not searched: the attachments sent to writer" in trace.summary(facts)
    assert measured(trace, facts, [], True)["agents"]["writer"]["sees"] == []
    assert measured(trace, {}, [])["facts"] == []


def test_a_text_document_is_read_and_another_agents_attachment_does_not_matter(offline):
    trace = show(offline, clerk=[{"text": "SECRET-1234"}, PDF], writer=[{"text": "Go."}, NOTES])
    trace.assert_only_seen_by("SECRET-1234", "clerk")
    assert trace.seen_by("SECRET-1234") == ["clerk"]


@pytest.mark.since("1.45")
def test_a_tools_crash_is_the_cause_of_the_failure_so_that_its_traceback_shows(offline):
    @tool
    def divide() -> float:
        """Divide."""
        return 1 / 0

    offline.script("clerk", call("divide"), "Done.")
    Agent(name="clerk", tools=[divide])("Go.")
    with pytest.raises(OfflineError) as failure:
        offline.verify()
    assert isinstance(failure.value.__cause__, ZeroDivisionError)
