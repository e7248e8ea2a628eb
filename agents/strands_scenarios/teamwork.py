"""How the six `team.py` files make agents of roles, and put them in order."""

import asyncio
import re
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile
from typing import Any

from strands import Agent
from strands.agent import AgentResult
from strands.hooks import AfterInvocationEvent, BeforeInvocationEvent
from strands.models.model import Model
from strands.types.agent import Limits

from .task import Role

ModelFor = Callable[[str], Model]

AT_ONCE, MAX_TURNS = 8, 50
MAX_ASKS = 5  # For structured output. Unless this is set, the SDK asks only once.
REPORT = "Do only what you are asked. End with a short report, with every value that you found."


class Reports(dict[str, str]):
    """What a `when` is given: each role's latest report, or "" if it has made none."""

    def __missing__(self, role: str) -> str:
        return ""


def prompt_of(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def limits(agents: int = 1, turns: int = MAX_TURNS) -> Limits:
    """The SDK counts the turns of a Graph's or a Swarm's agents together."""
    return {"turns": turns * agents, "structured_output_attempts": MAX_ASKS * agents}


def specialist(role: Role, model_for: ModelFor, how: str = REPORT, **more: Any) -> Agent:
    """A fresh agent. `how` is what the pattern adds to the role's prompt."""
    # By default an agent forgets all but its last 40 messages, and says nothing.
    usual: dict[str, Any] = {
        "tools": role.tools,
        "callback_handler": None,
        "context_manager": False,
    }
    return Agent(
        name=role.name,
        description=role.description,
        model=model_for(role.name),
        system_prompt=prompt_of(role.prompt, how),
        **usual | role.options | more,
    )


def node(agent: Agent, told: Sequence[str], slots: asyncio.Semaphore) -> Agent:
    """For a Graph, which shows all its nodes one task, and starts all that are ready at once."""

    async def start(event: BeforeInvocationEvent) -> None:
        await slots.acquire()
        # A model wrote these texts, so they go in a message. The system prompt would trust them.
        if event.messages and not agent.messages:
            *earlier, task = event.messages
            content = [*task["content"], *({"text": text} for text in told if text.strip())]
            event.messages = [*earlier, {"role": "user", "content": content}]  # type: ignore[typeddict-item]

    agent.add_hook(start)
    agent.add_hook(lambda event: slots.release(), AfterInvocationEvent)
    return agent


def in_order(roles: Sequence[Role], after: Collection[str] = ()) -> list[Role]:
    """Each role after those that it needs, and otherwise by name. A loop starts where the work
    comes in. The roles named in `after` have had their turn."""
    left, done = sorted(roles, key=lambda role: role.name), set(after)
    ordered: list[Role] = []
    while left:
        first = min(left, key=lambda r: (len(set(r.needs) - done), done.isdisjoint(r.needs)))
        left.remove(first)
        done.add(first.name)
        ordered.append(first)
    return ordered


def upstream(roles: Sequence[Role]) -> dict[str, set[str]]:
    """For each role, those that it needs, those that they need, and so on."""
    needs = {role.name: set(role.needs) for role in roles}
    for name, its_own in needs.items():
        for found in needs.values():
            found |= its_own if name in found else set()
    return needs


def loops(roles: Sequence[Role]) -> dict[str, set[str]]:
    """For each role, all the roles of the loop that it is in. Empty if it is in none."""
    needs = upstream(roles)
    return {n: {m for m in found if n in needs.get(m, ())} for n, found in needs.items()}


def tool_names(roles: Sequence[Role]) -> dict[str, str]:
    """A tool's name for each role. The SDK takes `a-b` and `a_b` for one name."""
    names: dict[str, str] = {}
    for role in roles:
        name = f"ask_{role.name}"
        while name.replace("-", "_") in (other.replace("-", "_") for other in names.values()):
            name += "_2"
        names[role.name] = name
    return names


def check_finished(lead: Agent, result: AgentResult) -> None:
    """A specialist's failure is only a tool result, and a lead can talk past it. So this raises
    unless each call that failed since the user's last message was made again, and then worked."""
    if result.stop_reason != "end_turn":  # A limit does not raise.
        raise RuntimeError(f"The {lead.name} stopped early: {result.stop_reason}")
    failed: list[tuple[Any, str]] = []
    calls: dict[str, Any] = {}
    since = list(takewhile(lambda message: not _is_from_the_user(message), reversed(lead.messages)))
    for blocks in (message["content"] for message in reversed(since)):
        for use in (block["toolUse"] for block in blocks if "toolUse" in block):
            calls[use["toolUseId"]] = use
            if again := next((f for f in failed if _is_retry(use, f[0], lead)), None):
                failed.remove(again)
        for answer in (block["toolResult"] for block in blocks if "toolResult" in block):
            if answer["status"] == "error":
                said = " ".join(part.get("text", "") for part in answer["content"])
                failed.append((calls[answer["toolUseId"]], said))
    if failed:
        raise RuntimeError(f"{failed[0][0]['name']} failed: {failed[0][1]}")


def _is_from_the_user(message: Any) -> bool:
    return message["role"] == "user" and all("text" in block for block in message["content"])


def _is_retry(use: Any, failed: Any, lead: Agent) -> bool:
    """The words of a brief may change. If both briefs have ids, it takes one in common."""
    ids = [set(re.findall(r"[\w-]*\d[\w-]*", str(call["input"]))) for call in (use, failed)]
    is_same_tool = use["name"] == failed["name"] or failed["name"] not in lead.tool_names
    return is_same_tool and (not all(ids) or not ids[0].isdisjoint(ids[1]))
