"""How the offline model uses the SDK's memory tools, and answers a request for a summary.

It knows what later turns depend on, so it keeps exactly that. A real model has to guess.
"""

from collections.abc import Sequence

from strands_testkit import Step as Move
from strands_testkit import call
from strands_testkit.model.request import texts_of

from ... import sdk
from ..reading.steps import CopiedValue
from . import phrases
from .delegation import DelegationWriter
from .offered_tools import ADD, NOTEBOOK, SEARCH


def summary(delegation: DelegationWriter) -> Move | None:
    """Return a summary of the conversation, or None if the request does not ask for one."""
    progress, example = delegation.progress, delegation.example
    last = "".join(texts_of(progress.request.messages[-1]["content"][-1:]))
    if sdk.summary_request() not in last:
        return None
    turn = progress.turn.number if progress.turn else 0
    values = _values(delegation, [use for use, _ in example.used_after(turn, -1)])
    background = delegation.background(example.bases_after(turn, -1), turn)
    return "\n".join([*values, *background, phrases.as_of(turn)])


def look_up(delegation: DelegationWriter, queries: Sequence[str]) -> Move | None:
    """Search the memory once for each missing thing. Return None if no search is left to try."""
    progress = delegation.progress
    tried = {use.arguments.get("query") for use in progress.recent if use.name == SEARCH}
    if SEARCH not in progress.request.tools or not (new := set(queries) - tried):
        return None
    return [call(SEARCH, query=query) for query in sorted(new)]


def save(delegation: DelegationWriter) -> Move | None:
    """Return a call that saves whatever later turns need from this one, if there is anything."""
    progress, example = delegation.progress, delegation.example
    tools, turn = progress.request.tools, progress.turn
    has_saved = any(use.name in (ADD, NOTEBOOK) for use in progress.recent)
    if not turn or has_saved or not {ADD, NOTEBOOK} & set(tools):
        return None
    uses = [
        use
        for use, _ in example.used_after(turn.number + 1, -1)
        if use.text in turn.message or any(step in progress.taken for step in use.sources)
    ]
    bases = example.bases_after(turn.number + 1, -1)
    background = delegation.background(bases, turn.number, lambda step: step.turn != turn.number)
    if not (lines := [*_values(delegation, uses), *background]):
        return None
    note = "\n".join([*lines, phrases.as_of(turn.number)])
    return call(ADD, entries=[note]) if ADD in tools else call(NOTEBOOK, mode="write", new_str=note)


def _values(delegation: DelegationWriter, uses: Sequence[CopiedValue]) -> list[str]:
    unique = {use.label: use for use in uses}.values()
    values = ((use.name, delegation.context.value(use)) for use in unique)
    return phrases.details((name, text) for name, text in values if text is not None)
