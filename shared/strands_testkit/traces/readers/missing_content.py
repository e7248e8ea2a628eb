"""Signs that a model was shown more than the spans have."""

from ...model.request import Json, Request, texts_of
from ...model.steps import HANDOFF
from ...sdk import wording
from .span import Span


def lacking(request: Request, longest: int) -> str | None:
    """Return what the spans may have left out of a request, or None if it looks complete.

    `longest` is the length of the longest value in any span of the run.
    """
    texts = (text for message in request.messages for text in texts_of(message["content"]))
    if any(wording.LEFT_OUT_OF_A_SPAN in text for text in texts):
        return "the spans leave out a document or an image that it was shown"
    for tool in request.tool_specs:
        if tool["name"] != HANDOFF and _may_be_cut(tool["description"] or None, longest):
            return f"the spans lack the description of {tool['name']}"
    is_cut = _may_be_cut(request.system_prompt, longest)
    return "its prompt may have been cut at a limit on a span's values" if is_cut else None


def _may_be_cut(text: str | None, longest: int) -> bool:
    """Return whether an exporter's length limit may have truncated this text.

    Unlike JSON, plain text does not show that it was cut. But it would then be the longest value.
    """
    if text is None or len(text) != longest:
        return text is None
    is_round = longest % 50 == 0 or longest % 64 in (0, 63)
    return is_round or not text.rstrip().endswith((".", "!", "?"))


def longest_value(span: Span) -> int:
    holders = span.attributes, *(values for _, values in span.events)
    return max((len(value) for holder in holders for value in holder.values()), default=0)


def is_summarised(messages: list[Json], before: list[Json]) -> bool:
    """Return whether the history was summarised: it has the SDK's mark, or a new first message."""
    now, then = ([t for m in part for t in texts_of(m["content"])] for part in (messages, before))
    has_a_new_start = bool(now and then) and now[0] not in then
    return has_a_new_start or any(wording.SUMMARISED in text for text in now)
