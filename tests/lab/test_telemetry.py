import pytest

from support.processes import PROGRAM, program, run, running, service, temporal_server
from support.web import http_server, site

otlp = pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")


@pytest.fixture
def collector():
    """The environment that exports to a loopback receiver, and the spans that it has had."""
    spans = []

    def receive(request):
        exported = otlp.ExportTraceServiceRequest.FromString(request.body)
        spans.extend(s for r in exported.resource_spans for g in r.scope_spans for s in g.spans)
        return 200, "application/x-protobuf", b""

    with http_server(receive) as url:
        yield {"OTEL_EXPORTER_OTLP_ENDPOINT": url}, spans


def roots(spans):
    known = {(span.trace_id, span.span_id) for span in spans}
    return [span.name for span in spans if (span.trace_id, span.parent_span_id) not in known]


@pytest.mark.slow
def test_a_run_is_one_connected_trace_across_the_a2a_hop(collector):
    env, spans = collector
    extractor = service("extractor", "--allow-host", "127.0.0.1", env=env)
    with http_server(site) as web, extractor as (process, url):
        run(*PROGRAM, "run", "a2a", f"{web}/Gala", "--remote", url, env=env)
        process.terminate()
        assert process.wait(60) == 0

    assert roots(spans) == ["run a2a on events"]
    assert {"invoke_agent orchestrator", "invoke_agent extractor"} <= {span.name for span in spans}


@pytest.mark.slow
def test_a_temporal_worker_joins_the_trace_of_the_run(collector):
    pytest.importorskip("temporalio")
    env, spans = collector
    with temporal_server(program("temporal")) as address:
        env["TEMPORAL_ADDRESS"] = address
        with running(*PROGRAM, "worker", env=env) as worker:
            assert worker.stderr.readline().startswith("Working")
            run(*PROGRAM, "run", "workflow", "--engine", "temporal", env=env)
            worker.terminate()
            assert worker.wait(60) == 0

    assert roots(spans) == ["run workflow on events"]
    assert {"invoke_agent coordinator", "invoke_agent extractor"} <= {span.name for span in spans}


@pytest.mark.slow
def test_the_standard_switch_turns_exporting_off(collector):
    env, spans = collector
    run(*PROGRAM, "run", "single", env=env | {"OTEL_SDK_DISABLED": "True"})
    assert spans == []


def test_an_endpoint_that_is_meant_for_another_program_breaks_nothing(cli, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:9")
    monkeypatch.setattr("strands_lab.engine.extras.find_spec", lambda name: None)
    cli("list")
    assert caplog.messages == []
    assert "correct" in cli("run", "single").out
    assert "Traces are not exported" in caplog.text
