"""Optional parts, and what to say when one is not installed."""

from importlib.util import find_spec

from strands_scenarios import RunFailed

_MODULES = {
    "cedar": "cedarpy",
    "legacy": "strands_tools",
    "otel": "opentelemetry.exporter.otlp.proto.http",
    "temporal": "temporalio",
    "workshop": "pytest_asyncio",
}


def require(extra: str) -> None:
    try:
        found = find_spec(_MODULES.get(extra, extra))
    except ImportError:
        found = None
    if not found:
        raise RunFailed(
            f"This needs the {extra} extra. In your clone of strands-patterns, run: pip install "
            f'".[{extra}]"'
        )
