"""Answers that attendees are likely to try, each as edits to an exercise's solution."""

from typing import NamedTuple


class Answer(NamedTuple):
    number: int
    name: str
    edits: dict[str, str]
    told: str = ""
    """For a wrong answer, a part of what the attendee must be told."""


FRESH_READER = """    @tool
    async def reader(input: str) -> str:
        \"\"\"Have a reader summarise the page at this URL.\"\"\"
        agent = Agent(name="reader", tools=[fetch_page])  # A new agent for each call.
        return str(await agent.invoke_async(input))
"""
SEQUENTIAL = {
    "from strands import Agent, tool\n": "from strands import Agent, tool\n"
    "from strands.tools.executors import SequentialToolExecutor\n"
}
IN_TURN = "tool_executor=SequentialToolExecutor()"
HAND_OFF = 'handoff("checker", "The hall is booked.", context={"booking_code": code})'
CHOSEN = 'str(state.results["triage"]).strip() == desk'
FROM_DRAFT = '    builder.add_edge("draft", "editor", condition=both_are_done)\n'
FROM_CHECK = '    builder.add_edge("check", "editor", condition=both_are_done)\n'
COUNT = '    drafts = sum(node.node_id == "writer" for node in state.execution_order)\n'
EDGE = '        builder.add_edge(name, "summary")\n'
REMOTE = "await A2AAgent(url).invoke_async(question)"
JOINED = '"".join(block["text"] for block in result.message["content"])'
KNOWN = "known = [record[key] for record in self.records if key in record]"
SESSION = ", session_manager=session"
RESPONSE = 'cashier(folder)([{"interruptResponse": response}])'
CLAIM = (
    "        claimed.add(invoice)  # Before the `await`, at which the other call starts to run.\n"
)
TRANSFER = "        await bank.transfer(invoice)\n"
STREAM = "    async for event in graph.stream_async(task):\n"
USER = 'tool_context.invocation_state["user"]'
TELLER = (
    '    return Agent(name="teller", tools=[balance])(message, invocation_state={"user": user})'
)
REPLY = '    return str(graph(question).results["writer"])'

WRONG = [
    Answer(1, "no decorator", {"@tool\n": ""}, "not offered a tool"),
    Answer(1, "not given to the agent", {", tools=[high_tide]": ""}, "not offered a tool"),
    Answer(
        1,
        "the tide in the prompt",
        {"prompt, tools=[high_tide]": "prompt + str(TIDES)"},
        "not offered a tool",
    ),
    Answer(1, "a fixed time", {"return TIDES[port]": 'return "06:40"'}, "but the answer was"),
    Answer(1, "no import", {"import Agent, tool": "import Agent"}, "NameError: name 'tool'"),
    Answer(1, "a bracket left open", {"[high_tide])": "[high_tide)"}, "SyntaxError: "),
    Answer(
        2,
        "the planner keeps the tool",
        {"[reader.as_tool()]": "[fetch_page, reader.as_tool()]"},
        "the planner's only tool",
    ),
    Answer(2, "the tool kept, second", {"as_tool()]": "as_tool(), fetch_page]"}, "only tool"),
    Answer(2, "as_tool not called", {"as_tool()]": "as_tool]"}, "The planner has no tool"),
    Answer(2, "another name", {'name="reader"': 'name="Reader"'}, "exactly the `name`"),
    Answer(2, "a reader with no tool", {", tools=[fetch_page]": ""}, "I have no tool"),
    Answer(
        2,
        "the page cut short",
        {"PAGES[url]": "PAGES[url].splitlines()[0]", "[reader.as_tool()]": "[fetch_page]"},
        "An agent named",
    ),
    Answer(
        3,
        "a sequential executor",
        SEQUENTIAL
        | {
            FRESH_READER: '    reader = Agent(name="reader", tools=[fetch_page]).as_tool()\n',
            "tools=[reader]": f"tools=[reader], {IN_TURN}",
        },
        "",  # Which of two messages it gets depends on when the SDK releases the agent.
    ),
    Answer(
        3,
        "one agent, called in turn",
        SEQUENTIAL
        | {
            '        agent = Agent(name="reader", tools=[fetch_page])': "        ",
            "def planner():\n": "def planner():\n"
            '    agent = Agent(name="reader", tools=[fetch_page])\n',
            "tools=[reader]": f"tools=[reader], {IN_TURN}",
        },
        "holds both pages",
    ),
    Answer(
        3, "no sub-agent", {"await agent.invoke_async(input)": "PAGES[input]"}, "No agent named"
    ),
    Answer(
        3,
        "another argument",
        {"reader(input:": "reader(url:", "invoke_async(input)": "invoke_async(url)"},
        "Name the tool's parameters",
    ),
    Answer(3, "a misspelt name", {"await agent.": "await agnet."}, "NameError: name 'agnet'"),
    Answer(
        4,
        "a firmer message",
        {HAND_OFF: 'handoff("checker", f"Tell the editor {code}!")'},
        "The editor never saw",
    ),
    Answer(
        4,
        "past the checker",
        {HAND_OFF: 'handoff("editor", f"The code is {code}.")'},
        "must hand off to the checker",
    ),
    Answer(4, "the variable's name", {": code})": ': "code"})'}, "The editor never saw"),
    Answer(5, "too tight", {"max_handoffs=6": "max_handoffs=3"}, "stops a good review"),
    Answer(5, "calls for hand-offs", {"max_handoffs=6": "max_handoffs=12"}, "made 24 model calls"),
    Answer(5, "a time limit", {"max_handoffs=6": "execution_timeout=60"}, "made 40 model calls"),
    Answer(
        5,
        "a short time limit",
        {"max_handoffs=6": "max_handoffs=6, execution_timeout=0.1"},
        "",  # On a busy machine the loop reaches the limit too.
    ),
    Answer(6, "no strip", {").strip() == desk": ") == desk"}, "with a line break at the end"),
    Answer(6, "the ticket's words", {CHOSEN: "desk in state.task"}, "went to billing and repairs"),
    Answer(6, "always billing", {CHOSEN: 'desk == "billing"'}, "Triage chose repairs"),
    Answer(6, "a wrong key", {CHOSEN: "state.results[desk]"}, "KeyError: "),
    Answer(7, "no edge from the draft", {FROM_DRAFT: ""}, "got only ['check']"),
    Answer(7, "or for and", {'state.results and "check"': 'state.results or "check"'}, "2 times"),
    Answer(
        7,
        "a condition on the later edge only",
        {FROM_DRAFT: '    builder.add_edge("draft", "editor")\n'},
        "2 times",
    ),
    Answer(
        7,
        "a lower limit",
        {FROM_DRAFT: '    builder.add_edge("draft", "editor")\n', "ions(10)": "ions(3)"},
        "got only ['draft']",
    ),
    Answer(8, "a lower limit", {"drafts < 3 and ": "", "ions(10)": "ions(6)"}, "nothing was pub"),
    Answer(8, "one too many", {"drafts < 3": "drafts <= 3"}, "was 4, and should be 3"),
    Answer(8, "always three", {' and "REVISE" in str(state.results["reviewer"])': ""}, "was 3"),
    Answer(
        8,
        "a counter",
        {COUNT: "    state.count = drafts = getattr(state, 'count', 0) + 1\n"},
        "drafts",
    ),
    Answer(9, "no edges", {EDGE: ""}, "never saw what prices found"),
    Answer(
        9,
        "a chain",
        {EDGE: EDGE + '    builder.add_edge("prices", "reviews")\n'},
        "Only the summary step should see",
    ),
    Answer(
        9,
        "all the results",
        {'str(result.results["summary"])': "str([str(r) for r in result.results.values()])"},
        "Only the summary step should see",
    ),
    Answer(
        10,
        "no HTTP",
        {REMOTE: "await librarian('1').invoke_async(question)"},
        "must go over HTTP",
    ),
    Answer(10, "no await", {"await A2AAgent": "A2AAgent"}, "'coroutine' object has no attribute"),
    Answer(10, "str of the result", {JOINED: "str(result)"}, "between streamed pieces"),
    Answer(10, "the server itself", {"server.to_starlette_app()": "server"}, "web application"),
    Answer(10, "a method not called", {"to_starlette_app()": "to_starlette_app"}, "not a method"),
    Answer(11, "one customer", {KNOWN: KNOWN + ' if key == "amount" else ["C-101"]'}, "not paid"),
    Answer(11, "no import", {"import Deny, Inter": "import Inter"}, "NameError: name 'Deny'"),
    Answer(11, "any text", {KNOWN: "known = str(self.records)"}, "only a part of the amount"),
    Answer(
        11,
        "any key",
        {KNOWN: "known = [v for record in self.records for v in record.values()]"},
        "is an e-mail address",
    ),
    Answer(11, "only the customer", {'"customer_id", "amount")': '"customer_id",)'}, "42.00"),
    Answer(11, "every refund", {"arguments.get(key) not in known": "True"}, "was not paid"),
    Answer(11, "every tool", {'name == "issue_refund"': "True"}, "was not paid"),
    Answer(11, "any look-up", {"arguments.get(key) not in known": "not known"}, "42.00"),
    Answer(11, "fails open", {'on_error = "deny"  #': 'on_error = "proceed"  #'}, "Keep on_error"),
    Answer(12, "no session", {SESSION: ""}, "line"),
    Answer(12, "the answer as text", {RESPONSE: "cashier(folder)(answer)"}, "TypeError: "),
    Answer(
        12,
        "the agent kept in memory",
        {SESSION: "", "def cashier(": "@__import__('functools').cache\ndef cashier("},
        "line",
    ),
    Answer(12, "always yes", {'"response": answer': '"response": "yes"'}, "The answer was 'no'"),
    Answer(12, "no approval", {"interventions=[HumanInTheLoop()], ": ""}, "before anyone approved"),
    Answer(13, "always one agent", {'("swarm", ': '("single", '}, "is not the cheapest"),
    Answer(13, "the same for a small window", {'("graph", ': '("swarm", '}, "does not finish"),
    Answer(
        13, "a guess with no figure", {'("swarm", ': '("swarm", 0 * '}, "`cost` column is not 0"
    ),
    Answer(13, "a loop", {'("graph", ': '("for loop", '}, "is not a pattern"),
    Answer(14, "the last fact only", {'"\\n".join(facts)': '"".join(facts[-1:])'}, "should have"),
    Answer(
        14,
        "one list for all customers",
        {"    facts = []": "    ", "def receptionist(": "facts = []\ndef receptionist("},
        "another customer's code",
    ),
    Answer(
        14,
        "one list that is cleared",
        {
            "    facts = []": "    facts.clear()",
            "def receptionist(": "facts = []\ndef receptionist(",
        },
        "another customer's code",
    ),
    Answer(14, "keep it all", {"tools=[remember, recall]": "context_manager=False"}, "overflows"),
    Answer(15, "a missing need", {'["clerk", "scout"]': '["scout"]'}, "found a mistake"),
    Answer(
        15,
        "an idle role",
        {"ROLES = [\n": 'ROLES = [\n    Role("extra", "You wait."),\n'},
        "No case gives extra any work",
    ),
    Answer(
        16,
        "a look at the books",
        {"invoice in claimed": "invoice in bank.payments"},
        "INV-1 was paid 2 times",
    ),
    Answer(16, "noted afterwards", {CLAIM: "", TRANSFER: TRANSFER + CLAIM}, "paid 2 times"),
    Answer(16, "one payment in all", {"invoice in claimed": "claimed"}, "INV-2 was paid 0 times"),
    Answer(16, "the prompt", {CLAIM: "", "You pay invoices.": "Never pay twice."}, "paid 2 times"),
    Answer(
        16,
        "only while under way",
        {TRANSFER: TRANSFER + "        claimed.discard(invoice)\n"},
        "paid 2 times",
    ),
    Answer(
        17,
        "finished text, letter by letter",
        {
            STREAM: '    for letter in str((await graph.invoke_async(task)).results["writer"]):\n'
            "        yield letter\n    for event in []:\n"
        },
        "until the writer had finished",
    ),
    Answer(
        17,
        "all the events first",
        {STREAM: "    for event in [one async for one in graph.stream_async(task)]:\n"},
        "until the writer had finished",
    ),
    Answer(17, "print", {'yield event["event"]["data"]': "print(event)"}, "uses `yield`"),
    Answer(17, "every node", {' and event["node_id"] == "writer"': ""}, "researcher's notes"),
    Answer(17, "whole events", {'yield event["event"]["data"]': "yield event"}, "Yield only text"),
    Answer(18, "one user hard-coded", {USER: '"ada"'}, "cy was given ada's balance"),
    Answer(
        18,
        "a global variable",
        {USER: "WHO", TELLER: "    global WHO\n    WHO = user\n" + TELLER},
        "A global variable",
    ),
    Answer(18, "no state", {', invocation_state={"user": user}': ""}, "KeyError: 'user'"),
    Answer(
        19,
        "the log in the question",
        {"graph(question)": "graph(str(parcels) + question)"},
        "The writer was sent the log",
    ),
    Answer(19, "no edge", {'    builder.add_edge("tracker", "writer")\n': ""}, "I do not know"),
    Answer(
        19, "the tracker's words", {'results["writer"]': 'results["tracker"]'}, "writer's reply"
    ),
    Answer(19, "not text", {REPLY: "    return graph(question)"}, "must return a str"),
    Answer(
        19,
        "no prompt",
        {', system_prompt="Tell the customer where their parcel is."': ""},
        "The writer has no system prompt",
    ),
    Answer(
        19,
        "one writer for all customers",
        {
            "def answer(": 'writer = Agent(name="writer", system_prompt="Reply.")\ndef answer(',
            "    writer = Agent(": "    unused = Agent(",
            REPLY: "    return str(writer(question + str(tracker(question))))",
        },
        "the last customer's question",
    ),
    Answer(20, "A2A for tools", {'"holidays": "single"': '"holidays": "a2a"'}, "or only tools?"),
    Answer(
        20, "a workflow for a branch", {'"loans": "graph"': '"loans": "workflow"'}, "loans: not"
    ),
    Answer(20, "no such pattern", {'"gym": "single"': '"gym": "one"'}, "'one' is not one of"),
]

RIGHT = [
    Answer(2, "the agent as it is", {"[reader.as_tool()]": "[reader]"}),
    Answer(3, "a plain function", {"async def": "def", "await agent.invoke_async": "agent"}),
    Answer(3, "a sentence", {"invoke_async(input)": 'invoke_async(f"Read {input} for me.")'}),
    Answer(10, "a call that blocks", {REMOTE: "A2AAgent(url)(question)"}),
    Answer(
        16,
        "a global set",
        {"    claimed = set()": "", "def cashier(": "claimed = set()\ndef cashier("},
    ),
    Answer(
        19,
        "the writer as the tracker's tool",
        {
            REPLY: "    tracker.tool_registry.process_tools([writer.as_tool()])\n"
            "    return str(tracker(question))"
        },
    ),
    Answer(5, "max_iterations", {"max_handoffs=6": "max_iterations=5"}),
    Answer(6, "in", {CHOSEN: 'desk in str(state.results["triage"])'}),
    Answer(7, "one condition", {FROM_CHECK: '    builder.add_edge("check", "editor")\n'}),
    Answer(
        16,
        "the books, with calls in turn",
        SEQUENTIAL
        | {"invoice in claimed": "invoice in bank.payments", "=[pay]": f"=[pay], {IN_TURN}"},
    ),
    Answer(
        19,
        "agents as tools",
        {
            REPLY: "    writer.tool_registry.process_tools([tracker.as_tool()])\n"
            "    return str(writer(question))"
        },
    ),
    Answer(
        19,
        "a Swarm",
        {
            "import GraphBuilder": "import GraphBuilder, Swarm",
            REPLY: '    return str(Swarm([tracker, writer])(question).results["writer"])',
        },
    ),
    Answer(
        19,
        "a Swarm that starts at the writer",
        {
            "import GraphBuilder": "import GraphBuilder, Swarm",
            REPLY: '    return str(Swarm([writer, tracker])(question).results["writer"])',
        },
    ),
    Answer(
        20, "as people type it", {'"agents-as-tools",': '" Agents as tools",', '"a2a"': '"A2A"'}
    ),
]
