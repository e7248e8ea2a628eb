"""Keeps API keys and other secrets from the environment out of the files written from a run."""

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
    """Replace the value of each secret environment variable with [secret].

    The value is also found where JSON, Python or HTML has escaped it.
    """
    for name in filter(_SECRET_NAME.search, os.environ if len(text) >= _SHORTEST else ()):
        if len(secret := os.environ[name]) >= _SHORTEST:
            quoted = json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret)
            for form in (secret, html.escape(secret), *(one[1:-1] for one in quoted)):
                text = _without_cut_ends(text.replace(form, "[secret]"), form)
    return text


def _without_cut_ends(text: str, secret: str) -> str:
    """Hide the ends of a secret that an error quotes with "..." in the middle, as pydantic does."""
    if "..." not in text:
        return text
    for size in reversed(range(_SHORTEST_END, min(len(secret), _LONGEST_END + 1))):
        text = text.replace(f"{secret[:size]}...", "[secret]...")
        text = text.replace(f"...{secret[-size:]}", "...[secret]")
    return text


def without_keys(error: str) -> str:
    """Hide anything in a provider's error that looks like a key or an account number."""
    return _LIKE_A_KEY.sub("[secret]", error)
