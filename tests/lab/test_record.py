"""The record of who told whom, and its views, on every bundled run and on random teams."""

import json
import re

import pytest

from strands_lab.analysis.sightings import Sightings, found
from strands_lab.catalog import PATTERNS, Settings
from strands_lab.engine.inputs import one_job
from strands_lab.engine.runner import execute
from strands_lab.profiler.profile import Profiler
from strands_testkit import Runs, Trace
from strands_testkit.traces.readers.stored_invocations import NOT_RECORDED
from strands_testkit.traces.record.entries import Kind
from strands_testkit.traces.record.outline import visits_of
from strands_testkit.traces.record.recorder import Record
from strands_testkit.traces.watching.lines import lines_of
from support.agreement import agent_pairs, arrows, check
from support.forking import run_script
from support.processes import ROOT

SEEDS = 24
TASKS = {"events": (), "refunds": (), "oncall": ("short",), "article": ()}
BUNDLED = [(task, inputs, pattern) for task, inputs in TASKS.items() for pattern in PATTERNS]
BUNDLED.remove(("article", (), "workflow"))  # A DAG cannot loop.
RECORDINGS = sorted((ROOT / "docs/recordings").rglob("*.json"))


def bundled(scenario, pattern, inputs=(), **settings):
    return execute(one_job(scenario, inputs), pattern, Settings(**settings))


def lines(record):
    return sorted(line for entry in record.entries for line in lines_of(entry, 999))


@pytest.mark.parametrize(("scenario", "inputs", "pattern"), BUNDLED)
def test_the_views_of_a_bundled_run_agree_and_its_recording_shows_the_same(
    scenario, inputs, pattern, tmp_path
):
    run = bundled(scenario, pattern, inputs)
    check(run.trace, sightings := Sightings.of(run))
    assert sightings.brought and not sightings.record.failure
    unheard = {e.sender.name for e in sightings.record.entries if e.kind is Kind.UNHEARD}
    assert unheard <= {*run.job.aides, "reviewer"}  # A hook or a condition reads their verdicts.
    run.trace.save(file := tmp_path / "run.json")
    again = Record.of(Trace.load(file).calls)
    for saved, live in zip(arrows(again), arrows(sightings.record), strict=True):
        assert (saved.sender.name, saved.receiver.name) == (live.sender.name, live.receiver.name)
        assert saved.text == live.text or (NOT_RECORDED in saved.text and not live.content)


@pytest.mark.parametrize("file", RECORDINGS, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_in_a_real_models_run_the_user_talks_only_to_the_first_agent_and_once_a_turn(file):
    for trace in Runs(file):
        words = {
            word for call in trace.calls for word in re.findall(r"[A-Z]+-\d+", str(call.request))
        }
        check(trace, sightings := Sightings(trace.calls, found([*words, "Saltmere"])))
        asked = [e.receiver.name for e in sightings.record.entries if e.sender.role == "user"]
        assert asked == trace.agents[:1] * max(1, sum(call.opens_turn for call in trace.calls))


def test_every_hand_off_in_the_refunds_swarm_carries_the_email():
    sightings = Sightings.of(bundled("refunds", "swarm"))
    hand_offs = [entry for entry in sightings.record.entries if entry.kind is Kind.HAND_OFF]
    assert ["ines@example.com" in sightings.brought[entry] for entry in hand_offs] == [True] * 3
    first = sightings.hops()[0]
    assert "e-mail (personal)" in first.in_the_task and "amount" not in first.in_the_task


def check_random_app(folder, seed, form, cli):
    truth = json.loads((folder / f"{seed}.truth").read_text())
    pairs = set(map(tuple, truth["pairs"]))
    trace = Trace.load(file := folder / f"{seed}.{form}")
    texts = [text.upper() for text in truth["texts"]]
    check(trace, sightings := Sightings(trace.calls, found(texts)))
    record = sightings.record
    assert agent_pairs(record) == pairs and not record.failure
    from_the_user = [entry.text for entry in record.entries if entry.sender.role == "user"]
    assert from_the_user and all(text.startswith("task-") for text in from_the_user)
    assert form != "recording" or lines(record) == sorted(truth["live"])

    for call in trace.calls:  # As in a recording from an earlier release.
        call.invocation = None
    check(trace, older := Sightings(trace.calls, found(texts[::5])))
    assert agent_pairs(older.record) == pairs

    exec(cli("draft", file).out, names := {})
    needs = {(need, role.name) for role in names["ROLES"] for need in role.needs}
    leads = {visit.caller.agent for visit in record.visits if visit.caller}
    through_code = {(v.agent, e.receiver.name) for e in record.entries for v in e.relays}
    among_workers = {pair for pair in pairs | through_code if not leads & set(pair)}
    assert {pair for pair in needs if not leads & set(pair)} == among_workers


@pytest.fixture(scope="session")
def random_apps(tmp_path_factory):
    pytest.importorskip("opentelemetry.exporter.otlp.json.file")
    folder = tmp_path_factory.mktemp("random")
    run_script(ROOT / "tests/support/random_apps.py", folder, "0", str(SEEDS))
    return folder


@pytest.mark.parametrize("form", ["recording", "jsonl"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_team_has_an_arrow_exactly_where_text_passed(random_apps, seed, form, cli):
    check_random_app(random_apps, seed, form, cli)


@pytest.mark.parametrize("form", ["recording", "jsonl"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_teams_outline_has_the_records_visits_and_no_waste_that_it_lacks(
    random_apps, seed, form
):
    quick, whole = Profiler(), Profiler()
    for trace in Runs(random_apps / f"{seed}.{form}"):
        outline, visits = visits_of(trace.calls), Record.of(trace.calls).visits
        assert [(v.calls, v.use) for v in outline] == [(v.calls, v.use) for v in visits]
        quick.add(trace)
        whole.add(trace, visits)
    profile = quick.profile()
    assert profile.findings == whole.profile().findings
    parts = [cost for agent in profile.breakdown.values() for cost in agent.values()]
    assert sum(parts) == pytest.approx(profile.total) and min(parts) >= 0
    shares = [finding.share for finding in profile.findings.largest_first]
    assert max(shares, default=0) <= profile.findings.combined < 1


@pytest.mark.sweep
@pytest.mark.parametrize("first", range(100, 500, 50))
def test_many_more_random_teams(first, tmp_path, cli):
    run_script(ROOT / "tests/support/random_apps.py", tmp_path, str(first), "50")
    for seed in range(first, first + 50):
        for form in ("recording", "jsonl"):
            check_random_app(tmp_path, seed, form, cli)
