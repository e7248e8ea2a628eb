"""The result of one of an exercise's tests, as the pytest process reports it to the command."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    exercise: str
    """The name of the exercise's file."""
    problem: str = ""
    """Why the test failed, with no traceback. Empty if it passed."""
    run: str = ""
    """Who said what to whom, in time order."""
    requests: str = ""
    """The full text of each request to a model."""
    printed: str = ""
