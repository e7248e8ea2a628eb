"""Stores text of any size in Temporal, so that activities can pass a short reference to it.

The text is split into pieces, and each piece is the argument of a small workflow. So the workers
need to share nothing but the Temporal server. If you have a bucket or a database, rewrite these two
functions to use that.
"""

import zlib
from uuid import uuid4

from temporalio.client import Client

from .temporal_dag import Keep

PIECE_BYTES = 250_000


async def put(client: Client, queue: str, text: str) -> str:
    data, name = zlib.compress(text.encode()), uuid4().hex
    starts = range(0, len(data), PIECE_BYTES)
    for number, at in enumerate(starts):
        await client.start_workflow(
            Keep.run, data[at : at + PIECE_BYTES], id=f"kept-{name}-{number}", task_queue=queue
        )
    return f"{name}:{len(starts)}"


async def get(client: Client, reference: str) -> str:
    name, count = reference.split(":")
    pieces = []
    for number in range(int(count)):
        first = await anext(
            client.get_workflow_handle(f"kept-{name}-{number}").fetch_history_events()
        )
        payloads = first.workflow_execution_started_event_attributes.input.payloads
        pieces += await client.data_converter.decode(payloads, [bytes])
    return zlib.decompress(b"".join(pieces)).decode()
