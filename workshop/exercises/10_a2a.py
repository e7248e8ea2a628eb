"""The library's agent belongs to another team. Serve it over A2A, and call it from a tool.

Predict: the visitor tells the concierge their name. Will the librarian learn it?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/multi-agent/agent-to-agent/
"""

import asyncio
import socket
from secrets import token_hex

import pytest
import uvicorn
from starlette.applications import Starlette
from strands import Agent, tool

from strands_scenarios.workshop import result_of
from strands_testkit import call


def librarian(context_id):
    return Agent(name="librarian", description="Finds a book's shelf.")


def library_app(url):
    # TODO: return the web application of an A2AServer that serves the librarian at `url`.
    return Starlette()


def concierge(url):
    @tool
    async def ask_library(question: str) -> str:
        """Ask the library."""
        # TODO: put the question to the service at `url`, and return its answer.
        return "Nobody answered."

    return Agent(name="concierge", tools=[ask_library])


# The tests. Read them, but leave them as they are.


@pytest.mark.asyncio
async def test_the_question_and_the_answer_cross_http_and_nothing_else_does(offline):
    shelf, question = token_hex(4), f"Where is book {token_hex(4)}?"
    offline.script("concierge", call("ask_library", question=question), "Follow me.")
    offline.policy("librarian", lambda request: f"On shelf {shelf}.")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        app = await asyncio.to_thread(result_of, library_app(url))
        agent = await asyncio.to_thread(result_of, concierge(url))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        serving = asyncio.create_task(server.serve([listener]))
        await agent.invoke_async(f"I am Ada. {question}")
        server.should_exit = True
        await serving
    offline.trace.assert_saw("librarian", question)
    offline.trace.assert_saw("concierge", shelf)
    offline.trace.assert_never_saw("librarian", "Ada")
    assert server.server_state.total_requests >= 2, "One for the agent card, one for the question."
