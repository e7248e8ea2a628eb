import sys

import pytest

from support.minio import s3  # noqa: F401
from support.processes import run

pytestmark = pytest.mark.slow

PROCESS = """
import sys
from strands import tool
from strands_patterns.recipes.s3_sessions import agent_in
from strands_team import AskFirst
from strands_testkit import OfflineModel, call

@tool
def refund(order: str) -> str:
    "Pay a refund."
    return f"Paid for {order}."

def policy(request):
    done = request.results()
    return done[0].result if done else call("refund", order=request.prompt.split()[-1])

options = {"tools": [refund], "hooks": [AskFirst("refund")], "callback_handler": None}
agent = agent_in("chats", "ada", OfflineModel(policy), **options)
if sys.argv[1:]:
    print(agent([{"interruptResponse": {"interruptId": sys.argv[1], "response": "yes"}}]))
else:
    print(agent("Refund A7").interrupts[0].id)
"""


def test_a_second_process_answers_the_approval_that_the_first_waited_for(s3):  # noqa: F811
    s3.create_bucket(Bucket="chats")
    waiting = run(sys.executable, "-c", PROCESS).stdout.strip()
    assert s3.list_objects_v2(Bucket="chats", Prefix="sessions/")["KeyCount"]
    assert run(sys.executable, "-c", PROCESS, waiting).stdout.strip() == "Paid for A7."
