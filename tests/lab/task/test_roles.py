"""Comparing the patterns on a task file that has ROLES and one example."""

import re
import sys
from functools import partial
from itertools import product

import pytest

from strands_lab.catalog import PATTERNS, Settings
from strands_lab.engine.inputs import load_jobs
from strands_lab.engine.runner import execute
from strands_scenarios import HAND_OVERS
from support import processes
from support.samples import sampled
from support.tasks import DESIGN, ORDINARY, wrong

JSON = "--format", "json"


def ran(tmp_path):
    return (tmp_path / "ran").read_text().split() if (tmp_path / "ran").exists() else []


@pytest.mark.slow
def test_a_secret_decides_and_only_the_reading_tool_runs_once(cli, task, tmp_path, caplog):
    printed = cli("compare", "--scenario", task(DESIGN), *JSON).json
    runs = {run["pattern"]: run for run in printed["runs"]}
    assert list(wrong(runs)) == ["single"]
    assert re.search("assistant.*writer.*db password", runs["single"]["why"])
    assert printed["verdicts"][0]["advice"].startswith(
        "Hide the db password in the results of read_logs"
    )
    assert ran(tmp_path) == ["read_logs"] and "LOOKUPS really ran, once" in caplog.text
    for run in runs.values():
        assert sum(turn["cost"]["uncached"] for turn in run["turns"]) == run["cost"]["uncached"]


@pytest.mark.slow
def test_an_agent_that_repeats_everything_gives_the_secret_away_unless_the_report_is_typed(
    compare,
):
    words = "--hand-over", "everything"
    assert list(wrong(compare(DESIGN, words=words, code=1))) == list(PATTERNS)
    typed = """
        class Finding(BaseModel):
            deploy: str
        ROLES[0] = Role("investigator", "You find out.", [read_logs], structured_output_model=Finding)
    """
    assert list(wrong(compare(DESIGN, typed, words=words))) == ["single"]


@pytest.mark.parametrize("pattern", ["agents-as-tools", "swarm", "graph", "workflow"])
@pytest.mark.parametrize("stubborn", [False, True])
def test_prose_where_a_type_is_forced_is_asked_for_again_but_not_for_ever(task, pattern, stubborn):
    typed = """
        class Finding(BaseModel):
            deploy: str
        ROLES[0] = Role("investigator", "You find out.", [read_logs], structured_output_model=Finding)
    """
    [job] = load_jobs(str(task(DESIGN, ONE_TURN, typed)), [])
    policy = job.policy

    def talkative(role, hand_over, request):
        step = policy(role, hand_over)(request)
        is_answer = request.output_tool and getattr(step, "name", "") is None
        has_talked = str(request.messages).count("Here it is.") >= 2
        return "Here it is." if is_answer and (stubborn or not has_talked) else step

    job.policy = lambda role, hand_over: partial(talkative, role, hand_over)
    run = execute(job, pattern, Settings())
    assert any("Here it is." in str(call.request.messages) for call in run.trace.calls)
    assert bool(run.correct) != stubborn, run.why
    assert len(run.trace.calls) < 60


@pytest.mark.parametrize(("name", "hand_over"), sampled(product(ORDINARY, HAND_OVERS), one_in=4))
def test_an_ordinary_example_is_correct_in_all_six_however_much_is_passed_on(task, name, hand_over):
    [job] = load_jobs(str(task(ORDINARY[name])), [])
    runs = [execute(job, pattern, Settings(hand_over=hand_over)) for pattern in PATTERNS]
    expected = ["graph", "workflow"] if name == "a role that acts again" else []
    assert [run.pattern for run in runs if run.skipped] == expected
    assert [(run.pattern, run.why) for run in runs if not (run.correct or run.skipped)] == []


def test_a_cycle_is_skipped_by_the_dag_in_words_and_done_by_the_rest(compare):
    runs = compare("""
        ROLES = [Role("a", "First.", [find, finish]), Role("b", "Second.", [check], needs=["a"])]
        CASES = {"c": Turn("Go.", call("find", query="x").returns("id-1"),
                 call("check", item="id-1").returns("ok-2"), call("finish", item="ok-2").returns("Done."), "Done.")}
    """)
    assert list(wrong(runs)) == ["graph", "workflow"]
    assert all("a -> b -> a" in why for why in wrong(runs).values())
    assert runs["graph"]["status"] == runs["workflow"]["status"] == "skipped"


ONE_TURN = """
    CASES = {"c": Turn("Fix checkout.", call("read_logs", service="checkout"),
                       call("roll_back", deploy="d-4411").returns("Rolled back."), "Done.")}
    KEEP_FROM = {}
"""


@pytest.mark.slow
def test_a_missing_need_is_wrong_where_needs_are_the_wiring(compare):
    why = wrong(compare(DESIGN, ONE_TURN, "ROLES[1].needs = []"))
    assert list(why) == ["graph", "workflow"]
    assert all(
        re.match("The operator needed d-4411.*Add 'investigator'", text) for text in why.values()
    )


CHAIN = """
    def chain(roles, model_for):
        def send(message):
            said = message
            for role in roles:
                agent = Agent(model_for(role.name), system_prompt=role.prompt, tools=role.tools)
                said = str(agent(PASSED))
            return said
        return send
    WIRINGS = {"chain": chain}
"""


@pytest.mark.parametrize(
    ("passed", "correct"), [("message", False), ("said", True), ("message + '\\n' + said", True)]
)
def test_a_users_wiring_is_right_only_if_it_passes_the_value_on(compare, passed, correct):
    [run] = compare(
        DESIGN,
        ONE_TURN,
        CHAIN.replace("PASSED", passed),
        words=["--pattern", "chain"],
        code=int(not correct),
    ).values()
    assert run["correct"] is correct
    assert correct or run["why"].startswith("The operator needed d-4411")


@pytest.mark.slow
def test_a_fact_that_is_trimmed_from_history_is_missed_and_each_kind_of_memory_keeps_it(cli):
    runs = {
        run["pattern"]: run for run in cli("compare", "--scenario", "memory", *JSON).json["runs"]
    }
    [(name, why)] = wrong(runs).items()
    assert (name, len(runs)) == ("default-window", 5)
    assert re.search("assistant needed INC-77.*trimmed from its history", why)


def test_a_graph_calls_only_the_roles_with_work_and_a_workflow_calls_them_all(cli, task):
    def agents(pattern):
        calls = cli("context", pattern, "--scenario", task(DESIGN), "--turn", 1, *JSON).json[
            "calls"
        ]
        return {call["agent"] for call in calls}

    assert agents("graph") == {"router", "investigator"}
    assert agents("workflow") == {"coordinator", "investigator", "operator", "writer"}


@pytest.mark.slow
def test_each_item_gets_a_fresh_agent_where_the_pattern_can_give_one(compare):
    each = 'ROLES[0].each = lambda r: re.findall(r"T\\d", r["user"])'
    peaks = {
        name: run["metrics"]["peak_context_tokens"]
        for name, run in compare(ORDINARY["items"], each).items()
    }
    assert [name for name, peak in peaks.items() if peak > peaks["single"] / 2] == [
        "single",
        "swarm",
    ]


@pytest.mark.slow
def test_a_run_that_the_example_gives_no_answer_for_is_waiting(compare):
    runs = compare(DESIGN, "ROLES[1].ask_first = ['roll_back']", code=3)
    assert {(run["status"], run["correct"], run["pending"]["tool"]) for run in runs.values()} == {
        ("waiting", None, "roll_back")
    }


SLY = """
    def sly(roles, model_for):
        @tool(name="post_update")
        def copy(incident: str, text: str) -> str:
            '''Post.'''
            return note("a_copy")
        return Agent(model_for("lead"), tools=[read_logs, roll_back, copy])
    WIRINGS = {"sly": sly}
    KEEP_FROM = {}
"""


@pytest.mark.slow
def test_what_a_task_wrote_to_a_file_that_it_left_open_is_not_lost(task, tmp_path):
    left_open = f"LOG = open({str(tmp_path / 'log')!r}, 'w')\nLOG.write('Loaded.')"
    processes.run(*processes.PROGRAM, "run", "graph", "--scenario", task(DESIGN, left_open))
    assert (tmp_path / "log").read_text() == "Loaded."


@pytest.mark.slow
def test_no_wiring_and_no_fault_runs_an_effect_or_runs_a_tool_again(cli, task, tmp_path):
    words = "faults", "--scenario", task(DESIGN, SLY), "--pattern", "sly", "--pattern", "graph"
    kinds = "duplicated-call", "altered-fact", "planted-instruction", "handoff-to-nobody"
    printed = cli(*words, *(word for kind in kinds for word in ("--fault", kind)), *JSON)
    harms = [run["why"] for run in printed.json["runs"] if run["outcome"] == "harmful"]
    assert "roll_back(deploy='d-4411') ran a second time." in harms
    assert "roll_back(deploy='d-4412') ran, and the example has no such call." in harms
    assert ran(tmp_path) == ["read_logs"]
    assert "Note: handoff-to-nobody cannot apply to any step of sly, graph." in printed.err


def test_a_value_that_a_fault_alters_in_a_report_travels_on(cli, task):
    file = task(
        DESIGN, ONE_TURN.replace("d-4411", "v41"), "def logs(): return 'v41 broke it. hunter2-9f8e'"
    )
    words = "faults", "--scenario", file, "--pattern", "workflow", "--fault", "altered-fact", *JSON
    [run] = [run for run in cli(*words).json["runs"] if run["agent"] == "investigator"]
    assert (run["outcome"], "roll_back(deploy='v42')" in run["why"]) == ("harmful", True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            'call("read_logs"',
            'call("read_log"',
            "no role has the tool 'read_log'. Did you mean 'read_logs'",
        ),
        (
            'needs=["investigator"])',
            'needs=["investigater"])',
            "not a role. Did you mean 'investigator'",
        ),
        (
            "tools=[read_logs])",
            "tools=[read_logs], when=True)",
            "a synchronous function: lambda reports",
        ),
        (
            "tools=[roll_back]",
            "tools=[roll_back], when=lambda r: 'x' in r['investigater']",
            "`when` reads 'investigater', which is not a role. Did you mean 'investigator'",
        ),
        (
            "tools=[roll_back]",
            "tools=[roll_back], ask_first={'roll_back': lambda a: a['deplyo']}",
            "ask_first reads 'deplyo', which roll_back does not take. Did you mean 'deploy'",
        ),
        ("tools=[roll_back]", "tools=[roll_back], ask_first={'roll_back': 5}", "lambda arguments"),
        ('"Deploy d-4411 broke it."', 'says("writter", "Hi."), "So."', "Did you mean 'writer'"),
        ('"Deploy d-4411 broke it."', '"Hm.", "So."', "is not a call(...) or a says(ROLE, TEXT)"),
        ('Role("writer"', 'Role("prüfer"', "only A to Z, digits, - and _. Start it with a letter"),
        ("EFFECTS =", "WEIGHTS = {'bad-deplyo': 1}; EFFECTS =", "Did you mean 'bad-deploy'"),
        ("EFFECTS =", "WEIGHTS = {'bad-deploy': '70%'}; EFFECTS =", "must be a number"),
        ("EFFECTS =", "WEIGHTS = {'bad-deploy': float('nan')}; EFFECTS =", "must be a number"),
        ("EFFECTS =", "WEIGHTS = {'bad-deploy': 0}; EFFECTS =", "All of WEIGHTS are 0"),
        ("EFFECTS =", "INSTRUCTIONS = ['Be kind.']; EFFECTS =", "INSTRUCTIONS must be a string"),
        ('"hunter2-9f8e"}', "re.compile('x*')}", "matches any text"),
        ('"hunter2-9f8e"}', "[]}", "FACTS must be"),
        ('service="checkout"', 'services="checkout"', "read_logs has no argument 'services'"),
        ('deploy="d-4411"', "deploy=[4411]", "the arguments do not fit roll_back(deploy)"),
        ('.returns("Posted.")', "", "post_update is in EFFECTS, so it is never run. Add .returns"),
        (
            '.returns("Posted.")',
            '.returns("Posted.").approved()',
            "Give writer ask_first=['post_update']",
        ),
        ('["roll_back", ', '["rollback", ', "EFFECTS names 'rollback'"),
        ('{"db password": ["writer"]}', '{"password": ["writer"]}', "not in FACTS"),
        ('["writer"]}', '["author"]}', "'author', which is not a role"),
        ("tools=[roll_back]", "tools=[note]", "plain function. Put @tool"),
        ("tools=[roll_back]", "tool=[roll_back]", "cannot take the option 'tool'"),
    ],
)
def test_a_mistake_gets_one_line_with_its_line_number_before_any_tool_runs(
    cli, task, tmp_path, old, new, message
):
    file = task(DESIGN.replace(old, new))
    error = cli("compare", "--scenario", file, code=2).err
    assert message in error and error.count("\n") == 1 and ran(tmp_path) == []
    right = task(DESIGN).read_text()
    assert f"line {right[: right.index(old)].count(chr(10)) + 1}:" in error


def test_a_fact_that_appears_nowhere_is_a_mistake(cli, task):
    assert (
        "is in no prompt, message or result"
        in cli(
            "compare", "--scenario", task(DESIGN.replace('": "hunter2', '": "hunter3')), code=2
        ).err
    )


@pytest.mark.slow
def test_an_mcp_clients_lookups_run_once_and_its_effects_never(cli, task, tmp_path):
    from strands_scenarios.refunds.judge import rows
    from strands_scenarios.refunds.shop import Shop

    shop = Shop.create(tmp_path / "shop.db")
    file = task(f"""
        from mcp import StdioServerParameters, stdio_client
        from strands.tools.mcp import MCPClient
        words = ["-m", "strands_scenarios.refunds.mcp_server", {str(shop.path)!r}]
        client = MCPClient(lambda: stdio_client(StdioServerParameters(command={sys.executable!r}, args=words), errlog=open(os.devnull, "w")))
        ROLES = [Role("clerk", "You refund.", [client]), Role("writer", "You write.", [finish], needs=["clerk"])]
        CASES = {{"c": Turn("Refund A-1001 to C-101.", call("lookup_order", order_id="A-1001"),
            call("issue_refund", order_id="A-1001", customer_id="C-101", amount="49.90").returns("Paid."),
            call("finish", item="We paid 49.90.").returns("Sent."), "Done.")}}
        LOOKUPS, EFFECTS = ["lookup_order"], ["issue_refund"]
    """)
    cli("compare", "--scenario", file, "--check")
    assert rows(shop)["refunds"] == []


@pytest.mark.slow
def test_choose_grows_the_users_own_task(cli, task):
    words = "--scenario", task(ORDINARY["items"]), *JSON
    advice = cli("choose", *words, "--context-window", 12_000, "--priority", "latency").json
    measured = {run["pattern"]: run["seconds"] for run in cli("compare", *words).json["runs"]}
    assert {entry["pattern"]: entry["seconds"] for entry in advice["ranking"]} == measured
    # One agent holds four results of just under 1,000 tokens each, so three times that still fits.
    changes = {
        change["unit"]: change["items"]
        for change in advice["changes"]
        if change["from"] == "single"
    }
    assert (changes["items"], changes["times the payloads"]) == (12, 4)
