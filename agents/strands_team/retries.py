"""Retries a Bedrock call that fails in the middle of its stream, which boto3 and the SDK don't."""

from botocore.exceptions import EventStreamError
from strands import ModelRetryStrategy

_TRANSIENT = "internalServerException", "modelStreamErrorException", "serviceUnavailableException"


def broke_in_the_stream(error: BaseException) -> bool:
    return isinstance(error, EventStreamError) and error.response["Error"]["Code"] in _TRANSIENT


class RetryBrokenStreams(ModelRetryStrategy):
    """A hook that retries broken streams, in addition to the agent's own `retry_strategy`."""

    def __init__(self) -> None:
        super().__init__(max_attempts=4, initial_delay=1)

    def is_retryable(self, exception: Exception) -> bool:
        return broke_in_the_stream(exception)
