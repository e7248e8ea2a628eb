"""Keeps the keys in the environment out of the files that are written from a run."""

import html
import json
import os
import re

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_SHORTEST = 12
_SHORTEST_END, _LONGEST_END = 6, 64
_LIKE_A_KEY = re.compile(
    r"""(?<=://)[^/\s:@]*:[^@\s]+(?=@)                     # A URL's user and password.
    | \bsk-[\w*-]+ | \b\d{12,} | \b(?=[a-z]*\d)[a-z\d]{20,}
    | (?<![\w+/=*-])(?=[\w+/=*-]*\d)(?=[\w+/=*-]*[A-Z])[\w+/=*-]{20,}  # Not a model's id.
    """,
    re.VERBOSE | re.ASCII,
)


def scrubbed(text: str) -> str:
    """Each becomes [secret], whether it stands as it is, or as JSON, Python or HTML writes it."""
    for name in filter(_SECRET_NAME.search, os.environ if len(text) >= _SHORTEST else ()):
        if len(secret := os.environ[name]) >= _SHORTEST:
            quoted = json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret)
            for form in (secret, html.escape(secret), *(one[1:-1] for one in quoted)):
                text = _without_cut_ends(text.replace(form, "[secret]"), form)
    return text


def _without_cut_ends(text: str, secret: str) -> str:
    """An error may quote a long value with its middle left out, as pydantic's do."""
    if "..." not in text:
        return text
    for size in reversed(range(_SHORTEST_END, min(len(secret), _LONGEST_END + 1))):
        text = text.replace(f"{secret[:size]}...", "[secret]...")
        text = text.replace(f"...{secret[-size:]}", "...[secret]")
    return text


def without_keys(error: str) -> str:
    """A provider's error can quote a key or an account number, so hide any word like one."""
    return _LIKE_A_KEY.sub("[secret]", error)
