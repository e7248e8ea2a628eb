"""Each role is an A2A service. An orchestrator keeps the conversation, and calls them."""

from collections.abc import Mapping, Sequence
from typing import Any

from strands import Agent
from strands.types.tools import AgentTool

from strands_team import Cast, Conversation, ModelFor, Role, Rule, Send, in_order
from strands_team.servers.a2a import over_a2a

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


def specialist(agent: Cast, role: str, url: str | None = None) -> AgentTool:
    """With no URL, the role is served in this process: the same requests, with no port."""
    service = url or (lambda: agent(role, REPORT))
    return over_a2a(service, agent.tool_name(role), agent.role(role).description)


def delegate(agent: Cast, role: str, url: str | None = None) -> AgentTool:
    """With no URL, the role is served in this process: the same requests, with no port."""
    service = url or (lambda: agent(role, ANSWER, to_user=True))
    return over_a2a(service, agent.tool_name(role), agent.role(role).description, delegate=True)


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    urls: Mapping[str, str] | None = None,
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
        tools = [as_tool(agent, role.name, (urls or {}).get(role.name)) for role in in_order(roles)]
        return agent(Role("orchestrator", PICK if delegates else LEAD, tools), to_user=True)

    conversation = Conversation(
        team, roles, model_for, instructions=instructions, rules=rules, **options
    )
    return conversation.send
