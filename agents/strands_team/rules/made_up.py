"""An id in a reply or a report must have come from the user, a tool or a prompt.

An agent that makes one up is sent back once. After that the id is masked, so that a name which only
looks like an id costs a word, and not the run.
"""

import re
from collections.abc import Collection
from typing import Any

from strands import hooks

from .calls import HANDOFF, REPLY, identity
from .ledger import Ledger
from .words import values_in, words_in

MASK = "[unconfirmed id]"
LEAVE_IT_OUT = "did not come from the user or from a tool. Say that again, with only what did."

_ID = re.compile(
    r"(?<![\w/.-])(?P<kind>[a-z]+(?:-[a-z]+)*)[-_]?(?P<number>\d+)(?:[a-z]*|(?:-[a-z0-9]+)+)(?![\w-])"
    r"|(?:(?<=#)|(?<=number )|(?<=number: )|(?<=number is ))\d{4,}(?![\w-]|[.,]\d)",
    re.IGNORECASE | re.ASCII,
)
_NAMES = re.compile(
    "iso|iec|ieee|rfc|din|en|bs|cve|sha|aes|rsa|utf|http|covid|gpt|fy|usd|eur|gbp|chf|jpy"
    "|pre|mid|post|late|early|top"
)
"""What comes before the number in a standard, a sum or a date."""


class MadeUpIds:
    """For one turn. An id that an agent chose for one of the `effects` is real once it is made."""

    def __init__(self, ledger: Ledger, effects: Collection[str], is_on: bool) -> None:
        self.ledger, self.effects = ledger, effects
        self.is_on = is_on and bool(ledger.messages)
        self._also_known: list[str] = []
        self._sent_back: set[str] = set()

    def know(self, text: str, asked: Any = None) -> None:
        """A prompt or an error: a source for what is said, though not for a call. An error that
        repeats what was `asked` is no source for that."""
        for value in values_in(asked):
            text = text.replace(value, "")
        if self.is_on and text not in self._also_known:
            self._also_known.append(text)

    def masked(self, text: str) -> str:
        return _ID.sub(lambda found: MASK if self._is_made_up(found) else found[0], text)

    def send_back(self, event: hooks.AfterInvocationEvent) -> None:
        result = event.result
        is_read = HANDOFF not in event.agent.tool_names or REPLY not in event.agent.tool_names
        if result and result.stop_reason == "end_turn" and is_read and not event.resume:
            event.resume = self._objection(event.agent, str(result)) or None

    def mask(self, event: hooks.AfterInvocationEvent) -> None:
        for block in event.result.message["content"] if event.result and not event.resume else ():
            if "text" in block:
                block["text"] = self.masked(block["text"])

    def pass_on(self, event: hooks.BeforeToolCallEvent) -> None:
        """A member of a Swarm speaks with a call."""
        use = event.tool_use
        if use["name"] in (HANDOFF, REPLY) and isinstance(use["input"], dict):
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
        ids = [found[0] for found in _ID.finditer(text) if self._is_made_up(found)]
        if not ids or identity(agent) in self._sent_back:
            return ""
        self._sent_back.add(identity(agent))
        return f"{', '.join(dict.fromkeys(ids))} {LEAVE_IT_OUT}"

    def _is_made_up(self, found: re.Match[str]) -> bool:
        word, kind = found[0].casefold(), (found["kind"] or "").casefold()
        if not self.is_on or self.ledger.sources_of(word) or _NAMES.fullmatch(kind):
            return False
        texts = [*self._also_known, *self.ledger.messages]
        for call in self.ledger.all_calls():
            if call.tool in self.effects:
                texts += [call.result, _joined(call.arguments)]
            elif word not in words_in(_joined(call.arguments)):  # Or it only repeats a guess.
                texts.append(call.result)
        known = re.sub(r"\\[nrt]", " ", "\n".join(texts)).casefold()  # JSON escapes a new line.
        # "order 1234" in a result is a source for ORDER-1234.
        loosely = r"[\W_]{0,4}".join(re.findall(r"[a-z]+|\d+", word))
        if re.search(rf"(?<![a-z0-9]){loosely}(?![a-z0-9])", known):
            return False
        # A4 and B-12 are names, unless this conversation has ids of that kind.
        is_short = kind and len(found["number"]) < 3
        return not is_short or bool(
            re.search(rf"\b{kind}[-_]\d", known) and word[len(kind)] in "-_"
        )


def _joined(value: Any) -> str:
    return "\n".join(values_in(value))
