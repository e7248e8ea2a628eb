"""One verdict for a task, and no verdict on what cannot be simulated."""

import re

import pytest

from support.tasks import CLAIM, DESIGN

JSON = "--format", "json"
TWO = """
    ROLES = [Role("scout", "You look.", [find, check]), Role("doer", "You act.", [finish])]
    HEAVY = "Some words. " * 3000
    CASES = {
        "light": Turn("Do A-1.", call("finish", item="A-1").returns("Done."), "Done."),
        "heavy": Turn("Do B-1.", call("check", item="B-1").returns(HEAVY),
                      *(call("finish", item="B-1").returns(f"Step {n}.") for n in "abcd"), "Done."),
    }
"""


@pytest.mark.slow
def test_a_leak_in_any_case_leads_the_advice(cli, task):
    secret = """
        CASES["leak"] = Turn("Do C-1.", call("find", query="C-1").returns("Key K-99"), call("finish", item="C-1").returns("Done."))
        del CASES["heavy"]
        FACTS, KEEP_FROM, WEIGHTS = {"key": "K-99"}, {"key": ["doer"]}, {"light": 1, "leak": 0}
    """
    printed = cli("compare", "--scenario", file := task(TWO, secret), *JSON).json
    assert printed["verdicts"][0]["advice"].startswith("Use single.")
    assert re.match(
        r"Hide the key in the results of find, .* Then use single\.", printed["overall"]["advice"]
    )
    for form in ("text", "markdown"):
        out = cli("compare", "--scenario", file, "--format", form, "--explain").out
        out = " ".join(out.split())  # Where a title wraps depends on the file's path.
        assert "Use " not in out and out.index("Hide the") < out.index("light, model")
        assert "single, on leak: The assistant" in out


@pytest.mark.slow
def test_costs_are_weighted(cli, task):
    def overall(light, heavy):
        file = task(TWO, f"WEIGHTS = {{'light': {light}, 'heavy': {heavy}}}")
        printed = cli("compare", "--scenario", file, *JSON).json
        one, other = (r["cost"] for r in printed["runs"] if r["pattern"] == "single")
        least = min(light * one[way] + heavy * other[way] for way in one)
        return printed["overall"], least / (light + heavy)

    (mostly_light, mean), (mostly_heavy, _) = overall(999, 1), overall(1, 1)
    assert mostly_light["winner"] == "single" != mostly_heavy["winner"]
    assert f"({mean:,.0f})" in mostly_light["advice"]


def test_advice_on_one_case_says_that_there_are_others(cli, task):
    notes = cli("compare", "light", "--scenario", task(TWO), *JSON).json["overall"]["notes"]
    assert "This advice covers only light. The task's other cases include heavy." in notes


@pytest.mark.slow
def test_a_secret_that_a_step_uses_is_not_advised_to_be_hidden(cli, task):
    used = "FACTS = {'db password': 'd-4411'}; ROLES[2].needs = ['operator']"
    assert (
        "Hide"
        not in cli("compare", "--scenario", task(DESIGN, used), *JSON).json["overall"]["advice"]
    )


@pytest.mark.slow
def test_several_agents_are_advised_for_a_secret_only_if_no_report_can_carry_it(cli, task):
    def advice(*more):
        return cli("compare", "--scenario", task(DESIGN, *more), *JSON).json["overall"]["advice"]

    kept_by_a_type = """
        from typing import Literal

        class Finding(BaseModel):
            deploy: Literal["d-4410", "d-4411"]
        ROLES[0] = Role("investigator", "You find out. It is hunter2-9f8e.", [read_logs],
                        structured_output_model=Finding)
    """
    assert "is sure to keep the db password from the writer" in advice(kept_by_a_type)
    with_room = kept_by_a_type.replace('Literal["d-4410", "d-4411"]', "str")
    assert advice(with_room).startswith("No pattern is sure to keep the db password")
    assert advice().startswith("Hide the db password in the results of read_logs")
    in_a_prompt = 'ROLES[0].prompt += " It is hunter2-9f8e."'
    assert advice(in_a_prompt).startswith("No pattern is sure to keep the db password")


@pytest.mark.slow
def test_whoever_answers_the_user_is_given_the_instructions(cli, task):
    def told(pattern):
        calls = cli("context", pattern, "--scenario", task(CLAIM), *JSON).json["calls"]
        return {call["agent"] for call in calls if "Northgate" in call["system_prompt"]}

    assert (told("single"), told("graph")) == ({"assistant"}, {"writer", "cashier"})
    assert told("agents-as-tools") == told("a2a") == {"orchestrator"}
    assert told("swarm") == {"assessor", "cashier", "writer", "checker"}


def test_a_wiring_that_leaves_the_instructions_out_is_not_a_saving(compare):
    own = """
        from strands_patterns.single.team import build
        WIRINGS = {"takes": build, "drops": lambda roles, model_for: build(roles, model_for)}
        KEEP_FROM = {}
    """
    runs = compare(CLAIM, own, words=["approve", "--pattern", "takes", "--pattern", "drops"])
    assert runs["takes"]["correct"] and "without INSTRUCTIONS" in runs["drops"]["why"]


@pytest.mark.slow
def test_it_says_when_a_lead_that_knew_the_roles_prompts_would_change_the_advice(cli, task):
    chat = """
        ROLES = [Role("agent", "Follow the policy. " * 150, [find])]
        TALK = Turn("Can I take a dog?", "Yes, you may take one small dog in the cabin with you.")
        CASES = {"c": [TALK, TALK, Turn("Find A-1.", call("find", query="A-1"), "It is X-17.")]}
    """
    said = cli("compare", "--scenario", task(chat), *JSON).json["overall"]
    whole = " ".join([said["advice"], *said["notes"]])
    assert "If the agent that answers the user needs the roles' prompts, use single" in whole
    told = cli("compare", "--scenario", task(chat, "INSTRUCTIONS = ROLES[0].prompt"), *JSON).json
    assert said["winner"] != "single" == told["overall"]["winner"]


PICKER = """
    from typing import Literal

    class Pick(BaseModel):
        next: Literal["investigator", "operator", "writer", "nobody"]

    def mine(roles, model_for):
        async def send(message):
            for _ in range(3):
                await Agent(model_for("picker"), OPTIONS).invoke_async(message)
            return str(await Agent(model_for("investigator"), tools=roles[0].tools).invoke_async(message))
        return send
    WIRINGS = {"mine": mine}
"""


@pytest.mark.parametrize("options", ["structured_output_model=Pick", "system_prompt='Plan.'"])
def test_a_wiring_that_cannot_be_simulated_gets_no_verdict_and_fails_a_check(cli, task, options):
    words = "compare", "--scenario", task(DESIGN, PICKER.replace("OPTIONS", options)), "--pattern"
    [run] = cli(*words, "mine", *JSON, code=1).json["runs"]
    assert (run["status"], run["correct"], run["cannot_simulate"]) == ("skipped", None, True)
    assert run["why"].startswith("Cannot simulate.") and "picker" in run["why"]
    assert "cannot simulate" in cli(*words, "mine", "--pattern", "graph", "--check", code=1).out


def test_a_users_critic_loop_with_fresh_agents_is_simulated(compare):
    loop = """
        ROLES = [Role("writer", "You write.", needs=["critic"]), Role("critic", "You judge.", needs=["writer"])]
        CASES = {"c": Turn("A motto, please.", says("writer", "Go far."), says("critic", "Dull."),
                 says("writer", "Go far, and come home with tales worth telling twice."), says("critic", "Good."),
                 "Go far, and come home with tales worth telling twice.")}

        def mine(roles, model_for):
            def ask(role, text):
                return str(Agent(model_for(role), callback_handler=None)(text)).strip()
            def send(message):
                draft = ask("writer", message)
                while (review := ask("critic", f"{message}\\nDraft: {draft}")) != "Good.":
                    draft = ask("writer", f"{message}\\nDraft: {draft}\\nReview: {review}")
                return draft
            return send
        WIRINGS = {"mine": mine}
    """
    [run] = compare(loop, words=["--pattern", "mine"]).values()
    assert run["correct"] and run["metrics"]["model_calls"] == 4, run.get("why")


def test_an_examples_approval_is_accepted_whatever_the_approver(cli, task):
    asking = """
        ROLES[1].ask_first, ROLES[1].approver = ["finish"], lambda user: user == "boss"
        CASES = {"a": Turn("Do A-1.", call("finish", item="A-1").returns("Done.").approved(), "Ok.")}
    """
    runs = cli("compare", "--scenario", task(TWO, asking), *JSON).json["runs"]
    assert [run["correct"] for run in runs] == [True] * 6


def test_a_refusal_names_its_cause_too(cli, task):
    source = """
        from strands_patterns import Then
        ROLES = [Role("scout", "You look.", [find]), Role("judge", "You check.", [check], ["scout"]),
                 Role("doer", "You act.", [finish], ["judge"])]
        ROLES[2].needs = []
        CASES = {"a": Turn("Do it.", call("find", query="it").returns("It is A-17."),
                           call("finish", item="A-17").returns("Done."), "Done.")}
        RULES = [Then("find", "finish")]
    """
    [run] = cli("compare", "--scenario", task(source), "--pattern", "workflow", *JSON, code=1).json[
        "runs"
    ]
    assert "must follow find" in run["why"] and "Add 'scout' to the doer's `needs`" in run["why"]
