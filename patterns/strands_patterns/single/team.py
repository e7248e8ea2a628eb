"""One agent does the work of all the roles, and keeps the whole conversation."""

from collections.abc import Sequence
from typing import Any

from strands import Agent
from strands.storage import Storage

from strands_scenarios.messages import (
    Json,
    Message,
    Outcome,
    Send,
    as_send,
    session,
)
from strands_scenarios.rules import Guard, Ledger, Rule
from strands_scenarios.task import Role
from strands_scenarios.teamwork import (
    ModelFor,
    in_order,
    limits,
    prompt_of,
)


def assistant(
    roles: Sequence[Role],
    model_for: ModelFor,
    instructions: str = "",
    storage: Storage | None = None,
) -> Agent:
    # By default an agent forgets all but its last 40 messages, and says nothing.
    options: dict[str, Any] = {"callback_handler": None, "context_manager": False}
    options["session_manager"] = session(storage)
    for role in roles:
        for key, value in role.options.items():
            if isinstance(value, list):  # Hooks, plugins and interventions add up.
                earlier = options.get(key, [])
                options[key] = [*earlier, *(item for item in value if item not in earlier)]
            elif key != "structured_output_model":  # That is the type of a report to colleagues.
                options[key] = value
    prompts = dict.fromkeys(text.strip() for text in [instructions, *(r.prompt for r in roles)])
    return Agent(
        name="assistant",
        model=model_for("assistant"),
        system_prompt=prompt_of(*prompts),
        tools=list(dict.fromkeys(tool for role in roles for tool in role.tools)),
        **options,
    )


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    ledger: Ledger | None = None,
    storage: Storage | None = None,
) -> Send:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses. With `storage`, a team that is
    built later goes on with the same conversation."""
    guard = Guard(rules, roles, ledger)
    agent = assistant(in_order(guard.roles), model_for, instructions, storage)

    async def answer(message: Message, notes: Json) -> Outcome:
        result = await agent.invoke_async(message, limits=limits(len(roles)))
        if result.stop_reason not in ("end_turn", "interrupt"):  # A limit does not raise.
            raise RuntimeError(f"The assistant stopped early: {result.stop_reason}")
        return result if result.interrupts else str(result).strip()

    return as_send(answer, guard, storage)
