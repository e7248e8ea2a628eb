import re

import pytest

from strands_lab.analysis.ranking import leaders, ranked
from strands_scenarios.events.sample import generate_pages

JSON = "--format", "json"


def verdict(cli, *words, code=0):
    [found] = cli("compare", *words, *JSON, code=code).json["verdicts"]
    return found


@pytest.mark.slow
def test_the_advice_follows_the_cost_column_and_says_what_would_change_it(cli):
    printed = cli("compare", "--scenario", "refunds", *JSON).json
    costs = {run["pattern"]: run["cost"]["uncached"] for run in printed["runs"]}
    [said] = printed["verdicts"]
    assert [said["winner"], said["runner_up"]] == sorted(costs, key=costs.get)[:2]
    assert re.match(r"Use graph\. It costs least .*workflow.*\. It wins mainly", said["advice"])
    assert any(note.startswith("If agents pass on whole tool results") for note in said["notes"])
    assert verdict(cli, "--scenario", "refunds", "--hand-over", "everything")["winner"] == "single"


@pytest.mark.slow
def test_each_pattern_is_costed_with_caching_where_that_is_cheaper(cli):
    words = "long", "--scenario", "oncall", "--pattern", "swarm", "--pattern", "agents-as-tools"
    printed = cli("compare", *words, *JSON).json
    [said], (swarm, lead) = printed["verdicts"], printed["runs"]
    assert lead["cost"]["cached"] < swarm["cost"]["uncached"] < lead["cost"]["uncached"]
    assert (said["cost"], said["caching"]) == (lead["cost"]["cached"], True)
    assert "use agents-as-tools with prompt caching." in said["advice"]
    figures = f"{swarm['cost']['uncached']:,}, against {lead['cost']['uncached']:,}"
    assert f"If the cache expires between turns, use swarm: it costs {figures}" in said["advice"]


@pytest.mark.slow
def test_a_cheaper_model_for_one_role_can_change_the_winner(cli, tmp_path):
    generate_pages(tmp_path, 3, 40_000)
    prices = "--price", "claude-sonnet-4-5", "--price", "extractor=gpt-4o-mini"
    assert verdict(cli, tmp_path)["winner"] == "single" != verdict(cli, tmp_path, *prices)["winner"]


def test_there_is_still_advice_when_one_agent_overflows(cli, tmp_path):
    generate_pages(tmp_path, 4, 12_000)
    printed = cli("compare", tmp_path, "--context-window", 8000, *JSON, code=1).json
    assert (
        "the cheapest pattern that fits the model's context window"
        in printed["verdicts"][0]["advice"]
    )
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
    assert said["advice"].startswith("Use agents-as-tools.") and "ties" not in said["advice"]


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_a_wrong_run_says_why_and_names_its_harm(cli, monkeypatch, form):
    monkeypatch.setattr("strands_scenarios.refunds.shop.RETURN_DAYS", 100)
    words = "compare", "too-late", "--scenario", "refunds", "--pattern", "single", "--format", form
    out = " ".join(cli(*words, code=1).out.split())
    assert "Harm: 89.00 was paid to C-103 for order A-1003, which was not due." in out


def test_nothing_is_said_of_a_window_that_is_not_known(cli, tmp_path):
    words = "--scenario", "events", "--pattern", "single", "--pattern", "graph"
    assert "window" in verdict(cli, *words, "--record", file := tmp_path / "run.json")["advice"]
    assert "window" not in verdict(cli, *words, "--model", f"replay:{file}")["advice"]


def test_a_tie_gives_both_figures(cli):
    words = "--scenario", "events", "--pattern", "graph", "--pattern", "agents-as-tools"
    assert re.search(
        r"ties with graph on cost \([\d,]+ against [\d,]+\)", verdict(cli, *words)["advice"]
    )


@pytest.mark.slow
def test_one_name_prices_each_lead_and_a_win_without_the_expensive_model_says_so(cli):
    words = "short", "--scenario", "oncall", "--price", "gpt-4o-mini", "--price", "lead=gpt-4o"
    printed = cli("compare", *words, "--pattern", "single", "--pattern", "swarm")
    assert "It never uses gpt-4o," in " ".join(printed.out.split()) and "USD" in printed.out
    assert "no effect" not in printed.err


@pytest.mark.slow
def test_where_the_provider_caches_by_itself_the_advice_goes_by_that(cli):
    words = "long", "--scenario", "oncall", "--pattern", "graph", "--pattern", "agents-as-tools"
    said = verdict(cli, *words, "--price", "gpt-5")
    assert said["winner"] == "agents-as-tools" and "prompt caching" not in said["advice"]
    assert "If the cache expires between turns, use graph" in said["advice"]


def test_a_provider_that_we_have_not_measured_is_said_to_be_so(cli):
    for model, is_measured in (("gemini-2.5-pro", False), ("claude-opus-5", False), ("o3", True)):
        words = "--scenario", "events", "--pattern", "single", "--pattern", "swarm"
        notes = verdict(cli, *words, "--price", model)["notes"]
        assert any("not measured" in note for note in notes) != is_measured
