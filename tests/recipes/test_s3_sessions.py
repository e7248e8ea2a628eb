import subprocess
import sys
from contextlib import suppress

import boto3
import httpx
import pytest

from support.processes import free_port, program, run, running, wait_until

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


@pytest.fixture
def s3(tmp_path, monkeypatch):
    address, key = f"127.0.0.1:{free_port()}", "not-a-real-key"
    for name in (
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "MINIO_ROOT_USER",
        "MINIO_ROOT_PASSWORD",
    ):
        monkeypatch.setenv(name, key)
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://{address}")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")

    def is_ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}/minio/health/cluster", trust_env=False).is_success

    command = program("minio"), "server", tmp_path / "data", "--address", address
    env = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(tmp_path)}
    with running(*command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_until(is_ready)
        yield boto3.Session().client("s3")


def test_a_second_process_answers_the_approval_that_the_first_waited_for(s3):
    s3.create_bucket(Bucket="chats")
    waiting = run(sys.executable, "-c", PROCESS).stdout.strip()
    assert s3.list_objects_v2(Bucket="chats", Prefix="sessions/")["KeyCount"]
    assert run(sys.executable, "-c", PROCESS, waiting).stdout.strip() == "Paid for A7."
