"""What the offline model does with the SDK's memory tools, and when it is asked for a summary.

It knows which values later turns use, so it keeps just those. A real model has to guess.
"""

from collections.abc import Sequence

from strands_testkit import Step as Move
from strands_testkit import call
from strands_testkit.request import Json, texts_of, to_json

from ..reading.steps import Use
from .knowledge import Reading

SEARCH, ADD, NOTEBOOK = TOOLS = "search_memory", "add_memory", "notebook"


def summary(reading: Reading) -> Move | None:
    """None unless the request asks for one."""
    last = "".join(texts_of(reading.request.messages[-1]["content"][-1:]))
    if "Your only task now is to summarize" not in last:
        return None
    turn = reading.number or 0
    kept = _worth_keeping(reading, turn) | {"turn": reading.example.turns[turn].name}
    return f"So far: {to_json(kept)}"


def look_up(reading: Reading, uses: Sequence[Use]) -> Move | None:
    """It searches once for each value that it lacks, by the name of the argument that takes it."""
    tried = {use.arguments.get("query") for use in reading.recent if use.name == SEARCH}
    lacking = {use.label for use in uses if reading.value(use.label, use.text) is None} - tried
    if SEARCH not in reading.request.tools or not lacking:
        return None
    return [call(SEARCH, query=label) for label in sorted(lacking)]


def save(reading: Reading) -> Move | None:
    """The values that came up in this turn, and that a later one uses."""
    tools, turn = reading.request.tools, reading.number or 0
    if not {ADD, NOTEBOOK} & set(tools) or any(
        use.name in (ADD, NOTEBOOK) for use in reading.recent
    ):
        return None
    said = reading.example.turns[turn].message
    found = {label for step in reading.own[0] for label in step.gives}
    new = {k: v for k, v in _worth_keeping(reading, turn + 1).items() if k in found or v in said}
    if not new:
        return None
    note = to_json(new | {"turn": reading.example.turns[turn].name})
    return call(ADD, entries=[note]) if ADD in tools else call(NOTEBOOK, mode="write", new_str=note)


def _worth_keeping(reading: Reading, from_turn: int) -> Json:
    known = (use for use, _ in reading.example.used_after(from_turn, -1))
    values = {use.label: reading.value(use.label, use.text) for use in known}
    return {label: value for label, value in values.items() if value is not None}
