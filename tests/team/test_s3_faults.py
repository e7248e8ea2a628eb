"""S3 that loses replies, reports conflicts or denies access, and subclasses of its storage."""

import asyncio
import itertools
import time
from contextlib import suppress
from pathlib import Path

import pytest
from botocore.exceptions import BotoCoreError
from botocore.retries import standard
from strands.storage import LocalFileStorage, S3Storage
from strands.types.exceptions import ConcurrencyException, StorageError

from strands_team.conversation.storage import s3 as module
from support.cash_desk import CashDesk, yes
from support.faulty_s3 import faulty_s3


class Encrypting:
    """Its cipher depends on the key, and it refuses what it did not write."""

    async def write(self, key, data):
        await super().write(key, key.encode() + bytes(byte ^ 77 for byte in data))

    async def read(self, key):
        if (data := await super().read(key)) is None:
            return None
        assert data.startswith(key.encode())
        return bytes(byte ^ 77 for byte in data[len(key) :])


class EncryptedS3(Encrypting, S3Storage):
    pass


@pytest.fixture
def s3(monkeypatch):
    monkeypatch.setattr(standard.ExponentialBackoff, "delay_amount", lambda *_: 0)
    with faulty_s3() as server:
        yield server


def desk_on(storage, **options):
    desk = CashDesk("single", "unused", traced=False, **options)
    desk.storage = storage
    return desk


@pytest.mark.parametrize("kind", [S3Storage, EncryptedS3])
async def test_the_reply_to_each_write_may_be_lost_and_nobody_notices(s3, kind):
    storage = s3.storage(kind)
    for failing in itertools.count(1):
        s3.puts, s3.fault_at = 0, lambda n, at=failing: "reply lost" if n == at else None
        desk = desk_on(storage)
        reply = await desk.send("Pay A-1.", f"c{failing}")
        assert (reply, len(reply.made), desk.paid) == ("Done: Paid A-1.", 1, ["A-1"])
        if s3.puts < failing:
            break
        assert not await desk.opened(f"c{failing}")._new_files().is_in_use()
    assert failing > 6


async def test_with_no_retries_by_boto3_a_lost_reply_leaves_no_effect_unknown(s3):
    storage = s3.storage(S3Storage, attempts=1)
    for failing in range(1, 10):
        s3.puts, s3.fault_at = 0, lambda n, at=failing: "reply lost" if n == at else None
        desk = desk_on(storage)
        with suppress(StorageError, BotoCoreError):
            await desk.send("Pay A-1.", f"c{failing}", message_id="m")
        reply = await desk.send("Pay A-1.", f"c{failing}", message_id="m")
        assert (len(reply.made), reply.unknown, desk.paid) == (1, [], ["A-1"])


async def test_a_conflict_is_retried_and_one_that_lasts_means_busy(s3, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    storage, put = s3.storage(S3Storage), s3.put
    conflicts = itertools.cycle(["conflict", "conflict", None])

    def put_with_conflicts(key, content, headers):  # S3 has them only for conditional writes.
        fault = next(conflicts) if headers["If-Match"] or headers["If-None-Match"] else None
        s3.fault_at = lambda _: fault
        return put(key, content, headers)

    s3.put = put_with_conflicts
    desk = desk_on(storage)
    assert [await desk.send(f"Pay A-{n}.") for n in "12"] == ["Done: Paid A-1.", "Done: Paid A-2."]
    conflicts = itertools.repeat("conflict")
    with pytest.raises(ConcurrencyException):
        await desk.send("Pay A-3.")
    assert desk.paid == ["A-1", "A-2"]


@pytest.mark.parametrize("kind", [S3Storage, EncryptedS3])
@pytest.mark.parametrize("permission", ["ListBucket", "PutObject", "DeleteObject"])
async def test_a_missing_permission_is_named(s3, kind, permission):
    desk, s3.denied = desk_on(s3.storage(kind)), {permission}
    with pytest.raises(StorageError, match=f"s3://chats/ was denied.*s3:{permission}"):
        await desk.send("Pay A-1.")
        await desk.opened().delete()


async def test_all_content_goes_through_a_subclass_and_a_delete_leaves_none(s3):
    desk = desk_on(s3.storage(EncryptedS3), ask_first=["pay"])
    waiting = await desk.send("My card is 4111-1111. " * 2000 + "Pay A-1.")
    stored = [content for content, _ in s3.objects.values()]
    assert await desk.send(yes(waiting)) == "Done: Paid A-1."
    stored += [content for content, _ in s3.objects.values()]
    assert not any(b"4111-1111" in content or b"A-1" in content for content in stored)
    assert "4111-1111" in str(await desk.opened().history())
    assert sum("/record-" in key for key in s3.objects) == 1
    await desk.opened().delete()
    assert s3.objects == {}


async def test_what_an_earlier_release_left_in_the_clear_opens_and_is_then_encrypted(s3):
    desk = desk_on(s3.storage(EncryptedS3))
    old = Path(__file__).parents[1] / "released/conversations-v2/idle/single.json"
    s3.objects[desk.opened()._new_files().key] = old.read_bytes(), time.time()
    history = await desk.opened().history()
    await desk.send("Hello.", user="ada")
    assert history and (await desk.opened().history())[:-2] == history
    said = history[0]["content"][0]["text"].encode()
    assert not any(said in content for content, _ in s3.objects.values())


async def test_a_subclass_that_has_lost_its_lease_cannot_replace_the_record(s3, monkeypatch):
    stalled, other = (module.S3Files(s3.storage(EncryptedS3), "ada") for _ in range(2))
    other.place = "another machine"
    async with stalled.locked():
        await stalled.read_record()
        monkeypatch.setattr(module, "LEASE_SECONDS", 0.5)
        s3.objects.update({key: (content, 0) for key, (content, _) in s3.objects.items()})
        async with other.locked():
            await other.write_record(b"newer")
        monkeypatch.setattr(stalled, "_check_the_lease", lambda: asyncio.sleep(0))
        with pytest.raises(ConcurrencyException):
            await stalled.write_record(b"older")
    assert await other.read_record() == b"newer"


async def test_a_cipher_that_depends_on_the_key_works_on_disk_too(tmp_path):
    class EncryptedFiles(Encrypting, LocalFileStorage):
        pass

    desk = desk_on(EncryptedFiles(str(tmp_path)), ask_first=["pay"])
    assert await desk.send(yes(await desk.send("Pay A-1."))) == "Done: Paid A-1."
    assert next(tmp_path.glob("*.json")).stat().st_mode & 0o077 == 0
