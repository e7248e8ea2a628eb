"""Each role is an A2A service. A lead agent keeps the conversation, and calls the services."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from strands import Agent
from strands.hooks import AfterToolsEvent

from strands_patterns.prompts import prompt_of
from strands_patterns.tool_names import by_tool_name
from strands_team import Conversation, ModelFor, Role, Rule, Send
from strands_team.servers.a2a import Remote, over_a2a

LEAD = """\
You answer the user with the help of specialists. A specialist sees only the task that you give \
it, and no other specialist's report. So put in it each id and finding that it needs, and ask only \
for what its own tools can do. For several similar items, ask once for each, all in one turn."""
REPORT = """\
Do only your own part of the task, with your own tools. Other agents do the rest, so don't say \
whether that is done. End with a short report, with the ids and figures that you found."""

# These two prompts are used when one role can handle a whole message, and answers the user itself.
PICK = """\
Pass each message to the one specialist whose work it is, and it will answer the user. It sees \
nothing of the conversation, so add the ids and facts from earlier that it needs. If a message \
asks for no work, answer it yourself."""
ANSWER = "Do what is asked, with your own tools. Then answer the user, and name any ids you found."

# By default a Strands agent prints its replies, and keeps only its last 40 messages.
DEFAULTS: dict[str, Any] = {"callback_handler": None, "context_manager": False}


def new_agent(role: Role, model_for: ModelFor, *prompt: str) -> Agent:
    return Agent(
        name=role.name,
        description=role.description,
        model=model_for(role.name),
        system_prompt=prompt_of(*prompt),
        tools=role.tools,
        **(DEFAULTS | role.options),
    )


def pass_on_the_answer(event: AfterToolsEvent) -> None:
    """End the lead's turn with the sub-agent's answer, as `as_tool(delegate=True)` does."""
    reply = event.agent.messages[-1]["content"]
    names = [block["toolUse"]["name"] for block in reply if "toolUse" in block]
    results = [block["toolResult"] for block in event.message["content"] if "toolResult" in block]
    if len(results) == 1 and results[0]["status"] == "success":
        chosen = event.agent.tool_registry.registry.get(names[0])
        if getattr(chosen, "delegate", False):
            event.end_turn = "".join(part.get("text", "") for part in results[0]["content"])


def team(
    model_for: ModelFor,
    roles: Sequence[Role],
    instructions: str = "",
    delegates: bool = False,
    urls: Mapping[str, str | Remote] | None = None,
) -> Agent:
    """Build the lead agent. With `delegates`, the sub-agent that it picks answers the user.

    A role with no entry in `urls` is served inside this process. It gets the same requests, but
    opens no port.
    """
    tools = []
    for name, role in by_tool_name(roles).items():
        here = partial(new_agent, role, model_for, role.prompt, ANSWER if delegates else REPORT)
        service = (urls or {}).get(role.name) or here
        sent = instructions.strip() if delegates else ""  # We can't set a service's system prompt.
        tools.append(
            over_a2a(service, name, role.description, instructions=sent, delegate=delegates)
        )
    return Agent(
        name="orchestrator",
        model=model_for("orchestrator"),
        system_prompt=prompt_of(instructions, PICK if delegates else LEAD),
        tools=[*tools],
        hooks=[pass_on_the_answer] if delegates else [],
        **DEFAULTS,
    )


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    urls: Mapping[str, str | Remote] | None = None,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    delegates: bool = False,
    **options: Any,
) -> Send:
    """Wrap the team in a `Conversation` and return its `send`. `options` go to `Conversation`."""
    new_team = partial(team, roles=roles, instructions=instructions, delegates=delegates, urls=urls)
    names = list(by_tool_name(roles))
    return Conversation(new_team, roles, model_for, rules=rules, sub_agents=names, **options).send
