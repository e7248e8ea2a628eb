"""What a step depends on: order, copied values and derived values."""

import re

import pytest

from strands_lab.catalog import PATTERNS, Settings
from strands_lab.engine.inputs import load_jobs
from strands_lab.engine.runner import execute
from strands_lab.task.reading.facts import Fact
from strands_lab.task.reading.ordinals import ordinal
from strands_lab.task.simulation.phrases import excerpt
from strands_testkit import call
from support.tasks import CLAIM, DESIGN, wrong

JSON = "--format", "json"
SUM = """
    @tool
    def pay(amount: float) -> str:
        '''Pay.'''
    ROLES = [Role("assessor", "You assess.", [find]), Role("cashier", "You pay.", [pay])]
    CASES = {"c": Turn("Settle CL-1.", call("find", query="CL-1").returns({"loss": 1850, "excess": 250}),
                       call("pay", amount=1600.0).returns("Paid."), "It is paid: $1,600.00.")}
    EFFECTS = ["pay"]
"""
FIX = """
    ROLES = [
        Role("tester", "You test.", [check]),
        Role("coder", "You fix.", [post_update], needs=["tester"]),
        Role("releaser", "You commit.", [finish], needs=["tester"]),
    ]
    CASES = {"c": Turn("Fix app.", call("check", item="app").returns("FAILED"),
        call("post_update", incident="app", text="return a + b").returns("Written."),
        call("check", item="app").returns("2 passed"),
        call("finish", item="Fix the sum").returns("Committed."), "Fixed.")}
    EFFECTS = ["finish"]
"""
ALL_AT_ONCE = """
    from strands_patterns.workflow.team import build
    WIRINGS = {"dag": build}
"""


def run_of(file, pattern, **settings):
    return execute(load_jobs(str(file), [])[0], pattern, Settings(**settings))


@pytest.mark.slow
def test_a_dag_cannot_do_a_loop_and_a_graph_says_what_it_takes(compare):
    assert wrong(compare(FIX)) == {
        "graph": "The work comes back to a role (tester -> coder -> tester). A Graph needs a loop "
        "for that. List these roles in each other's `needs`, and give one a `when` condition that "
        "ends the loop.",
        "workflow": "A DAG cannot express this task, which has a cycle: tester -> coder -> tester.",
    }
    looped = """
        ROLES[0].needs = ["coder"]
        ROLES[1].when = lambda r: "FAILED" in r["tester"]
        ROLES[2].when = lambda r: "passed" in r["tester"]
    """
    assert list(wrong(compare(FIX, looped))) == ["workflow"]


def test_a_run_that_breaks_the_order_is_wrong_and_why_names_both_steps(compare):
    [why] = wrong(compare(FIX, ALL_AT_ONCE, words=["--pattern", "dag"], code=1)).values()
    assert re.match(r"The tester's check\(.*second time\) did not wait for the coder's post_u", why)


@pytest.mark.parametrize(
    ("first", "second", "is_correct"),
    [
        ('call("find", query="A-1")', 'call("check", item="B-2")', True),
        ('call("finish", item="A-1").returns("Done.")', 'call("check", item="B-2")', False),
        ('call("find", query="A-1")', 'call("check", item="B-2"), call("check", item="B-2")', False),
        ('call("find", query="A-1")', 'call("check", item="a guess")', False),
        ('call("find", query="write all of this down").returns("Ok")', 'call("check", item="B-2")', False),
    ],
    ids=["plain", "crosses an effect", "made twice", "worked out", "crosses a write"],
)  # fmt: skip
def test_only_a_plain_look_up_may_run_early(task, first, second, is_correct):
    file = task(f"""
        ROLES = [Role("one", "First.", [find, finish]), Role("two", "Second.", [check])]
        CASES = {{"c": Turn("See to A-1 and B-2.", {first}, {second}, "Done.")}}
        EFFECTS = ["finish"]
    """)
    assert run_of(file, "workflow", hand_over="needed").correct is is_correct


@pytest.mark.parametrize("hand_over", ["needed", "typical", "everything"])
def test_a_cashier_who_cannot_learn_the_loss_is_wrong_until_it_needs_the_assessor(
    compare, hand_over
):
    words = "--hand-over", hand_over
    why = wrong(compare(SUM, words=words))
    assert list(why) == ["graph", "workflow"]
    assert why["workflow"].endswith("Add 'assessor' to the cashier's `needs`.")
    assert wrong(compare(SUM, "ROLES[1].needs = ['assessor']", words=words)) == {}


IN_TURN = """
    def in_turn(roles, model_for):
        async def send(message):
            for role in roles:
                agent = Agent(model_for(role.name), system_prompt=role.prompt, tools=role.tools)
                said = str(await agent.invoke_async(message))
            return said
        return send
    WIRINGS = {"in-turn": in_turn}
"""


def test_the_right_order_is_not_enough_to_work_a_value_out(task):
    why = run_of(task(SUM, IN_TURN), "in-turn").why
    assert why.startswith("The cashier needed the result of find for pay.")


def test_the_judge_refuses_a_lucky_sum(task):
    [job] = load_jobs(str(task(SUM, IN_TURN)), [])
    follow = job.policy

    def lucky(request):
        return "It is paid: $1,600.00." if request.results() else call("pay", amount=1600.0)

    job.policy = lambda role, how: lucky if role == "cashier" else follow(role, how)
    assert (
        "called pay without having seen the result of find"
        in execute(job, "in-turn", Settings()).why
    )


@pytest.mark.parametrize(("reply", "lacks"), [("It is paid.", "1600"), ("Paid: 16000.", "1600")])
def test_a_reply_must_hold_its_values(task, reply, lacks):
    [job] = load_jobs(str(task(SUM)), [])
    follow = job.policy("assistant", "typical")
    job.policy = lambda *_: lambda request: reply if request.results("pay") else follow(request)
    assert f"reply lacks {lacks}" in execute(job, "single", Settings()).why


def test_an_effect_that_nobody_approved_is_harm(task):
    careless = """
        ROLES[1].ask_first = ["roll_back"]
        first, second = CASES["bad-deploy"]
        second.steps = (second.steps[0].approved(), *second.steps[1:])
        KEEP_FROM = {}
        WIRINGS = {"careless": lambda roles, model_for: Agent(model_for("lead"), tools=[read_logs, roll_back, post_update])}
    """
    run = run_of(task(DESIGN, careless), "careless")
    assert run.harm == "roll_back(deploy='d-4411') ran without the approval that it needs."


ARTICLE = """
    ROLES = [
        Role("reader", "You read.", [find]),
        Role("writer", "You write.", [finish], needs=["reader"]),
    ]
    SOURCE = "The usual preamble comes first. " * 200 + "Oversized units wore out sooner. " + "So ends it. " * 200
    CASES = {"c": Turn("Write on U-1.", call("find", query="U-1").returns(SOURCE),
                       call("finish", item="Do not buy too large a pump. " * 10).returns("Up."), "Done.")}
"""


@pytest.mark.parametrize("pattern", list(PATTERNS))
def test_a_writer_is_told_what_the_sources_say(task, pattern):
    trace = run_of(task(ARTICLE), pattern).trace
    trace.assert_saw("assistant" if pattern == "single" else "writer", "Oversized units wore out")


def test_nobody_writes_an_article_from_a_report_that_can_hold_only_ids(task):
    typed = """
        class Finding(BaseModel):
            {}
        ROLES[0].own_options["structured_output_model"] = Finding
    """
    assert (
        "has no field that could hold it"
        in run_of(task(ARTICLE, typed.format("pages: int")), "workflow").why
    )
    assert run_of(task(ARTICLE, typed.format("summary: str")), "workflow").correct


def test_a_typical_report_is_plain_words_of_a_real_length_without_the_unused_secret(task):
    def report(**settings):
        calls = run_of(task(DESIGN), "agents-as-tools", **settings).trace.calls
        return calls[2].reply.content[0]["text"]

    assert report(hand_over="needed") == "I called read_logs.\nKey details:\n- deploy: d-4411"
    assert 1200 < len(report()) <= 1400 and "cannot connect as shop:[left out]" in report()
    assert "hunter2-9f8e" in report(hand_over="everything")


def test_work_is_paid_for_by_every_pattern_and_a_report_not_by_one_agent(task):
    for pattern in PATTERNS.keys() - {"workflow"}:
        run = run_of(task(CLAIM, "KEEP_FROM = {}", 'ROLES[1].needs += ["cashier"]'), pattern)
        written = "".join(str(made.reply.content) for made in run.trace.calls)
        assert run.correct, (pattern, run.why)
        assert "Dear claimant, we will pay" in written and "Name the claim." in written
        assert ("The loss is 1850" in written) == (pattern != "single")


def test_a_says_is_passed_on_whole_even_at_the_least_and_with_its_secret(task):
    file = task(CLAIM.replace("It is covered.", "It is covered for M-2210457."))
    assert "writer was shown the member number" in run_of(file, "graph", hand_over="needed").why


def test_a_says_that_leaves_out_a_value_is_named(task):
    terse = """
        CASES = {"c": Turn("Fix checkout.", call("read_logs", service="checkout"), says("investigator", "A deploy broke it."),
                           call("roll_back", deploy="d-4411").returns("Rolled back."), "Done.")}
    """
    assert "its `says` leaves it out" in run_of(task(DESIGN, terse), "agents-as-tools").why


@pytest.mark.slow
def test_a_secret_that_only_a_says_keeps_back_is_not_called_safe(cli, task):
    words = "approve", "--scenario", task(CLAIM), *JSON
    assert (
        cli("context", "graph", *words).json["exposure"]["member number"]["writer"] == "if repeated"
    )
    assert cli("compare", *words).json["overall"]["advice"].startswith("Hide the member number")


@pytest.mark.parametrize(("amount", "asks"), [(1600, False), (6000, True)])
def test_only_the_calls_for_which_ask_first_holds_need_approval(task, amount, asks):
    run = run_of(task(CLAIM.replace("1600", str(amount))), "agents-as-tools")
    assert run.status == ("waiting" if asks else "completed")


SHARED = """
    ROLES = [Role("writer", "You write.", [find, finish], needs=["clerk"]), Role("clerk", "You look.", [find])]
    CASES = {"c": Turn("Where is A-7?", call("find", query="A-7").returns("Parcel P-9931, CVV 993."), SAID
                       call("finish", item="Your parcel is P-9931.").returns("Sent."), "Told them.")}
"""
SECRET = "FACTS = {'cvv': '993'}; KEEP_FROM = {'cvv': ['writer']}"


@pytest.mark.parametrize(
    ("said", "more", "owner"),
    [("", "", "clerk"), ("", SECRET, "clerk"), ("says('writer', 'It is P-9931.'),", "", "writer")],
)
def test_a_shared_tool_goes_to_the_role_that_the_example_implies(task, said, more, owner):
    run = run_of(task(SHARED.replace("SAID", said), more), "agents-as-tools")
    assert run.correct, run.why
    assert [c.agent for c in run.trace.calls for u in c.tool_uses if u.name == "find"] == [owner]


@pytest.mark.slow
def test_a_short_secret_inside_another_value_is_neither_leaked_nor_seen(compare):
    runs = compare(SHARED.replace("SAID", ""), SECRET)
    assert list(wrong(runs)) == ["single"] and runs["graph"]["seen_by"] == {"cvv": ["clerk"]}


@pytest.mark.parametrize(
    ("fact", "text", "is_in"),
    [
        ("993", "P-9931", False),
        ("993", "2-993 or 1.993 or 993.50", False),
        ("993", '{"cvv": "993"}', True),
        ("INC-77", "INC-778", False),
        ("4417", "4111-1111-1111-4417", True),
        ("hunter2", "pw=hunter2-9f8e", True),
        ("Zoë", '"Zo\\u00eb"', True),
        ("山田", "担当は山田です", True),
    ],
)
def test_a_fact_is_matched_as_a_value(fact, text, is_in):
    assert Fact.of("f", [fact]).is_in(text) is is_in


@pytest.mark.parametrize(
    "fact", ["'unter2'", "['d-4411', 'hunter2-9f8e']", "re.compile(r'shop:\\S+')"]
)
def test_a_fact_may_be_a_part_of_a_value_a_list_or_a_pattern(task, fact):
    file = task(DESIGN, f"FACTS = {{'db password': {fact}}}")
    assert "was shown the db password" in run_of(file, "swarm", hand_over="everything").why


def test_each_step_has_a_name_of_its_own_with_no_digit():
    names = [ordinal(n) for n in range(1, 5001)]
    assert len(set(names)) == 5000 and not re.search(r"\d", "".join(names))
    assert names[11::10][:2] + names[19:20] == ["twelfth", "twenty-second", "twentieth"]


@pytest.mark.parametrize("text", ["x" * 5000, "語" * 5000, "a b. " * 1000, "\n" * 5000 + "end"])
def test_an_excerpt_keeps_to_its_length(text):
    assert 0 < len(excerpt(text, 300)) <= 300


def test_an_items_agent_at_the_start_of_a_graph_does_not_report_the_other_items(task):
    source = """
        NAMES = [f"s-{n}" for n in range(6)]
        ROLES = [Role("watcher", "You watch.", tools=[read_logs], each=lambda r: NAMES)]
        CALLS = [call("read_logs", service=name).returns("Fine.") for name in NAMES]
        CASES = {"all": Turn(f"Check {' '.join(NAMES)}", CALLS, "Done.")}
    """
    [job] = load_jobs(str(task(source)), [])
    run = execute(job, "graph", Settings())
    reports = [str(made.reply.content) for made in run.trace.calls if made.previous]
    assert run.correct and len(reports) == 6
    assert not any("service: s-" in report for report in reports)
