"""Builds the Strands model that a `--model` value names."""

import os
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from strands.models import BedrockModel, CacheConfig
from strands.models.model import Model

from strands_scenarios import BadInput, ModelFor, RunFailed
from strands_testkit import OfflineModel, Recording, Request
from strands_testkit.errors import UnscriptedAgent

from ..catalog import WINDOW, Settings
from .extras import require
from .job import Job
from .provider_errors import KEYS, PROVIDERS

OLLAMA_WINDOW = 16_384
MIN_OUTPUT, OUTPUT_PER_ITEM = 8192, 500


def models(settings: Settings, job: Job, pattern: str = "") -> ModelFor:
    if not any(spec.partition(":")[0] in PROVIDERS for spec in settings.models):
        given = settings.words("base_url", "temperature", "max_output", "cache")
        if given and (settings.base_url or settings.is_offline):
            raise BadInput(f"{given[0]} needs a real model, such as --model openai:ID.")
    by_spec = {spec: _source(spec, settings, job, pattern) for spec in settings.models}
    return lambda role: by_spec[settings.model_of(role)](role)


def window_of(settings: Settings, model_for: ModelFor) -> int | None:
    """Return the context window's size, or None if it is unknown or may differ between roles."""
    if settings.context_window or settings.is_offline:
        return settings.context_window or WINDOW
    return None if settings.role_models else model_for("").context_window_limit


def model_behind(spec: str) -> str:
    """Return the model that a spec names. For a replay, that is the one that was recorded."""
    kind, _, name = spec.partition(":")
    if kind != "replay":
        return spec
    files = sorted(Path(name).glob("*.json")) if Path(name).is_dir() else [Path(name)]
    return _recording(str(files[0]), "").model_name if files else spec


def _source(spec: str, settings: Settings, job: Job, pattern: str) -> ModelFor:
    kind, _, name = spec.partition(":")
    if spec == "offline":
        window = settings.context_window or WINDOW
        policy = cache(lambda role: job.policy(role, settings.hand_over) or _no_policy)
        return lambda role: OfflineModel(policy(role), context_window=window)
    if kind == "replay" and name:
        return _recording(name, pattern).model
    if kind not in PROVIDERS or not name:
        specs = ", ".join(f"{provider}:ID" for provider in PROVIDERS)
        raise BadInput(f"--model cannot be {spec!r}. Use one of: offline, replay:FILE, {specs}.")
    # --base-url is for the main model's provider. A role on another provider uses that provider's
    # default address.
    main = next(s.partition(":")[0] for s in settings.models if s.partition(":")[0] in PROVIDERS)
    model = _provider(kind, name, settings.base_url if kind == main else None, settings)
    if kind in ("anthropic", "bedrock") and not settings.max_output:
        # Anthropic needs a cap, and Bedrock holds the whole of it against the account's quota.
        wanted = max(MIN_OUTPUT, OUTPUT_PER_ITEM * job.size)
        if most := model.model_info.limits.max_output_tokens:
            model.update_config(max_tokens=min(wanted, most))
    return lambda role: model


def _recording(path: str, pattern: str) -> Recording:
    """Load a recording.

    If `path` is a folder, load the file in it that is named after the pattern.
    """
    try:
        return Recording(Path(path, f"{pattern}.json") if Path(path).is_dir() else path)
    except ValueError as error:
        raise BadInput(str(error)) from error


def _no_policy(request: Request) -> NoReturn:
    """Fail inside the model call, so that the trace has the error even if a tool swallows it."""
    raise UnscriptedAgent("the offline model needs a policy for this role, in POLICIES.")


def _provider(kind: str, name: str, url: str | None, settings: Settings) -> Model:
    sampling = _given(temperature=settings.temperature)
    config = _given(model_id=name, context_window_limit=settings.context_window)
    if settings.cache and kind in ("anthropic", "bedrock"):  # The others cache by themselves.
        config["cache_config"] = CacheConfig()
    if kind == "bedrock":
        _require_aws()
        return BedrockModel(
            endpoint_url=url, **config, **sampling, **_given(max_tokens=settings.max_output)
        )
    require(kind)
    if kind == "ollama":
        from strands.models.ollama import OllamaModel

        window = config.setdefault("context_window_limit", OLLAMA_WINDOW)
        config |= _given(options={"num_ctx": window}, max_tokens=settings.max_output)
        return OllamaModel(url, **config, **sampling)
    key = os.environ.get(KEYS[kind], "").strip()
    if not key and not url:
        raise RunFailed(f"Set {KEYS[kind]} to use {kind}:{name}.")
    # A local server needs no key, but the clients insist on one.
    client: dict[str, Any] = {"api_key": key or "none", "base_url": url}
    if url and settings.timeout:  # A slow server may take longer than the client's ten minutes.
        client["timeout"] = settings.timeout
    if kind == "openai":
        # The client uses httpx if it is loaded, even while a parallel run is half-way through that.
        import httpx  # noqa: F401
        from strands.models.openai import OpenAIModel

        cap = _given(**{"max_tokens" if url else "max_completion_tokens": settings.max_output})
        return OpenAIModel(client_args=client, params=sampling | cap, **config)
    from strands.models.anthropic import AnthropicModel

    if sampling:  # Later versions of Anthropic's API take no temperature.
        client["default_headers"] = {"anthropic-version": "2023-06-01"}
    cap = {"max_tokens": settings.max_output or MIN_OUTPUT}
    return AnthropicModel(client_args=client, params=sampling, **config, **cap)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _require_aws() -> None:
    import boto3
    from botocore.exceptions import BotoCoreError

    try:
        if os.environ.get("AWS_BEARER_TOKEN_BEDROCK") or boto3.Session().get_credentials():
            return
    except (BotoCoreError, ValueError) as error:
        raise RunFailed(f"Check your AWS settings: {error}") from error
    raise RunFailed("No AWS credentials were found. Set AWS_PROFILE or run `aws configure`.")
