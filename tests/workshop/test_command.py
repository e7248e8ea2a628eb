"""`strands-patterns workshop`, which starts pytest in a process of its own."""

import shutil
import sys

import pytest

from strands_lab.workshop.course import SHIPPED
from support.processes import run

pytestmark = pytest.mark.slow


@pytest.fixture
def room(cli, tmp_path):
    cli("workshop", "init", tmp_path)
    return lambda *words, code=0: cli("workshop", "--dir", tmp_path, *words, code=code)


def test_it_shows_the_finished_exercise_and_then_the_next(room, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--deselect 02_")
    shutil.copy(SHIPPED / "solutions/01_first_agent.py", tmp_path / "exercises")
    (tmp_path / "exercises/07_the_join.py").write_text("def broken(:")  # It is not yet its turn.
    said = room(code=1).out
    assert said.index("01_first_agent.py: done") < said.index("02_keep_the_page_out.py: not done")
    assert said.index("master: high_tide(") < said.index("planner: fetch_page(")
    assert "1 of 20 exercises are done" in said
    assert "SyntaxError: " in room(7, code=1).out


def test_it_shows_what_the_attendee_prints_as_text_and_the_requests_if_asked(room, tmp_path):
    file = tmp_path / "exercises/01_first_agent.py"
    code = file.read_text().replace("    prompt =", "    print('MINE\\x1b[2J')\n    prompt =")
    file.write_text(code, "utf-8-sig", newline="\r\n")  # As Notepad saves it.
    said = room(1, code=1).out
    assert "Printed:\n  MINE\\x1b[2J\n\n" in said and "You answer questions" not in said
    assert "You answer questions" in room(1, "--requests", code=1).out


def test_an_exercise_without_its_tests_is_not_done(room, tmp_path):
    (tmp_path / "exercises/01_first_agent.py").write_text("")
    assert "lost its tests" in room(1, code=1).out
    assert "0 of 20" in room(code=1).out


def test_a_copy_of_an_exercise_is_ignored(room, tmp_path):
    file = tmp_path / "exercises/01_first_agent.py"
    shutil.copy(file, file.with_name("01_first_agent copy.py"))
    shutil.copy(SHIPPED / "solutions" / file.name, file)
    assert "1 of 20" in room(code=1).out


def test_a_file_in_utf_16_gets_a_message_that_names_the_cause(room, tmp_path):
    file = tmp_path / "exercises/01_first_agent.py"
    file.write_text(file.read_text(), "utf-16")
    said = room(1, code=1).out
    assert "Save it as UTF-8" in said and "importlib" not in said


def test_an_endless_loop_is_stopped_and_its_line_is_named(room, tmp_path, monkeypatch):
    monkeypatch.setattr("strands_lab.workshop.course.SECONDS_FOR_A_TEST", 4)
    code = (SHIPPED / "solutions/01_first_agent.py").read_text()
    code = code.replace("return TIDES[port]", "while True: __import__('time').sleep(1)")
    (tmp_path / "exercises/01_first_agent.py").write_text(code)
    said = room(1, code=1).out
    assert "stopped after 4 seconds" in said and ": while True:" in said


def test_it_gives_hints_in_turn_and_overwrites_nothing(room, cli, tmp_path):
    assert "exists already" in cli("workshop", "init", tmp_path, code=2).err
    assert "from 1 to 20" in room(21, code=2).err
    assert [room("hint", 2).out.count("Hint") for _ in range(4)] == [1, 2, 3, 3]
    assert "master has no tool" in room("hint").out
    assert "+    reader = Agent(" in room("solution", 2).out
    assert "+def answer(" in room("solution", 19).out
    assert "parcel_desk.py, and run" in room(19, code=1).out


def test_the_project_that_exercise_15_ends_with_passes_its_tests(cli, tmp_path):
    task = SHIPPED / "solutions/my_task.py"
    cli("new", "graph", tmp_path / "mine", "--scenario", task)
    assert "def test_" not in (tmp_path / "mine/roles.py").read_text("utf-8")
    assert " passed" in run(sys.executable, "-m", "pytest", "-q", cwd=tmp_path / "mine").stdout
