"""Everything that the library needs from Strands beyond its public interface.

Each name is read through `_private`, so a Strands release that removes one gives a clear error.
None has a fallback value, because a wrong guess here could repeat a payment or lose a lock.
"""

import sys
from functools import cache, wraps
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel
from strands import Agent
from strands.storage import InMemoryStorage, LocalFileStorage, S3Storage
from strands.tools import decorator

NEWEST_TESTED = "1.72"
_REFUSED_BY = "_refused_by_the_arguments_of"


class SdkChanged(RuntimeError):
    """The installed Strands lacks something that the library was built on."""


def _private(owner: Any, name: str) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        kind = getattr(owner, "__name__", type(owner).__name__)
        raise SdkChanged(
            f"strands-team needs {kind}.{name}, which strands-agents {version('strands-agents')} "
            f'lacks. Upgrade strands-team, or run: pip install "strands-agents=={NEWEST_TESTED}.*"'
        ) from None


# Agents and tools


def has_a_session(worker: Any) -> bool:
    if isinstance(worker, Agent):
        return _private(worker, "_session_manager") is not None
    return getattr(worker, "session_manager", None) is not None  # A team's is public.


def output_type_of(agent: Agent) -> type[BaseModel] | None:
    kind: type[BaseModel] | None = _private(agent, "_default_structured_output_model")
    return kind


def keeps_its_context(agent_as_tool: Any) -> bool:
    return bool(_private(agent_as_tool, "_preserve_context"))


def is_from_mcp(tool: Any) -> bool:
    mcp = sys.modules.get("strands.tools.mcp")  # It is slow to import, and loaded if it is in use.
    is_the_sdks = mcp is not None and isinstance(tool, _private(mcp, "MCPAgentTool"))
    return is_the_sdks or hasattr(tool, "mcp_client")  # As a wrapper around one has.


@cache
def mark_refused_arguments() -> None:
    """Patch `@tool` to mark the error that it raises when a call's arguments are invalid.

    Such a call never started, so it changed nothing. But the SDK raises a plain ValueError for it,
    which the tool's own code could raise too.
    """
    metadata = _private(decorator, "FunctionToolMetadata")
    validate = _private(metadata, "validate_input")

    @wraps(validate)
    def validate_and_mark(own: Any, arguments: Any, *args: Any, **options: Any) -> Any:
        try:
            return validate(own, arguments, *args, **options)
        except Exception as error:
            setattr(error, _REFUSED_BY, (id(own), id(arguments)))
            raise

    metadata.validate_input = validate_and_mark


def refused_its_arguments(tool: Any, use: Any, error: BaseException) -> bool:
    """Return whether the error is about this call's own arguments, and not a nested call's."""
    this_call = id(getattr(tool, "_metadata", None)), id(use["input"])
    return getattr(error, _REFUSED_BY, None) == this_call


# Storage


def is_in_a_sandbox(storage: LocalFileStorage) -> bool:
    return _private(storage, "_sandbox") is not None


def place_in_memory(storage: InMemoryStorage) -> tuple[int, str]:
    """Return a value that is equal for two views of the same keys, as `namespace()` creates."""
    return id(_private(storage, "_store")), _private(storage, "_prefix")


def bucket_of(storage: S3Storage) -> str:
    return str(_private(storage, "_bucket"))


def client_of(storage: S3Storage) -> Any:
    return _private(storage, "_get_client")()


def put_options_of(storage: S3Storage) -> dict[str, Any]:
    """Return what the storage adds to each write, such as its encryption."""
    return dict(_private(storage, "_put_object_kwargs")) if _installed() >= (1, 70) else {}


@cache
def _installed() -> tuple[int, ...]:
    return tuple(map(int, version("strands-agents").split(".")[:2]))
