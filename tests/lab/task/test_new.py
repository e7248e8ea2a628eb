"""`new` runs a project's tests before it writes them, so each project here has passed its own."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from strands_lab.catalog import PATTERNS
from support.processes import ROOT, run
from support.tasks import CLAIM, DESIGN, ORDINARY, PERMITS, TOOLS

RULES = """
    from strands_patterns import After, Check, From, Hide, Once
    RULES = [
        From("pay", "claim"),
        After("pay", "find"),
        Once("pay", per="claim"),
        Check("pay", lambda arguments, ledger: arguments["amount"] <= 9000, "The cap is 9000."),
        Hide(r"M-\\d{7}"),
    ]
    ROLES[3].ask_first = ["pay"]
    ROLES[3].approver = lambda user: user == "boss"
    ROLES[1].needs += ["cashier"]
"""
APPROVED = CLAIM.replace('.returns("Paid.")', '.returns("Paid.").approved()')


def pytest_in(folder, *words, code=0):
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
    command = sys.executable, "-m", "pytest", "-q", "-p", "strands_testkit.plugin", *words
    return run(*command, cwd=folder, env=env, code=code).stdout


def change(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


@pytest.fixture
def new(cli, tmp_path):
    def write(pattern, scenario):
        said = cli("new", pattern, tmp_path / "project", "--scenario", scenario)
        assert "its tests pass" in said.out
        return tmp_path / "project"

    return write


@pytest.mark.slow
@pytest.mark.parametrize("pattern", list(PATTERNS))
def test_a_project_stands_alone_and_compares_as_its_task_did(cli, new, pattern):
    project = new(pattern, "oncall")
    own = [(project / f"{name}.py").read_text() for name in ("team", "app", "main")]
    assert not [text for text in own if "strands_patterns" in text]
    files = [file for file in project.rglob("*") if file.is_file() and file.suffix != ".whl"]
    assert not [file for file in files if str(ROOT) in file.read_text()]
    assert sum(file.read_text().count("You update customers") for file in files) == 1

    def figures(scenario):
        words = "short", "--scenario", scenario, "--pattern", pattern, "--format", "json"
        [made] = cli("compare", *words, code=None).json["runs"]
        return made["correct"], made["metrics"]

    assert figures(project) == figures("oncall")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "example"),
    [
        ("graph", "items"),
        ("workflow", "an approval and a refusal"),
        ("swarm", "a tool that fails"),
        ("agents-as-tools", "nested and numeric arguments"),
    ],
)
def test_ordinary_tasks_give_projects_whose_tests_pass(new, task, pattern, example):
    assert list(new(pattern, task(ORDINARY[example])).glob("tests/baselines/test_cases/*.json"))


@pytest.mark.slow
def test_each_bad_edit_fails_the_projects_tests_and_is_named(new, task, tmp_path):
    project = new("graph", task(APPROVED, RULES))
    roles, tests = project / "roles.py", (project / "tests/test_cases.py").read_text()
    assert "def test_approve(" in tests and "def test_decline(" in tests
    assert (project / "tests/test_rules.py").read_text().count("def test_") == 6
    assert "skip" not in pytest_in(project)

    good = roles.read_text()
    for edits, named in [
        (
            [
                ("tools=[finish]", "tools=[finish, pay]"),
                ('"You check letters."', '"You check letters." * 4000'),
            ],
            ["writer is now offered pay", "and checker's"],
        ),
        ([('ROLES[3].ask_first = ["pay"]', "")], ["Nobody was asked for approval"]),
        ([('user == "boss"', "True")], ["DID NOT RAISE", "NotYours"]),
        ([('lambda user: user == "boss"', "None")], ["DID NOT RAISE", "NotYours"]),
        ([('user == "boss"', "False")], ["You may not give this approval"]),
        (
            [('Hide(r"M-\\d{7}"),', ""), ('Once("pay", per="claim"),', "")],
            ['seen_by("M-2210457")', "test_pay_runs_once_per_claim"],
        ),
    ]:
        roles.write_text(good)
        for edit in edits:
            change(roles, *edit)
        said = pytest_in(project, code=1)
        assert [words for words in named if words not in said] == []
    assert not (project / "ran").exists()


@pytest.mark.slow
def test_names_and_imports_of_any_kind_carry_over(new, tmp_path, monkeypatch):
    (mine := tmp_path / "mine").mkdir()
    ours = "from strands_patterns import Role, Turn, says\nfrom strands_testkit import call"
    tools = dedent(TOOLS).replace(ours, "import google.protobuf").replace("roll_back", "brief")
    (mine / "team.py").write_text(f"{tools}\nFILES = 'rates.csv', '.env'")
    for name in ("rates.csv", ".env", "unused.py"):
        (mine / name).write_text("")
    roles = dedent(DESIGN).replace("roll_back", "brief").replace('"operator"', '"Agent"')
    (mine / "task.py").write_text(f"from team import *\n{ours}\n{roles}")
    monkeypatch.setattr(sys, "path", list(sys.path))
    project = new("swarm", mine / "task.py")
    del sys.modules["team"]
    names = {file.name for file in project.iterdir()}
    assert {"team.py", "my_team.py", "rates.csv"} <= names and not {".env", "unused.py"} & names
    assert '"protobuf>=' in (project / "pyproject.toml").read_text()
    assert "CASES" not in (project / "roles.py").read_text()


@pytest.mark.slow
def test_a_hook_that_calls_an_effect_does_not_run_it_in_the_projects_tests(new, task, tmp_path):
    hook = f"""
    from contextlib import suppress
    from strands.hooks import AfterInvocationEvent

    def note(name):
        Path({str(tmp_path / "real")!r}).open("a").write(name)

    def after(event: AfterInvocationEvent):
        with suppress(RuntimeError):
            finish()

    ROLES[0].own_options["hooks"] = [after]
    """
    project = new("agents-as-tools", task(ORDINARY["a value in free text"], hook))
    assert not (tmp_path / "real").exists()
    [file] = project.glob("tests/baselines/*/*.json")
    assert json.loads(file.read_text())["agents"]["doer"]["tools"] == ["finish"]


@pytest.mark.slow
def test_a_project_whose_tests_fail_is_not_written(cli, task, tmp_path):
    source = task(ORDINARY["a value in free text"], 'assert "roles" != __name__, "Not here."')
    assert "Not here." in cli("new", "single", tmp_path / "out", "--scenario", source, code=2).err
    assert not Path(tmp_path, "out").exists()


def test_nothing_is_overwritten_and_a_pattern_that_fails_is_not_written(cli, task, tmp_path):
    (tmp_path / "agents.py").write_text("mine")
    assert "nothing is overwritten" in cli("new", "graph", tmp_path, code=2).err
    file = task(ORDINARY["a value in free text"], "ROLES[1].needs = []")
    said = cli("new", "graph", tmp_path / "out", "--scenario", file, code=2)
    assert "The doer needed" in said.err and not (tmp_path / "out").exists()


def test_a_rule_that_is_made_from_a_case_is_not_silently_lost(cli, task, tmp_path):
    rule = "from strands_patterns import Once\nRULES = []\nRULES.append(Once(FIND.name))"
    file = task(ORDINARY["a value in free text"], rule)
    said = cli("new", "single", tmp_path / "out", "--scenario", file, code=2)
    assert "RULES depends on the cases" in said.err


@pytest.mark.slow
def test_a_rule_whose_check_is_removed_fails_its_test(new, task):
    rules = """
        import json
        from strands_patterns import Check, Then

        def is_covered(arguments, ledger):
            claim = arguments["claim"]
            [found] = (c for c in ledger.calls("find") if c.arguments["query"] == claim)
            return arguments["amount"] <= json.loads(found.result)["loss"]

        RULES = [Check("pay", is_covered, "That is over the loss."), Then("pay", "finish")]
    """
    project = new("single", task(CLAIM, "KEEP_FROM = {}", rules))
    change(project / "roles.py", 'return arguments["amount"] <=', "return True or")
    change(project / "roles.py", ', Then("pay", "finish")', "")
    said = pytest_in(project, code=1)
    assert "::test_pay_is_checked" in said and "::test_finish_follows_pay" in said


@pytest.mark.slow
def test_a_key_from_the_environment_is_in_nothing_that_is_written(cli, task, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "sk-4242-abcd-efgh")
    chat = [
        {"role": "user", "content": f"My key is {key}."},
        {"role": "assistant", "content": "Ok."},
    ]
    (log := tmp_path / "log.json").write_text(json.dumps(chat))
    cli("view", log, "--report", tmp_path / "page.html")
    assert key not in cli("draft", log).out + (tmp_path / "page.html").read_text()
    case = """
        ROLES = [Role("clerk", "Work.", [find])]
        CASES = {"a": Turn("Go.", call("find", query="x").returns("KEY"), "Done.")}
    """
    cli("new", "single", tmp_path / "out", "--scenario", task(case.replace("KEY", key)))
    assert not [f for f in (tmp_path / "out").rglob("*.py") if key in f.read_text()]


BY_HAND = {
    "graph": (
        "    builder.set_entry_point(",
        """\
    builder.add_node(Agent(model=model_for("extra"), name="extra", callback_handler=None), "extra")
    builder.add_edge("notifier", "extra")
""",
    ),
    "workflow": (
        "    builder.set_max_node_executions(",
        """\
    builder.add_node(Agent(model=model_for("extra"), name="extra", callback_handler=None), "extra")
    builder.add_edge("notifier", "extra")
""",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("pattern", list(BY_HAND))
def test_a_node_that_is_added_by_hand_runs(new, task, pattern):
    project, (place, lines) = new(pattern, task(PERMITS)), BY_HAND[pattern]
    change(project / "team.py", place, lines + place)
    assert "extra's model call 1: it has no script" in pytest_in(project, code=1)
    tests, message = project / "tests/test_cases.py", '    reply = chat.send("Issue AP-32'
    reply = "SQ-9 is not free, so I did not issue it."
    change(tests, message, f'    offline.script("extra", {reply!r})\n{message}')
    assert "1 passed" in pytest_in(project, "-k", "refused", "--offline-update")


@pytest.mark.slow
def test_the_terminal_lets_another_user_answer_an_approval(new, task):
    project = new("single", task(PERMITS))
    offline = """
from strands_testkit import OfflineModel, call
def model_for(role):
    issue = call("issue_permit", application="AP-1")
    return OfflineModel(lambda request: "It is issued." if request.results() else issue)
"""
    change(project / "app.py", "\ndef opened(", f"{offline}\ndef opened(")
    command = sys.executable, "main.py", "--user", "kim"
    typed = "Issue AP-1.\nyes\n\nyes\nchief\n"
    said = subprocess.run(command, cwd=project, input=typed, capture_output=True, text=True).stdout
    assert said.index("You may not give this approval.") < said.index("It is issued.")


@pytest.mark.slow
def test_an_approver_whose_users_cannot_be_found_is_still_tested_for_a_refusal(cli, task, tmp_path):
    source = task(PERMITS, "ROLES[3].approver = lambda user: len(user) == 3")
    said = cli("new", "single", project := tmp_path / "project", "--scenario", source)
    assert "No user was found who may approve issue_permit" in " ".join(said.err.split())
    change(project / "roles.py", "len(user) == 3", "True")
    assert "DID NOT RAISE" in pytest_in(project, code=1)


def test_a_project_of_the_last_release_is_told_how_to_move(cli, task, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.strands-patterns]\npattern = "single"')
    task(DESIGN).rename(tmp_path / "roles.py")
    (tmp_path / "cases.py").write_text("from roles import *")
    (tmp_path / "team.py").write_text("from strands_team import Cast")
    said = cli("compare", "--scenario", tmp_path, code=2).err
    assert "team.py, line 1" in said and "If an earlier release wrote" in " ".join(said.split())
