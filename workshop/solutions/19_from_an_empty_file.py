"""Build a small team from an empty file.

Open parcel_desk.py, which is beside this file. In it, write plain Strands for this function:

    def answer(question: str, parcels: dict[str, str]) -> str

`question` is a customer's message, such as "Where is P-123?". `parcels` maps a parcel's id to its
tracking log, which is very long. The function returns the reply for the customer.

- An agent named "tracker" has a tool `read_log(parcel_id)`, which returns the parcel's log. The
  tracker reports only the last line of it.
- An agent named "writer" writes the reply. It must never be sent the log.
- Each agent has a system prompt that says what its job is.
- Nothing from one customer's question may reach the next customer's run.

Use only these two agents. Connect them as you like: one as the other's tool, in a Swarm or in a
Graph. Give them no model, as the tests supply one.

Predict: which pattern needs the fewest model calls here? If you have time, try a second one.
"""

from random import randint

import parcel_desk

from strands_scenarios.workshop import result_of
from strands_testkit import call, handoff

# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def tracker(request):
    """Read the parcel's log, and report its last line. If it can, it tells the writer itself."""
    if "read_log" not in request.tools:
        return "I have no tool named read_log."
    parcel = parcel_in(request)
    logs = [use for use in request.results("read_log") if use.arguments["parcel_id"] == parcel]
    if not logs:
        return call("read_log", parcel_id=parcel)
    status = logs[0].result.splitlines()[-1]
    if "writer" in request.other_agents and not request.results("handoff_to_agent"):
        return handoff("writer", status)
    for spec in request.tool_specs:
        if spec["name"] not in ("read_log", "handoff_to_agent"):
            replies = request.results(spec["name"])
            return replies[-1].result if replies else call_with(spec, status)
    return status


def writer(request):
    """Write the reply if the status has arrived. If it has not, try to ask the tracker."""
    told = "\n".join([request.prompt, *(use.result for use in request.results())])
    if "Now at " in told:
        return f"Dear customer, your parcel is at {told.rpartition('Now at ')[2].splitlines()[0]}"
    if request.results() or not request.tools:
        return "I do not know where it is."
    if "tracker" in request.other_agents:
        return handoff("tracker", "Please find this parcel.")
    return call_with(request.tool_specs[0], parcel_in(request))


def parcel_in(request):
    return "P-" + request.prompt.rpartition("P-")[2][:3]


def call_with(spec, text):
    """Call a tool, with `text` as its first argument."""
    return call(spec["name"], **{next(iter(spec["inputSchema"]["json"]["properties"])): text})


def ask_about(parcel):
    assert hasattr(parcel_desk, "answer"), "parcel_desk.py has no function named `answer` yet."
    depot = f"depot {randint(100, 999)}"
    parcels = {"P-000": "Lost.", parcel: "Scanned in transit.\n" * 300 + f"Now at {depot}."}
    reply = result_of(parcel_desk.answer(f"Where is {parcel}?", parcels))
    assert isinstance(reply, str), f"`answer` must return a str, not a {type(reply).__name__}."
    expected = f"Dear customer, your parcel is at {depot}."
    assert reply.strip() == expected, f"Return the writer's reply, {expected!r}, not {reply!r:.200}"


def test_the_writer_replies_from_the_trackers_report(offline):
    offline.policy("tracker", tracker)
    offline.policy("writer", writer)
    ask_about(f"P-{randint(100, 999)}")
    readers = offline.trace.seen_by("Scanned in transit.")
    assert "writer" in offline.trace.agents, 'No agent named "writer" ran.'
    assert "writer" not in readers, "The writer was sent the log. Only the tracker should read it."
    assert readers, "read_log must return the whole log. It is the tracker that shortens it."
    for made in offline.trace.calls:
        assert made.request.system_prompt, f"The {made.agent} has no system prompt."


def test_the_next_customer_starts_afresh(offline):
    offline.policy("tracker", tracker)
    offline.policy("writer", writer)
    ask_about("P-111")
    earlier = offline.trace.calls
    ask_about("P-222")
    for made in (made for made in offline.trace.calls if made not in earlier):
        assert "P-111" not in str(made.request.messages), (
            f"The {made.agent} still has the last customer's question in its conversation."
        )
