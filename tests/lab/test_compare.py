import json
import re

import icalendar
import pytest

from strands_lab.catalog import PATTERNS
from strands_scenarios.events.sample import generate_pages, sample_answer
from support.processes import PROGRAM, run, running
from support.web import http_server, page

JSON = "--format", "json"
METRICS = {
    *("model_calls", "input_tokens", "fresh_input_tokens"),
    *("output_tokens", "peak_context_tokens", "depth"),
}


def by_pattern(printed):
    return {entry["pattern"]: entry for entry in printed.json["runs"]}


def test_every_pattern_does_every_sample_in_the_documented_shape(cli):
    runs = cli("compare", *JSON).json["runs"]
    assert [(r["scenario"], r["pattern"]) for r in runs] == [
        (scenario, pattern)
        for scenario in ("events", "refunds", "oncall", "article")
        for pattern in PATTERNS
    ]
    assert {(r["status"], r["model"]) for r in runs} == {
        ("completed", "offline"),
        ("skipped", "offline"),
    }
    assert [(r["scenario"], r["pattern"]) for r in runs if not r["correct"]] == [
        ("oncall", "single"),
        ("article", "workflow"),
    ]
    assert all(set(r["metrics"]) == METRICS for r in runs)
    assert all(r["result"] == sample_answer().model_dump() for r in runs[:6])
    assert runs[5]["metrics"] == runs[1]["metrics"]  # Remote calls are counted.


@pytest.mark.slow
def test_output_is_identical_across_hash_seeds_and_time_zones():
    one, two = (
        run(*PROGRAM, "compare", *JSON, env={"PYTHONHASHSEED": seed, "TZ": zone}).stdout
        for seed, zone in (("1", "Pacific/Kiritimati"), ("2", "America/Adak"))
    )
    assert one == two


@pytest.mark.slow
def test_the_table_fits_80_columns(cli):
    out = cli("compare", "--scenario", "refunds").out
    assert max(map(len, out.splitlines())) <= 80
    assert re.search(r"agents-as-tools +correct", out)


@pytest.mark.slow
def test_splitting_heavy_pages_cuts_the_peak_and_an_overflow_shows_no_answer(cli, tmp_path):
    generate_pages(tmp_path, 12, 9000)
    runs = by_pattern(cli("compare", tmp_path, *JSON))
    peaks = {name: entry["metrics"]["peak_context_tokens"] for name, entry in runs.items()}
    assert all(peaks[name] < peaks["single"] / 3 for name in ("agents-as-tools", "workflow", "a2a"))
    assert runs["single"]["correct"] is None

    small = "compare", tmp_path, "--context-window", 10_000, "--pattern", "single"
    assert re.search(r"single +overflow +- ", cli(*small, code=1).out)
    for entry in cli(*small, "--pattern", "swarm", *JSON, code=1).json["runs"]:
        assert (entry["status"], entry["result"]) == ("failed", None)
        assert "overflowed" in entry["error"]


@pytest.mark.slow
def test_unreadable_pages_are_skipped_while_the_rest_go_on(cli):
    pages = {"/good": (200, "text/html", page()), "/pdf": (200, "application/pdf", "%PDF")}
    with http_server(lambda request: pages.get(request.path, (404, "text/html", ""))) as site:
        runs = by_pattern(cli("compare", *(f"{site}/{p}" for p in ("good", "gone", "pdf")), *JSON))
        nothing = cli("compare", f"{site}/gone", *JSON, code=1).json["runs"]
    for entry in runs.values():
        assert [event["title"] for event in entry["result"]["events"]] == ["Recital"]
        gone, pdf = (skipped["reason"] for skipped in entry["result"]["skipped"])
        assert "HTTP 404" in gone and "not a web page" in pdf
    assert all("No source could be read" in entry["error"] for entry in nothing)


def test_an_empty_file_is_unreadable_and_not_a_page_without_events(cli, tmp_path):
    (tmp_path / "failed-export.html").write_text("\n")
    assert "it is empty" in cli("run", "single", tmp_path, *JSON, code=1).json["error"]


def test_awkward_names_and_titles_pass_through_every_pattern(cli, tmp_path):
    title = 'Sources: ["x"] {"events": []} \\ [bold]Zoë\u2019s "gala"'
    (tmp_path / 'it\'s {a} "page" é.html').write_text(page(title))
    for entry in cli("compare", tmp_path, *JSON).json["runs"]:
        assert [event["title"] for event in entry["result"]["events"]] == [title]
    assert "[bold]" in cli("run", "single", tmp_path).out


def test_a_pages_control_codes_do_not_reach_the_terminal(cli, tmp_path):
    (tmp_path / "a.html").write_text(page("A\x1b]0;x\x07\u202eB", text="C\x9b2J\u202e"))
    for words in (["run", "single"], ["context", "single", "--full"]):
        assert not re.search("[\x1b\x07\x9b\u202e]", cli(*words, tmp_path).out)


def test_an_offline_run_of_your_own_pages_says_that_it_does_not_read_prose(cli, tmp_path):
    (tmp_path / "a.html").write_text(page("Gala", text="The fair is on 2 May 2027."))
    for form in ("text", "ics"):
        assert "only in the text" in cli("run", "graph", tmp_path, "--format", form).err
    assert "only in the text" in cli("run", "graph", tmp_path, *JSON).json["caveats"][0]
    assert "caveats" not in cli("run", "graph", *JSON).json


def test_a_calendar_file_has_every_event(cli):
    entries = icalendar.Calendar.from_ical(cli("run", "graph", "--format", "ics").out).events
    assert [entry["summary"] for entry in entries] == [e.title for e in sample_answer().events]


def test_context_shows_who_saw_what_and_each_request(cli):
    shown = cli("context", "a2a", "--find", "Herring Festival", *JSON).json
    assert shown["seen"]["page text"] == {"orchestrator": "no", "extractor": "yes"}
    assert shown["seen"]['"Herring Festival"'] == {"orchestrator": "yes", "extractor": "yes"}
    assert {"agent", "system_prompt", "messages", "tools", "reply"} <= set(shown["calls"][1])
    assert shown["calls"][1]["system_prompt"][:30] in cli("context", "a2a", "--call", 2).out


def test_a_fact_that_the_sender_omits_is_left_out_and_not_dropped(cli):
    words = "context", "swarm", "--scenario", "refunds", *JSON
    shown, generous = cli(*words).json, cli(*words, "--hand-over", "everything").json
    first = shown["hops"][0]
    assert (first["sender"], first["receiver"]) == ("clerk", "risk")
    assert (first["dropped"], first["left_out"]) == ([], ["account (personal)"])
    assert repr(shown["exposure"]).replace("if repeated", "yes") == repr(generous["exposure"])
    assert shown["exposure"]["account (personal)"] == {
        "clerk": "yes",
        **dict.fromkeys(("risk", "cashier", "writer"), "if repeated"),
        "tone": "no",  # No run shows it, but the writer could put it into a draft.
    }
    assert [s["seen"]["account (personal)"]["writer"] for s in (shown, generous)] == ["no", "yes"]
    assert "tone" not in {hop[end] for hop in shown["hops"] for end in ("sender", "receiver")}


def test_structured_output_drops_the_page_even_if_agents_pass_on_everything(cli):
    shown = cli("context", "agents-as-tools", *JSON).json
    assert shown["exposure"]["page text"]["orchestrator"] == "no"  # A title could hold some.
    assert shown["hops"][-1]["dropped"] == ["page text"]


@pytest.mark.slow
def test_mcp_gives_the_same_result_and_a_long_prompt_costs_more(cli):
    plain, mcp, sop = (
        cli("run", "single", "--scenario", "refunds", *JSON, *variant).json
        for variant in ([], ["--tools", "mcp"], ["--prompt", "sop"])
    )
    assert mcp["result"] == plain["result"] == sop["result"]
    assert sop["metrics"]["input_tokens"] > 1.3 * plain["metrics"]["input_tokens"]


FORM = {"from": "Ines@Example.com ", "order": "a-1001", "topic": "refund", "message": "Kaputt, Zoë"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_own_request_is_handled(cli, tmp_path, encoding):
    (file := tmp_path / "form.json").write_text(json.dumps(FORM, ensure_ascii=False), encoding)
    handled = cli("run", "swarm", file, "--scenario", "refunds", *JSON).json
    assert (handled["correct"], handled["result"]["refunds"][0]["amount"]) == (None, "49.90")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "line 1"),
        (json.dumps(FORM | {"topic": "money"}), "topic: Input should be"),
        (json.dumps(FORM | {"message": "x" * 100_000}), "larger than 100 KB"),
    ],
    ids=["broken", "wrong value", "too large"],
)
def test_a_bad_request_names_its_fault(cli, tmp_path, content, cause):
    (file := tmp_path / "form.json").write_text(content)
    assert cause in cli("run", "single", file, "--scenario", "refunds", code=2).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run mesh", "has no pattern 'mesh'"),
        ("run single missing.html", "not a file, a folder or a URL"),
        ("run single too-late", "Add --scenario refunds"),
        ("run single --scenario event", "or the path of a .py file"),
        ("run swarm --scenario refunds --tools mcp", "is for the single pattern"),
        ("run a2a --remote http://127.0.0.1:9", "sources must be URLs"),
        ("run single --model gpt", "--model cannot be 'gpt'. Use one of: offline"),
        ("run single --model replay:missing.json", "Cannot replay"),
        ("context single --call 99", "There is no call 99"),
        ("run single --cedar", "--cedar does not apply to events"),
        ("compare --scenario article --no-rules", "--no-rules does not apply to article"),
        ("run single --temperature 0", "needs a real model"),
        ("run single --hand-over everything --model openai:m", "is for the offline model"),
        ("run single --temporal a:1", "can be used only with --engine temporal"),
        ("run single --price nothing-like-it", "no price is known"),
        ("run single --price gpt-4o --price editr=gpt-4o", "there is no role 'editr'"),
        ("run graph --price editor=gpt-4o", "gives no model for extractor"),
        ("run single --model editr=offline", "there is no role 'editr'"),
        ("faults --fault typo", "There is no fault"),
        ("choose --items 1000 --tokens-per-item 25000", "at most"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(cli, words, message):
    printed = cli(*words.split(), code=2)
    assert (printed.out, message in printed.err, printed.err.count("\n")) == ("", True, 1)


def test_help_has_whole_summaries_and_lists_no_argument_as_an_option(cli):
    assert "..." not in cli("--help").out.partition("Commands:")[2]
    assert "[INPUT]" not in cli("compare", "--help").out.partition("Options:")[2]


def test_help_does_not_import_strands():
    imports = run(PROGRAM[0], "-X", "importtime", *PROGRAM[1:], "--help").stderr
    assert "| click" in re.sub(r"\| +", "| ", imports)
    assert not re.search(r"\| +strands$", imports, re.MULTILINE)


@pytest.mark.slow
def test_the_report_is_written_even_if_nobody_reads_the_output(tmp_path):
    report = tmp_path / "report.html"
    with running(*PROGRAM, "compare", "--pattern", "single", "--report", report) as process:
        process.stdout.close()
        process.wait(120)
    assert "Which pattern?" in report.read_text()


@pytest.mark.parametrize("words", [("short", "--scenario", "oncall"), ("--scenario", "refunds")])
def test_one_task_fits_a_screen_and_its_next_command_works(cli, words, tmp_path, monkeypatch):
    said = cli("compare", *words, "--pattern", "single", "--pattern", "swarm")
    lines = said.out.splitlines()
    assert len(lines) + 4 <= 24 and said.err == ""  # The other patterns have a line each.
    assert "one agent" not in said.out.lower()
    monkeypatch.setattr("strands_lab.task.writing.project.baselines_of", lambda files: {})
    monkeypatch.chdir(tmp_path)
    cli(*lines[-1].removeprefix("Next: strands-patterns ").split())
