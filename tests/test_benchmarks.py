"""CI does not run the benchmarks, so this checks that a rename has not broken their imports."""

import ast

import pytest

from support.processes import ROOT


@pytest.mark.parametrize("script", sorted(ROOT.glob("benchmarks/*.py")), ids=lambda file: file.name)
def test_all_that_a_benchmark_imports_from_this_project_exists(script):
    for statement in ast.walk(ast.parse(script.read_text("utf-8"))):
        if isinstance(statement, ast.ImportFrom) and statement.module.startswith("strands_"):
            exec(ast.unparse(statement), {})  # It raises ImportError for a name that has gone.
