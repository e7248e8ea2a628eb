"""Runs the events task through the deprecated `workflow` tool of strands-agents-tools.

Use it to compare that tool with workflow/dag.py, which replaces it. Each comment marks a trap in
the old tool. This recipe needs the `legacy` extra.
"""

import asyncio
import io
import json
import os
import tempfile
import warnings
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from strands import Agent
from strands.models.model import Model

from strands_scenarios import ModelFor, RunFailed
from strands_scenarios.events.agents import PROMPTS
from strands_scenarios.events.calendar import Calendar
from strands_scenarios.events.rules import checked
from strands_scenarios.events.tools import Pages

from ..workflow.dag import Task, check
from ..workflow.events import plan

_AS_TEXT = f"Reply with JSON alone, in this schema: {json.dumps(Calendar.model_json_schema())}"


async def run(pages: Pages, model_for: ModelFor, seconds: float | None = None) -> Calendar:
    tasks = plan(pages.sources)
    check(tasks)  # The tool does not look for cycles.
    seconds = seconds or 60 + 20 * len(tasks)
    # The tool's agents print what they say, and it stores each workflow in a folder.
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        legacy = _import_tool(folder)
        parent = Agent(model=_ByRole(model_for), tools=[legacy.workflow, pages.fetch_page])

        def workflow(**arguments: Any) -> None:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                parent.tool.workflow(workflow_id="events", **arguments)

        workflow(action="create", tasks=[_describe(task) for task in tasks])
        manager = legacy._manager
        results = manager.get_workflow("events")["task_results"]
        running = asyncio.create_task(asyncio.to_thread(workflow, action="start"))
        try:
            async with asyncio.timeout(seconds):
                # After a task fails, the tool waits for ever for the tasks that need it.
                while not running.done() and not _failure(results):
                    await asyncio.sleep(0.05)
        except TimeoutError:
            raise RunFailed(f"The legacy workflow passed its deadline of {seconds:g} s.") from None
        finally:
            manager.get_ready_tasks = _abort  # The tool can't be cancelled, so make it raise.
            await running
            manager.cleanup()
    if failure := _failure(results):  # The tool reports success even if the last task failed.
        raise RunFailed(failure)
    text = "".join(block.get("text", "") for block in results["write"]["result"] or ())
    return checked(Calendar.model_validate_json(text[text.find("{") : text.rfind("}") + 1]), pages)


def _import_tool(folder: str) -> Any:
    # Otherwise importing the tool writes to ~/.strands.
    os.environ.setdefault("STRANDS_WORKFLOW_DIR", folder)
    legacy: Any = import_module("strands_tools.workflow")
    legacy.WORKFLOW_DIR = Path(folder)
    # The tool's manager is a singleton, which would keep the first run's model and tools.
    legacy._manager = legacy.WorkflowManager._instance = None
    # Its file watcher reloads the workflow while it runs, and can bring back an older state.
    legacy.WorkflowManager._observer = None
    legacy.WorkflowManager._start_file_watching = lambda _: None
    return legacy


def _describe(task: Task) -> dict[str, Any]:
    role = "extractor" if task.subject else "editor"  # Every task is an agent, even the merge.
    return {
        "task_id": task.name,
        "description": task.subject or f"{task.name.capitalize()} the calendar.",
        "dependencies": list(task.needs),
        "system_prompt": f"{PROMPTS[role]}\n{_AS_TEXT}",
        # With an empty list, the task would get every tool.
        "tools": ["fetch_page" if task.subject else "none"],
    }


def _failure(results: dict[str, Any]) -> str | None:
    failed = (task["result"][0]["text"] for task in results.values() if task["status"] == "error")
    return next(failed, None)


def _abort(_: object) -> NoReturn:
    raise RuntimeError("stopped")


class _ByRole(Model):
    """Forwards each call to its role's model, as the tool gives every task the parent's model."""

    def __init__(self, model_for: ModelFor) -> None:
        self._model_for = model_for

    def stream(self, messages: Any, tool_specs: Any = None, *args: Any, **kwargs: Any) -> Any:
        model = self._model_for("extractor" if tool_specs else "editor")
        return model.stream(messages, tool_specs, *args, **kwargs)

    def structured_output(self, *args: Any, **kwargs: Any) -> Any:
        return self._model_for("editor").structured_output(*args, **kwargs)

    def get_config(self) -> dict[str, Any]:
        return {}

    def update_config(self, **model_config: Any) -> None:
        raise TypeError("Configure the models that model_for gives.")
