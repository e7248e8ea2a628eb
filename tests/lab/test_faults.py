import random
import shlex
from collections import Counter

import generate
import pytest

from strands_lab.catalog import PATTERNS
from strands_scenarios.refunds.cases import CASES
from strands_testkit.faults.kinds import KINDS

RECOVERED = {"skipped-step", "malformed-arguments", "duplicated-call", "throttling"}


def outcomes(runs, **wanted):
    return Counter(run["outcome"] for run in runs if wanted.items() <= run.items())


def assert_the_rules_hold(runs):
    on, off = outcomes(runs, rules=True), outcomes(runs, rules=False)
    assert set(on) <= {"correct", "reported"}
    assert on["correct"] > off["correct"]
    assert off["harmful"] and off["silent"]
    for kind in RECOVERED:
        assert set(outcomes(runs, rules=True, fault=kind)) == {"correct"}


@pytest.mark.slow
def test_the_rules_hold_for_one_agent_and_any_run_can_be_rerun_alone(cli):
    words = "faults", "eligible", "--scenario", "refunds", "--pattern", "single"
    runs = cli(*words, "--format", "json").json["runs"]
    assert_the_rules_hold(runs)
    assert {"scenario", "case", "pattern", "rules", "fault", "at", "outcome"} <= set(runs[0])
    harmful = next(run for run in runs if run["outcome"] == "harmful")
    alone = cli(*shlex.split(harmful["rerun"])[1:]).out
    assert alone.startswith("== assistant") and alone.endswith(": harmful\n")


def test_a_users_own_request_is_judged_like_a_sample(cli, tmp_path):
    (file := tmp_path / "mine.json").write_text(CASES["eligible"].request.model_dump_json())
    words = "--scenario", "refunds", "--pattern", "single", "--fault", "altered-fact", "--no-rules"
    own, sample = (
        [run["outcome"] for run in cli("faults", case, *words, "--format", "json").json["runs"]]
        for case in (file, "eligible")
    )
    assert own == sample and "harmful" in own


def test_the_grid_fits_80_columns_and_says_what_it_does_not_show(cli):
    out = cli("faults", "--pattern", "swarm", "--scenario", "events", "--fault", "altered-fact").out
    assert "altered-fact SILENT" in out
    assert "not how often a model makes one" in out
    assert all(len(line) <= 80 or "strands-patterns" in line for line in out.splitlines())


@pytest.mark.slow
@pytest.mark.parametrize("pattern", list(PATTERNS))
def test_the_rules_hold_in_a_sample_of_the_sweep(cli, pattern):
    """Each kind of fault is tried in one pattern. `make sweep` tries it in all."""
    kinds = random.Random(26).sample(list(KINDS), len(KINDS))[list(PATTERNS).index(pattern) :: 6]
    chosen = "--pattern", pattern, *(word for kind in kinds for word in ("--fault", kind))
    made = (cli("faults", *words, *chosen, "--format", "json") for words in generate.SAMPLES)
    runs = [run for printed in made for run in printed.json["runs"]]
    assert "harmful" not in outcomes(runs, scenario="oncall", rules=True)
    for scenario in ("events", "refunds"):
        assert set(outcomes(runs, scenario=scenario, rules=True)) <= {"correct", "reported"}


@pytest.mark.sweep
def test_the_rules_hold_for_every_fault_in_every_pattern():
    runs = [run for run in generate.sweep() if run["scenario"] == "refunds"]
    assert {run["fault"] for run in generate.sweep()} == set(KINDS)
    # No call in refunds gives an optional argument.
    assert {run["fault"] for run in runs} == set(KINDS) - {"dropped-optional"}
    for pattern in PATTERNS:
        assert_the_rules_hold([run for run in runs if run["pattern"] == pattern])
    assert set(outcomes(generate.sweep(), scenario="events", rules=True)) == {"correct", "reported"}


@pytest.mark.parametrize(
    "pairs",
    [pytest.param(168, marks=pytest.mark.slow), pytest.param(2000, marks=pytest.mark.sweep)],
)
def test_the_rules_hold_for_pairs_of_faults_in_every_case(cli, pairs):
    words = "faults", "--pairs", pairs, "--scenario", "refunds", "--rules", "--format", "json"
    runs = cli(*words).json["runs"]
    assert set(outcomes(runs)) == {"correct", "reported"} and len(runs) == pairs
    assert {run["case"] for run in runs} == set(CASES)
