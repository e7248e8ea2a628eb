"""Save what a model answered, and answer the same requests again with no provider."""

import difflib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from strands.models.model import Model

from .. import sdk
from ..errors import RequestNotRecorded
from ..model.models import KitModel
from ..model.reply import Reply
from ..model.request import Json, Request, to_json, uncited
from ..model.schemas import fits
from .readers import recorded
from .trace import Trace
from .volatile import renamed, replace_all

# The error for a wrong argument has a link with the installed version in it.
_PYDANTIC_VERSION = re.compile(r"(?<=errors\.pydantic\.dev/)[\d.]+")


class Recording:
    """A saved run that can be replayed.

    Each reply is looked up by its request, so parallel calls may come in any order.
    """

    def __init__(self, path: str | Path) -> None:
        self._loaded = recorded.load(path)
        self.model_name, self._calls = self._loaded.model, self._loaded.calls
        self._entries: dict[str, dict[str, list[recorded.Entry]]] = defaultdict(dict)
        try:
            for entry, request in self._calls:
                self._entries[entry.agent].setdefault(_key(request), []).append(entry)
        except (LookupError, TypeError) as error:
            raise ValueError(f"Cannot replay {path}: a message is damaged ({error}).") from error
        self._fresh: dict[str, str] = {}

    @staticmethod
    def save(path: str | Path, *traces: Trace, model_name: str) -> None:
        """Write the traces' calls. Values of secret environment variables are left out."""
        recorded.save(path, [trace.calls for trace in traces], model_name)

    def model(self, agent: str) -> Model:
        """Return a model that gives `agent`'s recorded replies."""
        return _ReplayModel(self, agent)

    def traces(self) -> list[Trace]:
        """Return a `Trace` for each recorded run."""
        return [Trace._of(found) for found in recorded.runs_in("", self._loaded)] or [Trace()]

    def _calls_by_agent(self) -> Counter[str]:
        return Counter({name: sum(map(len, by.values())) for name, by in self._entries.items()})


class _ReplayModel(KitModel):
    def __init__(self, recording: Recording, agent: str) -> None:
        super().__init__({"model_id": recording.model_name})
        self._recording, self._entries = recording, recording._entries[agent]
        # A model with native structured output is still offered its other tools when forced.
        forced = (request for entry, request in recording._calls if entry.tool_choice)
        sdk.set_native_output(self, any(len(request.tools) > 1 for request in forced))

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        key = _key(request)
        if not (known := key if key in self._entries else self._find(key)):
            raise RequestNotRecorded(f"its request is not in the recording{self._diff(key)}")
        # A repeated request gets its replies in turn, and then starts again.
        answers = self._entries[known]
        answers.append(entry := answers.pop(0))
        if entry.reply:
            content = replace_all(to_json(entry.reply.content), self._recording._fresh)
            return Reply(**{**dict(entry.reply), "content": json.loads(content)})
        error = entry.failure(ConnectionError)
        error.args = (f"{error}, as recorded",)
        raise error

    def _find(self, key: str) -> str | None:
        """Return a recorded request that differs from `key` only in UUIDs and the current time."""
        for known in self._entries:
            if (names := renamed(known, key, self._recording._fresh)) is not None:
                self._recording._fresh |= names
                return known
        return None

    def _diff(self, key: str) -> str:
        if not self._entries:
            return ", which has no call by this agent"
        lines = key.splitlines()
        nearest = min(self._entries, key=lambda old: len(set(old.splitlines()) ^ set(lines)))
        diff = difflib.unified_diff(nearest.splitlines(), lines, "recorded", "now", lineterm="")
        return (
            ". If the app has changed on purpose, record it again. "
            "This is how it differs from the closest recorded request:\n"
        ) + "\n".join(list(diff)[:60])


def _key(request: Request) -> str:
    messages = [
        {**message, "content": list(_matched_blocks(request, number))}
        for number, message in enumerate(request.messages)
    ]
    parts = [request.system_prompt, list(request.tool_specs), request.tool_choice, messages]
    return _PYDANTIC_VERSION.sub("", recorded.readable(parts, sort_keys=True))


def _matched_blocks(request: Request, number: int) -> Iterator[Json]:
    """Yield a message's blocks, without the parts that may differ in a faithful replay."""
    for block in uncited(request.messages[number]["content"]):
        if result := block.get("toolResult"):
            # An MCP server adds more, such as its version, which no model is shown.
            shown = {
                key: result[key] for key in ("toolUseId", "status", "content") if key in result
            }
            if result.get("status") == "error" and _had_wrong_arguments(request, number, result):
                del shown["content"]  # A stub, a server and pydantic each word that differently.
            yield {"toolResult": shown}
        elif "reasoningContent" not in block:  # Replies are recorded without their reasoning.
            yield block


def _had_wrong_arguments(request: Request, number: int, result: Json) -> bool:
    uses = (block.get("toolUse", {}) for block in request.messages[number - 1]["content"])
    use = next((use for use in uses if use.get("toolUseId") == result["toolUseId"]), None)
    specs = (spec for spec in request.tool_specs if use and spec["name"] == use["name"])
    return any(use and not fits(spec, use["input"]) for spec in specs)
