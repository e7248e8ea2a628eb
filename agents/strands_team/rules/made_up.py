"""Checks that each id in a reply or a report came from the user, a tool or a prompt.

An agent that makes one up is asked once to correct it. After that, the id is masked.
"""

from collections.abc import Collection
from typing import Any

from strands import hooks

from .calls import HANDOFF, identity
from .ids import Ids
from .ledger import Ledger
from .words import values_in, words_in

MASK = "[unconfirmed id]"
LEAVE_IT_OUT = "did not come from the user or from a tool. Say that again, with only what did."


class MadeUpIds:
    """Finds and masks made-up ids during one turn."""

    def __init__(self, ledger: Ledger, ids: Ids, effects: Collection[str]) -> None:
        self.ledger, self.ids, self.effects = ledger, ids, effects
        self.is_on = bool(ids.patterns and ledger.messages)
        self.also_known: set[str] = set()
        """The ids in prompts and errors. A reply may quote them, but a tool call may not use
        them."""
        self._already_asked: set[str] = set()

    def know(self, text: str, asked: Any = None) -> None:
        """Note the ids in a prompt or an error, except those that only repeat what was `asked`."""
        self.also_known |= {*self.ids.in_(text)} - {*self.ids.in_(_joined(asked))}

    def masked(self, text: str) -> str:
        return self.ids.replaced(text, lambda word: MASK if self._is_made_up(word) else word)

    def ask_to_correct(self, event: hooks.AfterInvocationEvent) -> None:
        """Ask an agent to answer again if its answer has a made-up id."""
        result = event.result
        if result and result.stop_reason == "end_turn" and not event.resume:
            event.resume = self._objection(event.agent, str(result)) or None

    def mask(self, event: hooks.AfterInvocationEvent) -> None:
        for block in event.result.message["content"] if event.result and not event.resume else ():
            if "text" in block:
                block["text"] = self.masked(block["text"])

    def pass_on(self, event: hooks.BeforeToolCallEvent) -> None:
        """Check a hand-off, which is how a member of a Swarm reports."""
        use = event.tool_use
        if use["name"] == HANDOFF and isinstance(use["input"], dict):
            words = {key: value for key, value in use["input"].items() if key != "agent_name"}
            event.cancel_tool = event.cancel_tool or self._objection(event.agent, _joined(words))
            event.tool_use = {**use, "input": use["input"] | self._all_masked(words)}

    def _all_masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._all_masked(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self._all_masked, value))
        return self.masked(value) if isinstance(value, str) else value

    def _objection(self, agent: Any, text: str) -> str:
        ids = list(filter(self._is_made_up, self.ids.in_(text)))
        if not ids or identity(agent) in self._already_asked:
            return ""
        self._already_asked.add(identity(agent))
        return f"{', '.join(dict.fromkeys(ids))} {LEAVE_IT_OUT}"

    def _is_made_up(self, word: str) -> bool:
        if not self.is_on or word in self.also_known:
            return False
        if all(map(self.ledger.has_source, words_in(word))):
            return False
        if self.ledger.has_source_within(word):
            return False
        # An id that an agent chose for an effect, such as a reference, is real once that has run.
        made = (call for tool in self.effects for call in self.ledger.calls(tool))
        return not any(word in self.ids.in_(_joined(call.arguments)) for call in made)


def _joined(value: Any) -> str:
    return "\n".join(values_in(value))
