"""Stores an agent's session in S3, so that any process can continue the conversation.

The address, region and credentials are boto3's usual ones. For a server that is not Amazon's,
set AWS_ENDPOINT_URL_S3. Let only one process at a time work on a session: the last write wins.

Tested against MinIO. It has not been run on Amazon S3, so IAM and encryption are untried.
"""

from typing import Any

from strands import Agent
from strands.models.model import Model
from strands.session import SnapshotSessionManager
from strands.storage import S3Storage


def agent_in(bucket: str, session_id: str, model: Model, **options: Any) -> Agent:
    """Return the agent as the last process left it, with its messages and any pending approval.

    Pass the same tools and hooks each time, because the session does not store code.
    """
    session = SnapshotSessionManager(session_id, storage=S3Storage(bucket, prefix="sessions"))
    return Agent(model=model, session_manager=session, **options)
