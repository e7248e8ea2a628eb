"""Machines that share S3."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from strands.storage import S3Storage
from strands.types.exceptions import ConcurrencyException

from strands_team.conversation import s3 as module
from strands_team.conversation.record import Record
from support.cash_desk import on_s3, yes
from support.minio import s3  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("bucket")]


@pytest.fixture
def bucket(s3):  # noqa: F811
    s3.create_bucket(Bucket="chats")


def test_an_approval_that_two_processes_race_for_pays_once():
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(2, spawn) as pool:
        start = manager.Barrier(2)
        for name in map(str, range(20)):
            answer = yes(on_s3(name, "Pay A-1.")[0])
            both = list(pool.map(on_s3, [name] * 2, [answer] * 2, [start] * 2))
            assert sorted(both, key=str) == [("Done: Paid A-1.", ["A-1"]), (None, [])]


async def test_a_machine_that_has_lost_its_lease_cannot_write(monkeypatch):
    stalled, other = (module.S3File(S3Storage("chats"), "ada") for _ in range(2))
    other.place = "another machine"
    async with stalled.locked():
        await stalled.load(())
        with pytest.raises(ConcurrencyException):
            async with other.locked():
                pass
        monkeypatch.setattr(module, "LEASE_SECONDS", -1)
        async with other.locked():
            await other.save(await other.load(()))
        with pytest.raises(ConcurrencyException):
            await stalled.save(Record(name="ada"))
