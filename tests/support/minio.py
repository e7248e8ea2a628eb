import subprocess
from contextlib import suppress

import boto3
import httpx
import pytest

from support.processes import free_port, program, running, wait_until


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
