"""What a provider's failure means, and what to do about it."""

import re
from collections.abc import Iterator

from ..catalog import Settings
from ..sdk import NETWORK_ERRORS

PROVIDERS = ("bedrock", "anthropic", "openai", "ollama")
KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}

_LIKE_A_KEY = re.compile(r"\b(sk-|AKIA|ASIA|ABSK|bedrock-api-key)[\w*/+=-]*|(?<=Credential=)\S+")


def advice(error: BaseException, settings: Settings, role: str) -> str | None:
    """Return what to do about an error that a retry cannot fix. The text never quotes a key."""
    kind, _, name = settings.model_of(role).partition(":")
    if kind not in PROVIDERS:
        return None
    status = status_of(error)
    if is_out_of_credit(error):
        return f"{kind} says that the account has no credit left. Check its billing."
    # Quote Bedrock: the cause may be access, the region or a retired model.
    if kind == "bedrock" and status in (403, 404):
        reason = getattr(error, "response", {}).get("Error", {}).get("Message") or status
        return f"bedrock refused the request: {_LIKE_A_KEY.sub('[key]', str(reason))}"
    if status in (401, 403):
        return f"{kind} refused the request. Check {KEYS.get(kind, 'your credentials')}."
    if status == 404:
        return f"{kind} has no model {name!r} at that address. Check --model and --base-url."
    if not status and (isinstance(error, NETWORK_ERRORS) or "Connect" in type(error).__name__):
        where = settings.base_url or "its default address"
        return f"{kind} does not answer at {where}. Start the server, or check --base-url."
    return None


def status_of(error: BaseException) -> int | None:
    for cause in _causes(error):
        if isinstance(response := getattr(cause, "response", None), dict):
            return int(response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))
        if isinstance(status := getattr(cause, "status_code", None), int):
            return status
    return None


def is_out_of_credit(error: BaseException) -> bool:
    """Return whether the account has no credit. OpenAI gives this the same status as throttling."""
    said = (f"{cause} {getattr(cause, 'code', '')}" for cause in _causes(error))
    return any(re.search("insufficient_quota|credit balance", words) for words in said)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
