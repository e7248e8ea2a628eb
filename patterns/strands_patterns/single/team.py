"""One agent does the work of all the roles, and keeps the whole conversation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from strands import Agent

from strands_patterns.prompts import prompt_of
from strands_team import Conversation, ModelFor, Role, Rule, Send, in_order

# By default a Strands agent prints its replies, and keeps only its last 40 messages.
DEFAULTS: dict[str, Any] = {"callback_handler": None, "context_manager": False}


def joined(role_options: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Merge several roles' Agent options into one set. Lists, such as hooks, are combined."""
    options = dict(DEFAULTS)
    for own in role_options:
        for key, value in own.items():
            if isinstance(value, list):
                earlier = options.get(key, [])
                options[key] = earlier + [item for item in value if item not in earlier]
            elif key != "structured_output_model":  # That option types a report to other agents.
                options[key] = value
    return options


def team(model_for: ModelFor, roles: Sequence[Role], instructions: str = "") -> Agent:
    roles = in_order(roles)
    prompt = prompt_of(*(role.prompt for role in roles))
    return Agent(
        name="assistant",
        model=model_for("assistant"),
        system_prompt=prompt if instructions.strip() in prompt else prompt_of(instructions, prompt),
        tools=list(dict.fromkeys(tool for role in roles for tool in role.tools)),
        **joined([role.options for role in roles]),
    )


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    **options: Any,
) -> Send:
    """Wrap the team in a `Conversation` and return its `send`. `options` go to `Conversation`."""
    new_team = partial(team, roles=roles, instructions=instructions)
    return Conversation(new_team, roles, model_for, rules=rules, **options).send
