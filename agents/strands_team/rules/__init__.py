"""Rules for tool calls, as a hook on any Strands agent.

    guard = Guard([From("pay", "claim"), Once("pay", per="claim")])  # One for each conversation.
    agent = Agent(tools=[get_claim, pay], hooks=[guard])
    with guard.turn(message):  # Raises Refused if a violation was never corrected.
        reply = agent(message)

A rule blocks a call, and tells the model what is missing. It never supplies a value itself.
"""

from .guard import Guard
from .hide import Hide
from .kinds import After, Attempt, Check, From, Objection, Once, Rule, Then
from .ledger import Ledger

__all__ = [
    "After",
    "Attempt",
    "Check",
    "From",
    "Guard",
    "Hide",
    "Ledger",
    "Objection",
    "Once",
    "Rule",
    "Then",
]
