"""Converts a conversation from storage format 1, which held the SDK's sessions, to format 2."""

from collections.abc import Collection
from typing import Any

from ...outcomes import Json
from ...rules.ledger import Ledger
from .record import PastTurn
from .version_2 import Effect, Pause, Record

_LEAD = "session/lead/scopes/agent/default/snapshots/snapshot_latest.json"


def migrated(stored: Json, effects: Collection[str]) -> Record:
    """Convert a record. Work that was waiting for approval restarts, and keeps its side effects."""
    notes, lead = stored["sessions"].get("notes.json", {}), stored["sessions"].get(_LEAD)
    record = Record(name=stored["name"], ledger=notes.get("ledger", []))
    if "history" in notes:
        record.turns = _of_a_swarm(notes["history"])
    elif "latest" in notes and lead:
        record.turns = _of_a_router(lead["data"]["messages"], notes["latest"])
    elif lead:
        lead["data"].pop("system_prompt", None)
        record.agent = {"own": lead, "parts": {}}
    said = [entry["said"] for entry in record.ledger if "said" in entry]
    if notes.get("waiting"):
        record.pause = Pause(said=_undo_the_last_turn(record, said), interrupts=notes["waiting"])
        record.effects += _undo_in_the_ledger(record, effects)
    for old in stored["effects"]:
        message = old["message"] if isinstance(old["message"], str) else "".join(said[-1:])
        content = old["result"]["content"] if old["result"] else None
        effect = _effect(old["tool"], old["arguments"], message, content)
        record.effects.append(effect.model_copy(update={"is_told": old["is_reported"]}))
    return record


def _of_a_swarm(history: list[str]) -> list[PastTurn]:
    turns: list[PastTurn] = []
    for kind, _, text in (line.partition(": ") for line in history):
        if kind == "User":
            turns.append(PastTurn(said=text))
        elif kind == "Reply":
            turns[-1].reply = text
        else:
            turns[-1].notes.append(text)
    return turns


def _of_a_router(messages: list[Json], latest: dict[str, str]) -> list[PastTurn]:
    """Return the turns in a router's messages.

    Until the router has replied, any further user messages were written by the pattern's code.
    """
    turns: list[PastTurn] = []
    is_answered = True
    for message in messages:
        for block in message["content"]:
            route = block.get("toolUse", {}).get("input", {})
            if "text" in block and message["role"] == "user" and is_answered:
                turns.append(PastTurn(said=block["text"]))
                is_answered = False
            elif block.get("text", "").startswith("The reports:\n") and message["role"] == "user":
                turns[-1].reports |= _reports_in(block["text"], latest)
            elif route and not route.get("tasks"):
                turns[-1].reply, is_answered = str(route.get("reply", "")), True
    return turns


def _reports_in(text: str, roles: Collection[str]) -> dict[str, str]:
    reports: dict[str, str] = {}
    role = ""
    for line in text.split("\n")[1:]:
        name, _, rest = line.partition(": ")
        if name in roles:
            role, reports[name] = name, rest
        elif role:
            reports[role] += f"\n{line}"
    return reports


def _undo_the_last_turn(record: Record, said: list[str]) -> str:
    """Remove the last turn from the record, and return the user's message."""
    if not record.agent:
        return record.turns.pop().said
    data = record.agent["own"]["data"]
    texts = [m["content"][0].get("text") if m["role"] == "user" else None for m in data["messages"]]
    start = max(n for n, text in enumerate(texts) if text and said[-1:] in ([], [text]))
    data["messages"] = data["messages"][:start]
    data["state"] = {k: v for k, v in data["state"].items() if not k.startswith("paused ")}
    del data["interrupt_state"]
    return str(texts[start])


def _undo_in_the_ledger(record: Record, effects: Collection[str]) -> list[Effect]:
    """Remove the last turn from the ledger, and return its side effects."""
    start = max((n for n, entry in enumerate(record.ledger) if "said" in entry), default=0)
    (ledger := Ledger()).recall(record.ledger[start:])
    record.ledger = record.ledger[:start]
    return [
        _effect(call.tool, call.arguments, ledger.messages[0], [{"text": call.result}])
        for call in ledger.this_turn
        if call.tool in effects
    ]


def _effect(tool: str, arguments: Json, said: str, content: Any) -> Effect:
    return Effect(tool=tool, arguments=arguments, said=said, content=content)
