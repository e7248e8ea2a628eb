"""What the application's own model says about a request that the kit answers in its place."""

from dataclasses import replace
from typing import Any

from .errors import ProviderMisconfigured
from .request import Json, Request

_SDK = "strands.models."
_NO_PROVIDERS = {"strands.models.model", "strands.models.routing"}


def provider_class(model: object) -> type | None:
    """The SDK's provider that `model` is or inherits from."""
    for kind in type(model).__mro__:
        if kind.__module__.startswith(_SDK) and kind.__module__ not in _NO_PROVIDERS:
            return kind
    return None


def described(request: Request, model: Any) -> Request:
    config = model.get_config()
    settings = dict(config) if isinstance(config, dict) else {}
    kind = provider_class(model)
    provider = kind.__module__.removeprefix(_SDK) if kind else None
    return replace(request, model_id=settings.get("model_id"), settings=settings, provider=provider)


def check_setup(model: Any, *, strict: bool) -> None:
    """Raise if the provider could not write a request. Nothing is sent."""
    if not (kind := provider_class(model)):
        return
    if strict and (unknown := _unknown_settings(kind, model.get_config())):
        raise ProviderMisconfigured(f"{kind.__name__} has no setting {min(unknown)!r}")
    if write := getattr(model, "format_request", None):
        try:
            write([{"role": "user", "content": [{"text": "Hello"}]}], None, None)
        except KeyError as error:
            raise ProviderMisconfigured(f"{kind.__name__} was not given {error}") from error
        except TypeError:  # A provider with other parameters cannot be checked this way.
            pass


def _unknown_settings(kind: type, config: Json) -> set[str]:
    shapes = [s for k in kind.__mro__ for name, s in vars(k).items() if name.endswith("Config")]
    known = {name for shape in shapes for name in shape.__annotations__}
    return set(config) - known - {"context_window_limit"} if known else set()


class ServerMemory:
    """A stateful provider is sent only what is new, and remembers the rest."""

    def __init__(self) -> None:
        self._stored: dict[str, tuple[list[Json], list[Json], Json]] = {}

    def whole(self, request: Request, state: Json) -> Request:
        if state.get("response_id") not in self._stored:
            return request
        earlier, sent, reply = self._stored[state["response_id"]]
        goes_on = len(request.messages) > len(sent) and request.messages[0] == sent[0]
        known = earlier if goes_on else [*earlier, *sent, reply]
        return replace(request, messages=[*known, *request.messages])

    def keep(self, sent: Request, whole: Request, content: list[Json], state: Json) -> None:
        earlier = list(whole.messages[: len(whole.messages) - len(sent.messages)])
        state["response_id"] = name = f"offline-{len(self._stored) + 1}"
        self._stored[name] = earlier, list(sent.messages), {"role": "assistant", "content": content}
