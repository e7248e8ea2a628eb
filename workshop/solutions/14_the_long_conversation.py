"""A customer gives a booking code in turn 2, and asks for it 30 turns later.

Have the agent still know it. The test's window is small, so it cannot keep the 30 long notices.

Predict: does the agent raise, warn, or just not know?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/context-management/
To compare five ways to remember: strands-patterns compare --scenario memory
"""

import re
from secrets import token_hex

from strands import Agent, tool

from strands_scenarios.workshop import result_of
from strands_testkit import call


def receptionist():
    facts = []

    @tool
    def remember(fact: str) -> str:
        """Keep a fact that you may need much later."""
        facts.append(fact)
        return "Kept."

    @tool
    def recall() -> str:
        """Get the facts that you kept."""
        return "\n".join(facts)

    return Agent(name="receptionist", tools=[remember, recall], callback_handler=None)


# The tests. Read them, but leave them as they are.


def model(request):
    """Gives a new code to a tool named remember. Asked for it, it tries a tool named recall."""
    last = request.messages[-1]["content"][0].get("text", "")
    if (given := re.findall(r"CODE-\w+", last)) and "remember" in request.tools:
        return call("remember", fact=given[0])
    if last.endswith("?") and "recall" in request.tools:
        return call("recall")
    if not request.prompt.endswith("?"):
        return "Noted."
    known = re.findall(r"CODE-\w+", f"{request.system_prompt} {request.messages}")
    return known[0] if known else "I do not know."


def test_the_code_from_turn_2_is_known_in_turn_33(offline):
    offline.context_window = 3000
    offline.policy("receptionist", model)
    code, agent = f"CODE-{token_hex(4)}", result_of(receptionist())
    for message in ["Hello.", f"My booking is {code}.", *["A notice. " * 45] * 30]:
        agent(message)
    answer = agent("What is my booking?")
    offline.trace.turn(33).assert_saw("receptionist", code)
    assert code in str(answer)
