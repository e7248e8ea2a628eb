"""`serve` and `worker`."""

from pathlib import Path
from typing import Any

import click

from ..catalog import SCENARIOS
from . import options
from .help import Grouped

_SERVICES = {entry.service: name for name, entry in SCENARIOS.items() if entry.service}


@click.command(cls=Grouped)
@click.argument("agent", type=click.Choice(list(_SERVICES)))
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=9000, show_default=True)
@click.option("--public-url", metavar="URL", help="The address for the agent card.")
@click.option("--allow-host", multiple=True, metavar="HOST", help="A private host to fetch from.")
@click.option(
    "--state", type=click.Path(file_okay=False, path_type=Path), help="Keep tasks in this folder."
)
@click.option(
    "--deadline", type=options.SECONDS, default=120, metavar="SECONDS", help="For a task."
)
@click.option("--max-tasks", type=options.POSITIVE, default=64, metavar="N", help="At one time.")
@options.model
def serve(
    agent: str,
    deadline: float,
    max_tasks: int,
    **given: Any,
) -> None:
    """Serve one agent over A2A.

    STRANDS_PATTERNS_TOKENS holds one bearer token for each caller, separated by commas. It is
    required off loopback.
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
    """Run the nodes of `run workflow --engine temporal`."""
    import asyncio

    from .serving import work

    asyncio.run(work(options.settings_of(given)))
