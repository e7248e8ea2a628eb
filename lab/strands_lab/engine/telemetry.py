"""Exports traces when the standard OTLP variables ask for it."""

import logging
import os

from strands_scenarios import RunFailed

from .extras import require


def export_if_asked() -> None:
    # The A2A library would add a span for each turn of its event queue, at a cost even when off.
    os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")
    endpoints = "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
    switches = {"OTEL_SDK_DISABLED": "true", "OTEL_TRACES_EXPORTER": "none"}
    is_off = any(os.environ.get(name, "").strip().lower() == off for name, off in switches.items())
    if is_off or not any(map(os.environ.get, endpoints)):
        return
    try:
        require("otel")
    except RunFailed as error:  # The variable may be meant for another program.
        logging.getLogger(__name__).warning("Traces are not exported. %s", error)
        return
    from strands.telemetry import StrandsTelemetry

    StrandsTelemetry().setup_otlp_exporter()
