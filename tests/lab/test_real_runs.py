"""The 8B model's recorded runs, which docs/results.md lists."""

import pytest
from generate import REAL_RUNS

from strands_team import Conversation
from strands_testkit import Trace
from support.processes import ROOT

FAILED = {
    ("parking_fine", "agents-as-tools"): "limit of 20",
    ("toner", "agents-as-tools"): "limit of 20",
    ("toner", "single"): "order_toner was not made",
}


@pytest.mark.parametrize("pattern", ["single", "graph", "agents-as-tools"])
@pytest.mark.parametrize(("task", "case"), REAL_RUNS.items())
def test_made_lists_just_the_effects_that_succeeded(cli, monkeypatch, task, case, pattern):
    async def spy(*given, **options):
        replies.append(await send(*given, **options))
        return replies[-1]

    replies, send = [], Conversation.send
    monkeypatch.setattr(Conversation, "send", spy)
    file = ROOT / f"docs/recordings/granite/{task}/{pattern}.json"
    words = "--scenario", ROOT / f"docs/recordings/tasks/{task}.py", "--model", f"replay:{file}"
    run = cli("run", pattern, case, *words, "--max-turns", 20, "--format", "json", code=None).json
    if error := FAILED.get((task, pattern)):
        assert error in run["error"] and not replies and not run["result"]["effects"]
        return
    uses = (use for call in Trace.load(file).calls for use in call.tool_uses)
    effects = "pay_fine", "cancel_booking", "order_toner"
    done = [(use.name, use.arguments) for use in uses if use.name in effects and use.ok]
    [reply] = replies
    assert [(call.tool, call.arguments) for call in reply.made] == done
    assert "[unconfirmed id]" not in reply
