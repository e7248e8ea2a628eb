"""--check, --baseline, --versus, and repeats that are paid for."""

import itertools
import json
from textwrap import dedent

import pytest

from strands_patterns.lab.analysis.repeats import paired
from support import tasks
from support.openai_wire import chat
from support.processes import ROOT
from support.web import http_server

JSON = "--format", "json"


@pytest.fixture
def compare(cli, tmp_path):
    """Compares a task in one pattern, after a change to its file's text."""

    def run(*words, change=("", ""), code=0):
        (file := tmp_path / "task.py").write_text(
            dedent(tasks.TOOLS + tasks.DESIGN).replace(*change), "utf-8"
        )
        return cli("compare", "--scenario", file, "--pattern", "graph", *words, code=code)

    return run


@pytest.fixture
def baseline(compare, tmp_path):
    (file := tmp_path / "baseline.json").write_text(
        compare(*JSON).out, "utf-16"
    )  # As PowerShell's >.
    return "--baseline", file


LEAK = "You update customers.", "You update customers, as hunter2-9f8e."
LONGER = "You update customers.", "You update customers." + " Be kind." * 400


def test_a_wrong_run_fails_only_with_check(compare):
    compare("--check")
    assert "wrong" in compare(change=LEAK).out
    assert "The check failed: graph:" in compare("--check", change=LEAK, code=1).err


def test_harm_fails_a_fault_sweep_only_with_check(cli):
    words = (
        "faults",
        "eligible",
        "--scenario",
        "refunds",
        "--pattern",
        "single",
        "--fault",
        "altered-fact",
    )
    cli(*words, "--no-rules")
    cli(*words, "--check")
    assert "The check failed" in cli(*words, "--check", "--no-rules", code=1).err


def test_a_baseline_passes_until_a_run_is_newly_wrong(compare, baseline):
    [change] = compare(*baseline, "--check", *JSON).json["changes"]
    assert change["regressions"] == [] and set(change["figures"]) == {"cost", "seconds", "peak"}
    [change] = compare(*baseline, "--check", *JSON, change=LEAK, code=1).json["changes"]
    assert (change["before"], change["now"]) == ("correct", "wrong")


def test_growth_past_the_tolerance_is_a_regression(compare, baseline):
    assert "cost grew by" in compare(*baseline, "--check", change=LONGER, code=1).err
    compare(*baseline, "--check", "--tolerance", 50, change=LONGER)
    compare(*baseline, change=LONGER)


def test_a_new_sighting_is_a_regression_and_leads_the_comment(compare, baseline):
    shown = "You undo bad deploys.", "You undo bad deploys, as hunter2-9f8e."
    out = compare(*baseline, "--check", "--format", "markdown", change=shown, code=1).out
    assert out.index("operator sees db password") < out.index("<details>")


def test_a_case_that_has_gone_missing_is_not_a_pass(compare, baseline):
    error = compare(*baseline, "--check", change=('"bad-deploy"', '"other"'), code=1).err
    assert "is in the baseline, and was not run" in error


def test_the_first_releases_output_is_a_baseline_for_what_it_holds(cli):
    earlier = "--baseline", ROOT / "tests/released/compare-v1.json"
    changes = cli("compare", "--scenario", "refunds", "--pattern", "single", *earlier, *JSON).json[
        "changes"
    ]
    assert (changes[0]["before"], changes[0]["now"]) == ("correct", "correct")
    assert changes[0]["figures"]["cost"][0] == 7156 and "seconds" not in changes[0]["figures"]


@pytest.mark.parametrize("content", ["", "[]", '{"runs": []}', '{"version": 2, "runs": []}'])
def test_a_file_that_is_no_baseline_is_refused(compare, tmp_path, content):
    (file := tmp_path / "other.json").write_text(content)
    assert "is not the output of" in compare("--baseline", file, code=2).err


@pytest.mark.parametrize(
    ("both", "gained", "lost", "finding"),
    [
        (0, 3, 0, "too few runs to tell"),
        (10, 9, 1, "B passes more often"),
        (10, 0, 6, "B passes less often"),
        (100, 1, 1, "no difference above 10 points"),
    ],
)
def test_two_variants_are_compared_in_pairs(both, gained, lost, finding):
    good, bad = (
        {"status": "completed", "correct": c, "cost": {"uncached": 1}} for c in (True, False)
    )
    found = paired([(good, good)] * both + [(bad, good)] * gained + [(good, bad)] * lost)
    low, high = found["interval"]
    assert found["finding"] == finding and low < found["difference"] <= high


def test_a_and_b_run_on_a_provider_with_intervals_and_pass_k(cli):
    pytest.importorskip("openai")
    calls = itertools.count()

    def respond(http):
        is_b = json.loads(http.body)["model"] == "b"
        return (400, "text/plain", "Oops") if is_b and next(calls) == 0 else chat(http)

    with http_server(respond) as url:
        words = "--pattern", "single", "--model", "openai:a", "--base-url", url, "--repeat", 4
        made = cli(
            "compare", "--scenario", "events", *words, "--versus", "--model openai:b", *JSON, code=1
        )
    [versus], (_, b) = made.json["versus"], made.json["repeats"]
    assert (versus["difference"], versus["finding"]) == (-0.25, "too few runs to tell")
    assert b["pass_k"] == {"1": 0.75, "2": 0.5, "3": 0.25, "4": 0} and b["interval"] == [
        0.3006,
        0.9544,
    ]
    assert "8 of 8 runs" in made.err and "weighted tokens so far" in made.err


def test_a_set_that_was_cut_off_goes_on_without_paying_again(cli):
    pytest.importorskip("openai")
    asked, allowed = [], [4]

    def respond(http):
        asked.append(http)
        return chat(http) if len(asked) <= allowed[0] else (401, "application/json", "{}")

    with http_server(respond) as url:
        words = (
            "run",
            "single",
            "--model",
            "openai:m",
            "--base-url",
            url,
            "--repeat",
            3,
            "--parallel",
            1,
        )
        cli(*words, code=1)
        asked.clear()
        again = cli(*words, *JSON)
    assert len(asked) == 2 and "2 finished run(s) were taken" in again.err
    assert again.json["repeats"][0]["pass_rate"] == 1
