"""Saves the tool calls of a good run, and offers them as a hint for a similar prompt.

Add the text that `find` returns to the next agent's prompt. Only the names of tools and arguments
are saved, so that one user's values do not reach another. The prompt is saved too, but is never
shown to a model.

Two prompts count as similar if they share enough words. To match by meaning, use embeddings.
"""

import hashlib
import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel
from strands.storage import Storage
from strands.types.content import Messages

MIN_SHARE_OF_WORDS = 0.5


class Trajectory(BaseModel):
    version: Literal[1] = 1
    prompt: str
    steps: list[str]
    expires: datetime


async def save(
    storage: Storage, prompt: str, messages: Messages, keep_for: timedelta = timedelta(days=30)
) -> None:
    """Save a run's successful tool calls. Call this once you have judged the run to be good."""
    blocks = [block for message in messages for block in message["content"]]
    results = [block["toolResult"] for block in blocks if "toolResult" in block]
    worked = {result["toolUseId"] for result in results if result["status"] == "success"}
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    steps = [f"{u['name']}({', '.join(u['input'])})" for u in uses if u["toolUseId"] in worked]
    trajectory = Trajectory(prompt=prompt, steps=steps, expires=datetime.now(UTC) + keep_for)
    key = f"trajectories/{hashlib.sha256(prompt.encode()).hexdigest()}.json"
    await storage.write(key, trajectory.model_dump_json().encode())


async def find(storage: Storage, prompt: str) -> str:
    """Return a hint from the most similar saved prompt, or "" if none is similar enough.

    This reads every saved trajectory, and deletes any that have expired.
    """
    best, steps = MIN_SHARE_OF_WORDS, []
    for key in await storage.list("trajectories/"):
        if not (stored := await storage.read(key)):
            continue
        trajectory = Trajectory.model_validate_json(stored)
        if trajectory.expires <= datetime.now(UTC):
            await storage.delete(key)
        elif (shared := share_of_words(prompt, trajectory.prompt)) >= best:
            best, steps = shared, trajectory.steps
    return f"These steps worked for a similar request: {', then '.join(steps)}." if steps else ""


def share_of_words(first: str, second: str) -> float:
    one, other = (set(re.findall(r"\w+", text.casefold())) for text in (first, second))
    return len(one & other) / (len(one | other) or 1)
