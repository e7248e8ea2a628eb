import itertools
import json
import os
import pty
import shutil
import signal
import sqlite3
from pathlib import Path
from unittest.mock import Mock

import pytest

from strands_lab.catalog import PATTERNS
from strands_scenarios.refunds.judge import rows
from strands_scenarios.refunds.shop import Shop
from support import crashing, forking
from support.processes import PROGRAM, running
from support.web import http_server

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def waiting(cli, state):
    def start(pattern="single"):
        words = "run", pattern, "needs-approval", "--scenario", "refunds", "--format", "json"
        run = cli(*words, "--state", state, code=3).json
        assert (run["status"], run["pending"]) == (
            "waiting",
            {"order": "A-1002", "amount": "640.00"},
        )
        assert run["result"]["refunds"] == []
        return run["run_id"]

    return start


@pytest.fixture
def resume(cli, state):
    return lambda *words, **more: cli(
        "resume", *words, "--state", state, "--format", "json", **more
    )


def done(state, run_id):
    """The amounts paid and the number of messages, from the database."""
    found = rows(Shop(state / "runs" / run_id / "shop.db"))
    return [refund["amount"] for refund in found["refunds"]], len(found["confirmations"])


def contents(state):
    return {file: file.read_bytes() for file in (state / "runs").rglob("*") if file.is_file()}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    ("answer", "paid"),
    [("--approve", ["640.00"]), ("--reject", []), ("--edit=amount=99", ["99.00"])],
)
@pytest.mark.slow
def test_a_new_process_carries_out_the_answer(waiting, state, pattern, answer, paid):
    run_id = waiting(pattern)
    assert forking.exit_code(crashing.start("resume", run_id, answer, "--state", state)) == 0
    assert done(state, run_id) == (paid, 1)


@pytest.mark.parametrize("edit", ["amount=640.01", "amount=0", "amount=1,50", "order=A-1001"])
def test_a_bad_edit_is_refused_and_the_run_still_waits(waiting, resume, edit):
    resume(run_id := waiting(), "--edit", edit, code=2)
    assert resume(run_id, code=3).json["status"] == "waiting"


def test_resuming_a_finished_run_changes_nothing(waiting, resume, state):
    first, before = resume(run_id := waiting(), "--approve"), contents(state)
    again = resume(run_id, "--reject")
    assert (again.json, contents(state)) == (first.json, before)
    assert "Nothing was changed" in again.err


def test_a_run_that_reached_a_limit_is_finished_with_a_higher_one(cli, resume, state):
    words = "run", "single", "--scenario", "refunds", "--max-turns", 2, "--format", "json"
    run_id = cli(*words, "--state", state, code=1).json["run_id"]
    assert "Raise --max-turns" in resume(run_id, code=1).err
    assert resume(run_id, "--max-turns", 50).json["correct"]


def test_a_model_that_cannot_be_set_up_does_not_use_up_the_answer(waiting, resume, state):
    run_id, before = waiting(), contents(state)
    resume(run_id, "--approve", "--model", "replay:missing.json", code=2)
    assert contents(state) == before


@pytest.mark.parametrize("change", [{"pattern": "other"}, {"output": {}}])
def test_a_record_that_was_edited_is_damaged(waiting, resume, state, change):
    file = state / "runs" / (run_id := waiting()) / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert "is damaged" in resume(run_id, "--approve", code=1).err


def test_an_open_run_is_listed(waiting, cli, state):
    assert waiting() in cli("list", "--state", state).out


@pytest.mark.slow
def test_at_a_terminal_it_asks(state):
    keyboard, terminal = pty.openpty()
    words = "run", "single", "needs-approval", "--scenario", "refunds", "--state", state
    with running(*PROGRAM, *words, stdin=terminal, stderr=terminal) as process:
        os.write(keyboard, b"lots\n900\n120\n")
        assert "Paid 120.00" in process.stdout.read()
    assert b"Refund 640.00 for order A-1002?" in os.read(keyboard, 10_000)


def crash_and_resume(resume, state, words, kill_at):
    """False if the run ended before it reached that point."""
    code = forking.exit_code(crashing.start(*words, "--state", state, kill_at=kill_at))
    [run_id] = os.listdir(state / "runs")
    if code == -signal.SIGKILL:
        assert resume(run_id).json["correct"]
    paid, sent = done(state, run_id)
    assert (len(paid), sent) == (1, 1)
    shutil.rmtree(state)
    return code == -signal.SIGKILL


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_kill_just_after_the_refund_pays_once_and_confirms_once(resume, state, pattern):
    words = "run", pattern, "--scenario", "refunds"
    assert crash_and_resume(resume, state, words, "issue_refund")


@pytest.mark.parametrize(
    "every", [pytest.param(4, marks=pytest.mark.slow), pytest.param(1, marks=pytest.mark.sweep)]
)
@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("approving", [False, True], ids=["first run", "after approval"])
def test_a_kill_at_any_call_pays_once_and_confirms_once(
    waiting, resume, state, pattern, approving, every
):
    for point in itertools.count(1 + list(PATTERNS).index(pattern) % every, every):
        words = "run", pattern, "--scenario", "refunds"
        words = ("resume", waiting(pattern), "--approve") if approving else words
        if not crash_and_resume(resume, state, words, point):
            break
    assert point > 8


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.slow
def test_of_two_racing_resumes_one_wins_whole(waiting, state, pattern):
    run_id, barrier = waiting(pattern), forking.processes.Barrier(2)
    racers = [
        crashing.start("resume", run_id, answer, "--state", state, barrier=barrier)
        for answer in ("--approve", "--reject")
    ]
    assert list(map(forking.exit_code, racers)) == [0, 0]
    paid, sent = done(state, run_id)
    declined = Shop(state / "runs" / run_id / "shop.db").query("SELECT * FROM declines")
    assert (len(paid) + len(declined), sent) == (1, 1)


@pytest.mark.parametrize("part", ["run.json", "shop.db", "session-1/*.json", "session-1/*/*.json"])
@pytest.mark.parametrize("damage", [os.remove, lambda file: os.truncate(file, 100)])
def test_a_damaged_run_is_named_and_left_untouched(waiting, resume, state, part, damage):
    damage(next((state / "runs" / (run_id := waiting())).glob(part)))
    before = contents(state)
    assert "is damaged, and was left as it is" in resume(run_id, "--approve", code=1).err
    assert contents(state) == before


def test_a_run_from_a_later_release_is_left_untouched(waiting, resume, state):
    (state / "runs" / (run_id := waiting()) / "run.json").write_text(json.dumps({"version": 4}))
    assert "was stored in a newer format (4). Upgrade" in resume(run_id, code=1).err


@pytest.mark.parametrize("run_id", ["nothing", "..", "../runs"])
def test_an_unknown_run_is_an_error_that_creates_nothing(resume, state, run_id):
    assert "There is no run" in resume(run_id, code=2).err
    assert not state.exists()


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("version", [1, 2])
def test_a_waiting_run_from_an_earlier_release_can_be_finished(resume, state, pattern, version):
    shutil.copytree(RELEASED / f"stored-v{version}", state / "runs")
    assert resume(pattern, "--approve").json["correct"]


def test_a_resumed_runs_figures_are_those_of_the_whole(cli, waiting, resume):
    words = "compare", "needs-approval", "--scenario", "refunds", "--pattern", "single"
    [whole], resumed = (
        cli(*words, "--format", "json").json["runs"],
        resume(waiting(), "--approve").json,
    )
    for key in ("model_calls", "depth", "input_tokens"):
        assert resumed["metrics"][key] == whole["metrics"][key]
    assert resumed["cost"]["uncached"] == whole["cost"]["uncached"]
    assert resumed["seconds"] == pytest.approx(whole["seconds"], abs=0.2)


def test_a_new_model_does_not_get_the_old_ones_address(cli, resume, state, monkeypatch):
    pytest.importorskip("anthropic")
    keys = []

    def refuse(request):
        keys.append((request.path.split("/")[1], "not-a-key" in str(request.headers)))
        return 401, "application/json", "{}"

    with http_server(refuse) as url:
        words = "run", "single", "--scenario", "refunds", "--model", "openai:m", "--format", "json"
        run_id = cli(*words, "--base-url", f"{url}/old", "--state", state, code=1).json["run_id"]
        monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-key")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{url}/its-own")
        resume(run_id, "--model", "anthropic:m", code=1)
    assert keys == [("old", False), ("its-own", True)]


@pytest.mark.parametrize("part", ["strands_lab.scenarios.refunds._message", "os.fsync"])
def test_a_full_disk_is_one_line_and_the_run_can_still_be_finished(
    waiting, resume, monkeypatch, part
):
    run_id = waiting()
    error = (
        OSError(28, "No space left on device")
        if part == "os.fsync"
        else sqlite3.OperationalError("disk is full")
    )
    with monkeypatch.context() as full:
        full.setattr(part, Mock(side_effect=error))
        assert "Make room, and try again" in resume(run_id, "--approve", code=1).err
    assert resume(run_id, "--approve").json["correct"]
