"""An agent that stops early gives no reply, and a full context window ends no conversation."""

from dataclasses import replace

import pytest
from botocore.exceptions import EventStreamError

from strands_lab.catalog import PATTERNS
from strands_lab.engine.job import wiring
from strands_team import Once, Refused, Role
from strands_team.conversation.history import FORGOTTEN
from strands_testkit import OfflineModel, call
from support.cash_desk import CashDesk

every_pattern = pytest.mark.parametrize("pattern", list(PATTERNS))
ROLES = [Role("checker", "You check."), Role("payer", "You pay.", needs=["checker"])]


class Stopped(OfflineModel):
    def __init__(self, text, reason):
        super().__init__(lambda request: text)
        self.reason = reason

    async def reply_to(self, request, **options):
        return replace(await super().reply_to(request, **options), stop_reason=self.reason)


def lead(request):
    tool = next((name for name in ("ask_checker", "run_workflow") if name in request.tools), None)
    return call(tool, task="Check C-1.") if tool and not request.results() else "Done."


@pytest.mark.parametrize("pattern", [name for name in PATTERNS if name != "single"])
@pytest.mark.parametrize(
    "reason", ["guardrail_intervened", "content_filtered", "model_context_window_exceeded"]
)
async def test_a_reviewer_that_stopped_early_does_not_count_as_a_report(pattern, reason):
    asked = []

    def model_for(role):
        if role == "checker":
            return Stopped("It is fi", reason)
        return OfflineModel(lambda request: asked.append(role) or lead(request))

    with pytest.raises(RuntimeError):
        await wiring(pattern, "team").build(ROLES, model_for)("Settle C-1.")
    assert "payer" not in asked


@every_pattern
async def test_a_user_whose_message_is_blocked_gets_the_guardrails_words_and_can_go_on(
    pattern, tmp_path
):
    desk = CashDesk(pattern, tmp_path)
    desk.model_for = lambda role: Stopped("I cannot discuss that.", "guardrail_intervened")
    with pytest.raises(Refused, match=r"^I cannot discuss that\.$"):
        await desk.send("Something rude.")
    del desk.model_for
    assert await desk.send("Pay A-1.") == "Done: Paid A-1."
    assert desk.trace.seen_by("rude") == []


@every_pattern
async def test_an_empty_reply_is_not_sent(pattern):
    with pytest.raises(RuntimeError):
        await wiring(pattern, "team").build(ROLES, lambda role: OfflineModel(lambda _: ""))("Hi")


async def test_a_bedrock_stream_that_breaks_is_tried_again():
    errors = [EventStreamError({"Error": {"Code": "serviceUnavailableException"}}, "Converse")]

    class Breaking(OfflineModel):
        async def reply_to(self, request, **options):
            if errors:
                raise errors.pop()
            return await super().reply_to(request, **options)

    assert await wiring("single", "team").build(ROLES, lambda _: Breaking(lead))("Hi") == "Done."


@every_pattern
async def test_a_full_window_loses_the_oldest_turns_says_so_and_keeps_the_ledger(pattern, tmp_path):
    desk = CashDesk(pattern, tmp_path, rules=[Once("pay", per="order")])
    desk.window = 3000
    await desk.send("Pay A-1.")
    replies = [await desk.send("Hello. " + "word " * 600) for _ in range(5)]
    assert not replies[0].endswith(FORGOTTEN) and any(r.endswith(FORGOTTEN) for r in replies)
    assert (await desk.send("Pay A-2.")).startswith("Done: Paid A-2.")
    with pytest.raises(Refused, match="already"):
        await desk.send("Pay A-1.")
    with pytest.raises(Exception, match="overflow"):
        await desk.send("word " * 5000)
    assert (await desk.send("Pay A-3.")).made and desk.paid == ["A-1", "A-2", "A-3"]
