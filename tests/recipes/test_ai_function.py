"""It needs Python 3.12, so tests/test_installed.py runs it in an environment of its own."""

import pytest

from strands_patterns.recipes.ai_function import update_writer
from strands_testkit import OfflineModel, Trace, output

NOTES = "The login shop:hunter2-9f8e had expired."


def test_a_result_that_fails_its_post_condition_is_asked_for_again():
    def careless_until_told(request):
        return output(text="It works again." if "Leave that out" in request.prompt else NOTES)

    trace = Trace()
    write = update_writer(trace.wrap("writer", OfflineModel(careless_until_told)))
    assert write.run_sync(NOTES).text == "It works again."
    assert len(trace.calls) == 2


def test_after_three_bad_results_the_caller_gets_none():
    trace = Trace()
    write = update_writer(trace.wrap("writer", OfflineModel(lambda _: output(text=NOTES))))
    with pytest.raises(Exception, match=r"(?i)post-?condition|attempt"):
        write.run_sync(NOTES)
    assert len(trace.calls) == 3
