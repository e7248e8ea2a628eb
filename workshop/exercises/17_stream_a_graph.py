"""A Graph's user waits with nothing on the screen. Show them the writer's words as they come.

Have `pieces` yield the writer's text piece by piece, and none of the researcher's notes.

Predict: `stream_async` gives the events of all the nodes. What tells you whose an event is?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/multi-agent/graph/
"""

from secrets import token_hex

import pytest
from strands import Agent
from strands.multiagent import GraphBuilder


def newsroom():
    builder = GraphBuilder()
    for name in ("researcher", "writer"):
        builder.add_node(Agent(name=name, callback_handler=None), name)
    builder.add_edge("researcher", "writer")
    return builder.set_max_node_executions(2).build()


async def pieces(task):
    # TODO: go through newsroom().stream_async(task), and yield the writer's text.
    result = await newsroom().invoke_async(task)
    yield str(result.results["writer"])


# The tests. Read them, but leave them as they are.


@pytest.mark.asyncio
async def test_the_writers_words_come_in_pieces_and_the_notes_stay_private(offline):
    notice = f"The fair is on {token_hex(4)}. " * 20
    offline.script("researcher", "Private notes.")
    offline.script("writer", notice)
    shown = [piece async for piece in pieces("Write a notice.")]
    assert len(shown) > 1, "The reply came in one piece."
    assert "".join(shown) == notice
