"""The editor needs both the draft and the fact check, and must publish once.

    draft --> check --> editor
      '-------------------^

Predict: how often does the editor run, and what has it seen the first time?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/multi-agent/graph/
"""

import asyncio
from secrets import token_hex

from strands import Agent
from strands.multiagent import GraphBuilder

from strands_scenarios.workshop import result_of


def newsroom():
    builder = GraphBuilder()
    for name in ("draft", "check", "editor"):
        builder.add_node(Agent(name=name), name)
    builder.add_edge("draft", "check")
    # TODO: make the editor wait for both.
    builder.add_edge("draft", "editor")
    builder.add_edge("check", "editor")
    return builder.set_max_node_executions(10).build()


# The tests. Read them, but leave them as they are.


def test_the_editor_runs_once_with_both_inputs(offline):
    draft, check = token_hex(4), token_hex(4)

    async def checking(request):
        await asyncio.sleep(0.1)  # As any real model does, it takes a while.
        return f"Check {check}"

    offline.script("draft", f"Draft {draft}")
    offline.policy("check", checking)
    offline.policy("editor", lambda request: "Published.")
    result_of(newsroom())("Report on the regatta.")
    offline.trace.assert_path("draft", "check", "editor")
    offline.trace.assert_saw("editor", draft)
    offline.trace.assert_saw("editor", check)
