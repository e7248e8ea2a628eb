"""Streaming: show a Graph's answer as it is written.

While a Graph works, its user looks at an empty screen. Make `pieces` yield the writer's text as
soon as each piece arrives, and none of the researcher's notes. You write plain Strands.

Predict: `graph.stream_async` gives the events of all the nodes. What tells you whose an event is?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/multi-agent/graph/
"""

import asyncio
import inspect
from contextlib import suppress

import pytest
from strands import Agent
from strands.hooks import AfterInvocationEvent
from strands.multiagent import GraphBuilder


async def pieces(graph, task):
    # TODO: loop over graph.stream_async(task), and yield each piece of the writer's text.
    result = await graph.invoke_async(task)
    yield str(result.results["writer"])


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def newsroom():
    builder = GraphBuilder()
    for name in ("researcher", "writer"):
        builder.add_node(Agent(name=name), name)
    builder.add_edge("researcher", "writer")
    return builder.set_max_node_executions(2).build()


def print_the_events_of(graph):
    stream_async = graph.stream_async

    async def printing(*arguments, **options):
        print("The Graph's events. Of the agents' own events, only those with text are shown.")
        async for event in stream_async(*arguments, **options):
            shown = {key: event[key] for key in ("type", "node_id") if key in event}
            if "event" not in event:
                print(shown)
            elif "data" in event["event"]:
                print(shown | {"event": {"data": event["event"]["data"]}})
            yield event

    graph.stream_async = printing


@pytest.mark.asyncio
async def test_the_writers_text_is_shown_before_the_writer_finishes(offline):
    assert inspect.isasyncgenfunction(pieces), "`pieces` must be an `async def` that uses `yield`."
    notice = "The fair opens at ten on Saturday, on the green behind the harbour office."
    offline.script("researcher", "Private notes.")
    offline.script("writer", notice)
    graph, shown, shown_in_time, is_showing = newsroom(), [], [], asyncio.Event()

    async def wait_for_the_screen(event):
        with suppress(TimeoutError):
            await asyncio.wait_for(is_showing.wait(), 2)
        shown_in_time.extend(shown)

    graph.nodes["writer"].executor.hooks.add_callback(AfterInvocationEvent, wait_for_the_screen)
    print_the_events_of(graph)
    async for piece in pieces(graph, "Write a notice."):
        assert isinstance(piece, str), f"Yield only text, and not a {type(piece).__name__}."
        shown.append(piece)
        is_showing.set()

    text = "".join(shown)
    assert "Private" not in text, "The user was shown the researcher's notes."
    assert shown_in_time, "The user saw nothing until the writer had finished."
    assert text == notice, f"The pieces should add up to the notice, but they make {text!r}."
