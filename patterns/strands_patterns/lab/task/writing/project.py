"""The project that `new` writes: a pattern's own `team.py` around the user's agents, with tests."""

import ast
import inspect
import json
import keyword
import re
from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import strands_testkit
from strands_scenarios import approval
from strands_scenarios.task import Role
from strands_testkit.calls import ModelCall
from strands_testkit.request import ToolUse, texts_of
from strands_testkit.steps import ToolCall

from ...catalog import ONE_AGENT
from ...engine.job import wiring
from ...engine.run import Run
from .extract import Extract

if TYPE_CHECKING:
    from ..job import ExampleJob

_LONG_RESULT = 400


def files_of(job: "ExampleJob", pattern: str, run: Run) -> dict[Path, bytes]:
    extract = Extract(job.file)
    roles = [_described(role, extract) for role in job.file.names["ROLES"]]
    for role, loaded in zip(roles, job.team.roles, strict=True):
        role["description"] = loaded.description
    files, packages = extract.neighbours()
    taken = {path.parts[0].removesuffix(".py") for path in files}
    modules = {name: _free(name, taken) for name in ("tools", "agents", "team", "main", "approval")}
    for role in roles:
        role["function"] = _free(
            role["name"].replace("-", "_"), {*extract.wanted, "specialist", *keyword.kwlist}
        )

    tests = _Tests(job, run)
    values = {
        "pattern": pattern,
        "modules": modules,
        "roles": roles,
        "imports": sorted(extract.wanted),
        "assistant": _merged(roles, job.team.roles) if pattern == ONE_AGENT else None,
        "asks": any(role.ask_first for role in job.team.roles),
        "packages": sorted(packages - {"strands-agents"}),
        "kit": _kit(),
        "tests": tests,
    }
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["py"] = _literal
    written = {
        f"{modules['team']}.py": _wiring(pattern, modules["agents"]),
        **(
            {f"{modules['tools']}.py": f'"""The tools."""\n\n{extract.source()}'}
            if extract.wanted
            else {}
        ),
        **({f"{modules['approval']}.py": inspect.getsource(approval)} if values["asks"] else {}),
    }
    for name, template in {
        f"{modules['agents']}.py": "agents.py",
        f"{modules['main']}.py": "main.py",
        "tests/test_example.py": "test_example.py",
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
    }.items():
        written[name] = environment.get_template(f"{template}.jinja").render(values)
    return files | {Path(name): text.encode() for name, text in (written | tests.results).items()}


def _wiring(pattern: str, agents: str) -> str:
    """The very file that was measured, with the agents taken from the user's file."""
    source = inspect.getsource(wiring(pattern, "team"))
    name = "assistant" if pattern == ONE_AGENT else "specialist"
    source = re.sub(rf"^def {name}\(.*?^    \)\n\n\n", "", source, flags=re.M | re.S)
    source = source.replace(
        "from strands_scenarios.task import Role", f"from {agents} import Role, {name}"
    )
    return (
        source
        if re.search(r"\bAgent\b", source.partition("ModelFor =")[2])
        else source.replace("from strands import Agent\n", "")
    )


def _described(role: Role, extract: Extract) -> dict[str, Any]:
    own = {key: value for key, value in role.own_options.items() if key != "description"}
    options = {key: extract.expression(role, key, value) for key, value in own.items()}
    if role.ask_first:
        ask = f"AskFirst({', '.join(map(_literal, role.ask_first))})"
        options["hooks"] = _joined([options.get("hooks", "[]"), f"[{ask}]"])
    tools = extract.expression(role, "tools", role.tools)
    options = {"context_manager": "False", "callback_handler": "None"} | options
    return {
        "name": role.name,
        "prompt": role.prompt,
        "needs": role.needs,
        "tools": tools,
        "options": options,
    }


def _merged(roles: list[dict[str, Any]], loaded: list[Role]) -> dict[str, Any]:
    options: dict[str, str] = {}
    for role, real in zip(roles, loaded, strict=True):
        for key, text in role["options"].items():
            if isinstance(real.options.get(key), list):
                options[key] = _joined([options.get(key, "[]"), text])
            elif key != "structured_output_model" and (key in real.options or key not in options):
                options[key] = text
    prompt = "\n".join(role["prompt"] for role in roles)
    return {
        "prompt": prompt,
        "tools": _joined([role["tools"] for role in roles]),
        "options": options,
    }


def _joined(lists: list[str]) -> str:
    """Python for one list with the items of these, each once."""
    items: list[str] = []
    for text in lists:
        node = ast.parse(text, mode="eval").body
        items += map(ast.unparse, node.elts) if isinstance(node, ast.List) else [f"*{text}"]
    return f"[{', '.join(dict.fromkeys(items))}]"


def _free(name: str, taken: set[str]) -> str:
    return next(free for n in count() if (free := "my_" * n + name) not in taken)


def _literal(value: Any) -> str:
    is_plain = isinstance(value, str) and value.isprintable() and '"' not in value
    return json.dumps(value, ensure_ascii=False) if is_plain else repr(value)


def _kit() -> str | None:
    """Where to install the test kit from. It is not on PyPI, so its name alone must not be used."""
    if ((shared := Path(strands_testkit.__file__).parents[1]) / "pyproject.toml").is_file():
        return shared.as_uri()
    origin = json.loads(distribution("strands-patterns").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}#subdirectory=shared"
    return f"{origin['url']}/shared" if "dir_info" in origin else None


class _Tests:
    """The offline run as scripts, and what the example and KEEP_FROM ask of it."""

    def __init__(self, job: "ExampleJob", run: Run) -> None:
        self._job, self._run = job, run
        self.results: dict[str, str] = {}
        self.messages = list(job.messages)
        self.replies = [[use.text for use in turn.reply_uses] for turn in job.example.turns]
        calls = [step.call for step in job.example.steps.values() if step.call]
        self.answers = [call.answer.response for call in calls if call.answer]
        self.scripts: dict[str, list[str]] = {}
        self.parallel: dict[str, dict[str, list[str]]] = {}
        with_items = {step.role for step in job.example.steps.values() if step.is_item}
        for made in (made for made in run.trace.calls if made.reply):
            if made.agent in with_items and (brief := _brief(made)):
                self.parallel.setdefault(made.agent, {}).setdefault(brief, []).append(
                    self._step(made)
                )
            else:
                self.scripts.setdefault(made.agent, []).append(self._step(made))
        for agent in set(self.parallel) & set(self.scripts):  # A role that is idle in some turn.
            self.parallel[agent][""] = self.scripts.pop(agent)

    @property
    def sightings(self) -> list[tuple[str, int, str]]:
        """Each agent that uses a value from earlier, the turn, and the value."""
        found = []
        for step in self._job.example.steps.values():
            calls = self._run.trace.turn(step.turn + 1).calls
            makers = (
                c.agent
                for c in calls
                for use in c.tool_uses
                if step.call and use.name == step.call.tool
            )
            agent = next(makers, None)
            seen = self._run.trace.turn(step.turn + 1).seen_by
            found += [
                (agent, step.turn + 1, use.text)
                for use in step.uses
                if agent and agent in seen(use.text)
            ]
        return list(dict.fromkeys(found))

    @property
    def effects(self) -> list[str]:
        steps = (step.call for step in self._job.example.steps.values() if step.call)
        return [
            _literal((c.tool, dict(c.arguments)))
            for c in steps
            if c.tool in self._job.team.effects and c.result["status"] != "error"
        ]

    @property
    def effect_names(self) -> list[str]:
        return sorted(self._job.team.effects)

    @property
    def secrets(self) -> Iterator[tuple[str, str, str, bool]]:
        """Each fact's label and text, an agent that must not see it, and whether it does."""
        job, openings = self._job, [call for call in self._run.trace.calls if not call.previous]
        for label, roles in job.file.keep_from.items():
            agents = dict.fromkeys(
                c.agent
                for c in openings
                for role in roles
                if job.counts_as(role, c.agent, c.request)
            )
            if self._run.trace.seen_by(text := job.file.facts[label]):
                yield from (
                    (label, text, agent, (label, agent) in self._run.leaks) for agent in agents
                )

    def _step(self, made: ModelCall) -> str:
        assert made.reply
        steps = [self._call(use, made) for use in made.tool_uses] or list(
            map(_literal, texts_of(made.reply.content))
        )
        return steps[0] if len(steps) == 1 else f"[{', '.join(steps)}]"

    def _call(self, use: ToolUse, made: ModelCall) -> str:
        arguments = ToolCall(use.name, use.arguments).written()
        if use.name == made.request.output_tool:
            return f"output({arguments})"
        written = f"call({', '.join(filter(None, (_literal(use.name), arguments)))})"
        if use.name not in self._job.example.all_tools:
            return written
        result = _literal(use.result)
        if len(use.result or "") > _LONG_RESULT:
            known = {text: name for name, text in self.results.items()}
            name = known.get(
                use.result or "", f"tests/results/{use.name}-{len(self.results) + 1}.txt"
            )
            self.results[name], result = use.result or "", f"saved({_literal(Path(name).name)})"
        return f"{written}.returns({result if use.ok else f'failure({result})'})"


def _brief(made: ModelCall) -> str | None:
    """What tells this agent from the others of its role: the steps that it was given."""
    request = made.request
    found = re.findall(r'"do": \[[^\]]*\]', f"{request.prompt}\n{request.system_prompt}")
    return found[-1] if found else None
