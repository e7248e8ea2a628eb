"""The offline model reads on from where a conversation's last request ended."""

import asyncio
from collections import Counter

import pytest

from strands_patterns.lab.catalog import PATTERNS, Settings
from strands_patterns.lab.engine.inputs import one_job
from strands_patterns.lab.engine.runner import execute
from strands_patterns.lab.task.playing.place import Place
from strands_patterns.lab.task.playing.transcript import Transcript
from strands_testkit import OfflineModel


@pytest.mark.parametrize("pattern", PATTERNS)
def test_each_reply_is_the_one_that_its_request_gets_with_nothing_before_it(pattern):
    job, settings = one_job("oncall", ["short"]), Settings()
    run = execute(job, pattern, settings)
    assert not (run.error or run.mistake) and any(call.previous for call in run.trace.calls)

    async def ask_again():
        for call in reversed(run.trace.calls):
            model = OfflineModel(job.policy(call.agent, settings.hand_over))
            assert (await model.reply_to(call.request)).content == call.reply.content

    asyncio.run(ask_again())


def test_no_message_is_read_twice(monkeypatch):
    read = Counter()
    for reader in (Place, Transcript):

        def add(self, *given, real=reader._add):
            read[type(self)] += 1
            real(self, *given)

        monkeypatch.setattr(reader, "_add", add)
    job = one_job("oncall", ["short"])
    monkeypatch.setattr("strands_patterns.lab.task.job.Judge.mistake", lambda judge: None)
    calls = execute(job, "single", Settings()).trace.calls
    assert len(calls) > 5
    assert read[Place] == len(calls[-1].request.messages) >= read[Transcript] > 0
