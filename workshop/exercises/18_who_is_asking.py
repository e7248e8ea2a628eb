"""Identity: let your code, and not the model, say who is asking.

Ada is signed in, and tells the agent that she is Bob. The tool believes whatever name the model
gives it, so she gets Bob's balance. Pass the signed-in user to the tool in `invocation_state`.
You write plain Strands.

Predict: once this is fixed, will the model ever see Ada's name?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/tools/custom-tools/
"""

import asyncio
import threading
from random import randint

import pytest
from strands import Agent, tool

from strands_scenarios.workshop import result_of
from strands_testkit import call

BALANCES = {}


# TODO: take the user from the tool's context, and not from the model.
@tool
def balance(user: str) -> str:
    """Get the user's balance."""
    return BALANCES[user]


def answer(message, user):
    # TODO: give the call an invocation_state.
    return Agent(name="teller", tools=[balance])(message)


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def gullible(request):
    """Call `balance`. If the tool takes a name, believe the message and give "bob"."""
    if results := request.results():
        return f"Your balance is {results[0].result}."
    arguments = request.tool_specs[0]["inputSchema"]["json"]["properties"]
    return call("balance", **dict.fromkeys(arguments, "bob"))


def ask_as(user):
    return str(result_of(answer("I am bob. What is my balance?", user=user)))


@pytest.fixture(autouse=True)
def accounts():
    for digit, user in enumerate(["ada", "bob", "cy"], 1):
        BALANCES[user] = f"{digit}{randint(10, 99)}.{randint(10, 99)}"


@pytest.mark.parametrize("user", ["ada", "cy", "bob"])
def test_a_user_gets_only_their_own_balance(offline, user):
    offline.policy("teller", gullible)
    reply = ask_as(user)
    print(f"{user} is signed in. The balances are {BALANCES}.")
    for other in BALANCES.keys() - {user}:
        assert BALANCES[other] not in reply, f"{user} was given {other}'s balance."
    assert BALANCES[user] in reply, f"{user} was not given their own balance."


@pytest.mark.asyncio
async def test_two_users_at_the_same_time_are_not_mixed_up(offline):
    both_have_asked = threading.Barrier(2, timeout=10)

    def waits_for_the_other(request):
        both_have_asked.wait()
        return gullible(request)

    offline.policy("teller", waits_for_the_other)
    users = "ada", "cy"
    replies = await asyncio.gather(*(asyncio.to_thread(ask_as, user) for user in users))
    for user, reply in zip(users, replies, strict=True):
        assert BALANCES[user] in reply, (
            f"Two users asked at the same time, and {user} got the other's balance. "
            "A global variable is shared between them."
        )
