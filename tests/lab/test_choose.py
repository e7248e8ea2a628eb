import pytest

from strands_lab.catalog import PATTERNS
from strands_scenarios.events.sample import generate_pages

SMALL = "choose", "--tokens-per-item", 3000, "--context-window", 10_000, "--format", "json"


@pytest.mark.parametrize(
    ("words", "winners"),
    [
        ("--items 2", {"single"}),
        ("--items 2 --shape sequential", {"single"}),
        ("--items 4 --shape sequential", {None}),
        ("--items 2 --priority isolation", {"agents-as-tools", "workflow", "graph"}),
        ("--items 2 --other-team", {"a2a"}),
    ],
)
def test_the_answer_follows_the_workload(cli, words, winners):
    assert cli(*SMALL, *words.split()).json["winner"] in winners


@pytest.mark.slow
def test_the_winner_changes_just_where_one_agent_overflows(cli, tmp_path):
    advice = cli(*SMALL, "--items", 5).json
    [change] = advice["changes"]
    assert (change["from"], change["to"]) == ("single", advice["winner"])
    for items, code in ((change["items"] - 1, 0), (change["items"], 1)):
        generate_pages(tmp_path, items, 12_000)
        cli("run", "single", tmp_path, "--context-window", 10_000, code=code)


@pytest.mark.parametrize(("priority", "figure"), [("latency", "seconds"), ("cost", "cost")])
def test_the_ranking_starts_with_the_lowest_of_the_figures_that_compare_gives(
    cli, tmp_path, monkeypatch, priority, figure
):
    values = {
        e["pattern"]: e[figure]
        for e in cli(*SMALL, "--items", 2, "--priority", priority).json["ranking"]
    }
    first, *_, last = values.values()
    assert first <= 1.05 * min(values.values()) and last >= max(values.values()) / 1.05 > first
    generate_pages(tmp_path, 2, 12_000)
    monkeypatch.chdir(tmp_path)  # A source's name is a part of each request.
    run = cli("run", "graph", ".", "--format", "json").json
    assert values["graph"] == pytest.approx(
        run["seconds"] if figure == "seconds" else run["cost"]["uncached"], rel=0.05
    )


def test_no_simpler_pattern_is_said_to_tie_with_the_winner(cli):
    ranking = cli("choose", "--items", 1, "--priority", "isolation", "--format", "json").json
    tied = [row["pattern"] for row in ranking["ranking"] if row["reason"].startswith("ties")]
    order = list(PATTERNS)
    assert tied and min(map(order.index, tied)) > order.index(ranking["winner"])
