"""A lead agent keeps the conversation, and gives each piece of work to a new sub-agent."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from strands import Agent, ToolContext, tool
from strands.types.tools import AgentTool

from strands_patterns.prompts import prompt_of
from strands_patterns.tool_names import by_tool_name
from strands_team import Conversation, ModelFor, Role, Rule, Send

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


def specialist(name: str, role: Role, model_for: ModelFor) -> AgentTool:
    # Agent.as_tool() would refuse a second call while the first is running.
    @tool(name=name, description=role.description, context=True)
    async def ask(task: str, tool_context: ToolContext) -> str:
        """Give a task to a fresh agent of this role.

        Args:
            task: What to do, with all the context it takes. The specialist cannot ask you back.
        """
        result = await new_agent(role, model_for, role.prompt, REPORT).invoke_async(
            task,
            invocation_state=dict(tool_context.invocation_state),
            invocation_context=tool_context.invocation_context,  # Share the lead's limits.
        )
        # An agent that reaches a limit or needs approval does not raise.
        if result.stop_reason != "end_turn" and not result.structured_output:
            raise RuntimeError(f"The {role.name} stopped early: {result.stop_reason}")
        return str(result).strip()

    return ask


def team(
    model_for: ModelFor, roles: Sequence[Role], instructions: str = "", delegates: bool = False
) -> Agent:
    """Build the lead agent. With `delegates`, the sub-agent that it picks answers the user."""
    tools = []
    for name, role in by_tool_name(roles).items():
        if delegates:
            agent = new_agent(role, model_for, instructions, role.prompt, ANSWER)
            tools.append(agent.as_tool(name=name, delegate=True))
        else:
            tools.append(specialist(name, role, model_for))
    return Agent(
        name="orchestrator",
        model=model_for("orchestrator"),
        system_prompt=prompt_of(instructions, PICK if delegates else LEAD),
        tools=[*tools],
        **DEFAULTS,
    )


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    delegates: bool = False,
    **options: Any,
) -> Send:
    """Wrap the team in a `Conversation` and return its `send`. `options` go to `Conversation`."""
    new_team = partial(team, roles=roles, instructions=instructions, delegates=delegates)
    names = list(by_tool_name(roles))
    return Conversation(new_team, roles, model_for, rules=rules, sub_agents=names, **options).send
