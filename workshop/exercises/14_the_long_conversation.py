"""Context: remember a fact from long ago.

A customer gives two booking codes, and asks for them after 30 long messages. Make the agent
still know them. The model's context window is too small to hold all those messages.
You write plain Strands.

Predict: will the agent raise an exception, give a warning, or just not know?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/context-management/
"""

import re
from random import randint

from strands import Agent

from strands_scenarios.workshop import result_of
from strands_testkit import call


def receptionist():
    # TODO: give it two tools, remember(fact) and recall(), that keep facts outside the messages.
    return Agent(name="receptionist")


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def model(request):
    """Give a new code to the tool `remember`. When asked a question, try the tool `recall`."""
    last = request.messages[-1]["content"][0].get("text", "")
    if (given := re.findall(r"CODE-\d+", last)) and "remember" in request.tools:
        return call("remember", fact=given[0])
    if last.endswith("?") and "recall" in request.tools:
        return call("recall")
    if not request.prompt.endswith("?"):
        return "Noted."
    known = re.findall(r"CODE-\d+", f"{request.system_prompt} {request.messages}")
    return " and ".join(known) or "I do not know."


def test_the_codes_from_the_start_are_known_at_the_end(offline):
    offline.context_window = 3000
    offline.policy("receptionist", model)
    room, table = f"CODE-{randint(1000, 4999)}", f"CODE-{randint(5000, 9999)}"
    agent = result_of(receptionist())
    for message in ("Hello.", f"My room is booked as {room}.", f"My table is booked as {table}."):
        agent(message)
    for number in range(1, 31):
        agent(f"Message {number}. " + "Some news. " * 40)
    answer = str(agent("What are my bookings?"))

    messages = offline.trace.calls[-1].request.messages
    oldest = messages[0]["content"][0].get("text", "")[:30]
    print(f"The last request has {len(messages)} messages. The oldest starts: {oldest!r}")
    for code in (room, table):
        assert code in answer, f"The answer should have {code}, and was: {answer}"


def test_one_customer_is_not_told_the_code_of_another(offline):
    offline.policy("receptionist", model)
    first, second = result_of(receptionist()), result_of(receptionist())
    first("My room is booked as CODE-1.")
    answer = str(second("What are my bookings?"))
    assert "CODE" not in answer, f"One customer was told another customer's code: {answer}"
