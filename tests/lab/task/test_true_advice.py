"""Each thing that the verdict says can be checked by another command, and holds."""

import re

import pytest

from strands_lab.catalog import Settings
from strands_lab.engine.inputs import load_jobs
from strands_lab.engine.runner import execute
from strands_scenarios import HAND_OVERS

JSON = "--format", "json"
CHAIN = """
    from typing import Literal

    ROLES = [
        Role("scout", "You look.", [find]),
        Role("judge", "You check.", [check], ["scout"]),
        Role("doer", "You act.", [finish], ["judge"]),
    ]
    CASES = {"one": Turn("Do A-1.", call("find", query="A-1").returns("Fine. The key is K-7731."),
                         call("check", item="A-1").returns("Ok."), says("judge", "A-1 is fine."),
                         call("finish", item="A-1").returns("Done."), "Done.")}
    FACTS, KEEP_FROM = {"key": "K-7731"}, {"key": ["doer"]}
"""
TYPED = """
    class Report(BaseModel):
        found: {}
    ROLES[0] = Role("scout", "You look.", [find], structured_output_model=Report)
"""
NEEDED_KEY = """
    class Report(BaseModel):
        is_fine: bool

    ROLES = [
        Role("scout", "You look.", [find, check], structured_output_model=Report),
        Role("doer", "You act.", [finish], ["scout"]),
    ]
    CASES = {"one": Turn("Do A-1.", call("find", query="A-1").returns("The key is K-7731."),
                         call("check", item="K-7731").returns("Ok."), says("scout", Report(is_fine=True).model_dump_json()),
                         call("finish", item="A-1").returns("Done."), "Done.")}
    FACTS, KEEP_FROM = {"key": "K-7731"}, {"key": ["doer"]}

    from strands_patterns.graph.team import build
    WIRINGS = {"mine": build}  # We cannot tell what a user's own wiring passes on.
"""
SPARE_KEY = """
    class Report(BaseModel):
        is_fine: bool

    ROLES = [
        Role("scout", "You look.", [find], structured_output_model=Report),
        Role("doer", "You act.", [finish], ["scout"]),
    ]
    CASES = {"one": Turn("Do A-1.", call("find", query="A-1").returns("K-7731. " + "Filler. " * 200),
                         says("scout", Report(is_fine=True).model_dump_json()),
                         call("finish", item="A-1").returns("Done."), "Done.")}
    FACTS, KEEP_FROM = {"key": "K-7731"}, {"key": ["doer"]}
"""
CHAT = """
    ROLES = [Role("scout", "You look.", [find]), Role("doer", "You act.", [finish], ["scout"])]
    CASES = {"chat": [
        Turn("Find A-1.", call("find", query="A-1").returns("It is B-22. " + "Filler. " * SIZE), "It is B-22."),
        Turn("Finish it.", call("finish", item="B-22").returns("Done."), "Done."),
    ]}
"""


def exposure(cli, file, pattern):
    return cli("context", pattern, "--scenario", file, *JSON).json["exposure"]["key"]


@pytest.mark.parametrize("pattern", ["agents-as-tools", "swarm", "graph", "workflow"])
def test_a_role_is_not_said_never_to_see_what_another_could_repeat(cli, task, pattern):
    cells = exposure(cli, task(CHAIN), pattern)
    assert cells.pop("scout") == "yes" and set(cells.values()) == {"if repeated"}


@pytest.mark.parametrize(
    ("field", "pattern", "cell"),
    [
        ("bool", "graph", "never"),
        ("list[Literal['yes', 'no']] | None = None", "agents-as-tools", "never"),
        ("int", "graph", "if repeated"),  # It could hold the key's digits.
        ("Literal['none', 'K-7731']", "graph", "if repeated"),
        ("str", "graph", "if repeated"),
        ("dict[str, bool]", "graph", "if repeated"),
        ("bool", "swarm", "if repeated"),  # A hand-off takes any text.
    ],
)
def test_a_role_never_sees_a_fact_only_if_no_report_can_hold_it(cli, task, field, pattern, cell):
    assert exposure(cli, task(CHAIN, TYPED.format(field)), pattern)["doer"] == cell


def test_a_number_field_cannot_hold_a_fact_that_has_no_digit(cli, task):
    file = task(CHAIN.replace("K-7731", "swordfish"), TYPED.format("int"))
    assert exposure(cli, file, "graph")["doer"] == "never"


def test_several_agents_are_not_advised_for_a_secret_that_only_a_says_stops(cli, task):
    said = cli("compare", "--scenario", task(CHAIN), *JSON).json["overall"]
    assert (
        said["advice"].startswith("Hide the key in the results of find")
        and said["winner"] == "single"
    )
    assert any(re.match("single: .* Hiding it fixes that", note) for note in said["notes"])


def test_a_pattern_that_cannot_leak_beats_a_cheaper_one_that_only_did_not(cli, task):
    rivals = "--pattern", "mine", "--pattern", "agents-as-tools"
    printed = cli("compare", "--scenario", task(NEEDED_KEY), *rivals, *JSON).json
    runs = {run["pattern"]: run for run in printed["runs"]}
    assert runs["mine"]["correct"]
    assert runs["mine"]["cost"]["cached"] < runs["agents-as-tools"]["cost"]["cached"]
    assert printed["overall"]["advice"] == (
        "Use agents-as-tools. No other pattern is sure to keep the key from the doer."
    )


@pytest.mark.parametrize(
    ("hand_over", "alternative"),
    [
        ("typical", r"everything\), hide the key and use single: it costs"),
        ("everything", r"typical\), use graph: it costs \S+, with nothing to hide\."),
    ],
)
def test_an_alternative_says_whether_the_secret_must_then_be_hidden(
    cli, task, hand_over, alternative
):
    words = "--pattern", "single", "--pattern", "graph", "--hand-over", hand_over
    said = cli("compare", "--scenario", task(SPARE_KEY), *words, *JSON).json["overall"]
    assert re.search(alternative, " ".join([said["advice"], *said["notes"]]))


@pytest.mark.slow
@pytest.mark.parametrize("words", [("--scenario", "refunds"), ("short", "--scenario", "oncall")])
def test_each_stated_alternative_is_what_its_command_gives(cli, words):
    [said] = cli("compare", *words, *JSON).json["verdicts"]
    with_options = [one for one in said["alternatives"] if one["options"]]
    assert {one["options"][0] for one in with_options} == {"--hand-over", "--price"}
    for alternative in with_options:
        printed = cli("compare", *words, *alternative["options"], *JSON, code=None).json
        [other] = printed["verdicts"]
        assert (other["winner"], other["cost"]) == (alternative["winner"], alternative["cost"])
        [first] = (run for run in printed["runs"] if run["pattern"] == said["winner"])
        dollars = [first[key] for key in ("cost_usd", "cost_usd_cached") if key in first]
        assert alternative["cost_of_the_first_choice"] == min(dollars or first["cost"].values())
        sentence = rf"\({' '.join(alternative['options'])}\), use {other['winner']}"
        assert re.search(sentence, " ".join([said["advice"], *said["notes"]]))


@pytest.mark.parametrize("scenario", ["events", "refunds", "article"])
def test_a_run_that_is_not_repeated_for_another_hand_over_would_be_the_same(scenario):
    job = load_jobs(scenario, (), every_case=False)[0]
    for pattern in (p for p in job.usual_patterns if not job.what_ifs.hands_over_freely(p)):
        usual, *others = (execute(job, pattern, Settings(hand_over=way)) for way in HAND_OVERS)
        assert [other.metrics for other in others] == [usual.metrics] * 2, pattern


def test_the_reason_is_the_largest_difference_in_the_breakdown_that_view_gives(cli, task, tmp_path):
    file, parts = task("SIZE = 10", CHAT), {}
    said = cli("compare", "--scenario", file, *JSON).json["overall"]
    for pattern in (said["winner"], said["runner_up"]):
        cli("run", pattern, "--scenario", file, "--record", recording := tmp_path / "run.json")
        agents = cli("view", recording, *JSON).json["breakdown"]["agents"].values()
        parts[pattern] = {part: sum(one[part] for one in agents) for part in next(iter(agents))}
    ours, theirs = parts.values()
    part = max(ours, key=lambda part: theirs[part] - ours[part])
    figures = re.search(
        rf"less on {part.replace('_', ' ')} \((\S+) against (\S+)\)", said["advice"]
    )
    stated = [int(figure.replace(",", "")) for figure in figures.groups()]
    assert stated == pytest.approx([ours[part], theirs[part]], abs=2)


@pytest.mark.parametrize("rival", ["graph", "workflow"])
def test_time_is_mentioned_where_it_differs_by_two_times(cli, task, rival):
    words = "--scenario", task("SIZE = 10", CHAT), "--pattern", "single", "--pattern", rival
    printed = cli("compare", *words, *JSON).json
    single, other = (run["seconds"] for run in printed["runs"])
    assert (other >= 2 * single) == (rival == "workflow")
    assert ("times as long" in printed["overall"]["advice"]) == (rival == "workflow")


@pytest.mark.parametrize(("size", "is_cheaper"), [(10, False), (1500, True)])
def test_new_turns_caching_on_where_the_verdict_does(
    cli, task, tmp_path, monkeypatch, size, is_cheaper
):
    monkeypatch.setattr("strands_lab.task.writing.project.baselines_of", lambda files: {})
    file = task(f"SIZE = {size}", CHAT)
    words = "--scenario", file, "--pattern", "single", "--pattern", "workflow", *JSON
    said = cli("compare", *words).json["overall"]
    assert (said["winner"], said["caching"]) == ("single", is_cheaper)
    cli("new", "single", tmp_path / "app", "--scenario", file)
    app = (tmp_path / "app/app.py").read_text("utf-8")
    assert ('cache_config=CacheConfig(strategy="auto")' in app) == is_cheaper
    compile(app, "app.py", "exec")
