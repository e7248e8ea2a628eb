"""What earlier releases stored. Add to the files beside this one; never change them."""

import json
import shutil
from pathlib import Path

import pytest

from strands_lab.catalog import PATTERNS
from strands_team import Guard, Ledger, Once, answers
from strands_team.rules import Attempt
from strands_testkit import call
from support.cash_desk import CashDesk, policy

HERE = Path(__file__).parent
RECORDINGS = [*HERE.glob("[er]*-v1.json"), *HERE.glob("task-v1/recordings/*.json")]


@pytest.mark.parametrize("file", RECORDINGS, ids=lambda file: file.stem)
def test_a_recording_opens_in_view_and_draft(cli, file):
    assert cli("view", file).out
    assert "ROLES = " in cli("draft", file).out


def test_a_recording_of_another_wiring_says_so(cli, monkeypatch):
    monkeypatch.chdir(HERE / "task-v1")
    words = "run", "graph", "--scenario", "task.py", "--model", "replay:recordings"
    assert "replays only on the wiring" in " ".join(cli(*words, code=1).err.split())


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
    assert desk.stored()["ledger"][0] == {"said": "Pay A-1."}


@pytest.mark.parametrize("pattern", list(PATTERNS))
async def test_a_conversation_that_waited_asks_again_and_repeats_no_effect(pattern, tmp_path):
    desk, [asked] = opened(pattern, "waiting", tmp_path)
    steps = [call("pay", order="A-2"), call("pay", order="A-3")]
    desk.policy = lambda r: steps.pop(0) if steps and "pay" in r.tools else policy(r)
    assert (await desk.send("Hello?")).interrupts[0].id == asked["id"]
    [again] = (await desk.send(answers({asked["id"]: "yes"}))).interrupts
    reply = await desk.send(answers({again.id: "yes"}))
    assert desk.paid == ["A-3"]
    assert [made.arguments["order"] for made in reply.made] == ["A-2", "A-3"]
    assert "Done: Paid A-1." in str(desk.trace.calls[-1].request.messages)
