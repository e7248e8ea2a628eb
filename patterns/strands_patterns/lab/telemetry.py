"""Exports traces when the standard OTLP variables ask for it."""

import os

from .extras import require


def export_if_asked() -> None:
    endpoints = "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
    if any(map(os.environ.get, endpoints)):
        require("otel")
        from strands.telemetry import StrandsTelemetry

        StrandsTelemetry().setup_otlp_exporter()
    # The A2A library would add a span for each turn of its event queue, at a cost even when off.
    os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")
