"""Keeps the libraries' own logging off the terminal. A run reports its failure itself."""

import logging
import os


def silence_the_sdk() -> None:
    if os.environ.get("STRANDS_PATTERNS_DEBUG"):
        logging.basicConfig(level=logging.INFO)
        return
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    for name in (
        "strands",
        "strands_tools",
        "a2a",
        "mcp",
        "bs4",
        "asyncio",
        "opentelemetry.context",
    ):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    # A run's own service shares its terminal. `serve` turns these on again.
    for name in ("uvicorn", "strands_team.servers"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
