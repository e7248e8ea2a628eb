"""The rules, as the bundled task files import them. People start their own from a copy of one."""

from strands_team import After, Check, From, Hide, Once, Then

__all__ = ["After", "Check", "From", "Hide", "Once", "Then"]
