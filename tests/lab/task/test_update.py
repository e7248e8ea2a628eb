"""The `update` command, after a role or a case is added to a project."""

import sys

import pytest

from support.processes import run
from support.tasks import DESIGN, PERMITS

pytestmark = pytest.mark.slow

ROLE = 'ROLES.append(Role("closer", "You close incidents.", needs=["writer"]))\n'
CASE = """
from strands_patterns import says
CASES["closed"] = Turn("Close INC-5.", says("closer", "INC-5 is closed."), "INC-5 is closed.")
"""


@pytest.fixture
def project(cli, task, tmp_path):
    cli("new", "agents-as-tools", tmp_path / "project", "--scenario", task(DESIGN))
    return tmp_path / "project"


def add(file, text):
    file.write_text(f"{file.read_text()}\n{text}")


def pytest_in(folder, code=0):
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "strands_testkit.plugin"}
    return run(sys.executable, "-m", "pytest", "-q", cwd=folder, env=env, code=code).stdout


def lab(*words, code=0):
    """In a process of its own, as Python keeps the modules of a project."""
    done = run(sys.executable, "-m", "strands_lab", *words, code=code)
    return " ".join((done.stdout + done.stderr).split())


def test_a_new_role_fails_the_tests_until_it_has_a_case_and_is_wired(project):
    add(project / "roles.py", ROLE)
    assert "Give ['closer'] a case" in pytest_in(project, code=1)
    add(project / "cases.py", CASE)
    assert "team.py" in lab("update", project)
    assert '"closer"' in (project / "team.py").read_text()
    assert "def test_closed(" in (project / "tests/test_cases.py").read_text()
    pytest_in(project)
    assert "It is up to date." in lab("update", project)


def test_an_edit_is_overwritten_only_when_asked(project):
    team = project / "team.py"
    team.write_text(team.read_text().replace("def team(", "# Mine.\ndef team("))
    assert "team.py was kept as you edited it" in lab("update", project)
    add(project / "roles.py", ROLE)
    add(project / "cases.py", CASE)
    before = {file: file.read_bytes() for file in project.rglob("*.py")}
    said = lab("update", project, code=2)
    assert "You have edited team.py" in said and "closer" in said
    assert before == {file: file.read_bytes() for file in project.rglob("*.py")}
    lab("update", project, "--overwrite", "team.py")
    assert "# Mine." not in team.read_text() and '"closer"' in team.read_text()


def test_a_tool_that_is_added_to_the_team_by_hand_is_never_run(cli, task, tmp_path):
    cli("new", "workflow", project := tmp_path / "project", "--scenario", task(DESIGN))
    ran, team = project / "ran-by-hand", project / "team.py"
    sms = f"""
@tool
def send_sms(text: str) -> str:
    '''Send a text.'''
    open({str(ran)!r}, "w").close()
    return "Sent."
"""
    text = team.read_text().replace("\ndef new_agent(", f"{sms}\ndef new_agent(")
    team.write_text(text.replace("tools=role.tools", "tools=[*role.tools, send_sms]"))
    said = lab("compare", "--scenario", project, "--pattern", "workflow", "--check")
    lab("update", project)
    assert "correct" in said and not ran.exists()
    assert 'call("send_sms"' not in (project / "tests/test_cases.py").read_text()


def test_an_approver_that_is_taken_out_is_pointed_out(cli, task, tmp_path):
    cli("new", "single", project := tmp_path / "project", "--scenario", task(PERMITS))
    add(project / "roles.py", "ROLES[3].approver = None")
    assert "the user 'requester' may now answer an approval" in lab("update", project)


def test_a_role_that_no_longer_gets_the_report_it_works_from_fails_the_tests(cli, task, tmp_path):
    cli("new", "graph", project := tmp_path / "project", "--scenario", task(PERMITS))
    edge = '    builder.add_edge("vetter", "inspector", condition=inspector_can_start)\n'
    through = edge.replace('"inspector"', '"empty"', 1) + edge.replace('"vetter"', '"empty"')
    empty = """\
    class Empty(MultiAgentBase):
        async def invoke_async(self, *_, **__):
            return MultiAgentResult(Status.COMPLETED)
    builder.add_node(Empty(), "empty")
"""
    team = project / "team.py"
    assert edge in team.read_text()
    team.write_text(team.read_text().replace(edge, empty + through))
    assert "inspector never saw 'I called read_stall" in pytest_in(project, code=1)
