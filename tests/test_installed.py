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

from strands_testkit.sdk import NEWEST_TESTED
from support.processes import ROOT, free_port, program, run, running, wait_until

pytestmark = pytest.mark.slow

UV = sys.executable, "-m", "uv"
PYTEST = "pytest", "pytest-asyncio", "pytest-timeout", "pytest-xdist", "hypothesis"


def install(folder, *requirements, python=sys.executable, pinned=True):
    run(*UV, "venv", "-q", "--python", python, folder)
    pins = ["-c", ROOT / "constraints.txt"] * pinned
    run(*UV, "pip", "install", "-q", "--python", folder, *pins, *requirements)
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The bin folder of a fresh environment. The wheel is built from what Docker would be sent."""
    folder = tmp_path_factory.mktemp("wheel")
    (source := folder / "source").mkdir()
    for name in re.findall("^!(.*)", (ROOT / "docker/Dockerfile.dockerignore").read_text(), re.M):
        (source / name).parent.mkdir(exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    run(sys.executable, "-m", "build", "--outdir", folder, source)
    return install(folder / "env", f"{next(folder.glob('*.whl'))}[temporal,workshop]")


def test_the_wheel_compares_reports_and_teaches_from_another_folder(wheel, tmp_path):
    command = wheel / "strands-patterns"
    printed = run(command, "compare", "--report", "r.html", cwd=tmp_path).stdout
    assert printed.count("model offline") == 4
    assert "oncall" in (tmp_path / "r.html").read_text()
    run(command, "workshop", "init", "room", cwd=tmp_path)
    assert "0 of 20" in run(command, "workshop", cwd=tmp_path / "room", code=1).stdout
    assert "+@tool" in run(command, "workshop", "solution", cwd=tmp_path / "room").stdout
    shutil.copytree(ROOT / "workshop/solutions", tmp_path / "room/exercises", dirs_exist_ok=True)
    assert "20 of 20" in run(command, "workshop", cwd=tmp_path / "room").stdout
    for page in ("slides", "handout"):
        run(command, "workshop", page, "page.html", cwd=tmp_path)
        assert "data:image/svg+xml" in (tmp_path / "page.html").read_text("utf-8")


def test_the_suite_and_the_kit_install_from_git_side_by_side_and_a_new_project_passes(tmp_path):
    url = f"git+{ROOT.as_uri()}"
    scripts = install(tmp_path / "env", f"{url}#subdirectory=shared", url, *PYTEST)
    run(scripts / "strands-patterns", "new", "graph", "project", cwd=tmp_path)
    assert " passed" in run(scripts / "pytest", "-q", cwd=tmp_path / "project").stdout


@pytest.mark.parametrize("pattern", ["graph", "a2a"])
def test_a_project_installs_and_passes_where_there_is_no_suite(cli, tmp_path, pattern):
    cli("new", pattern, project := tmp_path / "project")
    scripts = install(tmp_path / "env", f"{project}[test]")
    run(scripts / "python", "-c", "import strands_patterns", code=1)
    assert " passed" in run(scripts / "pytest", "-q", cwd=project).stdout


def test_the_library_builds_alone_and_brings_nothing_but_strands(tmp_path):
    scripts = install(tmp_path / "env", ROOT / "agents")
    run(scripts / "python", "-c", "from strands_team import Conversation, Guard")
    run(scripts / "python", "-c", "import strands_scenarios", code=1)


@pytest.mark.parametrize(
    ("strands", "python"), [("1.20.0", "3.10"), ("1.45.0", ""), (f"{NEWEST_TESTED}.0", "3.10")]
)
def test_the_kit_alone_passes_its_tests_on_old_and_new_versions(tmp_path, strands, python):
    wanted = ROOT / "shared", f"strands-agents[openai]=={strands}", *PYTEST
    python = program(f"python{python}") if python else sys.executable
    scripts = install(tmp_path / "env", *wanted, python=python, pinned=False)
    run(scripts / "python", "-c", "import strands_patterns", code=1)
    words = "-q", "-p", "no:cacheprovider", "--confcutdir=tests/testkit", "tests/testkit"
    assert " passed" in run(scripts / "pytest", *words, cwd=ROOT).stdout


def test_the_library_passes_its_tests_on_its_oldest_version(tmp_path):
    """Its tests use the rest of the suite, so they borrow this environment."""
    oldest = re.search(r"strands-agents>=([\d.]+)", (ROOT / "agents/pyproject.toml").read_text())[1]
    run(*UV, "pip", "install", "-q", "--no-deps", "--target", tmp_path, f"strands-agents=={oldest}")
    env = {"PYTHONPATH": str(tmp_path)}
    found = run(sys.executable, "-c", "import strands; print(strands.__file__)", env=env).stdout
    assert found.startswith(str(tmp_path))
    words = "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/team"
    assert " passed" in run(sys.executable, *words, cwd=ROOT, env=env).stdout


def test_the_kit_brings_nothing_but_strands_and_fits_beside_older_libraries(tmp_path):
    def resolved(*requirements):
        (file := tmp_path / "wanted.txt").write_text("\n".join(requirements))
        lines = run(*UV, "pip", "compile", "-q", "--no-header", "--no-annotate", file).stdout
        return set(lines.splitlines())

    others = "strands-agents", "mcp<2", "fastapi==0.115.*", "rich<14"
    [added] = resolved(str(ROOT / "shared"), *others) - resolved(*others)
    assert added.endswith("shared")


def test_the_ai_function_recipe_passes_on_python_3_12(tmp_path):
    scripts = install(
        tmp_path / "env", f"{ROOT}[ai-functions]", *PYTEST, python=program("python3.12")
    )
    words = "-q", "-p", "no:cacheprovider", "--confcutdir=tests/recipes"
    assert (
        "2 passed"
        in run(scripts / "pytest", *words, "tests/recipes/test_ai_function.py", cwd=ROOT).stdout
    )


@pytest.mark.parametrize("system", ["x86_64-apple-darwin", "aarch64-apple-darwin", "windows"])
def test_every_pin_has_a_wheel_for(system):
    words = (
        "--extra",
        "dev",
        "-c",
        "constraints.txt",
        "--only-binary",
        ":all:",
        "--python-platform",
        system,
    )
    assert "cryptography==" in run(*UV, "pip", "compile", "pyproject.toml", *words, cwd=ROOT).stdout


def test_make_refuses_an_old_python_and_replaces_an_environment_that_it_left(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    old, env = program("python3.10"), {"MAKEFLAGS": ""}
    done = run("make", "install", f"PYTHON={old}", cwd=tmp_path, env=env, code=2)
    assert "needs Python 3.11" in done.stderr and not (tmp_path / ".venv").exists()
    run(old, "-m", "venv", tmp_path / ".venv")
    env["PIP_NO_INDEX"] = "1"  # It is enough to get as far as pip.
    run("make", "install", f"PYTHON={sys.executable}", cwd=tmp_path, env=env, code=2)
    assert "3.10" not in run(tmp_path / ".venv/bin/python", "-V").stdout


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
