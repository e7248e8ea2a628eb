"""Each pattern's team.py, with scripted models."""

import asyncio
import random
import re
from itertools import pairwise

import pytest
from pydantic import BaseModel
from strands import tool
from strands.hooks import AfterModelCallEvent
from strands.types.exceptions import ConcurrencyException

from strands_lab.catalog import PATTERNS
from strands_lab.engine.job import wiring
from strands_patterns import From, Refused, Role
from strands_team import answers
from strands_team.order import loops
from strands_testkit import OfflineModel, Trace, call, handoff, outage, output


class Scripts:
    """A script for each agent. Its last step is given again and again."""

    def __init__(self, **scripts):
        self.scripts, self.trace = scripts, Trace()

    def model_for(self, role):
        steps = self.scripts[role]
        return self.trace.wrap(
            role, OfflineModel(lambda _: steps.pop(0) if steps[1:] else steps[0])
        )

    def team(self, pattern, *roles, **more):
        return wiring(pattern, "team").build(roles, self.model_for, **more)

    @property
    def path(self):
        return [made.agent for made in self.trace.calls]


def route(*roles, reply=""):
    return output(roles=list(roles), reply=reply)


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool
    async def pay(order: str) -> str:
        """Pay."""
        await asyncio.sleep(0.01)
        paid.append(order)
        return "Paid."

    return pay


@pytest.mark.parametrize("pattern", ["agents-as-tools", "a2a"])
@pytest.mark.parametrize("later", ["Pay A-1.", "Pay A-2.", None])
async def test_a_specialists_failure_is_raised_or_told_unless_the_same_task_succeeds(
    pattern, later, pay
):
    again = [call("ask_cashier", task=later)] if later else []
    cast = Scripts(
        orchestrator=[call("ask_cashier", task="Pay A-1."), *again, "It is paid."],
        cashier=[outage(), "Paid."],
    )
    send = cast.team(pattern, Role("cashier", "You pay.", [pay]))
    if later:
        reply = await send("Pay A-1.")
        assert ("One task for ask_cashier failed" in reply) == (later == "Pay A-2.")
    else:
        with pytest.raises(RuntimeError, match="ask_cashier failed"):
            await send("Pay A-1.")
        assert await send("Thanks.") == "It is paid."


@pytest.mark.parametrize("pattern", ["agents-as-tools", "a2a"])
async def test_roles_whose_names_differ_by_a_dash_each_get_a_tool(pattern):
    asks = [call("ask_a-b", task="Go."), call("ask_a_b_2", task="Go.")]
    cast = Scripts(orchestrator=[asks, "Done."], **{"a-b": ["One."], "a_b": ["Two."]})
    await cast.team(pattern, Role("a_b", "You two."), Role("a-b", "You one."))("Go.")
    assert {"a-b", "a_b"} < set(cast.path)


async def test_a_workflow_that_never_ran_is_not_a_reply():
    cast = Scripts(coordinator=[call("run_workflow", request="Read."), "All is read."])
    with pytest.raises(RuntimeError, match="run_workflow failed"):
        await cast.team("workflow", Role("reader", "You read."))("Read.")


@pytest.mark.parametrize("pattern", ["graph", "workflow"])
async def test_a_join_waits_for_all_its_parents(pattern):
    cast = Scripts(
        coordinator=[call("run_workflow", task="Go."), "Done."],
        **{name: [f"{name} is done."] for name in "abz"},
    )
    ended = []

    async def end(event: AfterModelCallEvent):
        await asyncio.sleep(0.02 * (event.agent.name == "b"))
        ended.append(event.agent.name)

    needs = {"z": ["a", "b"], "b": ["a"], "a": []}
    await cast.team(pattern, *(Role(n, "Work.", needs=needs[n], hooks=[end]) for n in needs))("Go.")
    assert ended == ["a", "b", "z"]
    cast.trace.assert_saw("z", "a is done.")
    cast.trace.assert_saw("z", "b is done.")


async def test_a_pipeline_makes_one_call_for_each_role_and_tells_each_who_reads_it():
    cast = Scripts(a=["One."], b=["Two."], c=["Three."])
    roles = Role("a", "A."), Role("b", "B.", needs="a"), Role("c", "C.", needs="b")
    assert await cast.team("graph", *roles, instructions="Be kind.")("Go.") == "Three."
    first, _, last = (made.request.system_prompt for made in cast.trace.calls)
    assert "goes to b" in first and "Be kind." not in first
    assert "answer the user" in last and "Be kind." in last


async def test_roles_that_end_side_by_side_all_answer():
    cast = Scripts(a=["Found."], b=["Paid."], c=["Mailed."])
    roles = Role("a", "A."), Role("b", "B.", needs="a"), Role("c", "C.", needs="a")
    assert await cast.team("graph", *roles)("Go.") == "Paid.\n\nMailed."


def branches():
    return (
        Role("judge", "You judge."),
        Role("payer", "You pay.", needs=["judge"], when=lambda r: r["judge"] == "Yes."),
        Role("refuser", "You refuse.", needs=["judge"], when=lambda r: r["judge"] == "No."),
        Role("writer", "You write.", needs=["payer", "refuser"], when=lambda r: True),
    )


@pytest.mark.parametrize("asked", [None, ["judge"], ["judge", "payer", "refuser"]])
@pytest.mark.parametrize(("verdict", "branch"), [("Yes.", "payer"), ("No.", "refuser")])
async def test_code_takes_the_branch_whatever_a_router_asks_for(asked, verdict, branch):
    others = {name: [f"The {name} is done."] for name in ("payer", "refuser", "writer")}
    cast = Scripts(router=[route(*asked or ())], judge=[verdict], **others)
    assert await cast.team("graph", *branches(), routes=bool(asked))("Go.") == "The writer is done."
    assert cast.path == [*["router"] * bool(asked), "judge", branch, "writer"]


async def test_a_router_cannot_start_a_role_whose_condition_fails_in_a_later_turn():
    routes = [route("judge"), route("payer"), route(reply="Bye.")]
    cast = Scripts(router=routes, judge=["Hm."], payer=["."], refuser=["."], writer=["."])
    send = cast.team("graph", *branches(), routes=True)
    assert await send("Judge.") == "Hm."
    assert "Nothing was done" in await send("Pay anyway.")
    assert await send("Thanks.") == "Bye."
    assert cast.path == ["router", "judge", "router", "router"]


async def test_a_router_that_misspells_a_role_is_told_the_names():
    cast = Scripts(router=[route("billling"), route("billing")], billing=["It is 5."], tech=["."])
    assert await cast.team("graph", Role("billing", "B."), Role("tech", "T."))("Hm?") == "It is 5."
    cast.trace.assert_saw("router", "'billing' or 'tech'")


async def test_a_first_role_may_have_a_condition_on_the_users_message():
    cast = Scripts(payer=["Paid."], finder=["Found."])
    roles = (Role(n, "Work.", when=lambda r, n=n: n[:3] in r["user"]) for n in ("payer", "finder"))
    send = cast.team("graph", *roles, routes=False)
    assert [await send("Do pay."), await send("Do find.")] == ["Paid.", "Found."]


@pytest.mark.parametrize("seed", range(25))
async def test_in_any_graph_a_role_runs_once_after_its_parents_if_its_condition_holds(seed):
    rng, names = random.Random(seed), [f"r{n}" for n in range(7)]
    needs = {name: [n for n in names[:at] if rng.random() < 0.4] for at, name in enumerate(names)}
    holds = {name: rng.choice([None, None, True, False]) for name in names} | {"r0": None}
    chosen = {name for name in names if rng.random() < 0.6} | {"r0"} if seed % 2 else None
    due = []
    for name in names:
        has_news = any(need in due for need in needs[name])
        if chosen is None:
            has_work = has_news or not needs[name]
        else:
            has_work = name in chosen or (has_news and holds[name])
        due += [name] * bool(has_work and holds[name] is not False)
    when = {n: None if holds[n] is None else lambda _, n=n: holds[n] for n in names}
    roles = [Role(name, "Work.", needs=needs[name], when=when[name]) for name in names]
    cast = Scripts(router=[route(*chosen or ())], **{name: [f"<{name}>"] for name in names})
    await cast.team("graph", *roles, routes=bool(chosen))("Go.")
    assert sorted(set(cast.path) - {"router"}) == due and len(cast.path) == len(set(cast.path))
    for made in (made for made in cast.trace.calls if made.agent != "router"):
        shown = re.findall(r"<(r\d)>", made.request.prompt)
        assert sorted(shown) == [need for need in needs[made.agent] if need in due]


async def test_a_later_turn_has_the_replies_and_only_the_reports_that_a_role_needs():
    cast = Scripts(a=["X-1"], b=["Y-2"], c=["Z-3", "Again."])
    roles = Role("a", "A."), Role("b", "B.", needs="a"), Role("c", "C.", needs="b")
    send = cast.team("graph", *roles)
    await send("First."), await send("Second.")
    told = cast.trace.calls[-1].request.messages[0]["content"][0]["text"]
    assert told.splitlines()[1:] == ["User: First.", "Report from b: Y-2", "Reply: Z-3"]


async def test_a_swarm_remembers_its_own_replies_and_notes():
    cast = Scripts(a=[call("reply_to_user", reply="It is B-7.", notes="Kept in K-2."), reply("So.")])
    send = cast.team("swarm", Role("a", "A."))
    await send("Which?"), await send("And?")
    told = cast.trace.calls[-1].request.prompt
    assert "User: Which?\nNotes: Kept in K-2.\nReply: It is B-7." in told


def review():
    return (
        Role("writer", "W.", needs=["critic"], when=lambda r: r["critic"] != "Good."),
        Role("critic", "C.", needs=["writer"]),
        Role("printer", "P.", needs=["writer"]),
    )


async def test_code_runs_a_loop_to_its_end_for_each_message_and_what_follows_waits():
    cast = Scripts(writer=["Draft."], critic=["No.", "Good."] * 2, printer=["Out."])
    send = cast.team("graph", *review())
    await send("One."), await send("Two.")
    assert cast.path == [*["writer", "critic"] * 2, "printer"] * 2
    cast.trace.assert_never_saw("printer", "Good.")


async def test_a_loop_that_never_ends_is_stopped_and_says_so():
    cast = Scripts(writer=["Draft."], critic=["No."], printer=["Out."])
    with pytest.raises(RuntimeError, match="node limit, max_node_executions=41, after critic"):
        await cast.team("graph", *review())("Go.")
    assert len(cast.path) == 41
    with pytest.raises(ValueError, match="Nothing ends the loop of a, b"):
        cast.team("graph", Role("a", "A.", needs="b"), Role("b", "B.", needs="a"))


def listing(pay, **options):
    def items(reports):
        return re.findall(r"A-\d", reports["lister"])

    return Role("lister", "L."), Role("cashier", "C.", [pay], "lister", each=items, **options)


def pays_its_item(request):
    item = request.messages[0]["content"][-1]["text"].rpartition(" ")[2]
    return request.results()[0].result if request.results() else call("pay", order=item)


@pytest.mark.parametrize("pattern", ["graph", "workflow"])
async def test_each_item_gets_a_fresh_agent_once_and_may_wait_for_a_person(pattern, pay, paid):
    cast = Scripts(
        coordinator=[call("run_workflow", task="Go."), "Done."], lister=["A-1, A-2, A-3, A-1"]
    )
    others = cast.model_for
    cast.model_for = lambda role: OfflineModel(pays_its_item) if role == "cashier" else others(role)
    send = cast.team(
        pattern, *listing(pay, ask_first={"pay": lambda given: given["order"] != "A-1"})
    )
    outcome = await send("Pay them all.")
    assert paid == ["A-1"]
    while outcome.interrupts:
        asked = outcome.interrupts[0]
        outcome = await send(answers({asked.id: asked.reason["arguments"]["order"] == "A-3"}))
    assert paid == ["A-1", "A-3"] == [made.arguments["order"] for made in outcome.made]
    assert [one.arguments for one in outcome.not_made] == [{"order": "A-2"}]


async def test_an_empty_list_starts_no_agent_and_a_text_is_no_list(pay):
    cast, (lister, cashier) = Scripts(lister=["None."]), listing(pay)
    assert await cast.team("graph", lister, cashier)("Go.") == "There were no items."
    cashier.each = lambda reports: reports["lister"]
    with pytest.raises(RuntimeError, match=r"`each` failed: it gave 'None\.', and not a list"):
        await cast.team("graph", lister, cashier)("Go.")


@pytest.mark.parametrize(("pattern", "field"), [("agents-as-tools", "input"), ("a2a", "task")])
async def test_a_specialist_that_is_delegated_to_answers_the_user_itself(pattern, field, pay, paid):
    cast = Scripts(
        orchestrator=[call("ask_cashier", **{field: "Pay A-1."})],
        cashier=[call("pay", order="A-1"), "It is paid."],
    )
    role = Role("cashier", "You pay.", [pay], ask_first="pay")
    send = cast.team(pattern, role, delegates=True, instructions="Be kind.")
    [asked] = (await send("Pay A-1.")).interrupts
    assert (await send(answers({asked.id: "yes"})), paid) == ("It is paid.", ["A-1"])
    assert cast.path == ["orchestrator", "cashier", "cashier"]
    assert "Be kind." in cast.trace.calls[-1].request.system_prompt


def test_a_workflow_refuses_a_loop():
    assert loops(review()) == {
        "writer": {"writer", "critic"},
        "critic": {"writer", "critic"},
        "printer": set(),
    }
    with pytest.raises(ValueError, match="form a cycle"):
        Scripts().team("workflow", *review())


async def test_a_member_that_writes_its_hand_off_as_prose_may_still_make_it():
    cast = Scripts(a=["Over to b.", handoff("b", "Yours.")], b=["Done."])
    assert await cast.team("swarm", Role("a", "A."), Role("b", "B."))("Go.") == "Done."
    again = cast.trace.calls[1].request
    assert again.tool_choice is None and {"handoff_to_agent", "reply_to_user"} == set(again.tools)
    with pytest.raises(RuntimeError, match="The a neither handed off nor replied"):
        await Scripts(a=["Over to b."], b=["."]).team("swarm", Role("a", "A."), Role("b", "B."))("Go.")


async def test_a_member_cannot_reply_before_its_tool_has_answered(pay):
    cast = Scripts(a=[[call("pay", order="A-1"), reply("I guess so.")], reply("Paid.")])
    assert await cast.team("swarm", Role("a", "A.", [pay]))("Go.") == "Paid."


async def test_a_member_with_a_type_passes_on_that_report_and_nothing_else():
    class Finding(BaseModel):
        deploy: str

    chatty = handoff("b", "The key is K-9.", {"key": "K-9"})
    cast = Scripts(a=[chatty, output(deploy="d-1")], b=["Done."])
    await cast.team("swarm", Role("a", "A.", structured_output_model=Finding), Role("b", "B."))(
        "Go."
    )
    told = cast.trace.calls[-1].request.prompt
    assert "d-1" in told and "K-9" not in told


async def test_a_swarm_of_forty_gets_through_and_one_that_goes_round_says_where():
    names = [f"r{n:02}" for n in range(40)]
    cast = Scripts(**{a: [handoff(b, "Yours.")] for a, b in pairwise(names)}, r39=["Done."])
    assert await cast.team("swarm", *(Role(name, "Work.") for name in names))("Go.") == "Done."
    cast = Scripts(a=[handoff("b", "Yours.")], b=[handoff("a", "Yours.")])
    with pytest.raises(RuntimeError, match="max_handoffs=32, after a -> b -> a -> b"):
        await cast.team("swarm", Role("a", "A."), Role("b", "B."))("Go.")


def paying(pattern, pay, **options):
    order = call("pay", order="A-1")
    cast = Scripts(
        assistant=[order, "Done."],
        orchestrator=[call("ask_cashier", task="Pay A-1."), "Done."],
        coordinator=[call("run_workflow", task="Pay A-1."), "Done."],
        cashier=[order, "Done."],
    )
    return cast, cast.team(pattern, Role("cashier", "You pay.", [pay], **options))


@pytest.mark.parametrize("pattern", list(PATTERNS))
async def test_a_second_message_is_refused_and_leaves_the_first_alone(pattern, pay, paid):
    cast, send = paying(pattern, pay)
    first, second = await asyncio.gather(send("Pay A-1."), send("Pay A-2."), return_exceptions=True)
    assert (first, type(second), paid) == ("Done.", ConcurrencyException, ["A-1"])
    assert cast.trace.seen_by("A-2") == []


@pytest.mark.parametrize("pattern", list(PATTERNS))
async def test_a_new_message_or_a_stray_answer_does_not_drop_an_approval(pattern, pay, paid):
    _, send = paying(pattern, pay, ask_first=["pay"])
    [interrupt] = (await send("Pay A-1.")).interrupts

    def answer(name):
        return [{"interruptResponse": {"interruptId": name, "response": "yes"}}]

    assert (await send("Hello?")).interrupts == [interrupt]
    with pytest.raises(KeyError):
        await send(answer("another"))
    assert (await send(answer(interrupt.id)), paid) == ("Done.", ["A-1"])


async def test_a_call_waits_if_its_condition_cannot_be_worked_out(pay, paid):
    _, send = paying("single", pay, ask_first={"pay": lambda arguments: arguments["order"] > 5})
    assert (await send("Pay A-1.")).interrupts and paid == []


@pytest.mark.parametrize("pattern", ["agents-as-tools", "graph", "workflow"])
async def test_a_typed_report_of_a_blocked_call_reaches_no_colleague(pattern, pay, paid):
    class Receipt(BaseModel):
        outcome: str

    cast, _ = paying(pattern, pay)
    cast.scripts["cashier"] = [call("pay", order="B-9"), output(outcome="ALL-PAID")]
    role = Role("cashier", "You pay.", [pay], structured_output_model=Receipt)
    with pytest.raises((Refused, RuntimeError), match="was not made"):
        await cast.team(pattern, role, rules=[From("pay", "order")])("Pay A-1.")
    assert paid == [] and cast.trace.seen_by("ALL-PAID") == []
