"""The rule classes from strands_team, for the bundled task files and people's copies of them."""

from strands_team import After, Check, From, Hide, Once, Then

__all__ = ["After", "Check", "From", "Hide", "Once", "Then"]
