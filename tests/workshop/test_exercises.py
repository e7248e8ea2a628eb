"""Each exercise, as an attendee sees it: unsolved, answered wrongly, and answered rightly."""

import re
import shutil

import pytest

from strands_lab.workshop.course import (
    SHIPPED,
    answer_file_of,
    number_of,
    pytest_arguments,
    read_results,
)
from strands_lab.workshop.screen import screen_of
from support.workshop_answers import RIGHT, WRONG

TESTS = "# The tests. Leave them as they are."
EXERCISES = {number_of(file): file.name for file in sorted(SHIPPED.glob("exercises/[0-9]*.py"))}
LESSONS = {  # What the screen must show before the exercise is solved, in this order.
    1: ["master has no tool", "I cannot tell."],
    2: ["the planner's requests: ", " then 3,", " then 3,", " then 3,"],
    3: ["FAILED reader(input='walk.html')", "Your weekend is set."],
    4: ["The editor's whole prompt", "The booking is in order.", "never saw HALL-"],
    5: ["FAILED Swarm", "status is FAILED", "40 model calls"],
    6: ["triage -> billing", "triage -> repairs", r"'billing\n'"],
    7: ["publish(based_on=['draft'])", "check -> editor", "publish(based_on=['check', 'draft'])"],
    8: ["FAILED Graph", "status is FAILED", "nothing was published"],
    9: ["assistant -> summary", "No agent named 'prices' ran"],
    10: ["Nobody answered.", "answered: 0"],
    11: ["customer_id='priya@example.com'", "paid with no look-up"],
    12: ["refund(order='A-", "refund(order='yes')"],
    13: ["Choose a pattern for 'usual'"],
    14: ["I do not know.", "The oldest starts: 'Message 11."],
    15: ["graph", "wrong", "R-12"],
    16: ["pay(invoice='INV-1')", "pay(invoice='INV-1')", "paid 2 times"],
    17: ["multiagent_node_stream", "'data': 'Private", "'node_id': 'writer'", "saw nothing"],
    18: ["balance(user='bob')", "ada was given bob's balance"],
    19: ["no function named `answer`"],
    20: ["gym: there is no answer yet"],
}
OURS = {13, 15}  # They teach the strands-patterns command.
ANSWERING_FUNCTIONS = {
    1: "harbour_master",
    2: "planner",
    3: "planner",
    4: "scout",
    5: "team",
    6: "help_desk",
    7: "newsroom",
    8: "press",
    10: "library_app",
    11: "before_tool_call",
    12: "resume",
    14: "recall",
    16: "cashier",
    18: "balance",
    19: "answer",
}


@pytest.fixture
def check(pytester, monkeypatch):
    """Check one exercise as the command does, but in this process."""
    monkeypatch.delenv("PYTEST_PLUGINS")

    def run(folder, number, edits=None):
        exercise = SHIPPED / folder / EXERCISES[number]
        for file in (exercise, answer_file_of(exercise)):
            shutil.copy(file, pytester.path)
        answer = pytester.path / answer_file_of(exercise).name
        code, *tests = answer.read_text("utf-8").partition(TESTS)
        for old, new in (edits or {}).items():
            assert code.count(old) == 1, old
            code = code.replace(old, new)
        answer.write_text("".join([code, *tests]), "utf-8")
        results = pytester.path / "results.jsonl"
        pytester.runpytest(*pytest_arguments(results), exercise.name)
        return read_results(results)

    return run


def each_number(slow):
    cases = [pytest.param(n, marks=[pytest.mark.slow] * (n in slow)) for n in EXERCISES]
    return pytest.mark.parametrize("number", cases)


def each(answers, quick=()):
    cases = [
        pytest.param(a, id=f"{a.number}, {a.name}", marks=[pytest.mark.slow] * (a not in quick))
        for a in answers
    ]
    return pytest.mark.parametrize("answer", cases)


@each_number(slow={15, 17, *list(EXERCISES)[1::2]})
def test_an_unsolved_exercise_shows_its_lesson_and_what_its_first_hint_points_at(check, number):
    results = check("exercises", number)
    screen = screen_of(results)
    assert results[-1].problem
    assert re.search(".*".join(map(re.escape, LESSONS[number])), screen, re.DOTALL), screen
    assert len(screen.splitlines()) < 45 and "Traceback" not in screen

    hints = (SHIPPED / "hints" / EXERCISES[number]).with_suffix(".txt").read_text("utf-8")
    quoted = re.findall("`(.*?)`", " ".join(hints.split("\n\n")[0].split()))
    code = (SHIPPED / "exercises" / EXERCISES[number]).read_text("utf-8")
    assert quoted[0] in (code if number == 20 else screen)
    assert [text for text in quoted if text not in screen + code] == []


@each_number(slow={*OURS, *list(EXERCISES)[1::2]})
def test_a_solution_passes_the_same_tests(check, number):
    exercise, solution = (
        (SHIPPED / folder / EXERCISES[number]).read_text("utf-8")
        for folder in ("exercises", "solutions")
    )
    assert exercise.split(TESTS)[1] == solution.split(TESTS)[1]
    assert exercise.split('"""')[1] == solution.split('"""')[1]
    assert "Predict:" in exercise and "TODO" not in solution
    assert {result.problem for result in check("solutions", number)} == {""}


@each(WRONG, quick=WRONG[::16])
def test_a_wrong_answer_fails_and_is_told_why_in_a_few_lines(check, answer):
    problem = check("solutions", answer.number, answer.edits)[-1].problem
    assert problem and answer.told in problem
    assert len(problem.splitlines()) <= 3
    assert "site-packages" not in problem and "offline." not in problem


@pytest.mark.slow
def test_renaming_the_examples_tools_does_not_make_a_task_your_own(check):
    edits = {
        "def book(": "def reserve(",
        "tools=[book])": 'tools=[reserve], needs=["finder"])',
        'call("book"': 'call("reserve"',
        '["book"]': '["reserve"]',
    }
    compared, described = check("exercises", 15, edits)
    assert not compared.problem and "at least three roles" in described.problem


@each(RIGHT)
def test_another_right_answer_passes(check, answer):
    assert {result.problem for result in check("solutions", answer.number, answer.edits)} == {""}


@pytest.mark.slow
@pytest.mark.parametrize(("number", "function"), ANSWERING_FUNCTIONS.items())
def test_an_async_answer_passes(check, number, function):
    edits = {f"def {function}(": f"async def {function}("}
    assert {result.problem for result in check("solutions", number, edits)} == {""}


def test_every_exercise_has_all_its_parts():
    stems = [name.removesuffix(".py") for name in EXERCISES.values()]
    for folder in ("solutions", "hints"):
        assert sorted(file.stem for file in (SHIPPED / folder).glob("[0-9]*")) == stems
    assert list(LESSONS) == list(EXERCISES) == sorted({answer.number for answer in WRONG})
    assert (SHIPPED / "exercises/parcel_desk.py").read_text() == ""


@pytest.mark.parametrize("number", EXERCISES)
def test_an_exercise_says_whether_it_teaches_strands_or_this_project(number):
    _, brief, code = (SHIPPED / "solutions" / EXERCISES[number]).read_text("utf-8").split('"""', 2)
    is_ours = bool(re.search("from strands_(patterns|lab|team)", code))
    assert is_ours == (number in OURS) == ("not part of Strands" in " ".join(brief.split()))
