"""A new task: find which of six long contracts renew by themselves, with a small context window.

This file is also a task for the lab. From its folder, run:

    strands-patterns compare --scenario 13_choose_a_pattern.py --context-window 2000

Add a pattern that can do the job, and defend it with a figure from that table. Any wiring will
do in which agents named "lead" or "reader" do the reading.

Predict: which will your pattern lower, the total of tokens or the largest request? Check it with
--context-window 20000.
"""

import json
import re
import subprocess
import sys
from secrets import token_hex

from strands import Agent, tool

from strands_scenarios.workshop import result_of
from strands_testkit import call


def reading_tool(contracts):
    @tool
    def read(name: str) -> str:
        """Get a contract's text."""
        return contracts[name]

    return read


def single(contracts, model_for):
    options = {"tools": [reading_tool(contracts)], "callback_handler": None}
    lead = Agent(model_for("lead"), name="lead", context_manager=False, **options)
    return str(lead(" ".join(contracts)))


def one_reader_each(contracts, model_for):
    options = {"tools": [reading_tool(contracts)], "callback_handler": None}
    readers = {name: Agent(model_for("reader"), name="reader", **options) for name in contracts}
    return "".join(str(reader(name)) for name, reader in readers.items())


PATTERNS = {"single": single, "one-reader-each": one_reader_each}
CHOICE, PEAK = "one-reader-each", 599


# The task and the tests. Read them, but leave them as they are.


def model(request):
    """Calls its tool for each contract in its prompt, and repeats the renewals that it sees."""
    results = [use.result for use in request.results()]
    if request.tool_specs and not results:
        spec = request.tool_specs[0]
        argument = next(iter(spec["inputSchema"]["json"]["properties"]))
        names = dict.fromkeys(re.findall(r"contract-\d", request.prompt))
        return [call(spec["name"], **{argument: name}) for name in names]
    return " ".join(re.findall(r"RENEWS:\w+", " ".join([request.prompt, *results]))) or "None."


def six_contracts():
    terms = "The parties agree as follows. " * 70
    return {f"contract-{n}": terms + f"RENEWS:{token_hex(4)}" * (n % 2) for n in range(6)}


def judge(contracts, result):
    renewals = (set(re.findall(r"RENEWS:\w+", str(text))) for text in (contracts, result))
    return next(renewals) == next(renewals)


CASES = {"six": six_contracts()}
POLICIES = {"lead": model, "reader": model}
FACTS = {"contract text": "The parties agree"}


def test_the_chosen_pattern_does_the_job_in_a_small_window(offline):
    def model_for(role):
        offline.policy(role, POLICIES[role])
        return offline.model(role)

    offline.context_window = 2000
    contracts = six_contracts()
    assert judge(contracts, result_of(PATTERNS[CHOICE](contracts, model_for)))
    assert all(offline.trace.seen_by(text) for text in contracts.values()), "A model must read."


def test_the_figure_is_the_one_that_compare_gives():
    command = [sys.executable, "-m", "strands_lab", "compare", "--scenario", __file__]
    printed = subprocess.run([*command, "--format", "json"], capture_output=True, text=True)
    assert printed.stdout, printed.stderr
    peaks = {
        r["pattern"]: r["metrics"]["peak_context_tokens"]
        for r in json.loads(printed.stdout)["runs"]
    }
    assert peaks[CHOICE] == PEAK < peaks["single"]
