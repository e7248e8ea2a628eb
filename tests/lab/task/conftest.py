from textwrap import dedent

import pytest

from support.tasks import TOOLS

EVERY_OTHER_TOOL = """
    from strands_team.roles import names_of
    try:
        LOOKUPS = {t.tool_name for role in ROLES for t in role.tools}
        LOOKUPS -= set(names_of(globals().get("EFFECTS")))
    except Exception:
        pass
"""


@pytest.fixture
def task(tmp_path):
    def write(*parts, lookups=EVERY_OTHER_TOOL):
        text = "\n".join(map(dedent, [TOOLS, *parts, lookups]))
        (file := tmp_path / "task.py").write_text(text, "utf-8")
        return file

    return write


@pytest.fixture
def compare(cli, task):
    def run(*parts, words=(), code=0):
        words = "--scenario", task(*parts), "--format", "json", *words
        return {run["pattern"]: run for run in cli("compare", *words, code=code).json["runs"]}

    return run
