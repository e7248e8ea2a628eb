"""Choose a pattern from measurements.

This exercise uses our `strands-patterns` command, which is not part of Strands. You write no agent.
The command reads the task that is described below, builds it in all six patterns, and runs each on
the offline model. From this file's folder, run:

    strands-patterns compare --scenario 13_choose_a_pattern.py

The task is to read six long contracts, and add one reminder to a calendar. For each situation,
choose the pattern that is correct and has the lowest figure in the `cost` column.

    usual     The model has a large context window, and agents pass on short summaries.
    small     The model's context window is only 8,000 tokens.
    verbose   The window is large, but each agent passes on everything that it has read.

`strands-patterns compare --help` has an option for each of the last two situations.

Predict: will one pattern win in all three?
"""

import json
import re

import pytest
from click.testing import CliRunner
from strands import tool

from strands_lab.cli import main
from strands_patterns import Role, Turn
from strands_testkit import call

# TODO: for each situation, give your pattern and its cost, as in ("workflow", 12345).
CHOICES = {
    "usual": (None, 0),
    "small": (None, 0),
    "verbose": (None, 0),
}


# The task. `Role` and `Turn` are ours: a role is one agent's prompt and tools, and a turn is an
# example of a good run, for the offline model to follow.


@tool
def read_contract(name: str) -> str:
    """Get a contract's text."""
    return f"Contract {name}. " + "The parties agree as follows. " * 400 + "It renews on 1 May."


@tool
def add_reminder(text: str) -> str:
    """Add a reminder to the calendar."""
    raise NotImplementedError


def contracts_in(reports):
    return re.findall(r"C-\d+", reports["user"])


NAMES = [f"C-10{number}" for number in range(1, 7)]
ROLES = [
    Role("reader", "You find when contracts renew.", tools=[read_contract], each=contracts_in),
    Role("planner", "You add reminders.", tools=[add_reminder], needs=["reader"]),
]
CASES = {
    "six": Turn(
        f"Remind me before these renew: {', '.join(NAMES)}",
        [call("read_contract", name=name) for name in NAMES],
        call("add_reminder", text="Six contracts renew on 1 May.").returns("Added."),
        "I added a reminder.",
    )
}
LOOKUPS, EFFECTS = ["read_contract"], ["add_reminder"]


# The tests. Leave them as they are.

OPTIONS = {
    "usual": [],
    "small": ["--context-window", "8000"],
    "verbose": ["--hand-over", "everything"],
}


@pytest.mark.parametrize("situation", OPTIONS)
def test_the_choice_is_the_cheapest_correct_pattern(situation):
    pattern, cost, *more = CHOICES[situation]
    assert not more, f"For {situation!r}, write the cost without a comma."
    assert pattern, f"Choose a pattern for {situation!r}. The command is at the top of the file."
    words = ["compare", "--scenario", __file__, "--format", "json", *OPTIONS[situation]]
    printed = CliRunner().invoke(main, words)
    assert printed.stdout, printed.stderr
    runs = {run["pattern"]: run for run in json.loads(printed.stdout)["runs"]}
    costs = {name: run["cost"]["uncached"] for name, run in runs.items() if run["correct"]}

    where = f"In the situation {situation!r}"
    assert pattern in runs, f"{pattern!r} is not a pattern. They are: {', '.join(runs)}."
    assert pattern in costs, f"{where}, {pattern} does not finish. {runs[pattern].get('why')}"
    assert costs[pattern] == min(costs.values()), f"{where}, {pattern} is not the cheapest."
    assert cost == costs[pattern], (
        f"{where}, {pattern} is right, but its `cost` column is not {cost}."
    )
