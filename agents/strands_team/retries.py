"""Bedrock can fail in the middle of a stream. Neither boto3 nor the SDK tries that again."""

from botocore.exceptions import EventStreamError
from strands import ModelRetryStrategy

_PASSING = "internalServerException", "modelStreamErrorException", "serviceUnavailableException"


def broke_in_the_stream(error: BaseException) -> bool:
    return isinstance(error, EventStreamError) and error.response["Error"]["Code"] in _PASSING


class RetryBrokenStreams(ModelRetryStrategy):
    """A hook, beside the agent's own `retry_strategy`."""

    def __init__(self) -> None:
        super().__init__(max_attempts=4, initial_delay=1)

    def is_retryable(self, exception: Exception) -> bool:
        return broke_in_the_stream(exception)
