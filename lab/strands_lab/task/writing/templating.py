"""Renders the templates of a project's files."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from .scripts import literal, source


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"literal": literal, "source": source}
    return environment


def rendered(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)
