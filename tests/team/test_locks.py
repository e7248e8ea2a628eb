"""An app's own storage, and the lock that it needs."""

import asyncio
from collections import defaultdict
from contextlib import asynccontextmanager

import pytest
from strands import Agent
from strands.storage import InMemoryStorage, LocalFileStorage
from strands.types.exceptions import ConcurrencyException

from strands_team import Conversation
from support.cash_desk import CashDesk, yes


class Own:
    """Like a Redis storage: each object is a new client of the same data, and is false if empty."""

    def __init__(self, data):
        self.data = data

    def __len__(self):
        return len(self.data)

    async def write(self, key, data):
        await asyncio.sleep(0)
        self.data[key] = data

    async def read(self, key):
        await asyncio.sleep(0)
        return self.data.get(key)

    async def delete(self, key):
        self.data.pop(key, None)

    async def list(self, query=""):
        return sorted(key for key in self.data if key.startswith(query))


def team(model_for):
    return Agent(model_for("clerk"))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"storage": Own({})}, ValueError, "cannot lock this Own.*lock="),
        ({"storage": LocalFileStorage("state", sandbox=object())}, ValueError, "cannot lock"),
        ({"storage": Own({}), "lock": asyncio.Lock()}, TypeError, "a function from"),
        ({"storage": ".state"}, TypeError, r"LocalFileStorage\(FOLDER\), but you gave str"),
    ],
)
def test_storage_that_cannot_be_locked_is_refused_at_once(options, error, words):
    with pytest.raises(error, match=words):
        Conversation(team, **options)


@pytest.mark.parametrize("kind", ["own", "namespace"])
async def test_a_storage_object_for_each_request_pays_once(kind):
    data, root, locks = {}, InMemoryStorage(), defaultdict(asyncio.Lock)
    desk = CashDesk("single", "unused", ask_first=["pay"])
    desk.lock = locks.__getitem__ if kind == "own" else None

    def send(message, **who):
        desk.storage = Own(data) if kind == "own" else root.namespace("team")
        return desk.opened("Ada's chat").send(message, **who)

    answer = yes(await send("Pay A-1."))
    replies = await asyncio.gather(*(send(answer, message_id="yes") for _ in range(3)))
    assert (replies, desk.paid) == (["Done: Paid A-1."] * 3, ["A-1"])
    assert list(locks) == (["Ada's chat"] if kind == "own" else [])


async def test_all_that_writes_waits_for_the_lock_even_on_disk(tmp_path):
    desk, lock = CashDesk("single", tmp_path), asyncio.Lock()
    await desk.send("Pay A-1.")
    desk.lock = lambda name: lock
    for work in (desk.send("Pay A-2."), desk.opened().delete()):
        async with lock:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(work, 0.05)
            assert len(await desk.opened().history()) == 2
    assert (await desk.send("Pay A-3."), desk.paid) == ("Done: Paid A-3.", ["A-1", "A-3"])


async def test_the_history_is_whole_if_a_message_ends_while_it_is_read():
    data, desk = {}, CashDesk("single", "unused", ask_first=["pay"])
    desk.storage, desk.lock = Own(data), lambda name: asyncio.Lock()
    answers = [yes(await desk.send("Pay A-1."))]

    class Overtaken(Own):
        async def list(self, query=""):
            desk.storage = Own(data)
            while answers:
                await desk.send(answers.pop())
            return await super().list(query)

    desk.storage = Overtaken(data)
    texts = [message["content"][0]["text"] for message in await desk.opened().history()]
    assert texts == ["Pay A-1.", "Done: Paid A-1."]


async def test_a_lock_that_is_taken_only_for_a_moment_turns_no_message_away(tmp_path):
    desk, busy = CashDesk("single", tmp_path), [ConcurrencyException("It is being looked at.")]

    @asynccontextmanager
    async def lock(name):
        if busy:
            raise busy.pop()
        yield

    desk.lock = lock
    assert await desk.send("Pay A-1.") == "Done: Paid A-1." and not busy
