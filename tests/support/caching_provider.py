"""A stand-in for a provider that caches prompts. It shares no code with the profiler.

Strands' own Bedrock model writes each request, so the cache points are where the SDK puts them.
"""

import json
import re
from dataclasses import replace
from hashlib import sha256

import boto3
from strands.models import BedrockModel

from strands_testkit import OfflineModel

MINIMUM = 1024
_UNBILLED = re.compile(rb'"toolUseId": "\w+"|"status": "\w+"|"(toolUse|toolResult|content|text)"')
_NOWHERE = {
    "boto_session": boto3.Session("none", "none", region_name="us-east-1"),
    "endpoint_url": "http://127.0.0.1:9",
}


class CachingProvider(OfflineModel):
    def __init__(self, policy, **settings):
        super().__init__(policy)
        self._writer, self.cache = BedrockModel(**_NOWHERE, **settings), set()

    async def reply_to(self, request, **options):
        reply = await super().reply_to(request)
        prefixes, points = self._prefixes(request, options.get("dynamic_trailing_blocks", 0))
        tokens_a_byte = reply.input_tokens / max(prefixes.values())
        sizes = {prefix: round(size * tokens_a_byte) for prefix, size in prefixes.items()}
        if not (points := [point for point in points if sizes[point] >= MINIMUM]):
            return reply
        read = max((sizes[prefix] for prefix in self.cache & sizes.keys()), default=0)
        self.cache.update(points)
        written = max(sizes[points[-1]] - read, 0)
        return replace(reply, cache_read_tokens=read, cache_write_tokens=written)

    def _prefixes(self, request, trailing):
        """Return the size of each prefix by its digest, and those that end at a cache point."""
        system = [{"text": request.system_prompt}]
        body = self._writer.format_request(
            request.messages, list(request.tool_specs), system, dynamic_trailing_blocks=trailing
        )
        blocks = [*body.get("toolConfig", {}).get("tools", ()), *body["system"]]
        blocks += [block for message in body["messages"] for block in message["content"]]
        so_far, size, prefixes, points = sha256(), 0, {}, []
        for block in blocks:
            if "cachePoint" in block:
                points.append(so_far.digest())
                continue
            so_far.update(data := json.dumps(block).encode())
            prefixes[so_far.digest()] = size = size + len(_UNBILLED.sub(b"", data))
        return prefixes, points


def billed(trace):
    """Return what Claude's usual rates make of a run, in weighted tokens."""
    return sum(
        reply.input_tokens
        - 0.9 * reply.cache_read_tokens
        + 0.25 * reply.cache_write_tokens
        + 5 * reply.output_tokens
        for reply in (call.reply for call in trace.calls)
    )
