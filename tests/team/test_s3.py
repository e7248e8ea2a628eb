"""Machines that share S3."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from strands.storage import S3Storage
from strands.types.exceptions import ConcurrencyException

from strands_team.conversation.storage import s3 as module
from support.cash_desk import CashDesk, on_s3, yes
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
    stalled, other = (module.S3Files(S3Storage("chats"), "ada") for _ in range(2))
    other.place = "another machine"
    async with stalled.locked():
        await stalled.read_record()
        with pytest.raises(ConcurrencyException):
            async with other.locked():
                pass
        monkeypatch.setattr(module, "LEASE_SECONDS", -1)
        async with other.locked():
            await other.write_record(b"{}")
        with pytest.raises(ConcurrencyException):
            await stalled.write_record(b"{}")
        with pytest.raises(ConcurrencyException):
            await stalled.append(0, b"[]\n", durable=True)
    assert await other.journal_parts(0) == []


async def test_a_deleted_conversation_leaves_nothing_in_the_bucket():
    desk = CashDesk("single", "unused", ask_first=["pay"])
    desk.storage = S3Storage("chats", prefix="deleted")
    await desk.send(yes(await desk.send("Pay A-1. " + "word " * 9000)))
    await desk.send("Pay A-2.")
    await desk.opened().delete()
    assert await desk.storage.list("") == []
