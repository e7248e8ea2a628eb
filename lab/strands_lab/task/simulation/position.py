"""Tracks how far through the example a conversation is, reading each message only once."""

from strands_team.conversation.history import EARLIER
from strands_testkit.model.request import Json, Request, ToolUse, answered_by, unread
from strands_testkit.sdk.wording import GRAPH_TASK

from ..reading.steps import Step, key_of
from . import phrases
from .offered_tools import calls_a_sub_agent
from .script import Match, Script, Token


class Position:
    def __init__(self, script: Script) -> None:
        self.script, self.example = script, script.example
        self.asked_steps: list[Step] = []
        self.is_for_the_user = False
        """Whether the agent's task says that its answer goes to the user."""
        self.start = 0
        """The index of the message that gave the agent its current work."""
        self.inputs: list[tuple[int, str]] = []
        """The texts of the user-role messages since then, each with its message's index."""
        self._match = Match(script)
        self._last_message: Token | None = None
        self._named: int | None = None
        """The latest turn that other agents have mentioned."""
        self._waiting: dict[str, ToolUse] = {}

    @staticmethod
    def of(script: Script, request: Request) -> "Position":
        position, new = unread(request, Position, script)
        for index, message in new:
            position._add(index, message)
        return position

    def turn(self, request: Request) -> int | None:
        named = _latest(self._named, self._turn_in(request.system_prompt))
        match = self._match
        if named is None and not self._last_message:
            match = Match(self.script)
            match.add([*self.script.said_in(request.prompt, anywhere=True), *self._match.tokens])
        return _latest(named, match.turn())

    def _add(self, index: int, message: Json) -> None:
        for block in message["content"]:
            if use := block.get("toolUse"):
                self._match.add([("call", key_of(use["name"], use["input"]))])
            elif message["role"] == "assistant":
                self._match.add([("reply", block.get("text", "").strip())])
            elif "text" in block:
                self._add_input(index, block["text"])
        for use in answered_by(message, self._waiting):
            if calls_a_sub_agent(self.example.team, use):
                self._named = _latest(self._named, self._turn_in(use.result or ""))

    def _add_input(self, index: int, text: str) -> None:
        self._named = _latest(self._named, self._turn_in(text))
        said = self.script.said_in(text)
        if text.startswith(EARLIER):
            self._match.add(said)
            return
        self.inputs.append((index, text))
        if text.startswith(GRAPH_TASK) and said == [self._last_message]:
            return  # A node that runs again is told the same task again.
        messages = [token for token in said if token[0] == "message"]
        asked = self.script.asked_in(text)
        if asked or (messages and index != self.start):
            self.asked_steps, self.start = asked, index
            self.is_for_the_user = phrases.parse(text).is_for_the_user
            self.inputs = [one for one in self.inputs if one[0] >= index]
        self._last_message = messages[-1] if messages else self._last_message
        self._match.add(said)

    def _turn_in(self, text: str) -> int | None:
        parsed = phrases.parse(text)
        done = (step.turn for step in self.example.steps_named(parsed.done))
        return _latest(*done, *(self.script.turn_named.get(name, 0) for name in parsed.turns))


def _latest(*turns: int | None) -> int | None:
    return max((turn for turn in turns if turn is not None), default=None)
