"""Five ways for one agent to remember a long conversation, each made from Strands' own parts.

Each function here returns a `send` function, which takes a message and returns the agent's result.
To compare all five on one conversation, run `strands-patterns compare --scenario memory`.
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
"""Builds your agent from text to add to its prompt, a list of more tools, and Agent's options."""
Send = Callable[[Any], Awaitable[AgentResult]]


def default_window(new_agent: NewAgent, storage: Storage) -> Send:
    """Keep the last 40 messages and silently drop the rest, as Strands does by default."""
    return new_agent().invoke_async


def rolling_summary(new_agent: NewAgent, storage: Storage) -> Send:
    """Summarise all but the last six messages, once a request fills 1% of the context window."""
    summarise = Offload.summarize("*").when(context_utilization="1%", preserve_recent=6)
    return new_agent(context_manager={"strategies": [summarise], "archive": False}).invoke_async


def history_search(new_agent: NewAgent, storage: Storage) -> Send:
    """Keep the default 40 messages, and give the agent a tool to search every earlier turn."""
    history = FileMemoryStore(name="history", storage=storage)
    extra_prompt = "If you lack something from earlier, search for it."
    agent = new_agent(extra_prompt, memory_manager=MemoryManager([history], injection=False))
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
    """Start a new session for each message, with tools to store facts and to search them."""
    extra_prompt = (
        "You will not remember this. Add the facts that you may need later, and search for others."
    )
    agent: Agent

    async def send(message: Any) -> AgentResult:
        nonlocal agent
        if isinstance(message, str):  # Any other message is an approval for the waiting agent.
            facts = FileMemoryStore(name="facts", storage=storage, writable=True)
            memory = MemoryManager([facts], add_tool_config=True, injection=False)
            agent = new_agent(extra_prompt, memory_manager=memory)
        return await agent.invoke_async(message)

    return send


def saved_notes(new_agent: NewAgent, storage: Storage) -> Send:
    """Have the agent write notes, from which the next turn or a new process starts."""
    agent: Agent

    async def send(message: Any) -> AgentResult:
        nonlocal agent
        if isinstance(message, str):
            notes = (await storage.read("notes.txt") or b"Your notes:").decode()
            extra_prompt = (
                f"Before you reply, write in the notebook what you may need later.\n{notes}"
            )
            agent = new_agent(extra_prompt, [notebook], state={"notebooks": {"default": notes}})
        result = await agent.invoke_async(message)
        await storage.write("notes.txt", agent.state.get("notebooks")["default"].encode())
        return result

    return send
