"""Each minimal.py stands alone, takes the routes that it claims, and breaks when a link is cut."""

import ast
import json
import re
import runpy
import subprocess
import sys
from urllib.request import urlopen

import pytest

from support.processes import ROOT, run

PATTERNS = "single", "agents_as_tools", "swarm", "graph", "workflow", "a2a"
COME_WITH_STRANDS = "pydantic", "httpx", "uvicorn"


def source(pattern):
    return (ROOT / f"patterns/strands_patterns/{pattern}/minimal.py").read_text("utf-8")


@pytest.fixture
def copied(tmp_path):
    """Write a sample into an empty folder, with one piece of its text replaced."""

    def copy(pattern, edit=None):
        code = source(pattern)
        if edit:
            assert code.count(edit[0]) == 1
            code = code.replace(*edit)
        (file := tmp_path / "minimal.py").write_text(code, "utf-8")
        return str(file)

    return copy


@pytest.fixture
def printed(copied, capsys, monkeypatch):
    """Run a copy of a sample. Return what follows each label in its output."""

    def run_sample(pattern, *requests, edit=None):
        monkeypatch.setattr(sys, "argv", ["minimal.py", *requests])
        runpy.run_path(copied(pattern, edit), run_name="__main__")
        found = {}
        for label, value in re.findall(r"^(.+?): (.*)", capsys.readouterr().out, re.M):
            found.setdefault(label, []).append(value)
        return found

    return run_sample


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_sample_imports_only_strands_and_the_kit_and_has_its_policy_last(pattern):
    code = source(pattern)
    nodes = list(ast.walk(ast.parse(code)))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [node.names[0].name for node in nodes if isinstance(node, ast.Import)]
    outside = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
    assert outside <= {"strands", "strands_testkit", *COME_WITH_STRANDS}
    assert code.count("REAL MODEL") == code.count("OfflineModel(") == 1
    assert code.rindex(" Agent(") < code.index("REAL MODEL") < code.index("def offline_")


@pytest.mark.slow
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_copy_in_an_empty_folder_prints_the_same_as_the_module(pattern, copied, tmp_path):
    copy = run(sys.executable, copied(pattern), cwd=tmp_path)
    module = run(sys.executable, "-m", f"strands_patterns.{pattern}", cwd=tmp_path)
    assert (copy.stdout, copy.stderr, module.stderr) == (module.stdout, "", "")
    assert "Route: " in copy.stdout


@pytest.mark.parametrize(
    ("pattern", "request_", "answer"),
    [
        ("single", "Tell me a joke.", "What is its number?"),
        ("single", "Where is B12?", "There is no order B12."),
        ("agents_as_tools", "What is on at the zoo?", "venues: library, theatre, market."),
        ("swarm", "Tell me a joke.", "What is your account number?"),
        ("swarm", "Account 999 is down.", "I cannot find account 999."),
        ("graph", "Tell me a joke.", "I cannot find that claim."),
        ("graph", "Decide C99.", "I cannot find that claim."),
        ("workflow", "Tell me a joke.", "I can vet a supplier."),
        ("workflow", "Vet Initech.", "Not approved. Its credit is unknown"),
        ("a2a", "Tell me a joke.", "For which day of the week?"),
    ],
)
def test_an_unknown_request_gets_a_sensible_answer(printed, pattern, request_, answer):
    [given] = printed(pattern, request_)["Answer"]
    assert answer in given


@pytest.mark.parametrize("pattern", PATTERNS[:-1])
def test_a_blank_request_runs_the_examples(printed, pattern):
    assert printed(pattern, " ") == printed(pattern)


class TestSingle:
    def test_the_second_turn_uses_what_the_first_one_found(self, printed):
        out = printed("single")
        assert out["Answer"] == [
            "Your kettle is with your neighbour at number 9.",
            "Send the kettle back with the label RETURN-A7.",
        ]
        assert out["Tools"] == ["find_order, track_parcel", "return_label"]
        assert out["Who saw the card number of A7"] == ["assistant", "assistant"]

    def test_a_new_agent_for_each_turn_forgets_the_order(self, printed):
        out = printed("single", edit=("answer(question, assistant)", "answer(question)"))
        assert out["Answer"][1].endswith("What is its number?")


class TestAgentsAsTools:
    def test_extractors_read_in_parallel_and_the_lead_sees_no_page(self, printed):
        out = printed("agents_as_tools")
        assert out["Answer"] == [
            "2027-03-04 Poetry night, 2027-03-06 Seed swap, 2027-03-12 The Tempest, "
            "2027-03-18 Chess club"
        ]
        assert out["Route"] == ["lead -> extractor x3 -> lead"]
        assert out["Who saw the text of a page"] == ["extractor"]
        assert out["Who saw the title of an event"] == ["lead, extractor"]

    def test_each_extractor_sees_one_page(self, copied):
        sample = runpy.run_path(copied("agents_as_tools"))
        sample["answer"](sample["QUESTION"])
        pages = [len(call.request.results("read_page")) for call in sample["trace"].calls]
        assert (max(pages), sum(pages)) == (1, 3)

    def test_the_story_shows_each_typed_result_once(self, copied):
        sample = runpy.run_path(copied("agents_as_tools"))
        with sample["trace"].tracking():
            sample["answer"](sample["QUESTION"])
        assert sample["trace"].story().count('"Seed swap"') == 1

    def test_the_lead_knows_only_what_the_tool_returns(self, printed):
        edit = "return result.structured_output", "return Events(events=[])"
        assert printed("agents_as_tools", edit=edit)["Answer"] == ["Nothing is on."]

    def test_a_page_that_gives_no_valid_events_is_named(self, printed):
        [answer] = printed("agents_as_tools", edit=("2027-03-12", "2027-13-45"))["Answer"]
        assert answer.endswith("Chess club, could not read the theatre's page")


class TestSwarm:
    def test_three_requests_take_three_routes_and_one_comes_back(self, printed):
        out = printed("swarm")
        assert out["Route"] == [
            "reception -> engineer",
            "reception -> billing",
            "reception -> engineer -> billing -> engineer",
        ]
        assert out["Answer"][2] == "The line is working again."
        assert out["Who saw the card number"] == ["nobody", "billing", "billing"]
        assert [calls.split(",")[0] for calls in out["Model calls"]] == ["4", "4", "8"]

    def test_the_route_follows_what_a_member_finds(self, printed):
        edit = '"101": "active"', '"101": "suspended"'
        assert printed("swarm", "Account 101.", edit=edit)["Route"] == ["reception -> billing"]

    def test_without_the_context_the_members_go_round_until_the_limit(self, printed):
        with pytest.raises(RuntimeError, match=r"did not finish: .*billing -> engineer -> billing"):
            printed("swarm", "Account 103.", edit=(', {"code": code[0]}', ""))

    def test_a_hand_off_to_nobody_does_not_end_the_members_turn(self, printed):
        edit = 'handoff("billing", "The account', 'handoff("sales", "The account'
        out = printed("swarm", "Account 102.", edit=edit)
        assert out["Model calls"][0].startswith("3,")


class TestGraph:
    def test_both_branches_run_and_the_loop_stops_at_its_cap(self, printed):
        out = printed("graph")
        draft = " -> writer -> reviewer"
        assert out["Route"] == [
            "intake -> assessor" + draft,
            "intake -> investigator" + draft * 2,
            "intake -> investigator" + draft * 3,
        ]
        assert out["Answer"][0] == "Dear Ms Okafor, our decision is: Pay 250 pounds."
        assert out["Answer"][1].endswith("on that day. You may appeal within 30 days.")
        assert out["Answer"][2].startswith("No letter passed review in 3 drafts.")
        assert out["Who saw the bank account"] == ["intake"] * 3

    @pytest.mark.parametrize(("pounds", "node"), [(1000, "assessor"), (1001, "investigator")])
    def test_code_takes_the_branch_on_the_amount(self, printed, pounds, node):
        [route] = printed("graph", "C1", edit=('"pounds": 300', f'"pounds": {pounds}'))["Route"]
        assert route == f"intake -> {node} -> writer -> reviewer"

    def test_an_amount_that_the_model_miscopies_does_not_change_the_branch(self, printed):
        [route] = printed("graph", "C2", edit=('pounds=record["pounds"]', "pounds=80"))["Route"]
        assert route.startswith("intake -> investigator")

    def test_a_join_that_does_not_wait_writes_before_the_decision(self, copied):
        sample = runpy.run_path(copied("graph", (", condition=is_decided", "")))
        sample["answer"]("C2")
        first = next(call for call in sample["trace"].calls if call.agent == "writer")
        assert "From intake" in first.request.prompt and "Refuse" not in first.request.prompt

    def test_output_that_is_never_valid_ends_in_an_error(self, printed):
        with pytest.raises(RuntimeError, match="reached a limit"):
            printed("graph", "C1", edit=('pounds=record["pounds"]', 'pounds="lots"'))

    def test_without_its_edge_from_intake_the_writer_lacks_the_name(self, printed):
        edit = 'builder.add_edge("intake", "writer", condition=is_decided)', ""
        assert printed("graph", "C1", edit=edit)["Answer"][0].startswith("Dear customer,")


class TestWorkflow:
    def test_the_dag_fans_out_and_joins_behind_one_tool(self, printed):
        out = printed("workflow")
        assert out["Route"] == [
            "assistant -> registry -> credit + sanctions -> report -> assistant"
        ]
        assert out["Answer"][0].startswith("Approved.")
        assert out["Who saw the name of Acme's owner"] == ["registry, credit, sanctions"]

    def test_one_failed_check_is_enough(self, printed):
        [answer] = printed("workflow", "Can we buy from Globex?")["Answer"]
        assert answer.startswith("Not approved.") and answer.endswith("listed.")

    def test_a_misspelt_owner_is_not_taken_as_clear(self, printed):
        [answer] = printed("workflow", "Vet Globex", edit=("by Rex Vane", "by Rex Vain"))["Answer"]
        assert answer.startswith("Not approved.")

    def test_the_report_knows_only_the_steps_that_it_needs(self, printed):
        [answer] = printed("workflow", edit=('["credit", "sanctions"]', '["credit"]'))["Answer"]
        assert answer.startswith("Not approved.") and answer.endswith("unknown.")

    def test_a_join_waits_for_a_longer_branch(self, printed):
        edit = '"sanctions": ["registry"]', '"sanctions": ["registry", "credit"]'
        assert printed("workflow", edit=edit)["Route"] == [
            "assistant -> registry -> credit -> sanctions -> report -> assistant"
        ]

    def test_a_step_that_fails_is_reported(self, printed):
        edit = '"report": offline_report', '"report": lambda request: 1 / 0'
        assert printed("workflow", edit=edit)["Answer"] == ["The vetting failed, so I cannot say."]


class TestA2A:
    def test_each_process_keeps_its_own_data(self, printed):
        out = printed("a2a")
        assert out["Answer"] == ["A room is free at 120 pounds. That is within budget."]
        assert out["Route"] == ["assistant", "hotel"]
        assert out["Who saw the guest list"] == ["nobody", "hotel"]
        assert out["Who saw our budget"] == ["assistant", "nobody"]

    @pytest.mark.parametrize(
        ("day", "edit", "answer"),
        [
            ("Saturday", None, "A room is free at 210 pounds. That is over budget."),
            ("Monday", None, "We are full."),
            ("Friday", ("has a room on", "has a table on"), "I know of no agent with rooms."),
            ("Friday", (": offline_hotel", ": lambda request: 1 / 0"), "The hotel did not answer."),
        ],
    )
    def test_the_answer_follows_the_hotels_data_and_its_card(self, copied, day, edit, answer):
        assert runpy.run_path(copied("a2a", edit))["answer"](f"A room for {day}.") == answer

    @pytest.mark.slow
    def test_the_hotel_serves_its_card_until_its_input_ends(self, copied):
        command, pipe = [sys.executable, copied("a2a"), "--serve"], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as hotel:
            with urlopen(f"{hotel.stdout.readline().strip()}/.well-known/agent-card.json") as card:
                assert json.load(card)["name"] == "hotel"
            hotel.communicate(timeout=30)
        assert hotel.returncode == 0
