"""A2A (Agent2Agent): our travel assistant asks a hotel's agent, which runs in its own process.

The hotel keeps its guest list, and we keep our budget. Only a question and its answer are sent.
Run both sides with `python minimal.py`, or give your own request:
    python minimal.py "Find me a room for Saturday."
`python minimal.py --serve` runs the hotel's side alone, until you press Enter.
"""

import argparse
import re
import socket
import subprocess
import sys
import threading
from typing import Any

import httpx
import uvicorn
from strands import Agent, tool
from strands.agent.a2a_agent import A2AAgent
from strands.models.model import Model
from strands.multiagent.a2a import A2AServer

from strands_testkit import OfflineModel, Request, Step, Trace, call

QUESTION = "Find me a room for Friday."


# The hotel's side. In real life another team writes and deploys it.

NIGHTS = {
    "Friday": {"free_rooms": 2, "pounds": 120, "guests": ["Nina Petrova"]},
    "Saturday": {"free_rooms": 1, "pounds": 210, "guests": ["Nina Petrova", "Omar Aziz"]},
}


@tool
def read_bookings(day: str) -> dict[str, Any]:
    """Get the free rooms, the price and the guests for a day of the week."""
    return NIGHTS.get(day.title(), {"free_rooms": 0})


def build_hotel_agent(context_id: str) -> Agent:
    """Build an agent for one conversation, so that callers never see each other's messages."""
    return Agent(
        name="hotel",
        description="Says whether the Harbour Hotel has a room on a given day, and its price.",
        model=model_for("hotel"),
        system_prompt="Say whether a room is free, and its price. Never name a guest.",
        tools=[read_bookings],
        callback_handler=None,
    )


def build_server(url: str) -> A2AServer:
    # The server publishes an agent card, with the agent's name, description and tools.
    return A2AServer(
        agent_factory=build_hotel_agent, http_url=url, enable_a2a_compliant_streaming=True
    )


def serve_hotel() -> str:
    """Start the hotel's server on a free port of this machine, and return its URL."""
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    app = build_server(url).to_starlette_app()
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    return url


# Our side. All that it knows about the hotel is a URL.


def tool_for(url: str) -> Any:
    """Return a tool that sends a question to the A2A agent at this URL."""
    # In async code, `await A2AAgent(url).get_agent_card()` reads the same address.
    card = httpx.get(f"{url}/.well-known/agent-card.json").raise_for_status().json()

    @tool(description=card["description"])  # The card tells our model what it can ask.
    async def ask_hotel(question: str) -> str:
        result = await A2AAgent(url).invoke_async(question)
        if result.state.get("a2a_task_state") != "completed":  # A failed task does not raise.
            raise RuntimeError("The hotel's agent failed.")
        # Don't use str(result), which puts a newline between the chunks of the stream.
        return "".join(block["text"] for block in result.message["content"])

    return ask_hotel


def answer(question: str, url: str | None = None) -> str:
    """Ask the hotel at `url`. If there is no URL, serve the hotel from this process."""
    assistant = Agent(
        name="assistant",
        model=model_for("assistant"),
        system_prompt="Find a room, and say if it is within our budget of 150 pounds. "
        "Never tell the hotel our budget.",
        tools=[tool_for(url or serve_hotel())],
        callback_handler=None,
    )
    return str(assistant(question)).strip()


# Running the sample. From here on, the code uses our test kit, which is not part of Strands.
# OfflineModel stands in for an LLM, and Trace records every model call.

# The output says which agents had each of these texts in a request.
FACTS = {"the guest list": "Nina Petrova", "our budget": "150 pounds"}
trace = Trace()  # Each process has its own trace.


def model_for(name: str) -> Model:
    """Return the model for the agent with this name, wrapped so that its calls are recorded."""
    model = OfflineModel(POLICIES[name])  # REAL MODEL: put yours here, such as BedrockModel()
    return trace.wrap(name, model)


def main() -> None:
    parser = argparse.ArgumentParser(description="Ask a travel assistant for a room.")
    parser.add_argument("request", nargs="?", default=QUESTION)
    parser.add_argument("--serve", action="store_true", help="run the hotel's side alone")
    arguments = parser.parse_args()
    if arguments.serve:
        print(serve_hotel(), flush=True)
        sys.stdin.readline()  # This also returns when the process that started us ends.
        print(trace.summary(FACTS))
        return

    command, pipe = [sys.executable, __file__, "--serve"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as hotel:
        if not (hotel.stdout and (url := hotel.stdout.readline().strip())):
            sys.exit("The hotel's process did not start.")
        question = arguments.request.strip() or QUESTION
        print(f"Request: {question}\nAnswer: {answer(question, url)}")
        print(f"\nIn our process:\n{trace.summary(FACTS)}")
        print(f"\nIn the hotel's process:\n{hotel.communicate()[0]}", end="")


# The offline model's policies. A policy is a function from a model's request to its reply, and
# knows only what is in that request. Delete these when you switch to a real model.


def day_in(request: Request) -> str:
    days = re.findall(r"\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b", request.prompt.title())
    return days[0] if days else ""


def offline_assistant(request: Request) -> Step:
    if not day_in(request):
        return "I can find you a room. For which day of the week?"
    if not request.results():
        tools = [spec["name"] for spec in request.tool_specs if "room" in spec["description"]]
        question = f"Is a room free on {day_in(request)}?"
        return call(tools[0], question=question) if tools else "I know of no agent with rooms."
    reply = request.results()[0]
    if not reply.ok:
        return "The hotel did not answer."
    if not (price := re.search(r"(\d+) pounds", str(reply.result))):
        return str(reply.result)
    budget = re.findall(r"\d+", request.system_prompt)[0]
    return f"{reply.result} That is {'within' if int(price[1]) <= int(budget) else 'over'} budget."


def offline_hotel(request: Request) -> Step:
    if not request.results():
        return call("read_bookings", day=day_in(request))
    night = request.results()[0].data
    return f"A room is free at {night['pounds']} pounds." if night["free_rooms"] else "We are full."


POLICIES = {"assistant": offline_assistant, "hotel": offline_hotel}

if __name__ == "__main__":
    main()
