"""One agent with all the shop's tools, in this process or from an MCP server."""

import sys
from typing import Any

from strands import Agent

from strands_scenarios.refunds.desk import EVERY_STEP, Desk, Prompt, Result
from strands_scenarios.refunds.prompts import PROMPTS


def team(desk: Desk, tools: list[Any], brief: str = "") -> Agent:
    return Agent(
        name="assistant",
        model=desk.model_for("assistant"),
        system_prompt=f"{PROMPTS['assistant']}\n{brief}".strip(),
        tools=tools,
        **desk.options(),
    )


async def run(desk: Desk, prompt: Prompt, *, brief: str = "") -> Result:
    tools = desk.tools(*EVERY_STEP)
    return await desk.send(lambda: team(desk, tools, brief), prompt)


async def run_over_mcp(desk: Desk, prompt: Prompt, *, brief: str = "") -> Result:
    """Another team's tools need no second agent. The rules stay here, with the caller."""
    from mcp import StdioServerParameters, stdio_client  # Slow to import, and only needed here.
    from strands.tools.mcp import MCPClient

    arguments = ["-m", "strands_scenarios.refunds.mcp_server", str(desk.shop.path)]
    server = StdioServerParameters(command=sys.executable, args=arguments)
    with MCPClient(lambda: stdio_client(server, errlog=sys.__stderr__ or sys.stderr)) as client:
        tools = client.list_tools_sync()
        return await desk.send(lambda: team(desk, tools, brief), prompt)
