"""`view`, `draft`, and the test kit's assertions on an app's saved runs."""

import gzip
import json
import random
import shutil

import pytest
from strands import Agent

from strands_testkit import Recording, Runs, Trace, call
from strands_testkit.errors import CannotTell
from support.forking import run_script
from support.processes import ROOT

pytest.importorskip("opentelemetry.exporter.otlp.json.file")

CARD = "4242-9911"
LATEST = "gen_ai_latest_experimental"
CONVENTIONS = {
    "default": "",
    "latest": LATEST,
    "attributes": f"{LATEST},gen_ai_span_attributes_only,gen_ai_tool_definitions",
    "redacted": "gen_ai_unredacted_attributes=",
}
JSON = "--format", "json"


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The folder of spans under a convention."""
    root = tmp_path_factory.mktemp("spans")

    def folder(name="default"):
        if not (root / name).exists():
            (root / name).mkdir()
            env = {"OTEL_SEMCONV_STABILITY_OPT_IN": CONVENTIONS[name]}
            run_script(ROOT / "tests/support/traced_app.py", root / name, env=env)
        return root / name

    return folder


def spans_of(file):
    lines = map(json.loads, file.read_text().splitlines())
    return [line["resourceSpans"][0]["scopeSpans"][0]["spans"][0] for line in lines]


def document(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def written(file, spans):
    file.write_text("".join(json.dumps(document([span])) + "\n" for span in spans))
    return file


@pytest.mark.parametrize("convention", ["default", "latest", "attributes"])
def test_spans_give_the_requests_that_the_model_really_got(exported, convention):
    def requests(traces):
        calls = (made for trace in traces for made in trace.calls)
        found = (
            [c.request.system_prompt, c.request.prompt, c.input_tokens, repr(c.tool_uses)]
            for c in calls
            if c.reply and not any(use.name == "Sent" for use in c.tool_uses)
        )
        return sorted(found)

    for app in ("chat", "delegating", "swarm", "graph", "throttled"):
        stem = exported(convention) / app
        assert requests(Runs(f"{stem}.jsonl")) == requests(Recording(f"{stem}.recording").traces())


def test_the_kits_assertions_hold_on_sub_agents_a_swarm_and_a_graph(exported):
    swarm, graph, lead = (
        Trace.load(exported() / f"{app}.jsonl") for app in ("swarm", "graph", "delegating")
    )
    swarm.assert_path("clerk", "writer")
    graph.assert_path("clerk", {"writer", "auditor"})
    assert max(made.depth for made in graph.calls) == 4
    for trace, clerk in ((swarm, "clerk"), (graph, "clerk"), (lead, "ask_clerk")):
        trace.assert_only_seen_by(CARD, clerk)
        trace.assert_tools_ran("writer", call("mail", text="Your parcel is TRACKING-42."))
    with pytest.raises(ValueError, match="several runs"):
        Trace.load(exported() / "chat.jsonl")


def test_a_check_over_a_folder_says_in_how_many_runs_it_holds(exported, tmp_path):
    for name, source in enumerate(
        ["default/swarm", "default/graph", "default/throttled", "redacted/graph"]
    ):
        convention, app = source.split("/")
        shutil.copy(exported(convention) / f"{app}.jsonl", tmp_path / f"{name}.jsonl")
    runs = Runs(tmp_path)
    runs.assert_all(lambda trace: trace.assert_budget(calls=5))
    with pytest.raises(AssertionError, match=r"holds in 2 of 4 runs \(1 fail, 1 lack data\)"):
        runs.assert_all(lambda trace: trace.assert_never_saw("writer", CARD))
    assert not runs.tally(lambda trace: False)
    with pytest.raises(TypeError, match="A check must assert"):
        runs.tally(lambda trace: trace.assert_saw)


def test_with_redacted_content_an_assertion_refuses(exported, cli):
    trace = Trace.load(file := exported("redacted") / "graph.jsonl")
    for check in (
        lambda: trace.assert_never_saw("writer", CARD),
        lambda: trace.turn(1).assert_never_saw("writer", CARD),
        lambda: trace.assert_tools_ran("writer"),
        lambda: trace.seen_by(CARD),
    ):
        with pytest.raises(CannotTell, match="is redacted"):
            check()
    assert "may have seen more than is shown" in cli("view", file, "--find", CARD).err
    assert "is redacted" in cli("draft", file, code=2).err


def test_with_any_span_but_a_tools_missing_an_assertion_refuses(exported, tmp_path):
    spans = spans_of(exported() / "graph.jsonl")
    for lost in (span for span in spans if not span["name"].startswith("execute_tool")):
        trace = Trace.load(written(tmp_path / "cut.jsonl", (s for s in spans if s is not lost)))
        with pytest.raises(CannotTell, match="missing"):
            trace.assert_budget(calls=5)


@pytest.mark.parametrize("change", [{"events": []}, {"droppedEventsCount": 3}, {"attributes": []}])
def test_a_call_that_lacks_its_content_or_its_counts_makes_a_check_refuse(
    exported, tmp_path, change
):
    spans = spans_of(exported() / "swarm.jsonl")
    next(span for span in spans if span["name"] == "chat").update(change)
    trace = Trace.load(written(tmp_path / "thin.jsonl", spans))
    with pytest.raises(CannotTell):
        trace.assert_never_saw("writer", CARD)
        trace.assert_budget(tokens=10**6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_order_repeats_layout_and_encoding_do_not_matter(exported, cli, tmp_path, encoding):
    spans = spans_of(clean := exported() / "chat.jsonl") * 2
    random.Random(1).shuffle(spans)
    lines = "\n\n".join(json.dumps(document([span])) for span in spans)
    for text in (lines, json.dumps(document(spans), indent=2)):
        (file := tmp_path / "spans.json").write_text(text, encoding, newline="\r\n")
        assert cli("view", file, *JSON).json == cli("view", clean, *JSON).json


def test_a_damaged_span_never_gives_a_traceback(exported, cli, tmp_path):
    def places(value):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            if isinstance(value[key], list | dict):
                yield from places(value[key])

    chance = random.Random(2)
    for _ in range(60):
        spans = spans_of(exported(chance.choice(["default", "latest"])) / "delegating.jsonl")
        holder, key = chance.choice(list(places(spans)))
        holder[key] = chance.choice([None, 7, "", "[7]", "{}", "[{}]", "[]", [], {}, [[]]])
        file = written(tmp_path / "damaged.jsonl", spans)
        assert {cli(command, file, code=None).code for command in ("view", "draft")} <= {0, 2}


def test_view_shows_hops_requests_and_a_report(exported, cli, tmp_path):
    file = exported() / "graph.jsonl"
    [shown] = cli("view", file, "--find", CARD, "--report", tmp_path / "r.html", *JSON).json["runs"]
    assert shown["seen"][f'"{CARD}"'] == {"clerk": "yes", "writer": "no", "auditor": "no"}
    assert {(hop["sender"], hop["receiver"]) for hop in shown["hops"]} == {
        ("clerk", "writer"),
        ("clerk", "auditor"),
    }
    assert "\x1b[31m" not in (out := cli("view", file, "--call", 2).out) and CARD in out
    assert (tmp_path / "r.html").read_text().count("</script>") == 2


def test_several_runs_are_listed_and_one_can_be_chosen(exported, cli):
    file = exported() / "chat.jsonl"
    assert "in runs, of 3" in cli("view", file, "--find", CARD).out
    assert "Goodbye" in cli("view", file, "--run", 3, "--full").out
    assert "Choose one with --run" in cli("view", file, "--full", code=2).err
    assert "There is no run 9" in cli("view", file, "--run", 9, code=2).err


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:200], "is cut short"),
        (gzip.compress, "is not text"),
        (lambda _: b"", "holds no run"),
        (lambda _: b"Hello", "line 1, is not JSON"),
        (lambda _: b'{"runs": []}', "is none of these"),
        (lambda _: b'{"resourceMetrics": []}', "holds no run"),
        (lambda _: b"[" * 100_000, "nested too deeply"),
        (lambda data: data.replace(b'"spanId"', b'"id"'), "has no 'spanId'"),
    ],
)
def test_a_file_that_is_not_a_trace_is_refused_with_the_reason(
    exported, cli, tmp_path, spoil, cause
):
    (file := tmp_path / "spans").write_bytes(spoil((exported() / "swarm.jsonl").read_bytes()))
    assert cause in cli("view", file, code=2).err


@pytest.mark.parametrize(
    ("most", "cause"), [(100, "in one JSON value"), (20_000, "over the limit")]
)
def test_a_trace_past_the_limit_is_refused(exported, cli, monkeypatch, most, cause):
    for reader in ("files", "spool"):
        monkeypatch.setattr(f"strands_testkit.traces.readers.{reader}.MOST", most)
    assert cause in cli("view", exported() / "swarm.jsonl", code=2).err


@pytest.mark.parametrize(
    ("file", "options", "roles", "turns"),
    [
        ("chat.jsonl", (), ["our-assistant"], 3),
        ("chat.jsonl", ("--run", 2), ["our-assistant"], 3),
        ("delegating.jsonl", (), ["ask_clerk", "writer"], 1),
        ("delegating.recording", (), ["clerk", "writer"], 1),
        ("swarm.jsonl", (), ["clerk", "writer"], 1),
        ("graph.jsonl", (), ["clerk", "writer", "auditor"], 1),
    ],
)
def test_a_draft_is_correct_in_all_six_patterns_as_it_is(
    exported, cli, tmp_path, file, options, roles, turns
):
    drafted = cli("draft", exported("latest") / file, *options)
    assert "contains the run's data, including any secrets" in drafted.err
    (task := tmp_path / "task.py").write_text(drafted.out, "utf-8")
    exec(drafted.out, names := {})
    assert sorted(role.name for role in names["ROLES"]) == sorted(roles)
    assert len(names["CASES"]["drafted"]) == turns
    assert "raise SystemExit #\n\x1b[31m" in names["ROLES"][0].prompt
    runs = cli("compare", "--scenario", task, *JSON).json["runs"]
    wrong = {made["pattern"]: made["why"] for made in runs if not made["correct"]}
    assert (len(runs), wrong) == (6, {})


def test_an_approval_and_its_resumption_are_one_run(tmp_path):
    run_script(ROOT / "tests/support/app_shapes.py", tmp_path)
    approved, _, refused, _ = Runs(tmp_path / "approvals.jsonl")
    approved.assert_tools_ran("desk", call("pay", invoice="INV-1", amount=900))
    refused.assert_tools_ran("desk", ignore_errors=True)
    assert all(trace.calls[0].tool_uses[0].waited for trace in (approved, refused))


def test_view_gives_totals(exported, cli):
    calls = [made for trace in Runs(exported() / "chat.jsonl") for made in trace.calls]
    totals = cli("view", exported() / "chat.jsonl", *JSON).json["totals"]
    assert totals["input_tokens"] == sum(made.input_tokens for made in calls)
    assert (
        f"In all 3 runs: {len(calls)} model call(s)" in cli("view", exported() / "chat.jsonl").out
    )


@pytest.fixture(scope="session")
def hidden(tmp_path_factory):
    run_script(
        ROOT / "tests/support/hidden_calls.py",
        folder := tmp_path_factory.mktemp("h"),
    )
    return folder


def test_a_call_of_structured_output_is_a_part_of_the_run(hidden):
    trace = Trace.load(hidden / "typed.jsonl")
    assert trace.seen_by("pw-5521") == ["clerk", "writer"]
    with pytest.raises(CannotTell, match="schema"):
        trace.assert_never_saw("writer", "The login is")


def test_a_run_whose_part_has_lost_its_parent_passes_no_leak_check(hidden):
    whole, _ = Runs(hidden / "orphaned.jsonl")
    with pytest.raises(CannotTell, match="invoke_agent writer ran during execute_tool pass_on"):
        whole.assert_only_seen_by("pw-5521", "clerk")


def test_any_span_that_is_moved_to_a_trace_of_its_own_makes_a_check_refuse(exported, tmp_path):
    spans = spans_of(exported() / "delegating.jsonl")
    for lost in spans:
        if lost.get("parentSpanId") and not lost["name"].startswith("execute_tool"):
            moved = {lost["spanId"]}
            for span in reversed(spans):
                moved |= {span["spanId"]} if span.get("parentSpanId") in moved else set()
            parts = [s | {"traceId": "f" * 32} if s["spanId"] in moved else s for s in spans]
            parts[spans.index(lost)]["parentSpanId"] = ""
            first = next(iter(Runs(written(tmp_path / "parts.jsonl", parts))))
            with pytest.raises(CannotTell):
                first.assert_budget(calls=99)


def test_two_requests_to_one_app_at_the_same_time_are_not_taken_for_lost_sub_agents(
    exported, tmp_path
):
    spans = spans_of(exported() / "delegating.jsonl")
    slow = next(span for span in spans if span["name"].startswith("execute_tool"))
    times = dict.fromkeys(
        ("startTimeUnixNano", "endTimeUnixNano"), int(slow["endTimeUnixNano"]) - 999
    )
    both = Runs(
        written(
            tmp_path / "two.jsonl", [*spans, *(s | times | {"traceId": "f" * 32} for s in spans)]
        )
    )
    next(iter(both)).assert_budget(calls=99)


def test_after_a_summary_nobody_is_said_to_be_the_only_one_who_saw(hidden):
    with pytest.raises(CannotTell, match="summariser"):
        Trace.load(hidden / "summarised.jsonl").assert_only_seen_by("pw-5521", "clerk")


@pytest.mark.parametrize(
    ("prompt", "is_whole"),
    [
        ("Be kind. " * 900 + "Write.", True),
        ("Be kind. " * 900 + "Wri", False),
        ("Be kind.  " * 800, False),
    ],
    ids=["whole", "in a word", "at a round length"],
)
def test_a_plain_prompt_that_may_be_cut_short_makes_a_check_refuse(
    exported, tmp_path, prompt, is_whole
):
    spans = spans_of(exported("attributes") / "graph.jsonl")
    for span in spans:  # As Strands 1.20 writes it.
        span["attributes"] = [a for a in span.get("attributes", ()) if "system_" not in a["key"]]
        if span["name"] == "invoke_agent writer":
            span["attributes"].append({"key": "system_prompt", "value": {"stringValue": prompt}})
    runs = Runs(written(tmp_path / "old.jsonl", spans))
    tally = runs.tally(lambda trace: trace.assert_never_saw("writer", CARD))
    assert (tally.held, tally.refused) == (is_whole, not is_whole)


def test_a_swarm_in_a_graph_has_one_path(hidden):
    path = Trace.load(hidden / "nested.jsonl").path
    assert path == (hidden / "nested.path").read_text().split() == ["sorter", "poet", "critic"]


@pytest.mark.parametrize("form", ["jsonl", "recording"])
def test_hops_show_what_parallel_agents_and_each_iteration_of_a_loop_carried(hidden, cli, form):
    def shown(name, *texts):
        finds = (word for text in texts for word in ("--find", text))
        [made] = cli("view", hidden / f"{name}.{form}", *finds, *JSON).json["runs"]
        hops = [(h["sender"], h["receiver"], *h["carried"], *h["dropped"]) for h in made["hops"]]
        return [c["depth"] for c in made["calls"]], hops

    depths, hops = shown("side_by_side", "pw-5521")
    assert depths == [1, 2, 2, 3, 3, 4]
    assert hops[2:] == [("ann", "lead", '"pw-5521"'), ("bob", "lead", '"pw-5521"')]
    assert shown("loop", "D-1", "D-2")[1] == [
        ("writer", "critic", '"D-1"'),
        ("critic", "writer"),
        ("writer", "critic", '"D-2"'),
    ]


def test_a_released_recording_shows_what_the_shorter_of_two_branches_carried(cli):
    file = ROOT / "docs/recordings/granite/events/agents-as-tools.json"
    [made] = cli("view", file, "--find", "Saltmere", *JSON).json["runs"]
    assert made["hops"][-1]["carried"] == ['"Saltmere"']


def chat_with(name, arguments):
    calls = [{"id": "c", "function": {"name": name, "arguments": arguments}}]
    return [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "c", "content": "Ok."},
        {"role": "assistant", "content": "Done."},
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(chat_with(None, "{}")), "a tool call has no name"),
        (json.dumps(chat_with("look", "{}"))[:-1] + ",]", "a trailing comma"),
        (
            json.dumps(chat_with("look", '{"a": ' + "[" * 250 + "]" * 250 + "}")),
            "nested too deeply",
        ),
    ],
    ids=["null", "comma", "deep"],
)
def test_a_bad_log_is_refused_with_the_reason_and_not_drafted(cli, tmp_path, text, cause):
    (file := tmp_path / "log.json").write_text(text)
    printed = cli("draft", file, code=2)
    assert cause in " ".join(printed.err.split()) and not printed.out


@pytest.fixture(scope="session")
def endings(tmp_path_factory):
    run_script(ROOT / "tests/support/endings_app.py", folder := tmp_path_factory.mktemp("e"))
    return folder


@pytest.mark.parametrize(
    ("app", "words"),
    [
        ("refused", "model call failed: LookupError: You don't have access to this model"),
        ("cut_off", "stopped early, at max_tokens"),
        ("hooked", "PermissionError: the log is not writable"),
        ("at_the_limit", "The Swarm failed: it stopped before pong could take over"),
        ("timed_out", "The pong failed: it was cancelled"),
        ("recovered", None),
    ],
)
def test_spans_say_how_a_run_ended(endings, cli, app, words):
    file = endings / f"{app}.jsonl"
    [run], out = cli("view", file, *JSON).json["runs"], cli("view", file, "--watch").out
    assert "FAILED" in out and ("-> user" in out) == (not words)
    assert words in run["failure"] if words else run["failure"] is None


def test_a_table_that_is_too_wide_loses_no_agent(offline, cli, tmp_path):
    names = [f"compliance_officer_{place}" for place in "abcdefgh"]
    for name in names:
        offline.script(name, "Noted.")
        Agent(name=name, callback_handler=None)("It is K-77.")
    offline.trace.save(file := tmp_path / "run.json")
    assert cli("view", file, "--find", "K-77").out.count(" yes") == len(names)
