"""An orchestrator keeps the conversation, and gives each piece of work to a fresh specialist."""

from collections.abc import Sequence
from typing import Any

from strands import Agent
from strands.multiagent import Fixed
from strands.types.tools import AgentTool
from strands.vended_tools.subagent import make_subagent

from strands_team import Cast, Conversation, ModelFor, Role, Rule, Send, in_order

LEAD = """\
You answer the user with the help of specialists. A specialist sees only the task that you give \
it, and no report of a colleague. So put in it each id and finding that it needs, and ask only for \
what its own tools can do. For several like items, ask once for each, all in one turn."""
REPORT = """\
Do only your own part of the task, with your own tools. Colleagues do the rest, so don't say \
whether that is done. End with a short report, with the ids and figures that you found."""

# Where each message is the work of one role, that role answers the user itself.
PICK = """\
Pass each message to the one specialist whose work it is. It has your instructions already, and \
answers the user. It sees only what you pass, so add the ids and facts from earlier that it needs. \
If a message asks for no work, answer it yourself."""
ANSWER = "Do what is asked, with your own tools. Then answer the user, and name any ids you found."


def specialist(agent: Cast, role: str) -> AgentTool:
    # Not Agent.as_tool(), which refuses a second call while the first is running.
    return make_subagent(
        builder=lambda spec: agent(role, REPORT),
        name=agent.tool_name(role),
        description=agent.role(role).description,
        presets={},
        instructions=Fixed(),
    )


def delegate(agent: Cast, role: str) -> AgentTool:
    return agent(role, ANSWER, to_user=True).as_tool(name=agent.tool_name(role), delegate=True)


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    delegates: bool = False,
    **options: Any,
) -> Send:
    """Gives `send`. With `delegates`, one specialist takes each message and answers the user.
    The other options are those of `Conversation`."""

    def team(agent: Cast) -> Agent:
        as_tool = delegate if delegates else specialist
        tools = [as_tool(agent, role.name) for role in in_order(roles)]
        return agent(Role("orchestrator", PICK if delegates else LEAD, tools), to_user=True)

    conversation = Conversation(
        team, roles, model_for, instructions=instructions, rules=rules, **options
    )
    return conversation.send
