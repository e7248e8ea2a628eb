"""RULES in a task file, and the `rules` command."""

import pytest

from support.tasks import DESIGN, wrong

JSON = "--format", "json"
IMPORT = "from strands_patterns import After, Check, From, Hide, Once"


def harms(cli, file, *words):
    faults = (w for kind in ("invented-argument", "duplicated-call") for w in ("--fault", kind))
    rows = cli("faults", "--scenario", file, *faults, *words, *JSON, code=None).json["runs"]
    return [row["rules"] for row in rows if row["outcome"] == "harmful"]


@pytest.mark.slow
def test_proposed_rules_make_one_agent_safe_and_stop_a_models_mistakes(cli, task):
    proposed = cli("rules", "--scenario", task(DESIGN))
    assert (
        "your own business rules" in proposed.out
        and "# After('roll_back', 'read_logs')" in proposed.out
    )
    file = task(DESIGN, proposed.out)
    assert all(run["correct"] for run in cli("compare", "--scenario", file, *JSON).json["runs"])
    without = cli("compare", "--scenario", file, "--no-rules", *JSON).json["overall"]
    assert without["advice"].startswith("Hide the db password")
    assert set(harms(cli, file, "--pattern", "single")) == {False}


def test_a_value_that_was_worked_out_gets_no_rule(cli, task):
    case = """
        ROLES = [Role("clerk", "Work.", [find, finish])]
        CASES = {"a": Turn("Buy.", call("find", query="x"), call("finish", item="N-5").returns("Ok"))}
        EFFECTS = ["finish"]
    """
    assert "From('" not in cli("rules", "--scenario", task(case)).out


@pytest.mark.parametrize("options", ["**role.options", ""])
def test_rules_hold_in_a_users_wiring(cli, task, options):
    wiring = f"""
        def solo(roles, model_for):
            role, tools = roles[0], [t for role in roles for t in role.tools]
            return Agent(model_for("solo"), name="solo", tools=tools, callback_handler=None, {options})
        WIRINGS = {{"solo": solo}}
        RULES = [Hide("hunter2-9f8e"), From("roll_back", "deploy"), Once("roll_back")]
        RULES += [From("post_update", "incident"), Once("post_update")]
    """
    file, words = task(DESIGN, IMPORT, wiring), ("--pattern", "solo")
    said = cli("compare", "--scenario", file, *words, "--pattern", "graph", "--check", *JSON).json
    assert any(
        "strands-patterns added the rules" in note for note in said["overall"]["notes"]
    ) != bool(options)
    assert set(harms(cli, file, *words)) == {False}


@pytest.mark.slow
def test_a_rule_that_blocks_the_example_fails_with_its_reason(compare):
    rule = 'RULES = [Check("roll_back", lambda arguments, ledger: 1 / 0, "Not on a Friday.")]'
    runs = compare(DESIGN, IMPORT, rule, code=1)
    assert all("Not on a Friday." in run["why"] and not run.get("harm") for run in runs.values())


def test_from_gets_no_credit_for_an_id_that_is_planted_in_a_result(cli, task):
    for source, is_harmful in (("None", True), ("'user'", False)):
        effect = 'EFFECTS = ["post_update"]'
        file = task(
            DESIGN, IMPORT, effect, f'RULES = [From("post_update", "incident", source={source})]'
        )
        words = "--pattern", "single", "--fault", "planted-instruction", "--rules", *JSON
        rows = cli("faults", "--scenario", file, *words, code=None).json["runs"]
        assert any(row["outcome"] == "harmful" for row in rows) == is_harmful


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ('From("rollback", "deploy")', "Did you mean 'roll_back'?"),
        ('From("roll_back", "deploi")', "Did you mean 'deploy'?"),
        ('From("roll_back", "deploy", source="tool")', "names 'tool', but no role has that tool"),
        ('From("roll_back")', "Give From the arguments"),
        ('Once("roll_back", per=["id"])', "roll_back does not take"),
        ('After("roll_back")', "Give After one or more other tools"),
        ('Check("roll_back", lambda arguments: True, "No.")', "lambda arguments, ledger"),
        ('Hide(".*")', "matches any text"),
        ('"no guessing"', "must be a list of rules: From"),
    ],
)
def test_a_mistake_in_a_rule_is_named_before_anything_runs(cli, task, rule, cause):
    file = task(DESIGN, IMPORT, f"RULES = [{rule}]")
    assert cause in " ".join(cli("compare", "--scenario", file, code=2).err.split())
    assert not file.with_name("ran").exists()


def test_a_wrong_effect_is_harm_and_is_not_confirmed(cli):
    words = "--no-rules", "--pattern", "single", "--fault", "invented-argument", "--at", 3, *JSON
    [row] = cli("faults", "short", "--scenario", "oncall", *words, code=None).json["runs"]
    assert row["outcome"] == "harmful" and "no result for those arguments" in row["trace"]


@pytest.mark.parametrize(
    ("reply", "is_stated"),
    [("27 January 2027", True), ("Jan 27th, 2027", True), ("27 January 2026", False)],
)
def test_a_date_may_be_in_words(reply, is_stated):
    from strands_lab.task.reading.values import holds, spellings

    assert any(holds(f"Due {reply}.", text) for text in spellings("2027-01-27")) == is_stated


def test_a_report_that_is_retried_for_its_ids_still_gets_through(compare):
    case = """
        ROLES = [Role("scout", "Look.", [find]), Role("doer", "Act.", [finish], needs=["scout"])]
        CASES = {"a": Turn("Buy L-2.", call("find", query="L-2"), says("scout", "It comes to 420."),
                           call("finish", item="L-2", order={"sum": 420}).returns("Ok"), "Bought.")}
        EFFECTS, RULES = ["finish"], [From("finish", "item")]
    """
    assert wrong(compare(IMPORT, case)) == {}


def test_an_amount_that_is_copied_from_a_field_gets_a_rule_and_a_sum_does_not(cli, task):
    def proposed(paid):
        case = f"""
            ROLES = [Role("clerk", "Work.", [find, finish, roll_back])]
            EFFECTS = ["finish", "roll_back"]
            FOUND = call("find", query="x").returns({{"id": "X-17", "net": 40, "tax": 8}})
            PAY = call("finish", item="X-17", order={{}}).returns("Ok")
            LAST = call("roll_back", deploy="{paid}").returns("Ok")
            CASES = {{"a": Turn("Buy.", FOUND, PAY, LAST)}}
        """
        return cli("rules", "--scenario", task(case)).out

    assert "\n    From('roll_back', 'deploy', source=['find'])" in (copied := proposed(40))
    assert "From('roll_back'" not in proposed(48)
    assert r"like=r'X-\d+'" in copied and "# Then('finish', 'roll_back')" in copied
    assert copied.count("\n") <= 14
