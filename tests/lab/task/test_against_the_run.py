"""`compare` on a draft: the findings come first, and a saving is claimed only where it holds."""

import re

import pytest
from strands import Agent, tool
from strands.models import BedrockModel

from strands_testkit import Offline, call
from strands_testkit.fixture.takeover import takeover
from support import wasteful_apps as apps

JSON = "--format", "json"
PHOTO = {"image": {"format": "png", "source": {"bytes": b"\x89PNG" + bytes(40)}}}
SONNET, HAIKU = (
    f"global.anthropic.claude-{name}" for name in ("sonnet-4-6", "haiku-4-5-20251001-v1:0")
)


@pytest.fixture
def drafted(cli, tmp_path):
    """Drafts a trace, and gives the task file and what `draft` said."""

    def of(trace):
        trace.save(file := tmp_path / "run.json")
        printed = cli("draft", file)
        (task := tmp_path / "drafted.py").write_text(printed.out, "utf-8")
        return task, " ".join(printed.err.split())

    return of


def compare(cli, task, *patterns, options=()):
    named = [word for pattern in patterns for word in ("--pattern", pattern)]
    printed = cli("compare", "--scenario", task, *named, *options, *JSON, code=None).json
    return printed, {run["pattern"]: run for run in printed["runs"]}


def edit(task, old, new):
    text, count = re.subn(old, new, task.read_text("utf-8"))
    assert count
    task.write_text(text, "utf-8")


def test_the_findings_are_those_of_view_and_come_before_any_rewrite(cli, drafted, tmp_path):
    task, _ = drafted(apps.ran(apps.swarm))
    printed, _ = compare(cli, task, "single", "swarm")
    assert printed["findings"] == cli("view", tmp_path / "run.json", *JSON).json["findings"] != []
    words = "compare", "--scenario", task, "--pattern", "single", "--pattern", "swarm"
    for form in ("text", "markdown"):
        out = cli(*words, "--format", form, "--report", page := tmp_path / "page.html").out
        assert out.index("stop_after_handoff") < out.index("as it ran")
    assert "stop_after_handoff" in page.read_text("utf-8")


def test_findings_that_depend_on_a_price_are_not_shown_under_another(cli, drafted):
    task, _ = drafted(apps.ran(apps.uncached))
    assert compare(cli, task, "single", "graph")[0]["findings"]
    printed, _ = compare(cli, task, "single", "graph", options=("--price", "gpt-5"))
    assert "findings" not in printed and "changes above" not in printed["overall"]["advice"]
    assert any("give --price to `view`" in note for note in printed["overall"]["notes"])


def test_a_saving_is_the_one_that_the_table_gives_and_a_gap_has_its_reason(cli, drafted):
    printed, runs = compare(cli, drafted(apps.ran(apps.swarm))[0], "single", "swarm")
    ran, advice = printed["verdicts"][0]["as_it_ran"], printed["overall"]["advice"]
    cost, single = (
        ran["input_tokens"] + 5 * ran["output_tokens"],
        runs["single"]["cost"]["uncached"],
    )
    assert f"single costs {1 - single / cost:.0%} less ({single:,} against {cost:,})" in advice
    assert "Our version does not make the calls that the changes above would avoid." in advice


def pipeline():
    with takeover(offline := Offline()):
        offline.script("reader", "The tide table has moved to page nine. " * 12)
        offline.script("writer", "See page nine.")
        notes = Agent(BedrockModel(model_id="offline"), name="reader", system_prompt="Read.")("Go.")
        Agent(BedrockModel(model_id="offline"), name="writer", system_prompt="Write.")(str(notes))
    return offline.trace


def test_no_saving_is_claimed_that_is_smaller_than_the_simulations_error(cli, drafted):
    task, _ = drafted(pipeline())
    printed, runs = compare(cli, task, "single", "graph")
    cost = {pattern: run["cost"]["uncached"] for pattern, run in runs.items()}
    assert (
        cost["single"] < 0.85 * cost["graph"]
        and "Compared with your run" in printed["overall"]["advice"]
    )
    # The run is made cheaper than graph, so that single's lead over it is less than that gap.
    output = printed["verdicts"][0]["as_it_ran"]["output_tokens"]
    sent = round(cost["single"] * 1.07) - 5 * output
    edit(task, r"'input_tokens': \d+", f"'input_tokens': {sent}")
    edit(task, r"'tokens': \[[\d, ]+\],", "")
    said = compare(cli, task, "single", "graph")[0]["overall"]
    assert said["keep_your_wiring"] and "We cannot promise a saving" in said["advice"]
    assert "% less" not in said["advice"] and "most like your app, graph, makes" in said["advice"]


def test_no_saving_is_claimed_without_a_run_of_the_nearest_pattern(cli, drafted):
    said = compare(cli, drafted(pipeline())[0], "single", "swarm")[0]["overall"]
    assert "We cannot promise a saving" in said["advice"]


def test_a_rewrite_is_not_advised_where_the_findings_save_as_much(cli, drafted):
    task, _ = drafted(apps.ran(apps.swarm))
    assert not compare(cli, task, "single", "swarm")[0]["overall"]["keep_your_wiring"]
    edit(task, r"'saving': [\d.]+", "'saving': 0.9")
    advice = compare(cli, task, "single", "swarm")[0]["overall"]["advice"]
    assert "Keep your current design. With the changes above your run would cost about" in advice


def test_each_role_is_priced_by_its_own_model(cli, drafted):
    with takeover(offline := Offline()):
        offline.script("reader", "The table has moved. " * 100)
        offline.script("writer", "See page nine.")
        notes = Agent(BedrockModel(model_id=HAIKU), name="reader", system_prompt="Read.")("Go.")
        Agent(BedrockModel(model_id=SONNET), name="writer", system_prompt="Write.")(str(notes))
    task, _ = drafted(offline.trace)
    printed, own = compare(cli, task, "single", "graph")
    prices = "--price", f"bedrock:{SONNET}", "--price", f"reader=bedrock:{HAIKU}"
    assert own == compare(cli, task, "single", "graph", options=prices)[1]
    # One agent would do the reading on the more expensive model, although it sends less.
    assert own["single"]["cost"]["uncached"] < own["graph"]["cost"]["uncached"]
    assert printed["overall"]["winner"] == "graph"


def test_an_image_is_counted_for_whoever_does_that_agents_work(cli, drafted):
    with takeover(offline := Offline()):
        offline.script("looker", call("find_book", title="A"), "It is a torn cover.")
        offline.script("writer", "We will mend it.")
        seen = Agent(name="looker", tools=[apps.find_book])([{"text": "What is this?"}, PHOTO])
        Agent(name="writer")(str(seen))
    task, said = drafted(offline.trace)
    assert "an image that the looker was given. It is counted" in said
    with_it = compare(cli, task, "single", "graph")[1]
    edit(task, r"'attachments': \{.*?\},", "")
    without = compare(cli, task, "single", "graph")[1]
    for pattern, run in with_it.items():
        more = run["metrics"]["input_tokens"] - without[pattern]["metrics"]["input_tokens"]
        assert more == pytest.approx(2000, abs=80)  # In two requests, and not in the writer's.


def test_an_image_that_a_tool_returned_is_counted_in_each_later_request(cli, drafted):
    @tool
    def scan() -> dict:
        """Scan the page."""
        return {"status": "success", "content": [PHOTO]}

    with takeover(offline := Offline()):
        offline.script("desk", call("scan"), call("renew", title="A"), "Renewed.")
        Agent(name="desk", tools=[scan, apps.renew])("Renew this.")
    task, said = drafted(offline.trace)
    printed, runs = compare(cli, task, "single")
    sent = printed["verdicts"][0]["as_it_ran"]["input_tokens"]
    assert runs["single"]["metrics"]["input_tokens"] == pytest.approx(sent, rel=0.05)
    assert sent > 2000 and "an image that scan returned" in said


@pytest.mark.parametrize("query", ["since {}", "{}"])
def test_a_value_that_a_fresh_agent_worked_out_again_is_not_needed(cli, drafted, query):
    search = tool(name="search", description="Search.")(
        lambda query: "L-1 lent on 2026-10-01\n" * 9
    )

    @tool
    def ask(question: str) -> str:
        """Ask the archivist."""
        return str(Agent(name="archivist", tools=[search])(question))

    with takeover(offline := Offline()):
        found = call("search", query=query.format("2026-10-01"))
        offline.script("archivist", found, "There were nine.", found, "None is late.")
        questions = (
            call("ask", question=f"{what} in Q4 2026?") for what in ("Loans", "Late loans")
        )
        offline.script("lead", next(questions), "Nine.", next(questions), "None.")
        lead = Agent(name="lead", tools=[ask])
        lead("How many loans were there in Q4 2026?")
        lead("And late ones?")
    runs = compare(cli, drafted(offline.trace)[0])[1]
    assert [run.get("why") for run in runs.values()] == [None] * 6
