"""An entry point for Amazon Bedrock AgentCore. Extra: `agentcore`.

`app_for(new_team).run()` serves /invocations and /ping on port 8080. Post {"prompt": "..."}. If
the answer has "waiting", post {"answers": {ID: "yes"}} in the same session.

Tested on its local server. It has not been deployed, so IAM, scaling and the end of an idle
session are untried. A conversation is kept in memory, and ends with its process.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from bedrock_agentcore.runtime import BedrockAgentCoreApp, RequestContext
from starlette.responses import JSONResponse

Send = Callable[[Any], Awaitable[Any]]


def app_for(new_team: Callable[[], Send]) -> BedrockAgentCoreApp:
    """`new_team` gives an agent's `invoke_async`, or what `build` in any team.py gives."""
    app = BedrockAgentCoreApp()
    # AgentCore gives each session a machine of its own. Elsewhere, several share this process.
    teams: dict[str, Send] = {}

    @app.entrypoint
    async def invoke(payload: Any, context: RequestContext) -> Any:
        message: Any
        match payload:
            case {"prompt": str(prompt)} if prompt.strip():
                message = prompt
            case {"answers": dict(answers)} if answers and context.session_id in teams:
                replies = [{"interruptId": key, "response": said} for key, said in answers.items()]
                message = [{"interruptResponse": reply} for reply in replies]
            case _:
                error = 'Send {"prompt": TEXT}, or {"answers": {ID: TEXT}} in a waiting session.'
                return JSONResponse({"error": error}, status_code=400)
        send = teams.get(context.session_id or "") or new_team()
        if context.session_id:
            teams[context.session_id] = send
        result = await send(message)
        if interrupts := getattr(result, "interrupts", None):
            return {"waiting": {interrupt.id: interrupt.reason for interrupt in interrupts}}
        return {"reply": str(result).strip()}

    return app
