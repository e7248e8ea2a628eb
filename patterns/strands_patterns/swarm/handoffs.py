"""A hook that saves the extra model call that Strands makes after each hand-off."""

from strands.hooks import AfterToolsEvent


def stop_after_handoff(event: AfterToolsEvent) -> None:
    """End a member's turn once it has handed off. A hand-off that failed can be tried again."""
    reply = event.agent.messages[-1]
    uses = [block["toolUse"] for block in reply["content"] if "toolUse" in block]
    handoffs = {use["toolUseId"] for use in uses if use["name"] == "handoff_to_agent"}
    results = [block["toolResult"] for block in event.message["content"] if "toolResult" in block]
    if any(r["toolUseId"] in handoffs and r["status"] == "success" for r in results):
        event.end_turn = "Handed off."
