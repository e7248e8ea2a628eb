"""An example of Strands' steering, in which a plugin reviews a tool call before it runs.

If this plugin's own code raises, the call goes ahead. So it checks only the tone of a message, and
nothing that moves money.
"""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from strands import Agent
from strands.vended_plugins import steering

from strands_team.conversation import current_guard
from strands_team.rules import Attempt


class ToneVerdict(BaseModel):
    """Whether the message may be sent."""

    courteous: bool
    advice: str | None = None  # The SDK offers null for any field that has a default.


class Tone(steering.SteeringHandler):
    """Has a model judge the outgoing message. If that model fails, the message is still sent."""

    name = "tone"
    on_error: Any = "proceed"  # From Strands 1.72 an error ends the run unless this is set.

    def __init__(self, new_judge: Callable[[], Agent]) -> None:
        super().__init__()
        self.new_judge = new_judge

    async def steer_before_tool(
        self, *, agent: Agent, tool_use: Any, **_: Any
    ) -> steering.ToolSteeringAction:
        tool, arguments = tool_use["name"], tool_use["input"]
        if tool == "send_confirmation":
            guard = current_guard()
            # If a rule will block the call anyway, don't pay for a model to judge it.
            if guard and (objection := guard.objection(Attempt(tool, arguments))):
                return steering.Guide(reason=f"Not done: {objection.why}")
            result = await self.new_judge().invoke_async(
                str(arguments["text"]),
                structured_output_model=ToneVerdict,
                limits={"turns": 3, "structured_output_attempts": 3},
            )
            verdict = result.structured_output
            if isinstance(verdict, ToneVerdict) and not verdict.courteous:
                if guard:
                    guard.count(agent, "Its tone will not do.")
                return steering.Guide(reason=f"Its tone will not do. {verdict.advice or ''}")
        return steering.Proceed(reason="The tone will do.")
