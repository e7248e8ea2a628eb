import pytest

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


def test_the_winner_changes_just_where_one_agent_overflows(cli, tmp_path):
    advice = cli(*SMALL, "--items", 5).json
    [change] = advice["changes"]
    assert (change["from"], change["to"]) == ("single", advice["winner"])
    for items, code in ((change["items"] - 1, 0), (change["items"], 1)):
        generate_pages(tmp_path, items, 12_000)
        cli("run", "single", tmp_path, "--context-window", 10_000, code=code)
