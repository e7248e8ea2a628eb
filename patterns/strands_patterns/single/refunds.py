"""One agent with all the shop's tools, in this process or from an MCP server."""

import sys
from typing import Any

from strands import Agent

from strands_scenarios.refunds.desk import EVERY_STEP, Desk, Prompt, Result
from strands_scenarios.refunds.prompts import PROMPTS


def team(desk: Desk, tools: list[Any], extra_prompt: str = "") -> Agent:
    return Agent(
        name="assistant",
        model=desk.model_for("assistant"),
        system_prompt=f"{PROMPTS['assistant']}\n{extra_prompt}".strip(),
        tools=tools,
        **desk.options(),
    )


async def run(desk: Desk, prompt: Prompt, *, extra_prompt: str = "") -> Result:
    tools = desk.tools(*EVERY_STEP)
    return await desk.send(lambda: team(desk, tools, extra_prompt), prompt)


async def run_over_mcp(desk: Desk, prompt: Prompt, *, extra_prompt: str = "") -> Result:
    """Run the same agent with tools from an MCP server. The rules are still checked here."""
    from mcp import StdioServerParameters, stdio_client  # Slow to import, and only needed here.
    from strands.tools.mcp import MCPClient

    arguments = ["-m", "strands_scenarios.refunds.mcp_server", str(desk.shop.path)]
    server = StdioServerParameters(command=sys.executable, args=arguments)
    with MCPClient(lambda: stdio_client(server, errlog=sys.__stderr__ or sys.stderr)) as client:
        tools = client.list_tools_sync()
        return await desk.send(lambda: team(desk, tools, extra_prompt), prompt)
