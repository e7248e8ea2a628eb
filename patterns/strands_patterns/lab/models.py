"""What `--model` means, what a provider's failure means, and what a run costs."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NoReturn

from strands.models.model import Model
from strands.types.exceptions import ModelNetworkException

from strands_scenarios import BadInput, ModelFor, RunFailed
from strands_testkit import OfflineModel, Recording, Request, Trace
from strands_testkit.errors import UnscriptedAgent
from strands_testkit.model import Policy

from .extras import require
from .settings import Settings

_PROVIDERS = ("bedrock", "anthropic", "openai", "ollama")
_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}


def models(settings: Settings, policies: Mapping[str, Policy]) -> ModelFor:
    kind, _, name = settings.model.partition(":")
    if settings.base_url and kind not in _PROVIDERS:
        raise BadInput("--base-url goes with a real model, such as --model openai:ID.")
    if settings.model == "offline":
        window = settings.context_window
        return lambda role: OfflineModel(policies.get(role, _no_policy), context_window=window)
    if kind == "replay" and name:
        try:
            return Recording(name).model
        except ValueError as error:
            raise BadInput(str(error)) from error
    if kind not in _PROVIDERS or not name:
        specs = ", ".join(f"{provider}:ID" for provider in _PROVIDERS)
        raise BadInput(f"--model is offline, replay:FILE, {specs}; not {settings.model!r}.")
    model = _provider(kind, name, settings.base_url)
    return lambda role: model


def _no_policy(request: Request) -> NoReturn:
    """Fails in the model call, where the trace keeps it even if a tool swallows the error."""
    raise UnscriptedAgent("the offline model needs a policy for this role, in POLICIES.")


def _provider(kind: str, name: str, url: str | None) -> Model:
    if kind == "bedrock":
        import boto3
        from botocore.exceptions import BotoCoreError
        from strands.models import BedrockModel

        try:
            if os.environ.get("AWS_BEARER_TOKEN_BEDROCK") or boto3.Session().get_credentials():
                return BedrockModel(model_id=name, endpoint_url=url)
        except (BotoCoreError, ValueError) as error:
            raise RunFailed(f"Check your AWS settings: {error}") from error
        raise RunFailed("No AWS credentials were found. Set AWS_PROFILE or run `aws configure`.")
    require(kind)
    if kind == "ollama":
        from strands.models.ollama import OllamaModel

        return OllamaModel(url, model_id=name)
    key = os.environ.get(_KEYS[kind], "").strip()
    if not key and not url:
        raise RunFailed(f"Set {_KEYS[kind]} to use {kind}:{name}.")
    # A local server needs no key, but the clients insist on one. The SDK does the retrying.
    client: dict[str, Any] = {"api_key": key or "none", "base_url": url, "max_retries": 0}
    if kind == "openai":
        from strands.models.openai import OpenAIModel

        return OpenAIModel(client_args=client, model_id=name)
    from strands.models.anthropic import AnthropicModel

    return AnthropicModel(client_args=client, model_id=name, max_tokens=8192)


def advice(error: BaseException, settings: Settings) -> str | None:
    """What to do about a provider's error that no retry will mend. It never quotes a key."""
    kind, _, name = settings.model.partition(":")
    if kind not in _PROVIDERS:
        return None
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None)
    if isinstance(response, dict):
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    if status in (401, 403):
        return f"{kind} refused the request. Check {_KEYS.get(kind, 'your credentials')}."
    if status == 404:
        return f"{kind} has no model {name!r} at that address. Check --model and --base-url."
    if isinstance(error, ModelNetworkException) or "Connect" in type(error).__name__:
        where = settings.base_url or "its default address"
        return f"{kind} does not answer at {where}. Start the server, or check --base-url."
    return None


def cost(trace: Trace, settings: Settings) -> float | None:
    """US dollars at list price with no cache discount, where genai-prices knows the model."""
    kind, _, name = settings.model.partition(":")
    provider = {"bedrock": "aws", "anthropic": "anthropic", "openai": "openai"}.get(kind)
    if provider and not settings.base_url:
        with suppress(ImportError, LookupError):
            from genai_prices import Usage, calc_price

            usages = [
                Usage(input_tokens=call.input_tokens, output_tokens=call.output_tokens)
                for call in trace.calls
            ]
            prices = (calc_price(usage, name, provider_id=provider) for usage in usages)
            return round(float(sum(price.total_price for price in prices)), 6)
    return None
