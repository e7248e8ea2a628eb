"""A file that is made from the roles and the cases ends with a stamp, which shows an edit."""

import hashlib
import re

_START = "# `strands-patterns update` rewrites this file, unless you have edited it. "
_STAMP = re.compile(rf"\n*^{re.escape(_START)}(\w+)\n?", re.MULTILINE)


def stamped(text: str, made_from: str | None = None) -> str:
    """An edited file that the user keeps gets the stamp of the text that it stands in for."""
    return f"{bare(text)}\n\n\n{_START}{digest(made_from or text)}\n"


def bare(text: str) -> str:
    return _STAMP.sub("\n", text).rstrip()


def digest(text: str) -> str:
    return hashlib.sha256(bare(text).encode(errors="replace")).hexdigest()[:8]


def stamp_of(text: str) -> str | None:
    return next(iter(_STAMP.findall(text)), None)


def is_edited(text: str) -> bool:
    return stamp_of(text) != digest(text)
