"""The built wheel, a git install, and docker/ as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from graphlib import TopologicalSorter

import pytest

from support.processes import ROOT, free_port, program, run, running, wait_until

pytestmark = pytest.mark.slow


def install(folder, requirement):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "-q", "-c", ROOT / "constraints.txt", requirement)
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The bin folder of a fresh environment. The wheel is built from what Docker would be sent."""
    folder = tmp_path_factory.mktemp("wheel")
    (source := folder / "source").mkdir()
    for name in re.findall("^!(.*)", (ROOT / "docker/Dockerfile.dockerignore").read_text(), re.M):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    run(sys.executable, "-m", "build", "--outdir", folder, source)
    return install(folder / "env", f"{next(folder.glob('*.whl'))}[temporal,workshop]")


def test_the_wheel_compares_reports_and_teaches_from_another_folder(wheel, tmp_path):
    command = wheel / "strands-patterns"
    assert run(command, "compare", "--report", "r.html", cwd=tmp_path).stdout.count("correct") == 12
    assert "one source each" in (tmp_path / "r.html").read_text()
    run(command, "workshop", "init", "room", cwd=tmp_path)
    assert "next  01_first" in run(command, "workshop", cwd=tmp_path / "room", code=1).stdout
    assert "+@tool" in run(command, "workshop", "solution", cwd=tmp_path / "room").stdout
    shutil.copytree(ROOT / "workshop/solutions", tmp_path / "room/exercises", dirs_exist_ok=True)
    assert "All done" in run(command, "workshop", cwd=tmp_path / "room").stdout


def test_an_install_from_git_compares_from_another_folder(tmp_path):
    command = install(tmp_path / "env", f"git+{ROOT.as_uri()}") / "strands-patterns"
    assert run(command, "compare", cwd=tmp_path).stdout.count("correct") == 12


def test_each_compose_service_runs_its_own_command_and_health_check(wheel, tmp_path):
    compose = program("docker-compose"), "-f", ROOT / "docker/compose.yaml", "--profile", "temporal"
    config = run(*compose, "config", "--format", "json").stdout
    ports = {port: str(free_port()) for port in ("8000", "9000", "9001", "7233")}
    for pattern, local in {
        r"0\.0\.0\.0|(?<=--allow-host=)pages": "127.0.0.1",
        r"\b(pages|extractor|risk|temporal)(?=:\d{4})": "127.0.0.1",
        rf"\b({'|'.join(ports)})\b": lambda match: ports[match[0]],
        "/srv/pages": str(ROOT / "agents/strands_scenarios/events/pages"),
        "/srv/state": str(tmp_path),
    }.items():
        config = re.sub(pattern, local, config)
    services = json.loads(config)["services"]
    needs = {name: service.get("depends_on", ()) for name, service in services.items()}
    path = os.pathsep.join([str(wheel), os.path.dirname(program("temporal"))])
    container = {"PATH": path, "HOME": str(tmp_path)}

    printed = {}
    with ExitStack() as stack:
        for name in TopologicalSorter(needs).static_order():
            service = services[name]
            command = [*(service["entrypoint"] or ()), *service["command"]]
            options = {"env": service["environment"] | container, "cwd": tmp_path}
            if "run" in command:
                printed[name] = run(*command, **options).stdout
                continue
            stack.enter_context(running(*command, **options))
            if check := service.get("healthcheck", {}).get("test"):
                wait_until(lambda c=check, o=options: subprocess.run(c[1:], **o).returncode == 0)
    assert "Harbour Lights" in printed["orchestrator"] and "Harbour Lights" in printed["workflow"]
    assert "Paid 49.90" in printed["refund"]
