"""The path that a real model takes, against loopback endpoints."""

import itertools
import signal
import threading

import pytest

from strands_lab.engine import extras
from support.openai_wire import chat
from support.processes import PROGRAM, free_port, running
from support.web import http_server

JSON = "--format", "json"


def openai(url):
    pytest.importorskip("openai")
    return "--model", "openai:test", "--base-url", url


@pytest.mark.slow
def test_all_six_patterns_run_through_the_openai_provider_and_replay(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    for scenario in ("events", "refunds"):
        words, file = ("compare", "--scenario", scenario, *JSON), tmp_path / "run.json"
        with http_server(chat) as url:
            live = cli(*words, *openai(url), "--record", file).json["runs"]
        assert [run["correct"] for run in live] == [True] * 6
        assert "sk-not-a-real-key" not in file.read_text() and "cost_usd" not in live[0]
        replayed = cli(*words, "--model", f"replay:{file}").json["runs"]
        apart = {"model": "", "seconds": 0}
        assert [run | apart for run in replayed] == [run | apart for run in live]


def test_a_replay_of_another_input_fails_with_a_diff(cli, tmp_path):
    words = "run", "single", "--scenario", "refunds"
    cli(*words, "eligible", "--record", file := tmp_path / "run.json")
    error = cli(*words, "rude", "--model", f"replay:{file}", code=1).err
    assert "--- recorded" in error and "A-1007" in error


def test_repeat_reports_the_pass_rate_and_the_spread(cli):
    calls = itertools.count()
    with http_server(lambda r: chat(r) if next(calls) else (400, "text/plain", "Oops")) as url:
        [summary] = cli("run", "single", *openai(url), "--repeat", 2, *JSON, code=1).json["repeats"]
    assert (summary["pass_rate"], summary["pass_all"]) == (0.5, 0.25)
    assert summary["spread"]["model_calls"] == {"min": 1, "max": 2}


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
@pytest.mark.slow
def test_a_dead_endpoint_is_one_line(cli, provider):
    pytest.importorskip(provider)
    url = f"http://127.0.0.1:{free_port()}"
    error = cli("run", "agents-as-tools", "--model", f"{provider}:m", "--base-url", url, code=1).err
    assert error.splitlines()[-1].startswith(f"Error: {provider} does not answer at {url}.")


@pytest.mark.parametrize("provider", ["openai", "anthropic", "bedrock"])
def test_a_refused_key_is_one_line_that_does_not_quote_it(cli, monkeypatch, provider):
    pytest.importorskip({"bedrock": "boto3"}.get(provider, provider))
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "not-a-key")
    with http_server(lambda _: (403, "application/json", '{"message": "bad key sk-1"}')) as url:
        error = cli("run", "swarm", "--model", f"{provider}:m", "--base-url", url, code=1).err
    assert f"{provider} refused the request" in error and "sk-1" not in error


def test_a_missing_key_or_extra_says_what_to_do(cli, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: name == "anthropic")
    assert "Set ANTHROPIC_API_KEY" in cli("compare", "--model", "anthropic:m", code=1).err
    assert 'pip install ".[ollama]"' in cli("compare", "--model", "ollama:m", code=1).err


def test_missing_aws_credentials_say_what_to_do(cli, monkeypatch):
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK", raising=False)
    monkeypatch.setattr("boto3.Session.get_credentials", lambda session: None)
    assert "No AWS credentials" in cli("compare", "--model", "bedrock:m", code=1).err


@pytest.mark.parametrize("limit", ["--max-turns", "--max-tokens"])
def test_a_limit_stops_every_pattern_and_names_its_option(cli, limit):
    runs = cli("compare", limit, 1, *JSON, code=1).json["runs"]
    assert all(f"Raise {limit}" in run["error"] for run in runs if run["status"] != "skipped")


@pytest.fixture
def hanging():
    asked, over = threading.Event(), threading.Event()
    with http_server(lambda _: asked.set() or over.wait(60)) as url:
        yield url, asked
        over.set()


@pytest.mark.slow
def test_the_time_limit_stops_a_model_that_hangs(cli, hanging):
    error = cli("run", "graph", *openai(hanging[0]), "--timeout", 0.05, code=1).err
    assert "limit of 0.05 s. Raise --timeout" in error


@pytest.mark.slow
def test_ctrl_c_stops_a_run_cleanly(hanging):
    url, asked = hanging
    interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with running(*PROGRAM, "run", "a2a", *openai(url), **interruptible) as process:
        assert asked.wait(60)
        process.send_signal(signal.SIGINT)
        out, error = process.communicate(timeout=30)
    assert (process.returncode, out, error.splitlines()[-1]) == (130, "", "Stopped.")
    assert "Traceback" not in error
