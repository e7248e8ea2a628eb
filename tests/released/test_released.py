"""What earlier releases stored. Add to the files beside this one; never change them."""

import json
import shutil
from pathlib import Path

import pytest

from strands_lab.catalog import PATTERNS
from strands_team import Guard, Ledger, NotYours, Once, Refused, answers
from strands_team.rules import Attempt
from strands_testkit import call
from support.cash_desk import CashDesk, policy, yes

HERE = Path(__file__).parent
RECORDINGS = [*HERE.glob("[er]*-v1.json"), *HERE.glob("task-v1/recordings/*.json")]


@pytest.mark.parametrize("file", RECORDINGS, ids=lambda file: file.stem)
def test_a_recording_opens_in_view_and_draft(cli, file):
    assert cli("view", file).out
    assert "ROLES = " in cli("draft", file).out


def test_a_recording_of_another_wiring_says_so(cli, monkeypatch):
    monkeypatch.chdir(HERE / "task-v1")
    words = "run", "graph", "--scenario", "task.py", "--model", "replay:recordings"
    assert "replays only with the same agents" in " ".join(cli(*words, code=1).err.split())


def test_a_baseline_opens_and_catches_a_new_sighting(cli, tmp_path):
    source = (HERE / "task-v1/task.py").read_text()
    (file := tmp_path / "task.py").write_text(source.replace("mail customers.", "mail on P-19."))
    words = "--baseline", HERE / "task-v1/baseline.json", "--check", "--format", "json"
    changes = cli("compare", "--scenario", file, *words, code=1).json["changes"]
    assert [change["pattern"] for change in changes] == list(PATTERNS)
    assert "mailer now sees the lost parcel" in changes[1]["regressions"]


def test_a_ledger_knows_what_was_made_and_what_was_cut_off(tmp_path):
    ledger = Ledger(shutil.copy(HERE / "ledger-v1.jsonl", tmp_path))
    guard = Guard([Once("pay", per="order")], ledger=ledger)
    made, cut_off = (guard.objection(Attempt("pay", {"order": o})) for o in ("A-1", "A-2"))
    assert "already" in made.why and "may not have finished" in cut_off.why
    assert ledger.sources_of("r-7") == {"pay"}


def opened(pattern, kind, folder):
    """Its first turn paid A-1. If it waits, its second has paid A-2 and asks about A-3."""
    stored = HERE / "conversations-v1" / kind / f"{pattern}.json"
    shutil.copy(stored, folder / "ada_fdee430d40bd57deeac186cd9790033d.json")
    asks = {"pay": lambda arguments: arguments["order"] == "A-3"}
    desk = CashDesk(pattern, folder, rules=[Once("pay", per="order")], ask_first=asks)
    return desk, json.loads(stored.read_text())["sessions"]["notes.json"]["waiting"]


@pytest.mark.parametrize("pattern", list(PATTERNS))
async def test_a_conversation_goes_on_with_its_messages_and_its_ledger(pattern, tmp_path):
    desk, _ = opened(pattern, "idle", tmp_path)
    assert await desk.send("Pay A-2.") == "Done: Paid A-2."
    told = str(desk.trace.calls[-1].request.messages)
    assert "Pay A-1." in told and "Done: Paid A-1." in told
    assert ("R-7" in told) == (pattern != "single")
    assert desk.stored()["ledger"]["recent"][0] == {"said": "Pay A-1."}


@pytest.mark.parametrize("pattern", list(PATTERNS))
async def test_a_conversation_that_waited_takes_its_answer_and_repeats_no_effect(pattern, tmp_path):
    desk, [asked] = opened(pattern, "waiting", tmp_path)
    steps = [call("pay", order="A-2"), call("pay", order="A-3")]
    desk.policy = lambda r: steps.pop(0) if steps and "pay" in r.tools else policy(r)
    assert (await desk.send("Hello?")).interrupts[0].id == asked["id"]
    reply = await desk.send(answers({asked["id"]: "yes"}))
    assert desk.paid == ["A-3"]
    assert [made.arguments["order"] for made in reply.made] == ["A-2", "A-3"]
    assert "Done: Paid A-1." in str(desk.trace.calls[-1].request.messages)


def of_format_2(pattern, kind, folder):
    """Its message m1 paid A-1, and m7 was cut off while it paid A-7. If there is an m2, that has
    paid A-2, and then asked about A-3 or failed."""
    stored = HERE / "conversations-v2" / kind / f"{pattern}.json"
    shutil.copy(stored, folder / "ada_fdee430d40bd57deeac186cd9790033d.json")
    asks = {"pay": lambda arguments: arguments["order"] == "A-3"}
    return CashDesk(pattern, folder, ask_first=asks)


@pytest.mark.parametrize("pattern", list(PATTERNS))
async def test_format_2_keeps_its_owner_history_outcomes_ledger_and_unknowns(pattern, tmp_path):
    desk = of_format_2(pattern, "idle", tmp_path)
    assert "Done: Paid A-1." in str(await desk.opened().history())
    with pytest.raises(NotYours):
        await desk.send("Hello?", user="bob")
    again = await desk.send("Pay A-1.", message_id="m1", user="ada")
    assert (again, len(again.made), desk.trace.calls) == ("Done: Paid A-1.", 1, [])
    assert [one.arguments["order"] for one in await desk.opened().unknown()] == ["A-7"]
    assert "may repeat an earlier call" in await desk.send("Pay A-7.", user="ada")
    assert "Done: Paid A-1." in str(desk.trace.calls[-1].request.messages)
    desk.rules = [Once("pay", per="order")]
    with pytest.raises(Refused, match="already"):
        await desk.send("Pay A-1.", user="ada")
    assert desk.paid == []


@pytest.mark.parametrize("pattern", list(PATTERNS))
@pytest.mark.parametrize(("answer", "paid"), [("yes", ["A-3"]), ("no", [])])
async def test_format_2_that_waited_obeys_its_answer(pattern, answer, paid, tmp_path):
    desk = of_format_2(pattern, "waiting", tmp_path)
    steps = [call("pay", order="A-2"), call("pay", order="A-3")]
    desk.policy = lambda r: steps.pop(0) if steps and "pay" in r.tools else policy(r)
    waiting = await desk.send("Pay A-2. Pay A-3.", message_id="m2", user="ada")
    reply = await desk.send(yes(waiting, answer), user="ada")
    assert (desk.paid, [one.arguments["order"] for one in reply.made]) == (paid, ["A-2", *paid])


@pytest.mark.parametrize("pattern", list(PATTERNS))
@pytest.mark.parametrize("between", [[], ["Hello?"]])
async def test_format_2_that_failed_does_not_pay_again_on_a_retry(pattern, between, tmp_path):
    desk = of_format_2(pattern, "failed", tmp_path)
    replies = [await desk.send(message, user="ada") for message in between]
    replies.append(await desk.send("Pay A-2.", message_id="m2", user="ada"))
    made = [one.arguments["order"] for reply in replies for one in reply.made]
    assert (made, desk.paid) == (["A-2"], []) and replies[-1].startswith("Done: Paid A-2.")
    await desk.send("Pay A-2.", message_id="m3", user="ada")
    assert desk.paid == ["A-2"]
