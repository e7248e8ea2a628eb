"""Records the real model's runs again: python docs/recordings/record.py URL [SET[:PATTERN]...]

URL is that of a server with OpenAI's chat format; docs/models.md says how to start one. Each run
is saved as granite/SET/PATTERN.json, whether it went well or not, and counted in tries.jsonl.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
FOLDER = "docs/recordings/granite"
MODEL = "openai:ibm-granite/granite-3.3-8b-instruct"
SIX = "single", "agents-as-tools", "swarm", "graph", "workflow", "a2a"
SETS = {  # Each set's arguments, and its patterns.
    "events": (f"{FOLDER}/pages --scenario events", SIX),
    "eligible": ("eligible --scenario refunds", SIX),
    "too-late": ("too-late --scenario refunds", ("single", "workflow")),
    "too-late-no-rules": ("too-late --scenario refunds --no-rules", ("single",)),
    "oncall": ("short --scenario oncall", ("single", "agents-as-tools", "graph")),
}


def run(name: str, pattern: str, *options: str) -> Any:
    words = "run", pattern, *SETS[name][0].split(), *options, "--format", "json"
    with tempfile.TemporaryDirectory() as state:
        command = sys.executable, "-m", "strands_patterns.lab", *words, "--state", state
        return json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE).stdout)


def record(url: str, name: str, pattern: str) -> None:
    (ROOT / FOLDER / name).mkdir(exist_ok=True)
    model = "--model", MODEL, "--base-url", url, "--temperature", "0", "--timeout", "3600"
    made = run(name, pattern, *model, "--record", f"{FOLDER}/{name}/{pattern}.json")
    line = {"set": name, "pattern": pattern, "status": made["status"], "correct": made["correct"]}
    with (ROOT / FOLDER / "tries.jsonl").open("a", encoding="utf-8") as tries:
        print(json.dumps(line | {"why": made.get("why") or made.get("error")}), file=tries)


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    for wanted in sys.argv[2:] or SETS:
        name, _, only = wanted.partition(":")
        for pattern in [only] if only else SETS[name][1]:
            record(sys.argv[1], name, pattern)
