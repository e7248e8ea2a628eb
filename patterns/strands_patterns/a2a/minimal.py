"""A2A: a clerk is a service, which a writer calls over HTTP.

Run it with `python minimal.py`. It needs Strands and the test kit, and no key.
"""

import re
import socket
import threading

import uvicorn
from strands import Agent, tool
from strands.agent.a2a_agent import A2AAgent
from strands.models.model import Model
from strands.multiagent.a2a import A2AServer

from strands_testkit import OfflineModel, Request, Step, Trace, call

QUESTION = "Where is my order A7?"
trace = Trace()


@tool
def lookup(order: str) -> str:
    """Get an order's record."""
    return f"Order {order} has shipped as TRACK-42. It was paid with card 4111-1111."


def model_for(name: str) -> Model:
    model = OfflineModel(offline_reply)  # REAL MODEL: put yours here, such as BedrockModel()
    return trace.wrap(name, model)


def new_clerk(context_id: str) -> Agent:
    return Agent(
        name="clerk",
        description="Looks up orders.",
        model=model_for("clerk"),
        system_prompt="You look up orders, and report the tracking number.",
        tools=[lookup],
        callback_handler=None,
    )


def serve_clerk() -> str:
    """Starts the service on a free port of this machine, and gives its URL."""
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    service = A2AServer(agent_factory=new_clerk, http_url=url, enable_a2a_compliant_streaming=True)
    server = uvicorn.Server(uvicorn.Config(service.to_starlette_app(), log_level="error"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    return url


def answer(question: str) -> str:
    clerk = A2AAgent(serve_clerk())

    @tool
    async def ask_clerk(brief: str) -> str:
        """Ask the clerk about an order."""
        result = await clerk.invoke_async(brief)
        if result.state["a2a_task_state"] != "completed":  # A failed task does not raise.
            raise RuntimeError("The clerk failed.")
        # Not str(result), which puts a newline between the chunks of the stream.
        return "".join(block["text"] for block in result.message["content"])

    writer = Agent(
        name="writer",
        model=model_for("writer"),
        system_prompt="You tell the customer where their order is.",
        tools=[ask_clerk],
        callback_handler=None,
    )
    return str(writer(question)).strip()


def offline_reply(request: Request) -> Step:
    """Stands in for a model. It knows only what its request holds."""
    text = " ".join([request.prompt, *(use.result or "" for use in request.results())])
    order, tracking = re.findall(r"\bA\d+", text), re.findall(r"TRACK-\d+", text)
    if "lookup" in request.tools and not request.results():
        return call("lookup", order=order[0])
    if "ask_clerk" in request.tools and not request.results():
        return call("ask_clerk", brief=f"Where is {order[0]}?")
    return f"It has shipped as {tracking[0]}." if tracking else "I was not told where it is."


def main() -> None:
    print(answer(QUESTION))
    for fact in ("TRACK-42", "4111-1111"):
        print(f"{fact} was seen by: {', '.join(trace.seen_by(fact)) or 'nobody'}")


if __name__ == "__main__":
    main()
