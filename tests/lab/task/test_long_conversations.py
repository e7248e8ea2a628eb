"""The offline model reads only the messages that are new since a conversation's last request."""

import asyncio
import random
from collections import Counter

import pytest

from strands_lab.catalog import PATTERNS, Settings
from strands_lab.engine.inputs import one_job
from strands_lab.engine.runner import execute
from strands_lab.task.simulation.position import Position
from strands_lab.task.simulation.reasons import Reasons
from strands_lab.task.simulation.replay import ToolReplay
from strands_lab.task.simulation.transcript import Transcript
from strands_testkit import OfflineModel

AGAIN_AND_AGAIN = """
    ROLES = [Role("scout", "You check.", tools=[check]), Role("doer", "You do.", tools=[finish])]
    REPLY = "I have looked at it once more, and all is as well as it was before."
    CASES = {"six": [Turn("Check A-1.", call("check", item="A-1").returns("Fine."), REPLY)] * 6}
"""


@pytest.fixture(params=["oncall", "the same turn six times"])
def job(request, task):
    if request.param == "oncall":
        return one_job("oncall", ["short"])
    return one_job(str(task(AGAIN_AND_AGAIN)), [])


@pytest.mark.parametrize("pattern", PATTERNS)
def test_each_reply_is_the_one_that_its_request_gets_with_nothing_before_it(job, pattern):
    run = execute(job, pattern, settings := Settings())
    assert not (run.error or run.mistake) and any(call.previous for call in run.trace.calls)

    async def ask_again():
        for call in reversed(run.trace.calls):
            model = OfflineModel(job.policy(call.agent, settings.hand_over))
            assert (await model.reply_to(call.request)).content == call.reply.content

    asyncio.run(ask_again())


def test_a_message_is_not_read_again_for_each_call(job, monkeypatch):
    read = Counter()
    for reader in (Position, Transcript):

        def add(self, *given, real=reader._add):
            read[type(self)] += 1
            real(self, *given)

        monkeypatch.setattr(reader, "_add", add)
    calls = execute(job, "single", Settings()).trace.calls
    assert len(calls) > 5
    assert read[Position] == len(calls[-1].request.messages)
    assert 0 < read[Transcript] <= 2 * read[Position]  # Once by the model, and once by the judge.


def test_judging_a_later_call_first_does_not_change_what_an_earlier_one_saw():
    job = one_job("oncall", ["short"])
    trace = execute(job, "single", Settings()).trace
    basis, calls = [step.basis for step in job.example.steps if step.basis][-1], trace.calls

    def judge():
        return Reasons(ToolReplay(job.example, trace, may_run=False), "typical")

    alone = {call: judge().lack([call], (), basis) for call in calls}
    assert alone[calls[0]] and not alone[calls[-1]]
    one = judge()
    for call in random.Random(0).choices(calls, k=40):
        assert one.lack([call], (), basis) == alone[call]
