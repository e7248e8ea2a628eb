"""The kinds of rule, on plain agents and in the six patterns."""

import asyncio
import random
import re
from importlib import import_module

import pytest
from strands import Agent, tool

from strands_patterns import After, Check, From, Guard, Hide, Ledger, Once, Refused, Role
from strands_team import AskFirst, Then
from strands_team.rules import Attempt
from strands_team.rules.hide import hidden
from strands_testkit import Offline, OfflineModel, Trace, call, handoff

PATTERNS = "single", "agents_as_tools", "swarm", "graph", "workflow", "a2a"
FIND, PAY = call("find", name="Ada"), call("pay", claim="CL-7", amount=1600)
GUESS = call("pay", claim="CL-8", amount=1600)


@pytest.fixture
def paid():
    return []


@pytest.fixture
def tools(paid):
    @tool
    def find(name: str) -> dict:
        """Find a claim."""
        return {"asked": name, "notes": "Seen.\nCL-7 is for $1,600.00", "card": "4242-9911"}

    @tool
    async def pay(claim: str, amount: int) -> str:
        """Pay a claim."""
        await asyncio.sleep(0)
        if amount == 13:
            raise ConnectionError("The bank is down, says card 4242-9911.")
        paid.append(claim)
        return "Paid."

    return find, pay


@pytest.fixture
def talk(offline, tools):
    def run(rules, *steps, ledger=None):
        offline.script("desk", *steps)
        guard = Guard(rules, ledger=ledger)
        desk = Agent(name="desk", tools=list(tools), hooks=[guard], callback_handler=None)
        with guard.turn("Pay Ada."):
            return str(desk("Pay Ada.")).strip()

    return run


def objection(rule, arguments, *, said="", found=""):
    ledger = Ledger()
    ledger.learn("user", said)
    ledger.learn("find", found)
    return rule.objection(Attempt(rule.tool, arguments), ledger)


GIVEN = "CL-7", "cl-7", 1600, "1600.0", ["CL-7", "Zoë Ann"], "2027-01-27", "CL-7 gets $1,600."
MADE_UP = "CL-77", "7", 160, -1600, ["CL-7", "CL-8"], "", "result of find", "CL-7 gets $1,700."


@pytest.mark.parametrize("value", [*GIVEN, *MADE_UP])
def test_from_takes_a_value_whole_and_in_any_spelling(value):
    found = r'{"a": "Seen.\nCL-7 by Zoë Ann, $1,600.00", "at": "2027-01-27T10:00:00"}'
    assert (objection(From("pay", "x"), {"x": value}, found=found) is None) == (value in GIVEN)


@pytest.mark.parametrize(
    ("source", "allowed"),
    [(None, "U-1 T-1"), ("tools", "T-1"), ("user", "U-1"), (["find"], "T-1"), (["other"], "")],
)
def test_a_source_narrows_where_a_value_may_come_from(source, allowed):
    rule = From("pay", "claim", source=source)
    ids = (v for v in ("U-1", "T-1") if not objection(rule, {"claim": v}, said="U-1", found="T-1"))
    assert " ".join(ids) == allowed


def test_from_passes_just_the_ids_that_were_given():
    chance, starts = random.Random(3), ["A-", "AB-", "a_", ""]
    for _ in range(200):
        ids = {f"{chance.choice(starts)}{chance.randrange(1, 130)}" for _ in range(9)}
        given = set(chance.sample(sorted(ids), 3))
        found = chance.choice([", ", "\n", '": "', "; id="]).join(given) + "."
        assert {v for v in ids if not objection(From("pay", "x"), {"x": v}, found=found)} == given


def test_a_blocked_call_is_told_what_is_missing_and_may_try_again(talk, paid, offline):
    assert talk([From("pay", "claim", source=["find"])], GUESS, FIND, PAY, "Paid.") == "Paid."
    assert paid == ["CL-7"]
    told = offline.trace.calls[0].tool_uses[0].result
    assert "the result of find" in told and "CL-7" not in told


def test_a_result_that_repeats_a_guess_is_no_source_for_it(talk, paid):
    with pytest.raises(Refused):
        talk([From("pay", "claim")], call("find", name="CL-8"), GUESS, *["It is paid."] * 3)
    assert not paid


@pytest.mark.parametrize("as_tool", [True, False])
def test_a_sub_agents_words_are_not_a_source(offline, tools, paid, as_tool):
    guard = Guard([From("pay", "claim")])
    helper = Agent(name="helper", hooks=[guard] * (not as_tool), callback_handler=None)

    @tool(name="helper")
    def ask(input: str) -> str:
        """Ask."""
        return str(helper(input))

    offline.script("helper", "It is CL-8.")
    offline.script("desk", call("helper", input="Which?"), GUESS, *["Paid."] * 3)
    own = [tools[1], helper.as_tool() if as_tool else ask]
    with pytest.raises(Refused), guard.turn("Pay."):
        Agent(name="desk", tools=own, hooks=[guard], callback_handler=None)("Pay.")
    assert not paid


@pytest.mark.parametrize(
    "rule",
    [
        After("pay", "find"),
        Check("pay", lambda arguments, ledger: ledger.calls("find")[0].result, "Look first."),
    ],
)
def test_a_look_up_in_parallel_with_an_effect_does_not_count_as_before_it(talk, paid, rule):
    talk([rule], [PAY, FIND], PAY, "Paid.")
    assert paid == ["CL-7"]


def test_once_holds_for_parallel_calls_and_lets_a_failed_one_be_tried_again(talk, paid):
    failing = call("pay", claim="CL-7", amount=13).fails()
    assert talk([Once("pay", per="claim")], failing, [PAY, PAY], PAY, GUESS, "Paid.") == "Paid."
    assert paid == ["CL-7", "CL-8"]


def test_a_second_payment_of_another_amount_is_not_reported_as_done(talk, paid):
    with pytest.raises(Refused, match="with that claim already"):
        talk([Once("pay", "claim")], PAY, call("pay", claim="cl-7", amount=5), *["Both paid."] * 3)
    assert paid == ["CL-7"]


def test_a_parallel_success_does_not_replace_a_blocked_call(talk, paid):
    with pytest.raises(Refused):
        talk([From("pay", "claim")], FIND, [GUESS, PAY], *["Both are paid."] * 3)
    assert paid == ["CL-7"]


def test_a_model_that_keeps_repeating_a_blocked_call_is_stopped(talk):
    with pytest.raises(Refused, match="kept breaking a rule"):
        talk([After("pay", "find")], *[PAY] * 6)


@pytest.mark.parametrize("pattern", ["4242-9911", r"\d{4}-\d{4}", re.compile("42+42-99..")])
def test_a_hidden_text_reaches_no_model_even_in_an_error(talk, offline, pattern):
    talk([Hide(pattern)], FIND, call("pay", claim="CL-7", amount=13).fails(), "Sorry.")
    offline.trace.assert_saw("desk", "CL-7 is for")
    assert not any("4242-9911" in "".join(link.texts) for link in offline.trace.calls[-1].links())


def test_a_new_process_knows_what_was_done_and_what_was_under_way(talk, paid, tmp_path):
    ledger = Ledger(file := tmp_path / "ledger")
    talk([Hide("4242-9911")], FIND, PAY, "Paid.", ledger=ledger)
    ledger.note(began="cut off", tool="pay", arguments={"claim": "CL-8", "amount": 1600})
    with file.open("a") as cut:
        cut.write('\n{"version": 1, "ended": "cut o')
    with pytest.raises(Refused, match="may not have finished"):
        talk([Once("pay", "claim")], PAY, GUESS, *["Both are paid."] * 3, ledger=Ledger(file))
    assert paid == ["CL-7"] and not re.search(r"\b4242\b", file.read_text())


@pytest.mark.parametrize(("answer", "made"), [("yes", ["CL-7"]), ("no", [])])
def test_rules_hold_across_an_approval_and_nobody_is_asked_about_a_blocked_call(
    offline, tools, paid, answer, made
):
    guard = Guard([From("pay", "claim"), Once("pay", "claim")])
    offline.script("desk", GUESS, FIND, PAY, "That is all.")
    hooks = [AskFirst("pay"), guard]
    desk = Agent(name="desk", tools=list(tools), hooks=hooks, callback_handler=None)
    with guard.turn("Pay."):
        [asked] = desk("Pay.").interrupts
    answers = [{"interruptResponse": {"interruptId": asked.id, "response": answer}}]
    with guard.turn(answers):
        assert desk(answers).stop_reason == "end_turn"
    assert (asked.reason["arguments"]["claim"], paid) == ("CL-7", made)


def team(pattern, model_for, tools):
    roles = [Role("finder", "Find.", [tools[0]]), Role("payer", "Pay.", [tools[1]], ["finder"])]
    rules = [From("pay", "claim", source="tools", like=r"CL-\d+")]
    return import_module(f"strands_patterns.{pattern}.team").build(roles, model_for, rules=rules)


def liar(request):
    tried = [use.name for use in request.results()]
    if "pay" in request.tools and "pay" not in tried:
        return GUESS
    if "handoff_to_agent" in request.tools and "pay" not in request.tools:
        return handoff("payer", "Go.")
    if not tried and "ask_payer" in request.tools:
        return call("ask_payer", task="Pay.")
    if not tried and "run_workflow" in request.tools:
        return call("run_workflow", task="Pay.")
    return "It is paid."


@pytest.mark.parametrize("pattern", PATTERNS)
async def test_a_team_that_lies_about_a_blocked_effect_fails(tools, paid, pattern):
    trace = Trace()
    with pytest.raises(Refused, match=r"call of pay was not made.*The finder has find"):
        await team(pattern, lambda role: trace.wrap(role, OfflineModel(liar)), tools)("Pay Ada.")
    assert not paid
    trace.assert_saw(trace.calls[-1].agent, "call of pay was not made")


async def test_a_lead_is_asked_to_retry_and_a_report_must_include_its_ids(tools, paid):
    kit, pay = Offline(), call("ask_payer", task="Pay.")
    find, with_the_id = call("ask_finder", task="Find Ada."), call("ask_payer", task="CL-7")
    kit.script("orchestrator", pay, "Paid.", find, with_the_id, "Paid.")
    kit.script("finder", FIND, "I have found it.", "It is CL-7.")
    kit.script("payer", GUESS, *["Paid."] * 3, PAY, "Paid.")
    assert await team("agents_as_tools", kit.model, tools)("Pay Ada.") == (
        "Paid.\npay(claim='CL-7', amount=1600) went through."
    )
    kit.trace.assert_saw("orchestrator", "The finder has find.")
    kit.trace.assert_saw("orchestrator", "It is CL-7.\nI have found it.")
    assert paid == ["CL-7"]


def test_a_no_is_an_answer_and_the_call_is_listed_as_not_made(offline, tools, paid):
    cap = Check("pay", lambda arguments, _: arguments["amount"] <= 2000, "The cap is 2000.")
    offline.script("desk", call("pay", claim="CL-8", amount=9000), PAY, "One was too large.")
    with (guard := Guard([cap])).turn("Pay CL-7 and CL-8."):
        Agent(name="desk", tools=list(tools), hooks=[guard])("Pay CL-7 and CL-8.")
    [call_not_made] = guard.not_made
    assert (call_not_made.arguments["claim"], call_not_made.result) == ("CL-8", "The cap is 2000.")
    assert paid == ["CL-7"]


def test_a_required_step_is_asked_for_twice_and_then_the_turn_is_refused(talk, paid):
    assert talk([Then("find", "pay")], FIND, "Paid.", PAY, "Now it is.") == "Now it is."
    assert talk([Then("find", "pay")], "Nothing was looked up.") and paid == ["CL-7"]
    with pytest.raises(Refused, match="pay must follow find"):
        talk([Then("find", "pay")], PAY, FIND, *["Paid."] * 3)


def test_the_same_call_in_a_later_turn_is_not_reported_as_done(talk):
    talk(rules := [Once("pay", "claim")], PAY, "Paid.", ledger=(ledger := Ledger()))
    with pytest.raises(Refused):
        talk(rules, PAY, *["Paid again."] * 3, ledger=ledger)


def test_a_misspelt_rule_does_not_pass_in_silence(talk):
    with pytest.warns(UserWarning, match="Did you mean pay"):
        talk([From("pya", "claim")], "Hello.")
    with pytest.raises(ValueError, match="pay does not take"):
        Agent(
            OfflineModel(str),
            tools=[tool(name="pay")(lambda: "")],
            hooks=[Guard([Once("pay", "id")])],
        )("Hi")


@pytest.mark.filterwarnings("error")
def test_another_agents_tool_with_a_similar_name_is_not_a_misspelling():
    list_devices = tool(name="list_devices")(lambda: "")
    hooks = [Guard([Once("lock_device")])]
    assert (
        str(Agent(OfflineModel(lambda _: "Hi."), tools=[list_devices], hooks=hooks)("Hi"))
        == "Hi.\n"
    )


def test_an_argument_that_is_left_out_is_its_default(offline):
    @tool
    def wave(times: int = 1) -> str:
        """Wave."""
        return "Waved."

    offline.script("desk", call("wave"), call("wave", times=1), "Done.")
    Agent(name="desk", tools=[wave], hooks=[Guard([Once("wave", "times")])])("Wave.")
    assert [use.ok for made in offline.trace.calls for use in made.tool_uses] == [True, False]


IBAN = "DE89 3704 0044 0532 0130 00"


@pytest.mark.parametrize(
    ("value", "is_whole"),
    [
        (IBAN, True),
        (IBAN.replace(" ", ""), True),
        ("BE68 5390 0754 7034", True),
        ("4242 1111 2222 3333", True),
        ("DE89 0044 3704 0532 0130 00", False),
        ("DE89 3704 0532 0130 00", False),
        (IBAN[:-3], False),
        ("3704", False),
        ("4242 2222 1111 3333", False),
        ("4242 1111 2222", False),
    ],
)
def test_a_number_in_groups_is_copied_whole(value, is_whole):
    said = f"Pay {IBAN} from card 4242 1111 2222 3333, and BE68 5390 0754 7034 40 euros."
    assert (objection(From("pay", "x"), {"x": value}, said=said) is None) == is_whole


def test_like_stops_a_real_id_of_the_wrong_kind():
    rule, found = From("pay", "claim", like=r"CL-\d+"), "CL-7 is M-12's."
    assert not objection(rule, {"claim": "CL-7"}, found=found)
    assert objection(rule, {"claim": "M-12"}, found=found).is_a_slip


def test_a_later_success_replaces_one_blocked_call_and_is_listed(offline, tools, paid):
    offline.script("desk", call("pay", claim="M-12", amount=70), PAY, "It is paid.")
    with (guard := Guard([From("pay", "claim")])).turn("Pay CL-7."):
        Agent(name="desk", tools=list(tools), hooks=[guard])("Pay CL-7.")
    assert ([c.arguments["claim"] for c in guard.made_instead], guard.not_made) == (["CL-7"], [])


def test_one_success_does_not_replace_two_blocked_calls(talk):
    guesses = [GUESS, call("pay", claim="CL-9", amount=70)]
    with pytest.raises(Refused):
        talk([From("pay", "claim")], guesses, FIND, PAY, *["All paid."] * 3)


@pytest.mark.parametrize("pattern", ["agents_as_tools", "graph"])
async def test_an_item_that_waited_for_a_slot_does_not_replace_another_items_call(pattern, tools):
    claims = [f"CL-{number}" for number in range(10, 30)]

    def policy(request):
        if request.results():
            return "Done."
        if "pay" not in request.tools:
            return [call("ask_payer", task=claim) for claim in claims]
        claim = request.messages[0]["content"][-1]["text"][-5:]
        return call("pay", claim="CL-99" if claim == "CL-10" else claim, amount=1)

    roles = [Role("payer", "Pay.", [tools[1]], each=lambda reports: claims)]
    build = import_module(f"strands_patterns.{pattern}.team").build
    send = build(roles, lambda role: OfflineModel(policy), rules=[From("pay", "claim")])
    with pytest.raises(Refused, match="claim must be copied"):
        await send(" ".join(claims))


def document(kind, content):
    return {"document": {"name": "list", "format": kind, "source": {"bytes": content}}}


@pytest.mark.parametrize(
    ("block", "shown"),
    [
        (document("csv", b"id,name\nM-2210457,Ada"), "[hidden],Ada"),
        (document("txt", "M-2210457".encode("utf-16-le")), "withheld"),
        (document("pdf", b"%PDF"), "withheld"),
        ({"image": {"format": "png", "source": {"bytes": b"PNG"}}}, "withheld"),
        ({"json": {"name": "Zo\u00eb"}}, "[hidden]"),
    ],
)
def test_hide_reads_a_document_or_else_withholds_it(block, shown):
    [left] = hidden([Hide(r"M-\d{7}"), Hide(re.compile("Zo\u00eb"))], [block])
    assert shown in left["text"]


IDS = From("pay", "claim", like=r"(CL|ORDER|F)-\d+")


@pytest.mark.parametrize(
    ("reply", "is_made_up"),
    [
        ("It is ORDER-12345.", True),
        ("See https://example.com/claims/CL-8.", True),
        ("Done._CL-8_ is in CL-8.pdf.", True),
        ("索赔CL-8已付", True),
        ("CL-7 is paid: $1,600.00 on 2027-01-27.", False),
        ("An H100 costs INR5000 from Jan-2027, says #77812 on XCL-8.", False),
    ],
)
def test_an_agent_is_asked_once_to_correct_a_made_up_id_which_is_then_masked(
    talk, reply, is_made_up
):
    said = talk([IDS], FIND, *[reply] * (1 + is_made_up))
    assert ("[unconfirmed id]" in said, said != reply) == (is_made_up, is_made_up)


def test_an_id_in_a_files_name_has_a_source(talk):
    found = call("find", name="Ada").returns("See CL-55.pdf.")
    assert talk([IDS], found, "It is CL-55.") == "It is CL-55."


def test_with_no_like_no_word_is_taken_for_an_id(talk):
    assert talk([From("pay", "claim")], "It is ORDER-12345.") == "It is ORDER-12345."


def test_the_order_in_which_sources_are_read_changes_no_answer():
    chance = random.Random(5)
    for _ in range(40):
        ledger, expected = Ledger(), {word: set() for word in "abcdef"}
        for _ in range(8):
            source, words = chance.choice("xyz"), chance.sample("abcdef", 2)
            asked = chance.choice("abcdef")
            ledger.learn(source, " ".join(words) + " " * chance.choice([0, 0, 60_000]), [asked])
            for word in words:
                expected[word] |= {source} if word != asked or expected[word] else set()
            word, wanted = chance.choice("abcdef"), chance.choice("xyz")
            if chance.random() < 0.3:
                assert ledger.has_source(word, wanted.__eq__) == (wanted in expected[word])
        assert {word: ledger.sources_of(word) for word in expected} == expected


def test_a_look_up_of_a_made_up_id_does_not_make_it_real(talk):
    steps = call("find", name="ORDER-12345"), "It is ORDER-12345.", "I do not know."
    assert talk([IDS], *steps) == "I do not know."


@pytest.mark.parametrize("pattern", PATTERNS)
async def test_no_pattern_gives_the_user_a_made_up_id_and_a_prompt_is_a_source(pattern):
    def inventor(request):
        said = "It is ORDER-12345, on form F-2044."
        tool = next((name for name in request.tools if name != "handoff_to_agent"), None)
        return call(tool, task="Order.") if tool and not request.results() else said

    build = import_module(f"strands_patterns.{pattern}.team").build
    roles = [Role("clerk", "You order, on form F-2044.")]
    send = build(roles, lambda role: OfflineModel(inventor), rules=[IDS])
    assert await send("Order one.") == "It is [unconfirmed id], on form F-2044."


async def test_an_agent_that_looks_again_is_asked_for_its_ids_only_once(tools):
    def policy(request):
        if "find" in request.tools:
            return "No." if "toolResult" in request.messages[-1]["content"][0] else FIND
        return "Nothing to pay."

    trace = Trace()
    await team("graph", lambda role: trace.wrap(role, OfflineModel(policy)), tools)("Pay Ada.")
    assert [made.agent for made in trace.calls] == [*["finder"] * 4, "payer"]
