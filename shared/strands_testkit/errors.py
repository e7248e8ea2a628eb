"""What the kit raises. Each error is named for the mistake."""


class OfflineError(AssertionError):
    """A mistake in a test or in the agents under test. It fails the test even if it is caught."""


class ScriptRanOut(OfflineError):
    """An agent called its model once more than its script has steps."""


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
    """A step gives a tool an argument that it does not have."""


class ToolFailed(OfflineError):
    """A tool failed where the test did not say that it would, or the reverse."""


class NetworkBlocked(OfflineError):
    """Something tried to connect beyond loopback."""


class RequestNotRecorded(OfflineError):
    """A replayed run made a request that is not in the recording."""


class CannotTell(OfflineError):
    """A run from elsewhere lacks what an assertion needs."""


class RealProviderBlocked(OfflineError):
    """A provider was called where the kit cannot answer for it."""


class SdkChanged(OfflineError):
    """The installed Strands lacks something that the kit was built on, or words it differently."""


class BaselineChanged(OfflineError):
    """The run has gone beyond the test's baseline, or there is none."""


class TooManyCalls(BaseException):
    """The run passed its cap. Not an Exception, so that a loop that retries on errors ends too."""
