"""A2A: call an agent that runs somewhere else.

The library's agent belongs to another team. They serve it over HTTP with the Agent2Agent (A2A)
protocol, and your concierge calls it from a tool. Write both ends. The test starts the server on
this machine. You write plain Strands.

Predict: the visitor tells the concierge her name. Will the librarian learn it?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/multi-agent/agent-to-agent/
"""

import socket
import threading
from random import randint

import uvicorn
from starlette.applications import Starlette
from strands import Agent, tool

from strands_scenarios.workshop import result_of
from strands_testkit import call


def librarian(context_id):
    """Build the agent for one conversation. The server calls this for each new caller."""
    return Agent(name="librarian", description="Finds a book's shelf.")


def library_app(url):
    # TODO: return the web application of an A2AServer that serves the librarian at `url`.
    return Starlette()


def concierge(url):
    @tool
    async def ask_library(question: str) -> str:
        """Ask the library."""
        # TODO: send the question to the service at `url`, and return its answer.
        return "Nobody answered."

    return Agent(name="concierge", tools=[ask_library])


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def test_the_question_and_the_answer_cross_http_and_nothing_else_does(offline):
    shelf, question = f"shelf {randint(100, 999)}", "Where is Middlemarch?"
    offline.script("concierge", call("ask_library", question=question), "Follow me.")
    offline.policy("librarian", lambda request: f"It is on {shelf}.")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        app, agent = result_of(library_app(url)), result_of(concierge(url))
        assert isinstance(app, Starlette), (
            f"library_app must return a Starlette web application, not a {type(app).__name__}."
        )
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        serving = threading.Thread(target=server.run, args=([listener],), daemon=True)
        serving.start()
        try:
            agent(f"I am Ada. {question}")
        finally:
            server.should_exit = True
            serving.join()

    trace, requests = offline.trace, server.server_state.total_requests
    print(f"HTTP requests that the library's server answered: {requests}")
    assert "librarian" in trace.seen_by(question), "The question never reached the librarian."
    assert requests >= 2, "The question must go over HTTP, after a request for the agent card."
    told, said = trace.calls[-1].request.results()[0].result, f"It is on {shelf}."
    assert "".join(said.split()) in "".join(told.split()), "The concierge never got the answer."
    assert said in told, (
        f"The answer arrived as {told!r}, because str() puts a line break between streamed pieces."
        '\nJoin the "text" of each block in result.message["content"] yourself.'
    )
    assert "librarian" not in trace.seen_by("Ada"), "The librarian should get only the question."
