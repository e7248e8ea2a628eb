"""The Graph's team.py: its conditions, its router and its prompts."""

import json
import re
from collections import Counter

import pytest

from strands_lab.task.reading.shape import Shape
from strands_patterns import Role
from strands_patterns.graph.plan import Plan
from strands_patterns.graph.team import ANSWER, REPORT, team
from strands_team.conversation.history import NOW
from support.graphs import random_graph
from support.projects import generated
from support.samples import sampled
from support.scripts import Scripts, route


async def test_a_pipeline_makes_one_call_for_each_role_and_tells_each_who_reads_it():
    models = Scripts(a=["One."], b=["Two."], c=["Three."])
    roles = Role("a", "A."), Role("b", "B.", needs="a"), Role("c", "C.", needs="b")
    assert await models.team("graph", *roles, instructions="Be kind.")("Go.") == "Three."
    prompts = [made.request.system_prompt for made in models.trace.calls]
    assert prompts == [f"A.\n{REPORT}", f"B.\n{REPORT}", f"Be kind.\nC.\n{ANSWER}"]


async def test_after_a_router_the_last_role_on_the_route_answers_the_user():
    models = Scripts(router=[route("a"), route("a", "b")], a=["One."], b=["Two."])
    send = models.team("graph", Role("a", "A."), Role("b", "B.", needs="a"), routes=True)
    assert [await send("Look."), await send("Do it.")] == ["One.", "Two."]
    prompts = [made.request.system_prompt for made in models.trace.calls if made.agent == "a"]
    assert prompts == [f"A.\n{ANSWER}", f"A.\n{REPORT}"]


async def test_roles_that_end_in_parallel_all_answer():
    models = Scripts(a=["Found."], b=["Paid."], c=["Mailed."])
    roles = Role("a", "A."), Role("b", "B.", needs="a"), Role("c", "C.", needs="a")
    assert await models.team("graph", *roles)("Go.") == "Paid.\n\nMailed."


def branches():
    return (
        Role("judge", "You judge."),
        Role("payer", "You pay.", needs=["judge"], when=lambda r: r["judge"] == "Yes."),
        Role("refuser", "You refuse.", needs=["judge"], when=lambda r: r["judge"] == "No."),
        Role("writer", "You write.", needs=["payer", "refuser"], when=lambda r: True),
    )


@pytest.mark.parametrize("asked", [None, ["judge", "payer", "refuser", "writer"]])
@pytest.mark.parametrize(("verdict", "branch"), [("Yes.", "payer"), ("No.", "refuser")])
async def test_code_takes_the_branch(asked, verdict, branch):
    others = {name: [f"The {name} is done."] for name in ("payer", "refuser", "writer")}
    models = Scripts(router=[route(*asked or ())], judge=[verdict], **others)
    send = models.team("graph", *branches(), routes=bool(asked))
    assert await send("Go.") == "The writer is done."
    assert models.path == [*["router"] * bool(asked), "judge", branch, "writer"]


async def test_a_role_that_the_router_leaves_out_does_not_run_though_its_condition_holds():
    models = Scripts(
        router=[route("judge")], judge=["Yes."], payer=["."], refuser=["."], writer=["."]
    )
    assert await models.team("graph", *branches(), routes=True)("May I?") == "Yes."
    assert models.path == ["router", "judge"]


async def test_a_condition_does_not_see_an_earlier_messages_verdict():
    routes = [route("judge"), route("payer"), route("judge", "payer"), route(reply="Bye.")]
    models = Scripts(router=routes, judge=["Yes.", "Hm."], payer=["."], refuser=["."], writer=["."])
    send = models.team("graph", *branches(), routes=True)
    replies = [await send(message) for message in ("Judge one.", "Pay another.", "Thanks.")]
    assert replies == ["Yes.", "Hm.", "Bye."] and "payer" not in models.path
    models.trace.assert_saw("router", "payer depends on judge")
    assert "roles" not in models.trace.calls[-1].request.prompt


async def test_a_router_that_insists_on_a_route_with_a_gap_fails_and_says_why():
    models = Scripts(router=[route("a", "c")], a=["."], b=["."], c=["."])
    roles = Role("a", "A."), Role("b", "B.", needs="a"), Role("c", "C.", needs="b")
    with pytest.raises(Exception, match=r"gave 5 answers, .* c depends on b"):
        await models.team("graph", *roles, routes=True)("Go.")
    assert set(models.path) == {"router"}


async def test_a_condition_that_reads_a_role_off_the_route_fails_instead_of_passing():
    def is_clear(reports):  # On a made-up report it never gets as far as the second.
        return reports["a"].count("i") == 4 and "fraud" not in reports["b"]

    roles = Role("a", "A."), Role("b", "B."), Role("c", "C.", needs="a", when=lambda r: is_clear(r))
    models = Scripts(router=[route("a", "c")], a=["It is fine, is it?"], b=["."], c=["Paid."])
    with pytest.raises(RuntimeError, match=r"c's `when` failed: KeyError\('b'\)"):
        await models.team("graph", *roles, routes=True)("Go.")
    assert "c" not in models.path


async def test_if_no_condition_holds_the_user_does_not_get_the_routers_json():
    roles = Role("a", "A.", when=lambda r: "please" in r["user"]), Role("b", "B.")
    models = Scripts(router=[route("a")], a=["."], b=["."])
    assert "Nothing was done" in await models.team("graph", *roles)("Go.")


def test_a_role_has_an_edge_for_each_need_and_at_most_one_from_the_router():
    roles = (
        Role("intake", "I."),
        Role("checker", "C.", needs="intake"),
        Role("buyer", "B.", needs="checker", when=lambda r: "OK" in r["checker"]),
        Role("mailer", "M.", needs=["intake", "checker", "buyer"]),
    )
    models = Scripts(**{name: ["."] for name in ("router", *(role.name for role in roles))})
    graph = team(models.model_for, Plan(roles, routes=True))
    edges = {(edge.from_node.node_id, edge.to_node.node_id) for edge in graph.edges}
    from_the_router = {("router", name) for name in ("intake", "checker", "mailer")}
    assert edges == {(need, role.name) for role in roles for need in role.needs} | from_the_router


async def test_a_router_that_misspells_a_role_is_told_the_names():
    models = Scripts(router=[route("billling"), route("billing")], billing=["It is 5."], tech=["."])
    assert (
        await models.team("graph", Role("billing", "B."), Role("tech", "T."))("Hm?") == "It is 5."
    )
    models.trace.assert_saw("router", "'billing' or 'tech'")


async def test_a_first_role_may_have_a_condition_on_the_users_message():
    models = Scripts(payer=["Paid."], finder=["Found."])
    roles = (Role(n, "Work.", when=lambda r, n=n: n[:3] in r["user"]) for n in ("payer", "finder"))
    send = models.team("graph", *roles, routes=False)
    assert [await send("Do pay."), await send("Do find.")] == ["Paid.", "Found."]


@pytest.mark.parametrize("seed", sampled(range(200), one_in=4))
async def test_in_any_graph_a_role_runs_after_its_parents_if_its_condition_holds(seed):
    drawn = random_graph(seed)
    models = drawn.scripts()
    await models.team("graph", *drawn.roles, routes=bool(drawn.route))("Go.")
    calls = [made for made in models.trace.calls if made.agent != "router"]
    assert Counter(made.agent for made in calls) == drawn.runs
    for made in {made.agent: made for made in calls}.values():  # Each role's last run.
        blocks = "".join(block["text"] for block in made.request.messages[-1]["content"])
        assert set(re.findall(r"<\w+ \d>", blocks)) == drawn.last_inputs(made.agent)


async def test_a_later_turn_has_the_replies_and_only_the_reports_that_a_role_needs():
    models = Scripts(a=["X-1"], b=["Y-2"], c=["Z-3", "Again."])
    roles = Role("a", "A."), Role("b", "B.", needs="a"), Role("c", "C.", needs="b")
    send = models.team("graph", *roles)
    await send("First."), await send("Second.")
    told = models.trace.calls[-1].request.messages[0]["content"][0]["text"]
    assert told.splitlines()[1:] == ["User: First.", "Report from b: Y-2", "Reply: Z-3", "", NOW]


def review():
    return (
        Role("writer", "W.", needs=["critic"], when=lambda r: r["critic"] != "Good."),
        Role("critic", "C.", needs=["writer"]),
        Role("printer", "P.", needs=["writer"]),
    )


async def test_code_runs_a_loop_to_its_end_for_each_message_and_what_follows_waits():
    models = Scripts(writer=["Draft."], critic=["No.", "Good."] * 2, printer=["Out."])
    send = models.team("graph", *review())
    await send("One."), await send("Two.")
    assert models.path == [*["writer", "critic"] * 2, "printer"] * 2
    models.trace.assert_never_saw("printer", "Good.")


async def test_a_loop_that_never_ends_is_stopped_and_says_so():
    models = Scripts(writer=["Draft."], critic=["No."], printer=["Out."])
    with pytest.raises(RuntimeError, match="node limit, max_node_executions=52, after writer"):
        await models.team("graph", *review())("Go.")
    assert len(models.path) == 52
    with pytest.raises(ValueError, match="Nothing ends the loop of a, b"):
        models.team("graph", Role("a", "A.", needs="b"), Role("b", "B.", needs="a"))


def runs_of(models):
    return [name for name in models.path if name != "router"]


@pytest.mark.parametrize("has_a_way_in", [True, False])
async def test_a_loop_with_two_checkers_starts_at_the_writer(has_a_way_in):
    def is_fine(reports):
        return reports["legal"] == "Fine." and reports["style"] == "Good."

    first = ["reader"] * has_a_way_in
    roles = [
        *(Role(name, "R.") for name in first),
        Role("writer", "W.", needs=[*first, "legal", "style"], when=lambda r: not is_fine(r)),
        *(Role(name, "C.", needs="writer") for name in ("legal", "style")),
    ]
    models = Scripts(reader=["."], writer=["One.", "Two."], legal=["Fine."], style=["No.", "Good."])
    checkers = {"legal": "writer", "style": "writer"}
    assert await models.team("graph", *roles, checkers=checkers)("Go.") == "Two."
    assert Counter(models.path) == Counter([*first, *["writer", "legal", "style"] * 2])


async def test_a_loop_inside_a_loop_runs_to_its_end_each_time():
    roles = (
        Role("spec", "S."),
        Role(
            "coder",
            "C.",
            needs=["spec", "tester", "reviewer"],
            when=lambda r: r["tester"] != "Pass." or r["reviewer"] == "No.",
        ),
        Role("tester", "T.", needs="coder"),
        Role("reviewer", "R.", needs="tester", when=lambda r: r["tester"] == "Pass."),
        Role("shipper", "S.", needs="reviewer", when=lambda r: r["reviewer"] == "Yes."),
    )
    said = {name: ["."] for name in ("spec", "coder", "shipper")}
    models = Scripts(tester=["Fail.", "Pass."], reviewer=["Yes."], **said)
    await models.team("graph", *roles)("Go.")
    assert models.path == ["spec", *["coder", "tester"] * 2, "reviewer", "shipper"]


@pytest.mark.parametrize("routes", [True, False])
async def test_what_follows_a_role_that_needs_itself_waits_for_its_last_run(routes):
    poller = Role("poller", "P.", needs="poller", when=lambda r: r["poller"] != "Done.")
    models = Scripts(router=[route("poller", "z")], poller=["No.", "No.", "Done."], z=["Out."])
    await models.team("graph", poller, Role("z", "Z.", needs="poller"), routes=routes)("Go.")
    assert runs_of(models) == ["poller"] * 3 + ["z"]
    models.trace.assert_saw("z", "Done.")


async def test_a_checker_changes_nothing_about_the_answers_of_roles_that_follow_it():
    models = Scripts(writer=["Draft."], critic=["Good."], printer=["Out."], mailer=["Sent."])
    roles = *review(), Role("mailer", "M.", needs=["writer", "critic"])
    send = models.team("graph", *roles, checkers={"critic": "writer"})
    assert await send("Go.") == "Sent.\n\nOut."


def is_clear(reports):
    return "FRAUD" not in reports.get("b", "")


@pytest.mark.parametrize(
    ("when", "reads"),
    [
        (lambda r: "b" not in r["a"], ["a"]),
        (lambda r: "Go" in r["user"], []),
        (lambda r: r["a"] == "Yes." and is_clear(r), ["a", "b"]),
        (lambda r: r["a"].startswith("Y") and "OK" in r["c"] and is_clear(r), ["a", "b", "c"]),
        (lambda r: not any("FRAUD" in text for text in r.values()), ["a", "b"]),
        (lambda r: json.loads(r["a"])["ok"] and is_clear(r), ["a", "b"]),
    ],
)
def test_a_router_must_name_the_roles_that_a_condition_may_read(when, reads):
    roles = [*(Role(name, "Work.") for name in "abc"), Role("z", "Z.", needs=["a", "b"], when=when)]
    assert [one.one_of for one in Plan(roles, routes=True).requirements] == [
        [name] for name in reads
    ]


async def test_a_loop_goes_round_again_only_when_its_slowest_checker_has_reported():
    roles = (
        Role(
            "writer",
            "W.",
            needs=["style", "facts"],
            when=lambda r: r["style"] + r["facts"] != "Ok.Ok.",
        ),
        Role("style", "S.", needs="writer"),
        Role("claims", "C.", needs="writer"),
        Role("facts", "F.", needs="claims"),
    )
    models = Scripts(writer=["."], claims=["."], style=["No.", "Ok."], facts=["No.", "Ok."])
    shape = Shape(False, False, frozenset(), {}, {})
    await generated("graph", roles, shape)["team"](models.model_for).invoke_async("Go.")
    assert Counter(models.path) == dict.fromkeys(["writer", "style", "claims", "facts"], 2)
    models = Scripts(writer=["."], claims=["."], style=["No.", "Ok."], facts=["No.", "Ok."])
    await models.team("graph", *roles)("Go.")
    assert Counter(models.path) == dict.fromkeys(["writer", "style", "claims", "facts"], 2)
