"""Small mistakes in a task file, each of which could pass for a correct run."""

import pytest

SHOP = """
    FIND = call("find", query="lamp").returns("P-17 costs 95")
    PAY = call("finish", order={"item": "P-17", "total": 285}).returns("Paid.")
    EFFECTS = ["finish"]
"""
TWO = """
    ROLES = [Role("finder", "Find.", [find]), Role("cashier", "Pay.", [finish], needs=["finder"])]
"""
SPLITS = "agents-as-tools", "swarm", "graph", "workflow", "a2a"


def wrong(runs):
    return {pattern: run["why"] for pattern, run in runs.items() if run["correct"] is False}


@pytest.mark.parametrize("needs", [["finder"], ["finder", "fraud"]])
def test_a_side_effect_must_not_ignore_the_check_before_it(compare, needs):
    found = wrong(
        compare(
            SHOP,
            f"""
            ROLES = [
                Role("finder", "Find.", [find]),
                Role("fraud", "Check.", [check]),
                Role("cashier", "Pay.", [finish], needs={needs}),
            ]
            CASES = {{"a": Turn("Buy three.", [FIND, call("check", item="a").returns("Clear.")], PAY)}}
            """,
        )
    )
    assert list(found) == ([] if "fraud" in needs else ["graph", "workflow"])
    assert all("Add 'fraud' to the cashier's `needs`" in why for why in found.values())


@pytest.mark.parametrize("pattern", SPLITS)
def test_a_sum_is_worked_out_only_by_an_agent_that_was_told_the_earlier_message(cli, task, pattern):
    file = task(SHOP, TWO, 'CASES = {"a": [Turn("I want three.", FIND), Turn("Buy.", PAY)]}')
    cli("compare", "--scenario", file, "--pattern", pattern, "--check")
    words = "context", pattern, "--scenario", file, "--find", "I want three", "--format", "json"
    assert cli(*words).json["seen"]['"I want three"']["cashier"] == "yes"


def test_a_sum_cannot_be_worked_out_from_a_report_that_has_no_figures(compare):
    case = 'CASES = {"a": Turn("Buy three.", FIND, says("finder", "It is P-17."), PAY)}'
    found = wrong(compare(SHOP, TWO, case))
    assert tuple(found) == SPLITS
    assert all("`says` leaves out the numbers" in why for why in found.values())


def test_a_plain_word_that_a_report_leaves_out_is_not_a_copied_value(compare):
    turn = (
        'call("find", query="x").returns("none"), says("finder", "Sold out."), "Sorry, none left."'
    )
    assert not wrong(compare(TWO, f'CASES = {{"a": Turn("Any?", {turn})}}'))


@pytest.mark.slow
def test_a_secret_is_found_in_any_letter_case(compare):
    runs = compare(
        SHOP,
        TWO,
        """
        FOUND = call("find", query="x").returns("P-17 costs 95. Sold by ANN SMITH.")
        CASES = {"a": Turn("Buy.", FOUND, says("finder", "Ann Smith has P-17 at 95."), PAY)}
        FACTS, KEEP_FROM = {"name": "ANN SMITH"}, {"name": ["cashier"]}
        """,
        code=1,
    )
    assert len(wrong(runs)) == 6


@pytest.mark.slow
def test_code_starts_a_role_after_two_that_were_skipped(compare):
    runs = compare(
        SHOP,
        """
        ROLES = [
            Role("finder", "Find.", [find]),
            Role("fraud", "Check.", [check], ["finder"], when=lambda r: "RISK" in r["finder"]),
            Role("senior", "Judge.", [read_logs], ["fraud"], when=lambda r: "doubt" in r["fraud"]),
            Role("cashier", "Pay.", [finish], ["finder", "senior"], when=lambda r: not r["senior"]),
        ]
        CASES = {"a": Turn("Buy three.", FIND, says("finder", "P-17 costs 95"), PAY)}
        """,
    )
    assert (runs["graph"]["correct"], runs["graph"]["metrics"]["model_calls"]) == (True, 4)


TYPED = """
    class Found(BaseModel):
        ok: bool
    ROLES = [
        Role("finder", "Find.", [find], structured_output_model=Found),
        Role("cashier", "Pay.", [finish], ["finder"], when=lambda r: '"ok": true' in r["finder"]),
    ]
"""


@pytest.mark.parametrize(
    ("roles", "rest", "cause"),
    [
        (
            TWO,
            'EFFECT = ["finish"]',
            "EFFECT is not a setting, and the file does not use it. Did you mean EFFECTS?",
        ),
        (TWO, "keepfrom = {}", "Did you mean KEEP_FROM?"),
        (TWO, "from strands_testkit import says", "says and the rules from strands_patterns"),
        (TYPED, 'SAID = "It is fine."', "must be JSON that fits its structured_output_model"),
        (TYPED, """SAID = '{"fine": true}'""", "(ok: Field required)"),
        (TYPED, """SAID = '{"ok": true}'""", 'report as {"ok":true}'),
    ],
)
def test_a_mistake_is_named_before_any_tool_runs(cli, task, roles, rest, cause):
    case = 'CASES = {"a": Turn("Go.", call("finish"), says("finder", SAID))}'
    file = task('SAID = "Fine."', roles, rest, case)
    assert cause in " ".join(cli("compare", "--scenario", file, code=2).err.split())
    assert not file.with_name("ran").exists()


@pytest.mark.slow
def test_choose_and_new_report_a_leak_on_a_later_case(cli, task, tmp_path):
    file = task(
        SHOP,
        TWO,
        """
        SECRET = call("find", query="lamp").returns("P-17 costs 95. The key is sk-9911.")
        CASES = {"plain": Turn("Buy.", FIND, PAY), "secret": Turn("Buy.", SECRET, PAY)}
        FACTS, KEEP_FROM = {"key": "sk-9911"}, {"key": ["cashier"]}
        """,
    )
    advice = cli("choose", "--scenario", file, "--grow", "payloads", "--format", "json").json
    [single] = (row for row in advice["ranking"] if row["pattern"] == "single")
    assert not single["usable"] and single["reason"].startswith("On secret:")
    assert "Warning, on secret" in cli("new", "single", tmp_path / "app", "--scenario", file).err


def test_a_wiring_that_runs_out_of_an_iterator_fails_at_once(compare):
    case = 'CASES = {"a": Turn("Buy.", FIND, PAY)}'
    wiring = 'WIRINGS = {"mine": lambda roles, model_for: next(iter([]))}'
    runs = compare(SHOP, TWO, case, wiring, words=("--pattern", "mine", "--timeout", 5), code=1)
    assert "StopIteration" in runs["mine"]["error"]
