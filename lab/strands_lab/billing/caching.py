"""Each provider's rule for prompt caching. docs/findings.md has the table and its sources."""

import re
from dataclasses import dataclass
from enum import Enum

LIFETIME = 300
"""The seconds for which every provider keeps an unused prefix. Some keep it longer."""


class Caching(Enum):
    NONE = "none"
    """The provider does not cache, or we do not know that it does."""
    ON_REQUEST = "on request"
    AUTOMATIC = "automatic"


@dataclass(frozen=True)
class CacheRule:
    mode: Caching = Caching.ON_REQUEST
    minimum: int = 1024
    """The tokens of the shortest prefix that is cached."""
    covers_messages: bool = True
    """False if only the system prompt and the tools can be counted on."""


_RULES = {  # The first pattern that matches a model's id applies.
    r"claude-(instant|v?2|3-sonnet)": CacheRule(Caching.NONE),
    r"claude-(haiku-4-5|opus-4-[56])|anthropic-claude-opus-4-7": CacheRule(minimum=4096),
    r"claude-(3-haiku|3-5-haiku|opus-4-7|mythos-preview)": CacheRule(minimum=2048),
    r"claude-(opus-5|sonnet-5-5|haiku-5-5|fable|mythos)": CacheRule(minimum=512),
    r"claude": CacheRule(),
    # Nova takes no cache point after a tool's result.
    r"nova-(micro|lite|pro|2-lite)": CacheRule(covers_messages=False),
    r"gemini-2-5": CacheRule(Caching.AUTOMATIC, 2048),
    r"gemini-[3-9]": CacheRule(Caching.AUTOMATIC, 4096),
    r"gpt-(4o|4-[1-9](?!\d)|[5-9])|(^|[:/])o[1-9]|deepseek-(chat|reasoner)|grok-": CacheRule(
        Caching.AUTOMATIC
    ),
}


def cache_rule_for(model: str) -> CacheRule:
    name = model.lower().replace(".", "-")
    rules = (rule for names, rule in _RULES.items() if re.search(names, name))
    return next(rules, CacheRule(Caching.NONE))
