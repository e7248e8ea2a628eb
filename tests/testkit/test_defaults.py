"""How the kit behaves in a project that has no pytest settings."""

import pytest

APP = '''
import socket
from strands import Agent, tool
from strands.models import BedrockModel

ran = []

@tool
def pay_out(order: str) -> str:
    """Pay."""
    ran.append(order)
    return "Paid."

class Client:
    def converse_stream(self, **_):
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()).close()
        ran.append("provider")
        return {"stream": [{"messageStart": {"role": "assistant"}},
                           {"messageStop": {"stopReason": "end_turn"}}]}

def ask():
    model = BedrockModel(model_id="m", region_name="eu-west-1")
    Client.meta, model.client = model.client.meta, Client()
    Agent(model, name="desk", tools=[pay_out], callback_handler=None)("Pay A7.")
'''
FORGOTTEN = """
import app

def test_forgotten():
    app.ask()
"""
WITH_THE_KIT = """
import app
from strands_testkit import call

def test_it(offline):
    offline.SET_UP
    offline.script("desk", call("pay_out", order="A7"), "Paid.")
    app.ask()

def test_nothing_ran():
    assert not app.ran
"""


@pytest.mark.parametrize("set_up", ['stub("payout")', 'never_run("pay_outs")'])
def test_a_misspelt_name_fails_and_the_real_tool_does_not_run(pytester, set_up):
    pytester.makepyfile(app=APP, test_it=WITH_THE_KIT.replace("SET_UP", set_up))
    result = pytester.runpytest()
    result.assert_outcomes(failed=1, passed=1)
    result.stdout.fnmatch_lines(["*No tool is called*Did you mean 'pay_out'?*"])


def test_a_forgotten_fixture_reaches_no_provider_even_in_a_file_that_runs_alone(pytester):
    pytester.makepyfile(app=APP, test_forgotten=FORGOTTEN, test_it=WITH_THE_KIT)
    result = pytester.runpytest_subprocess("test_forgotten.py")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*A real model was called*"])


def test_the_guard_can_be_turned_off(pytester):
    pytester.makepyfile(app=APP, test_forgotten=FORGOTTEN, test_it=WITH_THE_KIT)
    words = "test_forgotten.py", "-o", "offline_guard=false"
    pytester.runpytest_subprocess(*words).assert_outcomes(passed=1)


def test_a_suite_that_never_uses_the_kit_is_left_alone(pytester):
    pytester.makepyfile(app=APP, test_forgotten=FORGOTTEN)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
