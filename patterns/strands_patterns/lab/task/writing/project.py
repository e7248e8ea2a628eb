"""The project that `new` writes: a pattern's own `team.py` around the user's agents, with tests."""

import inspect
import json
from collections.abc import Callable, Iterator
from importlib.metadata import distribution
from itertools import count
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import strands_testkit
from strands_scenarios import approval, rules, task, teamwork
from strands_scenarios.task import Role
from strands_testkit import Request
from strands_testkit.model.request import ToolUse, texts_of
from strands_testkit.model.steps import ToolCall
from strands_testkit.traces.calls import ModelCall

from ...engine.attempt import Attempt
from ...engine.job import wiring
from ..playing import words
from ..reading.example import Example
from ..reading.user_file import UserFile
from ..reading.values import as_written
from .extract import RULE_KINDS, Extract

CountsAs = Callable[[str, str, Request], bool]

Facts = dict[str, list[str]]

_LONG_RESULT = 400
_MODULES = "tools", "roles", "team", "main", "approval", "task", "teamwork", "rules"


def files_of(
    file: UserFile,
    example: Example,
    run: Attempt,
    counts_as: CountsAs,
    facts: Facts,
    *,
    has_rules: bool,
) -> dict[Path, bytes]:
    extract = Extract(file)
    roles = [_described(role, extract) for role in file.names["ROLES"]]
    own_rules = extract.rules() if has_rules else "[]"
    files, packages = extract.neighbours()
    taken = {path.parts[0].removesuffix(".py") for path in files}
    modules = {name: _free(name, taken) for name in _MODULES}
    tests = _Tests(example, run, counts_as, facts)
    values = {
        "pattern": run.pattern,
        "modules": modules,
        "roles": roles,
        "instructions": example.team.instructions,
        "rules": own_rules,
        "kinds": [kind for kind in RULE_KINDS if f"{kind}(" in own_rules],
        "imports": sorted(extract.wanted),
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
    written = {}
    for module in (wiring(run.pattern, "team"), teamwork, task, approval, rules):
        source = inspect.getsource(module)  # The very file that was measured.
        for name in ("teamwork", "task", "approval", "rules"):
            for package in ("strands_scenarios.", "."):
                source = source.replace(f"from {package}{name} ", f"from {modules[name]} ")
        written[f"{modules[module.__name__.rpartition('.')[2]]}.py"] = source
    if extract.wanted:
        written[f"{modules['tools']}.py"] = f'"""The tools."""\n\n{extract.source()}'
    for name, template in {
        f"{modules['roles']}.py": "roles.py",
        f"{modules['main']}.py": "main.py",
        "tests/test_example.py": "test_example.py",
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
    }.items():
        written[name] = environment.get_template(f"{template}.jinja").render(values)
    return files | {Path(name): text.encode() for name, text in (written | tests.results).items()}


def _described(role: Role, extract: Extract) -> dict[str, Any]:
    usual = {
        "tools": role.tools,
        "needs": role.needs,
        "ask_first": role.ask_first,
        "when": role.when,
    }
    given = {key: value for key, value in usual.items() if value} | role.own_options
    options = {key: extract.expression(role, key, value) for key, value in given.items()}
    return {"name": role.name, "prompt": role.prompt, "options": options}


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

    def __init__(self, example: Example, run: Attempt, counts_as: CountsAs, facts: Facts) -> None:
        self._example, self._run, self._counts_as = example, run, counts_as
        self.results: dict[str, str] = {}
        self.messages = [turn.message for turn in example.played]
        self._facts = facts
        self.replies = [
            [
                as_written(turn.reply, text)
                for text in (*(u.text for u in turn.reply_uses), *turn.reply_figures)
            ]
            for turn in example.turns
        ]
        calls = [step.call for step in example.steps if step.call]
        self.answers = [call.answer.response for call in calls if call.answer]
        self.scripts: dict[str, list[str]] = {}
        self.parallel: dict[str, dict[str, list[str]]] = {}
        with_items = {step.role for step in example.steps if step.is_item}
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
        for step in self._example.steps:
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
        steps = (step.call for step in self._example.steps if step.call)
        return [
            _literal((c.tool, dict(c.arguments)))
            for c in steps
            if c.tool in self._example.team.effects and c.result["status"] != "error"
        ]

    @property
    def effect_names(self) -> list[str]:
        return sorted(self._example.team.effects)

    @property
    def secrets(self) -> Iterator[tuple[str, str, str, bool]]:
        """Each fact's label and text, an agent that must not see it, and whether it does."""
        trace, team = self._run.trace, self._example.team
        openings = [call for call in trace.calls if not call.previous]
        for label, texts in self._facts.items():
            pairs = ((call, role) for call in openings for role in team.keep_from.get(label, ()))
            agents = {
                c.agent: None for c, role in pairs if self._counts_as(role, c.agent, c.request)
            }
            for text, agent in ((t, agent) for t in texts if trace.seen_by(t) for agent in agents):
                # The kit looks for a text anywhere, so it would find 993 in P-9931.
                if (is_seen := agent in trace.seen_by(text)) <= ((label, agent) in self._run.leaks):
                    yield label, text, agent, is_seen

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
        if use.name not in self._example.team.tools:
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
    first = next(iter(made.request.messages[0]["content"][-1]["text"].splitlines()), "")
    return first if words.heard(first).asked else None
