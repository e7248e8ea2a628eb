"""`--model replay:FILE`, also for a recording of a bundled job whose prompts have since changed."""

import logging
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any

from strands_scenarios import BadInput, ModelFor
from strands_testkit import Recording, Request
from strands_testkit.model.models import Wrapper, ask
from strands_testkit.model.reply import Reply
from strands_testkit.model.request import to_json

from ..catalog import Settings


def open_recording(path: str, pattern: str, *, is_bundled: bool) -> ModelFor:
    """A folder holds a recording for each pattern, named after it."""
    recording = _opened(path, pattern)
    if not is_bundled:
        return recording.model
    note = f"{path} was recorded under other prompts. Its replies and token counts are from then."
    warn = cache(lambda: logging.getLogger(__name__).warning(note))
    return lambda role: _Reworded(recording, role, warn)


def recorded_prompts(settings: Settings, pattern: str) -> set[str]:
    """The system prompts in the recordings that a run replays."""
    paths = (spec.partition(":")[2] for spec in settings.models if spec.startswith("replay:"))
    return {request.system_prompt for p in paths for _, request in _opened(p, pattern)._calls}


def _opened(path: str, pattern: str) -> Recording:
    try:
        return Recording(Path(path, f"{pattern}.json") if Path(path).is_dir() else path)
    except ValueError as error:
        raise BadInput(str(error)) from error


def is_from_the_first_release(spec: str) -> bool:
    kind, _, path = spec.partition(":")
    is_file = kind == "replay" and Path(path).is_file()
    return is_file and all(entry.depth is None for entry, _ in Recording(path)._calls)


class _Reworded(Wrapper):
    """The prompts, tool descriptions and rules' messages of a bundled job are this project's, and
    a user's recording must outlast changes to them. The input and all results must still match."""

    def __init__(self, recording: Recording, role: str, warn: Callable[[], None]) -> None:
        super().__init__(recording.model(role))
        self._warn = warn
        self._recorded = [request for entry, request in recording._calls if entry.agent == role]

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        def likeness(old: Request) -> tuple[bool, float]:
            words = old.system_prompt.split(), request.system_prompt.split()
            return old.tool_specs == list(request.tool_specs), SequenceMatcher(None, *words).ratio()

        gist = _gist(request)
        same = [old for old in self._recorded if len(old.messages) == len(request.messages)]
        if same := [old for old in same if _gist(old) == gist and _brief(old) == _brief(request)]:
            old = max(same, key=lambda old: (old.messages == list(request.messages), likeness(old)))
            if (old.system_prompt, old.tool_specs) != (
                request.system_prompt,
                list(request.tool_specs),
            ):
                self._warn()
            request = old
        return await ask(self.inner, request, **options)


def _brief(request: Request) -> str:
    """The part of a system prompt that is input: a Graph's node is told its source there."""
    return "".join(line for line in request.system_prompt.split("\n") if line.endswith('"]'))


def _gist(request: Request) -> list[str]:
    """Its words in any order, because a schema's order is that of the fields in a result."""

    def kept(block: dict[str, Any]) -> object:
        return "error" if block.get("toolResult", {}).get("status") == "error" else block

    messages = [[kept(block) for block in message["content"]] for message in request.messages]
    return sorted(re.findall(r"\w+", to_json([messages, bool(request.tool_choice)])))
