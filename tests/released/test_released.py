"""What releases 515eb2f and 6988a8c offered and stored.

Add to the files beside this one; never change them.
"""

import inspect
import json
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest

from strands_patterns.lab.cli import main

HERE = Path(__file__).parent
SURFACE = json.loads((HERE / "surface.json").read_text())


def options_of(words):
    """Each option of a command, with its choices."""
    command = main
    for word in words.split():
        command = command.commands[word]
    return {
        name: list(getattr(parameter.type, "choices", ()))
        for parameter in command.params
        for name in (*parameter.opts, *parameter.secondary_opts)
        if name.startswith("-")
    }


def keys_of(value, path=""):
    if isinstance(value, list):
        return {path, *(key for item in value for key in keys_of(item, path))}
    if not isinstance(value, dict) or path.endswith(
        (".seen", ".messages", ".tool_specs", ".reply")
    ):
        return {path}
    return {key for name, item in value.items() for key in keys_of(item, f"{path}.{name}")}


def parameters_of(name):
    """Those that can be given by position, in order, and those that need their name."""
    found = resolve_name(name)
    if not callable(found) or name.endswith(("Error", "Step")):
        return [], []
    parameters = inspect.signature(found).parameters.values()
    named = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    return [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD], named


@pytest.mark.parametrize("command", SURFACE["options"])
def test_every_option_is_still_taken(command):
    now = options_of(command)
    for option, choices in SURFACE["options"][command].items():
        assert set(choices) <= set(now[option])


@pytest.mark.parametrize("command", SURFACE["json"])
def test_every_json_key_is_still_printed(cli, command):
    status, keys = SURFACE["json"][command]
    printed = keys_of(cli(*command.split(), "--format", "json", code=status).json)
    assert not [key for key in keys if not any(f"{k}.".startswith(f"{key}.") for k in printed)]


def test_every_name_still_takes_its_arguments():
    for name, (positional, named) in SURFACE["names"].items():
        now, named_now = parameters_of(name)
        assert now[: len(positional)] == positional, name
        assert set(named) <= {*now, *named_now}, name


@pytest.mark.parametrize("scenario", ["events", "refunds"])
def test_a_recording_of_all_six_patterns_still_replays(cli, monkeypatch, scenario):
    monkeypatch.chdir(HERE)  # A source's name is a part of the request.
    given = {"events": "page.html", "refunds": "eligible"}[scenario]
    words = "--scenario", scenario, "--model", f"replay:{scenario}-v1.json", "--format", "json"
    runs = cli("compare", given, *words).json["runs"]
    assert [run["status"] for run in runs] == ["completed"] * 6
    assert all(run["result"].get("events") or run["correct"] for run in runs)


@pytest.fixture
def task_v1(monkeypatch):
    monkeypatch.chdir(HERE / "task-v1")
    return "compare", "--scenario", "task.py", "--format", "json"


def test_a_recording_of_a_users_task_still_replays_in_all_six(cli, task_v1):
    then = json.loads(Path("baseline.json").read_text())["runs"]
    now = cli(*task_v1, "--model", "replay:recordings").json["runs"]
    assert [(r["correct"], r["metrics"]) for r in now] == [
        (r["correct"], r["metrics"]) for r in then
    ]


def test_an_unchanged_task_passes_its_old_baseline_and_is_told_to_save_a_new_one(cli, task_v1):
    checked = cli(*task_v1, "--baseline", "baseline.json", "--check")
    assert "earlier method" in checked.err and "save a new one" in checked.err
    was, now = checked.json["changes"][1]["figures"]["cost"]
    assert now > 1.1 * was


def test_an_old_baseline_still_catches_a_new_sighting(cli, tmp_path):
    source = (HERE / "task-v1/task.py").read_text()
    (file := tmp_path / "task.py").write_text(
        source.replace("You mail customers.", "Mail on P-19.")
    )
    words = "--baseline", HERE / "task-v1/baseline.json", "--check"
    assert "mailer sees lost parcel" in cli("compare", "--scenario", file, *words, code=1).out


def test_a_project_that_new_wrote_still_passes_its_tests(pytester):
    shutil.unpack_archive(HERE / "project-v1.zip", pytester.path)
    pytester.runpytest().assert_outcomes(passed=4)
