"""Cuts a request's text into the pieces that came from each source."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic

from .entries import Piece
from .quotes import Owner, Quote


@dataclass
class Share(Generic[Owner]):
    """The pieces that one source gave."""

    owner: Owner
    pieces: list[Piece] = field(default_factory=list)
    is_whole: bool = False


def split(
    pieces: Iterable[Piece], find: Callable[[Piece], Iterable[Quote[Owner]]]
) -> tuple[list[Share[Owner]], list[Piece]]:
    """Return each owner's share, in the order of the text, and the pieces that are left."""
    shares: dict[int, Share[Owner]] = {}
    rest: list[Piece] = []
    for piece in pieces:
        at, last = piece.start, None
        for quote in find(piece):
            share = shares.setdefault(id(quote.owner), Share(quote.owner))
            share.is_whole |= quote.is_whole
            between = piece.cut(at, quote.start)
            if share is last and not between.has_words:
                share.pieces[-1] = piece.cut(share.pieces[-1].start, quote.end)
            else:
                rest.append(between)
                share.pieces.append(piece.cut(quote.start, quote.end))
            at, last = quote.end, share
        rest.append(piece.cut(at, piece.end))
    return list(shares.values()), [piece for piece in rest if piece.text.strip()]


def around(piece: Piece, spans: Sequence[tuple[int, int]]) -> list[Piece]:
    """Return what is left of a piece once these spans are removed."""
    edges = [piece.start, *(edge for span in sorted(spans) for edge in span), piece.end]
    pairs = zip(edges[::2], edges[1::2], strict=True)
    return [piece.cut(start, end) for start, end in pairs if start < end]
