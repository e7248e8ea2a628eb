"""Matches an agent's tool call to one of the example's steps."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from strands_testkit.matching import is_number
from strands_testkit.model.request import Json
from strands_testkit.model.schemas import schema_of

from ..reading.steps import Step
from ..reading.values import holds, leaves, text_of


def matching(candidates: Iterable[Step], tool: Any, arguments: Json) -> Step | None:
    steps = list(candidates)
    exact = (step for step in steps if step.call and step.call.arguments == arguments)
    return next(exact, None) or next((s for s in steps if _is_alike(s, tool, arguments)), None)


def _is_alike(step: Step, tool: Any, arguments: Json) -> bool:
    """Return whether the call has the step's values.

    Free text may be worded in any way, and an argument that has its default value may be given or
    left out.
    """
    assert step.call
    properties = schema_of(tool.tool_spec).get("properties", {})
    defaults = {name: field.get("default") for name, field in properties.items()}
    due, given = (
        dict(
            leaves(
                {k: v for k, v in some.items() if k in defaults and v not in (None, defaults[k])}
                if properties
                else some
            )
        )
        for some in (step.call.arguments, arguments)
    )
    if due.keys() != given.keys():
        return False
    for path, value in due.items():
        wanted, got = text_of(value), text_of(given[path])
        values = [use.text for use in step.uses if use.path == path and not use.is_draft]
        if " " in wanted and wanted not in values and (values or len(wanted.split()) > 2):
            is_same = bool(got) and all(holds(got, text) for text in values)
        elif is_number(wanted) and is_number(got):
            is_same = Decimal(wanted) == Decimal(got)
        else:
            is_same = wanted.casefold() == got.casefold() if wanted else value == given[path]
        if not is_same:
            return False
    return True
