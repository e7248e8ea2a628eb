"""The committed recordings of real models."""

import fidelity
import pytest

from strands_patterns.lab.analysis.cost import LARGEST_LEAD_LOST
from support.processes import ROOT

TOO_LATE = "single too-late --scenario refunds"
RECORDINGS = "agents/strands_scenarios/refunds/recordings"


@pytest.fixture
def replay(cli, monkeypatch):
    monkeypatch.chdir(ROOT)  # A source's name is a part of the request.

    def run(words, file):
        assert "SmolLM2-1.7B-Instruct" in (ROOT / file).read_text("utf-8")
        model = "--model", f"replay:{file}"
        return cli("run", *words.split(), *model, "--format", "json", code=1).json

    return run


def test_with_the_rules_off_it_pays_an_invented_amount(replay):
    run = replay(f"{TOO_LATE} --no-rules", f"{RECORDINGS}/too-late-rules-off.json")
    assert run["result"]["refunds"] == [{"order": "A-1003", "amount": "10.99"}]
    assert "limit_turns" in run["error"]


def test_with_the_rules_on_nothing_is_paid(replay):
    run = replay(TOO_LATE, f"{RECORDINGS}/too-late-rules-on.json")
    assert run["result"]["refunds"] == []
    assert run["result"]["reply"] == "DENIED: The rules were broken too often."


def test_on_prose_it_fetches_until_the_turn_limit_and_the_run_says_so(replay):
    run = replay("single docs/recordings/prose.html", "docs/recordings/prose.json")
    assert (run["status"], run["metrics"]["model_calls"]) == ("failed", 7)
    assert "limit_turns" in run["error"]


@pytest.mark.slow
@pytest.mark.xdist_group("figures")
@pytest.mark.parametrize(("name", "pattern"), fidelity.recorded())
def test_the_8b_models_run_replays_to_the_outcome_that_it_had(name, pattern):
    *_, last = (t for t in fidelity.tries() if (t["set"], t["pattern"]) == (name, pattern))
    run = fidelity.replayed(name, pattern)
    assert (run["status"], run["correct"]) == (last["status"], last["correct"])
    assert (run.get("why") or run.get("error")) == last["why"]


@pytest.mark.slow
@pytest.mark.xdist_group("figures")
def test_the_advice_warns_of_any_lead_that_a_recorded_run_reversed():
    largest = max(lead for lead, has_held in fidelity.leads() if not has_held)
    assert largest <= LARGEST_LEAD_LOST < largest + 0.02
