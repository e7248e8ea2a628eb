"""How a job's result is put into words, tables and files."""

from typing import Any


class Results:
    def produced(self, result: Any) -> str | None:
        """Return a result in a few words."""
        return None

    def is_empty(self, result: Any) -> bool:
        """Return whether a result shows that there was no work to compare."""
        return False

    def shown(self, result: Any) -> list[str | list[list[str]]]:
        """Return a result as lines and tables."""
        return []

    def exported(self, result: Any, form: str) -> tuple[bytes, list[str]]:
        """Return a result in one of the scenario's own formats, and what that leaves out."""
        raise NotImplementedError

    def question(self, pending: Any) -> str:
        return f"The run needs approval: {pending}"
