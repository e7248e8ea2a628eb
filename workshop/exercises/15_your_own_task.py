"""Compare the patterns on a task from your own work.

This exercise uses our `strands-patterns` command and its task file format, which are not part of
Strands. Open my_task.py, which is beside this file. It lists roles (each is one agent's prompt and
tools) and shows good runs. The command builds the roles in all six patterns. In this folder, run:

    strands-patterns compare --scenario my_task.py

1. Some rows are wrong. Read why, and fix the roles.
2. Replace the whole hotel example with your own task. It needs at least three roles, and two cases
   that call different sets of tools. Every role must have work in some case.
3. Take the advice, and generate that pattern as a project. Its `team.py` is plain Strands.

    strands-patterns new PATTERN my-project --scenario my_task.py

Only tools in LOOKUPS really run. For any other call, give the result with `.returns(...)`. EFFECTS
lists the tools that change something. The full format is in docs/own-task.md.

Predict: which pattern will be advised for your task, and what would change that advice?
"""

import my_task
from click.testing import CliRunner

from strands_lab.cli import main
from strands_patterns import Turn

# The tests. Leave them as they are.


def test_every_pattern_gets_the_task_right():
    printed = CliRunner().invoke(main, ["compare", "--scenario", my_task.__file__, "--check"])
    print(printed.output)
    assert printed.exit_code == 0, "`compare` found a mistake. Its output, above, says which."


def test_the_task_is_larger_than_the_example_and_does_not_reuse_it():
    """No test can know that a task is really yours. This one checks that you have described one."""
    calls = [tools_called(case) for case in my_task.CASES.values()]
    roles = my_task.ROLES
    assert len(roles) >= 3, "The roles work. Now describe your own task, with at least three roles."
    assert len(set(calls)) >= 2, "Show at least two cases that call different sets of tools."
    for role in roles:
        own = {one.tool_name for one in role.tools} | {role.name}
        assert any(own & called for called in calls), f"No case gives {role.name} any work."
        assert not own & {"find_room", "book"}, f"{role.name} still has the hotel example's tool."


def tools_called(part):
    """Return the tools that a case calls, and the roles that it has write with `says`."""
    if isinstance(part, Turn):
        return tools_called(part.steps)
    if isinstance(part, list | tuple):
        return frozenset().union(*map(tools_called, part))
    return frozenset({getattr(part, "name", None) or getattr(part, "role", None)} - {None})
