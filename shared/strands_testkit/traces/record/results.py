"""Splits a tool's result into the answers of agents that ran in the tool, and the tool's own
text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...model.request import ToolUse
from ...model.steps import ToolCall
from ...sdk import wording
from ..calls import ModelCall
from .entries import (
    GAP,
    USER,
    Entry,
    Kind,
    Piece,
    Visit,
    calls_a_tool,
    has_failed,
    is_a_tool,
    text_of,
    words_of,
)
from .quotes import Quote, Quotes
from .sources import given_to
from .splitting import around, split

_SHORTEST_GAP = 8
_BLOCKED = *wording.BLOCKED, "Not done:", "A person refused"  # The last two are strands_team's.


def arrived(
    visit: Visit, use: ToolUse, asked: ModelCall, piece: Piece, inner: Sequence[Visit]
) -> Iterator[Entry]:
    """Yield the entries for a result in the visit's latest request. `inner` ran in the tool."""
    call, party = visit.calls[-1], visit.party
    yield from _approval(visit, use, asked)
    quotes: Quotes[Visit] = Quotes()
    for one in inner:
        author = answerer(one)
        for text in {one.answer, words_of(author.calls[-1])} - {""}:
            quotes.add_answer(text, author, given_to(author), is_expected=one.use is use)
    shares, rest = split([piece], lambda whole: _in_their_order(quotes, whole.text))
    for share in shares:
        text, pieces = text_of(share.pieces), tuple(share.pieces)
        sender, is_partial = share.owner.party, not share.is_whole
        yield Entry(Kind.ANSWER, sender, party, text, call, pieces, is_partial=is_partial)
    answers = [one for share in shares if share.is_whole for one in share.pieces]
    # An answer is drawn once, so the tool's own box has a gap in its place.
    own = around(piece, [(one.start, one.end) for one in answers])
    if len(shares) == 1 and len(text_of(answers)) < _SHORTEST_GAP and any(p.has_words for p in own):
        answers = []  # Such as "OK", which the tool may have written itself.
    result = GAP.join(one.text.strip() for one in own).strip() if answers else piece.text
    block = piece.link.value["content"][piece.block]
    is_an_error = block["toolResult"].get("status") == "error"
    is_routine = not is_an_error and (
        not is_a_tool(use, asked) or (bool(answers) and not any(one.has_words for one in own))
    )
    kind = _kind(piece.text, is_an_error)
    pieces = tuple(rest) if shares else (piece,)
    if pieces or not is_routine:
        yield Entry(
            kind, party, party, _written(use), call, pieces, (), result, is_routine=is_routine
        )


def never_arrived(visit: Visit, use: ToolUse, asked: ModelCall) -> Iterator[Entry]:
    """Yield the entries for a tool call whose result, if it has one, is in no request."""
    yield from _approval(visit, use, asked)
    is_waiting = use.waited and use.result is None
    is_passed_on = any(one.use is use and one.answer for one in visit.inner)
    if has_failed(use) or (is_a_tool(use, asked) and not is_waiting and not is_passed_on):
        result = "(no result is recorded)" if use.result is None else use.result
        kind = _kind(result, has_failed(use))
        yield Entry(kind, visit.party, visit.party, _written(use), asked, result=result)


def answerer(visit: Visit) -> Visit:
    """Return who wrote a visit's answer. With `as_tool(delegate=True)` that is its sub-agent."""
    last, invocation = visit.calls[-1], visit.invocation
    for inner in visit.inner if calls_a_tool(last) else ():
        if invocation and invocation.output is not None:
            is_passed_on = invocation.output == inner.answer
        else:  # A recording does not have the result, which was in no request.
            is_passed_on = not (invocation or last.tool_uses[1:] or visit.inner[1:])
        if is_passed_on and (author := answerer(inner)).answer:
            return author
    return visit


def _in_their_order(quotes: Quotes[Visit], text: str) -> list[Quote[Visit]]:
    """Return the quotes in a result. Identical answers are credited in the order of the runs."""
    found = list(quotes.find(text))
    owners: dict[str, list[Visit]] = {}
    for quote in found:  # They come with the latest owner first.
        owners.setdefault(text[quote.start : quote.end], []).append(quote.owner)
    return [replace(quote, owner=owners[text[quote.start : quote.end]].pop()) for quote in found]


def _approval(visit: Visit, use: ToolUse, asked: ModelCall) -> Iterator[Entry]:
    if use.waited:
        yield Entry(Kind.APPROVAL, visit.party, USER, f"{_written(use)} needs approval", asked)


def _kind(result: str, is_an_error: bool) -> Kind:
    if not is_an_error:
        return Kind.TOOL
    return Kind.BLOCKED if result.startswith(_BLOCKED) else Kind.FAILED


def _written(use: ToolUse) -> str:
    return repr(ToolCall(use.name, use.arguments if isinstance(use.arguments, dict) else {}))
