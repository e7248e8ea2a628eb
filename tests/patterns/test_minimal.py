"""Each minimal.py is short, stands alone, and really carries the fact."""

import ast
import runpy
import sys

import pytest

from support.processes import ROOT, run

SAW_THE_TRACKING = {
    "single": "assistant",
    "agents_as_tools": "clerk, writer",
    "swarm": "clerk, writer",
    "graph": "clerk, writer",
    "workflow": "clerk, writer, coordinator",
    "a2a": "clerk, writer",
}
pytestmark = pytest.mark.parametrize("pattern", SAW_THE_TRACKING)


def source(pattern):
    return (ROOT / f"patterns/strands_patterns/{pattern}/minimal.py").read_text("utf-8")


def expected(pattern):
    return [
        "It has shipped as TRACK-42.",
        f"TRACK-42 was seen by: {SAW_THE_TRACKING[pattern]}",
        f"4111-1111 was seen by: {SAW_THE_TRACKING[pattern].partition(',')[0]}",
    ]


def test_it_is_short_and_imports_only_strands_and_the_kit(pattern):
    code = source(pattern)
    nodes = list(ast.walk(ast.parse(code)))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [node.names[0].name for node in nodes if isinstance(node, ast.Import)]
    outside = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
    assert outside <= {"strands", "strands_testkit", "uvicorn"}
    assert code.count("\n") <= 100 and code.count("REAL MODEL") == 1 and " Agent(" in code


def test_the_answer_comes_from_the_tool_and_not_from_the_model(pattern, tmp_path, capsys):
    (file := tmp_path / "minimal.py").write_text(source(pattern).replace("TRACK-42", "TRACK-7", 1))
    runpy.run_path(str(file), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "It has shipped as TRACK-7.",
        "TRACK-42 was seen by: nobody",
        expected(pattern)[2],
    ]


@pytest.mark.slow
def test_it_runs_when_copied_into_an_empty_folder(pattern, tmp_path):
    (tmp_path / "minimal.py").write_text(source(pattern))
    done = run(sys.executable, "minimal.py", cwd=tmp_path)
    assert (done.stdout.splitlines(), done.stderr) == (expected(pattern), "")
