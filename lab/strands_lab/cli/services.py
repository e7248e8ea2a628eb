"""The `serve` and `worker` commands."""

from pathlib import Path
from typing import Any

import click

from ..catalog import SCENARIOS
from . import options
from .help import Grouped

_SERVICES = {entry.service: name for name, entry in SCENARIOS.items() if entry.service}


@click.command(cls=Grouped)
@click.argument("agent", type=click.Choice(list(_SERVICES)))
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=9000,
    show_default=True,
    help="The port to listen on.",
)
@click.option(
    "--public-url",
    metavar="URL",
    help="The URL to advertise in the agent card, if callers reach the service at another address.",
)
@click.option(
    "--allow-host",
    multiple=True,
    metavar="HOST",
    help="Let the extractor fetch pages from this private host. May be repeated.",
)
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    help="Store A2A tasks in this folder, so that they survive a restart.",
)
@click.option(
    "--deadline",
    type=options.SECONDS,
    default=120,
    metavar="SECONDS",
    help="The time limit for one A2A task.",
)
@click.option(
    "--max-tasks",
    type=options.POSITIVE,
    default=64,
    metavar="N",
    help="How many A2A tasks may run at once.",
)
@options.model
def serve(
    agent: str,
    deadline: float,
    max_tasks: int,
    **given: Any,
) -> None:
    """Serve one of the bundled agents over A2A.

    extractor finds the events on a web page, and risk assesses a refund.

    To authenticate callers, set STRANDS_PATTERNS_TOKENS to one bearer token for each caller,
    separated by commas. It is required unless --host is a loopback address.
    """
    from strands_patterns.a2a.service import bounds

    from . import serving

    where = {
        name: given.pop(name) for name in ("host", "port", "public_url", "allow_host", "state")
    }
    settings = options.settings_of(given)
    serving.serve(agent, _SERVICES[agent], settings, bounds=bounds(deadline, max_tasks), **where)


@click.command(cls=Grouped)
@options.temporal
@options.model
def worker(**given: Any) -> None:
    """Start a Temporal worker for the workflow pattern.

    The worker runs the steps of `run workflow --engine temporal`.
    """
    import asyncio

    from .serving import work

    asyncio.run(work(options.settings_of(given)))
