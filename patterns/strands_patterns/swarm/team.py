"""The roles hand the work to one another. Whoever finishes it answers the user."""

import json
import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from pydantic import BaseModel, Field
from strands import Agent
from strands.models.model import Model
from strands.multiagent import Status, Swarm

from strands_scenarios.task import Role

ModelFor = Callable[[str], Model]

MAX_HANDOFFS, MAX_TURNS = 30, 100
MAX_ASKS = 10  # For structured output. Unless this is set, the SDK asks only once.
# Tool results and final answers do not cross a hand-off. Only `message` and `context` do.
MEMBER = """\
Do your part of the user's last message. If a colleague's part is left, hand off with the values \
you found in `context`, and then give an empty reply. Otherwise reply to the user."""
AGAIN = "Give that answer by calling Answer. Write nothing else."


class Answer(BaseModel):
    reply: str
    notes: str = Field(description="Values that you found, and that a later turn may need")


def specialist(role: Role, model_for: ModelFor, brief: str, **more: Any) -> Agent:
    return Agent(
        name=role.name,
        description=role.description,
        model=model_for(role.name),
        system_prompt=f"{role.prompt}\n{brief}",
        tools=role.tools,
        **{"callback_handler": None, "context_manager": False, **role.options, **more},
    )


def build(roles: Sequence[Role], model_for: ModelFor) -> Callable[[Any], Awaitable[Any]]:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses."""
    history: list[str] = []  # A Swarm that is invoked again has forgotten the last turn.
    swarm: Swarm

    async def send(message: Any) -> Any:
        nonlocal swarm
        if isinstance(message, str):
            history.append(f"User: {message}")
            message = "\n".join(history)
            members = [
                specialist(
                    role,
                    model_for,
                    MEMBER,
                    structured_output_model=Answer,
                    structured_output_prompt=AGAIN,
                )
                for role in roles
            ]
            swarm = Swarm(
                members,
                max_handoffs=MAX_HANDOFFS,
                max_iterations=MAX_HANDOFFS,
                node_timeout=math.inf,  # By default 300 s. Put your deadline around `send`.
                execution_timeout=math.inf,
            )
        result = await swarm.invoke_async(
            message, limits={"turns": MAX_TURNS, "structured_output_attempts": MAX_ASKS}
        )
        if result.interrupts:
            return result
        if result.status != Status.COMPLETED:  # A Swarm does not raise.
            errors = (
                node.result for node in result.results.values() if node.status == Status.FAILED
            )
            raise RuntimeError(f"The swarm failed: {next(errors, 'it reached a limit')}")
        answer = Answer.model_validate_json(str(result.results[result.node_history[-1].node_id]))
        if not answer.reply:
            raise RuntimeError("The swarm ended with no reply.")
        shared = [
            json.dumps(found, ensure_ascii=False) for found in swarm.shared_context.context.values()
        ]
        history.extend(f"Notes: {notes}" for notes in [*shared, answer.notes] if notes)
        history.append(f"Reply: {answer.reply}")
        return answer.reply

    return send
