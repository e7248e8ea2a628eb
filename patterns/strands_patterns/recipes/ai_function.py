"""A function whose result is written by a model, and then checked in code.

When the check, called a post-condition, fails, the model is told why and tries again.
This recipe needs the `ai-functions` extra and Python 3.12.

Tested on the offline model. It has not been run on a hosted one.
"""

import re
from typing import Any

from ai_functions import ai_function
from pydantic import BaseModel
from strands.models.model import Model


class Update(BaseModel):
    text: str


def has_no_password(update: Update) -> None:
    if re.search(r"\w+:\S{8,}", update.text):
        raise ValueError("It holds something like user:password. Leave that out.")


def update_writer(model: Model) -> Any:
    """Return an async function that turns an engineer's notes into an `Update`.

    The function raises if three tries in a row fail the check, so no caller gets an unchecked
    result.
    """

    def write_update(notes: str) -> Update:  # type: ignore[empty-body]
        """Write one sentence for customers from these notes: {notes}"""

    # The docstring is the prompt. max_attempts counts the tries after the first.
    return ai_function(model=model, post_conditions=[has_no_password], max_attempts=2)(write_update)
