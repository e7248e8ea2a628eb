"""A run of a user's wiring never costs a model call at nothing, or calls a provider if offline."""

import json
import subprocess

import pytest
from strands.models import BedrockModel

from support.processes import PROGRAM
from support.tasks import DESIGN

FORGETFUL = """
    def mine(roles, model_for):
        async def send(message):
            try:
                await Agent(name="helper", callback_handler=None).invoke_async(message)
            except CAUGHT:
                pass
            tools = [tool for role in roles for tool in role.tools]
            return await Agent(model_for("all"), tools=tools).invoke_async(message)
        return send
    WIRINGS = {"mine": mine}
"""


@pytest.fixture
def provider_calls(monkeypatch):
    """Replace Bedrock, which is an Agent's default model, with a list of the calls to it."""
    calls = []

    async def stream(model, messages, *_, **__):
        calls.append(messages)
        yield {"messageStart": {"role": "assistant"}}
        yield {"messageStop": {"stopReason": "end_turn"}}

    def init(model, **_):
        model.config = {"model_id": "stand-in"}

    monkeypatch.setattr(BedrockModel, "__init__", init)
    monkeypatch.setattr(BedrockModel, "stream", stream)
    return calls


def assert_refused(run, provider_calls):
    assert provider_calls == []
    assert (run["status"], run["correct"], run["cannot_simulate"]) == ("skipped", None, True)
    assert "'helper' uses BedrockModel" in run["why"] and "model_for(" in run["why"]


@pytest.mark.parametrize("caught", ["KeyError", "Exception"])
def test_an_agent_without_model_for_is_stopped_and_named(compare, provider_calls, caught):
    wiring = FORGETFUL.replace("CAUGHT", caught)
    runs = compare(DESIGN, wiring, words=("--pattern", "mine", "--pattern", "graph"))
    assert_refused(runs["mine"], provider_calls)
    assert runs["graph"]["correct"]


PATTERNS = """
    CASES, judge = {"one": None}, lambda case, result: True
    PATTERNS = {"mine": lambda case, model_for: str(Agent(name="helper")("Hello."))}
"""


def test_a_file_with_patterns_is_stopped_too(cli, task, provider_calls):
    words = "--scenario", task(PATTERNS, lookups=""), "--format", "json"
    [run] = cli("compare", *words, code=1).json["runs"]
    assert_refused(run, provider_calls)


OWN_CLASS = """
    import contextvars, threading
    from concurrent.futures import ThreadPoolExecutor

    from strands.models import Model
    from strands.multiagent import GraphBuilder

    class Mine(Model):
        def __init__(self, inner=None):
            self.inner = inner
        get_config = update_config = structured_output = lambda *_, **__: {}

        async def stream(self, *args, **options):
            yield {"messageStart": {"role": "assistant"}}
            if self.inner:
                async for event in self.inner.stream(*args, **options):
                    yield event
                return
            yield {"contentBlockDelta": {"delta": {"text": "Hi."}}}
            yield {"contentBlockStop": {}}
            yield {"messageStop": {"stopReason": "end_turn"}}
            usage = {"inputTokens": 70_000, "outputTokens": 300, "totalTokens": 70_300}
            yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 1}}}

    def agent(model, name="helper"):
        return Agent(model, name=name, callback_handler=None)

    def ask(model):
        return str(agent(model)("Hello."))

    def in_a_pool(model, count=1, wrap=lambda: ()):
        with ThreadPoolExecutor() as pool:
            futures = [pool.submit(*wrap(), ask, model) for _ in range(count)]
        return [future.result() for future in futures]

    def in_threads(model, count=1):
        threads = [threading.Thread(target=ask, args=[model]) for _ in range(count)]
        return [one.start() for one in threads], [one.join() for one in threads]

    def in_a_graph(model, count):
        builder = GraphBuilder()
        for name in map(str, range(count)):
            builder.add_node(agent(model, name), name)
        return builder.set_max_node_executions(count).build()("Hello.")

    def with_contexts(model, count):
        return in_a_pool(model, count, lambda: [contextvars.copy_context().run])

    CASES, POLICIES = {"one": None}, {"lead": lambda request: "Hi."}
    judge = lambda case, result: True
"""


@pytest.fixture
def run_of(cli, task):
    def run(work, *words, more="", code=0):
        wiring = f"    PATTERNS = {{'mine': lambda case, model_for: str({work})}}\n    {more}\n"
        file = task(OWN_CLASS, wiring, lookups="")
        return cli("run", "mine", "--scenario", file, "--format", "json", *words, code=code).json

    return run


@pytest.mark.parametrize(
    "work",
    [
        "ask(Mine())",
        "in_a_pool(Mine())",
        "(ask(model_for('lead')), ask(Mine()))",
        "ask(__import__('strands_testkit').OfflineModel(lambda request: 'Hi.'))",
    ],
)
def test_a_model_of_any_other_class_cannot_pass_for_free(cli, task, work):
    wiring = f"    PATTERNS = {{'mine': lambda case, model_for: str({work})}}\n"
    words = "--scenario", task(OWN_CLASS, wiring, lookups=""), "--format", "json"
    [run] = cli("compare", *words, code=1).json["runs"]
    assert run["cannot_simulate"] and "did not come from model_for" in run["why"]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("where", ["in_a_pool", "in_threads"])
def test_a_provider_is_stopped_in_a_thread_too(cli, task, provider_calls, where):
    wiring = f"    PATTERNS = {{'mine': lambda case, model_for: {where}(None)}}\n"
    words = "--scenario", task(OWN_CLASS, wiring, lookups=""), "--format", "json"
    assert_refused(cli("compare", *words, code=1).json["runs"][0], provider_calls)


def test_a_wrapper_around_model_for_is_counted_once(run_of):
    run = run_of("ask(Mine(model_for('lead')))")
    assert run["correct"] and run["metrics"]["model_calls"] == 1 and "caveats" not in run


def test_a_judge_may_use_any_model_and_is_not_costed(run_of):
    run = run_of("ask(model_for('lead'))", more="judge = lambda case, result: ask(Mine())")
    assert run["correct"] and run["metrics"]["model_calls"] == 1


def test_another_model_is_costed_when_the_run_is_not_offline(run_of, tmp_path):
    alone = run_of("ask(model_for('lead'))", "--record", file := tmp_path / "run.json")
    run = run_of("(ask(model_for('lead')), ask(Mine()))", "--model", f"replay:{file}")
    added = {name: count - alone["metrics"][name] for name, count in run["metrics"].items()}
    assert (added["model_calls"], added["input_tokens"], added["output_tokens"]) == (1, 70_000, 300)
    assert "'helper' uses Mine" in run["caveats"][0]


@pytest.mark.parametrize("where", ["in_a_pool", "with_contexts", "in_threads", "in_a_graph"])
def test_parallel_calls_count_as_parallel_in_a_sync_wiring(run_of, where):
    fan_out = f"{where}(model_for('lead'), 4)"
    run = run_of(f"(ask(model_for('lead')), {fan_out}, {fan_out}, ask(model_for('lead')))")
    assert (run["metrics"]["model_calls"], run["metrics"]["depth"]) == (10, 4)


def test_keep_from_says_that_it_cannot_look_inside_an_attachment(run_of):
    scan = "{'document': {'format': 'pdf', 'name': 'scan', 'source': {'bytes': b'%PDF'}}}"
    work = f"agent(model_for('lead'))([{{'text': 'Read it.'}}, {scan}])"
    run = run_of(work, more="FACTS, KEEP_FROM = {'card': '4417'}, {'card': ['lead']}")
    assert run["caveats"] == ["KEEP_FROM is not checked in the document sent to the lead."]


@pytest.mark.slow
def test_threads_are_followed_in_a_process_where_no_agent_has_run_yet(task):
    """The first agent makes OpenTelemetry wrap threads too, outside the command's own wrappers."""
    wiring = "    PATTERNS = {'mine': lambda case, model_for: in_a_pool(model_for('lead'), 4)}\n"
    words = "run", "mine", "--scenario", task(OWN_CLASS, wiring, lookups=""), "--format", "json"
    done = subprocess.run([*PROGRAM, *map(str, words)], capture_output=True, check=True)
    assert json.loads(done.stdout)["metrics"]["depth"] == 1
