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
    import contextvars, queue, threading
    from concurrent.futures import ThreadPoolExecutor, wait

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

    def until_the_pool_ends(model, count):
        with ThreadPoolExecutor() as pool:
            return [pool.submit(ask, model) for _ in range(count)]

    def with_wait(model, count, pool=ThreadPoolExecutor()):
        return wait([pool.submit(ask, model) for _ in range(count)])

    def pipeline(model):
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(lambda _: ask(model), pool.map(ask, [model] * 4)))

    def through_a_queue(model):
        answers = queue.Queue()
        threading.Thread(target=lambda: answers.put(ask(model))).start()
        return answers.get()

    class Cached(Mine):
        events = None
        async def stream(self, *args, **options):
            self.events = self.events or [e async for e in self.inner.stream(*args, **options)]
            for event in self.events:
                yield event

    class Picky(Mine):
        async def stream(self, *args, **options):
            if not self.inner:
                raise ValueError("No.")
            async for event in self.inner.stream(*args, **options):
                yield event

    def tried(model):
        try:
            return ask(model)
        except Exception:
            return None

    def on_an_older_thread(model, pool=ThreadPoolExecutor(1)):
        return contextvars.Context().run(pool.submit, tried, model).result()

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
        "(tried(Picky()), ask(model_for('lead')))",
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
@pytest.mark.parametrize(
    "work",
    [
        "in_a_pool(None)",
        "in_threads(None)",
        "on_an_older_thread(None)",
        "(ask(Mine(model_for('lead'))), tried(Mine(agent(None).model)))",
    ],
)
def test_a_provider_is_stopped_in_a_thread_or_a_wrapper_too(cli, task, provider_calls, work):
    wiring = f"    PATTERNS = {{'mine': lambda case, model_for: {work}}}\n"
    words = "--scenario", task(OWN_CLASS, wiring, lookups=""), "--format", "json"
    assert_refused(cli("compare", *words, code=1).json["runs"][0], provider_calls)


@pytest.mark.parametrize(
    "work",
    [
        "ask(Mine(model_for('lead')))",
        "[ask(cache) for cache in [Cached(model_for('lead'))] * 2]",
        "(tried(Picky()), ask(Picky(model_for('lead'))))",
    ],
)
def test_a_wrapper_around_model_for_is_counted_once(run_of, work):
    run = run_of(work)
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
    run = run_of(
        "(ask(model_for('lead')), on_an_older_thread(Mine()))", "--model", f"replay:{file}"
    )
    assert "are not in the costs" in run["caveats"][0]


@pytest.mark.parametrize(
    "where",
    ["in_a_pool", "with_contexts", "in_threads", "in_a_graph", "until_the_pool_ends", "with_wait"],
)
def test_parallel_calls_count_as_parallel_in_a_sync_wiring(run_of, where):
    fan_out = f"{where}(model_for('lead'), 4)"
    run = run_of(f"(ask(model_for('lead')), {fan_out}, {fan_out}, ask(model_for('lead')))")
    assert (run["metrics"]["model_calls"], run["metrics"]["depth"]) == (10, 4)
    assert "caveats" not in run


def test_a_job_waits_only_for_the_results_that_were_read_before_it(run_of):
    assert {run_of("pipeline(model_for('lead'))")["metrics"]["depth"] for _ in range(3)} == {2}


def test_a_model_that_reports_no_total_is_costed(cli, task, tmp_path):
    wiring = "    PATTERNS = {'mine': lambda case, model_for: (ask(model_for('lead')), WORK)}\n"
    words, file = ("run", "mine", "--format", "json", "--scenario"), tmp_path / "run.json"
    cli(*words, task(OWN_CLASS, wiring.replace("WORK", "0"), lookups=""), "--record", file)
    no_total = OWN_CLASS.replace(', "totalTokens": 70_300', "")
    scenario = task(no_total, wiring.replace("WORK", "ask(Mine())"), lookups="")
    run = cli(*words, scenario, "--model", f"replay:{file}").json
    assert run["metrics"]["peak_context_tokens"] == 70_000


def test_a_wait_that_cannot_be_seen_is_a_caveat(run_of):
    assert "may be too low" in run_of("through_a_queue(model_for('lead'))")["caveats"][0]


IN_A_POOL = """
    from concurrent.futures import ThreadPoolExecutor

    def mine(roles, model_for):
        tools = [tool for role in roles for tool in role.tools]
        agent = Agent(model_for("all"), tools=tools, callback_handler=None)
        return lambda message: ThreadPoolExecutor(1).submit(agent, message).result()
    WIRINGS = {"mine": mine}
"""


def test_an_agent_in_a_thread_gets_the_examples_tool_results(compare):
    runs = compare(DESIGN, IN_A_POOL, words=("--pattern", "mine", "--pattern", "graph"))
    assert runs["mine"]["only_leaks"]  # As for any one agent on this task.


def test_a_provider_inside_a_wrapper_is_costed_once_when_not_offline(
    run_of, tmp_path, provider_calls
):
    run_of("ask(model_for('lead'))", "--record", file := tmp_path / "run.json")
    work = "(ask(model_for('lead')), ask(Mine(agent(None).model)))"
    run = run_of(work, "--model", f"replay:{file}")
    assert (run["metrics"]["model_calls"], len(provider_calls)) == (2, 1)
    assert "BedrockModel" in run["caveats"][0] and "reported no tokens" in run["caveats"][0]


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
