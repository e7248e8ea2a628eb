from textwrap import dedent

import pytest

from support.tasks import TOOLS


@pytest.fixture
def task(tmp_path):
    def write(*parts):
        (file := tmp_path / "task.py").write_text("\n".join(map(dedent, [TOOLS, *parts])), "utf-8")
        return file

    return write


@pytest.fixture
def compare(cli, task):
    def run(*parts, words=(), code=0):
        words = "--scenario", task(*parts), "--format", "json", *words
        return {run["pattern"]: run for run in cli("compare", *words, code=code).json["runs"]}

    return run
