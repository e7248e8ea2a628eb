"""The docs' code, commands, links and figures."""

import os
import re
import shutil
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import generate
import pytest
from strands.tools.mcp import MCPClient

from support import order_desk
from support.openai_wire import chat
from support.processes import ROOT, free_port, program, run, running
from support.web import http_server

PAGES = [
    page
    for pattern in ("*.md", "docs/*.md", "workshop/*.md", "patterns/**/README.md")
    for page in sorted(ROOT.glob(pattern))
]


def blocks(page, kind):
    found = re.findall(rf"^```{kind}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return "\n".join(found)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each([page for page in PAGES if blocks(page, "python")])
def test_the_python_blocks_pass(page, pytester):
    code = blocks(page, "python")
    if "strands_evals" in code:  # The README's install leaves it out. CI has it.
        pytest.importorskip("strands_evals")
    pytester.makepyprojecttoml(blocks(page, "toml"))
    pytester.makepyfile(my_app=Path(order_desk.__file__).read_text(), test_page=code)
    outcomes = pytester.runpytest().parseoutcomes()
    assert not {"failed", "errors"} & set(outcomes)
    assert outcomes.get("passed", 0) == code.count("def test_")


@pytest.mark.parametrize(
    "start",
    [
        "client.start(); tools = client.list_tools_sync()",
        "with client: tools = client.list_tools_sync()",
        "tools = [client]",
    ],
)
def test_the_recipe_for_an_mcp_client_at_import_starts_no_server(pytester, monkeypatch, start):
    for name in ("start", "stop", "list_tools_sync", "load_tools"):  # The recipe replaces them.
        monkeypatch.setattr(MCPClient, name, getattr(MCPClient, name))
    page = ROOT / "docs/testing.md"
    app = f"""
        from strands import Agent
        from strands.tools.mcp import MCPClient

        client = MCPClient(lambda: 1 / 0)
        {start}
        agent = Agent(name="helper", tools=tools)
    """
    pytester.makeconftest(blocks(page, "py title=conftest.py"))
    pytester.makepyfile(app=app, test_app=blocks(page, "py title=test_app.py"))
    pytester.runpytest().assert_outcomes(passed=1)


@each(PAGES)
def test_every_link_leads_somewhere(page):
    link = r'\]\((?!http)([^)# ]*)#?([^) ]*)(?: "\w+")?\)'
    for path, anchor in re.findall(link, page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_each_test_that_the_guide_cites_exists():
    guide = ROOT / "patterns/README.md"
    cited = re.findall(r'\]\((\S+) "(test_\w+)"\)', guide.read_text("utf-8"))
    assert len(cited) == guide.read_text("utf-8").count("../tests/") > 0
    for path, name in cited:
        assert f"def {name}(" in (guide.parent / path).read_text("utf-8")


def test_a_new_task_takes_under_30_lines():
    assert 0 < blocks(ROOT / "docs/own-task.md", "python title=task.py").count("\n") < 30


def test_only_docker_commands_go_untested():
    untested = "".join(blocks(page, "sh untested") for page in PAGES).strip()
    assert all("docker" in line for line in untested.splitlines())


@pytest.mark.slow
@each([page for page in PAGES if blocks(page, "sh")])
def test_the_commands_run_in_a_fresh_clone(page, tmp_path):
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    for kind, name in re.findall(r"^```(\w+ title=(\S+))", page.read_text("utf-8"), re.M):
        (tmp_path / name).write_text(blocks(page, kind))
    ports = {port: str(free_port()) for port in ("8000", "9000", "7233")}
    script = re.sub(rf"\b({'|'.join(ports)})\b", lambda m: ports[m[0]], blocks(page, "sh"))

    with ExitStack() as stack:
        folders = os.path.dirname(sys.executable), os.path.dirname(program("temporal"))
        env = {
            "PATH": os.pathsep.join([*folders, os.environ["PATH"]]),
            "OPENAI_BASE_URL": stack.enter_context(http_server(chat)),
            "OPENAI_API_KEY": "not-a-key",
            "TEMPORAL_VERSION_CHECK_DISABLED": "1",
            # A newcomer's set-up, and one folder of the tests that are running this one.
            **{"EXTRAS": "test", "NO_SKIPS": "", "MAKEFLAGS": ""},
            "PIP_COMPILE": "no",  # Python then compiles only what is imported.
            "PYTEST_ADDOPTS": "tests/sdk" if page == ROOT / "README.md" else "",
        }
        log = stack.enter_context((tmp_path / "log").open("w"))
        options = {"cwd": tmp_path, "stdout": log, "stderr": log, "start_new_session": True}
        shell = stack.enter_context(running("bash", "-exc", script, env=env, **options))
        try:
            assert shell.wait(1500) == 0, (tmp_path / "log").read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pytest.mark.slow
@pytest.mark.xdist_group("figures")
@each(generate.PAGES)
def test_the_figures_are_current(page):
    quick = {name: make for name, make in generate.FIGURES.items() if name not in generate.SWEPT}
    assert page.read_text("utf-8") == generate.fresh(page, quick), "Run `make docs`."


@pytest.mark.sweep
@each(generate.PAGES)
def test_the_fault_figures_are_current(page):
    swept = {name: generate.FIGURES[name] for name in generate.SWEPT}
    assert page.read_text("utf-8") == generate.fresh(page, swept), "Run `make docs`."
