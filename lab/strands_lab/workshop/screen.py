"""Puts the results of a check into words."""

from collections.abc import Sequence
from textwrap import indent

from .results import Result

MOST_LINES = 30


def screen_of(results: Sequence[Result], *, requests: bool = False) -> str:
    """Describe one exercise by its test that failed, or else by its first test."""
    result = results[-1] if results[-1].problem else results[0]
    parts = {
        "The run": _shortened(result.run),
        "What each model was sent": result.requests if requests else "",
        "Printed": result.printed.strip(),
        "What is wrong": result.problem,
    }
    title = f"=== {result.exercise}: {'not done yet' if result.problem else 'done'} ==="
    sections = (f"{heading}:\n{indent(text, '  ')}" for heading, text in parts.items() if text)
    return "\n\n".join([title, *sections])


def _shortened(run: str) -> str:
    lines = run.splitlines()
    if len(lines) <= MOST_LINES:
        return run
    kept = MOST_LINES // 3
    return "\n".join([*lines[:kept], "(The middle of the run is left out.)", *lines[-kept:]])
