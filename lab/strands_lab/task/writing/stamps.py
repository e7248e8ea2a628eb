"""Ends each generated file with a hash of its text, so that `update` can detect an edit."""

import hashlib
import re

_START = "# `strands-patterns update` rewrites this file, unless you have edited it. "
_STAMP = re.compile(rf"\n*^{re.escape(_START)}(\w+)\n?", re.MULTILINE)


def stamped(text: str, made_from: str | None = None) -> str:
    """Return the text with a stamp.

    For an edited file that the user keeps, `made_from` is the generated text that it replaces, and
    the stamp is that text's.
    """
    return f"{bare(text)}\n\n\n{_START}{digest(made_from or text)}\n"


def bare(text: str) -> str:
    return _STAMP.sub("\n", text).rstrip()


def digest(text: str) -> str:
    return hashlib.sha256(bare(text).encode(errors="replace")).hexdigest()[:8]


def stamp_of(text: str) -> str | None:
    return next(iter(_STAMP.findall(text)), None)


def is_edited(text: str) -> bool:
    return stamp_of(text) != digest(text)
