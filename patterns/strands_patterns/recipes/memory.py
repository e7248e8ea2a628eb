"""Five ways for one agent to carry a long conversation, each from the SDK's own parts.

Each function gives a function from a message to the agent's result.
`strands-patterns compare --scenario memory` runs them all on one conversation.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from strands import Agent
from strands.agent import AgentResult
from strands.context_manager import Offload
from strands.memory import MemoryManager
from strands.storage import Storage
from strands.vended_memory_stores.file_memory_store import FileMemoryStore
from strands.vended_tools import notebook

NewAgent = Callable[..., Agent]
"""Builds your agent. It takes `brief` to add to its prompt, `more_tools`, and Agent's options."""
Send = Callable[[Any], Awaitable[AgentResult]]


def default_window(new_agent: NewAgent, storage: Storage) -> Send:
    """It keeps its last 40 messages, and forgets the rest without a word."""
    return new_agent().invoke_async


def rolling_summary(new_agent: NewAgent, storage: Storage) -> Send:
    """Once a request is 1% of the window, a model sums up all but the last six messages."""
    summarise = Offload.summarize("*").when(context_utilization="1%", preserve_recent=6)
    return new_agent(context_manager={"strategies": [summarise], "archive": False}).invoke_async


def history_search(new_agent: NewAgent, storage: Storage) -> Send:
    """The default window, with every finished turn kept behind a search tool."""
    history = FileMemoryStore(name="history", storage=storage)
    brief = "If you lack something from earlier, search for it."
    agent = new_agent(brief, memory_manager=MemoryManager([history], injection=False))
    asked = ""

    async def send(message: Any) -> AgentResult:
        nonlocal asked
        asked = message if isinstance(message, str) else asked
        result = await agent.invoke_async(message)
        if not result.interrupts:
            await history.add(f"They said '{asked}' and I said '{str(result).strip()}'")
        return result

    return send


def long_term_facts(new_agent: NewAgent, storage: Storage) -> Send:
    """Each message starts a new session. The agent keeps facts, and looks them up."""
    brief = (
        "You will not remember this. Add the facts that you may need later, and search for others."
    )
    agent: Agent

    async def send(message: Any) -> AgentResult:
        nonlocal agent
        if isinstance(message, str):  # Otherwise it is a person's answer, for the waiting agent.
            facts = FileMemoryStore(name="facts", storage=storage, writable=True)
            memory = MemoryManager([facts], add_tool_config=True, injection=False)
            agent = new_agent(brief, memory_manager=memory)
        return await agent.invoke_async(message)

    return send


def saved_notes(new_agent: NewAgent, storage: Storage) -> Send:
    """The agent saves its work in notes, from which the next turn, or process, starts."""
    agent: Agent

    async def send(message: Any) -> AgentResult:
        nonlocal agent
        if isinstance(message, str):
            notes = (await storage.read("notes.txt") or b"Your notes:").decode()
            brief = f"Before you reply, write in the notebook what you may need later.\n{notes}"
            agent = new_agent(brief, [notebook], state={"notebooks": {"default": notes}})
        result = await agent.invoke_async(message)
        await storage.write("notes.txt", agent.state.get("notebooks")["default"].encode())
        return result

    return send
