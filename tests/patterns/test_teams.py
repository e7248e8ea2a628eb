"""Each pattern's team.py, with scripted models."""

import asyncio
from itertools import pairwise

import pytest
from pydantic import BaseModel
from strands import tool
from strands.hooks import AfterModelCallEvent
from strands.types.exceptions import ConcurrencyException

from strands_patterns import From, Refused, Role
from strands_patterns.lab.catalog import PATTERNS
from strands_patterns.lab.engine.job import wiring
from strands_scenarios.messages import StillWaiting
from strands_scenarios.teamwork import loops
from strands_testkit import OfflineModel, Trace, call, handoff, outage, output


class Cast:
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
    return output(
        tasks=[{"role": role, "brief": f"Over to {role}."} for role in roles], reply=reply
    )


def reply(text):
    return call("reply_to_user", reply=text)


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
@pytest.mark.parametrize(
    ("later", "is_mended"),
    [
        ("Please settle order A-1 now.", True),
        ("Try again.", True),
        ("Pay A-2.", False),
        (None, False),
    ],
)
async def test_a_specialists_failure_is_raised_unless_that_work_is_asked_for_again(
    pattern, later, is_mended, pay
):
    again = [call("ask_cashier", brief=later)] if later else []
    cast = Cast(
        orchestrator=[call("ask_cashier", brief="Pay A-1."), *again, "It is paid."],
        cashier=[outage(), "Paid."],
    )
    send = cast.team(pattern, Role("cashier", "You pay.", [pay]))
    if is_mended:
        assert await send("Pay A-1.") == "It is paid."
    else:
        with pytest.raises(RuntimeError, match="ask_cashier failed"):
            await send("Pay A-1.")
        assert await send("Thanks.") == "It is paid."


@pytest.mark.parametrize("pattern", ["agents-as-tools", "a2a"])
async def test_roles_whose_names_differ_by_a_dash_each_get_a_tool(pattern):
    asks = [call("ask_a-b", brief="Go."), call("ask_a_b_2", brief="Go.")]
    cast = Cast(orchestrator=[asks, "Done."], **{"a-b": ["One."], "a_b": ["Two."]})
    await cast.team(pattern, Role("a_b", "You two."), Role("a-b", "You one."))("Go.")
    assert {"a-b", "a_b"} < set(cast.path)


@pytest.mark.parametrize(
    ("items", "told"),
    [({"raeder": ["One."]}, "Spell it as one of: reader"), ({"reader": "One."}, "valid list")],
)
async def test_a_workflow_that_never_ran_is_not_a_reply(items, told):
    cast = Cast(coordinator=[call("run_workflow", request="Read.", items=items), "All is read."])
    with pytest.raises(RuntimeError, match=told):
        await cast.team("workflow", Role("reader", "You read."))("Read.")
    schema = cast.trace.calls[0].request.tool_specs[0]["inputSchema"]["json"]
    assert schema["properties"]["items"]["additionalProperties"]["type"] == "array"


@pytest.mark.parametrize("pattern", ["graph", "workflow"])
async def test_a_join_waits_for_all_its_parents_and_a_brief_stays_out_of_the_system_prompt(pattern):
    cast = Cast(
        coordinator=[call("run_workflow", request="Go.", items={"z": ["Over to z."]}), "Done."],
        router=[route("a", "b", "z"), route(reply="Done.")],
        **{name: [f"{name} is done."] for name in "abz"},
    )
    ended = []

    async def end(event: AfterModelCallEvent):
        await asyncio.sleep(0.02 * (event.agent.name == "b"))
        ended.append(event.agent.name)

    needs = {"z": ["a", "b"], "b": ["a"], "a": []}
    roles = [Role(name, "Work.", needs=needs[name], hooks=[end]) for name in needs]
    await cast.team(pattern, *roles)("Go.")
    assert cast.path[1:-1] == ["a", "b", "z"]
    assert ended == ["a", "b", "z"]
    request = cast.trace.calls[3].request
    assert "Over to z." in request.prompt and "Over to z." not in request.system_prompt
    assert "a is done." in request.prompt and "b is done." in request.prompt


async def test_a_graphs_second_lap_has_the_findings_of_its_first():
    cast = Cast(
        router=[route("a", "c"), route("b"), route(reply="Done.")], a=["X-1"], b=["."], c=["Y-2"]
    )
    await cast.team("graph", Role("a", "A."), Role("b", "B.", needs=["a"]), Role("c", "C."))("Go.")
    cast.trace.assert_saw("b", "X-1")
    cast.trace.assert_never_saw("b", "Y-2")


def branches():
    return (
        Role("judge", "You judge."),
        Role("payer", "You pay.", needs=["judge"], when=lambda r: r["judge"] == "Yes."),
        Role("refuser", "You refuse.", needs=["judge"], when=lambda r: r["judge"] == "No."),
        Role("writer", "You write.", needs=["payer", "refuser"], when=lambda r: True),
    )


@pytest.mark.parametrize("asked", [["judge"], ["judge", "payer", "refuser"]])
@pytest.mark.parametrize(("verdict", "branch"), [("Yes.", "payer"), ("No.", "refuser")])
async def test_code_takes_the_branch_whatever_the_router_asks_for(asked, verdict, branch):
    others = {name: ["Done."] for name in ("payer", "refuser", "writer")}
    cast = Cast(router=[route(*asked), route(reply="Done.")], judge=[verdict], **others)
    await cast.team("graph", *branches())("Go.")
    assert cast.path == ["router", "judge", branch, "writer", "router"]


async def test_a_router_cannot_start_a_role_whose_condition_fails_in_a_later_turn():
    laps = [route("judge"), route(reply="Unsure."), route("payer"), route(reply="No.")]
    cast = Cast(router=laps, judge=["Hm."], payer=["."], refuser=["."], writer=["."])
    send = cast.team("graph", *branches())
    assert [await send("Judge."), await send("Pay anyway.")] == ["Unsure.", "No."]
    assert "payer" not in cast.path
    cast.trace.assert_saw("router", "payer was not due.")


def review():
    return (
        Role("writer", "W.", needs=["critic"], when=lambda r: r["critic"] != "Good."),
        Role("critic", "C.", needs=["writer"]),
        Role("printer", "P.", needs=["critic"]),
    )


async def test_code_runs_a_loop_to_its_end_for_each_message_and_what_follows_waits():
    laps = [route("writer", "printer"), route(reply="Done.")]
    cast = Cast(router=laps * 2, writer=["Draft."], critic=["No.", "Good."] * 2, printer=["Out."])
    send = cast.team("graph", *review())
    await send("One."), await send("Two.")
    assert cast.path == ["router", *["writer", "critic"] * 2, "printer", "router"] * 2


async def test_a_loop_that_never_ends_is_stopped_and_says_so():
    cast = Cast(router=[route("writer")], writer=["Draft."], critic=["No."])
    with pytest.raises(RuntimeError, match="ended its loop"):
        await cast.team("graph", *review())("Go.")
    assert len(cast.path) == 41


def test_a_workflow_refuses_a_loop():
    assert loops(review()) == {
        "writer": {"writer", "critic"},
        "critic": {"writer", "critic"},
        "printer": set(),
    }
    with pytest.raises(ValueError, match="loop of critic, writer"):
        Cast().team("workflow", *review())


async def test_a_member_that_writes_its_hand_off_as_prose_may_still_make_it():
    cast = Cast(a=["Over to b.", handoff("b", "Yours.")], b=[reply("Done.")])
    assert await cast.team("swarm", Role("a", "A."), Role("b", "B."))("Go.") == "Done."
    again = cast.trace.calls[1].request
    assert again.tool_choice is None and {"handoff_to_agent", "reply_to_user"} == set(again.tools)
    with pytest.raises(RuntimeError, match="The a neither handed off nor replied"):
        await Cast(a=["Over to b."], b=["."]).team("swarm", Role("a", "A."), Role("b", "B."))("Go.")


async def test_a_member_cannot_reply_before_its_tool_has_answered(pay):
    cast = Cast(a=[[call("pay", order="A-1"), reply("I guess so.")], reply("Paid.")])
    assert await cast.team("swarm", Role("a", "A.", [pay]))("Go.") == "Paid."


async def test_a_member_with_a_type_passes_on_that_report_and_nothing_else():
    class Finding(BaseModel):
        deploy: str

    chatty = handoff("b", "The key is K-9.", {"key": "K-9"})
    cast = Cast(a=[chatty, output(deploy="d-1")], b=[reply("Done.")])
    await cast.team("swarm", Role("a", "A.", structured_output_model=Finding), Role("b", "B."))(
        "Go."
    )
    told = cast.trace.calls[-1].request.prompt
    assert "d-1" in told and "K-9" not in told


async def test_a_swarm_of_forty_gets_through_and_one_that_goes_round_says_where():
    names = [f"r{n:02}" for n in range(40)]
    cast = Cast(**{a: [handoff(b, "Yours.")] for a, b in pairwise(names)}, r39=[reply("Done.")])
    assert await cast.team("swarm", *(Role(name, "Work.") for name in names))("Go.") == "Done."
    cast = Cast(a=[handoff("b", "Yours.")], b=[handoff("a", "Yours.")])
    with pytest.raises(RuntimeError, match="32 hand-offs, the last a -> b -> a -> b"):
        await cast.team("swarm", Role("a", "A."), Role("b", "B."))("Go.")


def paying(pattern, pay, **options):
    order = call("pay", order="A-1")
    cast = Cast(
        assistant=[order, "Done."],
        orchestrator=[call("ask_cashier", brief="Pay A-1."), "Done."],
        coordinator=[call("run_workflow", request="Pay A-1."), "Done."],
        router=[route("cashier"), route(reply="Done.")],
        cashier=[order, reply("Done.") if pattern == "swarm" else "Paid."],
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

    with pytest.raises(StillWaiting):
        await send("Hello?")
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
