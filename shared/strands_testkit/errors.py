"""The errors that the test kit raises, each named for the mistake that it reports."""


class OfflineError(AssertionError):
    """A mistake in a test or in the agents under test.

    Under the `offline` fixture, a mistake made during a run fails the test even if Strands or the
    application catches the exception.
    """


class ScriptRanOut(OfflineError):
    """An agent called its model again after the last step of its script."""


class UnscriptedAgent(OfflineError):
    """An agent with no script and no policy called its model."""


class PolicyRaised(OfflineError):
    """A policy raised, or returned something that is not a step."""


class ToolNotOffered(OfflineError):
    """A step calls a tool that was not in the request."""


class RequestRejected(OfflineError):
    """A real provider would refuse this request."""


class ProviderMisconfigured(OfflineError):
    """The application's model could not make a request as it is set up."""


class ArgumentNotTaken(OfflineError):
    """A step passes a tool an argument that the tool does not accept."""


class ToolFailed(OfflineError):
    """A tool failed unexpectedly, or succeeded where the test expected it to fail."""


class NetworkBlocked(OfflineError):
    """Code under the `offline` fixture tried to connect to another machine."""


class RequestNotRecorded(OfflineError):
    """A replayed run made a request that is not in the recording."""


class CannotTell(OfflineError):
    """A run lacks the data that an assertion needs, or the kit cannot read that data."""


class RealProviderBlocked(OfflineError):
    """A test tried to call a real model provider, and the kit stopped it."""


class SdkChanged(OfflineError):
    """The installed Strands lacks something that the kit was built on, or words it differently."""


class BaselineChanged(OfflineError):
    """The run is worse than the test's baseline, or the baseline file is missing or damaged."""


class TooManyCalls(BaseException):
    """The test made more model calls than `offline.max_calls` allows.

    This is not an `Exception`, so that it also ends a loop that retries on every error.
    """
