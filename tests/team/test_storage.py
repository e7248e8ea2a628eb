"""Long conversations, long results, and files that a crash or a person has damaged."""

import random

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from strands import tool
from strands.storage import LocalFileStorage
from strands.telemetry import get_tracer

from strands_team import Check, From, Hide, NotMade, Once, Refused, Role
from strands_team.conversation.storage import archive
from strands_testkit import call, outage
from support.cash_desk import CashDesk, policy


@pytest.mark.parametrize("pattern", ["single", "graph"])
async def test_nothing_is_lost_as_a_conversation_moves_on_to_pages(pattern, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "PAGE_BYTES", 600)
    desk, chance = CashDesk(pattern, tmp_path, rules=[Once("pay", per="order")]), random.Random(2)
    said = [f"{'Hm. ' * chance.randrange(99)}Pay A-{number}." for number in range(16)]
    replies = [await desk.send(message, message_id=message) for message in said]
    assert [await desk.send(message, message_id=message) for message in said] == replies
    texts = [message["content"][0]["text"] for message in await desk.opened().history()]
    assert (texts[::2], texts[1::2]) == (said, replies)
    assert all(message in str(desk.trace.calls[-1].request.messages) for message in said)
    with pytest.raises(Refused):
        await desk.send("Pay A-0.")
    assert all(len(desk.stored()[name]["pages"]) > 2 for name in ("turns", "ledger", "receipts"))


async def test_rules_read_a_long_result_of_an_earlier_message(tmp_path):
    export = tool(name="export")(lambda: "é " * 30_000 + "A-5")
    is_whole = Check(
        "pay", lambda _, ledger: ledger.calls("export")[0].result[-4:] == " A-5", "No."
    )
    desk = CashDesk("graph", tmp_path, rules=[From("pay", "order", source="export"), is_whole])
    desk.roles[0].tools.append(export)
    steps = [call("export"), "Exported.", call("pay", order="A-5"), "Paid."]
    desk.policy = lambda request: steps.pop(0)
    assert [await desk.send("Go.") for _ in range(2)] == ["Exported.", "Paid."]
    assert desk.paid == ["A-5"] and next(tmp_path.glob("*.json")).stat().st_size < 3000


async def failed_after_paying(desk):
    desk.policy = lambda request: outage() if request.results() else policy(request)
    with pytest.raises(Exception, match="down"):
        await desk.send("Pay A-1.")
    desk.policy = policy


@pytest.mark.parametrize("tail", [b'[[99, {"kind": "rep', bytes(40)])
async def test_a_line_that_a_crash_cut_short_is_ignored(tail, tmp_path):
    await failed_after_paying(desk := CashDesk("single", tmp_path))
    [journal] = tmp_path.glob("*/journal*")
    journal.write_bytes(journal.read_bytes() + tail)
    assert (await desk.send("Pay A-1."), desk.paid) == ("Done: Paid A-1.", ["A-1"])


async def test_a_damaged_journal_is_refused_and_left_alone(tmp_path):
    await failed_after_paying(desk := CashDesk("single", tmp_path))
    [journal] = tmp_path.glob("*/journal*")
    journal.write_text(damaged := journal.read_text().replace('"unknown"', '"unkn'))
    with pytest.raises(RuntimeError, match="cannot be read"):
        await desk.send("Pay A-1.")
    assert (journal.read_text(), desk.paid) == (damaged, ["A-1"])


async def test_a_subclass_of_the_local_storage_sees_all_that_is_stored(tmp_path):
    class Reversed(LocalFileStorage):
        async def write(self, key, data):
            await super().write(key, data[::-1])

        async def read(self, key):
            return (data := await super().read(key)) and data[::-1]

    desk = CashDesk("single", tmp_path)
    desk.storage = Reversed(str(tmp_path))
    await failed_after_paying(desk)
    assert "1-A" in desk.all_stored() and "A-1" not in desk.all_stored()
    assert (await desk.send("Pay A-1."), desk.paid) == ("Done: Paid A-1.", ["A-1"])


@pytest.mark.parametrize("error", [None, ConnectionError, NotMade])
async def test_a_hidden_secret_is_in_no_span_log_or_file(error, tmp_path, monkeypatch, caplog):
    provider, spans, secret = TracerProvider(), InMemorySpanExporter(), "hunter" + "2-9f8e"
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(get_tracer(), "tracer", provider.get_tracer("test"))

    @tool
    def pay(order: str) -> str:
        """Pay."""
        if error:
            raise error(f"Cannot log in with {secret}.")
        return f"Logged in with {secret}."

    desk = CashDesk("single", tmp_path, rules=[Hide(secret)])
    desk.roles = [Role("cashier", "You pay.", [pay])]
    reply = await desk.send("Pay A-1.", message_id="m")
    exported = "".join(span.to_json() for span in spans.get_finished_spans())
    assert "with [hidden]" in exported and secret not in exported + caplog.text + desk.all_stored()
    assert len({None: reply.made, NotMade: reply.not_made}.get(error, reply.unknown)) == 1
