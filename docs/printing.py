"""What a command prints. It runs in this process, as to start Python takes longer than most do."""

import json
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

from click.testing import CliRunner

from strands_lab.cli import main

ROOT = Path(__file__).parents[1]


def printed(*words: str, folder: str | Path = ROOT) -> str:
    with tempfile.TemporaryDirectory() as state, chdir(folder):
        runner = CliRunner(env={"COLUMNS": "80", "XDG_STATE_HOME": state}, catch_exceptions=False)
        return runner.invoke(main, words, prog_name="strands-patterns").stdout


def data(*words: str, folder: str | Path = ROOT) -> Any:
    return json.loads(printed(*words, "--format", "json", folder=folder))
