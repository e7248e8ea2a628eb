"""`view` says where a run's cost goes and what to change, and the change saves what it says."""

import json
import shutil
from functools import partial

import pytest
from strands import Agent, tool
from strands.models import BedrockModel, CacheConfig
from strands.multiagent import GraphBuilder, Swarm

from strands_lab.catalog import PATTERNS, Settings
from strands_lab.engine.inputs import load_jobs
from strands_lab.engine.runner import execute
from strands_testkit import Trace, call, handoff
from support import wasteful_apps as apps
from support.browser import report  # noqa: F401
from support.caching_provider import billed
from support.forking import run_script
from support.processes import ROOT
from support.wasteful_apps import APPS, HOUSE_RULES, App, find_book, ran, renew

JSON = "--format", "json"
EACH_APP = pytest.mark.parametrize("app", APPS, ids=lambda app: app.__name__)


@pytest.fixture
def view(cli, tmp_path):
    def of(trace, *options):
        trace.save(file := tmp_path / "run.json")
        return cli("view", file, *options, *JSON).json

    return of


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Each app's recording and spans."""
    pytest.importorskip("opentelemetry.exporter.otlp.json.file")
    folder = tmp_path_factory.mktemp("wasteful")
    env = {"OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_tool_definitions"}
    run_script(ROOT / "tests/support/wasteful_apps.py", folder, env=env)
    return folder


def shares(shown):
    return {finding["kind"]: finding["share"] for finding in shown["findings"]}


@EACH_APP
def test_the_printed_change_saves_what_was_predicted(view, app):
    before = ran(app)
    [finding] = (one for one in view(before)["findings"] if one["kind"] == APPS[app])
    after = ran(app, finding["change"])
    points = 0.06 if APPS[app] == "large-result" else 0.03
    assert finding["share"] == pytest.approx(1 - billed(after) / billed(before), abs=points)
    assert finding["share"] > 0.1
    assert finding["change"] not in [one["change"] for one in view(after)["findings"]]


@pytest.mark.parametrize("app", [apps.join_with_other_names, apps.two_joins])
def test_the_edges_can_be_pasted_although_spans_have_no_node_ids(saved, cli, app):
    [finding] = cli("view", saved / f"{app.__name__}.jsonl", *JSON).json["findings"]
    agents = [made.agent for made in ran(app, finding["change"]).calls]
    assert len(agents) == len(set(agents)) == len(ran(app).calls) - finding["calls"]


def test_text_that_is_moved_out_of_the_prompt_is_still_in_every_request(view):
    [finding] = view(ran(apps.timestamp_with_caching))["findings"]
    after = ran(apps.timestamp_with_caching, finding["change"])
    assert all("The time is" in str(made.request.messages[-1]) for made in after.calls)


def test_savings_are_combined_and_not_added(view):
    shown = view(before := ran(apps.large_results))
    each = [finding["share"] for finding in shown["findings"]]
    assert len(each) == 2 and each == sorted(each, reverse=True) and sum(each) > 1
    after = ran(apps.large_results, *(finding["change"] for finding in shown["findings"]))
    assert shown["combined_share"] == pytest.approx(1 - billed(after) / billed(before), abs=0.03)


def test_a_cut_is_priced_with_the_cached_prefix_that_it_spoils(view):
    app = partial(apps.large_results, **apps.caching_on())
    [finding] = view(before := ran(app))["findings"]
    after = ran(app, finding["change"])
    assert finding["share"] == pytest.approx(1 - billed(after) / billed(before), abs=0.06)


def test_it_says_what_caching_saves_if_the_cache_expires_between_turns(view):
    def with_pauses(app):
        desk = app.agent("desk", apps.look_up, HOUSE_RULES, [find_book, renew], is_changed=True)
        for number in range(5):
            desk.model.inner.cache.clear()
            desk(f"Volume {number}")

    [finding] = view(before := ran(apps.uncached))["findings"]
    measured = 1 - billed(ran(with_pauses, finding["change"])) / billed(before)
    assert finding["share_with_pauses"] == pytest.approx(measured, abs=0.03)
    assert f"this change saves {finding['share_with_pauses']:.0%}" in finding["limit"]


@EACH_APP
def test_the_breakdown_adds_up_to_the_bill(saved, cli, app):
    file = saved / f"{app.__name__}.json"
    breakdown = cli("view", file, *JSON).json["breakdown"]
    parts = [cost for agent in breakdown["agents"].values() for cost in agent.values()]
    assert breakdown["total"] == pytest.approx(billed(Trace.load(file)), abs=1)
    assert sum(parts) == pytest.approx(breakdown["total"], abs=len(parts)) and min(parts) >= 0


def test_each_part_of_a_request_is_attributed_to_its_source(offline, view):
    offline.script("desk", call("find_book", title="A").returns("r" * 8000), "o" * 400)
    Agent(name="desk", system_prompt="s" * 2000, tools=[find_book, renew])("h" * 600)
    breakdown = view(offline.trace, "--price", "gpt-4-turbo")["breakdown"]
    tokens = {part: cost * 100_000 for part, cost in breakdown["agents"]["desk"].items()}
    expected = {"system_prompts": 1000, "tool_results": 2000, "history": 320, "output": 3 * 113}
    assert {part: tokens[part] for part in expected} == pytest.approx(expected, rel=0.03)
    assert 100 < tokens["tool_descriptions"] < 300 and breakdown["unit"] == "USD"
    assert breakdown["unused_tools"] == {"desk": ["renew"]}


@pytest.mark.parametrize(
    "app", [app for app in APPS if APPS[app] != "cache-defeated"], ids=lambda app: app.__name__
)
def test_spans_give_the_findings_of_the_recording_although_each_turn_is_a_run(saved, cli, app):
    spans, recording = (
        cli("view", saved / f"{app.__name__}.{form}", *JSON).json for form in ("jsonl", "json")
    )
    assert shares(spans) == pytest.approx(shares(recording), abs=0.01)


@pytest.mark.parametrize("app", ["timestamp_with_caching", "sliding_window", "tool_order"])
def test_a_prefix_that_changes_from_one_run_to_the_next_is_found_in_spans(saved, cli, app):
    """The stand-in's cache hits are not in its spans, so this has a provider that always caches."""
    spans, recording = (
        cli("view", saved / f"{app}.{form}", *JSON, "--price", "gpt-5").json
        for form in ("jsonl", "json")
    )
    assert spans["total"] > 1 and list(shares(spans)) == ["cache-defeated"]
    assert spans["findings"][0]["seen"] == recording["findings"][0]["seen"]


def test_spans_that_describe_only_the_tools_that_a_turn_called_give_the_same_saving(
    saved, cli, tmp_path
):
    run_script(ROOT / "tests/support/wasteful_apps.py", tmp_path, "large_result_in_a_long_chat")
    partial_spans, whole = (
        shares(cli("view", folder / "large_result_in_a_long_chat.jsonl", *JSON).json)
        for folder in (tmp_path, saved)
    )
    assert partial_spans == pytest.approx(whole, abs=0.01)


def test_spans_that_are_far_apart_in_time_share_no_cache(saved, cli, tmp_path):
    document = json.loads((saved / "uncached.jsonl").read_text())
    spans = [s for r in document["resourceSpans"] for o in r["scopeSpans"] for s in o["spans"]]
    hours = {name: n for n, name in enumerate(dict.fromkeys(span["traceId"] for span in spans))}
    for span in spans:
        for key in ("startTimeUnixNano", "endTimeUnixNano"):
            span[key] = str(int(span[key]) + hours[span["traceId"]] * 3600 * 10**9)
    (file := tmp_path / "slow.json").write_text(json.dumps(document))
    [quick] = cli("view", saved / "uncached.jsonl", *JSON).json["findings"]
    assert shares(cli("view", file, *JSON).json) == {"caching-off": quick["share_with_pauses"]}


def test_dumped_messages_and_a_chat_log_have_findings_too(cli, tmp_path):
    last = ran(apps.large_results).calls[-1]
    messages = [*last.request.messages, {"role": "assistant", "content": last.reply.content}]
    (dumped := tmp_path / "messages.json").write_text(json.dumps(messages))
    assert "large-result" in shares(cli("view", dumped, *JSON).json)
    turns = [
        {"role": role, "content": f"Line {n}."} for n in "123" for role in ("user", "assistant")
    ]
    log = {
        "model": "claude-sonnet-4-5",
        "messages": [{"role": "system", "content": HOUSE_RULES}, *turns],
    }
    (chat := tmp_path / "chat.json").write_text(json.dumps(log))
    assert shares(cli("view", chat, *JSON).json) == {"caching-off": pytest.approx(0.5, abs=0.03)}


def test_findings_add_up_over_a_folder_and_conversations_share_no_cache(saved, cli, tmp_path):
    (folder := tmp_path / "runs").mkdir()
    one = cli("view", saved / "uncached.json", *JSON).json
    for number in range(60):  # More than are listed.
        shutil.copy(saved / "uncached.json", folder / f"{number}.json")
    shutil.copy(saved / "swarm.json", folder)
    whole = cli("view", folder, *JSON).json
    [finding], [alone] = whole["findings"], one["findings"]
    assert finding["calls"] == 60 * alone["calls"]
    saving = 60 * alone["share"] * one["breakdown"]["total"]
    assert finding["share"] * whole["breakdown"]["total"] == pytest.approx(saving, rel=0.001)


@pytest.mark.parametrize(
    ("model", "is_advised"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", True),
        ("us.amazon.nova-pro-v1:0", True),
        ("global.anthropic.claude-haiku-4-5-20251001-v1:0", False),  # Its minimum is 4,096.
        ("openai/gpt-4.1", False),
        ("gemini-2.5-flash", False),
        ("meta.llama3-70b-instruct-v1:0", False),
    ],
)
def test_caching_is_advised_only_where_it_must_be_asked_for_and_would_work(
    offline, view, model, is_advised
):
    offline.script("desk", *"xyz")
    desk = Agent(BedrockModel(model_id=model), name="desk", system_prompt=HOUSE_RULES)
    for message in "abc":
        desk(message)
    assert list(shares(view(offline.trace))) == ["caching-off"] * is_advised


def test_caching_is_advised_for_the_agents_where_it_pays_and_is_still_off(offline, view):
    models = {"chat": {}, "cached": {"cache_config": CacheConfig()}, "once": {}}
    for name, settings in models.items():
        agent = Agent(BedrockModel(**settings), name=name, system_prompt=HOUSE_RULES)
        for message in "a" if name == "once" else "abcd":
            offline.script(name, "Noted.")
            agent(message)
    assert [finding["agents"] for finding in view(offline.trace)["findings"]] == [["chat"]]


def test_agents_that_start_together_cannot_read_what_the_others_write(view):
    def fan_out(app):
        builder = GraphBuilder()
        for number in range(4):
            builder.add_node(app.agent("reader", lambda _: "Read.", HOUSE_RULES), f"r{number}")
        builder.build()("Go.")

    assert view(ran(fan_out))["findings"] == []


def scripted(*steps):
    steps = iter(steps)
    return lambda request: next(steps)


def graph_with_a_loop(app):
    """The writer has two parents, and runs again because the critic asks it to retry."""
    builder = GraphBuilder()
    policies = {
        "planner": scripted("Write about the tide."),
        "writer": scripted("The first draft.", "The second draft.", "The third draft."),
        "critic": scripted("Try again.", "Try again.", "Good."),
    }
    for name, policy in policies.items():
        builder.add_node(app.agent(name, policy, "Do your part. " * 30), name)
    builder.add_edge("planner", "writer")
    builder.add_edge("writer", "critic")
    builder.add_edge("critic", "writer", lambda s: "again" in str(s.results["critic"].result))
    builder.set_entry_point("planner").set_max_node_executions(9).build()("Go.")


def join_inside_a_loop(app):
    """A condition would hold the join back only in the first round."""
    builder, rounds = GraphBuilder(), iter(range(99))
    for name in ("start", "slow", "slower", "join"):
        model = lambda _, name=name: f"This is answer {next(rounds)}, from {name}."  # noqa: E731
        builder.add_node(app.agent(name, model, "Do your part. " * 30), name)
    for edge in ("start slow", "slow slower", "start join", "slower join"):
        builder.add_edge(*edge.split())
    builder.add_edge("slower", "start", lambda state: len(state.execution_order) < 8)
    builder.set_entry_point("start").set_max_node_executions(40).build()("Go.")


def join_with_a_parent_that_may_not_run(app):
    for task in ("Check it twice.", "Check it."):
        builder = GraphBuilder()
        for name in ("start", "extra", "join"):
            builder.add_node(app.agent(name, lambda r, n=name: f"{n} read {r.tokens}."), name)
        builder.add_edge("start", "extra", lambda state: "twice" in state.task)
        builder.add_edge("start", "join")
        builder.add_edge("extra", "join")
        builder.set_entry_point("start").set_max_node_executions(9).build()(task)


def going_back_to_a_setting(app):
    choose = tool(name="choose", description="Choose a branch.")(lambda branch: "Chosen.")
    steps = [(call("choose", branch=b), call("renew", title=t)) for b, t in ("WA", "EB", "WC")]
    policy = scripted(*(step for pair in steps for step in pair), "Done.")
    app.agent("desk", policy, "", [choose, renew])("Renew.")


def polling(app):
    states = iter(["Pending.", "Pending.", "Pending.", "Done."])
    status = tool(name="status", description="Ask.")(lambda job: next(states))
    app.agent("desk", scripted(*[call("status", job="J")] * 4, "Done."), "", [status])("Wait.")


def checking_after_each_step(app):
    check = tool(name="check", description="Check.")(lambda: "All is well.")
    steps = call("renew", title="A"), call("check"), call("renew", title="B"), call("check")
    app.agent("desk", scripted(*steps, "Done."), "", [renew, check])("Renew.")


def the_same_question_in_two_turns(app):
    desk = app.agent("desk", apps.look_up, "", [find_book])
    desk("Tides")
    desk("Tides")


def a_lead_that_only_sometimes_repeats(app):
    helper = app.agent("helper", lambda _: "It is on loan. " * 30).as_tool()
    steps = call("helper", input="A"), "It is on loan. " * 30, call("helper", input="B"), "No."
    desk = app.agent("desk", scripted(*steps), "", [helper])
    desk("A?")
    desk("B?")


def a_member_that_works_on_after_a_hand_off(app):
    steps = handoff("second", "Yours."), call("renew", title="A"), "Renewed."
    Swarm(
        [app.agent("first", scripted(*steps), "", [renew]), app.agent("second", lambda _: "Ok.")]
    )("Go.")


def a_large_result_that_is_read_once(app):
    steps = call("list_loans", branch="West"), "There are 700."
    app.agent("desk", scripted(*steps), "", [apps.list_loans])("How many?")


@pytest.mark.parametrize("is_tracked", [True, False])
@pytest.mark.parametrize(
    "code",
    [
        graph_with_a_loop,
        join_inside_a_loop,
        join_with_a_parent_that_may_not_run,
        going_back_to_a_setting,
        polling,
        checking_after_each_step,
        the_same_question_in_two_turns,
        a_lead_that_only_sometimes_repeats,
        a_member_that_works_on_after_a_hand_off,
        a_large_result_that_is_read_once,
    ],
)
def test_a_clean_run_gets_no_finding(view, code, is_tracked):
    if is_tracked:
        trace = ran(code)
    else:
        code(app := App())
        trace = app.trace
    shown = view(trace)
    assert (shown["findings"], shown["combined_share"]) == ([], 0)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("task", ["events", "refunds", "oncall", "article"])
def test_our_own_wirings_make_no_needless_call(view, task, pattern):
    run = execute(load_jobs(task, (), every_case=False)[0], pattern, Settings())
    # Those two depend on the model's settings and on the task's tools, and not on the wiring.
    allowed = {"caching-off", *["large-result"] * (pattern == "single")}
    assert run.skipped or set(shares(view(run.trace))) <= allowed


def test_view_opens_with_the_breakdown_and_then_the_change_to_paste(saved, cli):
    file = saved / "early_join.json"
    out, [finding] = cli("view", file).out, cli("view", file, *JSON).json["findings"]
    places = [out.index(text) for text in ("Where the cost goes", "1. ran-twice", "who saw what")]
    assert places[0] == 0 and places == sorted(places)
    assert all(
        f"    {line}".rstrip() in out.splitlines() for line in finding["change"].splitlines()
    )
    assert "Where the cost" not in cli("view", file, "--watch").out


def test_names_from_a_run_stay_text_in_the_change_and_on_the_page(cli, view, tmp_path):
    name = "</pre><script>'\x1b[31m"

    def app(app):
        helper = app.agent(name, lambda _: "It is on loan. " * 30).as_tool(name="helper")
        steps = call("helper", input="A"), "It is on loan. " * 30
        app.agent(name + "2", scripted(*steps), "", [helper])("A?")

    [finding] = view(ran(app))["findings"]
    compile(finding["change"], "change", "eval")
    out = cli("view", tmp_path / "run.json", "--report", page := tmp_path / "page.html").out
    assert "\x1b[31m" not in out and "</pre><script>" not in page.read_text()


@pytest.mark.slow
def test_the_page_has_a_chart_of_the_breakdown_and_the_findings(saved, cli, report):  # noqa: F811
    shown = cli("view", file := saved / "swarm.json", *JSON).json
    page = report(file, command="view")
    bars = page.locator("#breakdown svg")
    widths = [
        sum(rect.bounding_box()["width"] for rect in bar.locator("rect").all())
        for bar in bars.all()
    ]
    costs = [sum(parts.values()) for parts in shown["breakdown"]["agents"].values()]
    assert [w / widths[0] for w in widths] == pytest.approx([c / costs[0] for c in costs], abs=0.02)
    assert page.locator("#findings pre").text_content() == shown["findings"][0]["change"]
