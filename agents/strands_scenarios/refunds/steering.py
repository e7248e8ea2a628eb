"""A sample of the SDK's steering. This one lets a call through when its own code raises, so it
guards nothing that moves money."""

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
    """Has a model read the outgoing message. If that model is down, the message goes out."""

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
            if guard and (objection := guard.objection(Attempt(tool, arguments))):  # Pay no judge.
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
