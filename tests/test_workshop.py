import shutil

import pytest

from support.processes import ROOT

WORKSHOP = ROOT / "workshop"
REASONS = {
    "01_first_agent": "It asked for: no tool",
    "02_keep_the_page_out": "planner saw 'Small print.'",
    "03_twice_at_once": "already processing a request",
    "04_the_lost_fact": "Seen by: scout, checker.",
    "05_ping_pong": "used 40 model calls, over the budget of 12",
    "06_conditional_edge": "The path was triage -> billing -> repairs",
    "07_the_join": "editor -> editor, not",
    "08_capped_review": "writer -> reviewer, not",
    "09_dag_as_a_tool": "The path was summary, not",
    "10_a2a": "librarian never ran",
    "11_provenance": "An invented refund was paid.",
    "12_approve_and_resume": "The run is still waiting.",
    "13_choose_a_pattern": "overflows the context window of 2,000",
    "14_the_long_conversation": "receptionist never saw 'CODE-",
    "15_your_own_task": "booker",
    "16_paid_twice": "The payments were INV-1, INV-1, INV-2.",
    "17_stream_a_graph": "The reply came in one piece.",
    "18_who_is_asking": "Ada was given Bob's balance.",
}
OWN_TASK = "15_your_own_task"  # It runs the command line, and has no trace of its own.
EACH = [pytest.param(name, marks=[pytest.mark.slow] * (name == OWN_TASK)) for name in REASONS]
ANSWERS = {  # The function that holds each answer. Exercise 9's is async already.
    "01": "harbour_master",
    "02": "planner",
    "03": "planner",
    "04": "scout",
    "05": "team",
    "06": "help_desk",
    "07": "newsroom",
    "08": "press",
    "10": "library_app",
    "11": "before_tool_call",
    "12": "resume",
    "13": "one_reader_each",
    "14": "recall",
    "18": "balance",
}


def alone(pytester, folder, name):
    return pytester.runpytest(shutil.copy(WORKSHOP / folder / f"{name}.py", pytester.path))


@pytest.mark.parametrize("name", EACH)
def test_an_exercise_fails_for_its_reason_and_shows_the_trace(pytester, name):
    result = alone(pytester, "exercises", name)
    assert result.parseoutcomes()["failed"] and "errors" not in result.parseoutcomes()
    assert any(line.startswith("E ") and REASONS[name] in line for line in result.outlines)
    assert name == OWN_TASK or "Captured offline trace" in result.stdout.str()


@pytest.mark.parametrize(("number", "function"), ANSWERS.items())
@pytest.mark.slow
def test_an_async_answer_passes_too(pytester, number, function):
    [solution] = WORKSHOP.glob(f"solutions/{number}_*.py")
    code = solution.read_text().replace(f"def {function}(", f"async def {function}(")
    assert code != solution.read_text()
    assert pytester.runpytest(pytester.makepyfile(code), "-k", "not the_figure").ret == 0


@pytest.mark.parametrize("name", EACH)
def test_a_solution_passes_the_same_tests(pytester, name):
    exercise, solution = (
        (WORKSHOP / folder / f"{name}.py").read_text() for folder in ("exercises", "solutions")
    )
    assert (
        exercise.split("leave them as they are")[1] == solution.split("leave them as they are")[1]
    )
    assert "Predict:" in exercise and "TODO" in exercise and "TODO" not in solution
    assert alone(pytester, "solutions", name).ret == 0


@pytest.mark.parametrize("folder", ["exercises", "solutions", "hints"])
def test_every_exercise_has_all_its_parts(folder):
    assert sorted(file.stem for file in (WORKSHOP / folder).glob("[0-9]*")) == list(REASONS)


@pytest.mark.slow
def test_the_command_moves_on_gives_hints_in_turn_and_overwrites_nothing(
    cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--deselect 02_")
    cli("workshop", "init", tmp_path)
    shutil.copy(WORKSHOP / "solutions/01_first_agent.py", tmp_path / "exercises")
    assert "exists already" in cli("workshop", "init", tmp_path, code=2).err
    here = "workshop", "--dir", tmp_path
    said = cli(*here, code=1).out
    assert "done  01_first_agent\nnext  02_keep" in said
    assert said.index("master: high_tide(") < said.index("planner: fetch_page(")
    assert "The largest request was master's" in cli(*here, 1).out
    assert "06_conditional_edge.py, and run" in cli(*here, 6, code=1).out
    assert "from 1 to 18" in cli(*here, 19, code=2).err
    assert [cli(*here, "hint", 2).out.count("Hint") for _ in range(4)] == [1, 2, 3, 3]
    assert "+    reader = Agent(" in cli(*here, "solution", 2).out
