"""The test kit, its baseline, `--find` and a task's FACTS all agree on who saw a secret."""

import pytest
from strands import Agent

from strands_lab.task.reading.facts import Fact
from strands_testkit.fixture.baseline import measured
from support.sightings import SIGHTINGS


@pytest.mark.parametrize(("secret", "text", "is_seen"), SIGHTINGS)
def test_all_the_tools_agree_on_who_saw_a_secret(offline, cli, tmp_path, secret, text, is_seen):
    for name, shown in (("keeper", f"It is {secret} now"), ("other", text)):
        offline.script(name, "Noted.")
        Agent(name=name, callback_handler=None)(shown)
    (trace := offline.trace).save(file := tmp_path / "run.json")
    try:
        trace.assert_never_saw("other", secret)
        has_failed = False
    except AssertionError:
        has_failed = True
    [run] = cli("view", file, "--find", secret, "--format", "json").json["runs"]
    answers = {
        "assert_never_saw": has_failed,
        "seen_by": "other" in trace.seen_by(secret),
        "baseline": bool(measured(trace, {"it": secret}, [])["agents"]["other"]["sees"]),
        "--find": run["seen"][f'"{secret}"']["other"] == "yes",
        "FACTS": Fact.of("it", [secret]).settled([secret, text]).is_in(text),
    }
    assert answers == dict.fromkeys(answers, is_seen)
