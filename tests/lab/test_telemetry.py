import pytest

from support.processes import PROGRAM, run, service
from support.web import http_server, site

otlp = pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")


def test_a_run_is_one_connected_trace_across_the_a2a_hop():
    spans = []

    def receive(request):
        exported = otlp.ExportTraceServiceRequest.FromString(request.body)
        spans.extend(s for r in exported.resource_spans for g in r.scope_spans for s in g.spans)
        return 200, "application/x-protobuf", b""

    with http_server(receive) as collector, http_server(site) as web:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector}
        with service("extractor", "--allow-host", "127.0.0.1", env=env) as (process, url):
            run(*PROGRAM, "run", "a2a", f"{web}/Gala", "--remote", url, env=env)
            process.terminate()
            assert process.wait(60) == 0

    known = {span.span_id for span in spans}
    assert [span.name for span in spans if span.parent_span_id not in known] == [
        "run a2a on events"
    ]
    assert len({span.trace_id for span in spans}) == 1
    assert {"invoke_agent orchestrator", "invoke_agent extractor"} <= {span.name for span in spans}
