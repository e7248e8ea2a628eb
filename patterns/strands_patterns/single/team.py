"""One agent does the work of all the roles, and keeps the whole conversation."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from strands import Agent
from strands.models.model import Model

from strands_scenarios.task import Role

ModelFor = Callable[[str], Model]

MAX_TURNS = 50


def assistant(roles: Sequence[Role], model_for: ModelFor) -> Agent:
    # By default an agent forgets all but its last 40 messages, and says nothing.
    options: dict[str, Any] = {"callback_handler": None, "context_manager": False}
    for role in roles:
        for key, value in role.options.items():
            if isinstance(value, list):  # Hooks, plugins and interventions add up.
                options[key] = [
                    *options.get(key, ()),
                    *(v for v in value if v not in options.get(key, ())),
                ]
            elif key != "structured_output_model":  # That is the type of a report to colleagues.
                options[key] = value
    return Agent(
        name="assistant",
        model=model_for("assistant"),
        system_prompt="\n".join(role.prompt for role in roles),
        tools=list(dict.fromkeys(tool for role in roles for tool in role.tools)),
        **options,
    )


def build(roles: Sequence[Role], model_for: ModelFor) -> Callable[[Any], Awaitable[Any]]:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses."""
    agent = assistant(roles, model_for)

    async def send(message: Any) -> Any:
        result = await agent.invoke_async(message, limits={"turns": MAX_TURNS})
        if result.stop_reason not in ("end_turn", "interrupt"):  # A limit does not raise.
            raise RuntimeError(f"The assistant stopped early: {result.stop_reason}")
        return result if result.interrupts else str(result).strip()

    return send
