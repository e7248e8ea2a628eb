"""Your own task: say who is on the team, show one good run, and let the lab try six patterns.

From this file's folder:

    strands-patterns compare --scenario 15_your_own_task.py

1. Two rows are wrong. Read why, and mend the roles.
2. Replace the tools, the roles and the example with a job from your own work. A tool can be
   empty if its call has `.returns(...)`. Only those in LOOKUPS really run.
3. Take the advice, and get that pattern as a project of your own:

    strands-patterns new PATTERN my-project --scenario 15_your_own_task.py

Predict: which pattern will be advised for your job, and what would change that?
"""

import subprocess
import sys

from strands import tool

from strands_patterns import Role, Turn
from strands_testkit import call


@tool
def find_room(guests: int) -> str:
    """Find a free room."""
    return "Room R-12 is free."


@tool
def book(room: str) -> str:
    """Book a room."""
    raise NotImplementedError


ROLES = [
    Role("finder", "You find rooms.", tools=[find_room]),
    # TODO: say whose findings the booker uses. Then make this file your own.
    Role("booker", "You book rooms.", tools=[book]),
]
CASES = {
    "two-guests": Turn(
        "Book a room for 2.",
        call("find_room", guests=2),
        call("book", room="R-12").returns("Booked."),
        "You have room R-12.",
    )
}
LOOKUPS = ["find_room"]
EFFECTS = ["book"]


# The tests. Read them, but leave them as they are.


def python(*words, folder=None):
    done = subprocess.run([sys.executable, "-m", *words], cwd=folder, capture_output=True)
    if done.returncode:
        raise AssertionError((done.stdout + done.stderr).decode(errors="replace"))


def test_no_pattern_gets_it_wrong_and_a_new_project_passes_its_own_tests(tmp_path):
    python("strands_lab", "compare", "--scenario", __file__, "--check")
    python("strands_lab", "new", "workflow", str(tmp_path), "--scenario", __file__)
    python("pytest", "-q", folder=tmp_path)


def test_the_task_is_your_own():
    tools = {tool.tool_name for role in ROLES for tool in role.tools}
    assert tools != {"find_room", "book"}, "The roles are mended. Now put your own job in."
