"""`draft` on apps of several shapes, and `compare` on what it writes."""

import json
from itertools import product

import pytest
from strands import Agent, tool
from strands.types.exceptions import MaxTokensReachedException

from strands_scenarios.task import Says
from strands_team import AskFirst
from strands_testkit import Offline, Runs, call, max_tokens
from strands_testkit.fixture.takeover import takeover
from support import crashing
from support.forking import exit_code, run_script
from support.processes import ROOT
from support.samples import sampled

pytest.importorskip("opentelemetry.exporter.otlp.json.file")

JSON = "--format", "json"
SHAPES = {  # The nearest pattern, each role's needs, and who writes, in order.
    "orchestrator": ("agents-as-tools", {"historian": [], "writer": ["historian"]}, "hw"),
    "parallel": ("agents-as-tools", {"historian": [], "engineer": []}, "he"),
    "pipeline": (
        "graph",
        {"historian": [], "writer": ["historian"], "trimmer": ["writer"]},
        "hwt",
    ),
    "gathered": (
        "graph",
        {"historian": [], "engineer": [], "writer": ["historian", "engineer"]},
        "hew",
    ),
    "talkers": ("swarm", {"poet": [], "critic": ["poet"], "closer": ["critic"]}, "pcc"),
    "critic_loop": ("graph", {"writer": ["critic"], "critic": ["writer"]}, "wcwc"),
    "branch": ("graph", {"sorter": [], "historian": ["sorter"], "writer": ["historian"]}, "shw"),
}


@pytest.fixture(scope="session")
def apps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apps")
    run_script(ROOT / "tests/support/app_shapes.py", folder)
    return folder


@pytest.fixture
def draft(cli, tmp_path):
    def write(file, *options, more=""):
        drafted = cli("draft", file, *options)
        (task := tmp_path / "drafted.py").write_text(drafted.out + more, "utf-8")
        exec(drafted.out, names := {})
        return task, names, " ".join(drafted.err.split())

    return write


def speakers(steps):
    for step in steps:
        if isinstance(step, list):
            yield from speakers(step)
        elif isinstance(step, Says):
            yield step.role


@pytest.mark.parametrize(
    ("app", "form"), sampled(product(SHAPES, ["jsonl", "recording"]), one_in=3)
)
def test_a_draft_keeps_the_work_and_is_near_its_run_or_says_so_first(apps, draft, cli, app, form):
    nearest, needs, order = SHAPES[app]
    task, names, _ = draft(apps / f"{app}.{form}")
    assert {role.name: role.needs for role in names["ROLES"]} == needs
    [[turn]] = names["CASES"].values()
    assert "".join(name[0] for name in speakers(turn.steps)) == order

    made = cli("compare", "--scenario", task, *JSON, "--check").json
    calls = [made for trace in Runs(apps / f"{app}.recording") for made in trace.calls]
    sent, written = sum(c.input_tokens for c in calls), sum(c.output_tokens for c in calls)
    ran = {"model_calls": len(calls), "input_tokens": sent, "output_tokens": written}
    assert made["verdicts"][0]["as_it_ran"] == ran
    [near] = (run for run in made["runs"] if run["pattern"] == nearest)
    off = (
        near["metrics"]["model_calls"] / len(calls),
        near["cost"]["uncached"] / (sent + 5 * written),
    )
    is_near = all(0.75 <= ratio <= 1.25 for ratio in off)
    assert made["overall"]["advice"].startswith("Use " if is_near else "Take care")
    assert is_near or nearest != "agents-as-tools"
    assert near["metrics"]["output_tokens"] > 0.85 * written


def test_the_console_exporters_output_gives_the_same_draft_as_spans(apps, cli):
    for app in ("parallel", "talkers", "approvals"):
        assert cli("draft", apps / f"{app}.console").out == cli("draft", apps / f"{app}.jsonl").out


def test_a_lead_does_not_become_a_role_and_what_is_left_out_is_named(apps, draft):
    _, names, said = draft(apps / "orchestrator.jsonl")
    assert names["INSTRUCTIONS"].startswith("You are the editor.")
    assert "Left out: spare, which editor never called." in said


@pytest.mark.slow
def test_compare_shows_the_run_first_with_its_leak_and_the_saving(apps, draft, cli):
    facts = 'FACTS = {"login": "pw-5521"}\nKEEP_FROM = {"login": ["%s"]}'
    for role, has_leaked in (("historian", True), ("writer", False)):
        task, _, _ = draft(apps / "orchestrator.recording", more=facts % role)
        out = cli("compare", "--scenario", task, code=int(has_leaked)).out
        assert out.split("─\n")[1].startswith("as it ran")
        said = " ".join(out.split())
        assert ("In your run, the historian saw the login." in said) == has_leaked
        assert "Compared with your run, " in said


def test_advice_does_not_pass_over_a_wiring_that_is_cheaper_than_ours(apps, draft, cli):
    task, _, _ = draft(apps / "pipeline.jsonl")
    words = "--pattern", "agents-as-tools", "--pattern", "workflow", *JSON
    assert (
        "Keep your current design"
        in cli("compare", "--scenario", task, *words).json["overall"]["advice"]
    )


@pytest.mark.parametrize("app", ["pipeline", "critic_loop", "branch", "orchestrator"])
def test_a_draft_takes_its_calls_in_the_nearest_pattern_and_costs_within_15_percent(
    apps, draft, cli, app
):
    task, _, _ = draft(apps / f"{app}.recording")
    made = cli("compare", "--scenario", task, "--pattern", SHAPES[app][0], *JSON, "--check").json
    ran, [ours] = made["verdicts"][0]["as_it_ran"], made["runs"]
    assert ours["metrics"]["model_calls"] == ran["model_calls"]
    cost = ran["input_tokens"] + 5 * ran["output_tokens"]
    assert ours["cost"]["uncached"] == pytest.approx(cost, rel=0.15)


def test_an_approval_is_a_part_of_its_turn_and_each_conversation_is_a_case(apps, draft, cli):
    task, names, _ = draft(apps / "approvals.jsonl")
    assert [len(turns) for turns in names["CASES"].values()] == [2, 2]
    assert [turns[0].steps[0].answer.allows for turns in names["CASES"].values()] == [True, False]
    made = cli("compare", "--scenario", task, "--pattern", "graph", *JSON, "--check").json
    assert [len(run["result"]["effects"]) for run in made["runs"]] == [1, 0]
    assert len(draft(apps / "approvals.jsonl", "--run", 3)[1]["CASES"]) == 1


@pytest.mark.slow
def test_a_saved_test_run_keeps_which_calls_needed_approval(offline, draft, tmp_path):
    @tool
    def pay(amount: int) -> str:
        """Pay."""
        return "Paid."

    offline.script("desk", call("pay", amount=5), call("pay", amount=900), "Both are paid.")
    gate = AskFirst("pay", only_if={"pay": lambda arguments: arguments["amount"] > 100})
    desk = Agent(name="desk", tools=[pay], hooks=[gate], callback_handler=None)
    [asked] = desk("Pay 5, and then 900.").interrupts
    desk([{"interruptResponse": {"interruptId": asked.id, "response": "yes"}}])
    offline.trace.save(file := tmp_path / "runs" / "desk.json")
    task, names, _ = draft(file)
    [[turn]] = names["CASES"].values()
    assert [bool(step.answer) for step in turn.steps[:2]] == [False, True]
    assert exit_code(crashing.start("compare", "--scenario", task, "--check")) == 0  # No fixture.


def test_a_chat_log_gives_a_case_for_each_line_up_to_a_limit(draft, tmp_path):
    def chat(n):
        return {"messages": [{"role": r, "content": f"{r} {n}"} for r in ("user", "assistant")]}

    (file := tmp_path / "log.jsonl").write_text("\n".join(json.dumps(chat(n)) for n in range(53)))
    _, names, said = draft(file)
    assert len(names["CASES"]) == 50 and "3 run(s) after the first 50" in said
    assert names["AS_IT_RAN"]["drafted-2"]["estimated"]


def test_a_leads_own_tools_are_a_role_that_needs_what_it_copied(offline, draft, tmp_path):
    @tool
    def send_receipt(ref: str) -> str:
        """Send a receipt."""
        return "Sent."

    offline.script(
        "office", call("berth", input="Book."), call("send_receipt", ref="MB-9"), "Done."
    )
    offline.script("berth", "It is booked as MB-9.")
    berth = Agent(name="berth", callback_handler=None).as_tool()
    Agent(name="office", tools=[berth, send_receipt], callback_handler=None)("Book a berth.")
    offline.trace.save(file := tmp_path / "run.json")
    assert {r.name: r.needs for r in draft(file)[1]["ROLES"]} == {"office": ["berth"], "berth": []}


def test_a_price_does_not_move_an_offline_run_further_from_its_draft(apps, draft, cli):
    task, _, _ = draft(apps / "orchestrator.jsonl")
    made = cli("compare", "--scenario", task, "--price", "claude-sonnet-4-5", *JSON).json
    assert made["overall"]["advice"].startswith("Use ")


def result_of(cli, draft, offline, tmp_path, pattern):
    offline.trace.save(file := tmp_path / "run.json")
    [run] = cli(
        "compare", "--scenario", draft(file)[0], "--pattern", pattern, *JSON, code=None
    ).json["runs"]
    return run.get("why", "correct")


def test_a_value_that_the_real_run_never_passed_on_is_not_needed(cli, draft, tmp_path):
    look, run = (tool(name=name, description="Do.")(lambda text: "") for name in ("look", "run"))
    with takeover(offline := Offline()):
        owners = ("finder", look), ("coder", run)
        helpers = [Agent(name=name, tools=[own]).as_tool() for name, own in owners]
        lead = Agent(name="lead", system_prompt="You help.", tools=helpers)
        found = call("look", text="fair 2027").returns("2027-03-09")
        counted = call("run", text="print(date(2027,3,9))").returns("69")
        offline.script("lead", call("finder", input="When is the fair?"), "It is on 2027-03-09.")
        offline.script("lead", call("coder", input="Count to 2027-03-09."), "In 69 days.")
        offline.script("finder", found, "On 2027-03-09.")
        offline.script("coder", counted, "69 days.")
        lead("When is the fair?")
        lead("How long is that?")
    assert result_of(cli, draft, offline, tmp_path, "agents-as-tools") == "correct"


@pytest.mark.parametrize("pattern", ["graph", "workflow"])
def test_agents_in_a_row_that_never_saw_each_other_are_right(cli, draft, tmp_path, pattern):
    said = {"planner": "List them.", "reader": "Two guides.", "adviser": "Start."}
    with takeover(offline := Offline()):
        for name, words in said.items():
            offline.script(name, words)
            Agent(name=name, system_prompt=f"You are the {name}.")("How do we move to containers?")
    assert result_of(cli, draft, offline, tmp_path, pattern) == "correct"


def test_agents_that_passed_nothing_have_no_hand_off_and_no_needs(offline, cli, draft, tmp_path):
    for name, reply in (("author", "Take the coastal train."), ("checker", "I saw nothing.")):
        offline.script(name, reply)
        Agent(name=name, callback_handler=None)(f"As {name}: how do I get to Lisbon?")
    offline.trace.save(file := tmp_path / "run.json")
    _, names, said = draft(file)
    assert [role.needs for role in names["ROLES"]] == [[], []]
    assert "The checker ran after the author, but was given nothing" in said
    assert cli("view", file, *JSON).json["runs"][0]["hops"] == []


def test_a_turn_that_failed_is_left_out_of_the_draft(offline, cli, draft, tmp_path):
    offline.script("desk", "It has shipped.", max_tokens("The refund is"))
    (desk := Agent(name="desk", callback_handler=None))("Where is it?")
    with pytest.raises(MaxTokensReachedException):
        desk("Refund it.")
    offline.trace.save(file := tmp_path / "run.json")
    _, names, said = draft(file)
    assert [turn.message for turn in names["CASES"]["drafted"]] == ["Where is it?"]
    assert "Left out: a last turn, because it failed" in said
