"""Tests that would pass by accident on a plain stub. Each must go red, and say why."""

import pytest

HEAD = """
from strands import Agent
from strands_testkit import *
from support.order_desk import answer, lookup

ASK, LOOK = call("ask_clerk", question="Where?"), call("lookup", order="A7")

def test_it(offline):
    def run(*clerk):
        offline.script("lead", ASK, "Shipped.")
        if clerk:
            offline.script("clerk", *clerk)
        assert answer("Where is A7?") == "Shipped."
"""

FALSE_TESTS = {
    "script runs out": ("run(LOOK)", "clerk's model call 2: its script of 1 step(s) has run out"),
    "step left unused": ("run(LOOK, 'Yes.', 'Spare.')", "clerk left 1 step(s) unused: ['Spare.']"),
    "agent with no script": ("run()", "clerk's model call 1: it has no script or policy"),
    "misspelt agent": ("offline.script('clark', 'Hi.'); run('Yes.')", "clark left 1 step(s)"),
    "policy raises": (
        "offline.policy('clerk', lambda request: 1 / 0); run()",
        "clerk's model call 1: its policy raised ZeroDivisionError",
    ),
    "policy calls pytest.fail in a Graph": (
        "import pytest, strands.multiagent as m\n"
        "    offline.policy('solo', lambda request: pytest.fail('wrong prompt'))\n"
        "    graph = m.GraphBuilder(); graph.add_node(Agent(name='solo'), 'solo')\n"
        "    try: graph.build()('Go')\n    except Exception: pass",
        "solo's model call 1: its policy raised",
    ),
    "only seen by one of two unnamed agents": (
        "offline.script('unnamed', 'A.', 'B.')\n"
        "    for role in 'xy': Agent(system_prompt=role)('SECRET')\n"
        "    offline.trace.assert_only_seen_by('SECRET', 'unnamed')",
        "2 agents are called 'unnamed'",
    ),
    "a name by prompt, for an agent that has its own": (
        "offline.name('clerk', prompt='orders'); offline.script('clerk', 'Hi.')\n"
        "    Agent(name='lead', system_prompt='You ask about orders.')('Hi')",
        "lead's model call 1: it has no script",
    ),
    "budget with a request that overflowed": (
        "offline.context_window = 50; offline.script('solo')\n"
        "    try: Agent(name='solo')('word ' * 400)\n"
        "    except Exception: offline.trace.assert_budget(context=100)",
        "tokens of context, over the budget of 100",
    ),
    "policy returns nothing": (
        "offline.policy('clerk', lambda request: None); run()",
        "None is not a step",
    ),
    "tool not offered": ("run(call('refund'))", "calls 'refund', but the tools on offer are"),
    "output not asked for": ("run(output(x=1))", "structured output, but none was asked for"),
    "endless loop": (
        "offline.max_calls = 9; offline.policy('clerk', lambda request: LOOK); run()",
        "the run exceeded offline.max_calls (9)",
    ),
    "loop that retries on errors": (
        "offline.max_calls = 9\n    while True:\n"
        "        try: Agent(callback_handler=None)('Hi')\n        except Exception: pass",
        "the run exceeded offline.max_calls (9)",
    ),
    "mistake caught by the test": (
        "import pytest\n    with pytest.raises(Exception): Agent(name='solo')('Hi')",
        "solo's model call 1: it has no script",
    ),
    "never saw, and never ran": (
        "run(LOOK, 'Yes.'); offline.trace.assert_never_saw('auditor', 'TRACKING-42')",
        "auditor never ran. Agents that ran: lead, clerk",
    ),
    "never saw what nobody saw": (
        "run(LOOK, 'Yes.'); offline.trace.assert_never_saw('lead', 'TRACKING-24')",
        "No agent saw 'TRACKING-24'",
    ),
    "never saw, hidden by escapes": (
        "run(LOOK, 'Yes.'); offline.trace.assert_never_saw('clerk', 'said \"leave it\"\\nat')",
        "in clerk's model call 2",
    ),
    "saw only its own words": (
        "run(['SECRET', LOOK], 'Yes.'); offline.trace.assert_saw('clerk', 'SECRET')",
        "clerk never saw 'SECRET'",
    ),
    "budget with no run": ("offline.trace.assert_budget(calls=5)", "No agent ran"),
    "request that a provider rejects": (
        "offline.script('solo', 'Hi.')\n"
        "    Agent(name='solo', messages=[{'role': 'assistant', 'content': [{'text': 'A'}]}])('B')",
        "a real provider would reject this request",
    ),
}


@pytest.mark.parametrize(("body", "message"), FALSE_TESTS.values(), ids=FALSE_TESTS)
def test_a_false_test_goes_red(pytester, body, message):
    pytester.makepyfile(f"{HEAD}    {body}")
    result = pytester.runpytest("-p", "no:hypothesispytest")
    result.assert_outcomes(failed=1)
    assert message in result.stdout.str().partition("\nE ")[2].partition("Captured")[0]


def test_the_true_test_is_green(pytester):
    body = "run(LOOK, 'Yes.'); offline.trace.assert_only_seen_by('TRACKING-42', 'clerk')"
    pytester.makepyfile(f"{HEAD}    {body}")
    pytester.runpytest().assert_outcomes(passed=1)


@pytest.mark.parametrize(
    "body", ["run(LOOK)", "run('No.'); offline.trace.assert_saw('lead', 'x9')"]
)
def test_a_failure_shows_the_trace_and_hides_the_kits_frames(pytester, body):
    pytester.makepyfile(f"{HEAD}    {body}")
    output = pytester.runpytest().stdout.str()
    assert "== clerk" in output.partition("Captured offline trace")[2]
    assert "strands_testkit/" not in output.partition("Captured")[0]


def test_a_mistake_in_another_fixtures_teardown_is_an_error(pytester):
    pytester.makepyfile("""
        import contextlib, pytest
        from strands import Agent

        @pytest.fixture
        def late(offline):
            yield
            with contextlib.suppress(Exception):
                Agent(name="late")("Hi")

        def test_it(late):
            pass
    """)
    pytester.runpytest().assert_outcomes(passed=1, errors=1)
