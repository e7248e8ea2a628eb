"""Keeps the keys in the environment out of the files that are written from a run."""

import html
import json
import os
import re

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_SHORTEST = 12
_LIKE_A_KEY = re.compile(r"(?<![\w+=*-])(?:sk-[\w*-]+|(?=[\w+=*-]*\d)[\w+=*-]{20,})")


def scrubbed(text: str) -> str:
    """Each becomes [secret], whether it stands as it is, or as JSON, Python or HTML writes it."""
    for name in filter(_SECRET_NAME.search, os.environ):
        if len(secret := os.environ[name]) >= _SHORTEST:
            quoted = json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret)
            for form in (secret, html.escape(secret), *(one[1:-1] for one in quoted)):
                text = text.replace(form, "[secret]")
    return text


def without_keys(error: str) -> str:
    """A provider's error can quote a key that was given in code, so hide any word like one."""
    return _LIKE_A_KEY.sub("[secret]", error)
