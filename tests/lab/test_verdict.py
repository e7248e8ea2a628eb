import re

import pytest
from strands import Agent, tool

from strands_patterns.lab.analysis.cost import range_of
from strands_patterns.lab.analysis.ranking import leaders, ranked
from strands_patterns.lab.engine.metrics import charges_of
from strands_scenarios.events.sample import generate_pages
from strands_testkit import call

JSON = "--format", "json"


def verdict(cli, *words, code=0):
    [found] = cli("compare", *words, *JSON, code=code).json["verdicts"]
    return found


def test_the_advice_follows_the_cost_column_and_says_what_would_flip_it(cli):
    printed = cli("compare", "--scenario", "refunds", *JSON).json
    costs = {run["pattern"]: run["cost"]["uncached"] for run in printed["runs"]}
    [said] = printed["verdicts"]
    assert [said["winner"], said["runner_up"]] == sorted(costs, key=costs.get)[:2]
    assert re.fullmatch(
        r"Use workflow\. It costs least .*graph.*\. If agents pass on whole .*", said["advice"]
    )
    assert verdict(cli, "--scenario", "refunds", "--hand-over", "everything")["winner"] == "single"


def test_it_says_when_caching_changes_the_winner(cli):
    words = "long", "--scenario", "oncall", "--pattern", "swarm", "--pattern", "agents-as-tools"
    said = verdict(cli, *words)
    assert said["winner"] == "swarm"
    assert "If you turn caching on, agents-as-tools costs" in said["advice"]
    assert re.search(r"at first agents-as-tools; from turn \d+, swarm", " ".join(said["notes"]))


def test_a_cheaper_model_for_one_role_can_change_the_winner(cli, tmp_path):
    generate_pages(tmp_path, 3, 40_000)
    prices = "--price", "claude-sonnet-4-5", "--price", "extractor=gpt-4o-mini"
    assert verdict(cli, tmp_path)["winner"] == "single" != verdict(cli, tmp_path, *prices)["winner"]


def test_there_is_still_advice_when_one_agent_overflows(cli, tmp_path):
    generate_pages(tmp_path, 4, 12_000)
    printed = cli("compare", tmp_path, "--context-window", 8000, *JSON, code=1).json
    assert "One agent overflows its window" in printed["verdicts"][0]["advice"]
    assert printed["verdicts"][0]["winner"] in ("agents-as-tools", "graph")
    assert printed["runs"][0]["metrics"]["peak_context_tokens"] > 12_000


def test_pages_with_nothing_on_them_give_no_advice(cli, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.html").write_text("<p>About us</p>")
    out = cli("compare", tmp_path).out
    assert "0 events, 3 pages skipped. No advice" in out and "Use " not in out


def test_close_figures_are_a_tie_that_the_simpler_pattern_wins(cli):
    assert leaders({"graph": 100, "single": 105, "swarm": 106}) == ["single", "graph"]
    assert ranked({"graph": 100, "single": 105, "swarm": 50}) == ["swarm", "single", "graph"]
    said = verdict(cli, "--scenario", "events", "--pattern", "a2a", "--pattern", "agents-as-tools")
    assert said["advice"].startswith("Use agents-as-tools. It ties with a2a")


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_a_wrong_run_says_why_and_names_its_harm(cli, monkeypatch, form):
    monkeypatch.setattr("strands_scenarios.refunds.shop.RETURN_DAYS", 100)
    words = "compare", "too-late", "--scenario", "refunds", "--pattern", "single", "--format", form
    out = " ".join(cli(*words).out.split())
    assert "Harm: 89.00 was paid to C-103 for order A-1003, which was not due." in out


def test_nothing_is_said_of_a_window_that_is_not_known(cli, tmp_path):
    words = "--scenario", "events", "--pattern", "single", "--pattern", "graph"
    assert "window" in verdict(cli, *words, "--record", file := tmp_path / "run.json")["advice"]
    assert "window" not in verdict(cli, *words, "--model", f"replay:{file}")["advice"]


def test_a_margin_within_the_estimates_error_is_called_a_tie(cli):
    words = "--scenario", "events", "--pattern", "graph", "--pattern"
    assert "count it a tie" in verdict(cli, *words, "agents-as-tools")["advice"]
    assert "count it a tie" not in verdict(cli, *words, "single")["advice"]


def test_the_range_allows_for_the_tokenizer_and_a_second_call_for_structured_output(cli):
    run = cli("run", "single", *JSON).json
    sent, last = (run["metrics"][key] for key in ("input_tokens", "peak_context_tokens"))
    assert run["range"]["input_tokens"] == [round(0.75 * sent), round(1.25 * (sent + last + 100))]
    assert run["range"]["cost"][0] == round(0.75 * run["cost"]["uncached"])


def test_the_range_carries_each_failed_try_into_the_later_requests_of_its_conversation(offline):
    @tool
    def step() -> str:
        """Take a step."""
        return "Taken."

    offline.script("walker", call("step"), call("step"), "Done.")
    Agent(name="walker", tools=[step], callback_handler=None)("Go.")
    trace = offline.trace
    a, b, c = (made.input_tokens for made in trace.calls)
    tries = [a, b, b + 100, c + 100, c + 200]
    low, high = range_of(list(charges_of(trace.calls, lambda _: 1)))["input_tokens"]
    assert (low, high) == (round(0.75 * (a + b + c)), round(1.25 * sum(tries)))
